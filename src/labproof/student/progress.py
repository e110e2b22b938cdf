"""The start page's table: the course's labs in order, and where each homework stands."""

import getpass
import re
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from labproof.course.markdown import escape_markdown
from labproof.course.notebook_cells import Cell, read_cells
from labproof.deadlines import local_time_text
from labproof.errors import LabproofError
from labproof.labs import all_labs
from labproof.lesson.exercises.report import RESULT_FORMAT
from labproof.proof.verdict import Outcome
from labproof.settings import find_course, given_id
from labproof.student.exchange import Exchange, Receipt
from labproof.student.feedback import fetched_feedback
from labproof.student.homework import Homework, find_homework
from labproof.student.lab_verdicts import LabVerdict, SavedProof, saved_proof
from labproof.student.parcel import zip_file_of
from labproof.student.workspace import lessons_of, newer_version

_HEADING = (
    "| lab | minutes | exercises | proof | homework | due | state | score |\n"
    "|:--|--:|:--|:--|:--|:--|:--|:--|"
)


@dataclass(frozen=True)
class Week:
    """One row of the table: a lab, a homework, or a lab with its homework."""

    lab: str = ""
    notebook: Path | None = None  # the student's copy of the lab
    original: Path | None = None  # and the course's
    homework: str = ""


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


class Progress:
    """What a student's folder holds at one moment."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.course = find_course(self.folder)
        self.student = given_id(self.folder)
        self.exchange = Exchange.find(self.folder)
        self.released = self.exchange.released() if self.exchange else {}
        self.weeks = self._weeks()
        found = {name: find_homework(self.folder, name) for name in self._homework_names()}
        self.homework = {name: homework for name, homework in found.items() if homework}
        self.proofs = {week.lab: proof for week in self.weeks if (proof := self._proof(week))}

    def can_be_fetched(self, name: str) -> bool:
        return name in self.released and not any((self.folder / name).glob("*.ipynb"))

    def receipts(self, homework: Homework) -> list[Receipt]:
        if self.exchange is None:
            return []
        student = homework.student or getpass.getuser()
        return self.exchange.receipts(homework.name, student, homework.course)

    def table(self, verdicts: Mapping[str, LabVerdict]) -> str:
        """Return it in Markdown. `verdicts` may lack some proofs."""
        rows = [_HEADING]
        number = 0
        for week in self.weeks:
            number += bool(week.lab)
            lab = self._lab_columns(week, number, verdicts)
            homework = self._homework_columns(week.homework)
            rows.append(f"| {' | '.join([*astuple(lab), *astuple(homework)])} |")
        return "\n".join(rows)

    def _homework_names(self) -> list[str]:
        listed = self.course.homework
        if listed is None:
            chosen = lessons_of(self.folder)
            names = [lab.homework for lab in all_labs().values() if lab.name in chosen]
        else:
            names = list(listed)
        fetched = [path.parent.name for path in sorted(self.folder.glob("*/*-homework.ipynb"))]
        every = dict.fromkeys([*names, *sorted(self.released), *fetched])
        return [name for name in every if re.fullmatch(r"\w[\w .-]*", name)]

    def _weeks(self) -> list[Week]:
        lessons = lessons_of(self.folder)
        names = self._homework_names()
        kit_labs = all_labs()
        weeks = []
        for lab in lessons if self.course.labs is None else self.course.labs:
            if lab in lessons:
                homework = kit_labs[lab].homework if lab in kit_labs else lab
                notebook = self.folder / "labs" / f"{lab}.ipynb"
                weeks.append(
                    Week(lab, notebook, lessons[lab], homework if homework in names else "")
                )
            elif lab in names:
                weeks.append(self._week_of_a_homework(lab))
        placed = {week.homework for week in weeks}
        return weeks + [self._week_of_a_homework(name) for name in names if name not in placed]

    def _week_of_a_homework(self, name: str) -> Week:
        """A lab that the course has written itself comes in its homework's folder."""
        notebook = self.folder / name / f"{name}.ipynb"
        cells = read_cells(notebook)
        if cells and not any(cell.is_marked for cell in cells):
            return Week(name, notebook, notebook, name)
        return Week(homework=name)

    def _proof(self, week: Week) -> SavedProof | None:
        if week.notebook is None:
            return None
        homework = self.homework.get(week.homework)
        try:
            student = homework.student if homework else self.student
        except LabproofError:  # its row says what is wrong with it
            student = self.student
        return saved_proof(week.lab, week.notebook, student or getpass.getuser(), self.course)

    def _lab_columns(
        self, week: Week, number: int, verdicts: Mapping[str, LabVerdict]
    ) -> _LabColumns:
        if week.notebook is None or week.original is None:
            return _LabColumns()
        original = read_cells(week.original)
        opening = "\n".join("".join(cell.source) for cell in original if not cell.code)
        title = re.search(r"(?m)^# (.+)", opening)
        minutes = re.search(r"\*\*Time\.\*\* (\d+) minutes", opening)
        link = f"{number}. {self._link(title[1] if title else week.lab, week.notebook)}"
        if newer := newer_version(self.folder, f"labs/{week.notebook.name}"):
            link += f" (there is a {self._link('newer version', newer)})"
        proof = self.proofs.get(week.lab)
        return _LabColumns(
            title=link,
            minutes=minutes[1] if minutes else "",
            exercises=_exercise_progress(original, read_cells(week.notebook)),
            proof=_proof_state(verdicts.get(proof.key)) if proof else "not yet",
        )

    def _homework_columns(self, name: str) -> _HomeworkColumns:
        if not name:
            return _HomeworkColumns()
        due = (self.course.homework or {}).get(name)
        due_text = self._time(due) if due else ""
        homework = self.homework.get(name)
        if homework is None or self.can_be_fetched(name):
            return _HomeworkColumns(escape_markdown(name), due_text, self._why_absent(name))
        notebook = next(iter(homework.notebooks), homework.folder / f"{name}-homework.ipynb")
        try:
            receipts = self.receipts(homework)
            state = self._state(homework, receipts, due)
        except LabproofError as error:
            receipts, state = [], escape_markdown(str(error))
        score = self._score(homework, receipts)
        return _HomeworkColumns(self._link(name, notebook), due_text, state, score)

    def _why_absent(self, name: str) -> str:
        if self.exchange is None:
            return "not added"
        return "not fetched" if name in self.released else "not released"

    def _state(self, homework: Homework, receipts: list[Receipt], due: datetime | None) -> str:
        answered = f"{homework.answered} of {len(homework.answers)} answered"
        if receipts:
            state = f"✓ handed in {self._time(receipts[0].time)}"
            if due and receipts[0].time > due:
                state += ", after the due time"
            if _has_changed_since(homework, receipts[0]):
                state += ", **and edited since**"
            return state
        file = zip_file_of(homework, homework.student)
        if self.exchange is None and file.is_file():
            made = datetime.fromtimestamp(file.stat().st_mtime, UTC).replace(tzinfo=None)
            return f"{answered}; file to upload made {self._time(made)}"
        return f"{answered}; not handed in"

    def _score(self, homework: Homework, receipts: list[Receipt]) -> str:
        for stamp, pages in fetched_feedback(homework.folder).items():
            links = ", ".join(self._link(str(each), each.page) for each in pages)
            is_old = bool(receipts) and stamp != receipts[0].stamp
            return f"{links} (for an earlier hand-in)" if is_old else links
        return ""

    def _link(self, text: str, path: Path) -> str:
        return f"[{escape_markdown(text)}]({quote(path.relative_to(self.folder).as_posix())})"

    def _time(self, moment: datetime) -> str:
        return local_time_text(moment, self.course.timezone)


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


def _has_changed_since(homework: Homework, receipt: Receipt) -> bool:
    """Whether a notebook has a text that none of those handed in has."""

    def texts(cells: list[Cell]) -> list[str]:
        return ["".join(cell.source) for cell in cells if cell.source]

    sent = [texts(read_cells(path)) for path in receipt.folder.glob("*.ipynb")]
    return any(texts(homework.notebooks[path]) not in sent for path in homework.handouts)
