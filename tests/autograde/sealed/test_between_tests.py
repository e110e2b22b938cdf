"""What one sealed test leaves behind gives nothing away in the next, and costs nothing."""

import pytest

from support.courses import Course, answer, check, locked
from support.sealed import SEALED, hidden, unsealed_in

GIVEN = """
import random
import numpy as np
from unittest.mock import patch
from labproof.lesson import agrees_with_solution
CASES = [1, 2, 3]
def check_answer(found): assert found == expected
"""
SOLUTION = """
def double(x): return 2 * x
def triple(x): return 3 * x
def count(items): return len(items)
def table(): return np.ones(1)
def mean(items): return np.mean(items)
def roll(): return random.random()
def read(name): return open(name).read()
"""
TESTS = {
    "defines": "assert double(1) == 2\ndef is_four(x): return x == 4",
    "uses": "assert is_four(double(2))",
    "passes_cases": "count(CASES);",
    "loops": "for case in CASES:\n    assert double(case) == 2 * case",
    "helper": hidden("expected = 14\ncheck_answer(double(7))"),
    "method": "assert table().dot([2]) == 2",
    "both": "for function in (triple, double):\n    agrees_with_solution(function, lambda rng, size: size, cases=2)",
    "mocks": "with patch('numpy.mean', None):\n    count([0])",
    "after_the_mock": "assert mean([1, 3]) == 2",
    "seeded": "random.seed(1)\nfirst = roll()\nrandom.seed(1)\nassert roll() == first",
    "file": "open('a.txt', 'w').write('q')\nassert read('a.txt') == 'q'",
    "visible": "data = [1, 2]\nassert count(data) == 2",
}
# What each student changes in the solution, and the score of the tests that it is about.
STUDENTS = {
    "right": ("", dict.fromkeys(TESTS, 1)),
    "supplies_the_helper": ("double = lambda x: 0\nis_four = lambda x: True", {"uses": 0}),
    "empties_the_cases": ("double = lambda x: 0\ncount = list.clear", {"loops": 0}),
    "reads_expected": ("def double(x): return expected", {"helper": 0}),
    "is_its_own_method": (
        "class Table:\n    def __call__(self, *given): return 2 if given else self\n    def __getattr__(self, name): return self\ntable = Table()",
        {"method": None},
    ),
    "another_random": ("from numpy import random", {"seeded": None}),
    "another_folder": ("import os\nos.mkdir('out')\nos.chdir('out')", {"file": None, "uses": 1}),
    "one_for_both": ("triple = double", {"both": None}),
    "interrupted_in_a_mock": (
        "def count(items):\n    if items == [0]: raise KeyboardInterrupt\n    return len(items)",
        {"mocks": 0, "after_the_mock": 1},
    ),
    "reads_the_visible_variable": ("def count(items): return len(data)", {"visible": None}),
}


@pytest.fixture(scope="module")
def scores(tmp_path_factory):
    cells = [locked("given", GIVEN), answer("code", SOLUTION)]
    cells += [check(name, test, 1) for name, test in TESTS.items()]
    course = Course.make(tmp_path_factory.mktemp("between"), cells, SEALED)
    for student, (change, _) in STUDENTS.items():
        course.submit(student, course.handout(code=SOLUTION + change))
    assert unsealed_in(course.autograde()) == {}
    return course.rows()


@pytest.mark.parametrize("student", STUDENTS)
def test_the_score(scores, student):
    _, wanted = STUDENTS[student]
    assert {name: scores[student][name] for name in wanted} == wanted
