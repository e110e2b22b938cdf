"""From a learning system's download, through grading, to decisions on the review page.

The class is graded once. A test that decides anything works on a copy of the course.
"""

import io
import re
import shutil
import sys
from dataclasses import dataclass
from urllib.parse import urljoin

import pytest
from bs4 import BeautifulSoup
from PIL import Image
from playwright.sync_api import expect

from labproof.course.layout import Layout
from labproof.course.marking import Decision
from labproof.errors import LabproofError
from labproof.proof.pictures.screenshot import Screenshot
from support import groq_logs as logs
from support import screens
from support.archives import zipped
from support.browser import chromium
from support.commands import shell
from support.courses import Course, cell_named, essay
from support.review_page import (
    ReviewQueue,
    Screen,
    marking_address,
    press,
    request,
    serving,
    settle,
)

PROOF = "labproof-minilm"
MARKUP = "<img src=x onerror=document.title='run'>"
WAITING = ("review", None)
FULL_MARKS = ("graded", 8)
NO_MARKS = ("graded", 0)


@dataclass(frozen=True)
class Graded:
    course: Course
    log: str


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    """ada and bob hand in the same run, cy a picture of no run, and di and ed runs of their own."""
    folder = tmp_path_factory.mktemp("review")
    course = Course.make(folder / "course", [essay(PROOF, 8)])
    with screens.xterm(folder) as shoot:
        picture = shoot("Last login from 192.0.2.17\n\n$ python minilmv2.py")
    picture.save(folder / "shot.png")
    same_run = logs.run(2003.81) + f"{MARKUP} from 192.0.2.17\n"
    files = {
        "ada/run.log": same_run,
        "bob/run.log": same_run,
        "cy/shot.png": (folder / "shot.png").read_bytes(),
        "di/log": logs.run(2100.5),
    }
    download = folder / "download.zip"
    download.write_bytes(zipped(files))
    roster = folder / "roster.csv"
    roster.write_text("id\nada\nbob\ncy\ndi\ned\n")
    shell("labproof", "collect", "ps", download, "--roster", roster, cwd=course.root)

    pasted = course.handout()
    with_address = logs.run(1999.25).replace("Preprocessing", "me@example.org\nPreprocessing")
    cell_named(pasted, PROOF).source = with_address
    course.submit("ed", pasted)
    return Graded(course, course.autograde())


def copy_of(course, folder):
    copy = Course(shutil.copytree(course.root, folder / "course"))
    copy.configure()
    return copy


@pytest.fixture
def course(graded, tmp_path):
    return copy_of(graded.course, tmp_path)


def queue_of(course):
    return ReviewQueue(Layout.find(course.root), course.assignment)


def decision_on(course, student, accept=True, comment=""):
    """A decision on what the student has handed in, as the page would send it."""
    (case,) = (case for case in queue_of(course).cases() if case.student == student)
    return Decision(student, case.lab, case.fingerprint, accept=accept, comment=comment)


def standing(course, student):
    row = course.standings()[student]
    return row.status, row.score


@pytest.fixture
def link(course):
    with serving(course) as server:
        yield server.addresses["ta1"]


def card(course, link, student, **fields):
    answer = Screen(link, PROOF).open_that_of(course, student, **fields)
    return BeautifulSoup(answer["html"], "html.parser")


def picture_of(course, link, student):
    row = course.rows(columns="t.id")[student][PROOF]
    return marking_address(link, PROOF, page="picture", row=row)


def test_the_grader_counts_those_who_wait(graded):
    assert "3 to review" in graded.log


@pytest.mark.parametrize(
    ("student", "expected"),
    [("ada", WAITING), ("bob", WAITING), ("cy", WAITING), ("di", FULL_MARKS), ("ed", FULL_MARKS)],
)
def test_twins_and_a_doubtful_picture_wait_and_a_run_of_ones_own_does_not(
    graded, student, expected
):
    assert standing(graded.course, student) == expected


def test_each_twin_is_shown_with_the_other(graded):
    cases = queue_of(graded.course).cases()
    twins = {case.student: [twin.student for twin in case.twins] for case in cases}
    assert twins == {"ada": ["bob"], "bob": ["ada"], "cy": []}


@pytest.mark.parametrize(
    ("accept", "comment", "expected"),
    [(True, "Accepted on review.", FULL_MARKS), (False, "Rejected on review.", NO_MARKS)],
)
def test_a_decision_gives_its_points_to_that_student_alone(course, accept, comment, expected):
    queue_of(course).decide(decision_on(course, "ada", accept))
    assert course.rows("comment", "manual_comment")["ada"][PROOF] == comment
    assert standing(course, "ada") == expected
    assert standing(course, "bob") == WAITING


def test_a_decision_is_refused_once_newer_work_is_in(course):
    stale = decision_on(course, "bob")
    current = decision_on(course, "ada")
    course.submit("bob", "2099-01-01 00:00:00 UTC", "timestamp.txt")
    with pytest.raises(LabproofError, match="has been replaced"):
        queue_of(course).decide(stale)
    assert course.rows(columns="manual_score")["bob"][PROOF] is None
    queue_of(course).decide(current)
    assert standing(course, "ada") == FULL_MARKS


def test_a_decision_on_other_files_is_refused(course):
    with pytest.raises(LabproofError, match="has been replaced"):
        queue_of(course).decide(Decision("ada", "minilm", "another", accept=True, comment=""))
    assert standing(course, "ada") == WAITING


@pytest.fixture(scope="module")
def regraded(graded, tmp_path_factory):
    """ada is accepted and bob rejected. Then bob hands in a run of his own, and all are regraded."""
    course = copy_of(graded.course, tmp_path_factory.mktemp("regraded"))
    queue_of(course).decide(decision_on(course, "ada", comment="Shown to me <live>."))
    queue_of(course).decide(decision_on(course, "bob", accept=False))
    course.submit("bob", logs.run(2050.75), "run.log")
    course.autograde("--force")
    course.nbgrader("generate_feedback")
    return course


def test_a_decision_outlasts_a_regrade(regraded):
    assert regraded.rows(columns="manual_score, needs_manual_grade")["ada"][PROOF] == (8, 0)


def test_a_decision_is_dropped_on_resubmission(regraded):
    assert regraded.rows(columns="manual_score, auto_score")["bob"][PROOF] == (None, 8)


def test_a_twin_is_cleared_when_the_other_hands_in_another_run(regraded):
    assert regraded.standings()["ada"].verdict == "evidenced"


def test_feedback_holds_the_comment_as_text(regraded):
    assert "Shown to me &lt;live&gt;" in regraded.feedback("ada")


def test_feedback_shows_a_pasted_log_without_its_addresses(regraded):
    assert "me@example.org" in (regraded.folder("ed") / "hw.ipynb").read_text()
    assert "1999.25" in regraded.feedback("ed")
    assert "me@example.org" not in regraded.feedback("ed")


def test_a_students_markup_is_text_and_their_address_is_hidden(course, link):
    ada = card(course, link, "ada")
    assert f"{MARKUP} from (address hidden)" in ada.text
    assert ada.find("img") is None
    assert card(course, link, "cy").find("img") is not None


def test_a_twin_is_shown_and_is_named_only_when_asked(course, link):
    hidden = card(course, link, "ada")
    assert ["2003.81" in side.text for side in hidden.find_all("section")] == [True, True]
    assert not re.search(r"\b(ada|bob)\b", str(hidden))
    assert "The same run as: bob" in card(course, link, "ada", names=True).text


def test_a_picture_is_shown_whole_with_its_address_blacked_out(course, link):
    original = (course.folder("cy") / "shot.png").read_bytes()
    assert "192" in Screenshot(original).text()
    shown = request(urljoin(link, card(course, link, "cy").img["src"])).body
    assert Image.open(io.BytesIO(shown)).size == Image.open(io.BytesIO(original)).size
    text = Screenshot(shown).text()
    assert "minilmv2" in text
    assert "192" not in text
    assert request(picture_of(course, link[:-1], "cy")).status == 403


def test_the_whole_notebook_leaves_out_the_unmasked_picture(course, link):
    screen = Screen(link, PROOF)
    screen.open_that_of(course, "cy")
    assert "<img" not in screen.ask("notebook", as_graded=True)["html"]


def test_without_pillow_the_reason_stands_in_for_the_picture(course, link, monkeypatch):
    monkeypatch.setitem(sys.modules, "PIL", None)
    cy = card(course, link, "cy")
    assert cy.find("img") is None
    assert "cannot be masked. This needs PIL" in cy.text
    assert request(picture_of(course, link, "cy")).status == 409


def test_deciding_and_changing_ones_mind_by_keyboard_on_a_narrow_screen(course, link):
    def comment():
        return course.rows("comment", "manual_comment")["ada"][PROOF]

    with chromium(viewport={"width": 420, "height": 600}) as page:
        page.route("**/picture?*", lambda route: route.abort())  # its OCR would outlast the test
        page.goto(link)
        page.locator("tr", has_text="ada").get_by_role("link", name="waits").click()
        settle(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 420
        expect(page.locator("#answer")).to_contain_text(MARKUP)

        press(page, "cShown to me <live>.\n")
        assert standing(course, "ada") == WAITING  # a comment alone decides nothing
        press(page, "a")
        assert standing(course, "ada") == FULL_MARKS
        assert comment() == "Accepted on review. Shown to me <live>."

        page.reload()
        settle(page)
        press(page, "c On second thoughts.\n")
        assert comment() == "Accepted on review. Shown to me <live>. On second thoughts."
        press(page, "r")
        assert standing(course, "ada") == NO_MARKS
        press(page, "u")
        assert standing(course, "ada") == FULL_MARKS
        press(page, "x")
        expect(page.locator("#progress")).to_have_text("0 of 3 marked")
        assert page.title() != "run"  # as the student's markup would have made it
    assert standing(course, "ada") == WAITING
    assert comment() is None
