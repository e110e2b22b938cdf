"""A copy of each lab's latest proof from `labproof run`, which Hand in finds whatever --out was."""

import re
from pathlib import Path

from labproof.files import write_atomically
from labproof.proof.record import Proof
from labproof.proof.scan import find_blocks
from labproof.settings import find_workspace
from labproof.sites.results import PROOF_FILE

_FOLDER = ".proofs"


def kept_proof(workspace: Path, lab: str) -> Path:
    return workspace / _FOLDER / f"{lab}.txt"


def keep_proof(out: Path) -> None:
    """Copy the proof in `out`, if the command was given in a work folder or `out` lies in one."""
    workspace = find_workspace(Path.cwd()) or find_workspace(out)
    if workspace is None:
        return
    text = (out / PROOF_FILE).read_text(encoding="utf-8")
    for block in find_blocks(text):
        if isinstance(block, Proof) and re.fullmatch(r"[\w-]+", block.lab):
            copy = kept_proof(workspace, block.lab)
            copy.parent.mkdir(exist_ok=True)
            write_atomically(copy, text)
