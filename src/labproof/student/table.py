"""The start page's table, in Markdown."""

import re
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

from labproof import kit
from labproof.course.markdown import escape_markdown
from labproof.course.notebook_cells import Cell, read_cells
from labproof.deadlines import local_time_text, modified_at
from labproof.errors import LabproofError
from labproof.labs import all_labs
from labproof.lesson.exercises.report import RESULT_FORMAT
from labproof.proof.verdict import Outcome
from labproof.student.exchange import Receipt
from labproof.student.feedback import fetched_feedback
from labproof.student.group_feedback import GROUPS_FOLDER
from labproof.student.homework import Homework
from labproof.student.lab_verdicts import LabVerdict
from labproof.student.parcel import zip_file_of
from labproof.student.progress import Progress, Week
from labproof.student.workspace import newer_version

_HEADING = (
    "| lab | minutes | exercises | proof | homework | due | state | score |\n"
    "|:--|--:|:--|:--|:--|:--|:--|:--|"
)
_EARLIER = " (for an earlier hand-in)"


@dataclass(frozen=True)
class _LabColumns:
    title: str = ""
    minutes: str = ""
    exercises: str = ""
    proof: str = ""


@dataclass(frozen=True)
class _HomeworkColumns:
    link: str = ""
    due: str = ""
    state: str = ""
    score: str = ""


def progress_table(progress: Progress, verdicts: Mapping[str, LabVerdict]) -> str:
    """`verdicts` may lack some of the proofs."""
    return _Table(progress).text(verdicts)


class _Table:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def text(self, verdicts: Mapping[str, LabVerdict]) -> str:
        rows = [_HEADING]
        number = 0
        for week in self._progress.weeks:
            number += bool(week.lab)
            lab = self._lab_columns(week, number, verdicts)
            homework = self._homework_columns(week.homework)
            rows.append(f"| {' | '.join([*astuple(lab), *astuple(homework)])} |")
        return "\n".join(rows)

    def _lab_columns(
        self, week: Week, number: int, verdicts: Mapping[str, LabVerdict]
    ) -> _LabColumns:
        if week.notebook is None or week.original is None:
            return _LabColumns()
        original = read_cells(week.original)
        title, minutes = _title_and_minutes(week, original)
        link = f"{number}. {self._link(title, week.notebook)}"
        if newer := newer_version(self._progress.folder, f"labs/{week.notebook.name}"):
            link += f" (there is a {self._link('newer version', newer)})"
        proof = self._progress.proofs.get(week.lab)
        return _LabColumns(
            title=link,
            minutes=minutes,
            exercises=_exercise_progress(original, read_cells(week.notebook)),
            proof=_proof_state(verdicts.get(proof.key)) if proof else "not yet",
        )

    def _homework_columns(self, name: str) -> _HomeworkColumns:
        if not name:
            return _HomeworkColumns()
        due = (self._progress.course.homework or {}).get(name)
        due_text = self._time(due) if due else ""
        homework = self._progress.homework.get(name)
        if homework is None or self._progress.can_be_fetched(name):
            return _HomeworkColumns(escape_markdown(name), due_text, self._why_absent(name))
        notebook = next(iter(homework.notebooks), homework.folder / f"{name}-homework.ipynb")
        try:
            receipts = self._progress.receipts(homework)
            state = self._state(homework, receipts, due)
            if homework.student != self._progress.student:
                state += f" (**as {escape_markdown(homework.student)}**, its `student`)"
        except LabproofError as error:
            receipts, state = [], escape_markdown(str(error))
        score = self._score(homework, receipts)
        return _HomeworkColumns(self._link(name, notebook), due_text, state, score)

    def _why_absent(self, name: str) -> str:
        if self._progress.exchange is None:
            return "not added"
        return "not fetched" if name in self._progress.released else "not released"

    def _state(self, homework: Homework, receipts: list[Receipt], due: datetime | None) -> str:
        answered = f"{homework.answered} of {len(homework.answers)} answered"
        file = zip_file_of(homework, homework.student)
        if receipts:
            state = f"handed in {self._time(receipts[0].time)}"
            if due and receipts[0].time > due:
                state += ", after the due time"
        elif self._progress.exchange is None and file.is_file():
            state = f"{answered}; file to upload made {self._time(modified_at(file))}"
        elif GROUPS_FOLDER in fetched_feedback(homework.folder):
            return "✓ handed in by a partner"
        else:
            return f"{answered}; not handed in"
        if not self._progress.is_as_sent(homework):
            return f"{state}. **It or its proof has changed since: hand in again.**"
        return f"✓ {state}" if receipts else state

    def _score(self, homework: Homework, receipts: list[Receipt]) -> str:
        fetched = fetched_feedback(homework.folder)
        if not fetched:
            return ""
        if receipts and receipts[0].stamp in fetched:
            pages, remark = fetched[receipts[0].stamp], ""
        elif GROUPS_FOLDER in fetched:
            pages = fetched[GROUPS_FOLDER]
            is_old = bool(receipts) and modified_at(pages[0].page) < receipts[0].time
            remark = _EARLIER if is_old else " (your group's)"
        else:
            pages, remark = fetched[max(fetched)], _EARLIER if receipts else ""
        return ", ".join(self._link(str(each), each.page) for each in pages) + remark

    def _link(self, text: str, path: Path) -> str:
        address = quote(path.relative_to(self._progress.folder).as_posix())
        return f"[{escape_markdown(text)}]({address})"

    def _time(self, moment: datetime) -> str:
        return local_time_text(moment, self._progress.course.timezone)


def _title_and_minutes(week: Week, original: list[Cell]) -> tuple[str, str]:
    """The kit's labs declare these. A course's own lesson is read for them."""
    if week.original and week.original.parent == kit.NOTEBOOKS:
        lab = all_labs()[week.lab]
        return lab.title or lab.name, str(lab.minutes or "")
    opening = "\n".join("".join(cell.source) for cell in original if not cell.code)
    title = re.search(r"(?m)^# (.+)", opening)
    minutes = re.search(r"\*\*Time\.\*\* (\d+) minutes", opening)
    return title[1] if title else week.lab, minutes[1] if minutes else ""


def _proof_state(verdict: LabVerdict | None) -> str:
    if verdict is None:
        return "being checked"
    if verdict.outcome is Outcome.VERIFIED:
        return "✓ verified"
    state = "printed" if verdict.outcome is None else "not yet"
    return f"{state}. {escape_markdown(verdict.reason)}"


def _exercise_progress(original: list[Cell], cells: list[Cell]) -> str:
    """Count the exercises whose saved result, the last if there are several, says solved."""
    exercises = [cell for cell in original if cell.is_exercise]
    is_solved = {}
    for cell in cells:
        for output in cell.outputs:
            result = output.metadata.exercise
            if result and result.format == RESULT_FORMAT:
                is_solved[result.name] = result.solved
    return f"{sum(is_solved.values())} of {len(exercises)} solved" if exercises else ""
