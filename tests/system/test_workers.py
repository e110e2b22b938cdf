"""Workers that wait on each other: prompt errors, and no process left behind."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from labproof.errors import LabproofError
from labproof.system.processes import Command
from labproof.system.workers import program, results_of
from support.commands import living, wait_until


def work(me):
    import os
    import time

    open(f"pid-{os.getpid()}", "w").close()
    while len([name for name in os.listdir() if name.startswith("pid-")]) < 3:
        time.sleep(0.01)
    if me == "raises":
        raise ValueError("a bad shape")
    if me == "dies":
        os.kill(os.getpid(), 9)
    time.sleep(600 if me == "waits" else 0)
    print("hello")
    return me


def worker(kind):
    return Command(
        f"worker {kind}", [sys.executable, "-c", program([work], "work(**arguments)", {"me": kind})]
    )


def left():
    return [path for path in Path().glob("pid-*") if psutil.pid_exists(int(path.name[4:]))]


def test_results_and_labelled_output(capsys):
    assert results_of([worker(kind) for kind in ("a", "it's", "é\n")]) == ["a", "it's", "é\n"]
    assert "[worker it's] hello" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("kind", "says"),
    [("raises", "(?s)failed with exit status 1.*a bad shape"), ("dies", "was killed by SIGKILL")],
)
def test_one_that_dies_stops_the_rest(kind, says):
    with pytest.raises(LabproofError, match=says.replace("failed", f"worker {kind} failed")):
        results_of([worker("waits"), worker(kind), worker("waits")])
    assert not left()


def test_one_that_never_starts():
    with pytest.raises(LabproofError, match="worker 3 did not start within 1 s"):
        results_of([Command("worker 3", ["sleep", "600"]), worker("waits")], start_seconds=1)
    assert not left()


PROGRAMS = {
    "innet": "from labproof.labs.innet.experiments import *\nrun_on_network(Setting('server', '1', 64, link_mbps=1))",
    "split": "from labproof.labs.split.group import Group\nimport stuck\nGroup('cpu', 2).run({'a': stuck.split}, rows=[])",
}


@pytest.mark.parametrize(
    ("lab", "count", "how"),
    [("innet", 6, signal.SIGINT), ("innet", 6, signal.SIGKILL), ("split", 2, signal.SIGINT)],
)
def test_nothing_outlives_an_interrupted_or_killed_notebook(lab, count, how):
    Path("stuck.py").write_text(
        "def split(*_):\n    open('in', 'w').close()\n    time.sleep(600)\n"
    )
    # A test runner's children may be born deaf to Ctrl-C.
    hearing = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    with subprocess.Popen(
        [sys.executable, "-c", hearing + PROGRAMS[lab]], stderr=subprocess.DEVNULL
    ) as kernel:
        children = lambda: psutil.Process(kernel.pid).children(recursive=True)  # noqa: E731
        wait_until(lambda: len(children()) == count and (lab != "split" or os.path.exists("in")))
        started = children()
        addresses = {c.laddr.ip for each in started for c in each.net_connections()}
        kernel.send_signal(how)
    assert addresses == {"127.0.0.1"}
    wait_until(lambda: not living(started), seconds=20)
