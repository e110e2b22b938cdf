"""One homework's step: save what is graded, collect what has come, queue it, and reply."""

import logging
import time
from collections import Counter
from collections.abc import Iterable, Sequence

from labproof.autograde.grading.batch import prepare_to_grade
from labproof.autograde.grading.progress import Progress
from labproof.autograde.grading.saving import Saver
from labproof.autograde.grading.selection import needs_grading
from labproof.autograde.watch.collecting import Collector
from labproof.autograde.watch.inbox import Inbox
from labproof.autograde.watch.job import Job
from labproof.autograde.watch.lanes import Lanes
from labproof.autograde.watch.replies import Replies
from labproof.autograde.watch.troubles import Troubles
from labproof.autograde.watch.warm_grader import WarmGrader, version_of
from labproof.course.audit.recording import record_changes
from labproof.course.gradebook import AssignmentGradebook, open_gradebook
from labproof.course.grades.grade import grade_of
from labproof.course.grades.snapshot import Snapshot
from labproof.course.layout import Layout
from labproof.course.records import MadeFrom
from labproof.course.upkeep import catch_up
from labproof.deadlines import utc_now
from labproof.system.accounts import default_author

# Others change the course too, so the whole class is looked over now and then. The pause grows
# with the time that a look takes.
_LEAST_PAUSE = 2.0
_LONGEST_PAUSE = 60.0
_PAUSE_TO_LOOK_RATIO = 30
_SECONDS_BEFORE_ANOTHER_TRIAL = 120
_SECONDS_TO_STAY_WARM = 3600  # after the last hand-in, once the homework is past due
_TRIES_AFTER_OUR_OWN_FAULT = 2


def _twins_of(snapshot: Snapshot, students: Iterable[str]) -> list[str]:
    return [
        twin
        for student in students
        for lab, verdict in snapshot.record(student).verdicts.items()
        for twin in snapshot.twins.of(student, lab, verdict)
    ]


class Watched:
    def __init__(
        self,
        name: str,
        inboxes: Sequence[Inbox],
        lanes: Lanes,
        log: logging.Logger,
        troubles: Troubles,
    ) -> None:
        self.name = name
        self._inboxes = inboxes
        self._lanes = lanes
        self._log = log
        self._troubles = troubles
        self._collector = Collector(inboxes, troubles)
        self._replies = Replies(inboxes, troubles)
        self._grader: WarmGrader | None = None
        self._jobs: dict[str, Job] = {}  # by holder, from being queued until it is saved
        self._ended: list[Job] = []
        self._to_grade: dict[str, None] = {}  # holders who wait for the grader, in order
        self._failures: Counter[tuple[str, MadeFrom]] = Counter()
        self._next_look = 0.0
        self._next_trial = 0.0
        self._last_used = time.monotonic()
        self._said_ready = False

    @property
    def is_idle(self) -> bool:
        waits = self._to_grade and not (self._grader and self._grader.error)
        is_busy = any(inbox.is_busy for inbox in self._inboxes)
        return not (self._jobs or waits or is_busy or self.has_work())

    def take_back(self, job: Job) -> None:
        if self._jobs.get(job.student) is job:
            self._ended.append(job)

    def has_work(self) -> bool:
        grader = self._grader
        is_newly_ready = grader is not None and grader.is_ready and not self._said_ready
        waiting = self._collector.waiting.values()
        in_the_way = [self._jobs.get(each.holder) for each in waiting if each.until is None]
        return (
            bool(self._ended)
            or is_newly_ready
            or time.monotonic() >= self._next_look
            or any(job is None or self._lanes.is_slow(job) for job in in_the_way)
            or any(inbox.has_news() for inbox in self._inboxes)
        )

    def look_at_everyone(self) -> None:
        """Do so in the next step."""
        self._next_look = 0.0

    def step(self, layout: Layout) -> None:
        """The caller holds the course's lock."""
        began = time.monotonic()
        snapshot = Snapshot.read(layout, self.name)
        grader = self._current_grader(snapshot)
        is_a_look = began >= self._next_look
        if is_a_look:
            with open_gradebook(layout) as book:
                for warning in prepare_to_grade(snapshot, AssignmentGradebook(book, self.name)):
                    self._troubles.warn(warning)
        saved = self._save_those_ended(snapshot, grader)
        collected = self._collector.collect(snapshot, self._makes_way)
        twins = _twins_of(snapshot, saved)  # whom a new proof may have freed
        if saved or collected:
            snapshot = Snapshot.read(layout, self.name)
        if saved:
            self._after_saving(snapshot, saved)

        everyone = snapshot.submissions.names
        changed = everyone if is_a_look else [each for each in collected if each in everyone]
        self._queue(snapshot, grader, changed)
        twins += _twins_of(snapshot, saved)
        to_answer = [*changed, *saved, *(each for each in twins if each in everyone)]
        self._replies.send(snapshot, to_answer, self._collector.waiting)
        if is_a_look:
            pause = max(_LEAST_PAUSE, _PAUSE_TO_LOOK_RATIO * (time.monotonic() - began))
            self._next_look = time.monotonic() + min(pause, _LONGEST_PAUSE)

    def close(self) -> None:
        self._let_the_grader_go()
        for inbox in self._inboxes:
            inbox.close()

    def _current_grader(self, snapshot: Snapshot) -> WarmGrader:
        grader, now = self._grader, time.monotonic()
        due = snapshot.lateness.due
        is_past_due = due is not None and due < utc_now()
        if grader is not None:
            is_unused = is_past_due and now - self._last_used > _SECONDS_TO_STAY_WARM
            if grader.version != version_of(snapshot):
                self._log.info("%s has changed. What is out of date is graded again.", self.name)
                self._let_the_grader_go()
            elif grader.error:
                self._troubles.warn(
                    f"{self.name} is not being graded, and its work is kept. {grader.error}"
                )
                if now > self._next_trial:
                    self._let_the_grader_go()
            elif grader.has_lost_its_kernels or (is_unused and grader.is_ready and not self._jobs):
                self._let_the_grader_go()
        if self._grader is None:
            self._grader = WarmGrader(snapshot, self._log)
            self._next_trial = now + _SECONDS_BEFORE_ANOTHER_TRIAL
            self.look_at_everyone()
            if not is_past_due:
                self._grader.warm_up()
        return self._grader

    def _let_the_grader_go(self) -> None:
        for job in self._jobs.values():
            self._lanes.drop(job)
        self._jobs.clear()
        self._ended.clear()
        if self._grader:
            self._grader.close()
        self._grader = None
        self._said_ready = False

    def _save_those_ended(self, snapshot: Snapshot, grader: WarmGrader) -> list[str]:
        """Return whose outcomes were saved. One whose inputs have changed is graded again."""
        if not self._ended:
            return []
        saved = []
        homework = grader.homework_as_of(snapshot)
        with open_gradebook(snapshot.layout) as book:
            gradebook = AssignmentGradebook(book, self.name, grader.converter.create_student)
            with gradebook.transaction() as connection:
                record_changes(snapshot, connection, students=[job.student for job in self._ended])
            saver = Saver(grader.converter, homework, snapshot, gradebook, Progress(self._log))
            while self._ended:
                job = self._ended[0]
                student = job.student
                is_current = student in snapshot.submissions.names and (
                    snapshot.made_from(student) == job.made_from
                )
                if not is_current or job.outcome is None:
                    self._to_grade[student] = None
                elif needs_grading(homework, snapshot, student):  # or another grader was quicker
                    saver.save(job.outcome)
                    saved.append(student)
                job.clear_up()
                del self._jobs[student], self._ended[0]
        return saved

    def _after_saving(self, snapshot: Snapshot, students: Sequence[str]) -> None:
        # A new proof can make a classmate's a twin, so it is not only these students' that change.
        with open_gradebook(snapshot.layout) as book:
            catch_up(snapshot, AssignmentGradebook(book, self.name), default_author())
        for student in students:
            if failure := snapshot.record(student).failure:
                tries = _TRIES_AFTER_OUR_OWN_FAULT if failure.is_open else 1
                self._failures[student, failure.made_from] += tries
            if snapshot.layout.folder("feedback", student, self.name).is_dir():
                self._troubles.warn(
                    f"{self.name} has new results since its full feedback was made. Send that "
                    "again, since a reply does not replace it."
                )
            grade = grade_of(snapshot, student)
            if grade.status.has_cell_scores:
                points = sum(notebook.score for notebook in grade.notebooks.values())
                so_far = "" if grade.score is not None else " so far"
                whose = snapshot.submissions.drawn_for(student)
                total = snapshot.max_score
                self._log.info("%s, %s: %g of %g%s", self.name, whose, points, total, so_far)

    def _makes_way(self, holder: str) -> bool:
        """Each has one job at a time, so a flood takes one turn. A slow job yields to new work."""
        job = self._jobs.get(holder)
        if job is None:
            return True
        if not self._lanes.is_slow(job):
            return False
        self._lanes.drop(self._jobs.pop(holder))
        return True

    def _queue(self, snapshot: Snapshot, grader: WarmGrader, holders: Iterable[str]) -> None:
        homework = grader.homework_as_of(snapshot)
        for holder in holders:
            failures = self._failures[holder, snapshot.made_from(holder)]
            if failures >= _TRIES_AFTER_OUR_OWN_FAULT and snapshot.record(holder).failure:
                continue
            if holder not in self._jobs and needs_grading(homework, snapshot, holder):
                self._to_grade[holder] = None
        if self._to_grade:
            self._last_used = time.monotonic()
            grader.warm_up()
        if not grader.is_ready:
            return
        if not self._said_ready:
            self._said_ready = True
            self._log.info("%s is ready.", self.name)
        for holder in self._to_grade:
            if holder in snapshot.submissions.names and holder not in self._jobs:
                with self._troubles.of_student(self.name, holder):  # the course's own hook runs
                    self._jobs[holder] = grader.job_for(snapshot, holder)
                    self._lanes.add(self._jobs[holder])
        self._to_grade.clear()
