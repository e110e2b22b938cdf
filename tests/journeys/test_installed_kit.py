"""Installed outside the checkout, the whole kit runs the demo and opens the labs."""

import json
import site
import sys
import urllib.request
from pathlib import Path

import pytest

from support.browser import jupyterlab
from support.installs import Environment, built_wheel, git_url

OUTCOMES = {
    "honest1": ("graded", 44, "The recomputation agrees."),
    "dummy1": ("graded", 36, "The proof is for the dummy input."),
    "copied1": ("graded", 36, "The proof is for another student id."),
    "edited1": ("graded", 36, "The outputs are not what the model gives for these inputs."),
    "invented1": ("graded", 36, "The outputs are not what the model gives for these inputs."),
    "absent1": ("missing", None, "Nothing was handed in."),
}


def with_borrowed_dependencies(folder, source):
    """They would take minutes to install again. test_dependencies.py checks that all are declared."""
    environment = Environment.make(folder)
    environment.install("--no-deps", source)
    # The editable labproof is not borrowed with them: a .pth file's own are not followed.
    (environment.packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    (folder / "share").symlink_to(Path(sys.prefix, "share"))
    # nbgrader runs this one by name.
    (folder / "bin/alembic").symlink_to(Path(sys.prefix, "bin/alembic"))
    found = environment.run("python", "-c", "from labproof import kit; print(kit.ROOT)").stdout
    assert Path(found.strip()).is_relative_to(environment.packages.resolve())
    return environment


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    return with_borrowed_dependencies(folder / "env", built_wheel(".", folder / "dist"))


def outcomes(environment, course):
    rows = json.loads(environment.run("labproof", "export", "--format", "json", cwd=course).stdout)
    return {row["student"]: (row["status"], row["score"], row["reasons"][0]) for row in rows}


def test_the_demo_from_a_wheel(from_wheel):
    table = from_wheel.run("labproof", "demo").stdout
    assert outcomes(from_wheel, "labproof-demo") == OUTCOMES
    assert [reason for *_, reason in OUTCOMES.values() if reason not in table] == []
    assert "leave the written question blank" in table
    assert Path("labproof-demo/feedback/honest1/minilm/minilm-homework.html").is_file()


@pytest.mark.slow
def test_the_demo_from_a_git_url(tmp_path):
    environment = with_borrowed_dependencies(tmp_path / "env", git_url("."))
    environment.run("labproof", "demo", "course", "--students", 1)
    assert outcomes(environment, "course") == {"honest1": OUTCOMES["honest1"]}


def test_the_labs_open(from_wheel, tmp_path):
    command = from_wheel.folder / "bin/labproof"
    with jupyterlab(tmp_path / "work", tmp_path, command=command) as address:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert len(json.load(direct.open(address("api/contents/labs")))["content"]) == 8
        assert b"labs/innet.ipynb" in direct.open(address("api/contents/start.ipynb")).read()


def test_the_site_profiles_and_templates_are_there(from_wheel):
    script = from_wheel.run("labproof", "run", "tpu", "--site", "della", "--dry-run").stdout
    assert "#SBATCH" in script


@pytest.mark.slow
@pytest.mark.parametrize("way", ["wheel", "git"])
def test_the_demo_in_an_environment_that_borrows_nothing(way, tmp_path):
    environment = Environment.make(tmp_path / "env")
    environment.install(built_wheel(".", "dist") if way == "wheel" else git_url("."))
    environment.run("labproof", "demo", "course")
    assert outcomes(environment, "course") == OUTCOMES
