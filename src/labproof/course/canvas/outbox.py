"""Posting one student's score and comment, unless they are there or something speaks against it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from labproof.course.canvas.client import Client
from labproof.course.canvas.hand_ins import CanvasHandIn, Pulled, latest_hand_ins
from labproof.course.canvas.scoring import (
    Message,
    canvas_judges_lateness,
    change_in_canvas,
    is_same,
    needs_score,
    score_for,
)
from labproof.course.canvas.tables import Assignment, Submission
from labproof.course.canvas.teams import Teams, are_together
from labproof.course.grades.grade import Grade
from labproof.course.groups import Groups
from labproof.course.stored import read_stored, write_stored
from labproof.errors import LabproofError
from labproof.system.locks import file_lock

MAX_COMMENT_CHARACTERS = 16_000
MAX_PAGES_MB = 50
_NEWER_ATTEMPT = "Canvas has an attempt that is not in submitted/. Pull it, and grade again."
Rows = Mapping[str, Submission]  # by student


class Result(StrEnum):
    POSTED = "posted"
    UNCHANGED = "unchanged"
    HELD = "held back"


@dataclass(frozen=True)
class Outcome:
    result: Result
    reason: str = ""  # why it was held back
    score: float | None = None  # that Canvas is given


@dataclass(frozen=True)
class Letter:
    """What one student is to get."""

    student: str
    message: Message
    grade: Grade | None  # None for a comment alone
    pulled: Pulled  # as it was before the grade was read
    answers: CanvasHandIn | None = None  # the hand-in that must still be the newest, if any
    overwrite: bool = False


@dataclass(frozen=True)
class _OurScores:
    """The scores in Canvas that labproof may replace. While one is on its way, there are two."""

    scores: list[float | None] = field(default_factory=lambda: [None])


@dataclass(frozen=True)
class Outbox:
    client: Client
    folder: Path  # of what was posted to this assignment
    assignment: Assignment
    has_late_policy: bool
    user_ids: Mapping[str, int]  # Canvas's, by student
    teams: Teams  # Canvas's
    groups: Groups  # ours

    def leaves_lateness_to_canvas(self, row: Submission) -> bool:
        return canvas_judges_lateness(row, self.has_late_policy)

    def plan(self, letter: Letter, rows: Rows) -> Outcome:
        """Say what `send` would do if Canvas were as in `rows`, which has the partners' too."""
        row = rows[letter.student]
        score = self._score(letter, row)
        if reason := self._objection(letter, rows, score):
            return Outcome(Result.HELD, reason)
        if letter.message.is_posted(row) and not self._needs(row, score):
            return Outcome(Result.UNCHANGED, score=score)
        return Outcome(Result.POSTED, score=score)

    def send(self, letter: Letter, rows: Rows) -> Outcome:
        """Post what Canvas lacks of the letter."""
        planned = self.plan(letter, rows)
        if planned.result is Result.HELD:  # perhaps only by what was posted since `rows` were read
            rows = self.fetch_rows(letter.student, among=rows)
            planned = self.plan(letter, rows)
        if planned.result is Result.UNCHANGED and planned.score is not None:
            self._note_as_ours([letter.student], [planned.score])
        if planned.result is not Result.POSTED:
            return planned
        _refuse_if_too_large(letter.message)
        row = rows[letter.student]
        files = {} if letter.message.is_posted(row) else letter.message.files
        file_ids = [self.client.upload(row.user_id, *file) for file in files.items()]
        self.folder.mkdir(parents=True, exist_ok=True)
        with file_lock(self.folder / "posting.lock"):
            # Someone may have graded or handed in while the class was being worked through.
            rows = self.fetch_rows(letter.student, among=rows)
            planned = self.plan(letter, rows)
            if planned.result is Result.POSTED:
                self._post(letter, rows, planned.score, file_ids)
        return planned

    def fetch_rows(self, student: str, among: Collection[str]) -> Rows:
        """Read the student's and their partners'. Canvas has rows only for those in `among`."""
        assigned = [each for each in self._partners(student) if each in among]
        return {each: self.client.submission(self.user_ids[each]) for each in assigned}

    def _partners(self, student: str) -> list[str]:
        """Return the student and all who work with them, here or in Canvas."""
        group = self.groups.group_of(student)
        return sorted({student, *(group.members if group else ()), *self._team_of(student)})

    def _post(
        self, letter: Letter, rows: Rows, score: float | None, file_ids: Sequence[int]
    ) -> None:
        row = rows[letter.student]
        text = "" if letter.message.is_posted(row) else letter.message.marked(row)
        if score is None or not self._needs(row, score):
            self.client.post(row.user_id, row.attempt, None, text, file_ids)
            return
        graded = self._graded_with(letter.student, rows)
        # First, since Canvas may store the score and then fail, or its answer may be lost.
        for student in graded:
            self._note_as_ours([student], [rows[student].entered_score, score])
        stored = self.client.post(row.user_id, row.attempt, score, text, file_ids)
        if not is_same(stored.entered_score, score):
            raise LabproofError(
                f"Canvas was given {score:g} and stored {stored.entered_score}. Check how the "
                "assignment is graded there."
            )
        self._note_as_ours(graded, [score])

    def _score(self, letter: Letter, row: Submission) -> float | None:
        if letter.grade is None:
            return None
        return score_for(letter.grade, before_penalty=self.leaves_lateness_to_canvas(row))

    def _needs(self, row: Submission, score: float | None) -> bool:
        return score is not None and (row.excused or needs_score(row, score))

    def _objection(self, letter: Letter, rows: Rows, score: float | None) -> str:
        theirs = {each: rows[each] for each in self._partners(letter.student) if each in rows}
        if letter.answers and _is_superseded(letter.answers, theirs):
            return "Canvas has a newer attempt."
        if score is None:
            return ""
        if not are_together(self._team_of(letter.student), self.groups):
            return "Their group in Canvas is not the one that was graded. Pull, and grade again."
        if not all(
            each.is_collected for each in latest_hand_ins(theirs, self.teams, letter.pulled)
        ):
            return _NEWER_ATTEMPT
        graded = self._graded_with(letter.student, rows)
        if any(not is_same(self._score(letter, rows[each]), score) for each in graded):
            return "Canvas would take points off only some of their group. Grade it there by hand."
        if letter.overwrite:
            return ""
        if rows[letter.student].excused:
            return "They are excused in Canvas. --overwrite grades them even so."
        for each in graded:
            if change := change_in_canvas(rows[each], [*self._our_scores(each).scores, score]):
                return f"{each}'s grade was {change} in Canvas. --overwrite makes it {score:g}."
        return ""

    def _team_of(self, student: str) -> Sequence[str]:
        return next((team for team in self.teams.values() if student in team), [student])

    def _graded_with(self, student: str, rows: Rows) -> list[str]:
        """Return all whom Canvas gives this student's score: their group, but for the excused."""
        if self.assignment.grade_group_students_individually:
            return [student]
        others = [each for each in self._team_of(student) if each != student and each in rows]
        return [student, *(each for each in others if not rows[each].excused)]

    def _our_scores(self, student: str) -> _OurScores:
        return read_stored(self._path(student), _OurScores) or _OurScores()

    def _note_as_ours(self, students: Sequence[str], scores: list[float | None]) -> None:
        for student in students:
            if self._our_scores(student).scores != scores:
                write_stored(self._path(student), _OurScores(scores))

    def _path(self, student: str) -> Path:
        return self.folder / f"{self.user_ids[student]}.json"


def _is_superseded(hand_in: CanvasHandIn, rows: Rows) -> bool:
    own = rows.get(hand_in.student)
    if own is None or own.attempt != hand_in.attempt:
        return True
    return any(row.submitted_at and row.submitted_at > hand_in.time for row in rows.values())


def _refuse_if_too_large(message: Message) -> None:
    if len(message.text) > MAX_COMMENT_CHARACTERS:
        raise LabproofError(f"A comment has at most {MAX_COMMENT_CHARACTERS:,} characters.")
    if sum(map(len, message.files.values())) > MAX_PAGES_MB * 2**20:
        raise LabproofError(f"Their feedback is over {MAX_PAGES_MB} MiB. Grade them by hand.")
