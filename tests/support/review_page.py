"""The review page: a class to mark, its server, and a marker with and without a browser."""

import json
import re
import secrets
import subprocess
import urllib.error
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Thread
from urllib.parse import urlencode

from bs4 import BeautifulSoup
from nbformat.v4 import new_markdown_cell

from labproof.course.grades.snapshot import Snapshot
from labproof.course.layout import Layout
from labproof.course.marking import Marking
from labproof.course.review.board import Board
from labproof.course.review.claims import Tab
from labproof.course.review.homework import HomeworkReview, Seen
from labproof.course.review.proof_cases import case_of
from labproof.course.review.server import ReviewServer
from support.commands import kill_tree, wait_until
from support.courses import essay, locked

SCHEME = """Why is $\\sqrt{d}$ in the score?

### BEGIN MARK SCHEME
Go by the student's own output.

- 2 points: names the variance
- 1 point: gives an example
### END MARK SCHEME"""
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def written_question(points=5):
    """The cells of a question called `why`, with a rubric of two items."""
    question = new_markdown_cell(SCHEME, metadata=locked("question", "").metadata)
    return [question, essay("why", points)]


@contextmanager
def serving(course, markers=("ta1", "ta2"), whole_course=False):
    assignment = None if whole_course else course.assignment
    with ReviewServer(Layout.find(course.root), assignment, markers) as server:
        thread = Thread(target=server.serve_forever)
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


@contextmanager
def review_command(root, *arguments, **options):
    """Run `labproof review`, and yield the lines that it prints: one, and one for each marker."""
    command = ["labproof", "review", *arguments, "--no-browser"]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True, **options) as run:
        try:
            yield [run.stdout.readline().strip() for _ in range(1 + arguments.count("--marker"))]
        finally:
            kill_tree(run.pid)


def address_of(link, page, **query):
    """Return the address of another page, for the marker whose link this is."""
    return link.replace("/?", f"/{page}?") + "&" + urlencode(query)


def marking_address(link, cell="why", notebook="hw", page="mark", **more):
    return address_of(link, page, notebook=notebook, cell=cell, **more)


@dataclass(frozen=True)
class Response:
    status: int
    body: bytes


def request(address, body=None):
    try:
        with _DIRECT.open(address, None if body is None else json.dumps(body).encode()) as response:
            return Response(response.status, response.read())
    except urllib.error.HTTPError as error:
        return Response(error.code, error.read())


def settled_page(address):
    """Return the page once the server has read and compared all, as its script would."""

    def if_settled():
        page = BeautifulSoup(request(f"{address}&again=1").body, "html.parser")
        return None if page.main.has_attr("data-pending") else page

    assert request(address).status == 200
    return wait_until(if_settled)


def text_of(html):
    element = BeautifulSoup(html, "html.parser") if isinstance(html, str) else html
    return re.sub(r"\s+", " ", element.text).strip()


class Refused(Exception):
    pass


class Screen:
    """Asks what the marking screen's script asks, from one tab."""

    def __init__(self, link, cell="why", notebook="hw"):
        self._place = (link, cell, notebook)
        self._tab = secrets.token_hex(4)
        self.state = {"answer": None, "saved": None}

    def ask(self, action, **fields):
        seen = {"tab": self._tab}
        if self.state["answer"]:
            seen |= {"rows": self.state["answer"]["rows"], "version": self.saved["version"]}
        response = request(marking_address(*self._place, page=f"do-{action}"), seen | fields)
        if response.status != 200:
            raise Refused(response.body.decode())
        reply = json.loads(response.body)
        self.state |= reply
        return reply

    def open(self, move="waiting", **fields):
        return self.ask("open", move=move, **fields)["answer"]

    def open_that_of(self, course, student, **fields):
        row = course.rows(columns="t.id")[student][self._place[1]]
        return self.open("to", rows=[row], **fields)

    def give(self, *numbers, **mark):
        """Give the items with these numbers."""
        self.ask("give", mark={"items": [self.item(number)["id"] for number in numbers], **mark})

    def item(self, number):
        return self.state["items"][number - 1]["item"]

    @property
    def saved(self):
        return self.state["saved"]


@dataclass(frozen=True)
class ReviewQueue:
    """The page's proofs and decisions on them, without the time that a server takes."""

    layout: Layout
    assignment: str

    def cases(self):
        board = Board(Snapshot.read(self.layout, self.assignment), {})
        return [
            case_of(board.snapshot, entry.student, pile.question, entry.cell.proof)
            for pile in board.piles.values()
            for _, entry in sorted(pile.entries.items())
            if entry.cell.proof
        ]

    def decide(self, decision):
        with Marking(self.layout, self.assignment) as marking:
            review = HomeworkReview(marking)
            (question,) = (each for each in review.board.piles if each.cell.endswith(decision.lab))
            (entry,) = review.entries(question, [decision.fingerprint])
            seen = Seen((entry.row,), review.version(question, entry))
            review.decide(question, Tab("ta", "tab"), seen, decision.accept, decision.comment)


def open_formgrader(page, address):
    """Its pages ask its API without the token in their address, and a CDN for MathJax."""
    page.set_extra_http_headers({"Authorization": f"token {address.rpartition('=')[2]}"})
    page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
    page.goto(address)


def settle(page):
    """Wait until a browser's marking screen has done all that its keys asked for."""
    page.wait_for_selector("#marking:not([data-busy]):not([data-saving])")


def press(page, keys):
    for key in keys:
        page.keyboard.press("Tab" if key == "\t" else key)
    settle(page)
