"""What the gradebook has no place for: what each result was made from, its notes and verdicts.

One JSON file for each submission, in `.labproof/records/ASSIGNMENT/`. A record holds only facts.
Whether a result is current, and what it is worth, are worked out in `grades/`.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict, astuple, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, TypeAdapter

from labproof.course.layout import Layout
from labproof.errors import LabproofError
from labproof.files import write_atomically
from labproof.proof.verdict import Verdict

FORMAT = 2
# In the metadata of a notebook in `autograded/`: the digest of what its result was made from.
STAMP_KEY = "labproof_made_from"
# A verdict's `source`, for a proof that the homework itself printed while it was graded.
GRADERS_RUN = "the grader's run of the .ipynb"


@dataclass(frozen=True)
class MadeFrom:
    """Hashes of all that a result depends on. They are apart, so that a change can be named."""

    work: str  # the student's files
    tests: str  # the homework's cells and points, and its solution
    data: str  # the files beside the source notebooks
    settings: str

    @property
    def digest(self) -> str:
        return hashlib.sha256(" ".join(astuple(self)).encode()).hexdigest()


@dataclass(frozen=True)
class WrittenRow:
    """What grading left in one cell's row of the gradebook."""

    id: str
    score: float | None


@dataclass(frozen=True)
class Result:
    """One notebook's last grading."""

    made_from: MadeFrom
    rows: Mapping[str, WrittenRow]  # by cell
    handed_in: datetime | None  # by its timestamp.txt
    notes: tuple[str, ...]
    verdicts: Mapping[str, Verdict]  # by lab; each as if the student were alone in the class
    file_name: str = ""  # the student's own name for the notebook
    is_stamped: bool = False  # whether its notebook in `autograded/` holds `made_from.digest`
    # A late penalty that the course's files do not explain, as from a flag, and so is a fact.
    given_penalty: float | None = None
    time_is_a_bound: bool = False  # `handed_in` was only the latest that it can have been
    attempt: str = ""  # what set its generated cases apart from those of other hand-ins
    open_notes: tuple[str, ...] = ()  # those that quote nothing which the student's code gave
    members: tuple[str, ...] = ()  # of the group that it was made for


@dataclass(frozen=True)
class Failure:
    """The last attempt to grade, if it gave no result."""

    made_from: MadeFrom
    cause: str
    is_open: bool = False  # whether the student may read the cause: see `course/brief.py`


@dataclass(frozen=True)
class Answer:
    """Hashes of what a person reads when they mark one cell."""

    itself: str
    # A proof is picked from among the student's files, so it has two more.
    rivals: str = ""  # whatever else could be the proof
    all_files: str = ""

    def is_same_as(self, other: "Answer") -> bool:
        """Other settings can pick another proof from the same files, which changes no answer."""
        return self.itself == other.itself or (
            bool(self.all_files) and self.all_files == other.all_files
        )


@dataclass(frozen=True)
class LapsedMark:
    """What a person gave an answer that has since changed."""

    points: float
    comment: str
    waits: bool = True  # a wholly new proof does not: it has a verdict of its own

    def sentence(self, cell: str) -> str:
        comment = f" Its comment was “{self.comment}”." if self.comment else ""
        given = f"{self.points:g} by hand"
        return f"The answer to {cell} has changed since it was given {given}.{comment}"


@dataclass(frozen=True)
class Record:
    """All that is known of one submission, beside the gradebook.

    A cell's row in the gradebook gets a new id when the student's answer changes. So an id stands
    for one answer, even in a gradebook that is restored from a backup. The last two fields go by
    those ids, and forget none.
    """

    results: Mapping[str, Result] = field(default_factory=dict)  # by notebook
    failure: Failure | None = None
    answers: Mapping[str, Answer] = field(default_factory=dict)
    lapsed: Mapping[str, LapsedMark] = field(default_factory=dict)  # by the row that replaced it

    @property
    def verdicts(self) -> dict[str, Verdict]:
        return {
            lab: verdict
            for result in self.results.values()
            for lab, verdict in result.verdicts.items()
        }

    def attempt_at(self, handed_in: datetime | None) -> str:
        """Return what seeds the cases of this hand-in. A regrade repeats those that it had."""
        for result in self.results.values():
            if result.handed_in == handed_in:
                return result.attempt
        return handed_in.isoformat() if handed_in else ""


@dataclass(frozen=True)
class Format1Record:
    """A record of the first release, which does not say what it was made from."""

    state: Literal["pending", "graded", "error"]
    notes: tuple[str, ...]
    verdicts: Mapping[str, Verdict]


class _Versioned(BaseModel):
    format: object


class _StoredFormat1(BaseModel):
    state: Literal["pending", "graded", "error"]
    notes: tuple[str, ...]
    verdicts: object


# A record may hold more than we know of, but a verdict must not lose a part unnoticed.
_VERDICTS = TypeAdapter(dict[str, Verdict], config=ConfigDict(extra="forbid"))
_RECORD = TypeAdapter(Record)


class Records:
    """The records of one assignment."""

    def __init__(self, layout: Layout, assignment: str) -> None:
        self._folder = layout.own_folder / "records" / assignment

    def read(self, student: str) -> Record | Format1Record | None:
        """Return the student's record, or None. One that is damaged has no results."""
        path = self._path(student)
        try:
            # pydantic's own parser refuses the lone surrogates that a file's name can bring.
            content = json.loads(path.read_bytes())
            found = _Versioned.model_validate(content).format
            if found == FORMAT:
                return _RECORD.validate_python(content)
            if found == 1:
                stored = _StoredFormat1.model_validate(content)
                verdicts = _VERDICTS.validate_python(stored.verdicts)
                return Format1Record(stored.state, stored.notes, verdicts)
        except FileNotFoundError:
            return None
        except ValueError:  # as when a power failure cut it short: it is graded again
            return Record()
        raise LabproofError(f"{path} is from a newer labproof. Upgrade labproof.")

    def all(self) -> Iterator[tuple[str, Record | Format1Record]]:
        """Yield each student's id with their record."""
        for path in sorted(self._folder.glob("*.json")):
            if record := self.read(path.stem):
                yield path.stem, record

    def versions(self) -> dict[str, tuple[int, int]]:
        """Return, for each student, what differs whenever their record has been written again."""
        if not self._folder.is_dir():
            return {}
        with os.scandir(self._folder) as files:
            return {
                file.name.removesuffix(".json"): (file.inode(), file.stat().st_mtime_ns)
                for file in files
                if file.name.endswith(".json")
            }

    def write(self, student: str, record: Record) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        content = {"format": FORMAT, **asdict(record)}
        write_atomically(self._path(student), json.dumps(content, indent=1, default=str))

    def _path(self, student: str) -> Path:
        return self._folder / f"{student}.json"
