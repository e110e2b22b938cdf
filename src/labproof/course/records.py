"""What the gradebook has no place for: whether grading finished, its notes and its verdicts.

One JSON file for each submission, in `.labproof/records/ASSIGNMENT/`.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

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
    state: GradingState
    notes: tuple[str, ...] = ()
    verdicts: Mapping[str, Verdict] = field(default_factory=dict)  # by lab
    fingerprint: str = ""  # of the files that the verdicts are about
    twins: Mapping[str, list[str]] = field(default_factory=dict)  # by lab: who has the same run

    @property
    def standing_verdicts(self) -> dict[str, Verdict]:
        """The verdicts once the rest of the class is taken into account."""
        same: dict[str, Any] = {
            "outcome": Outcome.REVIEW,
            "summary": "Another submission shows the same run.",
            "expected": "figures that differ from everyone else's, as they do between runs",
            "found": "the same figures as in another submission",
            "next_step": "an instructor looks at both; there is nothing for you to do yet",
        }
        return {
            lab: replace(verdict, **same) if lab in self.twins else verdict
            for lab, verdict in self.verdicts.items()
        }


class Records:
    def __init__(self, layout: Layout, assignment: str) -> None:
        self._folder = layout.own_folder / "records" / assignment

    def read(self, student: str) -> Record | None:
        path = self._path(student)
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] != FORMAT:
                raise LabproofError(f"{path} is from a newer labproof. Upgrade labproof.")
            verdicts = {
                lab: Verdict(**fields | {"outcome": Outcome(fields["outcome"])})
                for lab, fields in stored["verdicts"].items()
            }
            notes, twins = tuple(stored["notes"]), stored["twins"]
            return Record(
                GradingState(stored["state"]), notes, verdicts, stored["fingerprint"], twins
            )
        except FileNotFoundError:
            return None
        except (ValueError, LookupError, TypeError, AttributeError):
            return Record(GradingState.PENDING)  # cut short by a power failure: grade it again

    def all(self) -> Iterator[tuple[str, Record]]:
        for path in sorted(self._folder.glob("*.json")):
            if record := self.read(path.stem):
                yield path.stem, record

    def reset(
        self, student: str, state: GradingState = GradingState.PENDING, notes: tuple[str, ...] = ()
    ) -> None:
        """Withdraw the earlier result, but remember which files it was about."""
        earlier = self.read(student)
        self.write(
            student, Record(state, notes, fingerprint=earlier.fingerprint if earlier else "")
        )

    def write(self, student: str, record: Record) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        write_atomically(
            self._path(student), json.dumps({"format": FORMAT, **asdict(record)}, indent=1)
        )

    def _path(self, student: str) -> Path:
        return self._folder / f"{student}.json"
