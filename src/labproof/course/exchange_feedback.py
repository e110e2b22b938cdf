"""Putting feedback in the exchange for each member of a group, and not only for one who sent it."""

from pathlib import Path

from nbgrader.exchange.default import ExchangeReleaseFeedback

from labproof.course.feedback_address import page_in_the_exchange
from labproof.course.grades.rows import connect, read_students
from labproof.course.groups import Groups
from labproof.course.inbound import Claim, Inbound
from labproof.course.layout import Layout
from labproof.errors import LabproofError
from labproof.files import write_atomically
from labproof.proof.identity import fold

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
        excluded = set(map(fold, self.coursedir.student_id_exclude.split(",")))
        asked_for = self.coursedir.student_id or "*"
        for student, claim in inbound.claims(inbound.arrivals(assignment), enrolled).items():
            group = groups.group_of(student)
            if group is None or fold(student) in excluded:
                continue
            if asked_for != "*" and not group.has_id(asked_for):
                continue
            if doubt := doubt_about(student, claim):
                self.log.warning("%s", doubt)
            for page in layout.folder("feedback", student, assignment).glob("*.html"):
                for address in [*claim.own_address(), *claim.requested_addresses()]:
                    path = page_in_the_exchange(Path(self.course_path), address.secret, page.stem)
                    put_page(path, page.read_bytes())


def doubt_about(student: str, claim: Claim) -> str:
    """Say so if a group's feedback may be going to the wrong account, or goes to none."""
    accounts = " and ".join(sorted(claim.accounts))
    if claim.is_disputed:
        return (
            f"{student} gets no feedback, since the accounts {accounts} have used that id. Move "
            "the wrong one's folders out of the exchange's inbound/."
        )
    if claim.accounts and not claim.hand_ins and fold(accounts) != fold(student):
        return f"The account {accounts} gets the feedback of {student}'s group, by that id."
    return ""


def put_page(path: Path, content: bytes) -> None:
    if not path.parent.is_dir():
        path.parent.mkdir()
        path.parent.chmod(_OTHERS_FIND_ONLY_BY_NAME)
    write_atomically(path, content)
    path.chmod(_ALL_READ)
