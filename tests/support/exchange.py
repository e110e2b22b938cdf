"""Folders in a course's exchange, as if several accounts had made them.

tests/journeys/test_hub.py has real accounts.
"""

from datetime import datetime, timedelta
from pathlib import Path
from unittest.mock import patch

from traitlets.config import Config

from labproof.course import exchange_accounts
from labproof.course.layout import Layout
from labproof.course.steps import nbgrader_step


def hand_in_from(course, account, student, time, files, accounts):
    """`time` may be an hour. The folder's owner is noted in `accounts`, and it is returned."""
    if isinstance(time, int):
        time = datetime(2027, 1, 1) + timedelta(hours=time)
    name = f"{student}+{course.assignment}+{time} UTC+random"
    folder = course.root / "exchange" / _course_id(course) / "inbound" / name
    folder.mkdir(parents=True)
    for file, text in {**files, "timestamp.txt": f"{time} UTC"}.items():
        (folder / file).write_text(text)
    accounts[name] = account
    return folder


def _course_id(course):
    return Layout.find(course.root).course_id or "default_course"


def collect(course, accounts, student_id="*", **settings):
    config = Config({"ExchangeCollect": {"update": True, **settings}})
    config.Exchange.root = str(course.root / "exchange")
    config.CourseDirectory.course_id = _course_id(course)
    config.CourseDirectory.student_id = student_id
    with patch.object(
        exchange_accounts, "find_owner", lambda path: accounts.get(Path(path).name, "teacher")
    ):
        nbgrader_step(exchange_accounts.CollectByAccount, course.root, course.assignment, config)
