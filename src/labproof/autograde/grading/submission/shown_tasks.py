"""Noticing that a student was shown another variant of a task than the one they are graded on."""

from collections.abc import Iterator

from nbformat import NotebookNode
from pydantic import ValidationError

from labproof.autograde.grading.homework import Homework
from labproof.course.authoring.build import drawn_variants
from labproof.course.notebook_cells import Notebook


def notes_on_shown_tasks(homework: Homework, student: str, saved: NotebookNode) -> Iterator[str]:
    """`saved` is the notebook as it was handed in. Its outputs are only the student's word."""
    student = homework.submissions.drawn_for(student)
    own = drawn_variants(homework.source_folder, homework.course.identity(student))
    if not own:
        return
    try:
        cells = Notebook.model_validate(saved).cells
    except ValidationError:
        return
    outputs = [output for cell in cells for output in cell.outputs]
    last_shown = {shown.task: shown for each in outputs if (shown := each.metadata.shown_task)}
    for task, variant in own.items():
        shown = last_shown.get(task)
        if shown and shown.variant != variant:
            yield (
                f"The saved notebook shows another variant of task {task}, drawn for the id "
                f"{shown.student[:50]!r}. It is graded on the one for {student!r} in "
                f"{homework.course}. To see that, give that id, and use the notebook as this "
                "term's course has released it."
            )
