"""A student's proofs: finding them in the saved labs, and judging them as the grader will."""

from collections.abc import Iterator
from pathlib import Path

from labproof.course.notebook_cells import read_cells
from labproof.files import write_atomically
from labproof.proof.block import render
from labproof.proof.files.notebook import printed_text
from labproof.proof.record import Proof
from labproof.proof.scan import find_blocks
from labproof.settings import find_workspace
from labproof.student.homework import Homework

COPIED_PROOF = "proof-from-the-lab.txt"
_FROM_LABPROOF_RUN = Path("labproof-out", "proof.txt")
# Earlier proofs go along, so that a lab which is run again with a mistake costs nothing.
_MOST_PROOFS_KEPT = 10


def gather_proof(homework: Homework) -> None:
    """Copy the lab's latest proof to the homework's folder. Of equal verdicts, the last counts."""
    lab = homework.lab
    copy = homework.folder / COPIED_PROOF
    earlier = proofs_in(copy, lab)
    places = [path for path in _places(homework) if path.is_file()]
    places.sort(key=lambda path: path.stat().st_mtime)
    latest = [proof for path in places for proof in proofs_in(path, lab)[-1:]]
    if latest:
        proofs = [proof for proof in earlier if proof not in latest] + latest
        write_atomically(copy, "\n\n".join(map(render, proofs[-_MOST_PROOFS_KEPT:])) + "\n")


def proofs_in(path: Path, lab: str) -> list[Proof]:
    """Return the proofs of this lab that a saved notebook has printed, or that a text holds."""
    if path.suffix == ".ipynb":
        text = printed_text([cell.model_dump() for cell in read_cells(path)])
    else:
        text = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
    return [block for block in find_blocks(text) if isinstance(block, Proof) and block.lab == lab]


def _places(homework: Homework) -> Iterator[Path]:
    """Yield each file outside the hand-in in which a run of the lab leaves its proof."""
    notebook = f"{homework.lab}.ipynb"
    if not homework.has_its_own_folder:
        yield homework.folder / notebook
        yield homework.folder / _FROM_LABPROOF_RUN
    workspace = find_workspace(homework.folder) or homework.folder.parent
    yield workspace / "labs" / notebook
    yield workspace / "labs" / _FROM_LABPROOF_RUN
    yield workspace / _FROM_LABPROOF_RUN
