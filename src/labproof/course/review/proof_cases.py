"""A doubtful proof, with its twins and its masked picture."""

import itertools
from dataclasses import dataclass

from labproof.course.grades.rows import PROOF_PREFIX
from labproof.course.grades.snapshot import Snapshot
from labproof.course.grades.verdicts import ProofStanding
from labproof.course.marking import CellKey
from labproof.proof.files.walk import documents_in
from labproof.proof.verdict import Verdict
from labproof.system.listing import list_files
from labproof.system.packages import MissingPackage, require

# Masking a picture means reading its text.
_NEEDED_TO_MASK = ("PIL", "rapidocr", "onnxruntime")
_MOST_TWINS_NAMED = 10  # a whole class can share one log


@dataclass(frozen=True)
class Twin:
    """Another student who handed in the same run, and the verdict that it would earn alone."""

    student: str
    verdict: Verdict


@dataclass(frozen=True)
class Case:
    """One proof that needs a person, or has had one."""

    student: str
    lab: str
    proof: ProofStanding
    twins: list[Twin]
    has_more_twins: bool
    fingerprint: str  # its row's id in the gradebook, which stands for this very proof
    points_if_accepted: float

    @property
    def verdict(self) -> Verdict:
        return self.proof.before_review


def masked_picture(snapshot: Snapshot, student: str, lab: str) -> bytes | None:
    """Return the picture that a verdict is about as a masked PNG, or None if there is none."""
    require(*_NEEDED_TO_MASK)
    from labproof.proof.pictures.screenshot import Screenshot

    if student not in snapshot.submissions or lab not in snapshot.record(student).verdicts:
        return None
    folder = snapshot.submissions.folder(student)
    # A file's name, and perhaps a place inside the file.
    source = snapshot.record(student).verdicts[lab].source
    names = [name for name in list_files(folder).sizes if source.startswith(name)]
    for document in documents_in(folder, names):
        if document.picture and document.name == source:
            return Screenshot(document.picture).masked_png()
    return None


def picture_problem() -> str:
    """Return why this installation cannot mask pictures, or nothing if it can."""
    try:
        require(*_NEEDED_TO_MASK)
    except MissingPackage as missing:
        return str(missing)
    return ""


def case_of(snapshot: Snapshot, student: str, question: CellKey, proof: ProofStanding) -> Case:
    notebook, cell = question.notebook, question.cell
    lab = cell.removeprefix(PROOF_PREFIX)
    others = snapshot.twins.of(student, lab, proof.alone)
    twins = [
        Twin(other, snapshot.stored[other].verdicts[lab])
        for other in itertools.islice(others, _MOST_TWINS_NAMED)
    ]
    max_score = snapshot.rows.notebooks[notebook].graded[cell].max_score
    return Case(
        student=student,
        lab=lab,
        proof=proof,
        twins=twins,
        has_more_twins=any(others),
        fingerprint=snapshot.submission(student).notebooks[notebook].grades[cell].id,
        points_if_accepted=snapshot.course.credit[proof.if_accepted] * max_score,
    )
