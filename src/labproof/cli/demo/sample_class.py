"""The students of the demo's class, and what each does with the proof that their lab printed."""

import random
import re
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

import nbformat

from labproof.course.grades.rows import PROOF_PREFIX
from labproof.lesson.drawn_sentences import drawn_sentence
from labproof.proof import block
from labproof.proof.digest import digest
from labproof.proof.identity import Identity
from labproof.proof.record import Proof
from labproof.proof.scan import find_blocks

# What the lab's proof is made from: an embedding of each of three sentences.
_SENTENCES = 3
_EMBEDDING_WIDTH = 384


class Behaviour(StrEnum):
    """What a student does, as the table of grades says it. The name begins their id."""

    HONEST = "own sentences"
    DUMMY = "kept the dummy input"
    COPIED = "a classmate's proof"
    EDITED = "edited a sentence"
    INVENTED = "invented numbers"
    ABSENT = "handed in nothing"


@dataclass(frozen=True)
class SampleStudent:
    id: str
    behaviour: Behaviour

    @property
    def runs_the_lab(self) -> bool:
        return self.behaviour not in (Behaviour.COPIED, Behaviour.ABSENT)

    @property
    def parameters(self) -> dict[str, object]:
        """What this student runs the lab with."""
        parameters: dict[str, object] = {"student": self.id, "seq_len": 32}
        if self.behaviour is not Behaviour.DUMMY:
            # Another term's draw, so that it differs from the sentence that the lab draws.
            another_term = Identity(self.id, term="a sentence of their own")
            parameters["sentence_a"] = drawn_sentence(another_term)
            parameters["sentence_b"] = "Somebody was busy in town today."
        return parameters

    def proof_to_hand_in(self, own: str, classmates: str) -> str:
        """Return what the student hands in, given their own lab's proof and a classmate's."""
        if self.behaviour is Behaviour.COPIED:
            return classmates
        (proof,) = find_blocks(own)
        assert isinstance(proof, Proof)
        match self.behaviour:
            case Behaviour.EDITED:  # rendering it anew makes the checksum good again
                sentence = proof.inputs["sentence_b"].replace("today", "yesterday")
                return block.render(replace(proof, inputs={**proof.inputs, "sentence_b": sentence}))
            case Behaviour.INVENTED:
                numbers = random.Random(self.id)
                outputs = [
                    [numbers.gauss() for _ in range(_EMBEDDING_WIDTH)] for _ in range(_SENTENCES)
                ]
                return block.render(replace(proof, digest=digest(proof, outputs)))
            case _:
                return own


def sample_class(size: int) -> list[SampleStudent]:
    """Return students who take the behaviours in turn: honest1, dummy1, ..., honest2, ..."""
    behaviours = list(Behaviour)
    students = []
    for place in range(size):
        rounds_done, turn = divmod(place, len(behaviours))
        behaviour = behaviours[turn]
        students.append(SampleStudent(f"{behaviour.name.lower()}{rounds_done + 1}", behaviour))
    return students


def do_homework(handout: Path, solution: Path, pasted: str) -> None:
    """Fill in the code from the solution and the proof from the lab, but no written answer."""
    notebook = nbformat.read(handout, as_version=4)
    solved = {cell.id: cell.source for cell in nbformat.read(solution, as_version=4).cells}
    for cell in notebook.cells:
        marks = cell.metadata.get("nbgrader", {})
        if not marks.get("solution") or marks["grade_id"] == "sentences":
            continue
        if cell.cell_type == "code":
            cell.source = re.sub(r" *### (BEGIN|END) SOLUTION\n?", "", solved[cell.id])
        elif marks["grade_id"].startswith(PROOF_PREFIX):
            cell.source = pasted
    nbformat.write(notebook, handout)
