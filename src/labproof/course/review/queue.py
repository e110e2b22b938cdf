"""The doubtful proofs of one assignment, and the instructor's decisions on them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from filelock import Timeout
from nbgrader.api import Gradebook

from labproof.course.gradebook import PROOF_PREFIX, AssignmentGradebook
from labproof.course.layout import Layout
from labproof.course.markdown import escape_markdown
from labproof.course.records import GradingState, Record, Records
from labproof.errors import LabproofError
from labproof.proof.files.walk import documents_in
from labproof.proof.masking import mask
from labproof.proof.verdict import Outcome, Verdict
from labproof.settings import find_course
from labproof.system.listing import list_files
from labproof.system.packages import MissingPackage, require

# Masking a picture means reading its text.
_NEEDED_TO_MASK = ("PIL", "rapidocr", "onnxruntime")
_SECONDS_TO_WAIT_FOR_A_GRADER = 2


@dataclass(frozen=True)
class Twin:
    """Another student who handed in the same run, and the verdict that it would earn alone."""

    student: str
    verdict: Verdict


@dataclass(frozen=True)
class Case:
    """One proof that needs a person."""

    student: str
    lab: str
    verdict: Verdict
    twins: list[Twin]
    fingerprint: str
    decision: str  # the comment that went with it, or empty while it waits


@dataclass(frozen=True)
class Decision:
    student: str
    lab: str
    fingerprint: str  # of the submission that the instructor was looking at
    accept: bool
    comment: str


@dataclass(frozen=True)
class ReviewQueue:
    layout: Layout
    assignment: str

    def cases(self) -> list[Case]:
        """Return every proof whose verdict is `review`. Those not yet decided come first."""
        records = dict(Records(self.layout, self.assignment).all())
        cases = []
        with self._gradebook() as gradebook:
            for student, record in records.items():
                for lab, verdict in _doubtful(record).items():
                    case = Case(
                        student=student,
                        lab=lab,
                        verdict=verdict,
                        twins=_twins(record, lab, records),
                        fingerprint=record.fingerprint,
                        decision=gradebook.decision(student, PROOF_PREFIX + lab),
                    )
                    cases.append(case)
        return sorted(cases, key=lambda case: (bool(case.decision), case.student))

    def decide(self, decision: Decision) -> str:
        """Write a decision to the gradebook, and return its comment as the student will read it."""
        outcome = Outcome.VERIFIED if decision.accept else Outcome.REJECTED
        opening = "Accepted on review." if decision.accept else "Rejected on review."
        comment = f"{opening} {mask(decision.comment)}".strip()
        try:
            with (
                self.layout.lock().acquire(timeout=_SECONDS_TO_WAIT_FOR_A_GRADER),
                self._gradebook() as gradebook,
            ):
                if not self._is_current(decision):
                    raise LabproofError("The submission has changed. Grade again, then reload.")
                share = find_course(self.layout.root).credit[outcome]
                cell = PROOF_PREFIX + decision.lab
                gradebook.decide(decision.student, cell, share, escape_markdown(comment))
        except Timeout:
            raise LabproofError("A grader is running. Try again when it has finished.") from None
        return comment

    def picture(self, student: str, lab: str) -> bytes | None:
        """Return the picture that a verdict is about as a masked PNG, or None if there is none."""
        require(*_NEEDED_TO_MASK)
        from labproof.proof.pictures.screenshot import Screenshot

        record = self._record(student)
        if record is None or lab not in record.verdicts:
            return None
        folder = self.layout.folder("submitted", student, self.assignment)
        source = record.verdicts[lab].source  # a file's name, and perhaps a place inside the file
        names = [name for name in list_files(folder).sizes if source.startswith(name)]
        for document in documents_in(folder, names):
            if document.picture and document.name == source:
                return Screenshot(document.picture).masked_png()
        return None

    def _is_current(self, decision: Decision) -> bool:
        """Return whether the decision is about what the student last handed in."""
        record = self._record(decision.student)
        if record is None or decision.lab not in record.verdicts:
            return False
        if record.fingerprint != decision.fingerprint:
            return False
        return not self.layout.resubmitted(decision.student, self.assignment)

    def _record(self, student: str) -> Record | None:
        if "/" in student:  # the id comes from a request, and must not lead to another folder
            return None
        return Records(self.layout, self.assignment).read(student)

    @contextmanager
    def _gradebook(self) -> Iterator[AssignmentGradebook]:
        with Gradebook(self.layout.existing_db_url(), self.layout.course_id) as book:
            yield AssignmentGradebook.of(book, self.assignment, self.layout)


def picture_problem() -> str:
    """Return why this installation cannot mask pictures, or nothing if it can."""
    try:
        require(*_NEEDED_TO_MASK)
    except MissingPackage as missing:
        return str(missing)
    return ""


def _doubtful(record: Record) -> dict[str, Verdict]:
    if record.state is not GradingState.GRADED:
        return {}
    verdicts = record.standing_verdicts.items()
    return {lab: verdict for lab, verdict in verdicts if verdict.outcome is Outcome.REVIEW}


def _twins(record: Record, lab: str, records: Mapping[str, Record]) -> list[Twin]:
    return [
        Twin(student, records[student].verdicts[lab])
        for student in record.twins.get(lab, ())
        if student in records and lab in records[student].verdicts
    ]
