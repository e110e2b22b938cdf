"""What the kernels, the sandbox and the feedback assume of other packages beyond their manuals.

When one fails after an upgrade, its docstring names the file to start in.
"""

import inspect
import re
import sys
from types import ModuleType

import stack_data
from ipykernel.ipkernel import IPythonKernel
from ipykernel.kernelapp import IPKernelApp
from IPython.core.shellapp import InteractiveShellApp
from nbclient import NotebookClient
from nbclient.output_widget import OutputWidget
from nbformat.v4 import new_code_cell
from nbgrader.preprocessors import ClearHiddenTests

from labproof.autograde.kernels import forked_ipython, tracebacks
from labproof.autograde.kernels.messages import HISTORY_IN_MEMORY
from labproof.autograde.sandbox import view
from support.commands import shell, users_python_path


def test_nbclient_does_nothing_for_a_cell_that_our_client_lacks():
    """kernels/client.py runs a cell itself, and leaves only its messages to nbclient."""
    source = inspect.getsource(NotebookClient.async_execute_cell)
    assert set(re.findall(r"(?:self|cell)\.(\w+) \+?= ", source)) == {
        "code_cells_executed",
        "outputs",
        "clear_before_next_output",
        "task_poll_for_reply",
    }
    assert NotebookClient.skip_cells_with_tag.default_value == "skip-execution"
    assert not NotebookClient.coalesce_streams.default_value


def test_an_output_widget_needs_only_a_session_and_a_way_to_send():
    """kernels/channels.py stands in for the kernel's client there."""
    used = re.findall(r"self\.kernel_client\.([\w.]+)", inspect.getsource(OutputWidget))
    assert set(used) == {"session.msg", "shell_channel.send"}


def test_the_usual_options_of_a_kernel_mean_what_we_take_them_to():
    """kernels/forked_ipython.py does not parse them."""
    options = ["-f", "/tmp/kernel.json", HISTORY_IN_MEMORY]
    parsed, taken = IPKernelApp(), IPKernelApp()
    parsed.parse_command_line(options)
    with forked_ipython._without_a_parser(taken, options):
        assert "parse_command_line" in vars(taken)
        taken.parse_command_line(options)
    for name in ("argv", "config", "cli_config", "extra_args", "connection_file"):
        assert getattr(taken, name) == getattr(parsed, name)


def test_a_new_kernel_reads_the_modules_only_for_its_two_lists():
    """kernels/forked_ipython.py hides them from these two meanwhile."""
    kernel, application = map(inspect.getsource, (IPythonKernel, InteractiveShellApp))
    assert re.findall(r"(\w+) = \W*[^=]*sys\.modules", kernel) == ["_kernel_modules"]
    assert re.findall(r"(\w+) = .*sys\.modules", application) == ["_sys_modules_keys"]
    assert (kernel + application).count("sys.modules") == 2


def test_a_sample_traceback_fills_the_cache_of_parsed_files():
    """kernels/nursery.py formats one ahead, and would hide its failure."""
    tracebacks.warm_up()
    parsed = vars(stack_data.Source)["__source_cache_with_lines"]
    assert tracebacks.__file__ in {file for file, _ in parsed}


def test_importing_nbformat_loads_rfc3987_syntax_unless_it_is_blocked():
    """system/slow_imports.py blocks it. If it is not loaded in any case, the block can go."""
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
