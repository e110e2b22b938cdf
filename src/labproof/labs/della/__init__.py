"""Lab `della`: translating a corpus on a CPU, a MIG slice or a whole GPU."""

import re
from dataclasses import dataclass
from typing import Any

from labproof.errors import LabproofError
from labproof.labs.della import scoring
from labproof.labs.della.families import Prompting, prompting_for
from labproof.labs.della.languages import Language, find_language
from labproof.lesson.claims import BadClaim, some_text
from labproof.lesson.drawn_sentences import drawn_sentence
from labproof.lesson.lab import Lab, Speed
from labproof.lesson.models import Model
from labproof.lesson.pretrained import MODEL_FILES, load
from labproof.proof.digest import compare
from labproof.proof.identity import Identity
from labproof.proof.record import Proof
from labproof.proof.verdict import Verdict

__all__ = [
    "LAB",
    "Wish",
    "auto_class",
    "drawn_wish",
    "find_language",
    "prompting_for",
    "proof_parts",
]

T5 = Model(
    "google-t5/t5-small",
    "df1b051c49625cf57a3d0d8d3863ed4d13564fe4",
    (*MODEL_FILES, "generation_config.json"),
    megabytes=245,
)
# Both are above what bf16 has shown: see course/benchmarks.md.
TOLERANCE, MAX_REGRET = 0.06, 0.75
_MAX_CHARACTERS = 300
_NAMES = ("own", "drawn")


@dataclass(frozen=True)
class Wish:
    """What the homework's job must ask Della for."""

    node: str
    minutes: int


def drawn_wish(who: Identity) -> Wish:
    nodes = ("a MIG slice", "a whole A100 with 80 GB", "a whole A100 with 40 GB")
    return Wish(who.draw("della node", nodes), who.draw("della minutes", range(65, 240, 10)))


def auto_class(config: Any) -> str:
    return "AutoModelForSeq2SeqLM" if config.is_encoder_decoder else "AutoModelForCausalLM"


def proof_parts(
    model: Any,
    prompting: Prompting,
    who: Identity,
    sentence: str,
    source: Language,
    target: Language,
) -> tuple[dict[str, str], list[Any]]:
    """The inputs and outputs of a proof: `sentence` and the drawn one, translated."""
    inputs = {"source": source.code, "target": target.code, "sentence": sentence[:_MAX_CHARACTERS]}
    outputs = []
    for name, text in zip(_NAMES, (inputs["sentence"], drawn_sentence(who)), strict=True):
        batch = prompting.tokenizer(prompting.prompts([text]), **prompting.tokenizer_options)
        most = scoring.MAX_TOKENS + len(prompting.forced)
        output = model.generate(
            **batch.to(model.device), **prompting.generate_options, max_new_tokens=most
        )
        tokens = prompting.answers(output, batch)[0].tolist()
        inputs[f"{name}_translation"] = prompting.text_of(tokens)
        inputs[f"{name}_tokens"] = " ".join(map(str, tokens))
        outputs.append(scoring.summary(scoring.logits_for(model, prompting, text, tokens)))
    return inputs, outputs


def _recompute(proof: Proof) -> Verdict:
    sentence = some_text("sentence", proof.inputs.get("sentence", ""), _MAX_CHARACTERS)
    source = LAB.model_named(proof.model).at(proof.revision)
    try:
        config, tokenizer = _settings(source), load(source, "AutoTokenizer")
    except (ValueError, KeyError) as error:  # some other model that the cache happens to hold
        raise BadClaim(f"{source.repo} does not translate.") from error
    try:
        languages = [find_language(proof.inputs.get(name, "")) for name in ("source", "target")]
        prompting = prompting_for(config, tokenizer, *languages)
    except LabproofError as error:
        raise BadClaim(str(error)) from error
    model, outputs = load(source, auto_class(config)), []
    for name, text in zip(_NAMES, (sentence, proof.drawn), strict=True):
        tokens = _claimed_tokens(proof, name, model, prompting)
        logits = scoring.logits_for(model, prompting, text, tokens)
        if (regret := scoring.regret(logits, tokens)) > MAX_REGRET:
            return Verdict.rejected(
                "The translation is not one that the model would choose.",
                expected=f"each token within {MAX_REGRET} nats of the model's best",
                found=f"a token that is a measured {regret:.1f} below it",
                next_step="run the lab again from the top, and hand in its proof unchanged",
            )
        outputs.append(scoring.summary(logits))
    return compare(proof, outputs, TOLERANCE)


def _settings(model: Model) -> Any:
    from transformers import AutoConfig

    return AutoConfig.from_pretrained(model.fetch(), trust_remote_code=False)


def _claimed_tokens(proof: Proof, name: str, model: Any, prompting: Prompting) -> list[int]:
    text = proof.inputs.get(f"{name}_tokens", "")
    if not re.fullmatch(rf"[0-9]{{1,7}}( [0-9]{{1,7}}){{0,{scoring.MAX_TOKENS - 1}}}", text):
        raise BadClaim(f"{name}_tokens is no list of up to {scoring.MAX_TOKENS} tokens.")
    tokens = [int(word) for word in text.split()]
    is_whole = tokens[-1] in scoring.end_tokens(model) or len(tokens) == scoring.MAX_TOKENS
    if not is_whole or max(tokens) >= model.config.vocab_size:
        raise BadClaim(f"{name}_tokens is not a whole translation.")
    if prompting.text_of(tokens) != proof.inputs.get(f"{name}_translation"):
        raise BadClaim(f"{name}_translation is not the text of its tokens.")
    return tokens


LAB = Lab(
    name="della",
    draw=drawn_sentence,
    recompute=_recompute,
    model=T5,
    homework="della",
    week=6,
    takes_any_model=True,
    title="Della: one notebook for a CPU, a MIG slice and an A100",
    minutes=45,
    speed=Speed(figure="lines_per_second", label="lines a second"),
)
