"""Grading a submission's proof. This runs in the grader, out of student code's reach."""

import filecmp
import hashlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from labproof.autograde.grading.homework import Homework
from labproof.autograde.notebook.template import CellTemplate
from labproof.course.gradebook import CellGrade
from labproof.course.markdown import escape_markdown
from labproof.proof.evidence import examine
from labproof.proof.files.document import Document
from labproof.proof.files.notebook import printed_text
from labproof.proof.files.walk import documents_in
from labproof.proof.judge import Expected, judge
from labproof.proof.verdict import Verdict
from labproof.settings import Course


@dataclass(frozen=True)
class HandedIn:
    """The files that a proof can be in: the student's own, as submitted."""

    folder: Path
    names: Sequence[str]

    @classmethod
    def of(cls, homework: Homework, folder: Path, names: Sequence[str]) -> Self:
        source = homework.layout.folder("source", ".", homework.name)
        # A sample log that came with the homework is not the student's evidence.
        given = (name for name in names if name in homework.source_files)
        same = {name for name in given if filecmp.cmp(source / name, folder / name, shallow=False)}
        return cls(folder, sorted(set(names) - same))

    def fingerprint(self, submitted_at: object) -> str:
        digest = hashlib.sha256(str(submitted_at).encode())
        for name in self.names:
            with (self.folder / name).open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()

    def verdict(self, expected: Expected, executed: Any | None) -> Verdict:
        """`executed` is the notebook after grading, which may have printed a proof itself."""
        printed = printed_text(executed.cells) if executed else ""
        rerun = Document("the grader's run of the .ipynb", printed)
        documents = itertools.chain(documents_in(self.folder, self.names), [rerun])
        return judge(examine(documents), expected)


def holds_evidence(folder: Path, name: str) -> bool:
    return any(item.kind != "other" for item in examine(documents_in(folder, [name])))


def proof_grade(cell: CellTemplate, verdict: Verdict, course: Course) -> CellGrade:
    share = course.credit.get(verdict.outcome)
    comment = f"{verdict.outcome}: " + "\n\n".join(map(escape_markdown, verdict.reasons))
    return CellGrade(None if share is None else share * (cell.points or 0), comment)
