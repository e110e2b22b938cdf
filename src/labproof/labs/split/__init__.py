"""Lab `split`: one model over several devices."""

from dataclasses import dataclass, replace
from typing import Any

from labproof.labs.groqflow.tasks import TASKS
from labproof.lesson.claims import MAX_CHARACTERS, some_text
from labproof.lesson.drawn_sentences import drawn_sentence
from labproof.lesson.lab import Lab, Speed
from labproof.lesson.models import Model
from labproof.lesson.pretrained import GPT2, SMOLLM
from labproof.proof.digest import compare
from labproof.proof.identity import Identity
from labproof.proof.record import Proof
from labproof.proof.verdict import Verdict

__all__ = ["LAB", "Problem", "drawn_problem", "proof_inputs", "token_ids", "whole_logits"]

TOLERANCE = 0.03
_MAX_TOKENS = 48


@dataclass(frozen=True)
class Problem:
    """The homework's model and cards. The model fits on both together, and on neither alone."""

    layers: int
    layer_mib: int
    output_mib: int
    cache_kib_per_token: int  # in each layer
    context: int
    free_mib: tuple[int, int]
    faster: int  # which card


def drawn_problem(who: Identity) -> Problem:
    layers, layer_mib = (
        who.draw("split layers", range(32, 81, 4)),
        who.draw("split size", range(200, 500)),
    )
    context = who.draw("split context", (4096, 8192, 16384))
    total = layers * (layer_mib + 4 * context // 1024)
    first, second = (total * who.draw(f"split card {n}", range(60, 86)) // 100 for n in (0, 1))
    output_mib = who.draw("split output", range(500, 900))
    return Problem(
        layers, layer_mib, output_mib, 4, context, (first, second), who.draw("split faster", (0, 1))
    )


def proof_inputs(text: str) -> dict[str, str]:
    return {"text": some_text("text", text, MAX_CHARACTERS)}


def token_ids(text: str) -> list[int]:
    return list(TASKS["gpt2"].tokenizer(text, truncation=True, max_length=_MAX_TOKENS)["input_ids"])


def whole_logits(text: str, model: Model = GPT2) -> Any:
    """From transformers' own GPT-2, for the token after the text, less their mean."""
    return replace(TASKS["gpt2"], model=model).reference(text, _MAX_TOKENS)


def _recompute(proof: Proof) -> Verdict:
    texts = (proof_inputs(proof.inputs.get("text", ""))["text"], proof.drawn)
    return compare(
        proof, [whole_logits(text, GPT2.at(proof.revision)) for text in texts], TOLERANCE
    )


LAB = Lab(
    "split",
    drawn_sentence,
    _recompute,
    GPT2,
    homework="split",
    week=7,
    side_models=(SMOLLM,),
    environments=("llama.cpp",),
    title="Split: one model on two devices",
    minutes=60,
    speed=Speed("ms_1", "time for one token (ms)"),
)
