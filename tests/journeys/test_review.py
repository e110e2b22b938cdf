"""From a learning system's download, through grading, to decisions on the review page.

The class is graded once. A test that decides anything works on a copy of the course.
"""

import io
import json
import shutil
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Thread

import pytest
from bs4 import BeautifulSoup
from PIL import Image
from playwright.sync_api import expect

from labproof.course.layout import Layout
from labproof.course.review.queue import Decision, ReviewQueue
from labproof.course.review.server import ReviewServer
from labproof.errors import LabproofError
from labproof.proof.pictures.screenshot import Screenshot
from support import groq_logs as logs
from support import screens
from support.archives import zipped
from support.browser import chromium
from support.commands import shell
from support.courses import Course, cell_named, essay

PROOF = "labproof-minilm"
MARKUP = "<img src=x onerror=document.title='run'>"
WAITING = ("review", None)
FULL_MARKS = ("graded", 8)
NO_MARKS = ("graded", 0)


@dataclass(frozen=True)
class Graded:
    course: Course
    log: str


@dataclass(frozen=True)
class Response:
    status: int
    body: bytes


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
def server(course):
    with ReviewServer(queue_of(course), port=0) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def request(server, path, token=None, body=None):
    """Ask the server, with its own token unless another is given."""
    separator = "&" if "?" in path else "?"
    token = server.token if token is None else token
    url = f"http://127.0.0.1:{server.server_port}{path}{separator}token={token}"
    data = None if body is None else json.dumps(body).encode()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(url, data) as response:
            return Response(response.status, response.read())
    except urllib.error.HTTPError as error:
        return Response(error.code, error.read())


def card(server, student):
    page = BeautifulSoup(request(server, "/").body, "html.parser")
    return page.find("article", attrs={"data-student": student})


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
    assert queue_of(course).decide(decision_on(course, "ada", accept)) == comment
    assert standing(course, "ada") == expected
    assert standing(course, "bob") == WAITING


def test_decided_cases_go_last(course):
    queue_of(course).decide(decision_on(course, "ada"))
    assert [case.student for case in queue_of(course).cases()] == ["bob", "cy", "ada"]


def test_a_decision_is_refused_once_newer_work_is_in(course):
    stale = decision_on(course, "bob")
    current = decision_on(course, "ada")
    course.submit("bob", "2099-01-01 00:00:00 UTC", "timestamp.txt")
    with pytest.raises(LabproofError, match="submission has changed"):
        queue_of(course).decide(stale)
    assert course.rows(columns="manual_score")["bob"][PROOF] is None
    assert queue_of(course).decide(current) == "Accepted on review."


def test_a_decision_on_other_files_is_refused(course):
    with pytest.raises(LabproofError, match="submission has changed"):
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


@pytest.mark.parametrize("path", ["/", "/picture?student=cy&lab=minilm"])
def test_only_the_whole_token_opens_a_page(server, path):
    assert request(server, path, token="").status == 403
    assert request(server, path, token=server.token[:-1]).status == 403
    assert request(server, path).status == 200


def test_only_the_whole_token_decides(course, server):
    body = vars(decision_on(course, "ada"))
    assert request(server, "/decide", token=server.token[:-1], body=body).status == 403
    assert standing(course, "ada") == WAITING
    assert request(server, "/decide", body=body).status == 200
    assert standing(course, "ada") == FULL_MARKS


@pytest.mark.parametrize("body", [[], {"student": "ada"}])
def test_a_request_that_is_no_decision_is_refused(server, body):
    assert request(server, "/decide", body=body).status == 400


def test_a_students_markup_is_text_and_their_address_is_hidden(server):
    ada = card(server, "ada")
    assert f"{MARKUP} from (address hidden)" in ada.text
    assert ada.find("img") is None
    assert card(server, "cy").find("img") is not None


def test_a_picture_is_shown_whole_with_its_address_blacked_out(course, server):
    original = (course.folder("cy") / "shot.png").read_bytes()
    assert "192" in Screenshot(original).text()
    shown = request(server, card(server, "cy").img["src"]).body
    assert Image.open(io.BytesIO(shown)).size == Image.open(io.BytesIO(original)).size
    text = Screenshot(shown).text()
    assert "minilmv2" in text
    assert "192" not in text


def test_without_pillow_the_reason_stands_in_for_the_picture(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "PIL", None)
    cy = card(server, "cy")
    assert cy.find("img") is None
    assert "cannot be masked. This needs PIL" in cy.text
    assert request(server, "/picture?student=cy&lab=minilm").status == 409


@contextmanager
def review_command(course):
    """Run `labproof review`, and yield the address that it prints."""
    command = ["labproof", "review", course.assignment, "--no-browser"]
    with subprocess.Popen(command, cwd=course.root, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


def test_deciding_by_keyboard_in_a_browser(course, tmp_path):
    with review_command(course) as address, chromium() as page:
        assert address.startswith("http://127.0.0.1:")
        page.goto(address)
        ada, bob, cy = page.locator("article").all()
        expect(ada).to_contain_text("The same run as: bob")
        page.keyboard.type("cShown to me <live>.\na")
        expect(ada.locator("output")).to_have_text(
            "Accepted on review. Shown to me <live>.", timeout=60_000
        )
        expect(bob).to_be_focused()
        page.keyboard.type("r")
        expect(bob.locator("output")).to_have_text("Rejected on review.", timeout=60_000)
        expect(page.locator("h1")).to_contain_text("1 of 3 waiting")
        expect(cy.locator("img")).not_to_have_js_property("naturalWidth", 0, timeout=60_000)
        page.screenshot(path=tmp_path / "review.png", full_page=True)
        assert page.title() == "Review ps"  # the student's markup would have changed it
    assert standing(course, "ada") == FULL_MARKS
    assert standing(course, "bob") == NO_MARKS


def test_changing_ones_mind_on_a_narrow_screen(course, server, tmp_path):
    def comment():
        return course.rows("comment", "manual_comment")["ada"][PROOF]

    with chromium() as page:
        page.set_viewport_size({"width": 420, "height": 600})
        page.route("**/picture?*", lambda route: route.abort())  # its OCR would outlast the test
        page.goto(server.address)
        ada = page.locator("article[data-student=ada]")
        assert page.evaluate("document.documentElement.scrollWidth") <= 420

        page.evaluate("scrollTo(0, document.body.scrollHeight)")
        expect(ada).not_to_be_in_viewport()
        page.keyboard.type("r")  # only brings it back
        expect(ada).to_be_in_viewport()
        expect(ada).to_be_focused()
        page.keyboard.type("a")
        expect(ada.locator("output")).to_have_text("Accepted on review.", timeout=60_000)

        page.reload()
        ada.focus()
        page.keyboard.type("cOn second thoughts.\n")
        expect(ada.locator("output")).to_contain_text("On second thoughts.", timeout=60_000)
        assert comment() == "Accepted on review. On second thoughts."
        page.screenshot(path=tmp_path / "narrow.png")

        page.keyboard.type("u")
        expect(page.locator("h1")).to_contain_text("3 of 3 waiting", timeout=60_000)
    assert standing(course, "ada") == WAITING
    assert comment() is None
