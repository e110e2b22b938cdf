"""Grading a submission's proof. This runs in the grader, out of student code's reach."""

import filecmp
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

from nbformat import NotebookNode

from labproof.autograde.grading.homework import Homework
from labproof.autograde.notebook.template import CellTemplate
from labproof.course.fingerprints import grading_fingerprint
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
class ProofFiles:
    """The files that a proof can be in: the student's own, as submitted."""

    folder: Path
    names: Sequence[str]
    fingerprint: str  # of their content and the time of handing in; records store it

    @classmethod
    def of(
        cls, homework: Homework, folder: Path, files: Sequence[str], timestamp: datetime | None
    ) -> Self:
        # A sample log that came with the homework is not the student's evidence.
        names = sorted(name for name in files if not _is_as_given(homework, folder, name))
        return cls(folder, names, grading_fingerprint(folder, names, timestamp))

    def verdict(self, expected: Expected, executed: NotebookNode | None) -> Verdict:
        """`executed` is the notebook after grading, which may have printed a proof itself."""
        printed = printed_text(executed.cells) if executed else ""
        rerun = Document("the grader's run of the .ipynb", printed, from_notebook=True)
        documents = itertools.chain(documents_in(self.folder, self.names), [rerun])
        return judge(examine(documents), expected)


def holds_evidence(folder: Path, name: str) -> bool:
    """Whether the file shows a proof or a run of any kind, as a lab's saved notebook does."""
    return any(item.kind != "other" for item in examine(documents_in(folder, [name])))


def proof_grade(cell: CellTemplate, verdict: Verdict, course: Course) -> CellGrade:
    reasons = "\n\n".join(escape_markdown(reason) for reason in verdict.reasons)
    comment = f"{verdict.outcome}: {reasons}"
    share = course.credit.get(verdict.outcome)
    if share is None:  # a review waits for a person
        return CellGrade(comment=comment)
    return CellGrade(share * (cell.points or 0), comment)


def _is_as_given(homework: Homework, folder: Path, name: str) -> bool:
    if name not in homework.source_files:
        return False
    return filecmp.cmp(homework.source_folder / name, folder / name, shallow=False)
