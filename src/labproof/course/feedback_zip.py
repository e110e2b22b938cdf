"""One zip of feedback pages, for Canvas's "Re-upload submissions" or Moodle's feedback import."""

import io
import zipfile
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path

from labproof.course.collect.origins import Address, Origins, System
from labproof.course.feedback_pages import make_pages, read_pages
from labproof.course.grades.grade import Status, grade_of, left_without_a_score
from labproof.course.grades.snapshot import Snapshot
from labproof.course.layout import Layout
from labproof.errors import LabproofError
from labproof.files import write_atomically

_NEXT_STEP = {
    "Canvas": "On the assignment's page in Canvas, choose Re-Upload Submissions.",
    "Moodle": "In Moodle, choose Upload multiple feedback files in a zip.",
}


def write_feedback_zip(layout: Layout, homework: str, path: Path) -> list[str]:
    """Write the pages of all work that has a score to `path`, and return what to say."""
    if path.suffix.lower() != ".zip" or not path.absolute().parent.is_dir():
        raise LabproofError(f"{path} must end in .zip, and be in a folder that exists.")
    snapshot = Snapshot.read(layout, homework)
    addresses = _addresses(snapshot)
    system = _system_of(addresses, homework)
    students = [each for each in snapshot.students if not snapshot.is_excused(each)]
    statuses = {student: grade_of(snapshot, student).status for student in students}
    graded = [student for student in students if statuses[student] is Status.GRADED]
    if not graded:
        raise LabproofError(f"No work of {homework} has a score yet. `labproof export` says why.")
    make_pages(layout, homework)

    left_out = defaultdict(list)  # students, by the reason
    packed = 0
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for student in graded:
            try:
                prefix = _prefix(snapshot, student, addresses, system)
                if prefix:
                    for name, page in read_pages(snapshot, student).items():
                        archive.writestr(f"{prefix}feedback-{name}", page)
                    packed += 1
            except LabproofError as error:
                left_out[str(error)].append(student)
    lines = [f"Left out: {', '.join(names)}: {reason}" for reason, names in left_out.items()]
    if not packed:
        raise LabproofError(" ".join(["There is no page to send.", *lines]))
    write_atomically(path, content.getvalue())

    waiting = Counter[Status](each for each in statuses.values() if each is not Status.GRADED)
    if waiting:
        lines.append(left_without_a_score(waiting))
    return [
        *lines,
        f"{path} holds the feedback for {packed} hand-ins. {_NEXT_STEP[system]}",
        f"It holds no scores. For those, import `labproof export --format {system.lower()} "
        f"--assignment {homework}`.",
    ]


def _addresses(snapshot: Snapshot) -> dict[str, Address]:
    origins = Origins(snapshot.layout, snapshot.rows.name)
    found = {student: origins.of(student) for student in snapshot.submissions.own_names}
    return {student: origin.address for student, origin in found.items() if origin}


def _system_of(addresses: Mapping[str, Address], homework: str) -> System:
    counts = Counter(address.system for address in addresses.values())
    if not counts:
        raise LabproofError(
            f"No names are known by which Canvas or Moodle would take feedback for {homework}. "
            f"Run `labproof collect {homework} ZIP` on the download again. That changes no work."
        )
    return max(counts, key=counts.__getitem__)


def _prefix(
    snapshot: Snapshot, student: str, addresses: Mapping[str, Address], system: System
) -> str:
    """Return how their pages' names begin, or "" if their group gets them under a partner's."""
    usable = [
        member
        for member in snapshot.submissions.members_of(student)
        if member in addresses and addresses[member].system == system and addresses[member].prefix
    ]
    if not usable:
        raise LabproofError(
            f"No file of theirs is known in {system}. Collect its download again, or send their "
            "page from feedback/ by hand."
        )
    return addresses[student].prefix if student in usable else ""
