"""Running the commands that users run."""

import os
import shutil
import subprocess
import time

import pytest
from click.testing import CliRunner

from labproof.cli import main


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
