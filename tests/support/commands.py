"""Running the commands that users run."""

import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import nbformat
import psutil
import pytest
from click.testing import CliRunner

from labproof.cli import main
from labproof.system import process_tree
from labproof.system.environments import environment, installed

_QUICK_START = Path(__file__).parent / "quick_start"


def labproof(*arguments):
    """Run the command in this process, for speed, and return click's result.

    An exception that would reach a user as a traceback fails the test.
    """
    words = [str(argument) for argument in arguments]
    return CliRunner().invoke(main, words, catch_exceptions=False)


def shell(*arguments, cwd=None, status=0, env=None, timeout=900):
    """Run a program, check its exit status unless `status` is None, and return the result.

    `env` goes on top of this process's variables.
    """
    result = subprocess.run(
        [str(argument) for argument in arguments],
        cwd=cwd,
        env=os.environ | (env or {}),
        text=True,
        capture_output=True,
        timeout=timeout,
    )
    if status is not None:
        assert result.returncode == status, result.stdout + result.stderr
    return result


def python_path_with(folder):
    """Return the tests' PYTHONPATH with a folder put first."""
    return os.pathsep.join([str(folder), os.environ["PYTHONPATH"]])


def users_python_path():
    """Return PYTHONPATH without the folder that conftest.py adds to start programs faster."""
    folders = os.environ["PYTHONPATH"].split(os.pathsep)
    return os.pathsep.join(folder for folder in folders if Path(folder) != _QUICK_START)


def lacking(what):
    """Skip a test that needs something this machine lacks, or fail it where nothing may be skipped."""
    if os.environ.get("LABPROOF_NO_SKIPS"):
        pytest.fail(f"needs {what}")
    pytest.skip(f"needs {what}")


def program(name):
    """Return the path of a program that the test cannot do without."""
    path = shutil.which(name)
    if path is None:
        lacking(f"the program {name}")
    return path


def wait_until(condition, seconds=180):
    """Call `condition` until it gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while True:
        result = condition()
        if result:
            return result
        assert time.monotonic() < deadline, f"it did not happen within {seconds} s"
        time.sleep(0.05)


def run_lab(lab, out="labproof-out", **parameters):
    """Run a lab, and return its proof and all that its notebook printed."""
    options = []
    for name, value in {"student": "solution", **parameters}.items():
        options += ["-p", name, value]
    result = labproof("run", lab, *options, "--out", out)
    assert result.exit_code == 0, result.stderr
    return result.stdout, printed(f"{out}/{lab}.ipynb")


def printed(path):
    """Return all that the cells of a saved notebook printed."""
    cells = nbformat.read(path, as_version=4).cells
    return "".join(output.get("text", "") for cell in cells for output in cell.get("outputs", []))


def figures_after(words, text):
    """List the number that follows each match of the pattern `words` in the text."""
    return [float(number) for number in re.findall(rf"{words} ([\d.e+-]+\d)", text)]


def conda_environment(name):
    """Return one of the kit's environments, which is built if it is not there yet."""
    can_build = any(shutil.which(tool) for tool in ("micromamba", "mamba", "conda"))
    if not installed(name) and not can_build:
        lacking("micromamba, mamba or conda")
    return environment(name)


def living(processes):
    """List those of the processes that have not ended. A zombie has ended."""
    return [process for process in processes if _is_alive(process)]


def _is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def kill_tree(pid):
    """Stop a server with SIGKILL: jupyter_server can hang on SIGTERM while it is still starting."""
    process_tree.kill_tree(pid)
