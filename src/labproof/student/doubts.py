"""What must be asked before a homework goes out, because it may be the wrong one."""

from labproof.errors import LabproofError
from labproof.proof.identity import fold
from labproof.settings import find_course_file, find_workspace, given_id, read_course
from labproof.student.homework import PRACTICE_FOLDER, Homework, answers_in, count_answered
from labproof.student.workspace import has_a_course


class Doubt(LabproofError):
    """The student may hand in all the same."""


def raise_any_doubt(homework: Homework) -> None:
    _ask_about_the_practice_copy(homework)
    _ask_about_the_course(homework)
    _ask_about_a_duplicate(homework)


def ask_about_the_id(homework: Homework) -> None:
    """The notebook's id comes first. But a person may have taken it for a place for their name."""
    typed, given = homework.id_in_the_notebook, given_id(homework.folder)
    if typed and given and fold(typed) != fold(given):
        raise Doubt(
            f'Is your id {typed} or {given}? The homework has student = "{typed}" at its top, and '
            f'that is what would count. If your id is {given}, write student = "" there.'
        )


def _ask_about_a_duplicate(homework: Homework) -> None:
    if homework.open_notebook or not homework.handouts:
        return
    original = next(iter(homework.handouts))
    last_saved = max(path.stat().st_mtime for path in homework.handouts)
    for path in homework.notebooks.keys() - homework.handouts.keys():
        answers = answers_in(homework.notebooks[path])
        is_ahead = count_answered(answers) > homework.answered or path.stat().st_mtime > last_saved
        if is_ahead and answers != homework.answers:
            raise Doubt(
                f"Are your answers in {path.name}? It differs from {original.name}, "
                "which is the one that would count. To hand in the copy, use the button under its "
                "own last cell. If you have no use for it, delete it."
            )


def _ask_about_the_course(homework: Homework) -> None:
    if not homework.has_its_own_folder:
        return
    nearby = find_course_file(find_workspace(homework.folder) or homework.folder)
    if nearby is None:
        return
    folders_course = read_course(nearby)
    if not folders_course.draws_as(homework.course):
        raise Doubt(
            f"Is this the right notebook? It is for {homework.course}, and your folder is for "
            f"{folders_course}. The tasks differ between those. If the notebook is the old "
            "one, rename its folder, get the homework again, and copy your answers over."
        )


def _ask_about_the_practice_copy(homework: Homework) -> None:
    workspace = find_workspace(homework.folder)
    if workspace is None:
        return
    name = homework.name
    practice = Homework(name, workspace / PRACTICE_FOLDER / name)
    courses = Homework(name, workspace / name)
    if homework.folder == practice.folder and (courses.notebooks or has_a_course(workspace)):
        raise Doubt(
            f"Did you mean the course's copy? This is the practice copy, in {PRACTICE_FOLDER}/. "
            "Get the course's on the start page, copy your answers into it, and hand that in. Its "
            "tasks may differ."
        )
    if homework.folder == courses.folder and practice.answered > homework.answered:
        raise Doubt(
            f"Are your answers in {PRACTICE_FOLDER}/{name}? That practice copy has "
            f"{practice.answered} answered, and the course's copy in {name}/, which is the one to "
            f"hand in, has {homework.answered}. Copy your answers into the course's, and check "
            "them against its tasks. If you have no use for the practice copy, delete it."
        )
