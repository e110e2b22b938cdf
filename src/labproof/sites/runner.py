"""Running a lab on this machine, through papermill."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import papermill
from jupyter_client.kernelspec import NoSuchKernel
from jupyter_client.manager import KernelManager
from nbformat import NotebookNode

from labproof.errors import LabproofError
from labproof.files import write_atomically
from labproof.lesson.claims import BadClaim
from labproof.places import HEADLESS_VARIABLE, OUT_VARIABLE
from labproof.proof.block import render
from labproof.proof.files.notebook import printed_text
from labproof.proof.record import Proof
from labproof.proof.scan import find_blocks
from labproof.sites.engine import ENGINE, CutOff
from labproof.sites.notebooks import LabNotebook
from labproof.sites.report import RunReport, headline, mentions_lack_of_memory, warnings_in
from labproof.sites.results import PROOF_FILE, check_target, retire_proof
from labproof.system.allocation import gpus_asked, require_gpus_asked
from labproof.system.packages import MissingPackage, missing_package, python_problem

# A kernel passes on only an error's name and text, so Python's own wording is all there is.
_NO_MODULE = re.compile(r"No module named '(?P<module>[\w.]+)'")
_CPU_BACKENDS = ("cpu", "onnx")


@dataclass(frozen=True)
class LabRun:
    """What came of running a lab."""

    notebook: Path  # with its outputs
    proof: str = ""
    failure: str = ""
    status: int = 0  # for the command to exit with
    out_of_memory: bool = False
    warnings: tuple[str, ...] = ()  # for someone who will not open the notebook
    has_begun: bool = True  # if not, no notebook was written

    @property
    def report(self) -> RunReport:
        return RunReport(
            failure=headline(self.failure), out_of_memory=self.out_of_memory, warnings=self.warnings
        )


def run_lab(
    lab: LabNotebook, parameters: Mapping[str, object], out: Path, progress: bool = True
) -> LabRun:
    """Run a lab into `out/LAB.ipynb`. If it finishes and prints a proof, write `out/proof.txt`."""
    target = check_target(lab.path, out)
    out.mkdir(parents=True, exist_ok=True)
    retire_proof(out)
    wants_the_cpu = str(parameters.get("backend")).strip().lower() in _CPU_BACKENDS
    # Another kernel has its own packages.
    if gpus_asked() and not wants_the_cpu and _is_this_python(lab.kernel):
        try:
            require_gpus_asked()
        except LabproofError as error:
            return LabRun(target, failure=str(error), status=1, has_begun=False)
    try:
        with _headless(out):
            executed = _execute(lab, parameters, target, progress)
    except CutOff as error:
        return LabRun(
            target, failure=str(error), status=error.status, out_of_memory=error.kernel_died
        )
    except papermill.PapermillExecutionError as error:
        failure = _describe_cell_error(error.ename, error.evalue, lab.kernel)
        out_of_memory = mentions_lack_of_memory(headline(f"{error.ename}: {error.evalue}"))
        return LabRun(target, failure=failure, status=1, out_of_memory=out_of_memory)

    blocks = find_blocks(printed_text(executed.cells))
    proofs = [block for block in blocks if isinstance(block, Proof)]
    if not proofs:
        return LabRun(target)
    proof = render(proofs[-1])
    write_atomically(out / PROOF_FILE, proof + "\n")
    return LabRun(target, proof=proof, warnings=warnings_in(_stream_text(executed)))


@contextmanager
def _headless(out: Path) -> Iterator[None]:
    """Tell a kernel that is started meanwhile that nobody is watching, and where its files go."""
    os.environ[HEADLESS_VARIABLE] = "1"
    os.environ[OUT_VARIABLE] = str(out.absolute())
    try:
        yield
    finally:
        del os.environ[HEADLESS_VARIABLE]
        del os.environ[OUT_VARIABLE]


def _execute(
    lab: LabNotebook, parameters: Mapping[str, object], target: Path, progress: bool
) -> NotebookNode:
    try:
        executed: NotebookNode = papermill.execute_notebook(
            _escaped_for_papermill(lab.path),
            _escaped_for_papermill(target),
            dict(parameters),
            engine_name=ENGINE,
            kernel_name=lab.kernel,
            language="python",
            progress_bar={"desc": lab.path.stem} if progress else False,
        )
    except NoSuchKernel as error:
        raise LabproofError(
            f"{lab.path} asks for kernel {error.name!r}, which is not installed. "
            "Open it in JupyterLab, choose Python 3 and save it."
        ) from error
    return executed


def _describe_cell_error(name: str, text: str, kernel: str) -> str:
    """Return what to tell the user of an exception that a cell raised."""
    if name == MissingPackage.__name__:
        return text
    if name in (LabproofError.__name__, BadClaim.__name__):
        return f"A cell failed. {text}"
    if name == ModuleNotFoundError.__name__ and _is_this_python(kernel):
        no_module = _NO_MODULE.match(text)
        missing = missing_package(no_module["module"]) if no_module else None
        if missing:
            return str(missing)
    if name == AttributeError.__name__ and _is_this_python(kernel) and python_problem():
        return f"A cell failed. {name}: {text}. {python_problem()}"
    return f"A cell failed. {name}: {text}"


def _is_this_python(kernel: str) -> bool:
    """Return whether a package that is installed for this process reaches that kernel too."""
    command = KernelManager(kernel_name=kernel).format_kernel_cmd()
    return Path(command[0]).parent == Path(sys.executable).parent


def _stream_text(notebook: NotebookNode) -> str:
    """Return all that the cells wrote to standard output and standard error."""
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    return "\n".join(output.get("text", "") for output in outputs)


def _escaped_for_papermill(path: Path) -> str:
    """Double the braces, since papermill treats a path as a format string."""
    return str(path.absolute()).replace("{", "{{").replace("}", "}}")
