"""What the gradebook has no place for: whether grading finished, its notes and its verdicts.

One JSON file for each submission, in `.labproof/records/ASSIGNMENT/`.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from pydantic import BaseModel, ConfigDict, TypeAdapter

from labproof.course.layout import Layout
from labproof.errors import LabproofError
from labproof.files import write_atomically
from labproof.proof.verdict import Outcome, Verdict

FORMAT = 1


class GradingState(StrEnum):
    PENDING = "pending"  # grading began and has not finished
    GRADED = "graded"
    ERROR = "error"


@dataclass(frozen=True)
class Record:
    """How the grading of one submission ended."""

    state: GradingState
    notes: tuple[str, ...] = ()
    verdicts: Mapping[str, Verdict] = field(default_factory=dict)  # by lab
    fingerprint: str = ""  # of the files that the verdicts are about
    twins: Mapping[str, list[str]] = field(default_factory=dict)  # by lab: who has the same run

    @property
    def standing_verdicts(self) -> dict[str, Verdict]:
        """The verdicts once the rest of the class is taken into account."""
        return {
            lab: _sent_to_review(verdict) if lab in self.twins else verdict
            for lab, verdict in self.verdicts.items()
        }


def _sent_to_review(verdict: Verdict) -> Verdict:
    return replace(
        verdict,
        outcome=Outcome.REVIEW,
        summary="Another submission shows the same run.",
        expected="figures that differ from everyone else's, as they do between runs",
        found="the same figures as in another submission",
        next_step="an instructor looks at both; there is nothing for you to do yet",
    )


class _Versioned(BaseModel):
    """What a record of any format has."""

    format: object


class _Stored(BaseModel):
    """A record of this format. Unlike a new `Record`, it must have every field."""

    state: GradingState
    notes: tuple[str, ...]
    verdicts: object
    fingerprint: str
    twins: dict[str, list[str]]


# A record may hold more than we know of, but a verdict must not lose a part unnoticed.
_VERDICTS = TypeAdapter(dict[str, Verdict], config=ConfigDict(extra="forbid"))


class Records:
    """The records of one assignment."""

    def __init__(self, layout: Layout, assignment: str) -> None:
        self._folder = layout.own_folder / "records" / assignment

    def read(self, student: str) -> Record | None:
        """Return the student's record, or None. One that is damaged reads as pending."""
        path = self._path(student)
        try:
            # pydantic's own parser refuses the lone surrogates that a file's name can bring.
            content = json.loads(path.read_bytes())
            if _Versioned.model_validate(content).format != FORMAT:
                raise LabproofError(f"{path} is from a newer labproof. Upgrade labproof.")
            stored = _Stored.model_validate(content)
            verdicts = _VERDICTS.validate_python(stored.verdicts)
        except FileNotFoundError:
            return None
        except ValueError:  # as when a power failure cut it short: it is graded again
            return Record(GradingState.PENDING)
        return Record(
            state=stored.state,
            notes=stored.notes,
            verdicts=verdicts,
            fingerprint=stored.fingerprint,
            twins=stored.twins,
        )

    def all(self) -> Iterator[tuple[str, Record]]:
        """Yield each student's id with their record."""
        for path in sorted(self._folder.glob("*.json")):
            if record := self.read(path.stem):
                yield path.stem, record

    def reset(
        self, student: str, state: GradingState = GradingState.PENDING, notes: tuple[str, ...] = ()
    ) -> None:
        """Withdraw the earlier result, but remember which files it was about."""
        earlier = self.read(student)
        fingerprint = earlier.fingerprint if earlier else ""
        self.write(student, Record(state, notes, fingerprint=fingerprint))

    def write(self, student: str, record: Record) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        content = {"format": FORMAT, **asdict(record)}
        write_atomically(self._path(student), json.dumps(content, indent=1))

    def _path(self, student: str) -> Path:
        return self._folder / f"{student}.json"
