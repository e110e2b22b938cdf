"""Driving the kernel through a notebook with nbclient, inside the sandbox."""

import asyncio
import json
import logging
import time
from contextlib import suppress
from queue import Empty
from typing import Any

import nbformat
import zmq
from nbclient import NotebookClient
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbformat.v4 import new_output

from labproof.autograde.kernels.kernel import ChildKernel
from labproof.autograde.kernels.messages import RunRequest, RunResult

_TIMEOUT = "CellTimeoutError"
_BULKY = ("stream", "display_data", "update_display_data", "comm_open", "comm_msg")
_SMALL = 20_000


class _Client(NotebookClient):
    """Stops keeping output at the limit, but never drops an error or a result: they are grades."""

    room = 0

    def process_message(self, msg: Any, cell: Any, cell_index: int) -> Any:
        content = msg["content"]
        size = len(json.dumps(content, default=str)) + sum(map(len, msg["buffers"]))
        self.room -= size
        if self.room < 0 and msg["msg_type"] in _BULKY:
            return None
        if self.room < 0 and size > _SMALL:
            if msg["msg_type"] == "error":
                content.update(evalue="", traceback=[content["ename"][:100]])
            elif msg["msg_type"] == "execute_result":
                content.update(data={"text/plain": "[too long to keep]"}, metadata={})
        return super().process_message(msg, cell, cell_index)


def warm_up() -> None:
    """Do once, before any fork, what each client would otherwise do for itself."""
    new_output("stream")  # compiles the schema


def execute(notebook: dict[str, Any], manager: ChildKernel, job: RunRequest) -> RunResult:
    seconds = job.kernel.cell_seconds
    client = _Client(
        nbformat.from_dict(notebook),
        km=manager,
        log=logging.Logger("quiet", logging.CRITICAL),
        timeout=seconds,
        interrupt_on_timeout=True,
        error_on_timeout={
            "ename": _TIMEOUT,
            "evalue": f"stopped after {seconds} s",
            "traceback": [f"{_TIMEOUT}: this cell was stopped after {seconds} s"],
        },
        iopub_timeout=15,
        raise_on_iopub_timeout=True,
        allow_errors=True,
        record_timing=False,
    )
    client.room = job.sandbox.output_mb << 20
    return asyncio.new_event_loop().run_until_complete(_execute(client, manager, job))


async def _execute(client: _Client, manager: ChildKernel, job: RunRequest) -> RunResult:
    ran, cells = RunResult(), client.nb.cells

    def record_failure(cell: Any, cell_index: int, execute_reply: Any) -> None:
        """The reply counts too, since a notebook can switch its tracebacks off."""
        reply = execute_reply["content"]
        if reply["status"] == "ok":
            return
        name = reply.get("ename", "Aborted")
        if name == _TIMEOUT:
            ran.timed_out.append(cell_index)
        if not any(output.get("ename") == name for output in cell.outputs):
            lines = [line[:_SMALL] for line in reply.get("traceback", [])[:100]]
            cell.outputs.append(
                new_output("error", ename=name, evalue="", traceback=lines or [name])
            )

    client.on_cell_executed = record_failure
    try:
        ran.metadata["language_info"] = await _connect(client, manager, job.kernel.startup_seconds)
    except DeadKernelError:
        return RunResult(failure=f"could not be run: kernel `{job.kernel.argv[0]}` did not start")
    for index, cell in enumerate(cells):
        start = time.monotonic()
        try:
            await client.async_execute_cell(cell, index, client.code_cells_executed + 1)
        except DeadKernelError:
            return RunResult(failure=f"ended its kernel in cell {index + 1}: the kernel died")
        except CellTimeoutError:
            return RunResult(failure=f"timed out in cell {index + 1} and could not be interrupted")
        ran.seconds.append(time.monotonic() - start)
    client.set_widgets_metadata()
    if "widgets" in client.nb.metadata:
        ran.metadata["widgets"] = client.nb.metadata.widgets
    ran.cells = [{key: cell.get(key) for key in ("outputs", "execution_count")} for cell in cells]
    ran.output_cut = client.room < 0
    return ran


async def _connect(client: _Client, manager: ChildKernel, seconds: int) -> Any:
    """jupyter_client's `wait_for_ready` without its pauses, which outlast a kernel's start."""
    channels = client.kc = manager.client()
    channels.context.setsockopt(zmq.RECONNECT_IVL, 5)
    channels.allow_stdin = False
    channels.start_channels(stdin=False, hb=False, control=False)
    deadline = time.monotonic() + seconds
    channels.kernel_info()
    while time.monotonic() < deadline and await manager.is_alive():
        with suppress(Empty):
            reply = await channels.get_shell_msg(timeout=0.2)
            try:
                await channels.get_iopub_msg(timeout=0.05)
            except Empty:  # not subscribed yet, so output would be lost
                channels.kernel_info()
            else:
                return reply["content"].get("language_info", {})
    raise DeadKernelError("no answer")
