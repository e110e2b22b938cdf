"""Turning a course's settings into jobs for the pool."""

import os
import re
import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.kernelspec import NoSuchKernel
from jupyter_client.manager import KernelManager
from nbgrader.exchange.default import Exchange
from nbgrader.preprocessors import Execute
from sqlalchemy import make_url

from labproof.autograde.kernels.messages import Kernel, RunRequest, RunResult, Sandbox
from labproof.autograde.kernels.pool import Pool, isolation_problem
from labproof.autograde.notebook.template import Template
from labproof.autograde.options import LabProof
from labproof.autograde.sandbox import view
from labproof.course.layout import STEPS, Layout
from labproof.errors import LabproofError
from labproof.settings import STUDENT_VARIABLE

# For a course that sets no `c.Execute.timeout`. The trial run raises it to fit the homework.
CELL_SECONDS = 60


@dataclass(frozen=True)
class Runner:
    """Runs one homework notebook, for any student."""

    pool: Pool
    sandbox: Sandbox
    kernel: Kernel

    def run(self, notebook: Any, folder: Path, workdir: Path, student: str) -> RunResult:
        """Puts the outputs in `notebook`, and in `folder` the files that it wrote."""
        kernel = replace(self.kernel, env=self.kernel.env | {STUDENT_VARIABLE: student})
        job = RunRequest(str(folder), os.path.realpath(workdir), self.sandbox, kernel)
        ran = self.pool.run(job, notebook)
        if ran.failure:
            return ran
        notebook.metadata.update(nbformat.from_dict(ran.metadata))
        for cell, result in zip(notebook.cells, ran.cells, strict=True):
            if cell.cell_type == "code":
                cell.update(nbformat.from_dict(result))
        return ran


def plan_sandbox(options: LabProof, layout: Layout, staging: Path) -> Sandbox:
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
    private = [layout.root, staging, exchange, make_url(layout.db_url).database or layout.root]
    private += [layout.root / layout.steps[step] for step in STEPS]
    return Sandbox(
        isolated=not problem,
        readable=view.readable_paths(options.readable),
        hidden=view.hidden_paths(map(str, private)),
        seconds=options.seconds,
        memory_mb=options.memory_mb,
        processes=options.processes,
        disk_mb=options.disk_mb,
        output_mb=options.output_mb,
    )


def plan_runner(pool: Pool, sandbox: Sandbox, template: Template, execute: Execute) -> Runner:
    name = execute.kernel_name or template.kernelspec.get("name", "python3")
    try:
        spec: Any = KernelManager(kernel_name=name).kernel_spec  # which knows the alias "python"
    except NoSuchKernel:
        raise LabproofError(
            f"{template.name} needs kernel {name!r}, which is not installed here. "
            "Install it, or set c.Execute.kernel_name."
        ) from None
    program, *arguments = (part.replace("{resource_dir}", spec.resource_dir) for part in spec.argv)
    # As in Jupyter, a bare `python` means this one.
    program = (
        sys.executable
        if re.fullmatch(r"python[\d.]*", program)
        else shutil.which(program) or program
    )
    is_ipython = any(part.startswith("ipykernel") for part in arguments)
    arguments += execute.extra_arguments + ["--HistoryManager.enabled=False"] * is_ipython
    ours = Path(program).parent == Path(sys.executable).parent
    if not ours:
        prefixes = {str(path.parent.parent) for path in (Path(program), Path(program).resolve())}
        more = view.readable_paths([spec.resource_dir, *prefixes])
        sandbox = replace(sandbox, readable=sorted({*sandbox.readable, *more}))
    seconds = execute.timeout if sets_timeout(execute) else CELL_SECONDS
    kernel = Kernel(
        argv=[program, *arguments],
        env={key: os.path.expandvars(value) for key, value in spec.env.items()},
        forked=ours and is_ipython and "-f" in arguments and not spec.env,
        cell_seconds=seconds if seconds and seconds > 0 else None,
        startup_seconds=execute.startup_timeout,
    )
    return Runner(pool, sandbox, kernel)


def sets_timeout(execute: Execute) -> bool:
    sections = ("Execute", "ExecutePreprocessor", "NotebookClient")
    return any("timeout" in execute.config[name] for name in sections)
