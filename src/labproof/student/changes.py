"""Whether a homework would go out differently now than it last did."""

import zipfile
from collections.abc import Mapping
from pathlib import Path

from labproof.course.layout import RECEIPTS
from labproof.course.notebook_cells import parse_cells
from labproof.lesson.groups import GROUPS_FILE
from labproof.proof.block import render
from labproof.proof.files.archives import DAMAGE
from labproof.student.homework import Homework
from labproof.student.parcel import LEFT_OUT
from labproof.student.proofs import COPIED_PROOF, latest_proofs
from labproof.system.listing import list_files


def has_changed_since(homework: Homework, sent: Path) -> bool:
    """`sent` is the folder or the zip file that went out. Running a notebook is no change."""
    try:
        before = _files_in_zip(sent) if sent.is_file() else _files_in(sent)
    except DAMAGE:
        return True
    proofs_sent = before.get(COPIED_PROOF, b"").decode(errors="replace")
    if any(render(proof) not in proofs_sent for proof in latest_proofs(homework)):
        return True
    now = _files_in(homework.folder)
    if _other_files(homework, before) != _other_files(homework, now):
        return True
    # A notebook may have gone out under another name, and without its duplicates.
    latest = max(homework.notebooks, key=lambda path: path.stat().st_mtime, default=None)
    notebooks_sent = _notebooks(before)
    latest_is_sent = latest is not None and _texts(latest.read_bytes()) in notebooks_sent
    return not (latest_is_sent and notebooks_sent <= _notebooks(now))


def _files_in(folder: Path) -> dict[str, bytes]:
    names = list_files(folder, [*LEFT_OUT, *RECEIPTS]).sizes
    return {name: (folder / name).read_bytes() for name in names}


def _files_in_zip(file: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(file) as archive:
        return {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}


def _other_files(homework: Homework, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """The list of groups is none of the student's work, and the start page renews it."""
    left_out = (".ipynb", GROUPS_FILE.format(homework.name))
    return {name: content for name, content in files.items() if not name.endswith(left_out)}


def _notebooks(files: Mapping[str, bytes]) -> set[object]:
    return {_texts(content) for name, content in files.items() if name.endswith(".ipynb")}


def _texts(notebook: bytes) -> object:
    cells = parse_cells(notebook)
    if cells is None:
        return notebook
    return tuple("".join(cell.source) for cell in cells if cell.source)
