"""One hand-in's way from Canvas to `submitted/`: a slow step with no lock, and a quick one."""

import html
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path

from labproof.course.canvas.client import Client
from labproof.course.canvas.hand_ins import CanvasHandIn
from labproof.course.canvas.tables import Submission
from labproof.course.collect.attempts import StudentFile
from labproof.course.collect.collected import Collected
from labproof.course.collect.download_names import MatchedName, version_in
from labproof.course.collect.origins import Attempt, Origin, Origins, canvas_address
from labproof.course.collect.staging import stage_latest_attempt
from labproof.course.collect.submitted_folder import HandIn, SubmittedFolder, TimeSource
from labproof.course.fingerprints import content_fingerprint
from labproof.course.layout import Layout
from labproof.course.submissions import Submissions
from labproof.errors import LabproofError
from labproof.proof.files.archives import Member

MAX_HAND_IN_MB = 512
MAX_HAND_IN_FILES = 200
_MAX_HAND_IN_BYTES = MAX_HAND_IN_MB * 2**20


@dataclass(frozen=True)
class Downloaded:
    hand_in: CanvasHandIn
    folder: Path  # its files, as they will lie in `submitted/`
    work: str  # their fingerprint
    notes: list[str]


@dataclass(frozen=True)
class Intake:
    layout: Layout
    homework: str
    client: Client
    assignment_id: int
    notebooks: Collection[str]  # the file names of the homework's
    enrolled: Collection[str]

    def download(self, hand_in: CanvasHandIn, scratch: Path) -> Downloaded:
        """Fetch the files into `scratch`, an empty folder on the course's disk. Needs no lock."""
        files = []
        for name, path in self._fetch(hand_in.submission, scratch):
            matched = MatchedName(hand_in.student, name, from_canvas=True, version=version_in(name))
            files.append(StudentFile(matched, Member(name, partial(path.open, "rb"))))
        result = self.new_result()
        folder = SubmittedFolder(
            self.layout, self.homework, hand_in.student, hand_in.student, result
        )
        staged = scratch / "staged"
        stage_latest_attempt(folder, files, self.notebooks, staged)
        return Downloaded(hand_in, staged, content_fingerprint(staged), result.notes)

    def place(self, downloaded: Downloaded, result: Collected | None = None) -> Collected:
        """Move the files to `submitted/`. The caller holds the course's lock."""
        hand_in = downloaded.hand_in
        result = result or self.new_result()
        result.notes += downloaded.notes
        folder = self._folder_of(hand_in.student, result)
        before = self._origins.of(hand_in.student)
        attempt = Attempt(self.assignment_id, hand_in.attempt, hand_in.time)
        if before and before.pulled and _is_later(before.pulled, attempt):
            folder.note("a later attempt was pulled in the meantime.")
            return result
        # A time that was corrected by hand stands, unless the same files were handed in again.
        is_again = before and before.pulled and before.pulled != attempt
        source = TimeSource.ATTEMPT if is_again else TimeSource.RECEIPT
        folder.take(downloaded.folder, HandIn(hand_in.time, source, self._date(hand_in, folder)))
        row = hand_in.submission
        address = canvas_address(row.user_id, row.attachments[0].id if row.attachments else None)
        self._origins.remember(hand_in.student, Origin(address, downloaded.work, attempt))
        return result

    def refuse(
        self, hand_in: CanvasHandIn, cause: str, result: Collected | None = None
    ) -> Collected:
        """Keep older work from being graded in this one's place. The caller holds the lock."""
        result = result or self.new_result()
        folder = self._folder_of(hand_in.student, result)
        folder.refuse(cause, self._date(hand_in, folder))
        if before := self._origins.of(hand_in.student):
            self._origins.remember(hand_in.student, replace(before, pulled=None))
        return result

    def new_result(self) -> Collected:
        return Collected(self.layout.set_aside_folder / self.homework)

    @property
    def _origins(self) -> Origins:
        return Origins(self.layout, self.homework)

    def _folder_of(self, student: str, result: Collected) -> SubmittedFolder:
        submissions = Submissions.find(self.layout, self.homework, self.enrolled)
        return SubmittedFolder.of(student, submissions, result)

    def _date(self, hand_in: CanvasHandIn, folder: SubmittedFolder) -> datetime:
        """Return the time by which this hand-in competes with what the folder holds.

        Canvas's newest replaces what came from Canvas before, whatever time that was given here.
        """
        before = self._origins.of(hand_in.student)
        if before and before.address.system == "Canvas" and folder.holds(before.work):
            return datetime.max
        return hand_in.time

    def _fetch(self, row: Submission, scratch: Path) -> list[tuple[str, Path]]:
        """Return each file's name, and where it was saved."""
        size = sum(each.size or 0 for each in row.attachments)
        if size > _MAX_HAND_IN_BYTES or len(row.attachments) > MAX_HAND_IN_FILES:
            raise LabproofError(
                f"the hand-in is over {MAX_HAND_IN_MB} MiB or {MAX_HAND_IN_FILES} files"
            )
        saved = []
        room = _MAX_HAND_IN_BYTES
        for number, attachment in enumerate(row.attachments):
            path = scratch / f"file-{number}"
            self.client.download(attachment, path, room)
            room -= path.stat().st_size
            saved.append((_plain_name(attachment.display_name), path))
        for name, text in _typed(row).items():
            (scratch / name).write_text(text, "utf-8", "replace")
            saved.append((name, scratch / name))
        if not saved:
            raise LabproofError(f"the hand-in ({row.submission_type}) holds no file, text or link")
        return saved


def _is_later(first: Attempt, second: Attempt) -> bool:
    return first.assignment == second.assignment and first.number > second.number


def _typed(row: Submission) -> dict[str, str]:
    """Return what the student typed into Canvas, under the names that its download uses."""
    page = '<meta charset="utf-8">\n{}\n'
    if row.submission_type == "online_text_entry":
        return {"text.html": page.format(row.body)}
    if row.submission_type == "online_url":
        return {"link.html": page.format(html.escape(row.url))}
    return {}


def _plain_name(name: str) -> str:
    """Return a name that stays in its folder. The student chose it."""
    plain = "".join("_" if each in "/\\" or not each.isprintable() else each for each in name)
    return plain if plain.strip(". ") else "file"
