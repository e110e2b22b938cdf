"""One homework's grades, and for each question the pile of answers that a person may mark."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from labproof.course.grades.grade import Grade, Status, grade_of
from labproof.course.grades.rows import connect, read_students
from labproof.course.grades.scores import CellScore
from labproof.course.grades.snapshot import Snapshot
from labproof.course.marking import CellKey
from labproof.course.naming import question_titles
from labproof.course.review.work import Handout, Kind, Work
from labproof.course.roster import Student
from labproof.proof.verdict import Outcome

# Of all that a marker is shown, by the gradebook's row and the time that its notebook was written.
Fingerprints = dict[tuple[str, int], str]


@dataclass(frozen=True)
class Entry:
    """One student's answer to one question."""

    student: str
    row: str  # its id in the gradebook: random, and new whenever the answer changes
    cell: CellScore
    # The grader's hash of the answer, which rules out most pairs without a notebook being read.
    # It is empty if this answer is never marked with others.
    likeness: str

    @property
    def waits(self) -> bool:
        return self.cell.score is None


@dataclass
class Pile:
    question: CellKey
    title: str
    kind: Kind
    max_score: float
    entries: dict[str, Entry] = field(default_factory=dict)  # by student

    @property
    def waiting(self) -> int:
        return sum(entry.waits for entry in self.entries.values())

    def by_row(self) -> dict[str, Entry]:
        """Return them in an order that holds from day to day, and tells nothing of the students."""
        entries = sorted(self.entries.values(), key=lambda entry: entry.row)
        return {entry.row: entry for entry in entries}


class Board:
    def __init__(self, snapshot: Snapshot, fingerprints: Fingerprints) -> None:
        self.snapshot = snapshot
        self._fingerprints = fingerprints
        self._fill(snapshot)

    @classmethod
    def warmed(
        cls,
        snapshot: Snapshot,
        earlier: "Board | None" = None,
        give_way: Callable[[], None] = lambda: None,
    ) -> Self:
        """Return a board that has read all that it needs to hand out answers quickly.

        `give_way` is called before each student's files are read.
        """
        for student in snapshot.submissions.names:
            give_way()
            snapshot.made_from(student)
        board = cls(snapshot, dict(earlier._fingerprints) if earlier else {})
        for pile in board.piles.values():
            by_likeness = defaultdict(list)
            for entry in pile.entries.values():
                by_likeness[entry.likeness].append(entry)
            for likeness, entries in by_likeness.items():
                if likeness and len(entries) > 1:
                    for entry in entries:
                        give_way()
                        board._fingerprint(pile, entry)
        return board

    @property
    def to_review(self) -> int:
        """How many submissions wait for a person, as `nbgrader autograde` counts them."""
        return sum(
            self.grades[holder].status is Status.REVIEW and self.snapshot.needs_a_grade(holder)
            for holder in self.snapshot.submissions.names
        )

    def catch_up(self, later: Snapshot) -> None:
        """Follow a snapshot that was renewed from this board's, working out only what differs."""
        earlier = self.snapshot
        has_same_rules = replace(later.rules, notes={}) == replace(earlier.rules, notes={})
        if later.stored is not earlier.stored or not has_same_rules:
            self._fill(later)
            return
        self.snapshot = later
        before, now = earlier.rows.submissions, later.rows.submissions
        self._grade(
            student
            for student in before.keys() | now.keys()
            if before.get(student) is not now.get(student)
            if before.get(student) != now.get(student)
        )

    def grade(self, student: str) -> Grade:
        holder = self.snapshot.submissions.holder_of(student)
        return self.grades.get(holder) or grade_of(self.snapshot, student)

    def student(self, student: str) -> Student:
        return self.roster.get(student) or Student(student)

    def work(self, pile: Pile, student: str) -> Work:
        return Work(self.snapshot, self.handouts[pile.question.notebook], student)

    def identical_to(self, pile: Pile, entry: Entry) -> list[Entry]:
        """Return it with the others in which a marker would be shown exactly the same."""
        alike = [each for each in pile.entries.values() if each.likeness == entry.likeness]
        if not entry.likeness or len(alike) == 1:
            return [entry]
        wanted = self._fingerprint(pile, entry)
        return [each for each in alike if self._fingerprint(pile, each) == wanted]

    def _fill(self, snapshot: Snapshot) -> None:
        with connect(snapshot.layout) as connection:
            self.roster: Mapping[str, Student] = read_students(connection)
        self.handouts = {name: Handout.read(snapshot, name) for name in snapshot.rows.notebooks}
        self.snapshot = snapshot
        self.grades: dict[str, Grade] = {}  # by holder
        self.piles = {pile.question: pile for pile in self._empty_piles()}
        self._grade({*snapshot.submissions.names, *snapshot.rows.submissions})

    def _empty_piles(self) -> Iterable[Pile]:
        titles = question_titles(self.snapshot.rows)
        for notebook, rows in self.snapshot.rows.notebooks.items():
            handout = self.handouts[notebook]
            places = {cell.name: place for place, cell in enumerate(handout.cells)}
            for name in sorted(rows.graded, key=lambda name: places.get(name, len(places))):
                question = CellKey(notebook, name)
                if not self.snapshot.is_void(question):
                    max_score = rows.graded[name].max_score
                    yield Pile(question, titles[question], handout.kind_of(name), max_score)

    def _grade(self, students: Iterable[str]) -> None:
        snapshot = self.snapshot
        for holder in set(map(snapshot.submissions.holder_of, students)):
            self.grades[holder] = grade = grade_of(snapshot, holder)
            scores = dict(grade.notebooks)
            if not scores and len(self.handouts) > 1:  # one of them may still be current
                for name in self.handouts:
                    scores |= grade_of(snapshot, holder, only=name).notebooks
            for question, pile in self.piles.items():
                pile.entries.pop(holder, None)
                if question.notebook in scores and snapshot.needs_a_grade(holder):
                    self._add(pile, holder, scores[question.notebook].cells[question.cell])

    def _add(self, pile: Pile, holder: str, cell: CellScore) -> None:
        stored = self.snapshot.rows.submissions[holder].notebooks[pile.question.notebook]
        row = stored.grades.get(pile.question.cell)
        if row is None:
            return
        is_for_a_person = cell.score is None or row.manual_score is not None
        if not is_for_a_person and not _may_be_looked_at(pile.kind, cell):
            return
        answer = self.snapshot.record(holder).answers.get(row.id)
        may_share_a_mark = is_for_a_person and cell.proof is None
        likeness = answer.itself if answer and may_share_a_mark else ""
        pile.entries[holder] = Entry(holder, row.id, cell, likeness)

    def _fingerprint(self, pile: Pile, entry: Entry) -> str:
        work = self.work(pile, entry.student)
        try:
            key = (entry.row, work.path.stat().st_mtime_ns)
            if key not in self._fingerprints:
                answer = work.answer_to(pile.question.cell)
                self._fingerprints[key] = answer.fingerprint() if work.graded else entry.row
        except OSError:
            return entry.row  # what cannot be read is like no other
        return self._fingerprints[key]


def _may_be_looked_at(kind: Kind, cell: CellScore) -> bool:
    """Whether the page shows a cell that the grader has scored, such as a blank answer's 0."""
    if cell.proof:
        return cell.proof.before_review.outcome is Outcome.REVIEW
    return kind not in (Kind.TEST, Kind.PROOF)
