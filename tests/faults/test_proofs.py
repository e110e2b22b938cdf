"""Proofs that earned too much, and feedback that hid or showed the wrong things."""

import json

import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_markdown_cell

from labproof.lesson import Lab, drawn_array, whoami
from support import groq_logs
from support.browser import chromium
from support.commands import labproof, shell
from support.courses import Course, answer, check, essay

TYPED = "Spearman Correlation\ngroq 0.50 2000.00\n"
OWN_LAB = """\
from labproof.lesson import Lab, compare, drawn_array

def recompute(proof):
    squares = drawn_array(proof.drawn, 64) ** 2
    return compare(proof, {outputs}, tolerance=0.03)

LAB = Lab("{name}", lambda who: who.student, recompute)
"""
# What a release without sizes printed for the student `old`, whose output was 42.
OLD_BLOCK = """\
BEGIN LABPROOF 1
lab "total"  student "old"  course "labproof"  term "default"
model "none"  revision "none"
drawn "old"
backend "cpu"  host "vm"  made "2026-12-27T11:56:13Z"
EPWRTWN3 AADAKAKA RARARARA RARARARA KAKAKARA KAKAKARA RARAKARA RAKAKARA
RAKAKARA KARA
END LABPROOF"""
IN_PARTS = """\
from labproof.lesson import Marks, expect

marks = Marks(4)
with marks.part(1, "a small number", "multiply by two"):
    expect(double(4) == 8, 8, double(4))
### BEGIN HIDDEN TESTS
print("trying", 4321)
with marks.part(2, "a large number", "think of large numbers"):
    expect(double(4321) == 8642, 8642, double(4321))
with marks.part(1, "zero", "think of zero"):
    expect(double(0) == 0, 0, double(0))
### END HIDDEN TESTS
marks.score"""
HIDDEN_FAILS = """\
assert double(0) == 0
### BEGIN HIDDEN TESTS
display({"wanted": 9753})
assert double(7) == 14, f"wanted {9000 + 753}"
### END HIDDEN TESTS"""
VISIBLE_FAILS = """

assert double(1) == 2, "one" + " doubled is two"
### BEGIN HIDDEN TESTS
assert double(2468)
### END HIDDEN TESTS"""
WRONG_ANSWER = """\
def double(x):  # ask ada@example.org
    return 3 * x

def product(a, b):
    return a@b.T"""


def exported(course):
    """Each student's status, verdict and score in the course's homework."""
    rows = json.loads(shell("labproof", "export", "--format", "json", cwd=course.root).stdout)
    return {
        row["student"]: (row["status"], row["verdict"], row["score"])
        for row in rows
        if row["assignment"] == course.assignment
    }


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    """The export of a class that hands in logs, under the course file that `init` writes."""
    new = tmp_path_factory.mktemp("new")
    assert labproof("init", new).exit_code == 0
    course = Course.make(tmp_path_factory.mktemp("logs"), [essay("labproof-minilm", 8)])
    _, heading, credit = (new / "labproof.toml").read_text().partition("\n[credit]")
    (course.root / "labproof.toml").write_text(heading + credit)
    course.submit("typed", TYPED, "run.log")
    course.submit("table", groq_logs.table(2100.5), "run.log")
    course.submit("whole", groq_logs.run(2003.81), "run.log")
    course.autograde()
    return exported(course)


@pytest.mark.parametrize("student", ["typed", "table"])
def test_g15_figures_without_their_build_and_run_wait_for_review(logs, student):
    assert logs[student] == ("review", "review", None)


def test_g15_a_stock_log_earns_half_in_a_new_course(logs):
    assert logs["whole"] == ("graded", "evidenced", 4)


@pytest.fixture(scope="module")
def own_labs(tmp_path_factory):
    """The export of a class with a lab whose output is a sum, and one whose output is a row."""
    files = {
        "total_lab.py": OWN_LAB.format(name="total", outputs="squares.sum()"),
        "squares_lab.py": OWN_LAB.format(name="squares", outputs="squares"),
    }
    cells = [essay("labproof-total", 4), essay("labproof-squares", 1)]
    course = Course.make(tmp_path_factory.mktemp("own"), cells, files=files)

    def proof(lab, student, change):
        outputs = change(drawn_array(student, 64) ** 2)
        printing = Lab(lab, lambda who: who.student, recompute=None)
        return printing.prove(whoami(student), {}, outputs, backend="cpu", measured={})

    for student in ("honest", "guess", "scaled", "old"):
        course.submit(student, proof("total", student, sum), "total.txt")
        course.submit(student, proof("squares", student, list), "squares.txt")
    course.submit("guess", proof("total", "guess", lambda squares: 42), "total.txt")
    course.submit("scaled", proof("squares", "scaled", lambda squares: 2 * squares), "squares.txt")
    course.submit("old", OLD_BLOCK, "total.txt")
    course.autograde()
    return {student: (status, score) for student, (status, _, score) in exported(course).items()}


def test_g16_a_single_number_must_be_the_right_one(own_labs):
    assert own_labs["honest"] == ("graded", 5)
    assert own_labs["guess"] == ("graded", 1)


def test_g16_a_scaled_row_is_not_verified(own_labs):
    assert own_labs["scaled"] == ("review", None)


def test_g16_a_block_without_sizes_is_no_way_round(own_labs):
    assert own_labs["old"] == ("review", None)


@pytest.fixture(scope="module")
def feedback(tmp_path_factory):
    """The path of the page for a wrong answer, in a homework that asks for a proof."""
    cells = [
        new_markdown_cell("## Doubling\n\nReturn $\\frac{4x}{2}$, which is $$\\sum_{i=1}^{2} x$$"),
        answer("code", "def double(x):\n    return 2 * x"),
        check("in_parts", IN_PARTS, 4),
        check("hidden_fails", HIDDEN_FAILS, 1),
        check("visible_fails", VISIBLE_FAILS, 1),
        new_markdown_cell("## Your run"),
        essay("labproof-setup", 8),
    ]
    course = Course.make(tmp_path_factory.mktemp("course"), cells, "c.LabProof.hide_tests = True")
    course.submit("ada", course.handout(code=WRONG_ANSWER))
    course.autograde()
    course.nbgrader("generate_feedback")
    return course.folder("ada", "feedback") / "hw.html"


def text_of(page):
    return BeautifulSoup(page.read_text(), "html.parser").body.get_text()


def test_feedback_masks_an_address_but_not_a_product_of_matrices(feedback):
    assert "a@b.T" in text_of(feedback)
    assert "ada@example.org" not in text_of(feedback)


@pytest.mark.parametrize("value", ["4321", "8642", "12963", "9753"])
def test_feedback_shows_no_hidden_value(feedback, value):
    assert value not in text_of(feedback)


@pytest.mark.parametrize(
    "words",
    [
        "0/1 a small number\n  Expected: 8.\n  Found: 12.\n  Next: multiply by two.",
        "0/2 a large number",
        "Next: think of large numbers.",
        "1/1 zero",
        "AssertionError: one doubled is two",
    ],
)
def test_feedback_still_says_what_failed_and_what_to_do(feedback, words):
    assert words in text_of(feedback)


def test_feedback_names_the_parts(feedback):
    links = BeautifulSoup(feedback.read_text(), "html.parser").select("#toc a")
    assert [link.get_text() for link in links] == [
        "Doubling: in_parts",
        "Doubling: hidden_fails",
        "Doubling: visible_fails",
        "Your run: the proof of lab setup",
        "Comment on the proof of lab setup",
    ]


def test_feedback_draws_latex_with_no_network(feedback):
    requests = []
    with chromium(offline=True) as tab:
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(feedback.as_uri())
        assert "\\frac" not in tab.inner_text("body")
        assert tab.locator("math mfrac").is_visible()
        assert tab.locator("math[display=block] munderover").is_visible()
    assert {url.partition(":")[0] for url in requests} == {"file"}
