"""A student's folder of labs and homework, which an update of the kit never overwrites."""

import hashlib
import json
import re
from pathlib import Path

from pydantic import BaseModel

from labproof import kit
from labproof.course.layout import CONFIG_FILE, read_config
from labproof.files import write_atomically
from labproof.settings import WORKSPACE_FILE
from labproof.student.start_page import write_start_page

FORMAT = 1
# Each newer version goes in a folder of `updates/` named by so many digits of its hash.
_FOLDER_NAME_DIGITS = 6
_CONFIG = """c = get_config()
c.Execute.timeout = 300  # for Validate: loading a model can take longer than nbgrader's 30 s
"""


class _WorkspaceFile(BaseModel):
    given: dict[str, str]  # by path in the folder: the hash of what the kit last gave


def fill_workspace(folder: Path, exchange: Path | None = None) -> list[str]:
    """Add what is new, and replace only what is still as the kit left it.

    If the student has edited a file that the kit has a newer version of, theirs is kept, and the
    new one is put in `updates/`. Returns a note about each such file.
    """
    folder.mkdir(parents=True, exist_ok=True)
    _configure(folder / CONFIG_FILE, exchange)
    given = _last_given(folder)
    notes = []
    for name, original in sorted(_kit_files(folder).items()):
        content = original.read_bytes()
        if target := _place_for(folder, name, _hash(content), given.get(name)):
            target.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(target, content)
            if target != folder / name:
                notes.append(f"{name} holds your work, so the kit's newer one is {target}.")
        given[name] = _hash(content)
    write_atomically(
        folder / WORKSPACE_FILE, json.dumps({"format": FORMAT, "given": given}, indent=1)
    )
    write_start_page(folder)
    return notes


def _kit_files(folder: Path) -> dict[str, Path]:
    """Return the kit's files that this student gets, by their path in the student's folder."""
    files = {f"labs/{path.name}": path for path in kit.NOTEBOOKS.glob("*.ipynb")}
    homework_comes_from_a_course = "root" in read_config(folder).Exchange
    if not homework_comes_from_a_course:
        for path in kit.ASSIGNMENTS.glob("*/*.*"):
            files[f"homework/{path.relative_to(kit.ASSIGNMENTS)}"] = path
    return files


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
    return folder / "updates" / kit_hash[:_FOLDER_NAME_DIGITS] / name


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _last_given(folder: Path) -> dict[str, str]:
    """Return what the kit last gave. Without that list, every file counts as the student's own."""
    try:
        return _WorkspaceFile.model_validate_json((folder / WORKSPACE_FILE).read_bytes()).given
    except (OSError, ValueError):
        return {}


def _configure(path: Path, exchange: Path | None) -> None:
    """Write nbgrader's settings if there are none, and put `exchange` in them if it is given."""
    if not path.exists():
        write_atomically(path, _CONFIG)
    if exchange:
        others = re.sub(r"(?m)^c\.Exchange\.root = .*\n?", "", path.read_text(encoding="utf-8"))
        setting = f"\nc.Exchange.root = {str(exchange.absolute())!r}\n"
        write_atomically(path, others.rstrip("\n") + setting)
