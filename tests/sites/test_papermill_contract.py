"""Each internal of papermill, nbclient and jupyter_client that labproof.sites relies on.

A failure here means that one of them has changed. The test's name says what to look for in
sites/engine.py or sites/runner.py.
"""

import inspect
import os
import signal
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
import papermill
import psutil
import pytest
from jupyter_client.manager import KernelManager
from nbclient.output_widget import OutputWidget
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from papermill.clientwrap import PapermillNotebookClient
from papermill.engines import Engine, NotebookExecutionManager, papermill_engines
from papermill.execute import ERROR_MARKER_TAG
from papermill.iorw import load_notebook_node

from labproof.sites.engine import ENGINE
from support.courses import KERNEL

WIDGET_CELL = """
from ipywidgets import Output
widget = Output()
with widget:
    print("inside")
widget.clear_output()
"""


def manager_of(folder, *sources):
    notebook = new_notebook(cells=[new_code_cell(source) for source in sources], metadata=KERNEL)
    nbformat.write(notebook, folder / "in.ipynb")
    notebook = load_notebook_node(str(folder / "in.ipynb"))  # it adds papermill's metadata
    manager = NotebookExecutionManager(notebook, progress_bar=False)
    manager.notebook_start()
    return manager


@dataclass
class Observed:
    """What one real kernel showed, from its start until it was killed in its second cell."""

    socket_prefix: str = ""
    connection: dict | None = None
    command_line: list[str] | None = None
    pid: int = 0
    process_group: int = 0
    widget_text: str = ""
    widget_was_cleared: bool = False
    error: Exception | None = None
    cells: list | None = None


@pytest.fixture(scope="module")
def observed(tmp_path_factory):
    seen = Observed()

    class Recorder(OutputWidget):
        def output(self, outs, msg, display_id, cell_index):
            seen.widget_text += msg["content"].get("text", "")

        def clear_output(self, outs, msg, cell_index):
            seen.widget_was_cleared = True

    def look_at_kernel(**_):
        seen.pid = client.km.provisioner.process.pid
        seen.process_group = os.getpgid(seen.pid)
        seen.command_line = psutil.Process(seen.pid).cmdline()
        seen.connection = client.km.get_connection_info()

    dying_cell = f"import os; os.kill(os.getpid(), {signal.SIGKILL:d})"
    manager = manager_of(tmp_path_factory.mktemp("observed"), WIDGET_CELL, dying_cell, "3")
    client = PapermillNotebookClient(manager, kernel_name="python3")
    client.extra_arguments = ["--IPKernelApp.log_level=CRITICAL"]
    client.widget_registry["@jupyter-widgets/output"]["OutputModel"] = Recorder
    client.on_notebook_start = look_at_kernel
    with TemporaryDirectory(dir="/tmp") as folder:
        seen.socket_prefix = f"{folder}/kernel"
        client.config.KernelManager.update(transport="ipc", ip=seen.socket_prefix)
        try:
            client.execute()
        except Exception as error:
            seen.error = error
    seen.cells = manager.nb.cells
    return seen


def test_on_notebook_start_finds_the_process_in_the_kernel_managers_provisioner(observed):
    assert observed.pid, f"the hook did not run to its end: {observed.error!r}"


def test_the_kernel_leads_its_own_process_group(observed):
    assert observed.process_group == observed.pid != 0


def test_extra_arguments_reach_the_kernel(observed):
    assert "--IPKernelApp.log_level=CRITICAL" in observed.command_line


def test_the_clients_config_chooses_the_kernels_transport(observed):
    assert observed.connection["transport"] == "ipc"
    assert observed.connection["ip"] == observed.socket_prefix


def test_a_class_in_the_widget_registry_gets_the_widgets_output(observed):
    assert observed.widget_text == "inside\n"


def test_a_class_in_the_widget_registry_is_told_to_clear(observed):
    assert observed.widget_was_cleared


def test_a_dead_kernel_is_a_runtime_error(observed):
    assert isinstance(observed.error, RuntimeError)


def test_only_cells_that_began_have_a_start_time(observed):
    began = [bool(cell.metadata.papermill["start_time"]) for cell in observed.cells]
    assert began == [True, True, False]


@pytest.mark.parametrize(
    ("method", "parameters"),
    [
        ("output", ["self", "outs", "msg", "display_id", "cell_index"]),
        ("clear_output", ["self", "outs", "msg", "cell_index"]),
    ],
)
def test_the_output_widgets_methods_keep_their_parameters(method, parameters):
    assert list(inspect.signature(getattr(OutputWidget, method)).parameters) == parameters


def test_the_client_takes_its_timeouts(tmp_path):
    client = PapermillNotebookClient(manager_of(tmp_path), startup_timeout=7, iopub_timeout=8)
    assert (client.startup_timeout, client.iopub_timeout) == (7, 8)


def test_before_a_kernel_starts_there_is_no_manager_and_then_no_provisioner(tmp_path):
    client = PapermillNotebookClient(manager_of(tmp_path), kernel_name="python3")
    assert client.km is None
    assert client.create_kernel_manager().provisioner is None


def test_cell_exception_marks_a_cell_as_failed(tmp_path):
    manager = manager_of(tmp_path, "1")
    (cell,) = manager.nb.cells
    manager.cell_exception(cell)
    assert cell.metadata.papermill["status"] == "failed"


def test_the_manager_saves_through_its_own_method_with_no_arguments(tmp_path):
    manager = manager_of(tmp_path, "1")
    (cell,) = manager.nb.cells
    states = [cell.metadata.papermill["status"]]
    manager.save = lambda: states.append(cell.metadata.papermill["status"])
    manager.cell_start(cell)
    manager.cell_complete(cell)
    assert states == [manager.PENDING, manager.RUNNING, manager.COMPLETED]


def test_the_kernel_command_names_this_python():
    program, *_ = KernelManager(kernel_name="python3").format_kernel_cmd()
    assert Path(program).parent == Path(sys.executable).parent


def test_our_engine_is_registered():
    assert issubclass(papermill_engines.get_engine(ENGINE), Engine)


def execute_with(monkeypatch, step, *cells):
    """Run papermill on these cells, with an engine that only calls `step`."""

    class StandIn(Engine):
        execute_managed_notebook = staticmethod(step)

    monkeypatch.setattr(papermill_engines, "get_engine", lambda name=None: StandIn)
    nbformat.write(new_notebook(cells=list(cells), metadata=KERNEL), "in.ipynb")
    return papermill.execute_notebook("in.ipynb", "out.ipynb", progress_bar=False)


def test_an_engine_is_given_the_manager_the_kernel_and_the_start_timeout(monkeypatch):
    calls = []

    def step(nb_man, kernel_name, start_timeout, **_):
        calls.append((type(nb_man), kernel_name, type(start_timeout)))

    execute_with(monkeypatch, step, new_code_cell("1"))
    assert calls == [(NotebookExecutionManager, "python3", int)]


def test_a_cell_that_an_engine_adds_is_saved_when_the_engine_raises(monkeypatch):
    def step(nb_man, kernel_name, **_):
        notice = new_markdown_cell("notice", metadata={"papermill": {"status": nb_man.COMPLETED}})
        nb_man.nb.cells.insert(0, notice)
        raise InterruptedError

    with pytest.raises(InterruptedError):
        execute_with(monkeypatch, step, new_code_cell("1"))
    saved = nbformat.read("out.ipynb", as_version=4)
    assert [cell.source for cell in saved.cells] == ["notice", "1"]


def test_a_cell_with_the_error_marker_tag_is_dropped_from_the_next_run(monkeypatch):
    marked = new_markdown_cell("marked", metadata={"tags": [ERROR_MARKER_TAG]})
    executed = execute_with(monkeypatch, lambda *_, **__: None, marked, new_markdown_cell("plain"))
    assert [cell.source for cell in executed.cells] == ["plain"]
