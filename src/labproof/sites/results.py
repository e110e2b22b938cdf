"""The folder that a run leaves its notebook and proof in."""

from pathlib import Path

from labproof.errors import LabproofError

PROOF_FILE = "proof.txt"


def check_target(notebook: Path, out: Path) -> Path:
    """Return where the run's copy of the notebook goes. Raise if someone's work lies there."""
    target = out / f"{notebook.stem}.ipynb"
    is_the_original = target.exists() and target.samefile(notebook)
    if is_the_original or would_overwrite_work(target):
        raise LabproofError(f"The run would overwrite your own {target}. Give another --out.")
    return target


def would_overwrite_work(target: Path) -> bool:
    """Return whether a notebook lies there that no run wrote."""
    is_notebook = target.suffix == ".ipynb" and target.exists()
    return is_notebook and b'"papermill"' not in target.read_bytes()


def retire_proof(out: Path, replacement: bytes | None = None) -> None:
    """Rename the folder's proof, so that a failed run does not leave it looking like its own.

    A proof that equals its `replacement` stays, or fetching twice would lose the previous one.
    """
    proof = out / PROOF_FILE
    if proof.exists() and proof.read_bytes() != replacement:
        proof.replace(out / "proof-previous.txt")
