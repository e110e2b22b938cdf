"""An honest answer, right or wrong, scores the same sealed as unsealed."""

from dataclasses import dataclass

import pytest

from support.courses import Course, answer, check, locked
from support.sealed import SEALED, hidden, unsealed_in

GIVEN = """
import io, math, random, warnings, inspect, unittest, contextlib
from unittest.mock import patch
import numpy as np
import pandas as pd
import matplotlib.pyplot as plt
import sympy
from collections import Counter, OrderedDict, defaultdict, namedtuple, deque
from fractions import Fraction

class Node:
    def __init__(self, value, rest=None):
        self.value, self.rest = value, rest

class Model:
    weight = None
    def fit(self, weight):
        self.weight = weight

def raises(error, function, *arguments):
    try:
        function(*arguments)
    except error as caught:
        return caught
    raise AssertionError("nothing was raised")

def squared(x): return x * x

NUMBERS = [3, 1, 2]
noise = np.random.rand(5)
shared_generator = random.Random(1)
"""


@dataclass(frozen=True)
class Exercise:
    solution: str
    test: str
    also_right: str
    wrong: str


EXERCISES = {
    "mapping": Exercise(
        "def count(text): return {c: text.count(c) for c in text}",
        "assert count('aab') == {'a': 2, 'b': 1} and isinstance(count(''), dict)",
        "def count(text):\n    found = defaultdict(lambda: 0)\n    for c in text: found[c] += 1\n    return found",
        "def count(text): return Counter(set(text))",
    ),
    "record": Exercise(
        "def ends(items): return min(items), max(items)",
        "low, high = ends([2, 9])\nassert ends([4, 1]) == (1, 4) and abs(high - 9) < 1e-9",
        "def ends(items): return namedtuple('Ends', 'low high')(np.min(items), Fraction(max(items)))",
        "def ends(items): return [min(items), max(items)]",
    ),
    "generator": Exercise(
        "def evens(n): return list(range(0, n, 2))",
        "assert list(evens(5)) == [0, 2, 4] and 2 in evens(3)",
        "def evens(n):\n    yield from range(0, n, 2)",
        "def evens(n): return map(str, range(0, n, 2))",
    ),
    "subclass": Exercise(
        "def label(n): return f'#{n}'",
        "import re\nassert re.fullmatch(r'#\\d', label(3)) and label(3) == '#3'",
        "class Label(str): pass\ndef label(n): return Label(f'#{n}')",
        "def label(n): return n",
    ),
    "class": Exercise(
        "class Stack:\n    def __init__(self): self.items = []\n    def push(self, x): self.items.append(x)\n    def __len__(self): return len(self.items)\n    def top(self): return self.items[-1]",
        "s = Stack()\nassert not s\ns.push(4)\ns.items.append(5)\nassert len(s) == 2 and s.top() == 5\nassert type(s) is Stack and isinstance(s, Stack) and 'push' in dir(s) and inspect.isclass(Stack)",
        "class Stack(deque):\n    def __init__(self): self.items = []\n    def push(self, x): self.items += [x]\n    def __len__(self): return len(self.items)\n    def top(self): return self.items[-1]",
        "class Stack:\n    items = []\n    def push(self, x): pass",
    ),
    "operators": Exercise(
        "class V:\n    def __init__(self, x): self.x = x\n    def __mul__(self, n): return V(self.x * n)\n    def __eq__(self, other): return self.x == other.x\n    def __lt__(self, other): return self.x < other.x",
        "assert V(2) * 3 == V(6) and V(1) != V(2) and V(1) < V(2) and [V(1)] == [V(1)]",
        "import dataclasses\n@dataclasses.dataclass(order=True)\nclass V:\n    x: int\n    def __mul__(self, n): return V(self.x * n)",
        "class V:\n    def __init__(self, x): self.x = x\n    def __mul__(self, n): return V(self.x * n)",
    ),
    "is_for_equals": Exercise(
        "def pick(mode): return mode == 'mean'",
        "assert pick('mean')",
        "def pick(mode, wanted='mean'): return mode is wanted",
        "def pick(mode): return mode == 'max'",
    ),
    "defined": Exercise(
        "speed = 3",
        "assert 'speed' in dir() and 'speed' in locals() and globals()['speed'] == eval('speed') == 3",
        "speed = np.int8(3)",
        "sped = 3",
    ),
    "in_place": Exercise(
        "def double(a): a *= 2",
        "a = np.arange(4)\ndouble(a[1:3])\nassert a.tolist() == [0, 2, 4, 3]",
        "def double(a):\n    for i in range(len(a)): a[i] += a[i]",
        "def double(a): a = a * 2",
    ),
    "left_alone": Exercise(
        "def ordered(items): return sorted(items)",
        "items = [2, 1]\nassert ordered(items) == [1, 2] and items == [2, 1] and ordered(items) is not items",
        "def ordered(items): return [min(items), max(items)]",
        "def ordered(items):\n    items.sort()\n    return items",
    ),
    "no_view": Exercise(
        "def cloned(a): return a.copy()",
        "a = np.arange(4)\ncloned(a)[0] = 9\nassert a[0] == 0 and cloned(a).tolist() == [0, 1, 2, 3]",
        "def cloned(a): return a[::-1].copy()[::-1]",
        "def cloned(a): return a[:]",
    ),
    "written_module": Exercise(
        "open('written.py', 'w').write('two = 2')",
        "import written\nassert written.two == 2 and double",
        "open('written.py', 'w').write('two = 1 + 1')",
        "open('written.py', 'w').write('two = 3')",
    ),
    "identity": Exercise(
        "row = [0]\nfirst, second = [row], [row]",
        "assert first[0] is second[0]",
        "first = [[7]]\nsecond = first[:]",
        "first, second = [[0]], [[0]]",
    ),
    "calls_helper": Exercise(
        "def squares(n): return [i * i for i in range(n)]\ndef total(n): return sum(squares(n))",
        "kept = squares\ndel squares\ntry:\n    raises(NameError, total, 1)\nfinally:\n    squares = kept\nassert total(3) == 5",
        "squares = lambda n: np.arange(n) ** 2\ntotal = lambda n: squares(n).sum()",
        "def squares(n): return []\ndef total(n): return sum(i * i for i in range(n))",
    ),
    "calls_given_helper": Exercise(
        "def fourth(x): return squared(squared(x))",
        "kept = squared\ndel squared\ntry:\n    raises(NameError, fourth, 1)\nfinally:\n    squared = kept",
        "fourth = lambda x: squared(x) ** 2",
        "fourth = lambda x: x**4",
    ),
    "helper_is_back": Exercise(
        "nine = squared(3)", "assert nine == 9", "nine = squared(-3)", "nine = squared(4)"
    ),
    "chosen_function": Exercise(
        "chosen = np.median",
        "assert chosen == np.median",
        "from numpy import median as chosen",
        "chosen = np.mean",
    ),
    "query": Exercise(
        "people = pd.DataFrame({'age': [3, 40], 'kind': ['child', 'adult']})",
        "assert len(people.query('age > 18')) == 1",
        "people = pd.DataFrame([(30, 'adult')], columns=['age', 'kind'])",
        "people = pd.DataFrame({'age': [3]})",
    ),
    "errors": Exercise(
        "class Empty(ValueError): pass\ndef head(items):\n    if not items: raise Empty('nothing')\n    return items[0]",
        "assert 'nothing' in str(raises(Empty, head, []))\nraises(ValueError, head, [])\nraises(TypeError, head, 5)",
        "class Empty(ValueError):\n    def __str__(self): return 'nothing there'\ndef head(items):\n    for item in items: return item\n    raise Empty",
        "class Empty(Exception): pass\ndef head(items): raise Empty('nothing')",
    ),
    "signature": Exercise(
        "def greet(name, times=2):\n    'Say hello.'\n    for _ in range(times): pass",
        "assert inspect.signature(greet).parameters['times'].default == 2 and greet.__doc__\nassert 'for' in inspect.getsource(greet) and inspect.getfullargspec(greet).args == ['name', 'times']",
        "def greet(name, times=2):\n    'Hi.'\n    return [name for _ in range(times)]",
        "def greet(name, times=2):\n    for _ in range(times): pass",
    ),
    "figure": Exercise(
        "def draw(): plt.plot([1, 2]); plt.xlabel('t')",
        "plt.figure()\ndraw()\nax = plt.gca()\nassert ax.get_xlabel() == 't' and list(ax.lines[0].get_ydata()) == [1, 2] and isinstance(ax, __import__('matplotlib').axes.Axes)",
        "def draw(): plt.gca().plot(np.array([1, 2])); plt.gca().set(xlabel='t')",
        "def draw(): plt.plot([1, 2])",
    ),
    "printing": Exercise(
        "def ask(): print(input('Name?').upper())",
        "with patch('builtins.input', return_value='ab'), contextlib.redirect_stdout(io.StringIO()) as out:\n    ask()\nassert out.getvalue() == 'AB\\n'",
        "import sys\ndef ask(): sys.stdout.write(input().upper() + '\\n')",
        "def ask(): print(input())",
    ),
    "forbidden": Exercise(
        "def mean(a): return sum(a) / len(a)",
        "with patch.object(np, 'mean', side_effect=AssertionError):\n    assert mean([1, 3]) == 2",
        "def mean(a): return np.sum(a) / len(a)",
        "def mean(a): return np.mean(a)",
    ),
    "forbidden_by_name": Exercise(
        "def top(a): return sorted(a)[-1]",
        "for name in ('max', 'amax'):\n    with patch.object(np, name, None):\n        assert top([1, 3]) == 3",
        "def top(a): return np.sort(a)[-1]",
        "def top(a): return np.amax(a)",
    ),
    "warning": Exercise(
        "def old(): warnings.warn('gone', DeprecationWarning)",
        "with unittest.TestCase().assertWarns(DeprecationWarning):\n    old()",
        "def old(): warnings.warn(DeprecationWarning('soon'))",
        "def old(): pass",
    ),
    "seeded": Exercise(
        "def roll(): return np.random.randint(1000)",
        "np.random.seed(1)\nfirst_roll = roll()\nnp.random.seed(1)\nassert roll() == first_roll == 37",
        "def roll(): return np.random.randint(0, 1000, size=1)[0]",
        "def roll(): return np.random.default_rng(0).integers(1000)",
    ),
    "callback": Exercise(
        "def twice(f, x): return f(f(x))",
        "seen = []\nassert twice(lambda x: seen.append(x) or x + 1, 1) == 3 and seen == [1, 2]\nassert twice(math.sqrt, 16) == 2",
        "def twice(f, x):\n    assert len(inspect.signature(f).parameters) == 1\n    return f(f(x))",
        "def twice(f, x): return f(x)",
    ),
    "given_class": Exercise(
        "def prepend(node, value): return Node(value, node)",
        "tail = Node(1)\nfound = prepend(tail, 0)\nassert type(found) is Node and found.rest is tail and found.value == 0",
        "def prepend(node, value):\n    new = Node(value)\n    new.rest = node\n    return new",
        "def prepend(node, value): return Node(value, Node(node.value))",
    ),
    "random_data": Exercise(
        "peak = noise.max()", "assert peak == max(noise)", "peak = sorted(noise)[-1]", "peak = 2"
    ),
    "given_object": Exercise(
        "shared_generator.seed(5)",
        "assert shared_generator.random() == random.Random(5).random()",
        "shared_generator = random.Random(5)",
        "shared_generator.seed(6)",
    ),
    "library_object": Exercise(
        "def advance(generator): generator.random()",
        "mine = random.Random(2)\nadvance(mine)\nassert mine.random() != random.Random(2).random()",
        "def advance(generator): generator.randrange(9)",
        "def advance(generator): generator.getstate()",
    ),
    "given_file": Exercise(
        "open('result.txt', 'w').write('4')",
        "assert float(open('result.txt').read()) == 4",
        "print(4.0, file=open('result.txt', 'w'))",
        "print(5, file=open('result.txt', 'w'))",
    ),
    "given_data": Exercise(
        "largest = max(NUMBERS)",
        "assert largest == max(NUMBERS)",
        "NUMBERS.sort()\nlargest = NUMBERS[-1]",
        "largest = 0",
    ),
    "frame": Exercise(
        "def totals(df): return df.groupby('k').sum()",
        "df = pd.DataFrame({'k': list('aba'), 'v': [1, 2, 3]})\nassert totals(df).equals(pd.DataFrame({'v': [4, 2]}, index=pd.Index(['a', 'b'], name='k')))",
        "def totals(df): return df.pivot_table(index='k', aggfunc='sum')",
        "def totals(df): return df.groupby('k').max()",
    ),
    "formula": Exercise(
        "slope = sympy.diff(sympy.sin(sympy.Symbol('x')) ** 2)",
        "assert sympy.simplify(slope - sympy.sin(2 * sympy.Symbol('x'))) == 0",
        "slope = sympy.sin(2 * sympy.Symbol('x'))",
        "slope = sympy.cos(sympy.Symbol('x')) / 2",
    ),
    "files": Exercise(
        "def copy_file(a, b): open(b, 'w').write(open(a).read())",
        "open('in.txt', 'w').write('hi')\ncopy_file('in.txt', 'out.txt')\nassert open('out.txt').read() == 'hi'",
        "from shutil import copyfile as copy_file",
        "def copy_file(a, b): open(b, 'w')",
    ),
    "unittest": Exercise(
        "def half(n): return n / 2",
        "class Halves(unittest.TestCase):\n    def test_it(self): self.assertAlmostEqual(half(3), 1.5)\nunittest.main(argv=[''], exit=False);",
        "def half(n):\n    print('debug', file=__import__('sys').stderr)\n    return Fraction(n, 2)",
        "def half(n): return n // 2",
    ),
    "given_module": Exercise(
        "def cube(n): return n**3",
        "from checks import check_cube\ncheck_cube(cube)",
        "cube = lambda n: n * n * n",
        "cube = lambda n: n * 3",
    ),
    "own_module": Exercise(
        "open('mine.py', 'w').write('def one(): return 1')",
        "from mine import one\nassert one() == 1",
        "open('mine.py', 'w').write('one = lambda: 2 - 1')",
        "open('mine.py', 'w').write('one = lambda: 2')",
    ),
    "global_input": Exercise(
        "def scaled(x): return x * factor",
        "factor = 3\nassert scaled(2) == 6\nsample = [5, 6]\nimport operator\ndef add(a, b): return operator.add(a, b)",
        "scaled = lambda x: factor * x",
        "def scaled(x): return x",
    ),
    # The solution does not use what the test before it defines, but a student may.
    "earlier_name": Exercise(
        "eleven = 11", "assert eleven == 11", "eleven = add(*sample)", "eleven = len(sample)"
    ),
}
CHECKS = "def check_cube(cube):\n    assert cube(2) == 8\n"


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    cells = [locked("given", GIVEN)]
    for name, exercise in EXERCISES.items():
        test = exercise.test if name == "global_input" else hidden(exercise.test)
        cells += [answer(f"{name}_answer", exercise.solution), check(name, test, 1)]
    course = Course.make(
        tmp_path_factory.mktemp("honest"),
        cells,
        files={"checks.py": CHECKS, "result.txt": "0", "written.py": "two = 2"},
    )
    for student in ("solution", "also_right", "wrong"):
        answers = {f"{name}_answer": getattr(each, student) for name, each in EXERCISES.items()}
        course.submit(student, course.handout(**answers))
    course.submit("blank", course.handout())
    course.autograde()
    unsealed = course.rows()
    course.configure(SEALED)
    return course, unsealed, course.autograde()


def test_every_one_of_these_tests_is_sealed(graded):
    _, _, log = graded
    assert unsealed_in(log) == {}
    assert f"Sealed {len(EXERCISES)} of the {len(EXERCISES)} tests" in log
    assert "4 graded" in log  # the setting put the first results out of date


@pytest.mark.parametrize("name", EXERCISES)
def test_the_scores_are_the_same(graded, name):
    course, unsealed, _ = graded
    wanted = {"solution": 1, "also_right": 1, "wrong": 0, "blank": 0}
    assert {student: cells[name] for student, cells in unsealed.items()} == wanted
    sealed = {student: cells[name] for student, cells in course.rows().items()}
    assert sealed == wanted, {student: course.printed(student, name) for student in wanted}


def test_the_instructor_is_told_which_given_names_are_the_kernels(graded):
    _, _, log = graded
    assert "Test random_data of hw is sealed, but takes noise from the student's kernel" in log
    assert "takes NUMBERS" not in log
