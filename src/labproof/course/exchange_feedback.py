"""Putting feedback in the exchange for each member of a group, and not only for one who sent it."""

from datetime import datetime
from pathlib import Path

from nbgrader.exchange.default import ExchangeReleaseFeedback

from labproof.course.feedback_address import REQUEST, page_in_the_exchange
from labproof.course.grades.rows import connect, read_students
from labproof.course.groups import Groups
from labproof.course.inbound import Arrival, Claim, Inbound
from labproof.course.layout import Layout
from labproof.errors import LabproofError
from labproof.files import write_atomically
from labproof.proof.identity import fold

_MOST_REQUESTS = 3  # of one student; each new folder of theirs makes one
_OTHERS_FIND_ONLY_BY_NAME = 0o711
_ALL_READ = 0o644


class ReleaseToGroups(ExchangeReleaseFeedback):  # type: ignore[misc]
    def copy_files(self) -> None:
        super().copy_files()
        try:
            self._release_to_members(Layout.of_coursedir(self.coursedir))
        except LabproofError as error:
            self.fail(str(error))

    def _release_to_members(self, layout: Layout) -> None:
        assignment = self.coursedir.assignment_id
        groups = Groups.read(layout, assignment)
        if not groups.all:
            return
        with connect(layout) as connection:
            enrolled = read_students(connection)
        inbound = Inbound(Path(self.course_path))
        hand_ins = inbound.arrivals(assignment)
        requests = inbound.arrivals(REQUEST.format(assignment))
        latest = inbound.claims(hand_ins, enrolled)
        excluded = set(map(fold, self.coursedir.student_id_exclude.split(",")))
        asked_for = self.coursedir.student_id or "*"
        for student, claim in inbound.claims([*hand_ins, *requests], enrolled).items():
            group = groups.group_of(student)
            if group is None or fold(student) in excluded:
                continue
            if asked_for != "*" and not group.has_id(asked_for):
                continue
            for page in layout.folder("feedback", student, assignment).glob("*.html"):
                for address in [*own_address(latest.get(student)), *requests_in(claim)]:
                    path = page_in_the_exchange(Path(self.course_path), address.secret, page.stem)
                    put_page(path, page.read_bytes())


def own_address(hand_ins: Claim | None, up_to: datetime = datetime.max) -> list[Arrival]:
    """Return their last hand-in up to that time. It is nobody's if several accounts used the id."""
    if hand_ins is None or len(hand_ins.accounts) > 1:
        return []
    return [each for each in hand_ins.arrivals if each.time <= up_to and each.secret][-1:]


def requests_in(claim: Claim | None) -> list[Arrival]:
    """Return the requests in all that came under one id, unless several accounts have used it."""
    if claim is None or len(claim.accounts) > 1:
        return []
    requests = [each for each in claim.arrivals if each.assignment.endswith(REQUEST.format(""))]
    return [each for each in requests if each.secret][-_MOST_REQUESTS:]


def put_page(path: Path, content: bytes) -> None:
    if not path.parent.is_dir():
        path.parent.mkdir()
        path.parent.chmod(_OTHERS_FIND_ONLY_BY_NAME)
    write_atomically(path, content)
    path.chmod(_ALL_READ)
