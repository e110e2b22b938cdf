"""Feedback that shows the grade which the export gives, and is made only from current results."""

import shutil
from contextlib import chdir
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell
from nbgrader.converters import GenerateFeedback, NbGraderException
from nbgrader.preprocessors import GetGrades

from labproof.autograde.notebook.read import grade_id
from labproof.autograde.plugin.all_cores import convert_on_all_cores
from labproof.autograde.plugin.feedback import FeedbackExporter
from labproof.autograde.plugin.own_steps import has_own_steps
from labproof.autograde.plugin.stored_grades import GetStoredGrades
from labproof.course.fingerprints import value_hash
from labproof.course.grades.grade import NOT_FINAL, NOT_MARKED, Grade, Status, grade_of
from labproof.course.grades.rows import CommentRow
from labproof.course.grades.scores import CellScore
from labproof.course.grades.snapshot import Snapshot
from labproof.course.group_feedback import copy_page, renew_copies
from labproof.course.layout import Layout
from labproof.course.markdown import escape_markdown
from labproof.errors import LabproofError

_STAMP = "<!-- labproof grade "
_NOT_FINAL = f"**{NOT_FINAL}** Part of it waits for an instructor."
_EXCUSED = "**You are excused from this homework.** The score on this page does not count."


class GradedFeedback(FeedbackExporter):
    """nbgrader builds its exporter just before its loop over the folders in `autograded/`.

    This one then takes out of that loop what is out of date, and clears the way for each page whose
    grade has changed, which nbgrader would skip. It also shares that loop among the cores.
    """

    def __init__(self, parent: GenerateFeedback, **kwargs: Any) -> None:
        super().__init__(parent=parent, **kwargs)
        self._snapshots: dict[str, Snapshot] = {}
        try:
            self._layout = Layout.of_coursedir(parent.coursedir)
            with chdir(self._layout.root):
                self._choose_notebooks(parent)
        except LabproofError as error:
            parent.log.error("%s", error)
            raise NbGraderException(str(error)) from None
        parent.convert_notebooks = partial(convert_on_all_cores, parent)

    def register_preprocessor(self, preprocessor: Any, enabled: bool = False) -> Any:
        if preprocessor is GetGrades and not has_own_steps(self.parent, self):
            preprocessor = GetStoredGrades(self._snapshot_of, parent=self)
        return super().register_preprocessor(preprocessor, enabled)  # type: ignore[no-untyped-call]

    def from_notebook_node(  # type: ignore[override]
        self, nb: NotebookNode, resources: dict[str, Any] | None = None, **kw: Any
    ) -> tuple[str, dict[str, Any]]:
        page, resources = super().from_notebook_node(nb, resources, **kw)
        student, assignment, notebook = _whose(resources)
        page += self._stamp(student, assignment, notebook)
        self._write_copies(page, student, assignment, notebook)
        return page, resources

    def _preprocess(
        self, nb: NotebookNode, resources: dict[str, Any]
    ) -> tuple[NotebookNode, dict[str, Any]]:
        """Put our figures in place of those that nbgrader has just read from the gradebook."""
        nb, resources = super()._preprocess(nb, resources)  # type: ignore[no-untyped-call]
        student, assignment, name = _whose(resources)
        grade = self._grade(student, assignment, name)
        notebook = grade.notebooks[name]
        resources["nbgrader"].update(score=notebook.score, late_penalty=grade.late_penalty)
        if any(cell.is_void for cell in notebook.cells.values()):
            most = sum(cell.max_score for cell in notebook.cells.values())
            resources["nbgrader"]["max_score"] = float(most)
        if grade.time_is_unknown:
            resources["nbgrader"]["score"] += notebook.late_penalty
        comments = self._snapshot_of(assignment).submission(student).notebooks[name].comments
        cells = []
        for cell in nb.cells:
            cells.append(cell)
            if score := notebook.cells.get(grade_id(cell)):
                typed = comments.get(grade_id(cell), CommentRow()).manual
                _show_score(cell.metadata.nbgrader, score, typed)
                cells += _from_the_instructor(score, typed)
        nb.cells = cells
        if _is_excused(self._snapshot_of(assignment), student):
            nb.cells.insert(0, new_markdown_cell(_EXCUSED))
        elif grade.status is Status.REVIEW:
            nb.cells.insert(0, new_markdown_cell(_NOT_FINAL))
        return nb, resources

    def _snapshot_of(self, assignment: str) -> Snapshot:
        if assignment not in self._snapshots:
            self._snapshots[assignment] = Snapshot.read(self._layout, assignment)
        return self._snapshots[assignment]

    def _grade(self, student: str, assignment: str, notebook: str) -> Grade:
        return grade_of(self._snapshot_of(assignment), student, only=notebook)

    def _choose_notebooks(self, converter: GenerateFeedback) -> None:
        for folder, paths in list(converter.assignments.items()):
            student, assignment = self._layout.owner_of(Path(folder), step="autograded")
            if student != self._snapshot_of(assignment).submissions.holder_of(student):
                del converter.assignments[folder]  # it is from before they were in a group
                continue
            current = []
            for path in paths:
                grade = self._grade(student, assignment, Path(path).stem)
                if grade.status.has_cell_scores:
                    current.append(path)
                else:
                    reason = grade.reasons[0]
                    converter.log.warning(
                        "No feedback for %s, %s: %s", student, Path(path).name, reason
                    )
            self._remove_outdated_pages(converter, student, assignment, paths)
            if current:
                converter.assignments[folder] = current
            else:
                del converter.assignments[folder]
        for snapshot in self._snapshots.values():
            renew_copies(snapshot.submissions)

    def _remove_outdated_pages(
        self, converter: GenerateFeedback, student: str, assignment: str, notebooks: list[str]
    ) -> None:
        folder = self._layout.folder("feedback", student, assignment)
        for notebook in map(Path, notebooks):
            page = folder / f"{notebook.stem}{self.file_extension}"
            is_outdated = self._is_outdated(page, notebook, student, assignment)
            if is_outdated and converter.coursedir.notebook_id == "*":
                shutil.rmtree(folder)
            elif is_outdated:
                page.unlink(missing_ok=True)

    def _is_outdated(self, page: Path, notebook: Path, student: str, assignment: str) -> bool:
        if not self._grade(student, assignment, notebook.stem).status.has_cell_scores:
            return page.is_file()  # or `release_feedback` would send its old score
        if not page.is_file():
            # If others have pages, this one was out of date when those were made.
            return any(page.parent.glob(f"*{self.file_extension}"))
        content = page.read_bytes()
        if _STAMP.encode() in content:
            return self._stamp(student, assignment, notebook.stem).encode() not in content
        # It is a page of the first release's, or of stock nbgrader's.
        return page.stat().st_mtime < notebook.stat().st_mtime

    def _stamp(self, student: str, assignment: str, notebook: str) -> str:
        """Return a last line for the page, with a hash of all that it says about the grade."""
        snapshot = self._snapshot_of(assignment)
        grade = self._grade(student, assignment, notebook)
        comments = snapshot.submission(student).notebooks[notebook].comments
        shown = [
            snapshot.made_from(student).digest,
            asdict(grade, dict_factory=_without_unused_fields),
            {cell: comment.manual for cell, comment in comments.items()},
        ]
        if _is_excused(snapshot, student):
            shown.append(_EXCUSED)
        return f"\n{_STAMP}{value_hash(shown)} -->\n"

    def _write_copies(self, page: str, student: str, assignment: str, notebook: str) -> None:
        """Write it for partners, and under the file's own name, which `fetch_feedback` asks for."""
        snapshot = self._snapshot_of(assignment)
        own_name = Path(snapshot.record(student).results[notebook].file_name).stem
        for name in {notebook, own_name or notebook}:
            copy_page(snapshot.submissions, student, name + self.file_extension, page.encode())
        if own_name and own_name != notebook:
            folder = self._layout.folder("feedback", student, assignment)
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{own_name}{self.file_extension}").write_text(page, encoding="utf-8")


def _is_excused(snapshot: Snapshot, student: str) -> bool:
    """A group shares one page, which must not tell one member's business to the others."""
    return all(map(snapshot.is_excused, snapshot.submissions.members_of(student)))


def _from_the_instructor(score: CellScore, typed_comment: str | None) -> list[NotebookNode]:
    """Return a cell for what nbgrader's comment has no place for, if there is any."""
    paragraphs = [score.instructors_comment, escape_markdown(score.note)]
    if score.note and not score.is_void and (typed_comment or score.instructors_comment):
        paragraphs.append("This score replaces any points in the comment above.")
    text = "\n\n".join(filter(None, paragraphs))
    return [new_markdown_cell(f"**From your instructor**\n\n{text}")] if text else []


def _without_unused_fields(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    """Keep the stamp of a page that has none of these, or Canvas would be sent each page again."""
    optional = ("note", "is_void", "instructors_comment")
    return {name: value for name, value in fields if value or name not in optional}


def _whose(resources: dict[str, Any]) -> tuple[str, str, str]:
    names = resources["nbgrader"]
    return names["student"], names["assignment"], names["notebook"]


def _show_score(marks: NotebookNode, score: CellScore, typed_comment: str | None) -> None:
    marks.score = score.score or 0.0
    if score.is_void:
        marks.points = 0.0
        marks.comment = None
    if score.proof is None:
        if score.score is None and not marks.get("comment"):
            marks.comment = NOT_MARKED
        return
    paragraphs = [escape_markdown(text) for text in score.proof.report.split("\n\n")]
    if typed_comment and not score.proof.ruling:  # typed in Formgrader, where it is Markdown
        paragraphs.insert(0, typed_comment)
    marks.comment = "\n\n".join(paragraphs)
