"""Running a lab on this machine, through papermill."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import papermill
from jupyter_client.kernelspec import NoSuchKernel

from labproof.errors import LabproofError
from labproof.files import write_atomically
from labproof.places import HEADLESS_VARIABLE, OUT_VARIABLE
from labproof.proof.block import render
from labproof.proof.files.notebook import printed_text
from labproof.proof.record import Proof
from labproof.proof.scan import find_blocks
from labproof.sites.engine import ENGINE, CutOff
from labproof.sites.notebooks import LabNotebook
from labproof.sites.results import PROOF_FILE, check_target, retire_proof


@dataclass(frozen=True)
class Run:
    notebook: Path
    proof: str = ""
    failure: str = ""
    status: int = 0
    warnings: tuple[str, ...] = ()


def run_lab(lab: LabNotebook, parameters: dict[str, Any], out: Path, progress: bool = True) -> Run:
    """Leaves `out/LAB.ipynb`, and `out/proof.txt` if the lab finished and printed a proof."""
    notebook = lab.path
    target = check_target(notebook, out)
    out.mkdir(parents=True, exist_ok=True)
    retire_proof(out)
    os.environ.update({HEADLESS_VARIABLE: "1", OUT_VARIABLE: str(out.absolute())})
    try:
        executed = papermill.execute_notebook(
            _literal(notebook),
            _literal(target),
            parameters,
            engine_name=ENGINE,
            kernel_name=lab.kernel,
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
        del os.environ[HEADLESS_VARIABLE], os.environ[OUT_VARIABLE]
    blocks = find_blocks(printed_text(executed.cells))
    proofs = [item for item in blocks if isinstance(item, Proof)]
    if not proofs:
        return Run(target)
    text = render(proofs[-1])
    write_atomically(out / PROOF_FILE, text + "\n")
    return Run(target, proof=text, warnings=_warnings(executed))


def _warnings(executed: Any) -> tuple[str, ...]:
    """What the lab warned of, for someone who will not open the notebook."""
    texts = (out.get("text", "") for cell in executed.cells for out in cell.get("outputs", []))
    return tuple(dict.fromkeys(re.findall(r"(?m)^Warning: .*", "\n".join(texts))))


def _literal(path: Path) -> str:
    """papermill treats a path as a format string."""
    return str(path.absolute()).replace("{", "{{").replace("}", "}}")
