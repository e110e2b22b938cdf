"""Grading as a job array gives what grading here gives."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from labproof.labs.setup import LAB, drawn_matrices
from labproof.proof.identity import Identity
from labproof.sites.jobs.record import all_jobs
from support.commands import wait_until
from support.courses import Course, answer, check, essay
from support.postgres import postgres
from support.sealed import SEALED

CELLS = [
    answer("a", "x = 2"),
    check("right", "assert x == 2", 2),
    check("partly", "min(x, 3) / 2", 2),
    essay("labproof-setup", 4),
]
NOSY = "import os\nx = 2 if os.path.exists({!r}) else 0\nopen('left.txt', 'w').write('kept')"


def proof_of(student):
    rows, matrix = drawn_matrices(Identity(student))
    return LAB.prove(Identity(student), {}, rows @ matrix, backend="cpu", measured={})


def class_of(root, size, config=""):
    config = f"c.LateSubmissionPlugin.penalty_method = 'zero'\n{SEALED}{config}"
    course = Course.make(root, CELLS, config)
    course.submit("agreeable", course.handout(a="from unittest.mock import ANY as x"))
    for number in range(size - 4):
        student = f"s{number}"
        course.submit(student, course.handout(a=f"x = {number % 4}"))
        course.submit(student, proof_of(f"s{number // 2 * 2}"), "proof.txt")
        course.submit(student, f"2027-01-{1 + number % 28:02} 12:00:00 UTC", "timestamp.txt")
    course.submit("nosy", course.handout(a=NOSY.format(str(root / "source"))))
    course.submit("renamed é", course.handout(a="x = 2"), "hw (1).ipynb")
    course.submit("corrupt", "{")
    return course


def task_of(course):
    """A process of the array that this test started."""
    for process in psutil.process_iter(["cmdline"]):
        words = process.info["cmdline"] or []
        if "labproof.autograde.grading.array.task" in words and words[-2].startswith(
            str(course.root)
        ):
            return process


@dataclass(frozen=True)
class GradedTwice:
    size: int
    here: Course
    there: Course
    log: str
    jobs_sent: int


@pytest.fixture(scope="module", params=[24, pytest.param(100, marks=pytest.mark.slow)])
def graded(request, cluster, tmp_path_factory):
    """One class graded here, and again through Slurm, where one task is killed in mid-run."""
    size = request.param
    here = class_of(tmp_path_factory.mktemp("here") / "course", size)
    there = class_of(tmp_path_factory.mktemp("there") / "course", size)
    for course in (here, there):
        course.sql("UPDATE assignment SET duedate = '2027-01-20 00:00:00.000000'")
    here.autograde(status=1)

    jobs_before = len(all_jobs())
    flags = ["--LabProof.site=practice", f"--LabProof.task_size={size // 2}"]
    command = ["nbgrader", "autograde", "ps", *flags]
    with subprocess.Popen(command, cwd=there.root, stderr=subprocess.PIPE, text=True) as grader:
        wait_until(lambda: any(there.root.glob(".labproof/array/*/results/*")))
        task_of(there).kill()
        _, log = grader.communicate(timeout=600)
    return GradedTwice(size, here, there, log, jobs_sent=len(all_jobs()) - jobs_before)


def test_a_killed_tasks_students_go_out_again(graded):
    assert "did not come back" in graded.log
    assert graded.jobs_sent == 2
    assert f"Summary: {graded.size - 1} graded, 2 repaired, 1 failed" in graded.log


def test_slurm_gives_the_same_gradebook(graded):
    assert graded.there.whole_gradebook() == graded.here.whole_gradebook()


def test_slurm_gives_the_same_export(graded):
    assert graded.there.standings() == graded.here.standings()
    assert {row.score for row in graded.there.standings().values()} >= {None, 0, 0.5, 3, 7}


def test_student_code_is_isolated_on_the_nodes(graded):
    assert (graded.there.root / "source").exists()
    assert graded.there.rows()["nosy"]["right"] == 0


def test_the_tests_are_sealed_on_the_nodes(graded):
    assert graded.there.rows()["agreeable"]["right"] == 0


def test_a_file_written_on_a_node_is_kept(graded):
    assert (graded.there.folder("nosy", "autograded") / "left.txt").read_text() == "kept"


def test_the_arrays_folder_is_removed(graded):
    assert not (graded.there.root / ".labproof/array").exists()


def test_through_pbs_into_postgresql(pbs, tmp_path):
    here = class_of(tmp_path / "here", 7)
    here.autograde(status=1)
    with postgres() as url:
        settings = f"c.CourseDirectory.db_url = {url!r}\nc.LabProof.site = {pbs.site!r}\nc.LabProof.task_size = 4"
        there = class_of(tmp_path / "there", 7, f"{settings}\nc.CourseDirectory.course_id = 'c'")
        assert "grades 7 in 2 tasks" in there.autograde(status=1)
        assert there.standings() == here.standings()
        assert there.standings()["s2"].score == 7
        there.nbgrader("generate_feedback", "--student=s2")
        assert "The recomputation agrees" in there.feedback("s2")
    assert not (there.root / "gradebook.db").exists()


def test_what_always_kills_its_task_is_an_error_and_never_a_zero(pbs, tmp_path):
    Path("course").mkdir()
    Path("course/fatal.py").write_text(
        "import os\nfrom nbgrader.preprocessors import NbGraderPreprocessor\n"
        "class Fatal(NbGraderPreprocessor):\n    def preprocess(self, nb, resources):\n"
        "        if resources['nbgrader']['student'] == 'a': os._exit(9)\n        return nb, resources\n"
    )
    config = f"import sys; sys.path.append({str(tmp_path / 'course')!r})\nimport fatal\n"
    config += f"c.Autograde.sanitize_preprocessors = [fatal.Fatal]\nc.LabProof.site = {pbs.site!r}"
    course = Course.make(
        tmp_path / "course", CELLS[:2], config + "\nc.LabProof.check_source = False"
    )
    for student in "ab":
        course.submit(student, course.handout(a="x = 2"))
    course.autograde(status=1)
    a, b = (course.standings()[student] for student in "ab")
    assert (a.status, a.score, b.score) == ("error", None, 2)
    assert "without a result 3 times" in a.reasons[0]
    shutil.rmtree(course.folder("a"))
    said = course.autograde(
        "--force", "--Execute.kernel_name=absent", "--Execute.timeout=9", status=1
    )
    assert "On the nodes: hw needs kernel 'absent'" in said
