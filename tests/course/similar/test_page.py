"""Answers that are alike, on the review page of a course that has not been graded."""

import random
import urllib.request
from threading import Thread

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from labproof.course.layout import Layout
from labproof.course.review import alike
from labproof.course.review.queue import ReviewQueue
from labproof.course.review.server import ReviewServer
from support.browser import chromium
from support.courses import Course, answer
from support.generated_answers import TASKS, independent_answers
from support.generated_class import disguised_answers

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
def server(course):
    with ReviewServer(ReviewQueue(Layout.find(course.root), course.assignment), port=0) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def section(server):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(server.address) as response:
        return BeautifulSoup(response.read(), "html.parser").find(id="alike")


def test_a_pair_is_side_by_side_in_a_browser(course, server, tmp_path, monkeypatch):
    monkeypatch.setattr(alike, "MATCHES_ON_A_PAGE", 1)
    gradebook = course.whole_gradebook()
    with chromium() as page:
        page.goto(server.address)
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


def test_only_what_both_have_is_marked(server):
    _, d = section(server).find_all("details")[1].find_all("section")
    own_answer, copied_answer, *_ = d.find_all("pre")
    assert own_answer.text == "pass\nprint(1, [2], {3})\n"
    assert own_answer.find("mark") is None
    assert copied_answer.find("mark") is not None


def test_a_reload_shows_new_work_and_names_what_cannot_be_read(course, server):
    assert "a and b" in section(server).text
    course.submit("b", "cut off")
    text = section(server).text
    assert "a and b" not in text
    assert "of b: hw.ipynb is not a readable notebook" in text


def test_the_page_opens_when_the_answers_cannot_be_compared(course, server):
    (course.root / "release/ps/hw.ipynb").write_text("cut off")
    assert "could not be compared" in section(server).text
