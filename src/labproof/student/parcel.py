"""Exactly the files that are handed in, copied aside so that nothing changes them meanwhile."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from labproof.course.lessons import LESSONS_IN_A_HANDOUT
from labproof.errors import LabproofError
from labproof.proof.identity import is_word_character
from labproof.settings import COURSE_FILE
from labproof.student.arrival import homework_files
from labproof.student.homework import Homework
from labproof.student.proofs import COPIED_PROOF
from labproof.student_id import ID_FILE
from labproof.system.listing import copy_files, list_files

LEFT_OUT = [".ipynb_checkpoints", "__pycache__", "*.pyc", "feedback", LESSONS_IN_A_HANDOUT, ID_FILE]
_MOST_MB = 100  # which is all that nbgrader's exchange takes


@contextmanager
def parcel_of(homework: Homework) -> Iterator[Path]:
    """Yield a temporary folder that has the homework's name, and the files to hand in."""
    names = _names(homework)
    if sum((homework.folder / name).stat().st_size for name in names) > _MOST_MB * 10**6:
        raise LabproofError(
            f"The folder {homework.folder.name} holds over {_MOST_MB} MB. Move out of it what is "
            "not homework, such as a model, and hand in again."
        )
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        parcel = Path(scratch, homework.name)
        parcel.mkdir()
        copy_files(homework.folder, names, parcel)
        if homework.open_notebook:
            _put_in_the_homeworks_place(homework, homework.open_notebook, parcel)
        yield parcel


def zip_file_of(homework: Homework, student: str) -> Path:
    """Return where the file to upload goes. `labproof collect` can match its name."""
    safe_id = "".join(
        each if is_word_character(each) or each in "._@+" else "-" for each in student
    )
    folder = homework.folder.parent if homework.has_its_own_folder else homework.folder
    return folder / f"{safe_id}_{homework.name}.zip"


def write_zip(parcel: Path, file: Path) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for member in list_files(parcel).sizes:
            archive.write(parcel / member, f"{parcel.name}/{member}")


def _names(homework: Homework) -> list[str]:
    if homework.has_its_own_folder:
        return list(list_files(homework.folder, LEFT_OUT).sizes)
    # Whatever else lies in this folder is none of the course's business.
    names = [COPIED_PROOF, "proof.txt"]
    if luggage := homework.luggage:
        names += [*homework_files(luggage), *luggage.label.left_behind]
    return [name for name in names if (homework.folder / name).is_file()]


def _put_in_the_homeworks_place(homework: Homework, notebook: Path, parcel: Path) -> None:
    """Give the notebook its released name, so that the grader takes it and no other copy."""
    luggage = homework.handouts.get(notebook)
    (parcel / notebook.name).unlink(missing_ok=True)
    shutil.copyfile(notebook, parcel / (luggage.label.notebook if luggage else notebook.name))
    if luggage and COURSE_FILE in luggage.files and not homework.has_its_own_folder:
        luggage.unpack(parcel, [COURSE_FILE])
