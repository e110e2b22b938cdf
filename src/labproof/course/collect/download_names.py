"""Whose file it is, from the name that Canvas, Moodle, Blackboard or a person gave it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from labproof.course.collect.origins import Address, canvas_address, moodle_address
from labproof.course.groups import Group
from labproof.course.roster import Student
from labproof.errors import LabproofError
from labproof.proof.identity import fold, is_word_character

_FOLDERS = r"(?:[^/]*/)*?"
_BLACKBOARD = re.compile(
    _FOLDERS + r"(?P<who>[^/]+?)_attempt_(?P<time>2\d{3}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)"
)
_MOODLE = re.compile(
    _FOLDERS + r"(?P<who>[^/]+?)_+(?P<id>\d+)_assignsubmission_(?:file|onlinetext)_?/?(?P<file>.+)"
)
_MOODLE_MARK = "_assignsubmission_"
_CANVAS = re.compile(
    _FOLDERS
    + r"(?P<who>[^/]*?)_(?P<late>LATE_)?(?P<id>\d+)_"
    + r"(?:(?P<file_id>\d+)_(?P<file>.+)|(?P<text>\w+\.html))",
    re.IGNORECASE,
)
_ANONYMOUS = re.compile(
    _FOLDERS
    + r"(?:(?:LATE_)?anon_[A-Za-z0-9]{5}_(?:\d+_.+|\w+\.html)"
    + r"|Participant_\d+_assignsubmission_.+)"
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
    address: Address | None = None  # by which that system would take feedback for it
    unknown_group: str = ""  # the name on it, if that is neither its owner's nor a known group's


class Matcher:
    """Finds the student whom a file's name stands for."""

    def __init__(
        self, students: Sequence[Student], assignment: str, groups: Sequence[Group] = ()
    ) -> None:
        self._assignment = assignment
        self._students = {student.id: student for student in students}
        self._by_group: dict[str, set[str]] = defaultdict(set)
        for group in groups:
            self._by_group[letters(group.name)].add(group.holder)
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
            for name in (letters(first + last), letters(last + first)):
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
        # Canvas's five signs in place of a name may all be digits, and look like someone's id.
        if _ANONYMOUS.fullmatch(name) and not self._with_id_or_name("anon"):
            raise LabproofError(
                "the download is anonymous, so no name says whose it is. Show the students' names "
                "in Canvas or Moodle, and download again"
            )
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
        owners = self._with_id_or_name(parts["who"]) | self._with_group(parts["who"])
        address = moodle_address(parts["who"], parts["id"])
        return MatchedName(_only(owners, parts["who"]), parts["file"], address=address)

    def _from_canvas(self, parts: re.Match[str]) -> MatchedName | None:
        if "/" in parts.string[parts.start("who") :]:
            return None
        # A namesake whose own Canvas id is known, and is another, is not this student.
        namesakes = self._by_name.get(letters(parts["who"]), set()) - self._with_lms_id
        owners = self._by_lms_id.get(parts["id"]) or namesakes or self._with_group(parts["who"])
        if not owners:
            return None
        file = parts["file"] or parts["text"]
        student = _only(owners, parts["who"])
        is_known = self._with_group(parts["who"]) or self._may_be_called(student, parts["who"])
        return MatchedName(
            student=student,
            file=file,
            from_canvas=True,
            on_time=not parts["late"],
            version=version_in(file),
            address=canvas_address(parts["id"], parts["file_id"]),
            unknown_group="" if is_known else parts["who"],
        )

    def _may_be_called(self, student: str, text: str) -> bool:
        """Whether the text holds a word of the student's name, or there is none to compare."""
        known = self._students.get(student, Student(student))
        words = f"{known.first_name or ''} {known.last_name or ''}".split()
        if not words or not letters(text):
            return True
        return any(letters(word) in letters(text) for word in words)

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

    def _with_group(self, text: str) -> set[str]:
        """Return the holder of the group of this name. What one member hands in counts for all."""
        return self._by_group.get(letters(text), set())

    def _with_id_or_name(self, text: str) -> set[str]:
        return self._with_id(text) or self._by_name.get(letters(text), set())


def first_version(file: str) -> str:
    """Return a file's name without the number that Canvas gives a repeat."""
    return _AGAIN.sub("", file)


def version_in(file: str) -> int:
    """Return the number that Canvas gives a repeat, or 0 if the file's name has none."""
    again = _AGAIN.search(file)
    return int(again["version"]) if again else 0


def _only(owners: set[str], wanted: str) -> str:
    """Return the one student in `owners`, who were found by the text `wanted`, or raise."""
    if len(owners) > 1:
        raise LabproofError(f"{wanted!r} fits several students: {', '.join(sorted(owners))}")
    if not owners:
        raise LabproofError(f"no student in the roster fits {wanted!r}")
    return next(iter(owners))


def letters(name: str) -> str:
    """Return a name as Canvas spells it in a file's: no case, accents, spaces or punctuation."""
    decomposed = unicodedata.normalize("NFKD", name.casefold())
    return "".join(
        character
        for character in decomposed
        if is_word_character(character) and not unicodedata.combining(character)
    )
