"""A student's folder of labs and homework, which an update of the kit never overwrites."""

import hashlib
import json
import re
import shutil
from pathlib import Path

from pydantic import BaseModel

from labproof import kit
from labproof.course.layout import CONFIG_FILE, read_config
from labproof.course.lessons import LESSONS_IN_A_HANDOUT, chosen_lessons, lessons_in
from labproof.course.travel.cells import add_travel_cells
from labproof.course.travel.luggage import Label, Luggage
from labproof.errors import LabproofError
from labproof.files import write_atomically
from labproof.settings import COURSE_FILE, WORKSPACE_FILE, find_course, find_course_file
from labproof.student.exchange import Exchange
from labproof.student.homework import PRACTICE_FOLDER

FORMAT = 1
DEFAULT_FOLDER = "labproof-work"
SECONDS_FOR_A_CELL = 300
# The course's settings as the exchange has them, so that a lab knows its course before any fetch.
_FROM_THE_EXCHANGE = ".course"
# Each newer version goes in a folder of `updates/` named by so many digits of its hash.
_FOLDER_NAME_DIGITS = 6
_CONFIG = f"""c = get_config()
# For Validate: loading a model can take longer than nbgrader's 30 s.
c.Execute.timeout = {SECONDS_FOR_A_CELL}
"""
_OUR_SETTINGS = "labproof.student.nbgrader_settings"
_USE_OUR_SETTINGS = f"""
# So that Validate and Submit agree with Hand in.
from {_OUR_SETTINGS} import configure

configure(get_config())
"""


class _WorkspaceFile(BaseModel):
    given: dict[str, str]  # by path in the folder: the hash of what the kit last gave


def fill_workspace(folder: Path, exchange: Path | None = None) -> list[str]:
    """Make the folder if need be, and renew its files and its start page. Return notes."""
    from labproof.student.start_page import write_start_page

    folder.mkdir(parents=True, exist_ok=True)
    _configure(folder / CONFIG_FILE, exchange)
    if not (folder / WORKSPACE_FILE).exists():
        _store_given(folder, {})
    try:
        notes = renew_files(folder)
    except LabproofError as error:  # JupyterLab must open all the same, for it to be mended in
        notes = [str(error)]
    write_start_page(folder)
    return notes


def renew_files(folder: Path) -> list[str]:
    """Add what is new, and replace or remove only what is still as the kit left it.

    If the student has edited a file that there is a newer version of, theirs is kept, and the new
    one is put in `updates/`. Returns a note about each such file.
    """
    _copy_course_from_the_exchange(folder)
    given = _last_given(folder)
    wanted = _wanted_files(folder)
    notes = []
    for name, content in sorted(wanted.items()):
        if target := _place_for(folder, name, _hash(content), given.get(name)):
            target.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(target, content)
            if target != folder / name:
                notes.append(f"{name} holds your work, so the newer one is {target}.")
        given[name] = _hash(content)
    _remove_unwanted(folder, given, [name for name in given if name not in wanted])
    _store_given(folder, given)
    return notes


def lessons_of(folder: Path) -> dict[str, Path]:
    """Return the notebook of each of this student's labs, in order, as the course gives it."""
    course_file = find_course_file(folder)
    edited = lessons_in(course_file.parent / LESSONS_IN_A_HANDOUT) if course_file else {}
    return chosen_lessons(find_course(folder), edited)


def has_a_course(folder: Path) -> bool:
    """Whether this student's homework comes from a course, and not from the kit."""
    return "root" in read_config(folder).Exchange or any(folder.glob(f"*/{COURSE_FILE}"))


def newer_version(folder: Path, name: str) -> Path | None:
    """Return the file in `updates/` that is the latest version of this one, if there is one."""
    path = _in_updates(folder, name, _last_given(folder).get(name, ""))
    return path if path.is_file() else None


def _copy_course_from_the_exchange(folder: Path) -> None:
    exchange = Exchange.find(folder)
    released = exchange.released().values() if exchange else []
    files = [each / COURSE_FILE for each in released if (each / COURSE_FILE).is_file()]
    if not files:
        return
    latest = max(files, key=lambda path: path.stat().st_mtime)
    copy = folder / _FROM_THE_EXCHANGE
    for part in (LESSONS_IN_A_HANDOUT, "sites"):
        shutil.rmtree(copy / part, ignore_errors=True)
        if (latest.parent / part).is_dir():
            shutil.copytree(latest.parent / part, copy / part)
    copy.mkdir(exist_ok=True)
    write_atomically(copy / COURSE_FILE, latest.read_bytes())


def _wanted_files(folder: Path) -> dict[str, bytes]:
    """Return the content of each file that this student gets, by its path in their folder."""
    files = {f"labs/{name}.ipynb": path.read_bytes() for name, path in lessons_of(folder).items()}
    if not has_a_course(folder):
        for homework in kit.ASSIGNMENTS.glob("*/"):
            for name, content in _practice_copy(homework).items():
                files[f"{PRACTICE_FOLDER}/{homework.name}/{name}"] = content
    return files


def _practice_copy(homework: Path) -> dict[str, bytes]:
    """Return the kit's files for a homework. Its notebook carries no course."""
    # The light grader has the files that lie beside the notebook only in the homework's source.
    in_source = (kit.AUTOGRADER / "source" / homework.name).glob("*.*")
    paths = [*(path for path in in_source if path.suffix != ".ipynb"), *homework.glob("*.*")]
    files = {path.name: path.read_bytes() for path in paths if path.is_file()}
    beside = {name: content for name, content in files.items() if not name.endswith(".ipynb")}
    for name in files.keys() - beside.keys():
        notebook = json.loads(files[name])
        label = Label(homework=homework.name, notebook=name)
        add_travel_cells(notebook, Luggage(label, beside, files[name].decode()), course=None)
        files[name] = json.dumps(notebook, indent=1).encode()
    return files


def _remove_unwanted(folder: Path, given: dict[str, str], unwanted: list[str]) -> None:
    """A homework that the student has worked in keeps all its files."""
    there = [name for name in unwanted if (folder / name).is_file()]
    touched = {name for name in there if _hash((folder / name).read_bytes()) != given[name]}
    in_use = {Path(name).parent for name in touched if name.startswith(f"{PRACTICE_FOLDER}/")}
    for name in unwanted:
        if name in touched or Path(name).parent in in_use:
            continue
        (folder / name).unlink(missing_ok=True)
        del given[name]
        for parent in Path(name).parents[:-1]:
            if (folder / parent).is_dir() and not any((folder / parent).iterdir()):
                (folder / parent).rmdir()


def _place_for(folder: Path, name: str, kit_hash: str, given_hash: str | None) -> Path | None:
    """Return where the kit's version of a file goes, or None if the student has had it."""
    path = folder / name
    if not path.exists():
        return path
    own_hash = _hash(path.read_bytes())
    if kit_hash in (own_hash, given_hash):
        return None
    is_untouched = own_hash == given_hash
    if is_untouched:
        return path
    return _in_updates(folder, name, kit_hash)


def _in_updates(folder: Path, name: str, kit_hash: str) -> Path:
    return folder / "updates" / kit_hash[:_FOLDER_NAME_DIGITS] / name


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _last_given(folder: Path) -> dict[str, str]:
    """Return what the kit last gave. Without that list, every file counts as the student's own."""
    try:
        return _WorkspaceFile.model_validate_json((folder / WORKSPACE_FILE).read_bytes()).given
    except (OSError, ValueError):
        return {}


def _store_given(folder: Path, given: dict[str, str]) -> None:
    text = json.dumps({"format": FORMAT, "given": given}, indent=1)
    write_atomically(folder / WORKSPACE_FILE, text)


def _configure(path: Path, exchange: Path | None) -> None:
    """Add our lines to nbgrader's settings, and put `exchange` in them if it is given."""
    before = path.read_text(encoding="utf-8") if path.exists() else ""
    text = before or _CONFIG
    if _OUR_SETTINGS not in text:
        text += _USE_OUR_SETTINGS
    if exchange:
        others = re.sub(r"(?m)^c\.Exchange\.root = .*\n?", "", text)
        text = others.rstrip("\n") + f"\nc.Exchange.root = {str(exchange.absolute())!r}\n"
    if text != before:
        write_atomically(path, text)
