"""Putting a homework that the student has downloaded into their folder."""

import io
import zipfile
from pathlib import Path
from typing import NoReturn

from labproof.course.notebook_cells import parse_cells
from labproof.course.travel.cells import luggage_in
from labproof.course.travel.luggage import Luggage, refuse_outside_path
from labproof.errors import LabproofError
from labproof.proof.files.archives import DAMAGE, is_clutter
from labproof.settings import COURSE_FILE, read_course
from labproof.student.arrival import carried_course_file, is_the_courses

_MOST_MB = 100  # of what a zip file holds


def add_homework(workspace: Path, file_name: str, content: bytes) -> str:
    """Unpack a released notebook, or a zip of a homework's folder, and say what was done.

    What the student has stays, but for the course's own settings and lessons.
    """
    if zipfile.is_zipfile(io.BytesIO(content)):
        luggage, files = _from_zip(file_name, content)
    else:
        luggage = _homeworks_luggage(content) or _refuse(file_name)
        files = luggage.files | {luggage.label.notebook: content}
    name = luggage.label.homework or luggage.label.lesson_of
    folder = workspace / name
    _refuse_another_course(folder, luggage)
    was_there = (folder / luggage.label.notebook).exists()
    to_write = [each for each in files if is_the_courses(each) or not (folder / each).exists()]
    Luggage(luggage.label, files).unpack(folder, to_write)
    if was_there:
        return (
            f"You have {name} already, and your work in it is kept. To start afresh, rename its "
            "folder in the list of files on the left, and add it again."
        )
    return f"Added {name}. Click on it in the table."


def _refuse_another_course(folder: Path, luggage: Luggage) -> None:
    carried = carried_course_file(luggage)
    if carried is None:
        raise LabproofError("That is the kit's practice copy. Choose your course's homework.")
    if (folder / COURSE_FILE).is_file():
        own, new = read_course(folder / COURSE_FILE), read_course(carried)
        if not own.draws_as(new):
            raise LabproofError(
                f"Your {folder.name} is for {own}, and this one is for {new}. Rename the folder "
                f"{folder.name} in the list of files on the left, and add the homework again."
            )


def _from_zip(file_name: str, content: bytes) -> tuple[Luggage, dict[str, bytes]]:
    """Return the files that lie beside the homework's notebook, however deep that is."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = [each for each in archive.infolist() if not each.is_dir()]
            if sum(each.file_size for each in members) > _MOST_MB * 10**6:
                raise LabproofError(f"{file_name} holds over {_MOST_MB} MB. Unpack it yourself.")
            files = {each.filename.replace("\\", "/"): archive.read(each) for each in members}
    except DAMAGE as error:
        raise LabproofError(f"{file_name} is damaged or locked. Download it again.") from error
    files = {name: each for name, each in files.items() if not is_clutter(name)}
    for name in sorted(files, key=len):
        if name.endswith(".ipynb") and (luggage := _homeworks_luggage(files[name])):
            folder = name.removesuffix(Path(name).name)
            beside = [each for each in files if each.startswith(folder)]
            for each in beside:
                refuse_outside_path(each.removeprefix(folder))
            unpacked = {each.removeprefix(folder): files[each] for each in beside}
            return luggage, luggage.files | unpacked
    _refuse(file_name)


def _homeworks_luggage(content: bytes) -> Luggage | None:
    luggage = luggage_in(cell.code for cell in parse_cells(content) or [])
    return luggage if luggage and (luggage.label.homework or luggage.label.lesson_of) else None


def _refuse(file_name: str) -> NoReturn:
    raise LabproofError(
        f"{file_name} is not a homework that a course has released. Choose the notebook whose name "
        "ends in -homework.ipynb, or the zip file that it came in."
    )
