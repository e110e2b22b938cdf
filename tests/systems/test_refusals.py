"""What Windows cannot do ends in one line that names WSL."""

import sys
from pathlib import Path

import pytest

from support.commands import shell
from support.systems import without_unix_env

ADVICE = "On Windows, use WSL"


@pytest.mark.parametrize(
    "command",
    [
        "cluster up",
        "cluster down",
        "connect practice",
        "prepare practice",
        "run setup --site practice",
        "install groqflow",
        "tpu run local -- true",
        "tpu tmux local",
        "demo",
    ],
)
def test_a_command_that_needs_unix(command):
    result = shell("labproof", *command.split(), env=without_unix_env(), status=2)
    (line,) = result.stderr.splitlines()
    assert ADVICE in line
    assert not list(Path().iterdir())


@pytest.mark.parametrize("lab", ["connect", pytest.param("groqflow", marks=pytest.mark.slow)])
def test_a_lab_that_needs_unix_stops_before_it_downloads_a_model(lab, tmp_path):
    no_models = {"HF_HUB_CACHE": str(tmp_path / "empty"), "HF_HUB_OFFLINE": "1"}
    result = shell("labproof", "run", lab, env=without_unix_env() | no_models, status=1)
    (line,) = [line for line in result.stderr.splitlines() if line.startswith("Error:")]
    assert ADVICE in line
    assert "Traceback" not in result.stderr


def test_grading():
    Path("submitted/ada/ps").mkdir(parents=True)
    Path("nbgrader_config.py").write_text(
        "from labproof.autograde import configure\nconfigure(get_config())\n"
    )
    command = [sys.executable, "-m", "nbgrader", "autograde", "ps"]
    result = shell(*command, env=without_unix_env(), status=1)
    assert f"Grading needs Linux or macOS. {ADVICE}" in result.stderr
    assert "Traceback" not in result.stderr


def test_a_jobs_script_can_still_be_read():
    command = ["labproof", "run", "della", "--site", "della:mig", "--dry-run"]
    assert shell(*command, env=without_unix_env()).stdout == shell(*command).stdout
