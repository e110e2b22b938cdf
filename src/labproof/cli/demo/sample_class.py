"""The members of the demo's class, and what each does with the proof that their lab printed."""

import itertools
import random
import re
from dataclasses import dataclass, replace
from pathlib import Path

import nbformat

from labproof.lesson.drawn_sentences import drawn_sentence
from labproof.proof import block
from labproof.proof.digest import digest
from labproof.proof.identity import Identity
from labproof.proof.record import Proof
from labproof.proof.scan import find_blocks

KINDS = {
    "honest": "own sentences",
    "dummy": "kept the dummy input",
    "copied": "a classmate's proof",
    "edited": "edited a sentence",
    "invented": "invented numbers",
    "absent": "handed in nothing",
}


@dataclass(frozen=True)
class Member:
    id: str
    kind: str

    @property
    def parameters(self) -> dict[str, object]:
        sentences = {
            "sentence_a": drawn_sentence(Identity(self.id, term="a sentence of their own")),
            "sentence_b": "Somebody was busy in town today.",
        }
        return {"student": self.id, "seq_len": 32} | ({} if self.kind == "dummy" else sentences)

    def proof_to_hand_in(self, own: str, classmates: str) -> str:
        (proof,) = find_blocks(own)
        assert isinstance(proof, Proof)
        if self.kind == "edited":  # rendering it anew makes the checksum good again
            sentence = proof.inputs["sentence_b"].replace("today", "yesterday")
            return block.render(replace(proof, inputs={**proof.inputs, "sentence_b": sentence}))
        if self.kind == "invented":
            numbers = random.Random(self.id)
            outputs = [[numbers.gauss() for _ in range(384)] for _ in range(3)]
            return block.render(replace(proof, digest=digest(proof, outputs)))
        return classmates if self.kind == "copied" else own


def sample_class(size: int) -> list[Member]:
    rounds = ((kind, number) for number in itertools.count(1) for kind in KINDS)
    return [Member(f"{kind}{number}", kind) for kind, number in itertools.islice(rounds, size)]


def do_homework(handout: Path, solution: Path, pasted: str) -> None:
    """Fill in the code from the solution, but leave the proof to the lab."""
    notebook, solved = (nbformat.read(path, as_version=4) for path in (handout, solution))
    for cell, answer in zip(notebook.cells, solved.cells, strict=True):
        marks = cell.metadata.get("nbgrader", {})
        if marks.get("solution") and marks["grade_id"] != "sentences":
            code = re.sub(r" *### (BEGIN|END) SOLUTION\n?", "", answer.source)
            cell.source = code if cell.cell_type == "code" else pasted
    nbformat.write(notebook, handout)
