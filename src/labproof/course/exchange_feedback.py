"""Putting feedback in the exchange for each member of a group, and not only for one who sent it."""

from collections.abc import Iterator, Mapping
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
                for address in addresses_of(student, latest, claim):
                    path = page_in_the_exchange(Path(self.course_path), address.secret, page.stem)
                    put_page(path, page.read_bytes())


def addresses_of(
    student: str, hand_ins: Mapping[str, Claim], with_requests: Claim
) -> Iterator[Arrival]:
    """Yield their latest hand-in and their requests, unless several accounts have used the id."""
    own = hand_ins.get(student)
    if own and len(own.accounts) <= 1 and own.arrivals[-1].secret:
        yield own.arrivals[-1]
    if len(with_requests.accounts) <= 1:
        is_a_request = REQUEST.format("")
        requests = [
            each for each in with_requests.arrivals if each.assignment.endswith(is_a_request)
        ]
        yield from (each for each in requests[-_MOST_REQUESTS:] if each.secret)


def put_page(path: Path, content: bytes) -> None:
    if not path.parent.is_dir():
        path.parent.mkdir()
        path.parent.chmod(_OTHERS_FIND_ONLY_BY_NAME)
    write_atomically(path, content)
    path.chmod(_ALL_READ)
