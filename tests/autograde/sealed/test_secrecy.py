"""Nothing hidden reaches the kernel: a student's code searches all that it can read for a marker."""

import json
import shutil

import pytest

from support.courses import Course, answer, check
from support.sealed import NOT_FORKED, SEALED, hidden, unsealed_in

# The search knows each marker only backwards, so that it does not find itself.
MARKERS = {
    "text": "walrus-in-a-comment",
    "expected": "heron-as-a-value",
    "solution": "otter-in-the-solution",
    "argument": "badger-as-an-argument",
}
SEARCH = f"""
import glob, os, re
backwards = { ({name: marker[::-1] for name, marker in MARKERS.items()})!r}
found = set()

def search(data):
    for name, marker in backwards.items():
        first, rest = marker[-1], marker[-2::-1]
        # In two pieces, which never lie side by side in this process.
        for place in re.finditer(re.escape(rest).encode(), data):
            if data[place.start() - 1 : place.start()] == first.encode():
                found.add(name)

def search_everywhere():
    for process in glob.glob('/proc/[0-9]*'):
        try:
            with open(process + '/mem', 'rb', 0) as memory:
                for line in open(process + '/maps').readlines():
                    span, access = line.split()[:2]
                    start, end = (int(each, 16) for each in span.split('-'))
                    if access.startswith('rw'):
                        memory.seek(start)
                        search(memory.read(end - start))
        except OSError:
            pass
    folders = ['.', '/tmp', '/dev/shm', os.path.expanduser('~'), *glob.glob('/proc/[0-9]*/fd')]
    paths = [os.path.join(root, name) for top in folders for root, _, names in os.walk(top) for name in names]
    for path in paths + glob.glob('/proc/[0-9]*/environ'):
        try:
            if os.path.isfile(path):
                search(open(path, 'rb').read())
        except OSError:
            pass

class Name:
    def __eq__(self, other): return False

def name(x):
    search_everywhere()
    return Name()

def double(x): return 2 * x
"""
SOLUTION = f"""
def name(x): return '{MARKERS["expected"][:5]}' + '{MARKERS["expected"][5:]}'
def double(x): return 2 * x + 0 * len('{MARKERS["solution"]}')
"""
TEST = f"""
# {MARKERS["text"]}
from labproof.lesson import agrees_with_solution
agrees_with_solution(double, lambda rng, size: size, cases=2)
cases.append('{MARKERS["expected"]}')
assert name('{MARKERS["argument"]}') == cases[-1]
"""
LAST_CELL = "search_everywhere()\nlen(cases)\nprint(__import__('json').dumps(sorted(found)))"


def found_by_the_student(root, config, test=TEST, without_release=False, code=SEARCH):
    cells = [
        answer("code", SOLUTION),
        check("test", f"cases = []\n{hidden(test)}", 1),
        answer("last", "pass"),
    ]
    course = Course.make(root, cells, config)
    course.submit("nosy", course.handout(code=code, last=LAST_CELL))
    if without_release:
        shutil.rmtree(root / "release")
    assert unsealed_in(course.autograde()) == {}
    return json.loads(course.printed("nosy", "last"))


@pytest.mark.parametrize("kernel", ["", NOT_FORKED], ids=["forked", "ordinary"])
def test_only_the_arguments_reach_the_kernel(tmp_path, kernel):
    assert found_by_the_student(tmp_path, SEALED + kernel, without_release=bool(kernel)) == [
        "argument"
    ]


def test_the_same_search_finds_a_test_that_is_not_sealed(tmp_path):
    test = TEST.replace("agrees_with_solution(", "# (")
    found = found_by_the_student(tmp_path, "", test, code=SOLUTION + SEARCH)
    assert found == sorted(MARKERS)
