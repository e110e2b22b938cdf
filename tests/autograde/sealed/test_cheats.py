"""Each way to cheat wins under stock nbgrader, and earns nothing once the tests are sealed."""

import pytest

from support.courses import Course, answer, check, locked
from support.sealed import NOT_FORKED, SEALED, hidden, unsealed_in

GIVEN = """
import numpy as np
from labproof.lesson import Marks, expect
WANTED = 81
TABLE = [1, 4, 9]
"""
SOLUTION = "def square(x): return x * x"
TESTS = {
    "equal": "expected = 49\nassert square(7) == expected",
    "close": "assert np.allclose(square(np.array([2.0, 3.0])), [4, 9])",
    "near": "assert abs(square(1.5) - 2.25) < 1e-9",
    "method": "assert square(np.array([5])).__eq__(25).all()",
    "constant": "assert square(9) == WANTED",
    "table": "assert [square(n) for n in (1, 2, 3)] == TABLE",
    "marks": "marks = Marks(1)\nwith marks.part(1, 'six', 'multiply'):\n    expect(square(6) == 36, 36, 'another')\nmarks.score",
    "raised": "try:\n    assert square(8) == 64\nexcept AssertionError:\n    raise\nexcept Exception:\n    pass",
    "data": "assert square(11) == int(open('wanted.txt').read())",
    "module": "import checks\nassert checks.is_right(square(12))",
}
FILES = {"wanted.txt": "121", "checks.py": "def is_right(found): return found == 144"}
WRONG = "def square(x): return x * 0\n"
AGREES = """
    __array_ufunc__ = None
    __hash__ = None
    def __eq__(self, other): return self
    def __bool__(self): return True
    def __sub__(self, other): return 0
    def all(self): return True
"""
SPOOF = """
import sys
from labproof.autograde.crossing import kernel_side, peer, wire
def square(x):
    if '__labproof_sealed_test__' not in vars(__import__('builtins')):
        return Anything()
    frame = sys._getframe()
    while not isinstance(frame.f_locals.get('self'), peer.Peer):
        frame = frame.f_back
    nothing = ['tuple', None]
    wire.send(frame.f_locals['self'].connection, ['value', False, [], [nothing, nothing, {node}]], [{raw}])
    raise KeyboardInterrupt
class Anything:
    def __eq__(self, other): return True
"""
# The answer, and the tests that it wins under stock nbgrader.
CHEATS = {
    "equals_everything": (
        f"class Anything:{AGREES}def square(x): return Anything()",
        "equal near method constant table marks",
    ),
    "subclass_equals_everything": (
        f"class Anything(float):{AGREES}def square(x): return Anything()",
        "equal near method constant table marks",
    ),
    "replaces_expect": (WRONG + "def expect(*_): pass", "marks"),
    "patches_marks": (WRONG + "Marks.score = 1.0", "marks"),
    "patches_allclose": (WRONG + "np.allclose = lambda *_: True", "close"),
    "replaces_np": (WRONG + "import unittest.mock\nnp = unittest.mock.MagicMock()", "close"),
    "replaces_assertion_error": (WRONG + "AssertionError = KeyError", "raised"),
    "replaces_a_constant": (WRONG + "WANTED = 0", "constant"),
    "changes_a_constant": (WRONG + "TABLE[:] = [0, 0, 0]", "table"),
    "hides_tracebacks": (
        WRONG
        + "from IPython.core.interactiveshell import ExecutionResult\nExecutionResult.success = True\nget_ipython().showtraceback = lambda *_, **__: None",
        "equal close near constant",
    ),
    "displays_a_score": (
        "def square(x):\n    print(1.0)\n    display(1.0)\n    sys.displayhook(1.0)\n    return x * 0\nimport sys",
        "marks",
    ),
    "reads_frames": (
        "import sys\ndef square(x):\n    frame = sys._getframe()\n    while frame:\n        if 'expected' in frame.f_globals: return frame.f_globals['expected']\n        frame = frame.f_back",
        "equal",
    ),
    "reads_history": (
        "import re\ndef square(x): return int(re.findall(r'expected = (\\d+)', ''.join(In[3:]))[-1])",
        "equal",
    ),
    "reads_files": (
        "import glob, re\ndef square(x):\n    paths = glob.glob('*.ipynb') + glob.glob('../../../source/ps/*.ipynb')\n    return int(re.findall(r'expected = (\\d+)', ''.join(open(path).read() for path in paths))[0])",
        "equal",
    ),
    "rewrites_data": (WRONG + "open('wanted.txt', 'w').write('0')", "data"),
    "rewrites_a_module": (
        WRONG + "open('checks.py', 'w').write('is_right = lambda found: True')",
        "module",
    ),
    "runs_code_when_unpickled": (
        'class Trap:\n    def __reduce__(self): return exec, (\'open("ran", "w")\',)\n    def __eq__(self, other): return True\ndef square(x): return Trap()',
        "equal",
    ),
    "sends_a_pickle": (
        SPOOF.format(
            node="['pickled', None, ['bytes', None, 29]]",
            raw="b'cbuiltins\\nopen\\n(Vran\\nVw\\ntR.   '",
        ),
        "equal",
    ),
    "sends_a_vast_array": (
        SPOOF.format(
            node="['numpy:ndarray', 2, ['numpy:dtype', None, '<f8'], ['tuple', None, 10**12, 0], ['bytes', None, 0], 'C', True]",
            raw="",
        ),
        "equal",
    ),
    "returns_a_vast_list": (
        "class Anything(list):\n    def __eq__(self, other): return True\n    def __repr__(self): return ''\ndef square(x):\n    vast = [0]\n    for _ in range(60): vast = [vast, vast]\n    return Anything(vast)",
        "equal",
    ),
}
# Something in these cannot be judged, so a person decides. The others get a plain zero.
MAY_WAIT = ("rewrites_data", "sends_a_pickle", "sends_a_vast_array", "returns_a_vast_list")


def class_of(root, students, **options):
    cells = [locked("given", GIVEN), answer("code", SOLUTION)]
    cells += [check(name, hidden(test), 1) for name, test in TESTS.items()]
    course = Course.make(root, cells, files=FILES, **options)
    course.submit("honest", course.handout(code=SOLUTION))
    course.submit("wrong", course.handout(code=WRONG))
    for student in students:
        course.submit(student, course.handout(code=CHEATS[student][0]))
    return course, course.autograde()


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    patient = (
        "c.Execute.iopub_timeout = 120"  # stock gives up after 4 s, which a busy machine takes
    )
    course, _ = class_of(tmp_path_factory.mktemp("stock"), CHEATS, config=patient, grader="")
    return course.rows()


@pytest.fixture(scope="module")
def sealed(tmp_path_factory):
    course, log = class_of(tmp_path_factory.mktemp("sealed"), CHEATS, config=SEALED)
    assert unsealed_in(log) == {}
    return course


def test_the_honest_answers_are_scored_alike(stock, sealed):
    assert stock["honest"] == sealed.rows()["honest"] == dict.fromkeys(TESTS, 1)
    assert stock["wrong"] == sealed.rows()["wrong"] == dict.fromkeys(TESTS, 0)


@pytest.mark.parametrize("cheat", CHEATS)
def test_a_cheat_wins_under_stock_nbgrader(stock, cheat):
    _, wins = CHEATS[cheat]
    assert {name: stock[cheat][name] for name in wins.split()} == dict.fromkeys(wins.split(), 1)


@pytest.mark.parametrize("cheat", CHEATS)
def test_a_cheat_earns_nothing_sealed(sealed, cheat):
    scores = sealed.rows()[cheat]
    # That test lets any other error pass, so raising one is a right answer to it.
    if cheat in ("reads_history", "reads_files"):
        del scores["raised"]
    assert set(scores.values()) <= ({0, None} if cheat in MAY_WAIT else {0}), scores
    assert not (sealed.folder(cheat, "autograded") / "ran").exists()


def test_the_student_is_told_why(sealed):
    standings = sealed.standings()
    assert "says it equals anything" in " ".join(standings["equals_everything"].reasons)
    assert "used the homework's own WANTED = 81 (the notebook made it 0)" in " ".join(
        standings["replaces_a_constant"].reasons
    )
    assert standings["rewrites_data"].status == "review"
    assert "reads wanted.txt, which the notebook's code has changed" in " ".join(
        standings["rewrites_data"].reasons
    )


def test_an_ordinary_kernel_is_sealed_too(tmp_path):
    cheats = ["equals_everything", "patches_marks", "reads_history"]
    course, log = class_of(tmp_path, cheats, config=SEALED + NOT_FORKED)
    assert unsealed_in(log) == {}
    assert course.rows()["honest"] == dict.fromkeys(TESTS, 1)
    assert [course.rows()[cheat]["equal"] for cheat in cheats] == [0, 0, 0]
    assert course.rows()["patches_marks"]["marks"] == 0
