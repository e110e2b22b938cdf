"""`nbgrader collect` for students whose id is not their login name.

nbgrader files a submission under the id in its folder's name, which whoever hands in chooses. The
folder's owner is the account that it really came from.
"""

import glob
import os
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

from nbgrader.api import Gradebook
from nbgrader.exchange.default import ExchangeCollect
from nbgrader.utils import find_owner

from labproof.course.feedback_address import REQUEST
from labproof.course.layout import Layout
from labproof.course.uncollected import DISPUTED, is_disputed, leave_notice, remove_notice
from labproof.proof.identity import fold

_Record = dict[str, Any]  # nbgrader's, of one folder in the exchange


class Spellings:
    """`AB12` and `ab12` are one student, unless both are enrolled."""

    def __init__(self, enrolled: Iterable[str], known: Iterable[str]) -> None:
        """Of several spellings in `known` the last is used, and of a new id the first typed."""
        self._namesakes = Counter(map(fold, enrolled))
        self._by_folded = {fold(name): name for name in known}

    def of(self, typed: str) -> str:
        if self._namesakes[fold(typed)] > 1:
            return typed
        return self._by_folded.setdefault(fold(typed), typed)


class CollectByAccount(ExchangeCollect):  # type: ignore[misc]
    """Keeps one account's work from taking the place of another's under the same id."""

    check_owner: bool

    def init_src(self) -> None:
        self._accounts: dict[str, set[str]] = defaultdict(set)  # by id, of the work that counts
        with Gradebook(self.coursedir.db_url, self.coursedir.course_id) as gradebook:
            roster = sorted(student.id for student in gradebook.students)
        self._enrolled = set(map(fold, roster))
        collected = Layout.of_coursedir(self.coursedir).submitters(self.coursedir.assignment_id)
        self._spellings = Spellings(roster, known=[*roster, *collected])
        self._requesters = self._find_requesters()
        super().init_src()
        if self.coursedir.student_id in ("", "*"):
            # A dispute also ends when all that was handed in under the id has been moved away.
            for name in collected:
                if fold(name) in self._requesters:
                    self._accounts.setdefault(name, set())

    def _find_requesters(self) -> dict[str, set[str]]:
        """A partner who hands nothing in shows whose their id is only by a request for feedback."""
        inbound = Path(self.root, self.coursedir.course_id, "inbound")
        request = glob.escape(REQUEST.format(self.coursedir.assignment_id))
        accounts = defaultdict(set)
        for path in inbound.glob(f"*+{request}+*"):
            accounts[fold(path.name.partition("+")[0])].add(account_of(path))
        return dict(accounts)

    def _path_to_record(self, path: str) -> _Record:
        """A student's latest work counts, however they spelled their id."""
        record: _Record = super()._path_to_record(path)
        record["username"] = self._spellings.of(record["username"])
        return record

    def _sort_by_timestamp(self, records: list[_Record]) -> list[_Record]:
        """nbgrader calls this with all that came in under one id, and takes the first."""
        if self.check_owner:
            records = self._that_count(records)
        if not records:  # all were a stranger's, and nbgrader must have one to take
            return [{"username": None, "timestamp": datetime.max}]
        newest_first: list[_Record] = super()._sort_by_timestamp(records)
        return newest_first

    def copy_files(self) -> None:
        layout = Layout.of_coursedir(self.coursedir)
        self.src_records: list[_Record] = [
            record
            for record in self.src_records
            if record["username"] and len(self._accounts[record["username"]]) <= 1
        ]
        with layout.lock():  # or `labproof watch` could meet half a folder
            for student, accounts in self._accounts.items():
                folder = layout.folder("submitted", student, self.coursedir.assignment_id)
                if len(accounts) > 1:
                    cause = note_dispute(folder, student, accounts, Path(self.inbound_path))
                    self.log.warning("Did not collect %s: %s.", student, cause)
                else:
                    end_any_dispute(folder, layout)
            self._report_other_logins()
            self.check_owner = False  # nbgrader's own warning would call each of those a cheat
            super().copy_files()

    def _that_count(self, records: list[_Record]) -> list[_Record]:
        """The instructor's account always counts."""
        student = records[0]["username"]
        instructor = account_of(Path(self.inbound_path))
        owners = [account_of(Path(self.inbound_path, each["filename"])) for each in records]
        users = {*owners, *self._requesters.get(fold(student), ())}
        accounts = accounts_that_count(student, users - {instructor})
        for stranger in sorted(set(owners) - {instructor, *accounts}):
            self.log.warning(
                "Left out what the account %s handed in as %s, who has their own account.",
                stranger,
                student,
            )
        self._accounts[student] = accounts
        counting = {instructor, *accounts}
        return [record for record, owner in zip(records, owners, strict=True) if owner in counting]

    def _report_other_logins(self) -> None:
        pairs = []
        for student, accounts in sorted(self._accounts.items()):
            for account in sorted(accounts):
                if fold(account) == fold(student):
                    continue
                pairs.append(f"{student} (account {account})")
                if self._enrolled and fold(student) not in self._enrolled:
                    self.log.warning(
                        "%s is not on the roster. Ask the owner of the account %s to correct "
                        "their id and hand in again.",
                        student,
                        account,
                    )
        if pairs:
            self.log.warning("Ids that are not the login name: %s.", ", ".join(pairs))


def accounts_that_count(student: str, accounts: set[str]) -> set[str]:
    """An account that has the id as its name comes before all others that have used the id."""
    return {account for account in accounts if fold(account) == fold(student)} or accounts


def note_dispute(folder: Path, student: str, accounts: set[str], inbound: Path) -> str:
    """Leave the notice that makes the work an `error`, and return its cause."""
    cause = (
        f"{DISPUTED}, {' and '.join(sorted(accounts))}. Find out which is {student}'s, "
        f"and move the other's folders out of {inbound}"
    )
    leave_notice(folder, cause)
    return cause


def end_any_dispute(folder: Path, layout: Layout) -> bool:
    """Set aside what was collected before a dispute, which may be the other account's."""
    if not is_disputed(folder):
        return False
    remove_notice(folder)
    aside = layout.set_aside_folder
    aside.mkdir(parents=True, exist_ok=True)
    shutil.move(folder, tempfile.mkdtemp(prefix=f"{folder.parent.name}-", dir=aside))
    return True


def account_of(path: Path) -> str:
    try:
        return str(find_owner(str(path)))
    except KeyError:  # the account is gone, or this machine does not know it
        return f"number {os.stat(path).st_uid}"
