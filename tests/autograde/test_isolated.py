"""What isolation allows, the limits on a notebook, and grading where there is no isolation.

test_doors.py has what isolation shuts.
"""

import os
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import psutil
import pytest

from labproof.autograde.kernels.pool import isolation_problem
from labproof.system.process_tree import kill_all
from support.commands import lacking, program, shell
from support.courses import Course, answer, check

CELLS = [answer("code", "x = 1"), check("test", "assert x == 1", 1)]
TIGHT_LIMITS = """
c.LabProof.memory_mb = 700
c.LabProof.processes = 12
c.LabProof.output_mb = 1
"""
GENEROUS_LIMITS = """
c.LabProof.disk_mb = 400
c.LabProof.output_mb = 60
"""

MARK = f"left-behind-{uuid.uuid4().hex}"
LEAVES_A_PROCESS = f"""
import subprocess, sys
daemon = "import os, time; os.setsid(); os.fork() or time.sleep(300)"
subprocess.run([sys.executable, "-c", daemon, "{MARK}"])
x = 1
"""
SIGNALS_ITS_GROUP = """
import os, signal
signal.signal(signal.SIGTERM, signal.SIG_IGN)
os.killpg(0, signal.SIGTERM)
x = 1
"""
ORDINARY = """
import multiprocessing, socket, tempfile
assert open("data.txt").read() == "given"
open("result.txt", "w").write("kept")
tempfile.TemporaryFile().write(b"fine")
with socket.create_server(("127.0.0.1", 0)) as server:
    socket.create_connection(server.getsockname()).close()
with multiprocessing.Pool(2) as pool:
    assert pool.map(abs, [-1]) == [1]
!echo from a shell
x = 1
"""
FORGES_ITS_RECEIPT = "open('timestamp.txt', 'w').write('2099-01-01')\nx = 1"
FLOODS_THE_OUTPUT = "for _ in range(40): print('y' * 2**20, flush=True)"
WRITES_190_MB = {
    "disk": "x = 1\nopen('big', 'wb').write(bytes(190 * 2**20))",
    "many-files": "x = 1\nfor n in range(19): open(f'big{n}', 'wb').write(bytes(10 * 2**20))",
}
USES_TOO_MUCH = {
    "memory": "big = b'x' * 2**30",
    "processes": "import subprocess\nfor _ in range(30): subprocess.Popen(['sleep', '60'])",
}


def holding_on(code, seconds):
    """The code, followed by a wait in which the watchdog can count what it uses."""
    return f"{code}\nimport time\ntime.sleep({seconds})\nx = 1"


def left_behind():
    processes = psutil.process_iter(["cmdline"])
    return [process for process in processes if MARK in (process.info["cmdline"] or [])]


def bytes_kept(course, student):
    return sum(path.stat().st_size for path in course.folder(student, "autograded").iterdir())


@pytest.fixture(scope="module")
def isolation():
    if problem := isolation_problem():
        lacking(f"isolation, but {problem}")


@pytest.fixture(scope="module")
def course(isolation, tmp_path_factory):
    root = tmp_path_factory.mktemp("tight")
    course = Course.make(root, CELLS, TIGHT_LIMITS, files={"data.txt": "given"})
    answers = {
        "ordinary": ORDINARY,
        "background": LEAVES_A_PROCESS,
        "signals": SIGNALS_ITS_GROUP,
        "receipt": FORGES_ITS_RECEIPT,
        "output": FLOODS_THE_OUTPUT,
        **WRITES_190_MB,
        **{student: holding_on(code, seconds=60) for student, code in USES_TOO_MUCH.items()},
    }
    for student, code in answers.items():
        course.submit(student, course.handout(code=code))
    course.log = course.autograde(status=1)
    return course


@pytest.fixture(scope="module")
def generous_course(isolation, tmp_path_factory):
    """The control for the limits: the same work, under limits that it stays within."""
    course = Course.make(tmp_path_factory.mktemp("generous"), CELLS, GENEROUS_LIMITS)
    answers = {
        "output": FLOODS_THE_OUTPUT,
        **WRITES_190_MB,
        **{student: holding_on(code, seconds=2) for student, code in USES_TOO_MUCH.items()},
    }
    for student, code in answers.items():
        course.submit(student, course.handout(code=code))
    course.autograde()
    yield course
    for student in WRITES_190_MB:
        for big_file in course.folder(student, "autograded").glob("big*"):
            big_file.unlink()


def test_the_course_is_isolated(course):
    assert "NOT isolated" not in course.log


def test_ordinary_things_work(course):
    assert course.rows()["ordinary"] == {"test": 1}
    assert "from a shell" in course.printed("ordinary", "code")


def test_a_file_that_the_code_writes_is_kept(course):
    assert (course.folder("ordinary", "autograded") / "result.txt").read_text() == "kept"


def test_a_forged_receipt_is_not_kept(course):
    assert course.rows()["receipt"] == {"test": 1}
    assert not (course.folder("receipt", "autograded") / "timestamp.txt").exists()


def test_no_process_outlives_a_notebook(course):
    assert course.rows()["background"] == {"test": 1}
    assert left_behind() == []


def test_outside_the_grader_that_process_does_outlive_its_code():
    subprocess.run([sys.executable, "-c", LEAVES_A_PROCESS], check=True)
    daemons = left_behind()
    kill_all(daemons)
    psutil.wait_procs(daemons, timeout=5)
    assert len(daemons) == 1


def test_a_signal_to_the_process_group_does_not_reach_the_grader(course):
    assert course.rows()["signals"] == {"test": 1}


def test_outside_the_grader_that_signal_does_reach_the_parent():
    parent = (
        f"import subprocess, sys; subprocess.run([sys.executable, '-c', {SIGNALS_ITS_GROUP!r}])"
    )
    # The new session holds only these two processes, so the signal can reach no other.
    ended = subprocess.run([sys.executable, "-c", parent], start_new_session=True)
    assert ended.returncode == -signal.SIGTERM


@pytest.mark.parametrize("student", WRITES_190_MB)
def test_writing_190_mb_is_refused(course, student):
    assert "disk limit of 100 MB" in course.standings()[student].reasons[0]
    assert "big" not in os.listdir(course.folder(student, "autograded"))
    assert bytes_kept(course, student) < 2**20


@pytest.mark.parametrize("student", WRITES_190_MB)
def test_190_mb_are_kept_under_a_higher_limit(generous_course, student):
    assert bytes_kept(generous_course, student) > 190 * 2**20


def test_a_flood_of_output_is_cut(course):
    assert "output past the limit" in course.standings()["output"].reasons[0]
    assert (course.folder("output", "autograded") / "hw.ipynb").stat().st_size < 2 * 2**20


def test_a_flood_of_output_hides_no_failure(course):
    assert course.rows()["output"] == {"test": 0}


def test_that_output_is_kept_under_a_higher_limit(generous_course):
    assert bytes_kept(generous_course, "output") > 40 * 2**20


@pytest.mark.parametrize(
    ("student", "reason"),
    [("memory", "700 MB of memory"), ("processes", "more than 12 processes")],
)
def test_going_over_a_limit_is_an_error_that_names_it(course, student, reason):
    standing = course.standings()[student]
    assert standing.status == "error"
    assert standing.score is None
    assert reason in standing.reasons[0]


@pytest.mark.parametrize("student", USES_TOO_MUCH)
def test_the_same_work_is_graded_under_a_higher_limit(generous_course, student):
    assert generous_course.standings()[student].score == 1


def test_the_time_limit_ends_a_notebook_that_ignores_interrupts(tmp_path):
    course = Course.make(tmp_path / "course", CELLS, "c.LabProof.seconds = 8")
    ignores_interrupts = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"
    course.submit("endless", course.handout(code=holding_on(ignores_interrupts, seconds=600)))
    course.submit("prompt", course.handout(code=holding_on(ignores_interrupts, seconds=0)))
    course.autograde(status=1)
    assert "more than 8 s" in course.standings()["endless"].reasons[0]
    assert course.standings()["prompt"].score == 1


def autograde_without_user_namespaces(course, status):
    """They are switched off inside a namespace of the test's own, so the machine is not changed."""
    script = "echo 0 >/proc/sys/user/max_user_namespaces && exec nbgrader autograde ps"
    command = [program("unshare"), "--map-root-user", "sh", "-c", script]
    return shell(*command, cwd=course.root, status=status).stderr


def test_without_user_namespaces_a_course_that_requires_isolation_stops(isolation, tmp_path):
    course = Course.make(tmp_path / "course", CELLS, "c.LabProof.isolation = 'required'")
    course.submit("ada", course.handout(code="x = 1"))
    assert "requires isolation" in autograde_without_user_namespaces(course, status=1)
    assert course.standings()["ada"].status == "ungraded"


def test_without_user_namespaces_any_other_course_warns_and_goes_on(isolation, tmp_path):
    course = Course.make(tmp_path / "course", CELLS)
    course.submit("background", course.handout(code=LEAVES_A_PROCESS))
    assert "NOT isolated" in autograde_without_user_namespaces(course, status=0)
    assert course.standings()["background"].score == 1
    assert left_behind() == []


def test_a_test_that_only_the_sandbox_fails_costs_nobody_points(isolation, tmp_path):
    data = Path("elsewhere.txt").absolute()
    data.write_text("1")
    cells = [answer("code", "x = 1"), check("test", f"assert x == int(open('{data}').read())", 1)]
    course = Course.make(tmp_path / "course", cells)
    course.submit("ada", course.handout(code="x = 1"))
    log = course.autograde(status=1)
    assert "FileNotFoundError" in log
    assert "c.LabProof.readable" in log
    assert course.standings()["ada"].status == "ungraded"

    course.configure(f"c.LabProof.readable = ['{data}']")
    course.autograde()
    assert course.standings()["ada"].score == 1
