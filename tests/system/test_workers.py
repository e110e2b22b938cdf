"""Workers: what reaches them from a notebook, prompt errors, and no process left behind."""

import importlib
import os
import random
import shlex
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import nbclient
import psutil
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from labproof.errors import LabproofError
from labproof.labs.setup import LAB
from labproof.lesson import drawn_array
from labproof.proof.identity import Identity
from labproof.sites.tpu import Tpu
from labproof.system import workers
from labproof.system.processes import Command
from labproof.system.workers import Call, local_python, python_arguments, results_of
from support.commands import living, wait_until


def work(fate):
    """Wait until three workers have started, and then meet this fate."""
    Path(f"pid-{os.getpid()}").touch()
    while len(list(Path().glob("pid-*"))) < 3:
        time.sleep(0.01)
    if fate == "raises":
        raise ValueError("a bad shape")
    if fate == "dies":
        os.kill(os.getpid(), signal.SIGKILL)
    if fate == "waits":
        time.sleep(600)
    print("hello")
    return fate


def worker(fate):
    return Command(f"worker {fate}", local_python(Call(work, {"fate": fate})))


def surviving_workers():
    pids = [int(path.name.removeprefix("pid-")) for path in Path().glob("pid-*")]
    return [pid for pid in pids if psutil.pid_exists(pid)]


def result_of(call, python=(sys.executable, "-P"), **options):
    (result,) = results_of([Command("worker", [*python, *python_arguments(call, **options)])])
    return result


def test_results_and_labelled_output(capsys):
    assert results_of([worker(fate) for fate in ("a", "it's", "é\n")]) == ["a", "it's", "é\n"]
    assert "[worker it's] hello" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("fate", "message"),
    [
        ("raises", "(?s)worker raises failed with exit status 1.*a bad shape"),
        ("dies", "worker dies was killed by SIGKILL"),
    ],
)
def test_one_that_dies_stops_the_rest(fate, message):
    with pytest.raises(LabproofError, match=message):
        results_of([worker("waits"), worker(fate), worker("waits")])
    assert not surviving_workers()


def test_one_that_never_starts():
    with pytest.raises(LabproofError, match="worker 3 did not start within 1 s"):
        results_of([Command("worker 3", ["sleep", "600"]), worker("waits")], start_seconds=1)
    assert not surviving_workers()


CELLS = {
    "setup": """
from labproof.system.processes import Command
from labproof.system.workers import Call, local_python, results_of

def on_a_worker(function):
    print(results_of([Command("worker", local_python(Call(function)))]))
""",
    "definitions": """
from fractions import Fraction
import own_file

SIDE = 3

def square(number):
    return number * number

def area():
    return [str(Fraction(square(SIDE), 2)), own_file.unit()]

def mistaken():
    return SIDE / (SIDE - 3)  # a line of the student's
""",
    "area": "on_a_worker(area)",
    "mistaken": "on_a_worker(mistaken)",
}


@pytest.fixture(scope="module")
def notebook_outputs(tmp_path_factory):
    """The outputs of each of `CELLS`, run in a real kernel."""
    folder = tmp_path_factory.mktemp("notebook")
    (folder / "own_file.py").write_text("def unit():\n    return 'cm'\n")
    notebook = new_notebook(cells=[new_code_cell(source) for source in CELLS.values()])
    resources = {"metadata": {"path": folder}}
    nbclient.NotebookClient(notebook, allow_errors=True, resources=resources).execute()
    return {name: cell.outputs for name, cell in zip(CELLS, notebook.cells, strict=True)}


def test_a_notebooks_import_global_helper_and_own_file_reach_the_worker(notebook_outputs):
    printed = "".join(output.get("text", "") for output in notebook_outputs["area"])
    assert printed == "[['9/2', 'cm']]\n", notebook_outputs["area"]


def test_a_workers_traceback_shows_the_students_line(notebook_outputs):
    error = notebook_outputs["mistaken"][-1]
    assert "return SIDE / (SIDE - 3)  # a line of the student's" in error.evalue
    assert "ZeroDivisionError" in error.evalue


def uses_names_that_it_lacks():
    return [LAYERS, math.floor(2.5)]  # noqa: F821


def test_a_fallback_name_is_found_if_the_notebook_lacks_it():
    assert result_of(Call(uses_names_that_it_lacks, fallback_names={"LAYERS": 12})) == [12, 2]
    with pytest.raises(LabproofError, match="NameError: name 'LAYERS'"):
        result_of(Call(uses_names_that_it_lacks))


def test_the_notebooks_own_name_comes_before_a_fallback():
    assert result_of(Call(lambda: len(CELLS), fallback_names={"CELLS": [], "len": None})) == 4


def test_a_large_value_is_refused_before_any_worker_starts():
    def with_noise(kib):
        noise = random.Random(0).randbytes(kib * 1024)
        return Call(lambda: len(noise))

    assert result_of(with_noise(80)) == 80 * 1024
    with pytest.raises(LabproofError, match=r"takes 1\d\d KiB.*inside the function"):
        python_arguments(with_noise(100))


def test_the_largest_payload_fits_in_the_one_argument_that_gcloud_takes():
    *program, _ = python_arguments(Call(work))
    largest = "x" * workers._MAX_PAYLOAD_KIB * 1024
    words = Tpu("mine", "a-zone").ssh(0, shlex.join([*program, largest]))
    assert max(len(word.encode()) for word in words) < 127 * 1024


def test_a_worker_on_this_machine_can_use_any_part_of_labproof():
    who = Identity("ada")
    assert result_of(Call(lambda: LAB.draw(who))) == LAB.draw(who)


def test_what_a_function_uses_of_labproof_can_be_sent_along():
    def draw_and_list_labproofs_modules():
        return drawn_array("seed", 2).tolist(), [name for name in sys.modules if "labproof" in name]

    numbers = drawn_array("seed", 2).tolist()
    assert result_of(Call(draw_and_list_labproofs_modules, sends_labproof=True)) == [numbers, []]
    _, imported = result_of(Call(draw_and_list_labproofs_modules))
    assert "labproof" in imported


def test_a_value_that_cannot_be_pickled_is_named():
    lock = threading.Lock()
    with pytest.raises(LabproofError, match=r"cannot be sent to a worker .*_thread\.lock"):
        python_arguments(Call(lambda: lock.locked()))


def test_a_worker_with_another_python_says_what_to_do(monkeypatch):
    call = Call(lambda: "ran")
    assert result_of(call) == "ran"
    monkeypatch.setattr(workers, "python_version", lambda: "3.99")
    with pytest.raises(LabproofError, match=r"the notebook has Python 3\.99\. Set it up again\."):
        result_of(call, remedy="Set it up again.")


def test_a_worker_without_cloudpickle_says_what_to_do():
    without_packages = (sys.executable, "-S")
    with pytest.raises(LabproofError, match=r"lacks cloudpickle\. Set it up again\."):
        result_of(Call(lambda: "ran"), without_packages, remedy="Set it up again.")


def test_a_worker_names_a_package_that_it_lacks(monkeypatch):
    Path("elsewhere").mkdir()
    Path("elsewhere/only_on_the_laptop.py").write_text("VALUE = 1\n")
    monkeypatch.syspath_prepend("elsewhere")
    package = importlib.import_module("only_on_the_laptop")
    with pytest.raises(LabproofError, match="uses only_on_the_laptop, which this worker lacks"):
        result_of(Call(lambda: package.VALUE))


ENDLESS_INNET = """
from labproof.labs.innet.experiments import Setting, run_on_network

run_on_network(Setting("server", "1", 64, link_mbps=1))
"""
# As in the first release's notebook, the function finds `time` only on the worker.
ENDLESS_SPLIT = """
from labproof.labs.split.group import Group

def stuck(model, rank, world):
    open("in-the-split", "w").close()
    time.sleep(600)

Group("cpu", 2).run({"stuck": stuck}, rows=[])
"""
# A test runner's children may be born deaf to Ctrl-C.
HEAR_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"


@pytest.mark.parametrize(
    ("code", "processes", "mark", "ending"),
    [
        pytest.param(ENDLESS_INNET, 6, None, signal.SIGINT, id="innet interrupted"),
        pytest.param(ENDLESS_INNET, 6, None, signal.SIGKILL, id="innet killed"),
        pytest.param(ENDLESS_SPLIT, 2, "in-the-split", signal.SIGINT, id="split interrupted"),
    ],
)
def test_nothing_outlives_an_interrupted_or_killed_notebook(code, processes, mark, ending):
    words = [sys.executable, "-c", HEAR_CTRL_C + code]
    with subprocess.Popen(words, stderr=subprocess.DEVNULL) as kernel:

        def children():
            return psutil.Process(kernel.pid).children(recursive=True)

        wait_until(lambda: len(children()) == processes)
        if mark:
            wait_until(Path(mark).exists)
        started = children()
        addresses = {link.laddr.ip for child in started for link in child.net_connections()}
        kernel.send_signal(ending)
    assert addresses == {"127.0.0.1"}
    wait_until(lambda: not living(started), seconds=20)
