"""Calling a course's `pre_convert_hook` and `post_convert_hook` for one student."""

from nbgrader.converters import Autograde

from labproof.autograde.grading.homework import Homework


def run_pre_convert_hook(converter: Autograde, homework: Homework, student: str) -> None:
    converter.notebooks = _submitted_notebooks(homework, student)
    converter.run_pre_convert_hook()


def run_post_convert_hook(converter: Autograde, homework: Homework, student: str) -> None:
    converter.notebooks = _submitted_notebooks(homework, student)
    converter.run_post_convert_hook()


def _submitted_notebooks(homework: Homework, student: str) -> list[str]:
    return sorted(str(path) for path in homework.submitted_folder(student).glob("*.ipynb"))
