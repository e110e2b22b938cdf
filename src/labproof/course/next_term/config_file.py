"""Keeping a copied `nbgrader_config.py` away from the old course's gradebook, folders and exchange.

The file is a program, so it is not rewritten. It is run, and lines that overrule it are added.
"""

import re
from collections.abc import Mapping
from pathlib import Path

from labproof.course.inbound import exchange_folder
from labproof.course.layout import CONFIG_FILE, Layout
from labproof.course.next_term.old_course import OldCourse, layout_from_inside
from labproof.errors import LabproofError

_HEADING = """
# Added by `labproof init --from`, to keep this course apart from the one that it was made from.
import pathlib

this_folder = pathlib.Path(__file__).resolve().parent
"""


def detach_config(old: OldCourse, folder: Path, term: str) -> list[str]:
    """Overrule each setting that leads back to the old course, and return sentences on that."""
    copied = layout_from_inside(folder)
    settings = _paths_into(old, copied) | _own_places(old, copied, folder)
    notes = []
    if _shares_the_exchange(old, copied):
        course_id = _new_course_id(old, term)
        settings["CourseDirectory.course_id"] = repr(course_id)
        notes.append(
            f"The exchange is shared with the old course, so this one is called {course_id} there."
        )
        if (old_exchange := exchange_folder(old.layout)).exists():
            notes.append(f"Move {old_exchange} out of the exchange before students start.")
    if copied.gradebook_file is None:
        notes.append(
            "The gradebook is now the file gradebook.db. To use a database server again, give "
            f"db_url a new, empty database at the end of {CONFIG_FILE}."
        )
    if settings:
        _append(folder / CONFIG_FILE, settings)
        names = ", ".join(f"c.{name}" for name in settings)
        notes.insert(0, f"New lines at the end of {CONFIG_FILE} set {names} for this course.")
    _refuse_unless_apart(old, layout_from_inside(folder), folder)
    return notes


def _paths_into(old: OldCourse, copied: Layout) -> dict[str, str]:
    """Return new values for the settings that name a place in the old course.

    Also if it was not copied: nbgrader may write there, as it does to an export or a log.
    """
    settings = {}
    for section, values in copied.config.items():
        for name, value in values.items() if isinstance(values, dict) else ():
            if name == "directory_structure":
                continue  # a pattern for every folder, which must be relative
            if isinstance(value, str) and Path(value).is_absolute() and _is_in(value, old.root):
                inside = Path(value).resolve().relative_to(old.root)
                settings[f"{section}.{name}"] = _path_expression(inside.as_posix())
    return settings


def _own_places(old: OldCourse, copied: Layout, folder: Path) -> dict[str, str]:
    """Return new values for the places that grading writes to, where they are not in `folder`."""
    settings = {}
    if copied.root.resolve() != folder:
        settings["CourseDirectory.root"] = "str(this_folder)"
    database = copied.gradebook_file
    if "db_url" in copied.config.CourseDirectory and not (database and _is_in(database, folder)):
        settings["CourseDirectory.db_url"] = """f"sqlite:///{this_folder / 'gradebook.db'}\""""
    for step, name in copied.steps.items():
        if not _is_in(folder / name, folder):
            settings[f"CourseDirectory.{step}_directory"] = repr(step)
    if _is_in(folder / _exchange_root(copied), old.root):
        settings["Exchange.root"] = _path_expression("exchange")
    return settings


def _shares_the_exchange(old: OldCourse, copied: Layout) -> bool:
    """Without an id nbgrader uses no exchange."""
    is_the_same = exchange_folder(copied).resolve() == exchange_folder(old.layout).resolve()
    return bool(copied.course_id) and is_the_same and not _is_in(exchange_folder(copied), old.root)


def _new_course_id(old: OldCourse, term: str) -> str:
    def ending(of_term: str) -> str:
        return "-" + re.sub(r"\W+", "-", of_term).strip("-")

    return old.layout.course_id.removesuffix(ending(old.term)) + ending(term)


def _append(config_file: Path, settings: Mapping[str, str]) -> None:
    lines = [f"c.{name} = {value}\n" for name, value in settings.items()]
    with config_file.open("a", encoding="utf-8") as file:
        file.write("\n" + _HEADING + "".join(lines))


def _refuse_unless_apart(old: OldCourse, new: Layout, folder: Path) -> None:
    places = [new.folder(step, "student", "homework") for step in new.steps]
    is_apart = all(place and _is_in(place, folder) for place in [*places, new.gradebook_file])
    exchange = exchange_folder(new).resolve()
    if not is_apart or (new.course_id and exchange == exchange_folder(old.layout).resolve()):
        raise LabproofError(
            f"A copy of {old.folder / CONFIG_FILE} would still use the old course's gradebook, "
            "folders or exchange. Make it work out its paths from `__file__`."
        )
    if new.course_id and (exchange / "inbound").exists():
        raise LabproofError(
            f"{exchange} is in use already, and its hand-ins would be collected as this course's. "
            "Move it away, or give the term another name."
        )


def _exchange_root(layout: Layout) -> Path:
    return Path(layout.config.Exchange.get("root") or exchange_folder(layout))


def _path_expression(inside: str) -> str:
    return f"str(this_folder / {inside!r})"


def _is_in(path: str | Path, folder: Path) -> bool:
    return Path(path).resolve().is_relative_to(folder)
