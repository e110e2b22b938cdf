"""Answers that are alike, on the review page of a course that has not been graded."""

import asyncio
import random

import pytest
from playwright.sync_api import expect

from labproof.course.review import alike
from support.browser import chromium
from support.courses import Course, answer
from support.generated_answers import TASKS, independent_answers
from support.generated_class import disguised_answers
from support.review_page import address_of, request, serving, settled_page

MARKUP = "</pre><img src=x onerror=document.title='run'>"


@pytest.fixture
def course(tmp_path):
    """Students a and b are alike, and so, less, are c and d."""
    course = Course.make(tmp_path / "course", [answer(task.name, "pass") for task in TASKS])
    rng = random.Random(2)
    first, second, *others = (independent_answers(rng) for _ in range(12))
    work = {"a": first, "b": disguised_answers(rng, first), "c": second}
    work["d"] = second | {"softmax": "pass\nprint(1, [2], {3})"}
    work["b"]["softmax"] += f"\n# {MARKUP} me@example.org"
    work |= {f"s{number}": answers for number, answers in enumerate(others)}
    for student, answers in work.items():
        course.submit(student, course.handout(**answers))
    return course


@pytest.fixture
def link(course):
    with serving(course) as server:
        yield server.addresses["ta1"]


def section(link):
    return settled_page(address_of(link, "alike")).main


def test_a_pair_is_side_by_side_in_a_browser(course, link, tmp_path, monkeypatch):
    monkeypatch.setattr(alike, "MATCHES_ON_A_PAGE", 1)
    gradebook = course.whole_gradebook()
    with chromium() as page:
        page.goto(link)
        page.locator("#class tr", has_text="alike").nth(3).wait_for()  # with no reload
        page.get_by_text("Answers that are alike: 2").click()
        expect(page.locator("summary")).to_have_text("a and b: 100% alike")
        left, right = page.locator(".pair section").all()
        assert left.bounding_box()["y"] == right.bounding_box()["y"]
        assert left.locator("h4").all_inner_texts() == right.locator("h4").all_inner_texts()
        assert left.locator("mark").count() > 10
        expect(right).to_contain_text(f"{MARKUP} (e-mail hidden)")
        assert page.locator("img").count() == 0
        page.screenshot(path=tmp_path / "alike.png")

        page.get_by_text("Next page").click()
        expect(page.locator("summary")).to_contain_text("c and d")
        page.set_viewport_size({"width": 420, "height": 600})
        assert page.evaluate("document.documentElement.scrollWidth") <= 420
    assert course.whole_gradebook() == gradebook


def test_only_what_both_have_is_marked(link):
    _, d = section(link).find_all("details")[1].find_all("section")
    own_answer, copied_answer, *_ = d.find_all("pre")
    assert own_answer.text == "pass\nprint(1, [2], {3})\n"
    assert own_answer.find("mark") is None
    assert copied_answer.find("mark") is not None


def test_a_reload_shows_new_work_and_names_what_cannot_be_read(course, link):
    assert "a and b" in section(link).text
    course.submit("b", "cut off")
    text = section(link).text
    assert "a and b" not in text
    assert "of b: hw.ipynb is not a readable notebook" in text


def test_a_comparison_that_ends_while_the_page_is_made_is_shown(link, monkeypatch):
    assert "a and b" in section(link).text
    make_page = alike.AlikeAnswers.page

    def overtaken(self, *arguments):
        page = make_page(self, *arguments)
        if self.matches:
            self.matches = []
        return page

    monkeypatch.setattr(alike.AlikeAnswers, "page", overtaken)
    assert b"a and b" not in request(address_of(link, "alike")).body


def test_the_page_opens_when_the_answers_cannot_be_compared(course, link):
    (course.root / "release/ps/hw.ipynb").write_text("cut off")
    assert "could not be compared" in section(link).text


def test_no_page_waits_for_the_comparison(link, monkeypatch):
    monkeypatch.setattr(alike.AlikeAnswers, "_compare", lambda self: asyncio.Event().wait())
    assert b"Comparing" in request(address_of(link, "alike")).body
    assert b"Not graded yet" in request(link).body
