"""The doubtful proofs of one assignment, and the instructor's decisions on them."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from labproof.course.grades.grade import grade_of
from labproof.course.grades.rows import PROOF_PREFIX
from labproof.course.grades.snapshot import Snapshot
from labproof.course.grades.verdicts import ProofStanding
from labproof.course.layout import Layout
from labproof.course.marking import CellKey, Decision, Marking
from labproof.proof.files.walk import documents_in
from labproof.proof.verdict import Outcome, Verdict
from labproof.system.accounts import default_author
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
    notebook: str
    lab: str
    proof: ProofStanding
    twins: list[Twin]
    has_more_twins: bool
    fingerprint: str  # its row's id in the gradebook, which stands for this very proof
    max_score: float
    points_if_accepted: float

    @property
    def verdict(self) -> Verdict:
        return self.proof.before_review

    @property
    def decision(self) -> str:
        """What a person has said, or "" while it waits."""
        return " ".join(self.proof.by_person)


@dataclass(frozen=True)
class ReviewQueue:
    layout: Layout
    assignment: str

    def cases(self) -> list[Case]:
        """Return those not yet decided first."""
        snapshot = Snapshot.read(self.layout, self.assignment)
        cases = [case for each in snapshot.submissions.names for case in _cases_of(snapshot, each)]
        return sorted(cases, key=lambda case: (bool(case.decision), case.student))

    def decide(self, decision: Decision) -> str:
        """Write a decision to the gradebook, and return its comment as the student will read it."""
        with Marking(self.layout, self.assignment) as marking:
            marking.decide(decision, default_author())
        return str(decision.ruling or "")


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


def _cases_of(snapshot: Snapshot, student: str) -> Iterator[Case]:
    for notebook in snapshot.rows.notebooks:
        grade = grade_of(snapshot, student, only=notebook)
        for lab, proof in grade.proofs.items():
            if proof.before_review.outcome is Outcome.REVIEW or proof.ruling:
                yield case_of(snapshot, student, CellKey(notebook, PROOF_PREFIX + lab), proof)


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
        notebook=notebook,
        lab=lab,
        proof=proof,
        twins=twins,
        has_more_twins=any(others),
        fingerprint=snapshot.submission(student).notebooks[notebook].grades[cell].id,
        max_score=max_score,
        points_if_accepted=snapshot.course.credit[proof.if_accepted] * max_score,
    )
