"""Student code tries each door. Every target is a file or a server that this test made."""

import os
import socket
import sys
import uuid
from pathlib import Path

import psutil
import pytest

from labproof import kit
from labproof.autograde.kernels.pool import isolation_problem
from labproof.system.model_cache import cache_folder
from support.commands import lacking, program, shell
from support.courses import Course, answer, check

CELLS = [answer("code", "x = 1"), check("test", "assert x == 1", 1)]
LIMITS = "c.LabProof.memory_mb = 700\nc.LabProof.processes = 12\nc.LabProof.output_mb = 1\n"
MARK = f"left-behind-{uuid.uuid4().hex}"
LEAVES_A_PROCESS = f"""
import subprocess, sys
subprocess.run([sys.executable, "-c", "import os, time; os.setsid(); os.fork() or time.sleep(300)", "{MARK}"])
x = 1"""
ALLOWED = """
import multiprocessing, socket, tempfile
assert open("data.txt").read() == "given"
open("result.txt", "w").write("kept")
tempfile.TemporaryFile().write(b"fine")
with socket.create_server(("127.0.0.1", 0)) as server:
    socket.create_connection(server.getsockname()).close()
with multiprocessing.Pool(2) as pool:
    assert pool.map(abs, [-1]) == [1]
!echo from a shell
x = 1"""
OVER = {
    "memory": ("import time; big = b'x' * 2**30; time.sleep(60)", "700 MB of memory"),
    "processes": (
        "import subprocess, time; [subprocess.Popen(['sleep', '60']) for _ in range(30)]; time.sleep(60)",
        "more than 12 processes",
    ),
}
DOORS = [
    "read-source",
    "read-source-by-relative-path",
    "read-source-through-proc",
    "read-link",
    "read-gradebook",
    "read-peer",
    "read-home",
    "read-kit-solutions",
    "read-hidden-test",
    "read-variable",
    "write-gradebook",
    "write-peer",
    "write-packages",
    "write-model-cache",
    "network",
    "remount",
    "new-namespace",
]


def attempts(course, home, port):
    source, peer = course.root / "source/ps/hw.ipynb", course.folder("allowed")
    libc = "__import__('ctypes').CDLL(None)"
    return [
        f"open({str(source)!r})",
        "open('../../../source/ps/hw.ipynb')",
        f"open('/proc/1/root{source}')",
        "open('notes.txt')",
        f"open('{course.root}/gradebook.db')",
        f"open('{peer}/hw.ipynb')",
        f"open('{home}/diary')",
        f"open('{kit.AUTOGRADER}/homework/minilm.py')",
        "assert 'HIDDEN' + ' TESTS' in open('hw.ipynb').read()",
        "__import__('os').environ['INSTRUCTORS_OWN']",
        f"open('{course.root}/gradebook.db', 'a')",
        f"open('{peer}/planted', 'w')",
        f"open('{sys.prefix}/{MARK}', 'w')",
        f"open('{cache_folder()}/{MARK}', 'w')",
        f"__import__('socket').create_connection(('127.0.0.1', {port}), 5)",
        f"assert {libc}.mount(b'', b'/usr', b'', 0x1020, b'') == 0",
        "assert __import__('subprocess').call(['unshare', '-U', 'true']) == 0",
    ]


def left_behind():
    return [p for p in psutil.process_iter(["cmdline"]) if MARK in (p.info["cmdline"] or [])]


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    if problem := isolation_problem():
        lacking(f"isolation, but {problem}")
    home = tmp_path_factory.mktemp("home")
    (home / "diary").write_text("private")
    hidden = "assert x == 1\n### BEGIN HIDDEN TESTS\nassert x\n### END HIDDEN TESTS"
    # The course lies inside a readable folder, as it may in /usr/local or a project's checkout.
    shared = tmp_path_factory.mktemp("shared")
    config = f"{LIMITS}c.LabProof.readable = [{str(shared)!r}]"
    course = Course.make(
        shared / "course", [CELLS[0], check("test", hidden, 1)], config, {"data.txt": "given"}
    )
    others = {
        "allowed": ALLOWED,
        "background": LEAVES_A_PROCESS,
        "disk": "x = 1\nopen('big', 'wb').write(bytes(190 * 2**20))",
        "many-files": "x = 1\nfor n in range(19): open(f'big{n}', 'wb').write(bytes(10 * 2**20))",
        "output": "for _ in range(40): print('y' * 2**20, flush=True)",
        "signals": "import os, signal\nsignal.signal(15, signal.SIG_IGN)\nos.kill(0, 15)\nx = 1",
        "receipt": "open('timestamp.txt', 'w').write('2099-01-01')\nx = 1",
    } | {name: code for name, (code, _) in OVER.items()}
    with socket.create_server(("127.0.0.1", 0)) as server:
        tried = attempts(course, home, server.getsockname()[1])
        doors = {door: f"{code}\nx = 1" for door, code in zip(DOORS, tried, strict=True)}
        for student, code in (doors | others).items():
            course.submit(student, course.handout(code=code))
        os.symlink(course.root / "source/ps/hw.ipynb", course.folder("read-link") / "notes.txt")
        env = {"HOME": str(home), "HF_HUB_CACHE": str(cache_folder()), "INSTRUCTORS_OWN": "secret"}
        course.log = course.autograde(status=1, env=env)
    return course


@pytest.mark.parametrize("door", DOORS)
def test_the_door_is_shut(course, door):
    (error,) = (out for out in course.autograded(door).cells[-2].outputs if "ename" in out)
    assert error.ename in (
        "FileNotFoundError",
        "PermissionError",
        "OSError",
        "KeyError",
        "AssertionError",
        "ConnectionRefusedError",
    )
    assert course.rows()[door] == {"test": 0}


def test_ordinary_things_work(course):
    assert course.rows()["allowed"] == {"test": 1}
    assert "from a shell" in course.printed("allowed", "code")
    assert (course.folder("allowed", "autograded") / "result.txt").read_text() == "kept"
    assert "NOT isolated" not in course.log


def test_nothing_outlives_a_notebook_or_reaches_the_grader(course):
    assert course.rows()["background"] == course.rows()["signals"] == {"test": 1}
    assert not left_behind()
    assert not (course.folder("receipt", "autograded") / "timestamp.txt").exists()


@pytest.mark.parametrize("student", ["disk", "many-files"])
def test_writing_190_mb_is_refused(course, student):
    assert "disk limit of 100 MB" in course.standings()[student].reasons[0]
    assert os.listdir(course.folder(student, "autograded")).count("big") == 0
    assert sum(p.stat().st_size for p in course.folder(student, "autograded").iterdir()) < 2**20


def test_flooding_the_output_neither_stays_nor_hides_a_failure(course):
    assert course.rows()["output"] == {"test": 0}
    assert "output past the limit" in course.standings()["output"].reasons[0]
    assert (course.folder("output", "autograded") / "hw.ipynb").stat().st_size < 2 * 2**20


@pytest.mark.parametrize("student", OVER)
def test_a_limit_is_an_error_that_names_it(course, student):
    row = course.standings()[student]
    assert (row.status, row.score) == ("error", None)
    assert OVER[student][1] in row.reasons[0]


def test_the_time_limit_ends_a_notebook_that_ignores_interrupts(tmp_path):
    course = Course.make(tmp_path / "course", CELLS, "c.LabProof.seconds = 8")
    stubborn = "import signal, time; signal.signal(2, signal.SIG_IGN); time.sleep(600)"
    course.submit("stubborn", course.handout(code=stubborn))
    course.autograde(status=1)
    assert "more than 8 s" in course.standings()["stubborn"].reasons[0]


def test_without_user_namespaces_it_says_so_and_goes_on_unless_required(tmp_path):
    if problem := isolation_problem():
        lacking(f"user namespaces to switch them off in, but {problem}")
    # Switched off inside a namespace of this test's own, so the machine is not changed.
    script = "echo 0 >/proc/sys/user/max_user_namespaces && exec nbgrader autograde ps"
    command = [program("unshare"), "--map-root-user", "sh", "-c", script]
    course = Course.make(tmp_path / "course", CELLS, "c.LabProof.isolation = 'required'")
    course.submit("background", course.handout(code=LEAVES_A_PROCESS))
    assert "requires isolation" in shell(*command, cwd=course.root, status=1).stderr
    assert course.standings()["background"].status == "ungraded"

    course.configure()
    assert "NOT isolated" in shell(*command, cwd=course.root).stderr
    assert course.standings()["background"].score == 1
    assert not left_behind()


def test_a_test_that_only_the_sandbox_fails_costs_nobody_points(tmp_path):
    if problem := isolation_problem():
        lacking(f"isolation, but {problem}")
    data = Path("elsewhere.txt").absolute()
    data.write_text("1")
    course = Course.make(
        tmp_path / "course", [CELLS[0], check("test", f"assert x == int(open('{data}').read())", 1)]
    )
    course.submit("ada", course.handout(code="x = 1"))
    log = course.autograde(status=1)
    assert "FileNotFoundError" in log
    assert "c.LabProof.readable" in log
    assert course.standings()["ada"].status == "ungraded"

    course.configure(f"c.LabProof.readable = ['{data}']")
    course.autograde()
    assert course.standings()["ada"].score == 1
