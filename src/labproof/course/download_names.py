"""Whose file it is, from the name that Canvas, Moodle, Blackboard or a person gave it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from labproof.course.roster import Student
from labproof.errors import LabproofError
from labproof.proof.identity import fold

_FOLDERS = r"(?:[^/]*/)*?"
_BLACKBOARD = re.compile(
    _FOLDERS + r"(?P<who>[^/]+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)"
)
_MOODLE = re.compile(
    _FOLDERS + r"(?P<who>[^/]+?)_+\d+_assignsubmission_(?:file|onlinetext)_?/?(?P<file>.+)"
)
_CANVAS = re.compile(
    _FOLDERS
    + r"(?P<who>[^/]*?)_(?P<late>LATE_)?(?P<id>\d+)_(?:\d+_(?P<file>.+)|(?P<text>\w+\.html))",
    re.IGNORECASE,
)
# Canvas numbers a file that is handed in again under the same name.
_AGAIN = re.compile(r"-(\d{1,2})(?=(\.tar)?\.[^./]+$)")


@dataclass(frozen=True)
class Owned:
    student: str
    file: str  # its path within the student's submission
    attempt: datetime | None = None  # local time, where the name gives one
    on_time: bool = False  # the learning system says that it was
    version: int = 0
    from_system: bool = True


class Matcher:
    def __init__(self, students: Sequence[Student], assignment: str) -> None:
        self._assignment = assignment
        self._by_id: dict[str, set[str]] = defaultdict(set)
        self._by_lms_id: dict[str, set[str]] = defaultdict(set)
        self._by_name: dict[str, set[str]] = defaultdict(set)
        self._with_lms_id = set()
        for student in students:
            self._by_id[fold(student.id)].add(student.id)
            if student.lms_user_id:
                self._by_lms_id[student.lms_user_id].add(student.id)
                self._with_lms_id.add(student.id)
            first, last = student.first_name or "", student.last_name or ""
            for name in {_letters(first + last), _letters(last + first)} - {""}:
                self._by_name[name].add(student.id)
        for student in students:
            if student.email and fold(student.email) not in self._by_id:
                self._by_id[fold(student.email)].add(student.id)

    def match(self, name: str) -> Owned:
        """Raises, with the reason, unless exactly one student fits."""
        if found := _BLACKBOARD.fullmatch(name):
            # The assignment's title comes first, and either may hold underscores.
            parts = found["who"].split("_")
            tails = ("_".join(parts[start:]) for start in range(len(parts)))
            student = _only(next(filter(None, map(self._with_id, tails)), set()), parts[-1])
            try:
                attempt = datetime(*map(int, found["time"].split("-")))  # type: ignore[arg-type]
            except ValueError:
                raise LabproofError(f"{found['time']} is no date") from None
            return Owned(student, found["file"] or "blackboard-receipt.txt", attempt)
        if found := _MOODLE.fullmatch(name):
            # Moodle's number is the participant's in this assignment, and in no roster.
            return Owned(_only(self._named(found["who"]), found["who"]), found["file"])
        found = _CANVAS.fullmatch(name)
        if found and "/" not in name[found.start("who") :] and (owners := self._in_canvas(found)):
            file = found["file"] or found["text"]
            again = _AGAIN.search(file)
            version = int(again[1]) if again else 0
            return Owned(
                _only(owners, found["who"]), file, on_time=not found["late"], version=version
            )
        return self._plain(name)

    def _in_canvas(self, found: re.Match[str]) -> set[str]:
        # A namesake whose own Canvas id is known, and is another, is not this student.
        namesakes = self._by_name.get(_letters(found["who"]), set()) - self._with_lms_id
        return self._by_lms_id.get(found["id"]) or namesakes

    def _plain(self, name: str) -> Owned:
        """A folder for each student, or files whose names hold the student's id or name."""
        *folders, file = name.split("/")
        for depth, folder in enumerate(folders):
            if owners := self._named(folder):
                rest = folders[depth + 1 :]
                rest = rest[1:] if rest[:1] == [self._assignment] else rest
                return Owned(_only(owners, folder), "/".join([*rest, file]), from_system=False)
        if canvas := _CANVAS.fullmatch(file):  # its numbers and the rest may look like other ids
            return Owned(
                _only(self._with_id(canvas["who"]), canvas["who"]), file, from_system=False
            )
        # The longest fit at each place, so that ann_lee.txt is not also ann's.
        breaks = [m.span() for m in re.finditer(r"[^\W_]+", file.rpartition(".")[0] or file)][:30]
        owners, reached = set(), 0
        for start, _ in breaks:
            fits = [
                (end, who)
                for _, end in breaks
                if end > start and (who := self._named(file[start:end]))
            ]
            if fits and fits[-1][0] > reached:
                reached = fits[-1][0]
                owners |= fits[-1][1]
        return Owned(_only(owners, file), file, from_system=False)

    def _with_id(self, text: str) -> set[str]:
        return self._by_id.get(fold(text), set())

    def _named(self, text: str) -> set[str]:
        return self._with_id(text) or self._by_name.get(_letters(text), set())


def first_version(file: str) -> str:
    return _AGAIN.sub("", file)


def _only(owners: set[str], wanted: str) -> str:
    if len(owners) > 1:
        raise LabproofError(f"{wanted!r} fits several students: {', '.join(sorted(owners))}")
    if not owners:
        raise LabproofError(f"no student in the roster fits {wanted!r}")
    return next(iter(owners))


def _letters(name: str) -> str:
    """As Canvas spells a name in a file's: no case, accents, spaces or punctuation."""
    return "".join(c for c in unicodedata.normalize("NFKD", name.casefold()) if c.isalnum())
