"""What is known of one submission after each step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from nbformat import NotebookNode

from labproof.autograde.grading.submission.proofs import ProofFiles
from labproof.autograde.notebook.scoring import Evidence
from labproof.autograde.notebook.template import Notebook
from labproof.course.gradebook import NotebookGrades
from labproof.errors import LabproofError
from labproof.proof.verdict import Verdict


@dataclass(frozen=True)
class Prepared:
    """Its files are copied to the stage, and its notebooks are found and repaired."""

    student: str
    stage: Path  # a temporary folder, which becomes the one in `autograded/`
    timestamp: datetime | None
    receipts: tuple[str, ...]  # nbgrader's own files, which are put back at the end
    notebooks: Mapping[str, NotebookNode]  # those that were handed in, by their template's name
    file_names: Mapping[str, str]  # the student's own name for each of those
    proof_files: ProofFiles | None  # None if the homework asks for no proof
    notes: tuple[str, ...]  # for the student and the instructor
    attempt: str = ""  # sets its generated cases apart from those of the student's other hand-ins
    partners_files: Sequence[ProofFiles] = ()  # in the earlier hand-ins of the group's others


@dataclass(frozen=True)
class Executed:
    """Its notebooks have run. The stage also holds the files that they wrote."""

    prepared: Prepared
    notebooks: Mapping[str, NotebookNode]  # with their outputs
    evidence: Mapping[str, Evidence]  # about the tests of each notebook that was run
    flagged: frozenset[str]  # the notebooks that met a limit
    lacking: Mapping[str, str]  # by notebook: a package that it needed and the grader lacks
    notes: tuple[str, ...]  # all so far
    open_notes: tuple[str, ...]  # those that quote nothing which the student's code gave


@dataclass(frozen=True)
class Scored:
    """It has its grades. This is all that saving needs, and it travels as JSON from a job array."""

    student: str
    stage: Path
    timestamp: datetime | None
    receipts: tuple[str, ...]
    notebooks: Mapping[str, Notebook]  # as the feedback will show them
    file_names: Mapping[str, str]
    grades: Mapping[str, NotebookGrades]  # by notebook
    verdicts: Mapping[str, Verdict]  # by lab
    notes: tuple[str, ...]
    open_notes: tuple[str, ...]
    attempt: str


class OpenFailure(LabproofError):
    """Its message quotes nothing that the student's code gave, so it gives no hidden case away."""


@dataclass(frozen=True)
class Failed:
    """It could not be graded, and so has no score."""

    student: str
    cause: str
    is_open: bool = False  # see `OpenFailure`
