"""Marking written answers in a real browser, by keyboard alone.

The class is graded once, and each test works on a copy of the course.
"""

import base64
import io
import json
import re
from urllib.parse import urlsplit

import pytest
from bs4 import BeautifulSoup
from PIL import Image
from playwright.sync_api import expect

from support.browser import chromium, jupyterlab
from support.commands import shell
from support.courses import Course, cell_named
from support.review_page import (
    marking_address,
    open_formgrader,
    press,
    review_command,
    serving,
    settle,
    written_question,
)

STUDENTS = [f"student{number:02}" for number in range(30)]
# By the remainder of an answer's number: the keys that it gets, and their points once the first
# item is worth 3.
KEYS = ["12", "1", "2", "0", "2p4,5\n"]
POINTS = [4, 3, 1, 0, 4.5]
MARKUP = "<img src=x onerror=document.title='run'><script>document.title='run'</script>"
A_PAUSE = 450  # milliseconds, after which keys count again: see static/turns.js
ACTIVE_SVG = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="top.document.title=\'run\'">'
    '<image href="http://127.0.0.1:9/fetched"/></svg>'
)


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    course = Course.make(tmp_path_factory.mktemp("marking") / "course", written_question())
    picture = io.BytesIO()
    Image.new("RGB", (7, 7)).save(picture, "png")
    for number, student in enumerate(STUDENTS):
        notebook = course.handout(why=f"This is answer {number}, by {student}.")
        if number == 0:
            cell = cell_named(notebook, "why")
            cell.source += f"\n\n{MARKUP}\n\n[go](javascript:1) $\\frac12$ ![](drawing.svg)"
            cell.source += " ![](http://127.0.0.1:9/fetched.png) ![](attachment:a.png)"
            cell.attachments = {
                "a.png": {"image/png": base64.b64encode(picture.getvalue()).decode()}
            }
            course.submit(student, ACTIVE_SVG, "drawing.svg")
        course.submit(student, notebook)
    assert "30 to review" in course.autograde()
    return course


@pytest.fixture
def course(graded, tmp_path):
    return graded.copied_to(tmp_path / "course")


@pytest.fixture(scope="module")
def browser():
    with chromium() as page:
        yield page.context.browser


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        yield context.new_page()


@pytest.fixture
def marking(course, page):
    """The marking screen, on its first answer."""
    with serving(course) as server:
        page.goto(marking_address(server.addresses["ta1"]))
        settle(page)
        yield page


def number_on(page):
    return int(re.search(r"This is answer (\d+)", page.inner_text("#answer"))[1])


def marks(course):
    """{the answer's number: (points, comment)}, for those that have a mark."""
    points, comments = course.rows(columns="manual_score"), course.rows("comment", "manual_comment")
    return {
        number: (points[student]["why"], comments[student]["why"])
        for number, student in enumerate(STUDENTS)
        if points[student]["why"] is not None
    }


def test_two_markers_share_the_pile_and_all_agree_after_an_item_changes(course, page, tmp_path):
    with review_command(course.root, "ps", "--marker", "ta1", "--marker", "ta2") as lines:
        assert lines[0].startswith("30 to review at http://127.0.0.1:")
        pages = {"ta1": page, "ta2": page.context.new_page()}
        for line, (marker, each) in zip(lines[1:], pages.items(), strict=True):
            each.goto(line.removeprefix(f"For {marker}: "))
            expect(each.get_by_role("link", name="Mark 30")).to_be_focused(timeout=60_000)
            each.keyboard.press("Enter")
            settle(each)

        marker_of = {}
        for _ in range(15):
            for marker, each in pages.items():
                number = number_on(each)
                assert number not in marker_of
                assert STUDENTS[number] not in each.content() + each.url
                marker_of[number] = marker
                each.keyboard.type(f"{KEYS[number % 5]}cA word on {number}.\n\n")
            for each in pages.values():
                settle(each)
        assert [each.is_visible("#done") for each in pages.values()] == [True, True]
        press(page, "e13\n")
        expect(page.locator("#items b")).to_have_text(["+3", "+1"])
        expect(page.locator("#progress")).to_have_text("30 of 30 marked")

    expected = {student: POINTS[number % 5] for number, student in enumerate(STUDENTS)}
    exported = json.loads(shell("labproof", "export", "--format", "json", cwd=course.root).stdout)
    assert {row["student"]: row["score"] for row in exported} == expected

    course.nbgrader("generate_feedback")
    for number, student in enumerate(STUDENTS):
        feedback = BeautifulSoup(course.feedback(student), "html.parser").body.text
        assert f"Score: {expected[student]:.1f} / 5.0" in feedback
        assert ("(+3) names the variance" in feedback) == (number % 5 in (0, 1))
        assert ("(+1) gives an example" in feedback) == (number % 5 in (0, 2, 4))
        assert f"A word on {number}." in feedback
    history = shell("labproof", "history", STUDENTS[2], cwd=course.root).stdout
    assert [marker for marker in pages if marker in history] == [marker_of[2]]

    with jupyterlab(course.root, tmp_path / "jupyter") as address_of:
        listed = page.request.get(address_of("formgrader/api/submitted_notebooks/ps/hw")).json()
        assert {row["student"]: row["score"] for row in listed} == expected
        assert not any(row["needs_manual_grade"] for row in listed)
        (submission,) = (row["id"] for row in listed if row["student"] == STUDENTS[1])
        open_formgrader(page, address_of(f"formgrader/submissions/{submission}"))
        expect(page.locator("input.score")).to_have_value("3", timeout=60_000)
        comment = "- (+3) names the variance\n\nA word on 1."
        expect(page.locator("textarea.comment")).to_have_value(comment, timeout=60_000)


def test_html_and_scripts_stay_text_while_formulas_and_pictures_show(course, browser):
    def assert_is_text(*selectors):
        for selector in selectors:
            expect(page.locator(selector)).to_contain_text(MARKUP)
        assert page.locator("body script, [onerror], [href^=javascript], svg").count() == 0
        assert page.title() != "run"

    course.sql("UPDATE student SET last_name = ? WHERE id = ?", MARKUP, STUDENTS[0])
    # Without the page's policy, so that the escaping is shown to hold by itself.
    with serving(course, [MARKUP]) as server, browser.new_context(bypass_csp=True) as context:
        page = context.new_page()
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        policy = page.goto(server.addresses[MARKUP]).headers["content-security-policy"]
        assert policy.startswith("default-src 'none'; script-src 'self';")
        assert_is_text("#class", "header")

        page.locator("tr", has_text=STUDENTS[0]).get_by_role("link", name="waits").click()
        settle(page)
        press(page, "h")
        press(page, f"i1\t{MARKUP}\n")
        press(page, f"3c{MARKUP}\nw")
        assert_is_text("#answer", "#who", "#items", "#notebook")
        expect(page.locator("#answer math mfrac")).to_be_visible()
        expect(page.locator("#question math msqrt")).to_be_visible()
        pictures = page.locator("#answer img")
        expect(pictures).to_have_count(2)
        for picture, width in zip(pictures.all(), (9, 7), strict=True):
            expect(picture).to_have_js_property("naturalWidth", width)
        page.reload()
        expect(page.locator("#comment")).to_have_value(MARKUP)
    hosts = {urlsplit(address).netloc for address in asked if not address.startswith("data:")}
    assert hosts == {f"127.0.0.1:{server.port}"}


def test_keys_that_outrun_the_server_mark_only_the_answer_that_was_seen(course, marking):
    first, held = number_on(marking), []
    marking.route("**/do-give?*", lambda route: held.append(route), times=1)
    marking.keyboard.type("12\n2cfull of 0 use\n\n")
    expect(marking.locator("#notice")).to_contain_text("keys were ignored")
    while not held:
        marking.wait_for_timeout(10)
    held[0].continue_()
    settle(marking)
    assert number_on(marking) != first
    assert {number: points for number, (points, _) in marks(course).items()} == {first: 3}


def test_a_failed_save_is_shown_stays_on_its_answer_and_keeps_the_comment(course, marking):
    first = number_on(marking)
    marking.route("**/do-*", lambda route: route.abort())
    press(marking, "cWorth keeping.\n1\n")
    expect(marking.locator("#problem")).to_contain_text("Not saved.")
    expect(marking.locator("#items [aria-pressed=true]")).to_have_count(0)
    assert (number_on(marking), marks(course)) == (first, {})

    marking.unroute("**/do-*")
    marking.wait_for_timeout(A_PAUSE)
    press(marking, "\n")
    expect(marking.locator("#notice")).to_contain_text("was not saved")
    assert number_on(marking) == first
    marking.reload()
    settle(marking)
    press(marking, "1")
    assert marks(course) == {first: (2, "- (+2) names the variance\n\nWorth keeping.")}

    marking.route("**/do-give?*", lambda route: route.abort(), times=1)
    press(marking, "c Twice.\n")
    expect(marking.locator("#saving")).to_have_text("the comment is not saved yet")
    marking.wait_for_timeout(A_PAUSE)
    press(marking, "c\n")
    assert marks(course)[first][1].endswith("Worth keeping. Twice.")


def test_a_link_to_an_answer_that_is_gone_opens_no_other(course, marking):
    marking.evaluate("location.hash = 'gone'")
    expect(marking.locator("#problem")).to_contain_text("has been replaced")
    settle(marking)
    press(marking, "f")
    assert (marking.inner_text("#answer"), marks(course)) == ("", {})


def test_a_stray_key_on_a_marked_answer_says_what_it_had(marking):
    press(marking, "1n")
    press(marking, "b")
    press(marking, "f")
    expect(marking.locator("#was")).to_have_text("was 2; u undoes")


def test_points_that_are_no_number_hold_up_the_next_move(marking):
    number = number_on(marking)
    press(marking, "p4 .5")
    marking.click("[data-key=n]")
    expect(marking.locator("#notice")).to_contain_text("was not saved")
    assert number_on(marking) == number


def test_going_back_changing_the_rubric_and_undoing_all(course, marking):
    def points():
        return {number: points for number, (points, _) in marks(course).items()}

    first = number_on(marking)
    press(marking, "i-0.5\trambles\n")
    press(marking, "13n")
    second = number_on(marking)
    press(marking, "p9\n")
    expect(marking.locator("#problem")).to_contain_text("from 0 to 5")
    marking.keyboard.press("Backspace")
    press(marking, "\nfb")
    assert (number_on(marking), points()) == (first, {first: 1.5, second: 5})
    press(marking, "d3")
    assert points() == {first: 2, second: 5}
    press(marking, "1")  # its last item, so it has no mark
    assert points() == {second: 5}

    press(marking, "uu")
    assert points() == {first: 1.5, second: 5}
    press(marking, "u")
    assert (number_on(marking), points()) == (second, {first: 1.5})
    press(marking, "uuu")
    assert points() == {}
    expect(marking.locator("#items .item")).to_have_count(2)


def test_it_works_below_a_proxys_path(course, page):
    prefix = "/user/teacher/proxy/8765"

    def forward(route):
        assert urlsplit(route.request.url).path.startswith(f"{prefix}/")
        route.fulfill(response=route.fetch(url=route.request.url.replace(prefix, "")))

    with serving(course) as server:
        page.route("**/*", forward)
        page.goto(server.addresses["ta1"].replace("/?", f"{prefix}/?"))
        page.get_by_role("link", name="Mark 30").click()
        settle(page)
        press(page, "1")
        expect(page.locator("#question math")).to_be_visible()
        page.unroute_all(behavior="ignoreErrors")
    assert len(marks(course)) == 1
