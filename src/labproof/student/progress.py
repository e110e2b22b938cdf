"""What a student's folder holds: the course's labs in order, and where each homework stands."""

import getpass
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from labproof.course.notebook_cells import read_cells
from labproof.errors import LabproofError
from labproof.labs import all_labs
from labproof.lesson.groups import GroupList
from labproof.settings import find_course, given_id
from labproof.student.changes import has_changed_since
from labproof.student.exchange import Exchange, Receipt
from labproof.student.homework import Homework, find_homework
from labproof.student.lab_verdicts import SavedProof, saved_proof
from labproof.student.parcel import zip_file_of
from labproof.student.workspace import lessons_of


@dataclass(frozen=True)
class Week:
    """One row of the table: a lab, a homework, or a lab with its homework."""

    lab: str = ""
    notebook: Path | None = None  # the student's copy of the lab
    original: Path | None = None  # and the course's
    homework: str = ""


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

    def is_as_sent(self, homework: Homework) -> bool:
        """Whether the last hand-in, or the last file to upload, has all of the student's work."""
        receipts = self.receipts(homework)
        sent = receipts[0].folder if receipts else zip_file_of(homework, homework.student)
        return sent.exists() and not has_changed_since(homework, sent)

    def _homework_names(self) -> list[str]:
        listed = self.course.homework
        if listed is None:
            chosen = lessons_of(self.folder)
            names = [lab.homework for lab in all_labs().values() if lab.name in chosen]
        else:
            names = list(listed)
        folders = sorted(self.folder.glob("*/"))
        fetched = [
            each.name for each in folders if (each / f"{each.name}-homework.ipynb").is_file()
        ]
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
        student, groups = self.student, GroupList(self.course, {})
        if homework:
            with suppress(LabproofError):  # its row says what is wrong with it
                student = homework.student
                groups = GroupList.read(homework.folder, homework.name, self.course)
        return saved_proof(week.lab, week.notebook, student or getpass.getuser(), groups)
