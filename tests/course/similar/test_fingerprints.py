import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labproof.course.similar.fingerprints import fingerprinted, fingerprints_of
from labproof.course.similar.statements import statements_of
from labproof.course.similar.tokens import lines_of
from support.disguises import disguised
from support.generated_answers import independent_answers

PIECES = [
    *"()[]{}:;,=<@#%!\\'\" \t\r\n\0\ud800é",
    *['"""', 'f"', "def ", "for ", " in ", "return ", "self.", "x", "1", "%%bash\n", "\\n"],
]
any_cell = st.one_of(st.text(), st.lists(st.sampled_from(PIECES)).map("".join))


def of(source):
    return fingerprints_of([source])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("total = total + x * y", "s = s + a * b"),
        ("sum = 0\nsum += x", "t = 0\nt += x"),
        ("self.seen = self.seen + 1", "self.n = self.n + 1"),
        ("a = 1\nb = []\nb.append(a)", "b = []\na = 1\nb.append(a)"),
        ("a = 1; b = a * 2", "a = 1\nb = a * 2"),
        ("if a: return b", "if (a):\n\treturn (\n b\n)"),
        ("y = f(a, b)", "y = f(  # note\r\n  a,\r\n  b,\r\n)"),
        ("y = a + b", "y = a + \\\n b"),
        ("y = a@b", "y = a @ b"),
        ("y = 'so far'", 'y = "so far"'),
        ('y = f"n is {n + 1}"', 'y = f"n is {count+1}"'),
        ("def f(a):\n  return a", 'import os\ndef g(b):\n    """Mine."""\n    return b'),
        ('s = """\ncd a\n#PBS -l b\n"""', 't = """\n#PBS -l b\n# go\ncd   a # there\n"""'),
        ('s = """cd a\nbash b"""', 's = ("cd a\\n"\n     "bash b")'),
        ("%%bash\ncd a\n#SBATCH -c 2", "%%bash\n#SBATCH -c 2\n# it's mine\ncd a"),
    ],
)
def test_a_disguise_changes_nothing(first, second):
    assert of(first)
    assert of(first) == of(second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("y = a + a", "y = a + b"),
        ("y = a + b", "y = a - b"),
        ("y = max(a)", "y = min(a)"),
        ("y = np.exp(a)", "y = np.log(a)"),
        ("a = 1\nb = 2\nprint(a)", "a = 1\nb = 2\nprint(b)"),
        ("if a:\n  f()\n  b = 1", "if a:\n  f()\nb = 1"),
        ('s = """\n#SBATCH --mem=4G\n"""', 's = """\n#SBATCH --time=4\n"""'),
        ("%%writefile job.sh\n#PBS -l a", "%%writefile job.sh\n#PBS -l b"),
    ],
)
def test_other_code_has_other_fingerprints(first, second):
    assert of(first) != of(second)


@pytest.mark.parametrize("damage", ["%%time", "!echo it's", "x = f(1,", "y = 'open", "?? $", ")"])
def test_what_follows_a_magic_or_a_syntax_error_is_still_read(damage):
    function = "def f(a):\n    b = sorted(a)\n    return b[0] + b[-1]"
    assert of(function) <= of(f"{damage}\n{function}")


@given(st.integers())
def test_a_disguised_answer_keeps_every_fingerprint(seed):
    rng = random.Random(seed)
    source = rng.choice(list(independent_answers(rng).values()))
    assert of(source) <= of(disguised(rng, source))


@given(any_cell)
def test_any_text_gives_statements_on_its_own_lines(source):
    for statement in fingerprinted(statements_of(source)):
        assert statement.fingerprints
        assert statement.lines <= set(range(len(lines_of(source))))
