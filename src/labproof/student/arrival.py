"""Giving a released notebook its files, its course and its student, wherever it is opened."""

import importlib
import os
from pathlib import Path

from labproof import places
from labproof.course.fingerprints import value_hash
from labproof.course.lessons import LESSONS_IN_A_HANDOUT
from labproof.course.travel.luggage import Luggage
from labproof.errors import LabproofError
from labproof.lesson.frontend import has_a_person
from labproof.lesson.groups import GROUPS_FILE, HOMEWORK_VARIABLE
from labproof.settings import (
    COURSE_FILE,
    COURSE_FILE_VARIABLE,
    find_course,
    find_course_file,
    find_workspace,
    given_id,
    read_course,
)
from labproof.student_id import store_id

_COURSE_FILES = (COURSE_FILE, "sites/")
_FOLDER_NAME_DIGITS = 12


def settle_in(text: str) -> None:
    luggage = Luggage.from_text(text)
    here = Path.cwd()
    _unpack_missing_files(luggage, here)
    _use_own_course(luggage, here)
    if homework := luggage.label.homework or luggage.label.lesson_of:
        os.environ[HOMEWORK_VARIABLE] = homework
    if not given_id(here) and not find_workspace(here) and has_a_person():
        _ask_for_the_id(here)
    student = given_id(here)
    if not find_course_file(here):
        print("This copy belongs to no course. If you are in one, use the course's copy.")
    print(f"Ready for {find_course(here)}." + (f" Your id is {student}." if student else ""))


def homework_files(luggage: Luggage) -> list[str]:
    """Return the names of the files that the notebook's own code needs beside it."""
    return [name for name in luggage.files if not is_the_courses(name)]


def may_differ(luggage: Luggage, name: str) -> bool:
    """Whether the file beside the notebook counts, and not the one that it carries."""
    homework = luggage.label.homework or luggage.label.lesson_of
    return name in (*luggage.label.students_own, GROUPS_FILE.format(homework))


def is_the_courses(name: str) -> bool:
    """Whether this file of a handout is about the whole course, and not about one homework."""
    return name.startswith((*_COURSE_FILES, f"{LESSONS_IN_A_HANDOUT}/"))


def carried_course_file(luggage: Luggage) -> Path | None:
    """Unpack the course's file where it misleads no other notebook, and return its path."""
    if COURSE_FILE not in luggage.files:
        return None
    names = [name for name in luggage.files if name.startswith(_COURSE_FILES)]
    digest = value_hash([luggage.files[name].hex() for name in names])
    folder = places.home() / "courses" / digest[:_FOLDER_NAME_DIGITS]
    luggage.unpack(folder, [name for name in names if not (folder / name).exists()])
    return folder / COURSE_FILE


def _unpack_missing_files(luggage: Luggage, folder: Path) -> None:
    for name in homework_files(luggage):
        if not (folder / name).exists():
            luggage.unpack(folder, [name])
        is_changed = (folder / name).read_bytes() != luggage.files[name]
        if is_changed and not may_differ(luggage, name):
            print(
                f"{name} is not the file that came with this notebook, and the grader uses the "
                "course's. To get that back, move yours away and run this cell again."
            )
    importlib.invalidate_caches()
    if absent := [name for name in luggage.label.left_behind if not (folder / name).exists()]:
        raise LabproofError(
            f"This notebook also needs {', '.join(absent[:10])}, which it is too small to carry. "
            "Get that from your course, put it in the notebook's folder, and run this cell again."
        )


def _use_own_course(luggage: Luggage, folder: Path) -> None:
    """The notebook's own course comes before that of any file which happens to lie near it."""
    if COURSE_FILE not in luggage.files:
        return
    os.environ.pop(COURSE_FILE_VARIABLE, None)
    nearby = find_course_file(folder)
    if nearby and nearby.read_bytes() == luggage.files[COURSE_FILE]:
        return
    carried = carried_course_file(luggage)
    assert carried
    if nearby and read_course(nearby).draws_as(read_course(carried)):
        return  # it may be the newer
    if nearby:
        print(f"{nearby} is for {read_course(nearby)}, and this notebook is not. It is not used.")
    os.environ[COURSE_FILE_VARIABLE] = str(carried)


def _ask_for_the_id(folder: Path) -> None:
    while typed := input("Your id in the course: ").strip():
        try:
            store_id(folder, typed)
            print("To correct it, set `student` below.")
            return
        except LabproofError as error:
            print(error)
