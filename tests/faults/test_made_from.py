"""A grade knows what it was made from, and what can be worked out from it is."""

import json
import shutil
import subprocess

import nbformat
import pytest

from labproof.course.layout import Layout
from labproof.course.marking import Decision
from support import groq_logs as logs
from support.commands import shell, wait_until
from support.courses import Course, answer, cell_named, check, essay
from support.review_page import ReviewQueue

RIGHT = "def double(x): return 2 * x"
WRONG = "def double(x): return 0"
CELLS = [answer("code", RIGHT), check("test", "assert double(21) == 42", 4), essay("why", 16)]
PROOF = "labproof-minilm"
ON_TIME = "2027-01-01 09:00:00 UTC"
COURSE_FILE = """
timezone = "UTC"
[homework.ps]
due = 2027-01-01 12:00:00
[late]
per_day = 0.1
[credit]
evidenced = 0.5
"""


def hand_in(course, student, time=ON_TIME, **answers):
    course.submit(student, course.handout(**{"code": RIGHT, **answers}))
    course.submit(student, time, "timestamp.txt")


def edit_source(course, cell, source=None, points=None):
    path = course.root / "source/ps/hw.ipynb"
    notebook = nbformat.read(path, as_version=4)
    if source is not None:
        cell_named(notebook, cell).source = source
    if points is not None:
        cell_named(notebook, cell).metadata.nbgrader.points = points
    nbformat.write(notebook, path)


def edit_course_file(course, old, new):
    path = course.root / "labproof.toml"
    path.write_text(path.read_text().replace(old, new))


def labproof(course, *arguments, **options):
    return shell("labproof", *arguments, cwd=course.root, **options)


def standing(course, student):
    row = course.standings()[student]
    return row.status, row.score


def reasons(course, student):
    return " ".join(course.standings()[student].reasons)


def copy_of(course, folder):
    copy = Course(shutil.copytree(course.root, folder / "course", symlinks=True))
    copy.configure()
    return copy


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    """ann leaves the essay blank. bo writes one. cy does too, and is five days late."""
    course = Course.make(tmp_path_factory.mktemp("graded") / "course", CELLS)
    (course.root / "labproof.toml").write_text(COURSE_FILE)
    hand_in(course, "ann")
    hand_in(course, "bo", why="Because.")
    hand_in(course, "cy", "2027-01-06 09:00:00 UTC", why="Because.")
    shutil.copy(course.root / "gradebook.db", course.root / "before.db")
    course.autograde()
    return course


@pytest.fixture
def course(graded, tmp_path):
    return copy_of(graded, tmp_path)


def test_g01_a_restored_gradebook_is_graded_again(course):
    shutil.copy(course.root / "before.db", course.root / "gradebook.db")
    assert standing(course, "ann") == ("ungraded", None)
    assert "restoring a backup" in reasons(course, "ann")
    course.autograde()
    assert standing(course, "ann") == ("graded", 4)


def test_g02_work_that_arrives_while_the_old_runs_is_graded_next(course):
    course.configure("c.LabProof.isolation = 'off'")
    running, arrived = course.root / "running", course.root / "arrived"
    waits = f"import os, time\nopen('{running}', 'w')\nwhile not os.path.exists('{arrived}'): time.sleep(0.05)"
    hand_in(course, "di", code=f"{waits}\n{WRONG}")
    with subprocess.Popen(["nbgrader", "autograde", "ps", "--student=di"], cwd=course.root):
        wait_until(running.exists)
        hand_in(course, "di", "2027-01-01 10:00:00 UTC")
        arrived.touch()
    assert standing(course, "di") == ("ungraded", None)
    log = course.autograde("--student=di")
    assert standing(course, "di") == ("graded", 4)
    assert "di: 0 -> 4" in log


def test_g03_a_mark_goes_back_to_review_when_its_answer_changes(course):
    later = "2027-01-01 10:00:00 UTC"
    course.mark("ann", "why", 0)
    course.mark("bo", "why", 16, "Well put.")
    course.mark("cy", "why", 16)
    hand_in(course, "ann", later, why="A real essay.")
    hand_in(course, "bo", later)
    hand_in(course, "cy", later, code=WRONG, why="Because.")
    course.autograde()
    assert standing(course, "ann") == ("review", None)
    assert standing(course, "bo") == ("review", None)
    assert "given 16 by hand. Its comment was “Well put.”" in reasons(course, "bo")
    assert standing(course, "cy") == ("graded", 16)  # only the code changed


@pytest.mark.parametrize("change", [{"source": "assert double(21) == 43"}, {"points": 0}])
def test_g04_a_changed_test_is_graded_again(course, change):
    course.mark("bo", "why", 16)
    edit_source(course, "test", **change)
    labproof(course, "update")
    assert standing(course, "bo") == ("ungraded", None)
    log = course.autograde()
    assert standing(course, "bo") == ("graded", 16)
    assert "bo: 20 -> 16" in log


def test_g06_a_regrade_that_cannot_start_changes_nothing(course):
    before = course.standings()
    course.autograde("--force", "--Execute.kernel_name=nosuch", status=1)
    assert course.standings() == before
    assert before["ann"].score == 4


def test_g08_the_late_penalty_follows_marks_by_hand(course):
    course.mark("cy", "why", 16)
    assert standing(course, "cy") == ("graded", 10)
    course.nbgrader("generate_feedback", "--student=cy")
    assert "Score: 10.0 / 20.0" in course.feedback("cy")

    course.mark("cy", "test", 1)
    assert standing(course, "cy") == ("graded", 8.5)
    course.nbgrader("generate_feedback", "--student=cy")  # with no --force
    assert "Score: 8.5 / 20.0" in course.feedback("cy")


def test_g21_a_folder_in_another_case_is_the_enrolled_students(course):
    course.sql("INSERT INTO student (id) VALUES ('eve')")
    hand_in(course, "Eve")
    course.autograde("--student=eve")
    assert sorted(course.standings()) == ["ann", "bo", "cy", "eve"]
    assert standing(course, "eve") == ("graded", 4)

    hand_in(course, "EVE")
    assert "several folders of work" in course.autograde(status=1)
    assert standing(course, "eve") == ("error", None)


def test_g23_feedback_on_a_renamed_notebook_can_be_fetched(course, tmp_path):
    exchange = tmp_path / "exchange"
    exchange.mkdir()
    exchange.chmod(0o777)
    shared = [f"--Exchange.root={exchange}", f"--Exchange.cache={tmp_path}/cache"]
    shared.append("--CourseDirectory.course_id=default_course")
    home = tmp_path / "home"
    (home / "ps").mkdir(parents=True)
    nbformat.write(course.handout(code=RIGHT), home / "ps/hw (1).ipynb")
    shutil.rmtree(course.root / "submitted")
    shutil.rmtree(course.root / "autograded")
    edit_course_file(course, "per_day = 0.1", "per_day = 0")  # Submit stamps the real time

    course.nbgrader("release_assignment", *shared)
    shell("nbgrader", "submit", "ps", *shared, cwd=home)
    course.nbgrader("collect", *shared)
    course.autograde()
    course.nbgrader("generate_feedback")
    course.nbgrader("release_feedback", *shared)
    shell("nbgrader", "fetch_feedback", "ps", *shared, cwd=home)
    (page,) = home.glob("ps/feedback/*/*.html")
    assert "Score: 4.0 / 20.0" in page.read_text()


@pytest.fixture(scope="module")
def graded_twins(tmp_path_factory):
    """Two students hand in one log, and a third their own. They have the course file as released."""
    root = tmp_path_factory.mktemp("twins") / "course"
    course = Course.make(root, [essay(PROOF, 8)], other=[check("free", "pass", 1)])
    (root / "labproof.toml").write_text(COURSE_FILE)
    labproof(course, "update")
    for student, speed in (("twin1", 2003.81), ("twin2", 2003.81), ("alone", 2100.5)):
        shutil.copytree(root / "release/ps", course.folder(student))
        course.submit(student, logs.run(speed), "run.log")
    course.autograde()
    return course


@pytest.fixture
def twins(graded_twins, tmp_path):
    return copy_of(graded_twins, tmp_path)


def decide(course, student, accept, comment=""):
    queue = ReviewQueue(Layout.find(course.root), "ps")
    (case,) = (case for case in queue.cases() if case.student == student)
    queue.decide(Decision(student, case.lab, case.fingerprint, accept, comment))


def test_g05_a_decision_outlasts_an_edit_of_the_course_file(twins):
    decide(twins, "twin1", accept=True, comment="Shown to me.")
    before = standing(twins, "twin1")
    edit_course_file(twins, "2027-01-01", "2027-01-02")
    twins.autograde("--force")
    assert standing(twins, "twin1") == before
    assert "Shown to me." in twins.rows("comment", "manual_comment")["twin1"][PROOF]


def test_g07_regrading_one_twins_other_notebook_frees_neither(twins):
    twins.autograde("--force", "--notebook=other", "--student=twin1")
    assert standing(twins, "twin1") == ("review", None)
    assert standing(twins, "twin2") == ("review", None)


def test_g09_an_accepted_log_earns_what_an_undisputed_one_does(twins):
    decide(twins, "twin1", accept=True)
    assert standing(twins, "twin1") == standing(twins, "alone") == ("graded", 4 + 1)
    edit_course_file(twins, "evidenced = 0.5", "evidenced = 0.25")
    assert standing(twins, "twin1") == standing(twins, "alone") == ("graded", 2 + 1)


def test_g10_the_export_and_the_report_give_the_decision(twins):
    decide(twins, "twin1", accept=True, comment="Shown to me.")
    decide(twins, "twin2", accept=False, comment="It is twin1's.")
    rows = {
        row["student"]: row for row in json.loads(labproof(twins, "export", "--format=json").stdout)
    }
    assert (rows["twin1"]["verdict"], rows["twin2"]["verdict"]) == ("evidenced", "rejected")
    assert rows["twin2"]["reasons"][0] == "Rejected on review. It is twin1's."
    assert "looks at both" not in json.dumps(rows)

    labproof(twins, "report")
    page = (twins.root / "report.html").read_text()
    assert "<th>rejected</th><td>1" in page
    assert "<th>review</th>" not in page
