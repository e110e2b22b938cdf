"""A student's proofs: finding them in the saved labs, and judging them as the grader will."""

from pathlib import Path

from labproof.course.notebook_cells import read_cells
from labproof.files import write_atomically
from labproof.labs import all_labs
from labproof.proof.block import render
from labproof.proof.files.notebook import printed_text
from labproof.proof.record import Proof
from labproof.proof.scan import find_blocks
from labproof.settings import find_workspace
from labproof.sites.kept_proofs import kept_proof
from labproof.student.homework import Homework

COPIED_PROOF = "proof-from-the-lab.txt"
_FROM_LABPROOF_RUN = Path("labproof-out", "proof.txt")
# Earlier proofs go along, so that a lab which is run again with a mistake costs nothing.
_MOST_PROOFS_KEPT = 10


def gather_proof(homework: Homework) -> None:
    """Copy the lab's latest proof to the homework's folder. Of equal verdicts, the last counts."""
    copy = homework.folder / COPIED_PROOF
    if latest := latest_proofs(homework):
        earlier = [proof for proof in proofs_in(copy, homework.lab) if proof not in latest]
        kept = [*earlier, *latest][-_MOST_PROOFS_KEPT:]
        write_atomically(copy, "\n\n".join(map(render, kept)) + "\n")


def latest_proofs(homework: Homework) -> list[Proof]:
    """Return the last proof in each place where a run of the lab leaves one, the latest last."""
    if not homework.lab:
        return []
    workspace = find_workspace(homework.folder) or homework.folder.parent
    places = places_of_proofs(workspace, homework.lab)
    if not homework.has_its_own_folder:
        places += [
            *homework.folder.glob(f"{homework.lab}*.ipynb"),
            homework.folder / _FROM_LABPROOF_RUN,
        ]
    return last_proofs_in([path for path in places if path != homework.open_notebook], homework.lab)


def places_of_proofs(workspace: Path, lab: str) -> list[Path]:
    """Return the files of a work folder in which JupyterLab or `labproof run` leaves a proof."""
    return [
        *copies_of_the_lab(workspace, lab),
        workspace / _FROM_LABPROOF_RUN,
        workspace / "labs" / _FROM_LABPROOF_RUN,
        kept_proof(workspace, lab),
    ]


def copies_of_the_lab(workspace: Path, lab: str) -> list[Path]:
    """Return each notebook that may be this lab: its newer versions too, and renamed copies."""
    others = all_labs().keys() - {lab}
    notebooks = [*workspace.glob("labs/*.ipynb"), *workspace.glob("updates/*/labs/*.ipynb")]
    return [path for path in notebooks if path.stem not in others]


def last_proofs_in(files: list[Path], lab: str) -> list[Proof]:
    proofs: list[Proof] = []
    for path in files:
        proofs += [proof for proof in proofs_in(path, lab)[-1:] if proof not in proofs]
    return sorted(proofs, key=lambda proof: proof.made)


def proofs_in(path: Path, lab: str) -> list[Proof]:
    """Return the proofs of this lab that a saved notebook has printed, or that a text holds."""
    if path.suffix == ".ipynb":
        text = printed_text([cell.model_dump() for cell in read_cells(path)])
    else:
        text = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
    return [block for block in find_blocks(text) if isinstance(block, Proof) and block.lab == lab]
