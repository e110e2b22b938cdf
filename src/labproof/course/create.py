"""Making a new nbgrader course that holds the kit's homework."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from jinja2 import Environment, PackageLoader
from nbgrader.api import Gradebook

from labproof import kit
from labproof.course.enrolment import enrol
from labproof.course.layout import CONFIG_FILE, Layout
from labproof.course.roster import Student
from labproof.course.update import apply_course_file
from labproof.errors import LabproofError
from labproof.labs import all_labs
from labproof.proof.identity import DEFAULT_TERM
from labproof.settings import COURSE_FILE, FORMAT, Course

_ROSTER_SUFFIXES = (".csv", ".tsv", ".xlsx")


def create_course(
    folder: Path, students: Sequence[Student] = (), only: str = "", term: str = DEFAULT_TERM
) -> list[str]:
    """Make a course with all of the kit's homework, or `only` one, and return the homework ids."""
    homework = [only] if only else [lab.homework for lab in all_labs().values() if lab.homework]
    with new_course_folder(folder):
        shutil.copyfile(kit.AUTOGRADER / CONFIG_FILE, folder / CONFIG_FILE)
        (folder / COURSE_FILE).write_text(_course_file(homework, term), encoding="utf-8")
        layout = Layout.find(folder)
        start_gradebook_and_exchange(layout, students)
        apply_course_file(layout)
    return homework


@contextmanager
def new_course_folder(folder: Path) -> Iterator[None]:
    """Make the folder if need be. If the block fails, remove all that was not there before."""
    folder = folder.resolve()
    there_first = set(folder.iterdir()) if folder.exists() else set()
    if not all(map(_may_be_there_first, there_first)):
        raise LabproofError(f"{folder} already holds other things. Name a new or empty folder.")
    new_folders = [each for each in (folder, *folder.parents) if not each.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        for path in set(folder.iterdir()) - there_first:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()
        for each in new_folders:
            with suppress(OSError):  # another program has put something there meanwhile
                each.rmdir()
        raise


def start_gradebook_and_exchange(layout: Layout, students: Sequence[Student]) -> None:
    """Make a gradebook with these students, and a folder that can serve as the exchange."""
    exchange = layout.root / str(layout.config.Exchange.get("root", "exchange"))
    if not exchange.resolve().is_relative_to(layout.root.resolve()):
        exchange = layout.root / "exchange"  # for when the shared one is not in use
    exchange.mkdir(parents=True, exist_ok=True)
    exchange.chmod(0o777)  # as nbgrader requires of its exchange
    if layout.gradebook_file:
        layout.gradebook_file.parent.mkdir(parents=True, exist_ok=True)
    Gradebook(layout.db_url, layout.course_id).close()  # which makes its tables
    enrol(layout, students)


def _may_be_there_first(path: Path) -> bool:
    """Return whether a folder that holds this still counts as new: a hidden file, or a roster."""
    return path.name.startswith(".") or path.suffix.lower() in _ROSTER_SUFFIXES


def _course_file(homework: list[str], term: str) -> str:
    templates = Environment(loader=PackageLoader("labproof.course", ""), trim_blocks=True)
    return templates.get_template("course_file.toml.j2").render(
        format=FORMAT, course=Course(term=term), homework=homework, labs=all_labs().values()
    )
