"""Running the commands that users run."""

import os
import re
import shutil
import subprocess
import time
from contextlib import suppress

import nbformat
import psutil
import pytest
from click.testing import CliRunner

from labproof.cli import main
from labproof.system.environments import environment, installed


def labproof(*arguments):
    """In this process, for speed. A traceback fails the test."""
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def shell(*arguments, cwd=None, status=0, env=None, timeout=900):
    result = subprocess.run(
        list(map(str, arguments)),
        cwd=cwd,
        env=os.environ | (env or {}),
        text=True,
        capture_output=True,
        timeout=timeout,
    )
    assert status is None or result.returncode == status, result.stdout + result.stderr
    return result


def lacking(what):
    (pytest.fail if os.environ.get("LABPROOF_NO_SKIPS") else pytest.skip)(f"needs {what}")


def program(name):
    return shutil.which(name) or lacking(f"the program {name}")


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def run_lab(lab, out="labproof-out", **parameters):
    """The proof and all that the notebook printed."""
    given = [
        word for pair in ({"student": "solution"} | parameters).items() for word in ("-p", *pair)
    ]
    result = labproof("run", lab, *given, "--out", out)
    assert result.exit_code == 0, result.stderr
    return result.stdout, printed(f"{out}/{lab}.ipynb")


def printed(path):
    cells = nbformat.read(path, as_version=4).cells
    return "".join(out.get("text", "") for cell in cells for out in cell.get("outputs", []))


def figures_after(words, text):
    return [float(number) for number in re.findall(rf"{words} ([\d.e+-]+\d)", text)]


def conda_environment(name):
    if not (installed(name) or any(map(shutil.which, ("micromamba", "mamba", "conda")))):
        lacking("micromamba, mamba or conda")
    return environment(name)


def living(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found += [process] * (process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return found


def kill_tree(pid):
    """Not SIGTERM: jupyter_server can hang on it while it is still busy starting."""
    for process in [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
