"""Whose file it is, from the name that Canvas, Moodle, Blackboard or a person gave it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from labproof.course.roster import Student
from labproof.errors import LabproofError
from labproof.proof.identity import fold, is_word_character

_FOLDERS = r"(?:[^/]*/)*?"
_BLACKBOARD = re.compile(
    _FOLDERS + r"(?P<who>[^/]+?)_attempt_(?P<time>2\d{3}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)"
)
_MOODLE = re.compile(
    _FOLDERS + r"(?P<who>[^/]+?)_+\d+_assignsubmission_(?:file|onlinetext)_?/?(?P<file>.+)"
)
_MOODLE_MARK = "_assignsubmission_"
_CANVAS = re.compile(
    _FOLDERS
    + r"(?P<who>[^/]*?)_(?P<late>LATE_)?(?P<id>\d+)_(?:\d+_(?P<file>.+)|(?P<text>\w+\.html))",
    re.IGNORECASE,
)
# Canvas numbers a file that is handed in again under the same name.
_AGAIN = re.compile(r"-(?P<version>\d{1,2})(?=(\.tar)?\.[^./]+$)")
# Only so many words of a file's name are tried, since every run of them is.
_MOST_WORDS = 30


@dataclass(frozen=True)
class MatchedName:
    """What the name of one file in a download says."""

    student: str
    file: str  # its path within the student's submission
    attempt: datetime | None = None  # local time, where the name gives one
    from_canvas: bool = False
    on_time: bool = False  # Canvas says that it was, by this student's own due date there
    version: int = 0  # Canvas's count of how often this name was handed in before
    from_system: bool = True  # a learning system named it, and not a person


class Matcher:
    """Finds the student whom a file's name stands for."""

    def __init__(self, students: Sequence[Student], assignment: str) -> None:
        self._assignment = assignment
        self._by_id: dict[str, set[str]] = defaultdict(set)
        self._by_lms_id: dict[str, set[str]] = defaultdict(set)
        self._by_name: dict[str, set[str]] = defaultdict(set)
        self._with_lms_id: set[str] = set()
        for student in students:
            self._by_id[fold(student.id)].add(student.id)
            if student.lms_user_id:
                self._by_lms_id[student.lms_user_id].add(student.id)
                self._with_lms_id.add(student.id)
            first, last = student.first_name or "", student.last_name or ""
            for name in (_letters(first + last), _letters(last + first)):
                if name:
                    self._by_name[name].add(student.id)
        # An address stands for its owner, unless it is already someone's id.
        ids = set(self._by_id)
        for student in students:
            if student.email and fold(student.email) not in ids:
                self._by_id[fold(student.email)].add(student.id)

    def match(self, name: str) -> MatchedName:
        """Return whose file this is. Unless exactly one student fits, raise with the reason."""
        try:
            by_system = self._from_a_system(name)
        except LabproofError:
            in_folder = self._from_folder(name)
            # Below Moodle's own folder the student chooses the names.
            if in_folder and _MOODLE_MARK not in name.removesuffix(in_folder.file):
                return in_folder  # a person put it there, to say whose it is
            raise
        if by_system is None:
            return self._from_folder(name) or self._from_file_name(name.rpartition("/")[2])
        in_folder = self._from_folder(name.removesuffix(by_system.file))
        if in_folder and in_folder.student != by_system.student:
            raise LabproofError(
                f"it is named as {by_system.student}'s, in the folder of {in_folder.student}"
            )
        return by_system

    def owner_of_folder(self, path: str) -> str | None:
        """Return the one student in or at whose folder `path` is, or None."""
        try:
            in_folder = self._from_folder(f"{path}/")
        except LabproofError:
            return None
        return in_folder.student if in_folder else None

    def student_known_as(self, student: Student) -> str:
        """Return who this is in the roster, by id, address or else name. Raise unless one fits."""
        name = f"{student.first_name or ''} {student.last_name or ''}".strip()
        email = student.email or ""
        owners = (
            self._with_id(student.id)
            or self._with_id(email)
            or self._by_lms_id.get(student.lms_user_id or student.id)
            or self._with_id_or_name(name)
        )
        return _only(owners, student.id or email or name or student.lms_user_id or "")

    def _from_a_system(self, name: str) -> MatchedName | None:
        """Match by the first pattern in the name, since a student chose all that follows it."""
        readers = {
            _BLACKBOARD: self._from_blackboard,
            _MOODLE: self._from_moodle,
            _CANVAS: self._from_canvas,
        }
        found = [parts for pattern in readers if (parts := pattern.fullmatch(name))]
        for parts in sorted(found, key=lambda parts: parts.end("who")):
            if matched := readers[parts.re](parts):
                return matched
        return None

    def _from_blackboard(self, parts: re.Match[str]) -> MatchedName | None:
        student = self._id_at_the_end(parts["who"])
        try:
            attempt = datetime.strptime(parts["time"], "%Y-%m-%d-%H-%M-%S")
        except ValueError:
            raise LabproofError(f"{parts['time']} is no date") from None
        return MatchedName(student, parts["file"] or "blackboard-receipt.txt", attempt=attempt)

    def _id_at_the_end(self, title_and_id: str) -> str:
        """Return the student with the longest id that fits. Title and id may hold underscores."""
        words = title_and_id.split("_")
        owners: set[str] = set()
        for start in range(len(words)):
            owners = self._with_id("_".join(words[start:]))
            if owners:
                break
        return _only(owners, words[-1])

    def _from_moodle(self, parts: re.Match[str]) -> MatchedName | None:
        # Moodle's number is the participant's in this assignment, and in no roster.
        student = _only(self._with_id_or_name(parts["who"]), parts["who"])
        return MatchedName(student, parts["file"])

    def _from_canvas(self, parts: re.Match[str]) -> MatchedName | None:
        if "/" in parts.string[parts.start("who") :]:
            return None
        # A namesake whose own Canvas id is known, and is another, is not this student.
        namesakes = self._by_name.get(_letters(parts["who"]), set()) - self._with_lms_id
        owners = self._by_lms_id.get(parts["id"]) or namesakes
        if not owners:
            return None
        file = parts["file"] or parts["text"]
        again = _AGAIN.search(file)
        return MatchedName(
            student=_only(owners, parts["who"]),
            file=file,
            from_canvas=True,
            on_time=not parts["late"],
            version=int(again["version"]) if again else 0,
        )

    def _from_folder(self, name: str) -> MatchedName | None:
        """Match a file in a folder that has a student's id or name."""
        *folders, file = name.split("/")
        for depth, folder in enumerate(folders):
            if owners := self._with_id_or_name(folder):
                below = folders[depth + 1 :]
                if below and below[0] == self._assignment:
                    del below[0]
                path = "/".join([*below, file])
                return MatchedName(_only(owners, folder), path, from_system=False)
        return None

    def _from_file_name(self, file: str) -> MatchedName:
        """Match a file whose own name holds a student's id or name."""
        if parts := _CANVAS.fullmatch(file):  # its numbers and the rest may look like other ids
            student = _only(self._with_id(parts["who"]), parts["who"])
        else:
            student = _only(self._everyone_named_in(file), file)
        return MatchedName(student, file, from_system=False)

    def _everyone_named_in(self, file: str) -> set[str]:
        """Return the students whom some run of the name's words fits.

        A run inside a longer one that fits does not count, so that ann_lee.txt is not also ann's.
        """
        stem = file.rpartition(".")[0] or file
        spaced = "".join(each if is_word_character(each) else " " for each in stem)
        words = list(re.finditer(r"\S+", spaced))[:_MOST_WORDS]
        owners: set[str] = set()
        matched_up_to = 0
        for place, first in enumerate(words):
            for last in reversed(words[place:]):
                fitting = self._with_id_or_name(file[first.start() : last.end()])
                if fitting and last.end() > matched_up_to:
                    owners |= fitting
                    matched_up_to = last.end()
        return owners

    def _with_id(self, text: str) -> set[str]:
        return self._by_id.get(fold(text), set())

    def _with_id_or_name(self, text: str) -> set[str]:
        return self._with_id(text) or self._by_name.get(_letters(text), set())


def first_version(file: str) -> str:
    """Return a file's name without the number that Canvas gives a repeat."""
    return _AGAIN.sub("", file)


def _only(owners: set[str], wanted: str) -> str:
    """Return the one student in `owners`, who were found by the text `wanted`, or raise."""
    if len(owners) > 1:
        raise LabproofError(f"{wanted!r} fits several students: {', '.join(sorted(owners))}")
    if not owners:
        raise LabproofError(f"no student in the roster fits {wanted!r}")
    return next(iter(owners))


def _letters(name: str) -> str:
    """Return a name as Canvas spells it in a file's: no case, accents, spaces or punctuation."""
    decomposed = unicodedata.normalize("NFKD", name.casefold())
    return "".join(
        character
        for character in decomposed
        if is_word_character(character) and not unicodedata.combining(character)
    )
