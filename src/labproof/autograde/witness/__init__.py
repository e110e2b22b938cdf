"""Runs inside an IPython kernel, and reports what each test gave and who wrote to stderr.

A notebook's outputs cannot tell that: display settings change them, and limits cut them. The report
travels in the kernel's reply to the cell instead. It guards against accidents, not against attack.

The kernel may belong to another environment, with an older Python and without labproof. So this
package is loaded by its path, and imports only itself and the standard library.
"""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

from .authors import INSTRUCTOR, STUDENT, Authors
from .muting import Muting
from .result import LastValue
from .stderr import StderrRecord

# The key of a cell's role in the metadata of the request to run it, and the source of the report.
KEY = "labproof"
TEST = "test"  # the other roles are `INSTRUCTOR` and `STUDENT`


def install(shell: Any, file_authors: dict[str, str]) -> None:
    """Watch every later cell. `file_authors` says who wrote each module in the working folder."""
    authors = Authors(shell.user_global_ns, file_authors)
    # IPython makes up a file name for each cell, and for each body that a magic runs.
    name_cell = shell.compile.cache

    def name_and_note_cell(*arguments: Any, **options: Any) -> str:
        name: str = name_cell(*arguments, **options)
        authors.note_file(name)
        return name

    shell.compile.cache = name_and_note_cell
    witness = _Witness(shell, authors)
    shell.events.register("pre_run_cell", witness.before_cell)
    shell.events.register("post_run_cell", witness.after_cell)


class _Witness:
    def __init__(self, shell: Any, authors: Authors) -> None:
        self._shell = shell
        self._authors = authors
        self._stderr = StderrRecord(authors)
        self._muting = Muting(authors, self._stderr)
        self._request_id = ""
        self._source = ""
        self._at_cells_end = ExitStack()

    def before_cell(self, info: Any) -> None:
        request = self._shell.get_parent()
        role = request["metadata"].get(KEY)
        if role is None or request["header"]["msg_id"] == self._request_id:
            return  # a cell within the cell, such as the body of %%capture
        self._at_cells_end.close()  # in case an interrupt cut the last cell's end short
        self._request_id = request["header"]["msg_id"]
        self._source = info.raw_cell

        self._authors.start_cell(STUDENT if role == STUDENT else INSTRUCTOR, info.raw_cell)
        if role != TEST:
            self._at_cells_end.enter_context(self._muting.noting_changes(role))
            return
        value = LastValue(self._shell)
        self._at_cells_end.callback(self._report, value)
        self._at_cells_end.enter_context(value.watching())
        self._at_cells_end.enter_context(self._stderr.watching())
        self._at_cells_end.enter_context(self._muting.listening_through())

    def after_cell(self, result: Any) -> None:
        if result is None or result.info.raw_cell == self._source:
            self._at_cells_end.close()

    def _report(self, value: LastValue) -> None:
        report = {"source": KEY, "result": value.description, **self._stderr.report()}
        self._shell.payload_manager.write_payload(report)
