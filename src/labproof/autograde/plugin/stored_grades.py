"""nbgrader's `GetGrades`, from rows that were read for the whole class at once."""

from collections.abc import Callable
from typing import Any

from nbformat import NotebookNode
from nbgrader.preprocessors import GetGrades
from nbgrader.utils import is_grade, is_solution, is_task

from labproof.autograde.notebook.read import grade_id
from labproof.course.grades.snapshot import Snapshot


class GetStoredGrades(GetGrades):  # type: ignore[misc]
    """nbgrader's opens the gradebook for each page and asks cell by cell, which takes 30 ms."""

    def __init__(self, snapshot_of: Callable[[str], Snapshot], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._snapshot_of = snapshot_of

    def preprocess(
        self, nb: NotebookNode, resources: dict[str, Any]
    ) -> tuple[NotebookNode, dict[str, Any]]:
        page = resources["nbgrader"]
        rows = self._snapshot_of(page["assignment"]).rows
        graded = rows.notebooks[page["notebook"]].graded
        stored = rows.submissions[page["student"]].notebooks[page["notebook"]]

        for cell in nb.cells:
            name = grade_id(cell)
            if is_solution(cell) or is_task(cell):
                comment = stored.comments[name]
                is_typed = comment.manual is not None
                cell.metadata.nbgrader.comment = comment.manual if is_typed else comment.auto
            if is_grade(cell) or is_task(cell):
                row = stored.grades[name]
                cell.metadata.nbgrader.score = row.points if row.has_score else 0.0
                cell.metadata.nbgrader.points = graded[name].max_score

        if stored.late_penalty is not None:
            self.log.warning("Late submission penalty: %s", stored.late_penalty)
        # `GradedFeedback` fills in the score and the late penalty.
        page["max_score"] = float(sum(cell.max_score for cell in graded.values()))
        return nb, resources
