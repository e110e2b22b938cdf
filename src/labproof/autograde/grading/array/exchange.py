"""The files through which the grader and its tasks talk, in a folder of the course."""

import json
import os
import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from labproof.autograde.grading.submission.values import Failed, Scored
from labproof.autograde.notebook.template import Template
from labproof.course.groups import Group
from labproof.files import write_atomically

Value = TypeVar("Value")


@dataclass(frozen=True)
class ArrayPlan:
    """All that a task needs, so that none opens the gradebook."""

    root: str
    assignment: str
    folder_names: dict[str, list[str]]  # in `submitted/`, by student
    groups: list[Group]
    templates: list[Template]
    config: dict[str, dict[str, Any]]  # the settings that JSON can carry, flags included
    preprocessors: list[str]  # the names of those that a task must arrive at
    variables: dict[str, str]
    import_path: list[str]
    shares: list[list[str]]  # each task's students


_PLAN = TypeAdapter(ArrayPlan)
_OUTCOME: TypeAdapter[Scored | Failed] = TypeAdapter(Scored | Failed)


@dataclass(frozen=True)
class Exchange:
    folder: Path

    @property
    def refusal(self) -> Path:
        """The file in which a task says why it can grade nothing."""
        return self.folder / "refusal.txt"

    def write_plan(self, plan: ArrayPlan) -> None:
        for name in ("results", "partial", "warnings"):
            (self.folder / name).mkdir(parents=True)
        _write(self.folder / "plan.json", _PLAN, plan)

    def read_plan(self) -> ArrayPlan:
        return _read(self.folder / "plan.json", _PLAN)

    def hand_over(self, outcome: Scored | Failed) -> None:
        """Leave it for the grader. It appears whole or not at all, whenever the task is killed."""
        partial = Path(tempfile.mkdtemp(dir=self.folder / "partial"))
        if isinstance(outcome, Scored):
            shutil.move(outcome.stage, partial / "stage")
        _write(partial / "result.json", _OUTCOME, outcome)
        partial.rename(self.folder / "results" / partial.name)

    def take(self) -> Scored | Failed | None:
        """Return an outcome that has arrived and was not taken before, or None."""
        with os.scandir(self.folder / "results") as entries:
            entry = next(entries, None)
        if entry is None:
            return None
        taken = Path(entry).rename(self.folder / "partial" / entry.name)
        outcome = _read(taken / "result.json", _OUTCOME)
        (taken / "result.json").unlink()
        if isinstance(outcome, Scored):
            return replace(outcome, stage=taken / "stage")
        return outcome

    def warnings_file(self, task: int) -> Path:
        return self.folder / "warnings" / str(task)

    def warnings(self) -> set[str]:
        """Return each distinct line that the tasks have logged."""
        lines = set()
        for path in self.folder.glob("warnings/*"):
            lines.update(path.read_text(encoding="utf-8").splitlines())
        return lines


# By `json` and not by pydantic's own, which refuses the lone surrogates that a notebook can hold.
def _write(path: Path, adapter: TypeAdapter[Value], value: Value) -> None:
    write_atomically(path, json.dumps(adapter.dump_python(value), default=str))


def _read(path: Path, adapter: TypeAdapter[Value]) -> Value:
    return adapter.validate_python(json.loads(path.read_bytes()))
