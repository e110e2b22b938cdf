"""The doubtful proofs of one assignment, and the instructor's decisions on them."""

from collections.abc import Iterator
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
from labproof.proof.pictures.screenshot import Screenshot
from labproof.proof.verdict import Outcome, Verdict
from labproof.settings import find_course
from labproof.system.listing import list_files


@dataclass(frozen=True)
class Shown:
    student: str
    verdict: Verdict


@dataclass(frozen=True)
class Case:
    student: str
    lab: str
    verdict: Verdict
    twins: list[Shown]
    fingerprint: str
    decision: str  # the comment that went with it, or empty while it waits


@dataclass(frozen=True)
class Desk:
    layout: Layout
    assignment: str

    def cases(self) -> list[Case]:
        """Those that wait come first."""
        records = dict(Records(self.layout, self.assignment).all())
        with self._writer() as writer:
            cases = [
                Case(
                    student,
                    lab,
                    verdict,
                    [
                        Shown(twin, records[twin].verdicts[lab])
                        for twin in record.twins.get(lab, ())
                        if twin in records and lab in records[twin].verdicts
                    ],
                    record.fingerprint,
                    writer.decision(student, PROOF_PREFIX + lab),
                )
                for student, record in records.items()
                for lab, verdict in record.standing_verdicts.items()
                if verdict.outcome is Outcome.REVIEW and record.state is GradingState.GRADED
            ]
        return sorted(cases, key=lambda case: (bool(case.decision), case.student))

    def decide(self, student: str, lab: str, fingerprint: str, accept: bool, comment: str) -> str:
        """Returns the comment as the student will read it."""
        try:
            with self.layout.lock().acquire(timeout=2), self._writer() as writer:
                record = self._record(student)
                if (
                    not record
                    or lab not in record.verdicts
                    or record.fingerprint != fingerprint
                    or self.layout.resubmitted(student, self.assignment)
                ):
                    raise LabproofError("The submission has changed. Grade again, then reload.")
                credit = find_course(self.layout.root).credit
                share = credit[Outcome.VERIFIED if accept else Outcome.REJECTED]
                said = f"{'Accepted' if accept else 'Rejected'} on review. {mask(comment)}".strip()
                writer.decide(student, PROOF_PREFIX + lab, share, escape_markdown(said))
                return said
        except Timeout:
            raise LabproofError("A grader is running. Try again when it has finished.") from None

    def picture(self, student: str, lab: str) -> bytes | None:
        """The picture that the verdict is about, masked, if it is about one."""
        record = self._record(student)
        if not record or lab not in record.verdicts:
            return None
        folder = self.layout.folder("submitted", student, self.assignment)
        source = record.verdicts[lab].source
        names = [name for name in list_files(folder).sizes if source.startswith(name)]
        for document in documents_in(folder, names):
            if document.picture and document.name == source:
                return Screenshot(document.picture).masked_png()
        return None

    def _record(self, student: str) -> Record | None:
        # The id comes from a request, so it must not lead to another folder.
        return None if "/" in student else Records(self.layout, self.assignment).read(student)

    @contextmanager
    def _writer(self) -> Iterator[AssignmentGradebook]:
        with Gradebook(self.layout.existing_db_url(), self.layout.course_id) as book:
            yield AssignmentGradebook.of(book, self.assignment, self.layout)
