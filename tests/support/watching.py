"""Handing in through a course's exchange as nbgrader does, and watching it in this process."""

import itertools
import json
import logging
import os
import time
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path

from nbgrader.utils import notebook_hash

from labproof.autograde.watch.watcher import Watcher
from labproof.course.inbound import exchange_folder
from labproof.course.layout import Layout
from labproof.deadlines import utc_now

_numbers = itertools.count()


@dataclass(frozen=True)
class Sent:
    folder: Path
    secret: str

    def page_file(self, notebook="hw"):
        name = notebook_hash(secret=self.secret, notebook_id=notebook)
        return self.folder.parents[1] / "feedback" / f"{name}.html"

    def page(self, notebook="hw"):
        path = self.page_file(notebook)
        return path.read_text() if path.is_file() else ""


def exchange_settings(root):
    return f"c.CourseDirectory.course_id = 'chips'\nc.Exchange.root = {str(root / 'exchange')!r}\n"


def send(course, student, files, time=None):
    """`files` holds each file's text or notebook, by name."""
    stamp = f"{time or utc_now():%Y-%m-%d %H:%M:%S.%f} UTC"
    secret = os.urandom(8).hex()
    inbound = exchange_folder(Layout.find(course.root)) / "inbound"
    folder = inbound / f"{student}+{course.assignment}+{stamp}+{next(_numbers)}"
    folder.mkdir(parents=True)
    for name, content in {**files, "timestamp.txt": stamp, "submission_secret.txt": secret}.items():
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return Sent(folder, secret)


class Watching:
    def __init__(self, watcher):
        self.watcher = watcher

    def until(self, condition, seconds=120):
        deadline = time.monotonic() + seconds
        while True:
            self.watcher.step()
            if result := condition():
                return result
            assert time.monotonic() < deadline, f"it did not happen within {seconds} s"
            time.sleep(0.01)

    def settle(self):
        """Look at the whole class now, and go on until all is graded and answered."""
        for watched in self.watcher._watched.values():
            watched.look_at_everyone()
        self.until(lambda: self.watcher.is_idle)


@contextmanager
def watching(course):
    (course.root / "exchange").mkdir(exist_ok=True)
    log = logging.getLogger("labproof.watch")
    with chdir(course.root), Watcher(Layout.find(course.root), [course.assignment], log) as watcher:
        yield Watching(watcher)
