"""Who the kernel says wrote to stderr, and what it takes as a result, in less usual cells."""

import pytest

from support.courses import Course, answer, check, locked

SETUP = """
import logging, multiprocessing, sys, threading, unittest, warnings
import numpy as np, tqdm
hints = logging.getLogger("hints")
hints.propagate = False
hints.addHandler(logging.StreamHandler(sys.stdout))
def complain(): print("wrong", file=sys.stderr)
def join(worker): worker.start(); worker.join()
"""
BY_HAND = None
# name: the test, and what it gives where `ok` is false. Where `ok` is true, each gives 4.
CASES = {
    "timed": ("%%time\n4 if ok else 1", 1),
    "awaits": ("import asyncio\nawait asyncio.sleep(0, 4 if ok else 1)", 1),
    "semicolon": ("4 if ok else 1;", 4),
    "inner-cell": ("_ = get_ipython().run_cell('4 if ok else 1')", 1),
    "hint-on-stdout": ("ok or hints.error('a hint')\n4 if ok else 2", 2),
    "captures-its-log": ("with unittest.TestCase().assertLogs(): logging.error('as planned')", 4),
    "numpy-warning": ("x = np.log(np.array([float(ok)]))", 4),
    "progress-bar": ("if not ok: list(tqdm.tqdm([1]))", 4),
    "cleared": ("from IPython.display import clear_output\nok or complain()\nclear_output()", 0),
    "thread": ("if not ok: join(threading.Thread(target=complain))", 0),
    "thread-raises": ("if not ok: join(threading.Thread(target=lambda: 1 / 0))", 0),
    "process": ("if not ok: join(multiprocessing.Process(target=complain))", BY_HAND),
    "library": ("import click\nif not ok: click.echo('wrong', err=True)", 0),
    "written-module": ("import written\nif not ok: written.complain()", 0),
    "captured-answer": ("if not ok: chatter()", 4),
    "settings-stay": (
        "assert any(entry[2] is FutureWarning for entry in warnings.filters)",
        4,
    ),
}
WRITES_A_MODULE = "%%writefile written.py\nimport sys\ndef complain(): sys.stderr.write('wrong')"
ANSWER = """
def chatter(): print("mine", file=sys.stderr)
warnings.filterwarnings("ignore", category=FutureWarning)
"""


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    cells = [
        locked("setup", SETUP),
        locked("writes", WRITES_A_MODULE),
        answer("code", f"{ANSWER}\nok = True"),
        *(check(name, source, 4) for name, (source, _) in CASES.items()),
    ]
    course = Course.make(tmp_path_factory.mktemp("witness"), cells)
    for student, ok in {"right": True, "wrong": False}.items():
        code = f"%%capture\n{ANSWER}\nlogging.root.setLevel(logging.INFO)\nok = {ok}"
        course.submit(student, course.handout(code=code))
    course.autograde()
    return course.rows()


@pytest.mark.parametrize("name", CASES)
def test_a_right_and_a_wrong_answer_get(rows, name):
    _, for_a_wrong_answer = CASES[name]
    assert (rows["right"][name], rows["wrong"][name]) == (4, for_a_wrong_answer)
