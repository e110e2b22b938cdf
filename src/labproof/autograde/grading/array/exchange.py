"""The files through which the grader and its tasks talk, in a folder of the course."""

import json
import os
import shutil
import tempfile
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import nbformat
from pydantic import TypeAdapter

from labproof.autograde.grading.submission import Submission
from labproof.autograde.notebook.template import Template
from labproof.course.gradebook import NotebookGrades
from labproof.files import write_atomically
from labproof.proof.verdict import Verdict


@dataclass(frozen=True)
class Plan:
    """All that a task needs, so that none opens the gradebook."""

    root: str
    assignment: str
    templates: list[Template]
    config: dict[str, dict[str, Any]]  # the settings that JSON can carry, flags included
    steps: list[str]  # the pipeline that a task must arrive at
    variables: dict[str, str]
    import_path: list[str]
    shares: list[list[str]]  # each task's students


@dataclass(frozen=True)
class _Result:
    """The fields of a scored `Submission`."""

    student: str
    failure: str
    timestamp: datetime | None
    fingerprint: str
    notes: list[str]
    verdicts: dict[str, Verdict]
    grades: dict[str, NotebookGrades]
    notebooks: dict[str, Any]
    files: list[str]


_PLAN, _RESULT = TypeAdapter(Plan), TypeAdapter(_Result)


@dataclass(frozen=True)
class Exchange:
    folder: Path

    def write_plan(self, plan: Plan) -> None:
        for name in ("results", "partial", "warnings"):
            (self.folder / name).mkdir(parents=True)
        write_atomically(self.folder / "plan.json", json.dumps(_PLAN.dump_python(plan)))

    def read_plan(self) -> Plan:
        plan = _PLAN.validate_python(json.loads((self.folder / "plan.json").read_bytes()))
        templates = [
            replace(t, handout=nbformat.from_dict(t.handout), source=nbformat.from_dict(t.source))
            for t in plan.templates
        ]
        return replace(plan, templates=templates)

    def hand_over(self, submission: Submission) -> None:
        """The result appears whole or not at all, whenever its task is killed."""
        partial = Path(tempfile.mkdtemp(dir=self.folder / "partial"))
        if not submission.failure:
            shutil.move(submission.stage, partial / "stage")
        result = _Result(**{name: getattr(submission, name) for name in _Result.__annotations__})
        text = json.dumps(_RESULT.dump_python(result), default=str)
        (partial / "result.json").write_text(text, encoding="ascii")
        partial.rename(self.folder / "results" / partial.name)

    def take(self, like: Submission) -> Submission | None:
        """A result that has arrived, in a copy of `like`."""
        with os.scandir(self.folder / "results") as entries:
            if not (entry := next(entries, None)):
                return None
        taken = Path(entry).rename(self.folder / "partial" / entry.name)
        result = _RESULT.validate_python(json.loads((taken / "result.json").read_bytes()))
        (taken / "result.json").unlink()
        fields = vars(replace(result, notebooks=dict(nbformat.from_dict(result.notebooks))))
        return replace(like, stage=taken / "stage", **fields)

    @property
    def refusal(self) -> Path:
        """Why no task can grade anything."""
        return self.folder / "refusal.txt"

    def warnings(self) -> set[str]:
        texts = (path.read_text(encoding="utf-8") for path in self.folder.glob("warnings/*"))
        return {line for text in texts for line in text.splitlines()}
