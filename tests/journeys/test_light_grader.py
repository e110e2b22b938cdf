"""`pip install ./autograder`, in real environments that hold nothing else."""

import io
import json
import re
import shutil
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from PIL import Image

from labproof import kit
from labproof.system.packages import KIT_ONLY
from support import groq_logs
from support.courses import OURS, Course, answer, check
from support.homework import solved
from support.installs import Environment, built_wheel, git_url
from support.proofs import stored
from support.released import assert_as_released, copy_of_the_course


@dataclass(frozen=True)
class Installed:
    environment: Environment
    wheel: Path
    times_nbgraders_size: float


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("light")
    environment = Environment.make(folder / "env")
    environment.install("nbgrader")
    nbgrader_alone = environment.size_on_disk()
    wheel = built_wheel("autograder", folder / "dist")
    environment.install(wheel)
    return Installed(environment, wheel, environment.size_on_disk() / nbgrader_alone)


@pytest.fixture(scope="module")
def light(installed):
    return installed.environment


def exported(environment, root):
    """Each row that has a submission, by assignment and student."""
    rows = json.loads(environment.run("labproof", "export", "--format", "json", cwd=root).stdout)
    return {(row["assignment"], row["student"]): row for row in rows if row["status"] != "missing"}


def quickstart_scores(environment):
    """The automatic scores of a right and a blank submission to `nbgrader quickstart`'s course."""
    environment.run("nbgrader", "quickstart", "course")
    course = Course(Path("course").absolute(), "ps1")
    with open("course/nbgrader_config.py", "a") as config:
        config.write(f"\n{OURS}")
    environment.run("nbgrader", "generate_assignment", "ps1", cwd="course")
    shutil.copytree("course/source/ps1", course.folder("right"))
    shutil.copytree("course/release/ps1", course.folder("blank"))
    log = environment.run("nbgrader", "autograde", "ps1", cwd="course").stderr
    assert "Summary: 2 graded" in log
    environment.run("nbgrader", "generate_feedback", "ps1", cwd="course")
    assert (course.folder("right", "feedback") / "problem1.html").is_file()
    return {
        student: sum(score or 0 for score in cells.values())
        for student, cells in course.rows().items()
    }


def assert_says_what_to_install(text, environment, requirement):
    command = f"{environment.python} -m pip install"
    lines = [line for line in text.splitlines() if command in line]
    assert len(lines) == 1, text
    assert requirement in lines[0]
    assert "Traceback" not in text


def test_from_a_wheel_it_grades_the_quickstart_course(light):
    assert quickstart_scores(light) == {"right": 3, "blank": 0}


@pytest.mark.slow
def test_from_a_git_url_it_grades_the_quickstart_course(tmp_path):
    environment = Environment.make(tmp_path / "env")
    environment.install(git_url("autograder"))
    assert quickstart_scores(environment) == {"right": 3, "blank": 0}


def test_it_is_little_larger_than_nbgrader(installed):
    assert 1 < installed.times_nbgraders_size <= 1.3


def test_it_has_none_of_the_labs_packages(light):
    program = "import sys, importlib.util as u; print(*filter(u.find_spec, sys.argv[1:]))"
    assert light.run("python", "-c", program, "numpy", *KIT_ONLY).stdout.split() == ["numpy"]


def test_its_wheel_has_all_the_code_of_the_whole_kits(installed):
    def files(wheel):
        return {name for name in zipfile.ZipFile(wheel).namelist() if name.startswith("labproof/")}

    light, whole = files(installed.wheel), files(built_wheel(".", "dist"))
    assert light - whole == {"labproof/material/LICENSE"}
    unread = r"labproof/material/(course/(?!sites/).*|notebooks/.*\.py|assignments/.*\.(py|json))"
    assert whole - light == {name for name in whole if re.fullmatch(unread, name)}


def test_its_practice_homework_is_the_whole_kits(light):
    fill = "from pathlib import Path; from labproof.student.workspace import *; fill_workspace(Path('work'))"
    light.run("python", "-c", fill)
    given = {path.name for path in (kit.ASSIGNMENTS / "jobs").glob("*.*")}
    assert {path.name for path in Path("work/homework/jobs").iterdir()} == given


def test_a_released_course_exports_as_it_did(light, tmp_path):
    printed = light.run("labproof", "export", cwd=copy_of_the_course(tmp_path)).stdout
    assert_as_released(printed, "csv")


def picture_as(kind):
    content = io.BytesIO()
    Image.new("RGB", (400, 300), "white").save(content, kind)
    return content.getvalue()


@pytest.fixture(scope="module")
def kits_course(light, tmp_path_factory):
    root = tmp_path_factory.mktemp("kit") / "course"
    light.run("labproof", "init", root)
    jobs, minilm, tpu = (
        Course(root, name, f"{name}-homework") for name in ("jobs", "minilm", "tpu")
    )
    jobs.submit("solution", solved(jobs))
    jobs.submit("solution", stored("connect"), "proof.txt")
    jobs.submit("blank", jobs.handout())
    for student, kind in (("picture", "png"), ("pdf", "pdf")):
        jobs.submit(student, solved(jobs))
        jobs.submit(student, picture_as(kind), f"proof.{kind}")
    minilm.submit("solution", stored("minilm"), "proof.txt")
    minilm.submit("notebook", solved(minilm))
    minilm.submit("log", groq_logs.run(2003.81), "run.log")
    for student in ("log-and-picture", "copied-log"):
        minilm.submit(student, groq_logs.run(1987.65), "run.log")
    minilm.submit("log-and-picture", picture_as("png"), "desk.png")
    tpu.submit("solution", stored("tpu"), "proof.txt")
    light.run("nbgrader", "autograde", "*", cwd=root, status=1)
    return root


@pytest.fixture(scope="module")
def rows(light, kits_course):
    return exported(light, kits_course)


@pytest.mark.parametrize(
    ("assignment", "student", "score"),
    [("jobs", "solution", 44), ("jobs", "blank", 0), ("minilm", "log", 4)],
)
def test_what_needs_no_model_is_graded(rows, assignment, student, score):
    row = rows[assignment, student]
    assert (row["status"], row["score"]) == ("graded", score)


@pytest.mark.parametrize(
    ("assignment", "student", "status", "requirement"),
    [
        ("minilm", "solution", "error", "torch==2.13.*"),
        ("minilm", "notebook", "error", "torch==2.13.*"),
        ("tpu", "solution", "error", "jax>="),
        ("jobs", "picture", "review", "rapidocr"),
        ("jobs", "pdf", "review", "pypdfium2"),
    ],
)
def test_what_needs_more_has_no_score(light, rows, assignment, student, status, requirement):
    row = rows[assignment, student]
    assert (row["status"], row["score"]) == (status, None)
    assert_says_what_to_install("\n".join(row["reasons"]), light, requirement)


def test_an_unread_picture_does_not_hide_a_copy_of_the_log_beside_it(rows):
    assert rows["minilm", "copied-log"]["reasons"][0] == "Another submission shows the same run."


def test_the_report_is_written_without_figures(light, kits_course):
    result = light.run("labproof", "report", cwd=kits_course)
    assert_says_what_to_install(result.stdout + result.stderr, light, "matplotlib")
    assert "verified" in (kits_course / "report.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "status", "requirement"),
    [
        (["demo"], 2, "torch"),
        (["download", "minilm"], 2, "huggingface-hub"),
        (["run", "setup"], 2, "papermill"),
        (["doctor"], 1, "torch"),
        (["check", "proof.txt", "--assignment", "minilm", "--student", "solution"], 2, "torch"),
    ],
    ids=["demo", "download", "run", "doctor", "check"],
)
def test_a_command_that_needs_more_says_so(light, arguments, status, requirement):
    Path("proof.txt").write_text(stored("minilm"))
    result = light.run("labproof", *arguments, status=status)
    assert_says_what_to_install(result.stdout + result.stderr, light, requirement)


@pytest.fixture(scope="module")
def own_rows(light, tmp_path_factory):
    cells = [answer("code", "x = 1"), check("test", "assert x == 1", 1)]
    course = Course.make(tmp_path_factory.mktemp("own") / "course", cells)
    for student, code in {
        "uses-torch": "import torch\nx = 1",
        "right-anyway": "x = 1\nimport torch",
        "mistyped": "import troch\nx = 1",
        "fetches-a-model": "from labproof.labs.minilm import MODEL\nMODEL.fetch()\nx = 1",
        "plots": "raise ImportError('matplotlib is required for plotting')",  # as pandas says it
        "own-advice": "class MissingPackage(Exception): pass\nraise MissingPackage('pip install mine')",
    }.items():
        course.submit(student, course.handout(code=code))
    light.run("nbgrader", "autograde", "ps", cwd=course.root, status=1)
    return exported(light, course.root)


@pytest.mark.parametrize(
    ("student", "status", "score"),
    [
        ("uses-torch", "error", None),
        ("fetches-a-model", "error", None),
        ("plots", "error", None),
        ("right-anyway", "graded", 1),
        ("mistyped", "graded", 0),
        ("own-advice", "graded", 0),
    ],
)
def test_a_package_that_the_grader_lacks_costs_no_points(own_rows, student, status, score):
    row = own_rows["ps", student]
    assert (row["status"], row["score"]) == (status, score)
