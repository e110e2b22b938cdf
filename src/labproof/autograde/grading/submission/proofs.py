"""Grading a submission's proof. This runs in the grader, out of student code's reach."""

import filecmp
import gc
import importlib
import itertools
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from nbformat import NotebookNode

from labproof.autograde.grading.homework import Homework
from labproof.autograde.notebook.template import CellTemplate
from labproof.course.gradebook import CellGrade
from labproof.course.grades.verdicts import ProofStanding
from labproof.course.records import GRADERS_RUN
from labproof.proof.evidence import examine
from labproof.proof.files.document import Document
from labproof.proof.files.notebook import printed_text
from labproof.proof.files.walk import documents_in
from labproof.proof.judge import Expected, judge
from labproof.proof.record import Proof
from labproof.proof.verdict import Verdict
from labproof.settings import Course
from labproof.system.packages import is_installed

# A lab's code may seed or set up the whole process, and `watch` grades in threads.
_ONE_MODEL = threading.Lock()
_MODEL_LIBRARY = "transformers.modeling_utils"


@dataclass(frozen=True)
class ProofFiles:
    """The files that a proof can be in: the student's own, as submitted."""

    folder: Path
    names: Sequence[str]

    @classmethod
    def of(cls, homework: Homework, folder: Path, files: Sequence[str]) -> Self:
        # A sample log that came with the homework is not the student's evidence.
        names = sorted(name for name in files if not _is_as_given(homework, folder, name))
        return cls(folder, names)

    def verdict(self, expected: Expected, executed: NotebookNode | None) -> Verdict:
        """`executed` is the notebook after grading, which may have printed a proof itself."""
        printed = printed_text(executed.cells) if executed else ""
        rerun = Document(GRADERS_RUN, printed, from_notebook=True)
        documents = itertools.chain(documents_in(self.folder, self.names), [rerun])

        def verify(proof: Proof) -> Verdict:
            with _ONE_MODEL:
                return expected.verify(proof)

        return judge(examine(documents), replace(expected, verify=verify))


def import_model_libraries(homework: Homework) -> None:
    """Spare the first proof the seconds that this takes."""
    labs = [cell.proof_lab for template in homework.wanted for cell in template.proof_cells]
    uses_a_model = any(homework.lab(lab).model for lab in labs)
    if not uses_a_model or _MODEL_LIBRARY in sys.modules or not is_installed("torch"):
        return
    # If this fails, only a submission with a proof will, and it says why.
    with _ONE_MODEL, suppress(Exception):
        importlib.import_module(_MODEL_LIBRARY)
    gc.freeze()  # or each full collection would take 0.4 s to go over what was imported


def holds_evidence(folder: Path, name: str) -> bool:
    """Whether the file shows a proof or a run of any kind, as a lab's saved notebook does."""
    return any(item.kind != "other" for item in examine(documents_in(folder, [name])))


def proof_grade(cell: CellTemplate, verdict: Verdict, course: Course) -> CellGrade:
    proof = ProofStanding(verdict)
    return CellGrade(proof.points(course.credit, cell.points or 0.0), proof.report)


def _is_as_given(homework: Homework, folder: Path, name: str) -> bool:
    if name not in homework.source_files:
        return False
    return filecmp.cmp(homework.source_folder / name, folder / name, shallow=False)
