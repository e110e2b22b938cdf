"""Making and checking a proof of lab `della`.

It holds two translations, with their tokens: "own" is of a sentence of the student's, and "drawn"
is of the one that is drawn from their id. It also holds a chat model's "instruction", unless that
is the implied one.
"""

import re
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labproof.errors import LabproofError
from labproof.labs.della import scoring
from labproof.labs.della.families import Prompting, auto_class, prompting_with
from labproof.labs.della.instructions import implied_instruction, instruction_for
from labproof.labs.della.languages import Language, find_language
from labproof.labs.della.placing import require_placed
from labproof.lesson.claims import BadClaim, some_text
from labproof.lesson.drawn_sentences import drawn_sentence
from labproof.lesson.models import Model
from labproof.lesson.pretrained import TooLarge, load
from labproof.proof.digest import compare
from labproof.proof.identity import Identity
from labproof.proof.record import Proof
from labproof.proof.verdict import Outcome, Verdict

if TYPE_CHECKING:
    from transformers import PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase

# Both are above what bf16 has shown: see course/benchmarks.md.
TOLERANCE = 0.06
MAX_REGRET = 0.75
_MAX_CHARACTERS = 300


class ProofParts(NamedTuple):
    """The arguments of the same names for `LAB.prove`."""

    inputs: dict[str, str]
    outputs: list[NDArray[np.float64]]


def proof_parts(
    model: "PreTrainedModel",
    prompting: Prompting,
    who: Identity,
    sentence: str,
    source: Language,
    target: Language,
) -> ProofParts:
    """Translate `sentence` and the drawn sentence, and return a proof's inputs and outputs."""
    require_placed(model, model.device.type)  # a student's own copy of the lab may not have asked
    sentence = sentence[:_MAX_CHARACTERS]
    inputs = {"source": source.code, "target": target.code, "sentence": sentence}
    if prompting.instruction not in ("", implied_instruction(target)):
        inputs["instruction"] = prompting.instruction
    outputs = []
    for name, text in {"own": sentence, "drawn": drawn_sentence(who)}.items():
        tokens = _translate(model, prompting, text)
        inputs[f"{name}_translation"] = prompting.text_of(tokens)
        inputs[f"{name}_tokens"] = " ".join(str(token) for token in tokens)
        logits = scoring.logits_for(model, prompting, text, tokens)
        outputs.append(scoring.summary(logits))
    return ProofParts(inputs, outputs)


def recompute_with(pinned: Model, proof: Proof) -> Verdict:
    """Score the proof's translations with this model, and return the verdict."""
    sentence = some_text("sentence", proof.inputs.get("sentence", ""), _MAX_CHARACTERS)
    try:
        tokenizer = load(pinned, "AutoTokenizer")
        config = _load_config(pinned)
    except (ValueError, KeyError) as error:  # some other model that the cache happens to hold
        raise BadClaim(f"{pinned.repo} does not translate.") from error
    prompting = _claimed_prompting(proof, config, tokenizer)
    try:
        model = load(pinned, auto_class(config))
    except TooLarge as error:
        return error.verdict

    outputs = []
    for name, text in {"own": sentence, "drawn": proof.drawn}.items():
        tokens = _claimed_tokens(proof, name, model, prompting)
        logits = scoring.logits_for(model, prompting, text, tokens)
        regret = scoring.regret(logits, tokens)
        if regret > MAX_REGRET:
            return Verdict.rejected(
                "The translation is not one that the model would choose.",
                expected=f"each token within {MAX_REGRET} nats of the model's best",
                found=f"a token that is a measured {regret:.1f} below it",
                next_step="run the lab again from the top, and hand in its proof unchanged",
            )
        outputs.append(scoring.summary(logits))
    verdict = compare(proof, outputs, TOLERANCE, check_size=True)
    if verdict.outcome is Outcome.VERIFIED:
        return _doubt_of_the_instruction(proof, config, prompting) or verdict
    return verdict


def _translate(model: "PreTrainedModel", prompting: Prompting, sentence: str) -> list[int]:
    batch = prompting.tokenizer(prompting.prompts([sentence]), **prompting.tokenizer_options)
    output = model.generate(
        **batch.to(model.device),
        **prompting.generate_options,
        max_new_tokens=scoring.MAX_TOKENS + len(prompting.forced),
    )
    return prompting.answers(output, batch)[0].tolist()


def _load_config(pinned: Model) -> "PreTrainedConfig":
    from transformers import AutoConfig

    return AutoConfig.from_pretrained(pinned.fetch(), trust_remote_code=False)


def _claimed_prompting(
    proof: Proof, config: "PreTrainedConfig", tokenizer: "PreTrainedTokenizerBase"
) -> Prompting:
    """Return the prompting for the proof's languages, or raise `BadClaim` if there is none."""
    try:
        source = find_language(proof.inputs.get("source", ""))
        target = find_language(proof.inputs.get("target", ""))
        instruction = proof.inputs.get("instruction", implied_instruction(target))
        some_text("instruction", instruction, _MAX_CHARACTERS)
        return prompting_with(instruction, config, tokenizer, source, target)
    except LabproofError as error:
        raise BadClaim(str(error)) from error


def _doubt_of_the_instruction(
    proof: Proof, config: "PreTrainedConfig", prompting: Prompting
) -> Verdict | None:
    """Return a verdict if a chat model was not asked as the lab asks for these languages."""
    if prompting.family != "chat":
        return None
    source = find_language(proof.inputs["source"])
    target = find_language(proof.inputs["target"])
    if prompting.instruction == implied_instruction(target):
        return None
    try:
        usual = instruction_for(config.model_type, source, target)
    except LabproofError as error:
        raise BadClaim(str(error)) from error
    if prompting.instruction == usual:
        return None
    # Not a rejection: another version of the CLDR may have another name for the language.
    return Verdict.review(
        "The recomputation agrees, but the model was not given the lab's own instruction.",
        expected=repr(usual),
        found=repr(prompting.instruction[:200]),
        next_step="an instructor decides whether that asks for the same translation",
    )


def _claimed_tokens(
    proof: Proof, name: str, model: "PreTrainedModel", prompting: Prompting
) -> list[int]:
    """Return one translation's tokens, or raise `BadClaim` unless they are all of its text."""
    words = proof.inputs.get(f"{name}_tokens", "").split(" ")
    are_numbers = all(re.fullmatch("[0-9]{1,7}", word) for word in words)
    if not are_numbers or len(words) > scoring.MAX_TOKENS:
        raise BadClaim(f"{name}_tokens is no list of up to {scoring.MAX_TOKENS} tokens.")
    tokens = [int(word) for word in words]
    is_whole = tokens[-1] in scoring.end_tokens(model) or len(tokens) == scoring.MAX_TOKENS
    if not is_whole or max(tokens) >= model.config.vocab_size:
        raise BadClaim(f"{name}_tokens is not a whole translation.")
    if prompting.text_of(tokens) != proof.inputs.get(f"{name}_translation"):
        raise BadClaim(f"{name}_translation is not the text of its tokens.")
    return tokens
