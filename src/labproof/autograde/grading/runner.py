"""From a course's settings to the sandbox and the kernel in which one notebook runs."""

import os
import re
import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import nbformat
from jupyter_client.kernelspec import KernelSpec, NoSuchKernel
from jupyter_client.manager import KernelManager
from nbformat import NotebookNode
from nbgrader.exchange.default import Exchange
from nbgrader.preprocessors import Execute
from sqlalchemy import make_url

from labproof.autograde.kernels.messages import Kernel, RunRequest, RunResult, Sandbox
from labproof.autograde.kernels.pool import Pool, isolation_problem
from labproof.autograde.notebook.failed_imports import FailedImport
from labproof.autograde.notebook.read import with_cells
from labproof.autograde.notebook.template import Template
from labproof.autograde.options import LabProof
from labproof.autograde.sandbox import view
from labproof.course.layout import STEPS, Layout
from labproof.errors import LabproofError
from labproof.settings import STUDENT_VARIABLE

# For a course that sets no `c.Execute.timeout`. The trial run raises it to fit the homework.
CELL_SECONDS = 60


@dataclass(frozen=True)
class NotebookRun:
    notebook: NotebookNode  # with its new outputs, unless the result is a failure
    result: RunResult


@dataclass(frozen=True)
class Runner:
    """Runs one homework notebook, for any student."""

    pool: Pool
    sandbox: Sandbox
    kernel: Kernel
    # What the source notebook could not import, so that no student can be expected to.
    source_lacks: tuple[FailedImport, ...] = ()

    @property
    def uses_this_python(self) -> bool:
        return _is_in_this_environment(self.kernel.argv[0])

    def with_cell_seconds(self, seconds: int | None) -> Self:
        return replace(self, kernel=replace(self.kernel, cell_seconds=seconds))

    def without_forking(self) -> Self:
        return replace(self, kernel=replace(self.kernel, forked=False))

    def run(self, notebook: NotebookNode, folder: Path, workdir: Path, student: str) -> NotebookRun:
        """The code sees `folder`'s files at `workdir`. What it writes is copied to `folder`."""
        request = RunRequest(
            folder=str(folder),
            workdir=os.path.realpath(workdir),
            sandbox=self.sandbox,
            kernel=replace(self.kernel, env=self.kernel.env | {STUDENT_VARIABLE: student}),
        )
        result = self.pool.run(request, notebook)
        if result.failure:
            return NotebookRun(notebook, result)
        return NotebookRun(_with_outputs(notebook, result), result)


def plan_sandbox(options: LabProof, layout: Layout, staging: Path) -> Sandbox:
    """Return what student code may see and use. Warn, or raise, if it cannot be isolated."""
    problem = "c.LabProof.isolation is off" if options.isolation == "off" else isolation_problem()
    if problem and options.isolation == "required":
        raise LabproofError(
            f"This course requires isolation, but {problem}. Grade on a Linux machine that allows "
            'them, or set c.LabProof.isolation = "auto".'
        )
    if problem:
        options.log.warning(
            "Student code is NOT isolated, because %s. It can read and change your files and use "
            "the network.",
            problem,
        )
    for path in options.readable:
        if not os.path.exists(os.path.expanduser(path)):
            raise LabproofError(f"c.LabProof.readable names {path}, which does not exist.")

    exchange = options.config.Exchange.get("root", Exchange.root.default_value)
    database = make_url(layout.db_url).database or layout.root
    step_folders = [layout.root / layout.steps[step] for step in STEPS]
    private = [layout.root, staging, exchange, database, *step_folders]
    return Sandbox(
        isolated=not problem,
        readable=view.readable_paths(options.readable),
        hidden=view.hidden_paths(str(path) for path in private),
        seconds=options.seconds,
        memory_mb=options.memory_mb,
        processes=options.processes,
        disk_mb=options.disk_mb,
        output_mb=options.output_mb,
    )


def plan_runner(pool: Pool, sandbox: Sandbox, template: Template, execute: Execute) -> Runner:
    """Return a runner for the notebook's kernel, which is forked if it is our own IPython."""
    spec = _kernel_spec(template, execute)
    program, *arguments = [part.replace("{resource_dir}", spec.resource_dir) for part in spec.argv]
    program = _full_path(program)
    is_ipython = any(part.startswith("ipykernel") for part in arguments)
    arguments += execute.extra_arguments
    if is_ipython:
        arguments.append("--HistoryManager.enabled=False")

    is_ours = _is_in_this_environment(program)
    if not is_ours:
        # The program lies in PREFIX/bin, and may be a link to another prefix.
        prefixes = [str(path.parent.parent) for path in (Path(program), Path(program).resolve())]
        more = view.readable_paths([spec.resource_dir, *prefixes])
        sandbox = replace(sandbox, readable=sorted({*sandbox.readable, *more}))

    seconds = execute.timeout if sets_timeout(execute) else CELL_SECONDS
    kernel = Kernel(
        argv=[program, *arguments],
        env={name: os.path.expandvars(value) for name, value in spec.env.items()},
        forked=is_ours and is_ipython and "-f" in arguments and not spec.env,
        cell_seconds=seconds if seconds and seconds > 0 else None,
        startup_seconds=execute.startup_timeout,
    )
    return Runner(pool, sandbox, kernel)


def sets_timeout(execute: Execute) -> bool:
    """Whether the course's config or a flag gives a cell's time limit."""
    sections = ("Execute", "ExecutePreprocessor", "NotebookClient")
    return any("timeout" in execute.config[name] for name in sections)


def _kernel_spec(template: Template, execute: Execute) -> KernelSpec:
    name = execute.kernel_name or template.kernelspec.get("name", "python3")
    try:
        spec = KernelManager(kernel_name=name).kernel_spec  # which knows the alias "python"
    except NoSuchKernel:
        spec = None
    if spec is None:
        raise LabproofError(
            f"{template.name} needs kernel {name!r}, which is not installed here. "
            "Install it, or set c.Execute.kernel_name."
        )
    return spec


def _full_path(program: str) -> str:
    if re.fullmatch(r"python[\d.]*", program):  # as in Jupyter, a bare `python` means this one
        return sys.executable
    return shutil.which(program) or program


def _is_in_this_environment(program: str) -> bool:
    return Path(program).parent == Path(sys.executable).parent


def _with_outputs(notebook: NotebookNode, result: RunResult) -> NotebookNode:
    cells = []
    for cell, produced in zip(notebook.cells, result.cells, strict=True):
        if cell.cell_type == "code":
            cells.append(NotebookNode(cell, **nbformat.from_dict(produced)))
        else:
            cells.append(cell)
    executed = with_cells(notebook, cells)
    executed.metadata.update(nbformat.from_dict(result.metadata))
    return executed
