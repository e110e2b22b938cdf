"""One homework under review: handing its answers out to markers, and saving what they decide."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from enum import StrEnum

from labproof.course.fingerprints import value_hash
from labproof.course.grades.rows import PROOF_PREFIX
from labproof.course.marking import CellKey, Decision, GraderIsRunning, Item, Mark, Marking, Step
from labproof.course.review.board import Board, Entry, Pile
from labproof.course.review.claims import Claims, Tab
from labproof.errors import LabproofError

_GONE = (
    "This answer has been replaced, or no longer needs a mark. The class page says what its "
    "student waits for."
)


class Move(StrEnum):
    WAITING = "waiting"  # to the next that has no score
    NEXT = "next"
    PREVIOUS = "previous"
    TO = "to"
    NOWHERE = "nowhere"


@dataclass(frozen=True)
class Seen:
    """What was on a marker's screen when they pressed a key. A mark goes to just that."""

    rows: tuple[str, ...]
    version: str  # of the mark that they had


@dataclass(frozen=True)
class Action:
    step: Step
    row: str  # of the answer that was on the screen


class HomeworkReview:
    """For one thread at a time, as `Marking` is."""

    def __init__(self, marking: Marking) -> None:
        self.marking = marking
        self.board = Board.warmed(marking.snapshot)
        self.claims = Claims()
        self._done: dict[str, list[Action]] = defaultdict(list)  # by marker

    def adopt(self, board: Board, begun: float) -> None:
        """Go on with a board that another thread has read, perhaps before our last write."""
        self.marking.reload(board.snapshot, begun)
        board.catch_up(self.marking.snapshot)
        self.board = board

    def pile(self, question: CellKey) -> Pile:
        if question not in self.board.piles:
            raise LabproofError(
                f"{question.cell} is voided, or is no question of this homework. Go to the class."
            )
        return self.board.piles[question]

    def entries(self, question: CellKey, rows: Sequence[str]) -> list[Entry]:
        by_row = self.pile(question).by_row()
        if not rows or not by_row.keys() >= set(rows):
            raise LabproofError(_GONE)
        return [by_row[row] for row in rows]

    def hand_out(self, question: CellKey, tab: Tab, move: Move, row: str) -> list[Entry]:
        """Claim the answer that this move from `row` leads to, with those that are identical.

        Return none if each that it could lead to is in another tab.
        """
        pile = self.pile(question)
        if move is Move.NOWHERE:
            self.claims.release(tab)
            return []
        if move is Move.TO:
            (entry,) = self.entries(question, [row])
            return self._claim(self._marked_with(pile, entry), tab)

        held = set(self.claims.of_others(tab))
        passed_over = set(held)
        for entry in _in_turn(pile, row, backwards=move is Move.PREVIOUS):
            if entry.row in passed_over or (move is Move.WAITING and not entry.waits):
                continue
            batch = self._marked_with(pile, entry)
            # A batch has one place in the order, which is that of its first.
            if entry is batch[0] and held.isdisjoint(each.row for each in batch):
                return self._claim(batch, tab)
            passed_over.update(each.row for each in batch[1:])
        self.claims.release(tab)
        return []

    def version(self, question: CellKey, entry: Entry) -> str:
        mark = self.marking.mark_of(question, entry.student)
        comment = self.marking.comment_on(question, entry.student)
        return value_hash([mark and asdict(mark), comment])[:16]

    def give(self, question: CellKey, tab: Tab, seen: Seen, mark: Mark | None) -> None:
        entries = self._as_seen(question, tab, seen)
        known = {item.id for item in self.marking.rubric(question).items}
        earlier = self.marking.mark_of(question, entries[0].student) or Mark()
        if mark and set(mark.items) - known - set(earlier.items):
            raise LabproofError("Somebody has just deleted that item. Mark this answer again.")
        answers = {entry.student: entry.row for entry in entries}
        with self._writing():
            step = self.marking.give(question, answers, mark, tab.marker)
        self._done[tab.marker].append(Action(step, seen.rows[0]))

    def decide(
        self, question: CellKey, tab: Tab, seen: Seen, accept: bool | None, comment: str
    ) -> None:
        entry, *_ = self._as_seen(question, tab, seen)
        lab = question.cell.removeprefix(PROOF_PREFIX)
        decision = Decision(entry.student, lab, entry.row, accept, comment)
        with self._writing():
            step = self.marking.decide(decision, tab.marker)
        self._done[tab.marker].append(Action(step, entry.row))

    def change_item(
        self, question: CellKey, tab: Tab, row: str, old: Item | None, new: Item | None
    ) -> None:
        """Add, replace or delete one item, so that two markers' changes to others both hold."""
        items = list(self.marking.rubric(question).items)
        if old and old not in items:
            raise LabproofError("Somebody has just changed that item. Look at it again.")
        place = items.index(old) if old else len(items)
        items[place : place + 1] = [new] if new else []
        with self._writing():
            step = self.marking.change_rubric(question, items, tab.marker)
        self._done[tab.marker].append(Action(step, row))

    def undo(self, marker: str) -> Action:
        """Undo this marker's last action. One that others have built on is passed over."""
        done = self._done[marker]
        if not done:
            raise LabproofError("You have nothing left to undo.")
        action = done.pop()
        try:
            with self._writing():
                self.marking.undo(action.step, marker)
        except GraderIsRunning:
            done.append(action)
            raise
        return action

    def _marked_with(self, pile: Pile, entry: Entry) -> list[Entry]:
        """Identical answers share a mark, unless one has been given its own."""

        def standing(each: Entry) -> object:
            return each.cell, self.version(pile.question, each)

        wanted = standing(entry)
        batch = [each for each in self.board.identical_to(pile, entry) if standing(each) == wanted]
        return sorted(batch, key=lambda each: each.row)

    def _claim(self, entries: list[Entry], tab: Tab) -> list[Entry]:
        self.claims.take([entry.row for entry in entries], tab)
        return entries

    def _as_seen(self, question: CellKey, tab: Tab, seen: Seen) -> list[Entry]:
        entries = self.entries(question, seen.rows)
        if any(self.version(question, entry) != seen.version for entry in entries):
            raise LabproofError("Somebody has changed this mark since you opened it.")
        return self._claim(entries, tab)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """A write that is refused has still read what it was refused for."""
        try:
            yield
        finally:
            self.board.catch_up(self.marking.snapshot)


def _in_turn(pile: Pile, row: str, backwards: bool) -> list[Entry]:
    """Return the answers once round from `row`, which comes last."""
    by_row = pile.by_row()
    rows = sorted({*by_row, row}, reverse=backwards)
    after = rows.index(row) + 1
    return [by_row[each] for each in rows[after:] + rows[:after] if each in by_row]
