"""From Submit to a score in the exchange, with `labproof watch` and with nbgrader's four commands."""

import logging
import os
import re
import statistics
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
from nbgrader.auth import Authenticator
from nbgrader.coursedir import CourseDirectory
from nbgrader.exchange.default import ExchangeReleaseAssignment, ExchangeSubmit

from benchmarks.grading.work import WORK
from labproof.course.create import create_course
from labproof.course.feedback_address import page_in_the_exchange
from labproof.course.inbound import exchange_folder
from labproof.course.layout import Layout
from labproof.course.steps import nbgrader_step
from support.commands import wait_until
from support.courses import OURS, Course
from support.homework import in_course, solved_by
from support.honest_proofs import honest_proof
from support.sealed import SEALED
from support.watching import exchange_settings

ALONE = 15
CLASS = 200
SECONDS_OF_THE_RUSH = 60


def run():
    print(
        f"| homework | grader | alone: median, s | {CLASS} in a minute: median, s "
        "| the last, s after that minute |"
    )
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        _stock_row(_small_course(Path(name, "stock"), grader=""))
        small = _small_course(Path(name, "small"))
        _watch_row("two tests on MiniLM", small, _small_work)
        _watch_row("the same, while 4 loop without end", small, _small_work, loops=4)
        _watch_row("the kit's `minilm`", _kit_course(Path(name, "kit")), _kit_work)


def _small_course(root, grader=OURS):
    (root / "exchange").mkdir(parents=True)
    config = exchange_settings(root) + (SEALED if grader else "")
    course = Course.make(root, WORK["minilm"].cells, config, grader=grader)
    nbgrader_step(ExchangeReleaseAssignment, root, course.assignment)
    return course


def _small_work(course, student, number):
    """Return the files, and the score that they must get."""
    notebook = course.handout(code=WORK["minilm"].answer_of(number))
    return {"hw.ipynb": nbformat.writes(notebook)}, WORK["minilm"].total_of(number)


def _kit_course(root):
    create_course(root, only="minilm")
    nbgrader_step(ExchangeReleaseAssignment, root, "minilm")
    return in_course(root, "minilm")


def _kit_work(course, student, number):
    notebook = nbformat.writes(solved_by(course, student))
    return {"minilm-homework.ipynb": notebook, "proof.txt": honest_proof("minilm", student)}, None


def _stock_row(course):
    seconds = []
    for number in range(3):
        student = _Student(course, f"s{number}", *_small_work(course, "", number))
        student.submit()
        for command in ("collect", "autograde", "generate_feedback", "release_feedback"):
            course.nbgrader(command, "--student", student.id)
        assert student.has_the_score()
        seconds.append(student.waited)
    print(
        f"| two tests on MiniLM | stock nbgrader | {statistics.median(seconds):.1f} | | |",
        flush=True,
    )


def _watch_row(title, course, work, loops=0):
    ids = [f"s{loops}-{number:03}" for number in range(ALONE + CLASS)]
    students = [_Student(course, each, *work(course, each, n)) for n, each in enumerate(ids)]
    alone, everyone = students[:ALONE], students[ALONE:]
    with _watcher(course):
        for number in range(loops):
            endless = nbformat.writes(course.handout(code="def embed(text):\n    while True: pass"))
            _Student(course, f"loop{number}", {"hw.ipynb": endless}, None).submit()
        for student in alone:
            student.submit()
            while not student.has_the_score():
                time.sleep(0.01)
        start = time.perf_counter()
        rush = threading.Thread(target=_hand_in_evenly, args=[everyone, start])
        rush.start()
        while [each for each in everyone if not each.has_the_score()]:
            time.sleep(0.1)
        last = time.perf_counter() - start - SECONDS_OF_THE_RUSH
        rush.join()
    medians = [statistics.median(each.waited for each in group) for group in (alone, everyone)]
    print(f"| {title} | `watch` | {medians[0]:.1f} | {medians[1]:.1f} | {last:.0f} |", flush=True)


def _hand_in_evenly(students, start):
    for number, student in enumerate(students):
        time.sleep(
            max(start + number * SECONDS_OF_THE_RUSH / len(students) - time.perf_counter(), 0)
        )
        student.submit()


@contextmanager
def _watcher(course):
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(["labproof", "watch"], cwd=course.root, stderr=log)
        try:
            wait_until(lambda: "is ready" in Path(log.name).read_text())
            yield
        finally:
            process.terminate()
            process.wait()


class _Student:
    def __init__(self, course, student, files, score):
        self.id, self.course, self.score = student, course, score
        self.layout = Layout.find(course.root)
        self.home = course.root / "homes" / student
        (self.home / course.assignment).mkdir(parents=True)
        for name, text in files.items():
            (self.home / course.assignment / name).write_text(text)
        self.page = self.waited = None

    def submit(self):
        """nbgrader's own Submit, without the seconds that its command takes to start."""
        config = self.layout.config
        step = ExchangeSubmit(
            coursedir=CourseDirectory(
                config=config, assignment_id=self.course.assignment, student_id=self.id
            ),
            authenticator=Authenticator(config=config),
            config=config,
            log=logging.Logger("submit", logging.ERROR),
            assignment_dir=str(self.home),
            cache=str(self.home / "cache"),
        )
        self.began = time.perf_counter()
        step.start()
        secret = Path(step.inbound_path, step.assignment_filename, "submission_secret.txt")
        folder = exchange_folder(self.layout)
        self.page = page_in_the_exchange(folder, secret.read_text(), self.course.notebook)

    def has_the_score(self):
        if self.waited is None and self.page and os.path.isfile(self.page):
            self.waited = time.perf_counter() - self.began
            total = re.search(r"\(Score: ([\d.]+) / ([\d.]+)\)", self.page.read_text())
            assert total, self.page.read_text()
            # The kit's solution leaves only the written answer blank.
            assert float(total[1]) == self.score or (
                self.score is None and float(total[1]) > 0.8 * float(total[2])
            )
        return self.waited is not None
