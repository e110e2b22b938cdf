"""Our own client leaves in a notebook the outputs that nbclient would, early and late in a class."""

import subprocess
import sys
from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell

from labproof.autograde.kernels import nursery
from support.courses import Course, answer, check

SHOWN = [
    "print('out')\n'result'",
    "import sys\nprint('err', file=sys.stderr)",
    "from IPython.display import clear_output\nhandle = display('before', display_id=True)",
    "handle.update('after')",
    "print('gone', flush=True)\nclear_output()\nprint('kept')",
    "print('stays', flush=True)\nclear_output(wait=True)",
    "import ipywidgets\nbox = ipywidgets.Output()\nwith box:\n    print('boxed')\nprint('open')",
    "",
    "import json\njson.loads('{')",
    "input()",
    "import wave\n%reset -f --aggressive\nimport sys\n'wave' in sys.modules, 'json' in sys.modules",
]
# The last of them is graded after the nursery has prepared itself for a large class.
STUDENTS = [f"s{number:02}" for number in range(nursery._RUNS_OF_A_SMALL_JOB + 6)]


@pytest.fixture(scope="module")
def courses(tmp_path_factory):
    cells = [answer("code", "x = 1"), check("test", "assert x == 1", 1)]
    stock = Course.make(tmp_path_factory.mktemp("stock"), cells, grader="")
    ours = Course.make(tmp_path_factory.mktemp("ours"), cells)
    showing = stock.handout(code="x = 1")
    showing.cells += [new_code_cell(source) for source in SHOWN[:-1]]
    showing.cells.append(new_code_cell("print('skipped')", metadata={"tags": ["skip-execution"]}))
    showing.cells.append(new_code_cell(SHOWN[-1]))
    stock.submit(STUDENTS[0], showing)
    for student in STUDENTS:
        is_compared = student in (STUDENTS[0], STUDENTS[-1])
        ours.submit(student, showing if is_compared else ours.handout(code="x = 1"))
    stock.autograde()
    ours.autograde()
    return stock, ours


def outputs(course, student):
    """Each cell's count and outputs, without the list of modules that a reset has removed."""
    cells = [cell for cell in course.autograded(student).cells if cell.cell_type == "code"]
    cells[-1].outputs = [each for each in cells[-1].outputs if each.output_type != "stream"]
    return [(cell.execution_count, _with_full_paths(repr(cell.outputs))) for cell in cells]


def _with_full_paths(text):
    """A traceback shortens the home folder, which is another in the sandbox."""
    return text.replace("~/", f"{Path.home()}/")


@pytest.mark.parametrize("student", [STUDENTS[0], STUDENTS[-1]])
def test_each_cell_has_stocks_outputs(courses, student):
    stock, ours = courses
    expected = outputs(stock, STUDENTS[0])
    assert "'after'" in expected[4][1] and "(False, True)" in expected[-1][1]
    assert outputs(ours, student) == expected


def test_what_an_output_widget_took_is_in_its_state(courses):
    _, ours = courses
    assert "boxed" in str(ours.autograded(STUDENTS[0]).metadata.widgets)


def test_a_client_that_has_become_garbage_holds_nothing_up():
    code = """
import gc
from labproof.autograde.kernels.channels import Channels
from labproof.autograde.kernels.kernel import ChildKernel

nowhere = {"transport": "ipc", "ip": "nowhere", "shell_port": 1, "iopub_port": 2, "key": "k"}
Channels(ChildKernel(None, True, nowhere)).run_silently("never delivered")
gc.collect()
print("collected", flush=True)
import os; os._exit(0)
"""
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=120)
    assert ended.stdout == b"collected\n", ended.stderr
