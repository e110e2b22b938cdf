"""Lab `groqflow`: a model through GroqFlow's stages, to a GroqChip or to ONNX Runtime."""

from dataclasses import replace

from labproof.labs.groqflow.tasks import TASKS, find_task, picture_batch
from labproof.lesson.claims import MAX_CHARACTERS, some_text, within
from labproof.lesson.drawn_sentences import drawn_sentence
from labproof.lesson.lab import Lab
from labproof.proof.digest import compare
from labproof.proof.record import Proof
from labproof.proof.verdict import Verdict

__all__ = ["LAB", "find_task", "picture_batch", "proof_inputs"]

# Over twice the worst distance that FP16 has shown: see course/benchmarks.md.
TOLERANCE = 0.05


def proof_inputs(text: str, seq_len: object) -> dict[str, str]:
    length = within("seq_len", seq_len, range(16, 513))
    return {"text": some_text("text", text, MAX_CHARACTERS), "seq_len": str(length)}


def _recompute(proof: Proof) -> Verdict:
    inputs = proof_inputs(proof.inputs.get("text", ""), proof.inputs.get("seq_len", ""))
    task = next(each for each in TASKS.values() if each.model.repo == proof.model)
    task = replace(task, model=task.model.at(proof.revision))
    rows = [task.reference(text, int(inputs["seq_len"])) for text in (inputs["text"], proof.drawn)]
    return compare(proof, rows, TOLERANCE)


_DEFAULT, *_OTHERS = (task.model for task in TASKS.values())
LAB = Lab(
    name="groqflow",
    draw=drawn_sentence,
    recompute=_recompute,
    model=_DEFAULT,
    other_models=tuple(_OTHERS),
    week=3,
    environments=("groqflow",),
    title="GroqFlow: from PyTorch to a GroqChip",
    minutes=45,
)
