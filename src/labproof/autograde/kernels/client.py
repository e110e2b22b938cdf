"""Driving the kernel through a notebook, inside the sandbox. nbclient puts the outputs together."""

import json
import logging
import time
from types import ModuleType
from typing import Any

from nbclient import NotebookClient
from nbformat import NotebookNode, from_dict
from nbformat.v4 import new_output

from labproof.autograde import crossing, witness
from labproof.autograde.judge.handover import KernelsCode
from labproof.autograde.judge.plan import MOST_CALLS
from labproof.autograde.judge.session import Request
from labproof.autograde.kernels import held_models
from labproof.autograde.kernels.channels import Channels, KernelDied, KernelHangs
from labproof.autograde.kernels.judging import Arrivals, JudgeLost, JudgeProcess
from labproof.autograde.kernels.kernel import ChildKernel
from labproof.autograde.kernels.messages import RunRequest, RunResult, is_run
from labproof.system.judge_hook import SHOWN_KEY

_TIMEOUT_ERROR = "CellTimeoutError"

# Past the limit on output, messages of these types are dropped. Errors and results decide grades,
# so they are kept, and shortened if they are long.
_DROPPABLE = ("stream", "display_data", "update_display_data", "comm_open", "comm_msg")
_LONG_TEXT = 20_000
_MAX_NAME_LENGTH = 100
_MAX_TRACEBACK_LINES = 100
# What a test writes to stderr may fail it, so each test may show this many more such messages.
_SPARE_STDERR_MESSAGES = 20

# For a kernel that is no fork, and may not even have labproof. This leaves no name behind.
_INSTALL = """
import importlib.util, sys, IPython
module = sys.modules.get(name)
if module is None:
    spec = importlib.util.spec_from_file_location("_" + name.replace(".", "_"), path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
module.install(IPython.get_ipython(), argument)
"""


def warm_up() -> None:
    """Do once, before any fork, what each client would otherwise do for itself."""
    new_output("stream")  # compiles the schema


def equip(shell: Any, request: RunRequest, arrivals: Arrivals | None) -> None:
    """Install our packages from inside a forked kernel, which saves two requests."""
    for package, argument in _packages_to_install(request, arrivals):
        package.install(shell, argument)
    if request.opening_loads:
        held_models.install(shell, request.opening_loads)


def _packages_to_install(
    request: RunRequest, arrivals: Arrivals | None
) -> list[tuple[ModuleType, object]]:
    packages: list[tuple[ModuleType, object]] = [(witness, request.file_authors)]
    if arrivals:
        packages.append((crossing, arrivals.kernels_descriptor))
    return packages


class _GradingClient(NotebookClient):
    """A client that records every failure in its cell, and stops keeping output at a limit."""

    def __init__(self, notebook: NotebookNode, channels: Channels, request: RunRequest) -> None:
        super().__init__(
            notebook, log=logging.Logger("quiet", logging.CRITICAL), record_timing=False
        )
        self.kc = channels  # type: ignore[assignment]
        self.timed_out: list[int] = []
        self.reports: list[Any] = [None] * len(notebook.cells)
        self.findings: dict[str, Any] = {}
        self.fingerprints: dict[str, str] = {}
        self._notes_models = bool(request.opening_loads and request.opening_loads.is_trial)
        self._channels = channels
        self._seconds = request.kernel.cell_seconds
        self._timeout_error = {
            "ename": _TIMEOUT_ERROR,
            "evalue": f"stopped after {self._seconds} s",
            "traceback": [f"{_TIMEOUT_ERROR}: this cell was stopped after {self._seconds} s"],
        }
        self._roles: list[str | None] = list(request.cell_roles)
        self._output_bytes_left = request.sandbox.output_bytes
        self._spare_stderr_messages = 0

    @property
    def is_over_output_limit(self) -> bool:
        return self._output_bytes_left < 0

    def run_in_kernel(self, index: int) -> None:
        cell = self.nb.cells[index]
        if not is_run(cell):
            return
        role = self._roles[index]
        self._spare_stderr_messages = _SPARE_STDERR_MESSAGES if role == witness.TEST else 0
        self.code_cells_executed += 1
        self.clear_before_next_output = False
        reply = self._channels.run_cell(
            cell.source,
            metadata={witness.KEY: role},
            seconds=self._seconds,
            take_output=lambda message: self.process_message(message, cell, index),
        )
        cell.execution_count = self.code_cells_executed
        self._take_reply(cell, index, reply or {"status": "error", **self._timeout_error})

    def run_in_judge(self, index: int, judge: JudgeProcess, code: KernelsCode) -> None:
        """The kernel gets a cell that serves the judge in place of the test."""
        cell = self.nb.cells[index]
        name = _grade_id(cell)
        count = self.code_cells_executed + 1
        request = Request(name, cell.source, count, self._output_bytes_left, code)
        cell.source = f"{crossing.SERVE}()"
        self._roles[index] = None
        start = time.monotonic()
        with judge.connected(request):
            self.run_in_kernel(index)

        seconds_left = self._seconds and max(start + self._seconds - time.monotonic(), 0)
        if not judge.is_done_within(seconds_left):
            judge.interrupt()
            if index not in self.timed_out:
                self.timed_out.append(index)
        judgement = judge.judgement(name)
        self._output_bytes_left -= request.output_bytes - judgement["output_bytes"]
        self._take_judgement(index, judgement)

    def _take_judgement(self, index: int, judgement: dict[str, Any]) -> None:
        """Of the kernel's own outputs only pictures and text are kept, which decide nothing."""
        cell = self.nb.cells[index]
        report, findings = judgement["report"], judgement["findings"]
        kept = [each for each in cell.outputs if each.output_type in ("stream", "display_data")]
        for output in kept:
            output.get("metadata", {}).pop(SHOWN_KEY, None)
            if output.get("name") == "stderr":
                report["stderr_length"] += len(output.text)
        errors = {each.ename for each in cell.outputs if each.output_type == "error"}
        judges = from_dict(judgement["outputs"])

        if index in self.timed_out:
            judges = [each for each in judges if each.output_type != "error"]
            judges.append(new_output("error", **self._timeout_error))
            findings["refusal"] = findings["doubt"] = ""
            if findings["calls"] > MOST_CALLS:
                findings["refusal"] = "timed out in very many calls, which sealing makes slower"
        elif errors - {"KeyboardInterrupt"} and not findings["refusal"]:
            findings["refusal"] = f"could not reach the student's kernel ({min(errors):.60})"
        cell.outputs = [*kept, *judges]
        self.reports[index] = report
        self.findings[_grade_id(cell)] = findings

    def process_message(
        self, msg: dict[str, Any], cell: NotebookNode, cell_index: int
    ) -> NotebookNode | None:
        size = _size_of(msg)
        self._output_bytes_left -= size
        if self.is_over_output_limit:
            if _is_stderr(msg) and self._spare_stderr_messages > 0:
                self._spare_stderr_messages -= 1
            elif msg["msg_type"] in _DROPPABLE:
                return None
            if size > _LONG_TEXT:
                _shorten(msg)
        return super().process_message(msg, cell, cell_index)

    def _take_reply(self, cell: NotebookNode, cell_index: int, reply: dict[str, Any]) -> None:
        for payload in reply.get("payload") or []:
            if payload.get("source") == witness.KEY:
                self.reports[cell_index] = payload
            elif payload.get("source") == held_models.KEY and self._notes_models:
                self.fingerprints[payload["call"]] = payload["fingerprint"]
        self._record_failure(cell, cell_index, reply)

    def _record_failure(self, cell: NotebookNode, cell_index: int, reply: dict[str, Any]) -> None:
        """Add an error to a cell that failed without one: a notebook can switch tracebacks off."""
        if reply["status"] == "ok":
            return
        name = reply.get("ename", "Aborted")
        if name == _TIMEOUT_ERROR:
            self.timed_out.append(cell_index)
        if any(output.get("ename") == name for output in cell.outputs):
            return
        lines = reply.get("traceback", [])[:_MAX_TRACEBACK_LINES]
        traceback = [line[:_LONG_TEXT] for line in lines] or [name]
        cell.outputs.append(new_output("error", ename=name, evalue="", traceback=traceback))


def _size_of(message: dict[str, Any]) -> int:
    content = json.dumps(message["content"], default=str)
    return len(content) + sum(len(buffer) for buffer in message["buffers"])


def _is_stderr(message: dict[str, Any]) -> bool:
    return bool(message["msg_type"] == "stream" and message["content"].get("name") == "stderr")


def _shorten(message: dict[str, Any]) -> None:
    """Cut an error down to its name and text down to its start, or replace a result by a note."""
    content = message["content"]
    if message["msg_type"] == "stream":
        content.update(text=content["text"][:_LONG_TEXT])
    elif message["msg_type"] == "error":
        content.update(evalue="", traceback=[content["ename"][:_MAX_NAME_LENGTH]])
    elif message["msg_type"] == "execute_result":
        content.update(data={"text/plain": "[too long to keep]"}, metadata={})


def execute(
    notebook: dict[str, Any], kernel: ChildKernel, request: RunRequest, judge: JudgeProcess | None
) -> RunResult:
    """Run each cell of the notebook in the kernel or the judge, and return what they produced."""
    channels = Channels(kernel)
    client = _GradingClient(from_dict(notebook), channels, request)
    try:
        kernel_info = channels.wait_until_ready(request.kernel.startup_seconds)
    except KernelDied:
        program = request.kernel.argv[0]
        return RunResult(failure=f"could not be run: kernel `{program}` did not start")
    if not kernel.is_forked and kernel_info.get("implementation") == "ipython":
        for package, argument in _packages_to_install(request, judge.arrivals if judge else None):
            names = {"name": package.__name__, "path": package.__file__, "argument": argument}
            channels.run_silently(f"exec({_INSTALL!r}, {names!a})")

    cells = client.nb.cells
    is_sealed = [judge is not None and _grade_id(cell) in judge.tests for cell in cells]
    kernels_code = [
        "" if sealed or cell.cell_type != "code" else cell.source
        for cell, sealed in zip(cells, is_sealed, strict=True)
    ]
    seconds = []
    for index in range(len(cells)):
        start = time.monotonic()
        try:
            if judge and is_sealed[index]:
                code = KernelsCode(earlier=kernels_code[:index], later=kernels_code[index:])
                client.run_in_judge(index, judge, code)
            else:
                client.run_in_kernel(index)
        except JudgeLost as lost:
            return RunResult(failure=str(lost))
        except KernelDied:
            return RunResult(failure=f"ended its kernel in cell {index + 1}: the kernel died")
        except KernelHangs:
            return RunResult(failure=f"timed out in cell {index + 1} and could not be interrupted")
        seconds.append(time.monotonic() - start)

    metadata = {"language_info": kernel_info.get("language_info", {})}
    client.set_widgets_metadata()
    if "widgets" in client.nb.metadata:
        metadata["widgets"] = client.nb.metadata.widgets
    return RunResult(
        cells=[
            {"outputs": cell.get("outputs"), "execution_count": cell.get("execution_count")}
            for cell in client.nb.cells
        ],
        metadata=metadata,
        reports=client.reports,
        findings=client.findings,
        fingerprints=client.fingerprints,
        seconds=seconds,
        timed_out=client.timed_out,
        output_cut=client.is_over_output_limit,
    )


def _grade_id(cell: NotebookNode) -> str:
    return str(cell.metadata.get("nbgrader", {}).get("grade_id", ""))
