"""Working out what of the source notebook the judge must run, to have a test's names as its own.

A name is the student's if an answer binds it, or if it is worked out from such a name. Any other
name that a test uses is the judge's own, made by the source notebook's statements.
"""

import ast
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from labproof.autograde.judge.plan import SealedTest, Step
from labproof.autograde.judge.statements import Statement, statements_in

_MAGIC = "get_ipython"
# A test with one of these would pass or fail in the judge whatever the student's code does, or
# would run that code there.
_OBSTACLES = {
    rf"\b{_MAGIC}\b": "uses a magic or a shell command",
    r"\b(subprocess|runpy|multiprocessing)\b|\bos\.(system|popen)\b": "starts a program",
    r"\b(doctest|ipytest|pytest\.main|nose\.run)\b": "has a test runner look for tests",
    r"\b(tracemalloc|settrace|setprofile|getrefcount|cProfile|setrecursionlimit)\b": (
        "watches the interpreter that runs the answer"
    ),
    r"\b(shares_memory|may_share_memory|data_ptr)\b": "asks where a value lies in memory",
}
_COMMENT = re.compile(r"#.*")
_CHANGES_THE_PROCESS = re.compile(r"\bsys\.path\b|\bos\.(environ|chdir)\b")


class Role(Enum):
    ANSWER = auto()
    LOCKED = auto()
    UNLOCKED = auto()  # the instructor's, but nothing keeps a student from changing it
    TEST = auto()


@dataclass(frozen=True, eq=False)
class Cell:
    name: str
    role: Role
    source: str  # in the source notebook
    released: str


@dataclass
class Discoveries:
    """What trials have shown, which the text alone does not."""

    unsealed: dict[str, str] = field(default_factory=dict)  # the reason, by test
    needs_solution: set[str] = field(default_factory=set)
    failed_steps: set[int] = field(default_factory=set)
    from_kernel: dict[str, set[str]] = field(default_factory=dict)  # given names, by test
    uses_kernels_figures: set[str] = field(default_factory=set)
    keeps_objects: set[str] = field(default_factory=set)
    changed_files: set[str] = field(default_factory=set)
    changes: dict[str, list[str]] = field(default_factory=dict)
    sends_at: dict[str, list[str]] = field(default_factory=dict)
    objects_at: dict[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class _Line:
    """A statement, in its place."""

    number: int
    cell: Cell
    statement: Statement


class Planner:
    def __init__(self, cells: Sequence[Cell]) -> None:
        self.tests = [cell for cell in cells if cell.role is Role.TEST]
        self._cells = cells
        self._lines: list[_Line] = []
        self._unreadable: set[str] = set()
        for cell in cells:
            try:
                statements = statements_in(cell.source)
            except SyntaxError:
                self._unreadable.add(cell.name)
                continue
            for statement in statements:
                self._lines.append(_Line(len(self._lines), cell, statement))
        self._helpers: dict[str, list[Statement]] = {}
        for line in self._lines:
            if line.cell.role is not Role.ANSWER and line.statement.reads_later:
                for name in line.statement.binds:
                    self._helpers.setdefault(name, []).append(line.statement)

    def obstacle(self, test: Cell) -> str:
        """Say why the test's text rules sealing out, as the end of a sentence, or return ""."""
        if test.name in self._unreadable:
            return "is not plain Python"
        statements = self._statements_of(test)
        helpers = [each for name in self.reads(test) for each in self._helpers.get(name, [])]
        text = _COMMENT.sub("", "\n".join(each.text for each in (*statements, *helpers)))
        return next((why for pattern, why in _OBSTACLES.items() if re.search(pattern, text)), "")

    def reads(self, cell: Cell) -> set[str]:
        """Return the names that a cell takes from others, even through the instructor's helpers."""
        bound: set[str] = set()
        read: set[str] = set()
        for statement in self._statements_of(cell):
            read |= statement.reads - bound
            bound |= statement.binds
        return self._through_helpers(read)

    def binds(self, cell: Cell) -> set[str]:
        return _union(statement.binds for statement in self._statements_of(cell))

    def bound_anywhere(self) -> set[str]:
        return _union(line.statement.binds | line.statement.assigns_later for line in self._lines)

    def used_by_answers(self) -> set[str]:
        answers = [line.statement for line in self._lines if line.cell.role is Role.ANSWER]
        return _union(statement.reads | statement.binds for statement in answers)

    def bound_by_answers(self) -> set[str]:
        answers = [line.statement for line in self._lines if line.cell.role is Role.ANSWER]
        return _union(statement.binds | statement.assigns_later for statement in answers)

    def changed_by_answers(self) -> set[str]:
        answers = [line.statement for line in self._lines if line.cell.role is Role.ANSWER]
        return _union(statement.changes for statement in answers if not statement.is_definition)

    def written_by_students(self) -> set[str]:
        """Return the answers' names, without a helper that the handout already holds whole."""
        answers = [line for line in self._lines if line.cell.role is Role.ANSWER]
        written = [
            line.statement
            for line in answers
            if not (line.statement.is_definition and _is_released(line))
        ]
        return _union(statement.binds | statement.assigns_later for statement in written)

    def plan(self, discovered: Discoveries) -> dict[str, SealedTest]:
        sealed = [test for test in self.tests if test.name not in discovered.unsealed]
        in_kernel = [line for line in self._lines if line.cell not in sealed]
        answers = [line.statement for line in self._lines if line.cell.role is Role.ANSWER]
        reachable = self._through_helpers(_union(each.reads for each in answers))
        functions = [
            *answers,
            *(each for name in reachable for each in self._helpers.get(name, [])),
        ]
        read_by_answers = _union(each.reads_later for each in functions)
        set_by_answers = _union(each.assigns_later for each in functions)
        bound_by_tests: set[str] = set()
        visible: set[str] = set()  # those of them that students can see
        ever_students = set(set_by_answers)
        needed = _slice(
            [line for line in in_kernel if _is_given(line)], _union(map(self.reads, sealed))
        )

        tests = {}
        steps: list[Step] = []
        students: set[str] = set()
        given: dict[str, Role] = {}  # the role of the cell that each of the judge's names is from
        for cell in self._cells:
            if cell not in sealed:
                for line in self._lines_of(cell):
                    binds = sorted(line.statement.binds)
                    if self._is_students(line, students, discovered):
                        binds += line.statement.assigns_later
                        binds += line.statement.changes & visible - self._imported_names()
                        ever_students.update(binds)
                        students.update(binds)
                        steps.append(Step(line.number, binds=binds))
                    elif line.number in needed:
                        students.difference_update(binds)
                        given |= dict.fromkeys(binds, cell.role)
                        only_libraries = cell.role is Role.ANSWER and not _is_released(line)
                        steps.append(Step(line.number, line.statement.text, binds, only_libraries))
                continue

            from_kernel = discovered.from_kernel.get(cell.name, set())
            students |= from_kernel
            steps.append(Step(number=-1, binds=sorted(from_kernel)))
            taken = sorted((self.reads(cell) & given.keys()) - students)
            binds_here = self.binds(cell)
            bound_by_tests |= binds_here
            statements = self._statements_of(cell)
            visible |= _union(each.binds for each in statements if each.text in cell.released)
            never_fetched = bound_by_tests - ever_students - students
            needs_solution = cell.name in discovered.needs_solution
            tests[cell.name] = SealedTest(
                setup=[step for step in steps if step.code or step.binds],
                released=cell.released,
                given=taken,
                editable=[name for name in taken if given[name] is Role.UNLOCKED],
                checked=sorted(_checked_alone(statements, students | binds_here) & set(taken)),
                never_fetched=sorted(never_fetched),
                hidden_names=sorted(never_fetched - visible),
                changes=discovered.changes.get(cell.name, []),
                read_by_answers=sorted(read_by_answers - _imported(statements)),
                set_by_answers=sorted(set_by_answers),
                solution=self._solution_for(cell, in_kernel) if needs_solution else [],
                uses_kernels_figures=cell.name in discovered.uses_kernels_figures,
                keeps_objects=cell.name in discovered.keeps_objects,
                sends_at=discovered.sends_at.get(cell.name, []),
                objects_at=discovered.objects_at.get(cell.name, []),
            )
            steps = []
            students -= binds_here
            given = {name: role for name, role in given.items() if name not in binds_here}
        return tests

    def _imported_names(self) -> set[str]:
        return _imported(line.statement for line in self._lines)

    def _is_students(self, line: _Line, students: set[str], discovered: Discoveries) -> bool:
        if not _is_given(line) or line.number in discovered.failed_steps:
            return True
        reads = set(line.statement.reads_now)
        if not line.statement.is_definition:
            reads = self._through_helpers(reads)
        return _MAGIC in reads or not students.isdisjoint(reads)

    def _solution_for(self, test: Cell, in_kernel: list[_Line]) -> list[str]:
        start = self._lines_of(test)[0].number
        earlier = [
            line
            for line in self._lines[:start]
            if (line in in_kernel or line.statement.is_import)
            and _MAGIC not in line.statement.reads
        ]
        needed = _slice(earlier, self.reads(test) & self.bound_by_answers())
        return [line.statement.text for line in earlier if line.number in needed]

    def _through_helpers(self, names: set[str]) -> set[str]:
        found = set(names)
        waiting = list(names)
        while waiting:
            for helper in self._helpers.get(waiting.pop(), []):
                waiting += helper.reads - found
                found |= helper.reads
        return found

    def _lines_of(self, cell: Cell) -> list[_Line]:
        return [line for line in self._lines if line.cell is cell]

    def _statements_of(self, cell: Cell) -> list[Statement]:
        return [line.statement for line in self._lines_of(cell)]


def _is_released(line: _Line) -> bool:
    return line.statement.text in line.cell.released


def _is_given(line: _Line) -> bool:
    """An answer's imports count: a test's `np` must not be the student's to choose."""
    return line.cell.role is not Role.ANSWER or line.statement.is_import


def _slice(lines: Sequence[_Line], wanted: set[str]) -> set[int]:
    """Return the numbers of the statements that go into making these names."""
    wanted = set(wanted)
    chosen: set[int] = set()
    while more := [line for line in lines if line.number not in chosen and _makes(line, wanted)]:
        chosen.update(line.number for line in more)
        wanted |= _union(line.statement.reads for line in more)
    return chosen


def _makes(line: _Line, wanted: set[str]) -> bool:
    statement = line.statement
    if statement.imports_all or (statement.changes and _CHANGES_THE_PROCESS.search(statement.text)):
        return True
    return not wanted.isdisjoint(statement.binds | (statement.changes - {"plt"}))


def _checked_alone(statements: Iterable[Statement], others: set[str]) -> set[str]:
    """Return the names in each assertion that uses none of `others`, such as `data == [3, 1]`."""
    checked: set[str] = set()
    for statement in statements:
        for node in ast.walk(statement.node):
            is_call = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
            if isinstance(node, ast.Assert) or (is_call and "assert" in ast.unparse(node)):
                names = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
                if names.isdisjoint(others):
                    checked |= names
    return checked


def _imported(statements: Iterable[Statement]) -> set[str]:
    return _union(statement.binds for statement in statements if statement.is_import)


def _union(sets: Iterable[frozenset[str] | set[str]]) -> set[str]:
    return set().union(*sets)
