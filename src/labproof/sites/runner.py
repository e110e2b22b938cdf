"""Running a lab on this machine, through papermill."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import NoSuchKernel

from labproof import kit
from labproof.errors import LabproofError, unknown
from labproof.files import write_whole
from labproof.labs.shared.form import HEADLESS_VARIABLE
from labproof.proof.block import render
from labproof.proof.files.notebook import printed_text
from labproof.proof.record import Proof
from labproof.proof.scan import find_blocks
from labproof.sites.engine import ENGINE, CutOff
from labproof.sites.parameters import declared_types, typed_values

PROOF_FILE = "proof.txt"


@dataclass(frozen=True)
class Run:
    notebook: Path
    proof: str = ""
    failure: str = ""
    status: int = 0
    warnings: tuple[str, ...] = ()


def find_notebook(lab: str) -> Path:
    """A lab of the kit by name, or any notebook by path."""
    labs = {path.stem: path for path in kit.NOTEBOOKS.glob("*.ipynb")}
    if lab in labs:
        return labs[lab]
    if Path(lab).is_file() or lab.endswith(".ipynb"):
        return Path(lab)
    raise unknown("lab", lab, labs)


def checked_parameters(notebook: Path, given: Iterable[tuple[str, str]]) -> dict[str, Any]:
    return typed_values(declared_types(_read(notebook)), given)


def run_lab(notebook: Path, parameters: dict[str, Any], out: Path, progress: bool = True) -> Run:
    """Leaves `out/LAB.ipynb`, and `out/proof.txt` if the lab finished and printed a proof."""
    target = _prepare(notebook, out)
    os.environ[HEADLESS_VARIABLE] = "1"
    try:
        executed = papermill.execute_notebook(
            _literal(notebook),
            _literal(target),
            parameters,
            engine_name=ENGINE,
            kernel_name=_read(notebook).metadata.get("kernelspec", {}).get("name", "python3"),
            language="python",
            progress_bar=progress and {"desc": notebook.stem},
        )
    except CutOff as error:
        return Run(target, failure=str(error), status=error.status)
    except papermill.PapermillExecutionError as error:
        cause = "" if error.ename == LabproofError.__name__ else f"{error.ename}: "
        return Run(target, failure=f"A cell failed. {cause}{error.evalue}", status=1)
    except NoSuchKernel as error:
        raise LabproofError(
            f"{notebook} asks for kernel {error.name!r}, which is not installed. "
            "Open it in JupyterLab, choose Python 3 and save it."
        ) from error
    finally:
        del os.environ[HEADLESS_VARIABLE]
    blocks = find_blocks(printed_text(executed.cells))
    proofs = [item for item in blocks if isinstance(item, Proof)]
    if not proofs:
        return Run(target)
    text = render(proofs[-1])
    write_whole(out / PROOF_FILE, text + "\n")
    return Run(target, proof=text, warnings=_warnings(executed))


def _warnings(executed: Any) -> tuple[str, ...]:
    """What the lab warned of, for someone who will not open the notebook."""
    texts = (out.get("text", "") for cell in executed.cells for out in cell.get("outputs", []))
    return tuple(dict.fromkeys(re.findall(r"(?m)^Warning: .*", "\n".join(texts))))


def _prepare(notebook: Path, out: Path) -> Path:
    target = out / f"{notebook.stem}.ipynb"
    if target.exists() and (target.samefile(notebook) or b'"papermill"' not in target.read_bytes()):
        raise LabproofError(f"The run would overwrite your own {target}. Give another --out.")
    out.mkdir(parents=True, exist_ok=True)
    # A failed run must not leave an older proof looking like its own.
    if (out / PROOF_FILE).exists():
        (out / PROOF_FILE).replace(out / "proof-previous.txt")
    return target


def _read(path: Path) -> Any:
    try:
        return nbformat.reads(path.read_text(encoding="utf-8"), as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise LabproofError(f"{path} is not a notebook. Give a lab's name or an .ipynb.") from error


def _literal(path: Path) -> str:
    """papermill treats a path as a format string."""
    return str(path.absolute()).replace("{", "{{").replace("}", "}}")
