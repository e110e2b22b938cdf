"""Showing a student their own variant of a task.

The variants lie in a file beside the notebook, so that the notebook itself holds none of them.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, ValidationError

from labproof import kit
from labproof.errors import LabproofError, unknown
from labproof.lesson.groups import as_the_group
from labproof.proof.identity import Identity, is_group_id
from labproof.settings import STUDENT_VARIABLE, find_course_file, find_workspace, whoami

FORMAT = 1
TASKS_FILE = "{}-tasks.json"
SHOWN_TASK_KEY = "labproof_task"  # in the metadata of the output that shows one

Tasks = dict[str, dict[str, str]]  # the text of each variant, by task


class TasksFile(BaseModel):
    format: int = FORMAT
    tasks: Tasks = {}


class ShownTask(BaseModel):
    format: int = FORMAT
    task: str = ""
    variant: str = ""
    student: str = ""


def drawn_task(homework: str, task: str, student: str = "") -> str:
    """Show the variant of a task that is drawn for this student, and return its name."""
    from IPython.display import display

    tasks = read_tasks(Path(TASKS_FILE.format(homework)))
    if task not in tasks:
        raise unknown("task", task, tasks)
    _refuse_unknown_course()
    who = whoami(os.environ.get(STUDENT_VARIABLE) or student)  # the grader's id comes first
    who = as_the_group(who, homework)
    variant = drawn_variant(who, homework, task, tasks[task])
    doubt = (
        "you are not in that group, correct your id"
        if is_group_id(who.student)
        else "that is not your id, correct it"
    )
    whose = (
        f"**Your task**, drawn for `{who.student}` in course `{who.course}`, term `{who.term}`. "
        f"If {doubt} on the start page or in `student` at the top, and run the cells again: "
        "the grader goes by your id."
    )
    shown = ShownTask(task=task, variant=variant, student=who.student)
    text = f"{whose}\n\n{tasks[task][variant]}"
    # As plain text too, for a terminal and for whoever reads the saved file.
    content = {"text/markdown": text, "text/plain": text}
    display(content, raw=True, metadata={SHOWN_TASK_KEY: shown.model_dump()})
    return variant


def _refuse_unknown_course() -> None:
    """The default course is right only in the grader, an instructor's folder and for practice."""
    here = Path.cwd()
    if STUDENT_VARIABLE in os.environ or find_course_file(here) or find_workspace(here):
        return
    if here.is_relative_to(kit.ROOT):
        return
    if any((folder / "nbgrader_config.py").is_file() for folder in (here, *here.parents)):
        return
    raise LabproofError(
        "This notebook cannot tell its course and term, so it cannot draw your task. Run its first "
        "cell. If that does not help, put the course's labproof.toml in the notebook's folder."
    )


def drawn_variant(who: Identity, homework: str, task: str, variants: Iterable[str]) -> str:
    # Sorted, so that an author may put the variants in another order.
    return who.draw(purpose_of(homework, task), sorted(variants))


def purpose_of(homework: str, task: str) -> str:
    """Students are graded on what this draws for them, so the recipe must never change."""
    return f"task {homework} {task}"


def read_tasks(path: Path) -> Tasks:
    try:
        stored = TasksFile.model_validate_json(path.read_bytes())
    except (OSError, ValidationError) as error:
        raise LabproofError(
            f"{path.name} is missing or damaged. It comes with the homework, and must lie in the "
            "notebook's folder. Run the notebook's first cell, or fetch the homework again."
        ) from error
    if stored.format != FORMAT:
        raise LabproofError(f"{path.name} is from a newer labproof. Upgrade labproof.")
    return stored.tasks
