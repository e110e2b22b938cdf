"""What each student should get, knowing nothing of how labproof stores or decides it."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass, field

ESSAY_POINTS, PROOF_POINTS = 16, 8
WAITS = None
THE_ITEM = "whatever the rubric's one item is worth"
EQUALS_ANYTHING = "__import__('unittest.mock').mock.ANY"


@dataclass(frozen=True)
class Mark:
    answer: object  # that the person read
    version: int | None  # how often that answer had changed; None if they read an old one
    value: object  # points, THE_ITEM, or True and False for a decision


@dataclass
class Book:
    """What a backup of the gradebook holds."""

    adds: int = 0  # the test wants the data file's number plus this
    test_points: int = 4
    marks: dict = field(default_factory=dict)  # by student and cell
    extra_days: dict = field(default_factory=dict)
    standing_days: dict = field(default_factory=dict)  # accommodations
    adjustments: Counter = field(default_factory=Counter)  # how many each student has had
    item_points: int = 5
    voided: set = field(default_factory=set)  # cells
    excused: set = field(default_factory=set)
    dropped: set = field(default_factory=set)


@dataclass
class Term:
    book: Book = field(default_factory=Book)
    work: dict = field(default_factory=dict)  # each student's own answers, by cell
    hours: dict = field(default_factory=dict)  # when each handed in
    group: tuple = ()  # the students who work together; the first holds their marks
    # These three go by the holder.
    answers: dict = field(default_factory=dict)  # those that count
    versions: Counter = field(default_factory=Counter)  # by holder and cell
    settled: set = field(default_factory=set)  # graded, with no input changed since
    watched: set = field(default_factory=set)  # each student and day on which work was taken
    graded_in_canvas: set = field(default_factory=set)  # by a person
    data: int = 42
    private_text: str = ""
    due_hour: int = 24
    per_day: float = 0.1
    evidenced: float = 0.5
    sealed: bool = False
    refuses_sealing: bool = False  # by the test's tag

    def hand_in(self, student, answers, hour):
        self.work[student], self.hours[student] = answers, hour
        self.settled.discard(self.holder(student))
        self._find_what_counts()

    def form_group(self, group):
        if group != self.group:
            self.settled.clear()
        self.group = group
        self._find_what_counts()

    def members(self, student):
        return self.group if student in self.group else (student,)

    def holder(self, student):
        return self.members(student)[0]

    def closing_hour(self, student):
        given = (self.book.extra_days, self.book.standing_days)
        days = max(days.get(each, 0) for days in given for each in self.members(student))
        return self.due_hour + 24 * days

    def max_score(self):
        points = {"test": self.book.test_points, "essay": ESSAY_POINTS, "proof": PROOF_POINTS}
        return sum(worth for cell, worth in points.items() if cell not in self.book.voided)

    def has_used_the_day(self, student, hour):
        return any((each, hour // 24) in self.watched for each in self.members(student))

    def _last_to_hand_in(self, student):
        return max(
            (each for each in self.members(student) if each in self.work), key=self.hours.get
        )

    def _find_what_counts(self):
        before = self.answers
        self.answers = {self.holder(s): self.work[self._last_to_hand_in(s)] for s in self.work}
        for holder, answers in self.answers.items():
            for cell, answer in answers.items():
                self.versions[holder, cell] += answer != before.get(holder, {}).get(cell)

    def scores(self, student):
        """Return the right score. Only an answer that changed and changed back can have two."""
        student = self.holder(student)
        if student not in self.answers or self.answers[student]["test"] == "damaged":
            return {WAITS}
        hours_late = self.hours[self._last_to_hand_in(student)] - self.closing_hour(student)
        kept = 1 - min(self.per_day * math.ceil(max(hours_late, 0) / 24), 1)
        parts = itertools.product(*(self._points(student, c) for c in self.answers[student]))
        return {WAITS if WAITS in part else round(kept * sum(part), 4) for part in parts}

    def _points(self, student, cell):
        if cell in self.book.voided:
            return {0}
        answer, mark = self.answers[student][cell], self.book.marks.get((student, cell))
        if mark is None:
            return self._unmarked(student, cell, answer)
        lapsed = self._unmarked(student, cell, answer) if cell == "proof" else {WAITS}
        if mark.answer != answer:
            return lapsed
        points = mark.value * self.evidenced * PROOF_POINTS if cell == "proof" else mark.value
        if points == THE_ITEM:
            points = self.book.item_points
        if cell == "test" and points > self.book.test_points:
            points = WAITS
        return {points} if mark.version == self.versions[student, cell] else {points} | lapsed

    def _unmarked(self, student, cell, answer):
        if cell == "test" and answer == EQUALS_ANYTHING:
            # The solution fails a test that adds 1, and such a test is not sealed.
            is_sealed = self.sealed and not self.refuses_sealing and self.book.adds == 0
            return {0 if is_sealed else self.book.test_points}
        if cell == "test":
            return {self.book.test_points * (answer == self.data + self.book.adds)}
        if not answer:
            return {0}
        others = {each: work for each, work in self.answers.items() if each != student}
        twins = {each for each, work in others.items() if work["proof"] == answer}
        if cell == "essay" or any(
            others[each]["test"] != "damaged" for each in twins & self.settled
        ):
            return {WAITS}
        # Until a classmate's new work is graded, their last graded log is the one that counts.
        all_known = all(e in self.settled and w["test"] != "damaged" for e, w in others.items())
        return {self.evidenced * PROOF_POINTS} | (set() if all_known else {WAITS})
