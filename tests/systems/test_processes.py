"""Starting and stopping processes, and replacing a file, without Unix."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from labproof import files
from labproof.system import packages
from support.commands import living, shell, wait_until
from support.sites import notebook
from support.systems import without_unix_env

LARGE_CALL = """
import random
from labproof.system.processes import Command
from labproof.system.workers import Call, local_python, results_of

noise = random.randbytes(80_000)

def work():
    print("\\u732b")
    return len(noise)

print(results_of([Command("worker", local_python(Call(work)))]))
"""
# As a notebook's kernel does, whatever the system's encoding is.
PRINT_IN_UTF_8 = "import sys; sys.stdout.reconfigure(encoding='utf-8')\n"


def test_a_worker_gets_more_than_a_command_line_holds_and_prints_any_character(tmp_path):
    env = without_unix_env() | {"TMPDIR": str(tmp_path)}
    result = shell(sys.executable, "-c", PRINT_IN_UTF_8 + LARGE_CALL, env=env)
    assert result.stdout == "[worker] 猫\n[80000]\n"
    assert not list(tmp_path.iterdir())


ENDLESS_INNET = """
import time
from pathlib import Path
from labproof.labs.innet.experiments import Setting, run_on_network

def stuck(*arguments):
    Path("at-work").touch()
    time.sleep(600)

run_on_network(Setting("ring", "1", workers=2), ring_allreduce=stuck)
"""
ENDLESS_CELL = """
import subprocess, sys, time
subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
open("at-work", "w").close()
time.sleep(600)
"""


@pytest.mark.parametrize(
    ("command", "ending"),
    [
        pytest.param([sys.executable, "-c", ENDLESS_INNET], signal.SIGKILL, id="innet killed"),
        pytest.param(["labproof", "run", "mine.ipynb"], signal.SIGINT, id="run interrupted"),
    ],
)
def test_no_process_is_left_behind(command, ending):
    notebook("mine", ENDLESS_CELL)
    with subprocess.Popen(command, env=os.environ | without_unix_env()) as process:
        wait_until(lambda: Path("at-work").exists() or process.poll() is not None)
        assert process.poll() is None
        started = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(ending)
    assert len(started) >= 2
    wait_until(lambda: not living(started), seconds=20)


def test_a_file_is_replaced_once_another_program_has_let_go_of_it(monkeypatch):
    refusals = [PermissionError(), PermissionError()]

    def replace(source, target):
        if refusals:
            raise refusals.pop()
        os.replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace)
        patch.setattr(sys, "platform", "win32")
        files.write_atomically(Path("file"), "whole")
    assert Path("file").read_text() == "whole"


def test_the_command_that_adds_a_package_is_quoted_for_cmd(monkeypatch):
    monkeypatch.setitem(sys.modules, "gguf", None)
    monkeypatch.setattr(packages, "is_windows", lambda: True)
    monkeypatch.setattr(sys, "executable", r"C:\kit\python.exe")
    message = str(packages.missing_package("gguf"))
    assert message.endswith(r'Add it: C:\kit\python.exe -m pip install "gguf>=0.17"')
