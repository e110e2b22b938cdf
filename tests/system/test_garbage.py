"""Ending a process without the last searches for garbage."""

import sys

import pytest

from support.commands import shell

ENDS = """
import gc
from labproof.system.garbage import skip_the_last_searches
{}
skip_the_last_searches()
print(gc.get_freeze_count() > 0)
"""


@pytest.mark.parametrize(
    ("first", "are_skipped"),
    [
        ("", True),
        ("open('file', 'w').close(); read = open('file')", True),
        ("written = open('file', 'w'); gc.freeze()", False),
    ],
)
def test_they_are_skipped_unless_a_file_is_open_for_writing(tmp_path, first, are_skipped):
    ended = shell(sys.executable, "-c", ENDS.format(first), cwd=tmp_path)
    assert ended.stdout == f"{are_skipped}\n"
