"""A student's folder of labs and homework, which an update of the kit never overwrites."""

import hashlib
import json
import re
from contextlib import suppress
from pathlib import Path

from labproof import kit
from labproof.course.layout import CONFIG_FILE, read_config
from labproof.course.student.start_page import START_PAGE, write_start_page
from labproof.files import write_atomically
from labproof.settings import WORKSPACE_FILE

__all__ = ["START_PAGE", "fill_workspace", "is_course"]

FORMAT = 1
_CONFIG = """c = get_config()
c.Execute.timeout = 300  # for Validate: loading a model can take longer than nbgrader's 30 s
"""


def is_course(folder: Path) -> bool:
    return (folder / CONFIG_FILE).is_file() and (folder / "source").is_dir()


def fill_workspace(folder: Path, exchange: Path | None = None) -> list[str]:
    """Add what is new, and replace only what is still as the kit left it. Returns notes."""
    folder.mkdir(parents=True, exist_ok=True)
    _configure(folder / CONFIG_FILE, exchange)
    copies = {f"labs/{path.name}": path for path in kit.NOTEBOOKS.glob("*.ipynb")}
    if "root" not in read_config(folder).Exchange:  # else homework comes from the course
        for path in kit.ASSIGNMENTS.glob("*/*.*"):
            copies[f"homework/{path.relative_to(kit.ASSIGNMENTS)}"] = path

    given, notes = _given(folder), []
    for name, original in sorted(copies.items()):
        target, content = folder / name, original.read_bytes()
        found = _mark(target.read_bytes()) if target.exists() else None
        if found and _mark(content) in (found, given.get(name)):
            given[name] = _mark(content)
            continue
        if found and found != given.get(name):
            target = folder / "updates" / _mark(content)[:6] / name
            notes.append(f"{name} holds your work, so the kit's newer one is {target}.")
        target.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(target, content)
        given[name] = _mark(content)
    write_atomically(
        folder / WORKSPACE_FILE, json.dumps({"format": FORMAT, "given": given}, indent=1)
    )
    write_start_page(folder)
    return notes


def _mark(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _given(folder: Path) -> dict[str, str]:
    """What the kit last gave. Without this, every file counts as the student's own."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        return dict(json.loads((folder / WORKSPACE_FILE).read_bytes())["given"])
    return {}


def _configure(path: Path, exchange: Path | None) -> None:
    if exchange or not path.exists():
        text = path.read_text(encoding="utf-8") if path.exists() else _CONFIG
        if exchange:
            text = re.sub(r"(?m)^c\.Exchange\.root = .*\n?", "", text).rstrip("\n")
            text += f"\nc.Exchange.root = {str(exchange.absolute())!r}\n"
        write_atomically(path, text)
