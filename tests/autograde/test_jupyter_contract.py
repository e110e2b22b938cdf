"""What the kernels, the sandbox and the feedback assume of other packages beyond their manuals.

When one fails after an upgrade, its docstring names the file to start in.
"""

import asyncio
import inspect
import re
import sys
from dataclasses import dataclass, field
from queue import Empty
from types import ModuleType

import pytest
import zmq
from jupyter_client.asynchronous import AsyncKernelClient
from jupyter_client.client import KernelClient
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import DeadKernelError
from nbformat.v4 import new_code_cell, new_notebook
from nbgrader.preprocessors import ClearHiddenTests

from labproof.autograde.sandbox import view
from support.commands import shell, users_python_path

TIMEOUT_ERROR = {"ename": "TooSlow", "evalue": "", "traceback": []}


def manager_that_answers(alive):
    class Manager(AsyncKernelManager):
        async def _async_is_alive(self):
            return alive

    return Manager()


@pytest.mark.parametrize("alive", [True, False])
def test_a_client_asks_its_managers_private_method_whether_the_kernel_lives(alive):
    """kernels/kernel.py overrides `_async_is_alive`, for a kernel that no provisioner started."""
    client = manager_that_answers(alive).client()
    assert asyncio.run(client.is_alive()) is alive


def test_wait_for_ready_has_no_step_that_ours_lacks():
    """kernels/client.py has its own `wait_for_ready`, without the pauses."""
    source = inspect.getsource(KernelClient._async_wait_for_ready)
    assert set(re.findall(r"self\.([\w.]+)\(", source)) == {
        "_async_is_alive",
        "kernel_info",
        "shell_channel.get_msg",
        "iopub_channel.get_msg",
        "_handle_kernel_info_reply",
    }


def test_the_one_step_that_ours_skips_only_adapts_to_older_protocols():
    """kernels/client.py does not call `_handle_kernel_info_reply`."""
    source = inspect.getsource(KernelClient._handle_kernel_info_reply)
    assert re.findall(r"self\.([\w.]+)", source) == ["session.adapt_version"]


def test_a_clients_channels_use_its_context_and_raise_empty_when_silent(tmp_path):
    """kernels/client.py shortens the sockets' wait to reconnect, and polls them."""

    async def check():
        manager = AsyncKernelManager(transport="ipc", ip="no-kernel")
        manager.connection_file = str(tmp_path / "kernel.json")
        manager.write_connection_file()
        client = manager.client()
        assert isinstance(client, AsyncKernelClient)
        client.context.setsockopt(zmq.RECONNECT_IVL, 5)
        client.start_channels(stdin=False, hb=False, control=False)
        try:
            assert client.shell_channel.socket.getsockopt(zmq.RECONNECT_IVL) == 5
            with pytest.raises(Empty):
                await client.get_shell_msg(timeout=0.01)
            with pytest.raises(Empty):
                await client.get_iopub_msg(timeout=0.01)
        finally:
            client.context.destroy(linger=0)

    asyncio.run(check())


@dataclass
class Observed:
    """What nbclient did with one notebook, when driven a cell at a time as the grader drives it."""

    cells: dict
    messages: list = field(default_factory=list)
    replies: dict = field(default_factory=dict)
    interrupts: int = 0
    cells_executed: int = 0
    metadata: dict = field(default_factory=dict)
    error_at_death: Exception | None = None


@pytest.fixture(scope="module")
def observed():
    sources = {
        "dropped": "print('drop me')",
        "changed": "'change me'",
        "fails": "raise ValueError('wrong')",
        "widget": "import ipywidgets\nipywidgets.IntSlider()",
        "slow": "import time\ntime.sleep(600)",
        "dies": "import os\nos._exit(1)",
    }
    cells = {name: new_code_cell(source, id=name) for name, source in sources.items()}
    observed = Observed(cells)

    class Manager(AsyncKernelManager):
        async def interrupt_kernel(self):
            observed.interrupts += 1
            await super().interrupt_kernel()

    class Client(NotebookClient):
        def process_message(self, msg, cell, cell_index):
            observed.messages.append(msg)
            if msg["msg_type"] == "stream":
                return None
            if msg["msg_type"] == "execute_result":
                msg["content"]["data"] = {"text/plain": "changed"}
            return super().process_message(msg, cell, cell_index)

    def on_cell_executed(cell, cell_index, execute_reply):
        observed.replies[cell.id] = execute_reply["content"]

    async def run(client):
        async with client.async_setup_kernel(cleanup_kc=True):
            try:
                for index, cell in enumerate(client.nb.cells):
                    await client.async_execute_cell(cell, index, execution_count=index + 1)
            except DeadKernelError as error:
                observed.error_at_death = error
        client.set_widgets_metadata()

    client = Client(
        new_notebook(cells=list(cells.values())),
        km=Manager(),
        timeout_func=lambda cell: 3 if cell.id == "slow" else 120,
        interrupt_on_timeout=True,
        error_on_timeout=TIMEOUT_ERROR,
        iopub_timeout=60,
        allow_errors=True,
        on_cell_executed=on_cell_executed,
    )
    asyncio.run(run(client))
    observed.cells = {cell.id: cell for cell in client.nb.cells}
    observed.cells_executed = client.code_cells_executed
    observed.metadata = client.nb.metadata
    return observed


def test_every_kind_of_output_passes_through_process_message(observed):
    """kernels/client.py counts output there."""
    kinds = {message["msg_type"] for message in observed.messages}
    assert kinds >= {"stream", "execute_result", "error", "comm_open"}
    for message in observed.messages:
        assert isinstance(message["buffers"], list)


def test_process_message_can_drop_an_output(observed):
    """kernels/client.py does so past the limit."""
    assert observed.cells["dropped"].outputs == []


def test_process_message_can_change_an_output(observed):
    """kernels/client.py shortens results and errors past the limit."""
    (output,) = observed.cells["changed"].outputs
    assert output.data == {"text/plain": "changed"}


def test_the_hook_gets_each_cells_reply(observed):
    """kernels/client.py takes a failure from the reply if the cell shows none."""
    assert observed.replies["changed"]["status"] == "ok"
    assert observed.replies["fails"]["status"] == "error"
    assert observed.replies["fails"]["ename"] == "ValueError"


def test_a_timeout_interrupts_through_the_manager_and_reaches_the_hook(observed):
    """kernels/kernel.py overrides `interrupt_kernel`, and kernels/client.py notes the timeout."""
    assert observed.interrupts == 1
    assert observed.replies["slow"] == {**TIMEOUT_ERROR, "status": "error"}


def test_a_kernel_that_dies_raises_from_its_cell(observed):
    """kernels/client.py turns that into a failure of the notebook."""
    assert isinstance(observed.error_at_death, DeadKernelError)


def test_the_client_counts_the_cells_that_it_runs(observed):
    """kernels/client.py numbers the cells by `code_cells_executed`."""
    assert observed.cells_executed == len(observed.cells)


def test_widgets_state_is_put_in_the_metadata_on_request(observed):
    """kernels/client.py calls `set_widgets_metadata`."""
    assert "IntSliderModel" in str(observed.metadata["widgets"])


def test_importing_nbformat_loads_rfc3987_syntax_unless_it_is_blocked():
    """kernels/nursery.py blocks it. If it is not loaded in any case, the block can go."""
    validates = """
import nbformat
nbformat.validate(nbformat.v4.new_notebook())
print(sys.modules.get('rfc3987_syntax') is not None)
"""

    def is_loaded(first):
        code = f"import sys\n{first}\n{validates}"
        return shell(sys.executable, "-c", code, env={"PYTHONPATH": users_python_path()}).stdout

    assert is_loaded(first="") == "True\n"
    assert is_loaded(first="sys.modules['rfc3987_syntax'] = None") == "False\n"


def test_one_call_fills_the_cache_that_transformers_loads_models_with(monkeypatch):
    """kernels/nursery.py makes that call ahead, and would hide its failure."""
    from transformers import conversion_mapping, modeling_utils

    monkeypatch.setattr(conversion_mapping, "_checkpoint_conversion_mapping_cache", None)
    conversion_mapping.get_checkpoint_conversion_mapping("")
    assert conversion_mapping._checkpoint_conversion_mapping_cache
    assert modeling_utils.get_model_conversion_mapping.__module__ == conversion_mapping.__name__


def test_an_editable_install_by_setuptools_is_found_by_its_finder(tmp_path, monkeypatch):
    """sandbox/view.py reads `MAPPING` in modules whose names have `__editable__`."""
    from setuptools.command import editable_wheel

    assert "__editable__.{self.name}.finder" in inspect.getsource(editable_wheel)
    package = tmp_path / "project"
    package.mkdir()
    finder = ModuleType("__editable___project_finder")
    exec(editable_wheel._finder_template("project", {"project": str(package)}, {}), vars(finder))
    assert str(package) not in view.readable_paths([])

    monkeypatch.setitem(sys.modules, finder.__name__, finder)
    assert str(package) in view.readable_paths([])


def test_nbgrader_clears_hidden_tests_from_one_cell_in_place():
    """plugin/feedback.py calls `preprocess_cell` without a notebook or resources."""
    remover = ClearHiddenTests()
    source = f"shown\n### {remover.begin_test_delimeter}\nsecret\n### END HIDDEN TESTS"
    cell = new_code_cell(source, metadata={"nbgrader": {"grade": True}})
    remover.preprocess_cell(cell, resources={}, cell_index=0)
    assert cell.source == "shown"
