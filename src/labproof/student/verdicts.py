"""The verdict that the grader will give a student's proof."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from labproof.course.own_labs import lab_from
from labproof.lesson.groups import GroupList
from labproof.lesson.lab import PrivateRecompute
from labproof.proof.evidence import examine
from labproof.proof.files.document import Document
from labproof.proof.files.notebook import printed_text
from labproof.proof.files.walk import documents_in
from labproof.proof.judge import judge
from labproof.proof.verdict import Outcome, Verdict
from labproof.settings import Course
from labproof.student.homework import Homework
from labproof.student.parcel import LEFT_OUT
from labproof.student.preview import Part
from labproof.system.listing import list_files
from labproof.system.packages import MissingPackage


@dataclass(frozen=True)
class NotJudged:
    """In place of a verdict, where none can be given on this machine."""

    reason: str


def verdict_on(
    documents: Iterable[Document], lab: str, folder: Path, student: str, groups: GroupList
) -> Verdict | NotJudged:
    """`folder` is where a course's own lab has its file."""
    try:
        expected = lab_from(folder, lab).expected_of(student, groups.course)
        return judge(examine(documents), groups.with_partners(expected))
    except PrivateRecompute:
        return NotJudged("Only the course's grader can check its numbers.")
    except MissingPackage as error:
        return NotJudged(str(error))


def parcels_verdict(
    homework: Homework,
    parcel: Path,
    lab: str,
    student: str,
    executed: Sequence[Mapping[str, object]],
) -> Verdict | NotJudged:
    """Judge the student's own files, and what the homework's `executed` cells have printed."""
    given = homework.luggage.files if homework.luggage else {}
    own = [
        name
        for name in sorted(list_files(parcel, LEFT_OUT).sizes)
        if name not in given or given[name] != (parcel / name).read_bytes()
    ]
    rerun = Document("the homework's run", printed_text(executed), from_notebook=True)
    documents = itertools.chain(documents_in(parcel, own), [rerun])
    return verdict_on(documents, lab, homework.folder, student, homework.groups)


def proof_part(verdict: Verdict | NotJudged, student: str, points: float, course: Course) -> Part:
    if isinstance(verdict, NotJudged):
        return Part(f"The proof is for {student}", later=points, details=verdict.reason)
    title = f"The proof, for {student}: {verdict.outcome}"
    share = course.credit.get(verdict.outcome)
    # What a right proof was compared with is of no use to its student.
    details = "" if verdict.outcome is Outcome.VERIFIED else "\n".join(verdict.reasons)
    if share is None:
        return Part(title, later=points, details=details, needs_mending=True)
    won = round(share * points, 6)
    return Part(title, won, points, details=details, needs_mending=not verdict.accepted)
