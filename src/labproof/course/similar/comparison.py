"""Comparing all the answers to one assignment, with each other and with its solutions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from labproof.course.layout import Layout
from labproof.course.similar.answers import answers_in
from labproof.course.similar.cells import Cell
from labproof.course.similar.fingerprints import Fingerprints, fingerprints_of
from labproof.course.similar.handout import Handout, solutions
from labproof.course.similar.likeness import LEAST_SHARED, ClassIndex, Likeness
from labproof.course.submissions import Submissions
from labproof.errors import LabproofError

STUDENT = "student"

_NEARLY_ALL = 0.85
_FEWEST_TO_TELL_WHAT_IS_NATURAL = 6


@dataclass(frozen=True)
class Work:
    """The answers of a student, or of a solution."""

    name: str  # the student's id, or the kind of solution
    cells: Sequence[Cell]
    fingerprints: Fingerprints  # without the handout's
    by_cell: Sequence[tuple[int, ...]]  # the same, for each cell


@dataclass(frozen=True)
class Match:
    first: Work
    second: Work
    alike_with: str  # STUDENT, or the kind of solution that `second` is
    likeness: Likeness

    @property
    def students(self) -> list[str]:
        if self.alike_with == STUDENT:
            return [self.first.name, self.second.name]
        return [self.first.name]

    @property
    def title(self) -> str:
        other = self.second.name if self.alike_with == STUDENT else f"the {self.alike_with}"
        return f"{self.first.name} and {other}"

    def as_json(self) -> dict[str, object]:
        return {
            "students": self.students,
            "share": round(self.likeness.share, 3),
            "alike_with": self.alike_with,
            "shared": round(self.likeness.shared),
        }


@dataclass(frozen=True)
class Comparison:
    matches: list[Match]  # the most alike first
    notes: list[str]  # on what was left out
    students_compared: int

    @property
    def summary(self) -> str:
        return f"Students compared: {self.students_compared}. Matches: {len(self.matches)}."


def compare(layout: Layout, assignment: str) -> Comparison:
    handout = Handout.read(layout, assignment)
    students, notes = _read_class(layout, assignment, handout)
    index = ClassIndex({name: work.fingerprints for name, work in students.items()})
    solved = [_work(kind, cells, handout) for kind, cells in solutions(layout, assignment)]

    matches = [*_solution_matches(students, solved, index), *_pair_matches(students, index)]
    matches.sort(key=_rank)

    listed = {student for match in matches for student in match.students}
    unlisted = [work for student, work in students.items() if student not in listed]
    notes += _natural_answer_notes(unlisted, solved, index)
    if matches and len(students) < _FEWEST_TO_TELL_WHAT_IS_NATURAL:
        notes.append("The class is too small to show what is natural, so a match may be just that.")
    return Comparison(matches, notes, len(students))


def _read_class(
    layout: Layout, assignment: str, handout: Handout
) -> tuple[dict[str, Work], list[str]]:
    """Return the work that could be read, and a note on each thing that could not."""
    submissions = Submissions.find(layout, assignment, enrolled=())
    students = {}
    notes = []
    for student in submissions.names:
        try:
            answers = answers_in(submissions.folder(student), handout)
        except (LabproofError, OSError) as error:
            notes.append(f"Left out, of {student}: {error}")
            continue
        notes += [f"Left out, of {student}: {problem}" for problem in answers.problems]
        if answers.cells or not answers.problems:
            students[student] = _work(student, answers.cells, handout)
    if not submissions.names:
        notes.append(f"Nobody has handed in {assignment}. Collect it first.")
    return students, notes


def _work(name: str, cells: Sequence[Cell], handout: Handout) -> Work:
    by_cell = [tuple(fingerprints_of([cell.source]) - handout.fingerprints) for cell in cells]
    return Work(name, cells, frozenset().union(*by_cell), by_cell)


def _likeness(first: Work, second: Work, index: ClassIndex) -> Likeness | None:
    cells = [*first.by_cell, *second.by_cell]
    return index.likeness(first.fingerprints, second.fingerprints, cells)


def _pair_matches(students: Mapping[str, Work], index: ClassIndex) -> Iterator[Match]:
    for names in index.pairs_to_compare():
        first, second = (students[name] for name in names)
        if likeness := _likeness(first, second, index):
            yield Match(first, second, STUDENT, likeness)


def _solution_matches(
    students: Mapping[str, Work], solved: Sequence[Work], index: ClassIndex
) -> Iterator[Match]:
    """Yield each student's best match. Of two equal ones it is the first, which is the kit's."""
    for work in students.values():
        matches = [
            Match(work, solution, solution.name, likeness)
            for solution in solved
            if (likeness := _likeness(work, solution, index))
        ]
        if matches:
            yield min(matches, key=_rank)


def _natural_answer_notes(
    unlisted: Sequence[Work], solved: Sequence[Work], index: ClassIndex
) -> list[str]:
    """Say so if a whole answer is too common to list, since it may also have been passed round."""
    natural = [
        work.fingerprints
        for work in unlisted
        if _is_nearly_all(index.common_part(work.fingerprints), of=work.fingerprints)
    ]
    if not natural:
        return []
    note = (
        f"Not listed: {len(natural)} of {len(index.work)} students have little but code that most "
        "of the class has, which counts as the natural answer."
    )
    with_a_solution = [
        answer
        for answer in natural
        if any(_is_nearly_all(answer & each.fingerprints, of=each.fingerprints) for each in solved)
    ]
    if with_a_solution:
        note += f" For {len(with_a_solution)}, it is also a solution's code."
    return [note]


def _is_nearly_all(part: Fingerprints, of: Fingerprints) -> bool:
    return len(part) >= max(_NEARLY_ALL * len(of), LEAST_SHARED)


def _rank(match: Match) -> tuple[float, float, list[str]]:
    return -match.likeness.share, -match.likeness.shared, match.students
