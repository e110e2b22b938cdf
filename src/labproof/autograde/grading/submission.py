"""One student's work, from their folder to an autograded one: prepare, run, score, publish."""

import copy
import re
import shutil
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import nbformat
from nbformat.v4 import new_markdown_cell, new_notebook

from labproof.autograde.grading.homework import Homework
from labproof.autograde.grading.preprocessors import Pipeline, apply
from labproof.autograde.grading.proofs import HandedIn, holds_evidence, proof_grade
from labproof.autograde.grading.runner import Runner
from labproof.autograde.kernels.messages import RunResult
from labproof.autograde.notebook.matching import NOTEBOOK_NAME, find_homework
from labproof.autograde.notebook.read import grade_id
from labproof.autograde.notebook.repair import repair
from labproof.autograde.notebook.scoring import score_notebook
from labproof.autograde.notebook.template import Template
from labproof.course.gradebook import CellGrade, NotebookGrades
from labproof.course.layout import RECEIPTS
from labproof.course.markdown import code_block, escape_markdown
from labproof.errors import LabproofError
from labproof.proof.verdict import Verdict
from labproof.system.listing import copy_files, list_files

_NO_SPACE = re.compile(r"\[Errno 2[78]\]")


@dataclass
class Submission:
    homework: Homework
    pipeline: Pipeline
    student: str
    stage: Path
    timestamp: datetime | None = None
    fingerprint: str = ""  # of the files that a proof can be in
    notes: list[str] = field(default_factory=list)
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    failure: str = ""  # why it has no grades
    grades: dict[str, NotebookGrades] = field(default_factory=dict)
    notebooks: dict[str, Any] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)
    _flagged: set[str] = field(default_factory=set)
    _handed_in: HandedIn | None = None

    @property
    def submitted(self) -> Path:
        return self.homework.layout.folder("submitted", self.student, self.homework.name)

    @property
    def autograded(self) -> Path:
        return self.homework.layout.folder("autograded", self.student, self.homework.name)

    def prepare(self) -> None:
        """Stage the files, and find and repair the notebooks."""
        homework = self.homework
        self._list_files()
        self.timestamp = homework.layout.submitted_at(self.student, homework.name)
        # Student code never gets the receipts, so it cannot change them.
        own = [name for name in self.files if name not in RECEIPTS]
        self.stage.mkdir()
        copy_files(self.submitted, (n for n in own if not n.endswith(".ipynb")), self.stage)
        homework.copy_source_files(self.stage)

        matches = {
            template.name: find_homework(self.submitted, own, template, homework.templates)
            for template in homework.wanted
        }
        self._refuse_if_unsure(own, {name: m.name for name, m in matches.items() if m})
        for template in homework.wanted:
            if not (match := matches[template.name]):
                self.notes += [f"{template.name}.ipynb was not handed in."] * (
                    not template.is_lesson
                )
                continue
            if match.name != f"{template.name}.ipynb":
                self.notes.append(f"{match.name} was graded as {template.name}.ipynb.")
            self.notes += repair(match.notebook, template)
            notebook = apply(self.pipeline.before_run, match.notebook, self._resources(template))
            homework.write_visible(notebook, template, self.stage)
            self.notebooks[template.name] = notebook
        if any(template.proof_cells for template in homework.wanted):
            self._handed_in = HandedIn.of(homework, self.submitted, own)
            self.fingerprint = self._handed_in.fingerprint(self.timestamp)

    def run(self, runners: dict[str, Runner]) -> None:
        """The one step that may run in another thread."""
        for name, runner in runners.items():
            if not (notebook := self.notebooks.get(name)):
                continue
            ran = runner.run(notebook, self.stage, self.autograded, self.student)
            if ran.failure:
                raise LabproofError(
                    f"{name}.ipynb {ran.failure}. Mend it or the limit, and grade again."
                )
            if limits := _limits_met(ran, notebook, runner):
                self.notes += [f"{name}.ipynb: {note}" for note in limits]
                self._flagged.add(name)

    def score(self) -> None:
        for template in self.homework.wanted:
            name, course, notebook = template.name, self.homework.course, None
            if name in self.notebooks:
                steps, resources = self.pipeline.before_scoring, self._resources(template)
                notebook = self.notebooks[name] = apply(steps, self.notebooks[name], resources)
                nbformat.validate(notebook, relax_add_props=True)
                cells = score_notebook(notebook, template)
            else:
                cells = dict.fromkeys(template.cells, CellGrade(0.0))
                if template.proof_cells:  # the feedback needs a page to show the verdict on
                    self.notebooks[name] = _stand_in(template)
            for cell in template.proof_cells:
                assert self._handed_in
                expected = self.homework.lab(cell.proof_lab).expected_of(self.student, course)
                verdict = self._handed_in.verdict(expected, notebook)
                self.verdicts[cell.proof_lab] = verdict
                cells[cell.name] = proof_grade(cell, verdict, course)
            self.notes += [grade.note for grade in cells.values() if grade.note]
            self.grades[name] = NotebookGrades(cells, name in self._flagged)

    def grades_after(self, earlier_fingerprint: str) -> dict[str, NotebookGrades]:
        """A person's decision on a proof does not hold for other files."""
        if earlier_fingerprint in ("", self.fingerprint):
            return self.grades
        return {
            each.name: replace(
                self.grades[each.name], outdated=tuple(c.name for c in each.proof_cells)
            )
            for each in self.homework.wanted
        }

    def publish(self) -> None:
        """Move the stage to `autograded/`, with the executed notebooks and their notes."""
        for template in self.homework.wanted:
            if notebook := self.notebooks.get(template.name):
                notebook = apply(self.pipeline.after_saving, notebook, self._resources(template))
                _annotate(notebook, template, self.notes)
                text = nbformat.v4.writes(notebook) + "\n"
                (self.stage / f"{template.name}.ipynb").write_text(text, encoding="utf-8")
        for name in RECEIPTS:
            (self.stage / name).unlink(missing_ok=True)
        copy_files(self.submitted, (name for name in RECEIPTS if name in self.files), self.stage)
        self.withdraw()
        self.autograded.mkdir(parents=True, exist_ok=True)
        for entry in self.stage.iterdir():
            _remove(self.autograded / entry.name)
            shutil.move(entry, self.autograded / entry.name)

    def withdraw(self) -> None:
        """Remove an earlier result, so that no feedback is made from it."""
        if self.homework.is_whole:
            _remove(self.autograded)
        for template in self.homework.wanted:
            _remove(self.autograded / f"{template.name}.ipynb")

    def _list_files(self) -> None:
        homework, source = self.homework, self.homework.layout.steps["source"]
        if self.submitted.resolve().is_relative_to((homework.layout.root / source).resolve()):
            raise LabproofError("The submission is a link into the source folder. Remove the link.")
        listing = list_files(self.submitted, homework.ignore)
        limit = homework.options.submission_mb
        if sum(listing.sizes.values()) > limit << 20:
            raise LabproofError(
                f"The submission is over {limit} MB. Remove what is not homework, or raise "
                "c.LabProof.submission_mb."
            )
        for name in listing.skipped:
            if (NOTEBOOK_NAME.search(name) and "/" not in name) or name in RECEIPTS:
                raise LabproofError(
                    f"{name} is a link to outside the submission. Ask for the file."
                )
        if listing.skipped:
            names = ", ".join(listing.skipped[:10])
            self.notes.append(f"Left out, as links to elsewhere or not plain files: {names}.")
        self.files = list(listing.sizes)

    def _refuse_if_unsure(self, own: list[str], matched: dict[str, str]) -> None:
        """A missing notebook is a zero only when nothing handed in could be that notebook."""
        homework = self.homework
        missing = [
            each for each in homework.wanted if each.name not in matched and not each.is_lesson
        ]
        known = {*matched.values(), *(f"{each.name}.ipynb" for each in homework.templates)}
        spare = [name for name in own if NOTEBOOK_NAME.search(name) and name not in known]
        spare = [name for name in spare if missing and not holds_evidence(self.submitted, name)]
        nothing_to_grade = (
            not matched and homework.is_whole and not any(t.proof_cells for t in missing)
        )
        if spare or nothing_to_grade:
            raise LabproofError(
                f"{missing[0].name}.ipynb was not found among: {', '.join(own[:10]) or 'nothing'}. "
                "Give the homework that name, or ask for it again."
            )

    def _resources(self, template: Template) -> dict[str, Any]:
        names = {
            "student": self.student,
            "assignment": self.homework.name,
            "notebook": template.name,
        }
        return {
            "unique_key": template.name,
            "metadata": {"name": template.name, "path": str(self.stage)},
            "nbgrader": names | {"db_url": self.homework.layout.db_url},
        }


def _limits_met(ran: RunResult, notebook: Any, runner: Runner) -> list[str]:
    sandbox, seconds = runner.sandbox, runner.kernel.cell_seconds
    notes = [
        f"cell {grade_id(notebook.cells[index]) or index + 1} timed out after {seconds} s."
        for index in ran.timed_out
    ]
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    if ran.disk_full or any(_NO_SPACE.match(output.get("evalue", "")) for output in outputs):
        notes.append(f"writing past the disk limit of {sandbox.disk_mb} MB was refused.")
    if ran.output_cut:
        notes.append(f"output past the limit of {sandbox.output_mb} MB was dropped.")
    return notes


def _stand_in(template: Template) -> Any:
    notebook = copy.deepcopy(template.handout) or new_notebook()
    repair(notebook, template)
    return notebook


def _annotate(notebook: Any, template: Template, notes: list[str]) -> None:
    proof_cells = [cell.name for cell in template.proof_cells]
    for cell in notebook.cells:
        # Markdown would run the lines of a pasted block or log together.
        is_pasted = "\n" in cell.source.strip() and not re.search(r"```|!\[", cell.source)
        if grade_id(cell) in proof_cells and is_pasted:
            cell.source = code_block(cell.source)
    if notes:
        items = "".join(f"\n- {escape_markdown(note)}" for note in notes)
        notebook.cells.insert(0, new_markdown_cell(f"**Notes from the grader**\n{items}"))


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
