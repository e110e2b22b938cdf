"""From a course's settings to the sandbox and the kernel in which one notebook runs."""

import os
import re
import shutil
import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import nbformat
from jupyter_client.kernelspec import KernelSpec, NoSuchKernel
from jupyter_client.manager import KernelManager
from nbformat import NotebookNode
from nbgrader.exchange.default import Exchange
from nbgrader.preprocessors import Execute
from sqlalchemy import make_url

from labproof.autograde.judge.plan import Findings, Plan
from labproof.autograde.kernels.messages import (
    HISTORY_IN_MEMORY,
    Kernel,
    OpeningLoads,
    RunRequest,
    RunResult,
    Sandbox,
    is_run,
)
from labproof.autograde.kernels.pool import Pool, SandboxProblems, sandbox_problems
from labproof.autograde.notebook.failed_imports import FailedImport
from labproof.autograde.notebook.read import all_outputs, grade_id, with_cells
from labproof.autograde.notebook.reading import Reading, read_test
from labproof.autograde.notebook.template import Template
from labproof.autograde.options import LabProof
from labproof.autograde.sandbox import gpu, view
from labproof.autograde.witness import TEST
from labproof.autograde.witness.authors import INSTRUCTOR, STUDENT
from labproof.course.layout import STEPS, Layout
from labproof.course.secret import seed_for
from labproof.errors import LabproofError
from labproof.settings import STUDENT_VARIABLE
from labproof.system.judge_hook import TRIAL_VARIABLE

# For a course that sets no `c.Execute.timeout`. The trial run raises it to fit the homework.
CELL_SECONDS = 60

_FILE_TOO_LARGE = "[Errno 27]"
_DISK_FULL = "[Errno 28]"


@dataclass(frozen=True)
class NotebookRun:
    notebook: NotebookNode  # with its new outputs, unless the result is a failure
    result: RunResult
    readings: Mapping[str, Reading] = field(default_factory=dict)  # by test

    @property
    def findings(self) -> dict[str, Findings]:
        """What the judge noticed in each sealed test."""
        return {name: Findings(**fields) for name, fields in self.result.findings.items()}

    @property
    def ran_out_of_disk(self) -> bool:
        has_error = self.has_os_error(_FILE_TOO_LARGE) or self.has_os_error(_DISK_FULL)
        return self.result.disk_full or has_error

    def has_os_error(self, number: str) -> bool:
        if self.result.failure:
            return number in self.result.failure
        errors = (output.get("evalue", "") for output in all_outputs(self.notebook))
        return any(error.startswith(number) for error in errors)


@dataclass(frozen=True)
class Runner:
    """Runs one homework notebook, for any student."""

    pool: Pool
    sandbox: Sandbox
    kernel: Kernel
    template: Template
    instructors_files: Collection[str]
    # What each test gave in the trial, unless it raised an error there.
    solution: Mapping[str, Reading] = field(default_factory=dict)
    # What the source notebook could not import, so that no student can be expected to.
    source_lacks: tuple[FailedImport, ...] = ()
    plan: Plan | None = None  # if any test is sealed
    secret: str = ""  # which seeds its generated cases
    trial_seconds: float = 0.0  # that the source notebook took
    opening_loads: OpeningLoads | None = None

    @property
    def is_ipython(self) -> bool:
        return any(part.startswith("ipykernel") for part in self.kernel.argv)

    @property
    def uses_this_python(self) -> bool:
        return _is_in_this_environment(self.kernel.argv[0])

    def with_cell_seconds(self, seconds: int | None) -> Self:
        return replace(self, kernel=replace(self.kernel, cell_seconds=seconds))

    def as_trial(self) -> Self:
        env = self.kernel.env | {TRIAL_VARIABLE: "1"}
        return replace(self, kernel=replace(self.kernel, env=env))

    def noting_opening_loads(self, source: NotebookNode) -> Self:
        """Have a run tell which models the instructor's first cells load."""
        cells = []
        for cell, role in zip(source.cells, _cell_roles(source, self.template), strict=True):
            if not is_run(cell):
                continue
            if role != INSTRUCTOR:
                break
            cells.append(cell.source)
        while cells and "from_pretrained" not in cells[-1]:
            cells.pop()
        if not cells:
            return self
        return replace(self, opening_loads=OpeningLoads(cells, fingerprints={}, is_trial=True))

    def without_forking(self) -> Self:
        return replace(self, kernel=replace(self.kernel, forked=False))

    def run(
        self, notebook: NotebookNode, folder: Path, workdir: Path, student: str, attempt: str = ""
    ) -> NotebookRun:
        """The code sees `folder`'s files at `workdir`. What it writes is copied to `folder`.

        Raises if a limit that the grader itself was started with got in the way.
        """
        roles = _cell_roles(notebook, self.template)
        modules = [str(path.relative_to(folder)) for path in folder.rglob("*.py")]
        authors = {
            name: INSTRUCTOR if name in self.instructors_files else STUDENT for name in modules
        }
        request = RunRequest(
            folder=str(folder),
            workdir=os.path.realpath(workdir),
            file_name=self.template.file_name,
            sandbox=self.sandbox,
            kernel=replace(self.kernel, env=self.kernel.env | {STUDENT_VARIABLE: student}),
            cell_roles=roles,
            file_authors=authors,
            opening_loads=self._loads_for(notebook, authors),
        )
        plan = self.plan and replace(self.plan, seed=seed_for(self.secret, student, attempt))
        result = self.pool.run(request, notebook, plan)
        if result.failure:
            run = NotebookRun(notebook, result)
        else:
            executed = _with_outputs(notebook, result)
            readings = {
                grade_id(cell): read_test(cell.outputs, report)
                for cell, role, report in zip(executed.cells, roles, result.reports, strict=True)
                if role == TEST
            }
            run = NotebookRun(executed, result, readings)
        self._refuse_if_cut_short_by_ulimit(run)
        return run

    def _loads_for(self, notebook: NotebookNode, authors: dict[str, str]) -> OpeningLoads | None:
        """They hold only if the notebook opens as the source does, and brings no other module."""
        loads = self.opening_loads
        if loads is None or STUDENT in authors.values():
            return None
        code = [cell.source for cell in notebook.cells if is_run(cell)]
        return loads if code[: len(loads.cells)] == loads.cells else None

    def _refuse_if_cut_short_by_ulimit(self, run: NotebookRun) -> None:
        import resource  # which Windows lacks

        limit, _hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
        if limit == resource.RLIM_INFINITY or not run.has_os_error(_FILE_TOO_LARGE):
            return
        if run.result.failure or limit < self.sandbox.disk_bytes:
            raise LabproofError(
                f"{self.template.file_name} needs a file of over {limit / 2**20:.3g} MB, which is "
                "the file size limit that the grader was started with. Raise `ulimit -f`, and "
                "grade again."
            )


def plan_sandbox(options: LabProof, layout: Layout, staging: Path) -> Sandbox:
    """Return what student code may see and use. Warn, or raise, if this machine falls short."""
    problems = _reported_problems(options)
    gpu_paths = gpu.needed_paths() if options.gpu else []
    for path in options.readable:
        if not os.path.exists(os.path.expanduser(path)):
            raise LabproofError(f"c.LabProof.readable names {path}, which does not exist.")

    exchange = options.config.Exchange.get("root", Exchange.root.default_value)
    database = make_url(layout.db_url).database or layout.root
    step_folders = [layout.root / layout.steps[step] for step in STEPS]
    private = [layout.root, staging, exchange, database, *step_folders]
    return Sandbox(
        isolated=not problems.isolation,
        filtered=not problems.isolation and not problems.call_filter,
        gpu=options.gpu,
        readable=view.readable_paths([*options.readable, *gpu_paths]),
        hidden=view.hidden_paths(str(path) for path in private),
        seconds=options.seconds,
        memory_mb=options.memory_mb,
        processes=options.processes,
        disk_mb=options.disk_mb,
        output_mb=options.output_mb,
    )


def _reported_problems(options: LabProof) -> SandboxProblems:
    """Warn of what the sandbox will lack, and return that. Raise if the course requires it."""
    if options.isolation == "off":
        problems = SandboxProblems(isolation="c.LabProof.isolation is off")
    else:
        problems = sandbox_problems()
    if problems.isolation and options.isolation == "required":
        raise LabproofError(
            f"This course requires isolation, but {problems.isolation}. Grade on a Linux machine "
            'that allows them, or set c.LabProof.isolation = "auto".'
        )
    if problems.isolation:
        options.log.warning(
            "Student code is NOT isolated, because %s. It can read and change your files and use "
            "the network.",
            problems.isolation,
        )
    if problems.call_filter:
        options.log.warning(
            "Student code is isolated, but its system calls are NOT filtered, because %s. It can "
            "read your session keyring.",
            problems.call_filter,
        )
    return problems


def plan_runner(
    pool: Pool,
    sandbox: Sandbox,
    template: Template,
    execute: Execute,
    instructors_files: Collection[str],
) -> Runner:
    """Return a runner for the notebook's kernel, which is forked if it is our own IPython."""
    spec = _kernel_spec(template, execute)
    program, *arguments = [part.replace("{resource_dir}", spec.resource_dir) for part in spec.argv]
    program = _full_path(program)
    is_ipython = any(part.startswith("ipykernel") for part in arguments)
    arguments += execute.extra_arguments
    history_option, _, _ = HISTORY_IN_MEMORY.partition("=")
    if is_ipython and not any(part.startswith(history_option) for part in arguments):
        arguments.append(HISTORY_IN_MEMORY)

    is_ours = _is_in_this_environment(program)
    if not is_ours:
        # The program lies in PREFIX/bin, and may be a link to another prefix.
        prefixes = [str(path.parent.parent) for path in (Path(program), Path(program).resolve())]
        more = view.readable_paths([spec.resource_dir, *prefixes])
        sandbox = replace(sandbox, readable=sorted({*sandbox.readable, *more}))

    # An import can start CUDA, and no fork of that process can then use the GPU.
    can_fork = is_ours and is_ipython and not sandbox.gpu
    seconds = execute.timeout if sets_timeout(execute) else CELL_SECONDS
    kernel = Kernel(
        argv=[program, *arguments],
        env={name: os.path.expandvars(value) for name, value in spec.env.items()},
        forked=can_fork and "-f" in arguments and not spec.env,
        cell_seconds=seconds if seconds and seconds > 0 else None,
        startup_seconds=execute.startup_timeout,
    )
    return Runner(pool, sandbox, kernel, template, instructors_files)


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


def _cell_roles(notebook: NotebookNode, template: Template) -> list[str]:
    """Say of each cell whether it is a test, other code of the instructor's, or the student's."""
    originals = [given for given in (template.handout, template.source) if given]
    unmarked = {cell.source for given in originals for cell in given.cells if not grade_id(cell)}
    roles = []
    for cell in notebook.cells:
        wanted = template.cells.get(grade_id(cell))
        if wanted and wanted.is_test:
            roles.append(TEST)
        elif (wanted and not wanted.solution) or cell.source in unmarked:
            roles.append(INSTRUCTOR)
        else:
            roles.append(STUDENT)
    return roles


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
