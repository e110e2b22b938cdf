"""The course commands, each in a process that cannot import what the light grader lacks."""

import subprocess
import sys
from pathlib import Path

import pytest

from labproof.course.create import create_course
from labproof.system.packages import KIT_ONLY
from support.commands import shell
from support.released import RELEASED, assert_as_released, copy_of_the_course
from support.review_page import Screen, settled_page

LIGHT_LABPROOF = (
    sys.executable,
    "-c",
    f"import sys; sys.modules.update(dict.fromkeys({[*KIT_ONLY, 'lxml']}))\n"
    "from labproof.cli import main; main()",
)
PROOF = RELEASED / "course/submitted/solution/jobs/proof.txt"


def light(*arguments, **options):
    return shell(*LIGHT_LABPROOF, *arguments, **options)


@pytest.fixture
def course(tmp_path):
    return copy_of_the_course(tmp_path)


def test_init():
    light("init", "course")
    assert Path("course/release/minilm/minilm-homework.ipynb").is_file()


def test_new_and_then_update(course):
    light("new", "norms", cwd=course)
    assert "norms: no due date" in light("update", cwd=course).stdout


def test_a_text_homework_needs_jupytext_only_to_be_built():
    create_course(Path("course").absolute(), only="jobs")
    light("update", cwd="course")
    with open("course/source/jobs/private/jobs-homework.py", "a") as text:
        text.write("\n# %%\nedited = True\n")
    for command in (["update"], ["try", "jobs"], ["new", "sums", "--homework"]):
        (line,) = light(*command, cwd="course", status=2).stderr.splitlines()
        assert "This needs jupytext" in line
    assert not Path("course/source/sums").exists()


def test_extend(course):
    result = light("extend", "innet", "mistaken", "2027-03-01", cwd=course)
    assert "mistaken has until 2027-03-01" in result.stdout


def test_collect(course, tmp_path):
    Path("download").mkdir()
    Path("download/same1.txt").write_text("work")
    assert "1 collected" in light("collect", "jobs", tmp_path / "download", cwd=course).stdout


def test_export(course):
    assert_as_released(light("export", "--format", "json", cwd=course).stdout, "json")


def test_report(course):
    assert "This needs matplotlib" in light("report", cwd=course).stderr
    assert "By backend: lines a second" in (course / "report.html").read_text()


def test_review(course):
    command = [*LIGHT_LABPROOF, "review", "minilm", "--no-browser"]
    with subprocess.Popen(command, cwd=course, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[-1]
            assert "same2" in settled_page(address).text
            screen = Screen(address, "labproof-minilm", "minilm-homework")
            assert "The same run as: same1" in screen.open(names=True)["html"]
        finally:
            server.terminate()


def test_similar(course):
    assert "solution and the course solution" in light("similar", "innet", cwd=course).stdout


def test_check():
    result = light("check", PROOF, "--assignment", "jobs", "--student", "solution")
    assert result.stdout.startswith("verified")


def test_lab_and_then_pack():
    light("lab", "work", "--version")
    assert "labs/innet.ipynb" in Path("work/start.ipynb").read_text()
    Path("work/homework/jobs/proof.txt").write_text(PROOF.read_text())
    assert "verified" in light("pack", "jobs", "--student", "solution", cwd="work").stdout


def test_the_demo_says_what_to_add_before_it_makes_anything():
    (line,) = light("demo", status=2).stderr.splitlines()
    for package in ("torch", "matplotlib", "papermill"):
        assert package in line.partition("pip install")[2]
    assert list(Path.cwd().iterdir()) == []
