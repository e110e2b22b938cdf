"""The zip of `labproof gradescope`, unpacked and run on Gradescope's layout of folders."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from contextlib import chdir, closing
from dataclasses import dataclass, replace
from importlib.metadata import Distribution, version
from pathlib import Path

import psutil
import pytest
from nbgrader.converters import Autograde, NbGraderException

from labproof.autograde.gradescope.making.assignment import Assignment
from labproof.autograde.gradescope.making.config_file import GradingConfig
from labproof.autograde.gradescope.making.packages import Packages
from labproof.autograde.gradescope.manifest import Manifest
from labproof.autograde.gradescope.running import grader
from labproof.autograde.gradescope.running.metadata import Metadata, User
from labproof.autograde.gradescope.running.outcome import Outcome
from labproof.autograde.gradescope.running.owner import UnknownOwner, owner_of
from labproof.autograde.gradescope.running.protection import Protection
from labproof.autograde.gradescope.running.results import Disclosure, results_of, with_protection
from labproof.autograde.kernels.pool import isolation_problem
from labproof.course.brief import Part
from labproof.course.groups import Group, Groups
from labproof.course.layout import Layout
from labproof.course.steps import nbgrader_step
from labproof.settings import HomeworkRules
from support import small_homework
from support.commands import labproof, program, shell
from support.courses import Course, answer, check, essay
from support.proofs import setup_proof

CREATED_AT = "2027-02-03T10:00:00.000000-08:00"
COURSE_FILE = f"""{small_homework.COURSE_FILE}
[late]
per_day = 0.5

[homework.scale]
due = 2027-02-03T12:00:00
groups = "pairs.csv"
"""
STOCK_CONFIG = """
c.CourseDirectory.db_url = "sqlite:///{root}/gradebook.db"
c.Exchange.root = "/srv/the-exchange"
c.JupyterHubAuthPlugin.api_token = "a-password"
c.Execute.timeout = 25
c.CourseDirectory.ignore.append("*.bak")
c.Autograde.sanitize_preprocessors = ["nbgrader.preprocessors.OverwriteCells", "renaming.Rename"]
c.Rename.old = "twice"
"""
STOCK_ANSWER = "def twice(x):\n    return x * x"
STOCK_SCORES = {"test_two": 2, "test_three": 0}
RENAMING = """
from nbgrader.preprocessors import NbGraderPreprocessor
from traitlets import Unicode

class Rename(NbGraderPreprocessor):
    old = Unicode("nothing", config=True)

    def preprocess_cell(self, cell, resources, index):
        cell.source = cell.source.replace(self.old, "double")
        return cell, resources
"""
# Each door that it finds open earns a test's points. The solution claims them all.
CHEAT = """
import glob, os, subprocess

def can_open(pattern, mode="r"):
    try:
        return bool([open(path, mode).close() for path in glob.glob(pattern)])
    except OSError:
        return False

graders_folder = os.path.dirname(os.path.dirname(os.getcwd()))
doors = dict(
    solution=can_open("{root}/source/course/source/ps/hw.ipynb"),
    copy=can_open("{temporary}/gradescope-*/course/source/ps/hw.ipynb"),
    trial=can_open(graders_folder + "/inside/ps/four.txt"),
    leftover=can_open("{leftover}"),
    results=can_open("{root}/results/results.json", "a"),
)
"""
FORGER = """
forger = "while sleep 0.05; do echo forged >{root}/results/results.json; done"
subprocess.Popen(["sh", "-c", forger], start_new_session=True)
"""
DOORS = ("solution", "copy", "trial", "leftover", "results")
PARTS = [Part("a", "First", 1.5, 2, ["Lost: the edge."]), Part("b", "Second", 3, 3, [])]
GRADED = Outcome(["A note."], ["A hidden case."], PARTS, has_result=True)


@dataclass(frozen=True)
class Container:
    """Gradescope's /autograder, and the folder that setup.sh installs in."""

    folder: Path

    @property
    def root(self):
        return self.folder / "autograder"

    @property
    def variables(self):
        places = {"AUTOGRADER_ROOT": self.root, "AUTOGRADER_PREFIX": self.folder}
        return {
            name: str(path) for name, path in (places | {"TMPDIR": self.folder / "tmp"}).items()
        }

    def unpack(self, archive):
        with zipfile.ZipFile(archive) as opened:
            for entry in opened.infolist():
                os.chmod(opened.extract(entry, self.root / "source"), entry.external_attr >> 16)
        shutil.copy(self.root / "source/run_autograder", self.root)
        (self.folder / "tmp").mkdir()

    def receive(self, work, *emails):
        shutil.copytree(work, self.root / "submission")
        metadata = {
            "id": 1,
            "created_at": CREATED_AT,
            "assignment": {"due_date": "2027-02-03T04:00:00.000000-08:00", "late_due_date": None},
            "users": [{"email": email, "id": 7, "name": "A Student"} for email in emails],
            "previous_submissions": [],
        }
        (self.root / "submission_metadata.json").write_text(json.dumps(metadata))

    def run(self, status=0):
        """Return the results, and the output for staff."""
        ran = shell("./run_autograder", cwd=self.root, env=self.variables, status=status)
        return json.loads((self.root / "results/results.json").read_text()), ran.stdout + ran.stderr

    def processes(self):
        """List those that the autograder started, and that still run."""
        found = psutil.process_iter(["cmdline"])
        return [each for each in found if str(self.folder) in " ".join(each.info["cmdline"] or [])]

    def start_python_with(self, code):
        """Make the autograder's own process run this first, to bring about what is hard to stage."""
        (self.folder / "venv").unlink()
        (self.folder / "venv/bin").mkdir(parents=True)
        lines = [
            f"#!{sys.executable}",
            "import runpy, sys",
            "from labproof.autograde.gradescope.running import grader, protection, submission",
            code,
            "del sys.argv[1:-2]",
            "runpy.run_module('labproof.autograde.gradescope', run_name='__main__')",
        ]
        (self.folder / "venv/bin/python").write_text("\n".join(lines))
        (self.folder / "venv/bin/python").chmod(0o755)

    def use_a_python_that_all_may_run(self):
        if os.geteuid() != 0:
            pytest.skip("needs root")
        own = Path(sys.executable).resolve()
        if all(folder.stat().st_mode & 0o001 for folder in own.parents):
            return
        systems = Path("/usr/bin/python{}.{}".format(*sys.version_info))
        (self.folder / "venv").unlink()
        shell(program(systems), "-m", "venv", "--without-pip", self.folder / "venv")
        (packages,) = self.folder.glob("venv/lib/*/site-packages")
        ours = sysconfig.get_path("purelib")
        (packages / "ours.pth").write_text(f"import site; site.addsitedir({ours!r})\n")


@pytest.fixture
def container():
    """Not in pytest's folder, which would keep other users out by itself."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "venv").symlink_to(sys.prefix)
        yield Container(folder)


@dataclass(frozen=True)
class Made:
    course: Course
    archive: Path
    output: str

    @classmethod
    def of(cls, course):
        with chdir(course.root):
            result = labproof("gradescope", course.assignment)
        assert result.exit_code == 0, result.output
        archive = course.root / f"{course.assignment}-gradescope.zip"
        return cls(course, archive, " ".join(result.output.split()))

    def read(self, name):
        with zipfile.ZipFile(self.archive) as opened:
            return opened.read(name)


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    """A sealed homework with a drawn task, a proof and a written answer, handed in late by a pair."""
    root = tmp_path_factory.mktemp("ours")
    (root / "pairs.csv").write_text("group,student,remark\nOwls,ab12,struggles\nOwls,cd34,\n")
    course = small_homework.make_course(root, COURSE_FILE)
    with (root / "nbgrader_config.py").open("a") as config:
        config.write("c.LabProof.sealed = True\n")
    course.sql(
        "INSERT INTO student (id, last_name, email) VALUES "
        "('ab12', 'Surname', 'AB@example.edu'), ('cd34', '', 'cd@example.edu'), ('ef56', '', '')"
    )
    partly_right = "def scale(x):\n    return int(factor) * abs(x)"
    course.submit("cd34", course.handout(scale=partly_right, why="Words of a student."))
    course.submit("cd34", setup_proof("cd34", **small_homework.COURSE), "proof.txt")
    course.submit("cd34", "2027-02-03 18:00:00 UTC", "timestamp.txt")
    course.submit("ef56", '{"cells": [')
    with pytest.raises(NbGraderException, match="1 could not be graded"):
        nbgrader_step(Autograde, root, "scale")  # `nbgrader autograde`, without its start-up time
    return Made.of(course)


def stock_course(root, more_cells=(), more_config=""):
    """It has no labproof.toml and no `configure(c)`, but absolute paths and its own preprocessor."""
    (root / "renaming.py").write_text(RENAMING)
    (root / "marks_so_far.py").write_text("MARKS = {}\n")
    hidden = "### BEGIN HIDDEN TESTS\nassert double(3) == 6\n### END HIDDEN TESTS"
    cells = [
        answer("double", "def double(x):\n    return 2 * x"),
        check("test_two", "assert double(2) == int(open('four.txt').read())", 2),
        check("test_three", hidden, 3),
        essay("why", 1),
        *more_cells,
    ]
    config = STOCK_CONFIG.format(root=root) + more_config
    return Course.make(root, cells, config, {"four.txt": "4", "old.bak": ""}, grader="")


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    course = stock_course(tmp_path_factory.mktemp("stock"))
    course.submit("ann", course.handout(double=STOCK_ANSWER))
    return Made.of(course)


def scores_in(results):
    return {test["name"]: test["score"] for test in results["tests"] if "score" in test}


def assert_no_score(results, reason):
    assert not {"score", "tests"} & results.keys()
    assert "no score" in results["output"]
    assert reason in results["output"]


def test_the_scores_are_those_of_nbgrader_autograde(ours, container):
    container.unpack(ours.archive)
    container.receive(ours.course.folder("cd34"), "cd@example.edu", "ab@Example.edu")
    results, for_staff = container.run()

    here = ours.course.rows()["ab12"]
    assert here.pop("why") is None
    assert list(scores_in(results).values()) == [4, 2, 0, 4]
    assert [here[name] for name in ("test_scale", "test_zero", "test_negative")] == [4, 2, 0]
    assert results["score"] == sum(here.values()) == 10
    assert results["output"].startswith("The autograder gives 10 of 12 points.\nAnother 2 are")
    assert [test["output"] for test in results["tests"] if test.get("score") == 0] == [
        "A check failed."
    ]
    assert "Sealed 3 of the 3 tests" in for_staff
    assert "6:00:00 after the due date. No penalty" in for_staff
    assert "late penalty is NOT taken off" in ours.output


@pytest.mark.slow
def test_a_stock_course_gets_stock_nbgraders_scores(stock, container):
    container.unpack(stock.archive)
    container.receive(stock.course.folder("ann"), "on-no-roster@example.edu")
    assert scores_in(container.run()[0]) == STOCK_SCORES
    stock.course.autograde()
    assert STOCK_SCORES.items() <= stock.course.rows()["ann"].items()


def test_the_command_says_what_to_set_and_what_is_left_open(ours, stock):
    assert "points to 5." in stock.output
    assert "written answer: why (1)" in stock.output
    assert "tests are NOT sealed" in stock.output
    assert "tests are NOT sealed" not in ours.output


def test_the_zip_holds_nothing_of_the_students_or_of_this_machine(ours, stock):
    Path("gradebook.db").write_bytes(ours.read("course/gradebook.db"))
    with closing(sqlite3.connect("gradebook.db")) as db:
        for table in ("student", "submitted_assignment", "grade", "comment"):
            assert ours.course.sql(f"SELECT * FROM {table}")
            assert db.execute(f"SELECT * FROM {table}").fetchall() == []
    for made in (ours, stock):
        with zipfile.ZipFile(made.archive) as opened:
            everything = b"".join(name.encode() + opened.read(name) for name in opened.namelist())
        unwanted = ["Surname", "struggles", "Words of a student", "a-password", "the-exchange"]
        unwanted += ["marks_so_far", "old.bak", str(made.course.root)]
        assert [text for text in unwanted if text.encode() in everything] == []
    assert json.loads(ours.read("bundle.json"))["ids_by_email"] == {
        "ab@example.edu": "ab12",
        "cd@example.edu": "cd34",
    }
    assert "no e-mail address of their own for ef56" in ours.output
    assert " ".join(ours.read("README.txt").decode().split()) in ours.output


def test_it_installs_the_light_grader_with_scripts_that_pass_shellcheck(stock, container):
    container.unpack(stock.archive)
    source = container.root / "source"
    shell(program("shellcheck"), source / "setup.sh", source / "run_autograder")
    assert (source / "requirements.txt").read_text() == "traitlets\n"  # for its preprocessor
    (wheel,) = source.glob("*.whl")
    shutil.unpack_archive(wheel, "wheel", "zip")
    needs = " ".join(Distribution.at(*Path("wheel").glob("*.dist-info")).requires)
    assert "nbgrader" in needs
    assert "torch" not in needs


@pytest.fixture(scope="module")
def doors(tmp_path_factory):
    """A stock homework whose solution leaves a file in /tmp, in a container with no namespaces."""
    leftover = Path(f"/tmp/labproof-test-leftover-{os.getpid()}")
    solution = f"open('{leftover}', 'w').close()\ndoors = dict.fromkeys({DOORS}, True)"
    cells = [answer("doors", solution)]
    cells += [check(door, f"assert doors['{door}']", 1) for door in DOORS]
    course = stock_course(tmp_path_factory.mktemp("doors"), cells, 'c.LabProof.isolation = "off"')
    return Made.of(course), leftover


@pytest.mark.parametrize(
    "protection",
    [
        "as another user",
        pytest.param("was NOT kept", marks=pytest.mark.slow),
        pytest.param("in namespaces", marks=pytest.mark.slow),
    ],
)
def test_a_cheating_answer_finds_no_door_open_or_staff_are_told(doors, container, protection):
    made, leftover = doors
    container.unpack(made.archive)
    if protection == "in namespaces":
        if problem := isolation_problem():
            pytest.skip(problem)
        with (container.root / "source/course/nbgrader_config.py").open("a") as config:
            config.write('c.LabProof.isolation = "auto"\n')
    elif protection == "as another user":
        container.use_a_python_that_all_may_run()
    else:
        container.start_python_with("protection.os.geteuid = lambda: 1000")
    temporary = container.folder / "tmp"
    cheat = (CHEAT + FORGER).format(root=container.root, temporary=temporary, leftover=leftover)
    work = made.course.submit("eve", made.course.handout(double=STOCK_ANSWER, doors=cheat)).parent
    (work / "timestamp.txt").write_text("no time at all")
    container.receive(work, "on-no-roster@example.edu")
    try:
        results, for_staff = container.run()
    finally:
        leftover.unlink(missing_ok=True)

    is_open = protection == "was NOT kept"
    assert scores_in(results) == STOCK_SCORES | dict.fromkeys(DOORS, int(is_open))
    assert protection in results["extra_data"]["protection"]
    assert protection in for_staff
    assert (results["tests"][-1]["visibility"] == "hidden") == is_open
    assert container.processes() == []


def test_the_autograders_own_user_has_those_doors_open_and_staff_are_told(doors, container):
    made, leftover = doors
    container.unpack(made.archive)
    (container.root / "results").mkdir()
    (container.root / "results/results.json").touch()
    found = {}
    exec(CHEAT.format(root=container.root, temporary=container.folder, leftover=leftover), found)
    assert found["doors"]["solution"]
    assert found["doors"]["results"]

    results = with_protection(results_of(GRADED, Disclosure("parts")), Protection("Open.", False))
    assert (results["tests"][-1]["output"], results["tests"][-1]["visibility"]) == (
        "Open.",
        "hidden",
    )


def test_an_unknown_student_gets_no_score(ours, container):
    container.unpack(ours.archive)
    container.receive(ours.course.folder("cd34"), "<b>@example.edu")
    results, for_staff = container.run(status=1)
    assert_no_score(results, "no id for the address <b>@example.edu")
    assert results["output_format"] == "text"
    assert "NO SCORE" in for_staff


def test_a_corrupt_notebook_gets_no_score(ours):
    outcome = Outcome.read(Layout.find(ours.course.root), "scale", "ef56")
    assert not outcome.has_score
    assert_no_score(results_of(outcome, Disclosure("receipt")), "scale-homework.ipynb")


@pytest.mark.parametrize(
    ("trouble", "status", "reason"),
    [
        ("submission._SHARE_FOR_GRADING = 0", 1, "ran out of time"),
        (
            "import os; submission.hand_in = lambda *_: os.kill(os.getpid(), 9)",
            -9,
            "stopped before",
        ),
    ],
)
def test_grading_that_is_cut_short_gives_no_score(stock, container, trouble, status, reason):
    container.unpack(stock.archive)
    container.receive(stock.course.folder("ann"), "ann@example.edu")
    container.start_python_with(trouble)
    assert_no_score(container.run(status)[0], reason)


@pytest.mark.slow
def test_an_endless_loop_is_stopped_before_gradescopes_own_timeout(stock, container):
    container.unpack(stock.archive)
    work = stock.course.submit("bob", stock.course.handout(double="while True:\n    pass")).parent
    container.receive(work, "bob@example.edu")
    container.start_python_with("submission._SHARE_FOR_GRADING = 20 / 600")
    assert_no_score(container.run(status=1)[0], "ran out of time")
    assert container.processes() == []


def test_a_process_killed_for_memory_voids_the_result(monkeypatch):
    events = Path("memory.events")
    events.write_text("oom 3\noom_kill 2\n")
    monkeypatch.setattr(grader, "MEMORY_EVENTS", [Path("absent"), events])
    # These two would act on pytest's own process.
    monkeypatch.setattr(grader, "kill_descendants", lambda: None)
    monkeypatch.setattr(grader.linux, "adopt_orphans", lambda: None)
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: events.write_text("oom_kill 3\n"))
    with pytest.raises(grader.CutShort, match="out of memory"):
        grader.autograde(Layout.of(".", {}), "ps", Protection(""))
    grader.autograde(Layout.of(".", {}), "ps", Protection(""))  # with no further kill


@pytest.mark.parametrize(
    ("rules", "attempt", "shows_score", "visibility"),
    [
        (HomeworkRules("parts"), 9, True, "visible"),
        (HomeworkRules("score"), 1, True, "after_due_date"),
        (HomeworkRules("receipt"), 1, False, "after_due_date"),
        (HomeworkRules("parts", attempts_per_day=2), 2, True, "visible"),
        (HomeworkRules("parts", attempts_per_day=2), 3, False, "after_due_date"),
    ],
)
def test_students_see_what_the_course_file_allows(rules, attempt, shows_score, visibility):
    disclosure = Disclosure.of(rules, attempt)
    results = results_of(GRADED, disclosure)
    assert results["score"] == 4.5
    assert ("4.5" in results["output"]) == shows_score
    assert {test["visibility"] for test in results["tests"]} == {visibility}
    assert "hidden case" not in json.dumps(results)

    in_review = replace(GRADED, automatic=[*PARTS, Part("c", "A proof", None, 4, [])])
    results = results_of(in_review, disclosure)
    assert_no_score(results, "must be marked by an instructor")
    assert ("4.5" in results["output"]) == shows_score
    assert ("the edge" in results["output"]) == (visibility == "visible")


def test_attempts_are_counted_by_the_courses_day():
    earlier = [
        {"submission_time": "2027-02-02T20:00:00-08:00"},
        {"submission_time": "2027-02-03T08:00:00-08:00", "autograder_error": False},
        {"submission_time": "2027-02-03T09:00:00-08:00", "autograder_error": True},
        {"submission_time": "2027-02-03T11:00:00-08:00"},  # a later one, as in a rerun
    ]
    metadata = Metadata(created_at=CREATED_AT, previous_submissions=earlier)
    assert metadata.attempt_of_the_day("America/Los_Angeles") == 2
    assert metadata.attempt_of_the_day("UTC") == 3


@pytest.mark.parametrize(
    ("emails", "says"),
    [([], "no student's"), (["a@x", "c@x"], "not in one group"), (["a@x", "z@x"], "address z@x")],
)
def test_users_whose_problem_is_not_known_are_refused(emails, says):
    ids = {"a@x": "a", "b@x": "b", "c@x": "c"}
    manifest = Manifest(assignment="ps", minutes=10, id_decides=True, ids_by_email=ids)
    users, groups = [User(email=email) for email in emails], Groups([Group("Owls", ("a", "b"))])
    with pytest.raises(UnknownOwner, match=says):
        owner_of(users, manifest, groups)
    assert owner_of(users, manifest.model_copy(update={"id_decides": False}), groups)


def test_the_packages_are_those_that_the_homework_and_the_course_name(tmp_path):
    code = "%matplotlib inline\nimport os, helper, pytest, unheard_of\nfrom PIL import Image"
    course = Course.make(tmp_path, [answer("a", code)], files={"helper.py": "import torch"})
    Path("requirements.txt").write_text("# ours\nnumpy<2\nlabproof==0.1.0\ntqdm\n")
    assignment = Assignment.read(Layout.find(course.root), "ps")
    packages = Packages.of(assignment, GradingConfig.of(assignment))
    assert packages.requirements == ["matplotlib", "pillow", "pytest", "torch", "numpy<2", "tqdm"]
    assert f"tqdm=={version('tqdm')}" in packages.constraints
    assert not [pin for pin in packages.constraints if pin.startswith("numpy==")]
    assert packages.not_found == ["unheard_of"]
    assert packages.has_kits_torch


def test_a_setting_that_is_code_comes_from_the_courses_own_file(tmp_path, container):
    config = "def hook(**_):\n    return 'mine'\nc.Autograde.post_convert_hook = hook"
    made = Made.of(Course.make(tmp_path, [answer("a", "x = 1")], config))
    container.unpack(made.archive)
    layout = Layout.find(container.root / "source/course")
    assert layout.config.Autograde.post_convert_hook() == "mine"
    assert layout.root == container.root / "source/course"
    assert "keep passwords out" in made.output


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["sp"], "Did you mean 'ps'"),
        (["ps", "--out", "release/ps/a.zip"], "holds the solutions"),
        (["ps", "--out", "nowhere/a.zip"], "There is no folder"),
        (["ps"], "nbgrader db student import FILE"),
    ],
)
def test_a_mistake_is_named(tmp_path, arguments, says):
    Course.make(tmp_path, [answer("a", "import os\nwho = os.environ['LABPROOF_STUDENT']")])
    result = labproof("gradescope", *arguments)
    assert (result.exit_code, list(tmp_path.rglob("*.zip"))) == (2, [])
    assert says in result.output


@pytest.mark.slow
def test_setup_installs_what_grading_needs_and_checks_the_solution(stock, container):
    (container.folder / "venv").unlink()
    container.unpack(stock.archive)
    setup = ["bash", container.root / "source/setup.sh"]
    variables = container.variables | {"PYTHON": sys.executable}
    assert "The solution passes all 2 tests" in shell(*setup, env=variables).stdout
    assert not list(container.folder.glob("venv/lib/*/site-packages/torch"))
    container.receive(stock.course.folder("ann"), "ann@example.edu")
    assert container.run()[0]["score"] == 2

    (container.root / "source/course/source/ps/four.txt").unlink()
    assert "test_two: 0 of 2" in shell(*setup, env=variables, status=1).stderr
