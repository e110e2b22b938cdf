"""A term of random events, played against `support/term_model.py`.

After every step the export has the model's score or none. Where the model knows that a student's
work is graded, it has exactly the model's. Whatever can change a grade needs a rule here.
"""

import copy
import json
import os
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import pytest
from hypothesis import Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from labproof.course import marking
from labproof.course.collect import collect_download
from labproof.course.grades.grade import grade_of
from labproof.course.grades.snapshot import Snapshot
from labproof.course.layout import Layout
from labproof.course.marking import Decision
from labproof.course.update import apply_course_file
from support import term_course
from support.archives import zipped
from support.canvas_server import UNAUTHORIZED, running_canvas
from support.commands import labproof
from support.exchange import collect as collect_from_the_exchange
from support.exchange import hand_in_from
from support.review_page import ReviewQueue
from support.term_course import PROOF, STUDENTS, time_at
from support.term_model import EQUALS_ANYTHING, THE_ITEM, Mark, Term
from support.watching import send

students = st.sampled_from(STUDENTS)
CHOICES = {
    "test": [42, 43, 42, 43, EQUALS_ANYTHING, "damaged"],
    "essay": ["Because.", "", "Since."],
    "proof": [2003.81, 2100.5, 0],
}
any_answers = st.fixed_dictionaries({c: st.sampled_from(each) for c, each in CHOICES.items()})
one_change = st.sampled_from([{c: answer} for c, each in CHOICES.items() for answer in each])
groups = st.sampled_from([(), ("ann", "bo"), (), ("bo", "cy"), ("ann", "cy")])
ESSAY = marking.CellKey("hw", "essay")
then = st.sampled_from(["grade", "wait"])
flags = st.fixed_dictionaries(
    {
        "force": st.booleans(),
        "student": st.sampled_from(["*", *STUDENTS]),
        "notebook": st.sampled_from(["*", "hw", "lab"]),
    }
)


class PlayedTerm(RuleBasedStateMachine):
    steps = 0
    scores_compared = 0

    def __init__(self, new_course, canvas):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp(dir=new_course.root.parent))
        self.course = term_course.copy_course(new_course, self.folder / "course")
        self.layout = Layout.find(self.course.root)
        self.term = Term()
        self.source_test = (0, 4)
        self.backups = []
        self.hour = 0
        self.canvas = canvas
        canvas.reset(STUDENTS, points=28)
        self.write_course_file()

    def write_course_file(self, **more):
        term_course.write_course_file(self.course, self.term, self.canvas, **more)

    def run(self, *arguments, status=0):
        with chdir(self.course.root):
            result = labproof(*arguments)
        assert result.exit_code == status, result.output
        return result.stdout

    def work_of(self, student):
        """Return the grade of their work, which it has even if they are dropped or excused."""
        return grade_of(Snapshot.read(self.layout, "ps"), student)

    def teardown(self):
        shutil.rmtree(self.folder)

    @initialize(first=any_answers, second=any_answers, sealed=st.booleans(), group=groups)
    def begin(self, first, second, sealed, group):
        self.form_a_group(group, then="wait")
        self.set_sealing(sealed, then="wait")
        self.back_up()
        self.submit("ann", first, hours=1)
        self.submit("bo", second, hours=1)
        self.back_up()
        self.grade_and_settle()
        self.back_up()

    @rule(student=students, answers=any_answers, hours=st.sampled_from([1, 30]))
    def submit(self, student, answers, hours):
        """With no hours, the files change and their timestamp does not."""
        if hours or student not in self.term.hours:
            self.hour += hours
            self.course.submit(student, f"{time_at(self.hour)} UTC", "timestamp.txt")
        for name, text in term_course.files_of(self.course, answers).items():
            self.course.submit(student, text, name)
        self.term.hand_in(student, answers, self.hour if hours else self.term.hours[student])

    @rule(student=students, change=one_change, hours=st.sampled_from([0, 1, 30]), then=then)
    def resubmit(self, student, change, hours, then):
        if student in self.term.work:
            self.submit(student, self.term.work[student] | change, hours)
            self.go_on(then)

    def go_on(self, then):
        if then == "grade":
            self.check_the_export()
            self.grade()

    @rule(student=students, answers=any_answers)
    def collect(self, student, answers):
        self.hour += 5
        prefix = f"ps_{student}_attempt_{time_at(self.hour):%Y-%m-%d-%H-%M-%S}_"
        files = term_course.files_of(self.course, answers)
        download = self.folder / "download.zip"
        download.write_bytes(zipped({prefix + name: text for name, text in files.items()}))
        collect_download(self.layout, "ps", download, [], "UTC")
        self.term.hand_in(student, answers, self.hour)

    @rule(student=students, answers=any_answers, then=then)
    def hand_in_from_two_accounts(self, student, answers, then):
        """A classmate mistypes their id as this student's, and the instructor settles it."""
        files = term_course.files_of(self.course, answers)
        self.hour += 1
        own, later = time_at(self.hour), time_at(self.hour + 1)
        accounts = {}
        hand_in_from(self.course, "own-login", student, own, files, accounts)
        strangers = hand_in_from(self.course, "stranger", student, later, {}, accounts)
        collect_from_the_exchange(self.course, accounts)
        if then == "grade":
            term_course.autograde(self.course)
        assert self.work_of(student).score is None
        shutil.rmtree(strangers)
        collect_from_the_exchange(self.course, accounts)
        shutil.rmtree(self.course.root / "exchange")
        self.term.hand_in(student, answers, self.hour)
        self.term.settled.clear()  # a twin's verdict may have followed the gap

    @rule(
        student=students,
        answers=any_answers,
        once_a_day=st.booleans(),
        killed_at=st.integers(0, 16),
    )
    def hand_in_while_watched(self, student, answers, once_a_day, killed_at):
        """The watcher may be killed, and is started again."""
        self.hour += 1
        handed_in = self.hour
        once_a_day = once_a_day and self.hour != self.term.closing_hour(student)
        self.write_course_file(attempts_per_day=1 if once_a_day else 100)
        files = term_course.files_of(self.course, answers)
        sent = send(self.course, student, files, time_at(self.hour))
        with term_course.killed_at(killed_at):
            term_course.watch(self.course, now=time_at(self.hour))
        term_course.watch(self.course, now=time_at(self.hour))
        if once_a_day and self.term.has_used_the_day(student, self.hour):
            assert "waits for its turn" in sent.page()
            self.term.settled = set(self.term.answers)
            self.check_the_export()
            self.hour += 24
            term_course.watch(self.course, now=time_at(self.hour))
        self.term.hand_in(student, answers, handed_in)
        self.term.watched.add((student, self.hour // 24))
        score = self.work_of(student).score
        says_a_final_score = "(Score: " in sent.page() and "not final" not in sent.page()
        assert says_a_final_score == (score is not None), sent.page()
        assert score is None or f"(Score: {score:g} /" in sent.page()
        self.term.settled = set(self.term.answers)

    @rule(student=students, answers=any_answers, then=then)
    def hand_in_to_canvas(self, student, answers, then):
        self.hour += 1
        self.canvas.students[student].used_names.clear()  # or it would number each file
        self.canvas.hand_in(student, term_course.files_of(self.course, answers), time_at(self.hour))
        term_course.run_with_canvas(self.course, "pull")
        self.term.hand_in(student, answers, self.hour)
        self.go_on(then)

    @rule(graded_by_hand=st.sampled_from([None, None, *STUDENTS]), fails_at=st.integers(0, 4))
    def push(self, graded_by_hand, fails_at):
        """Canvas gets each score that there is, unless a person has typed one there."""
        if graded_by_hand:
            self.canvas.grade(graded_by_hand, 0.125)
            self.term.graded_in_canvas.add(graded_by_hand)
        wanted = self.canvas.scores()
        for student, row in self.course.standings().items():
            if row.score is not None and student not in self.term.graded_in_canvas:
                wanted[student] = row.score
        self.canvas.fail("PUT", "submissions", UNAUTHORIZED, skip=fails_at, after_doing_it=True)
        term_course.run_with_canvas(self.course, "push", may_fail=True)
        self.canvas.mend()
        term_course.run_with_canvas(self.course, "push")
        assert self.canvas.scores() == pytest.approx(wanted)
        writes = len(self.canvas.writes())
        term_course.run_with_canvas(self.course, "push")
        assert len(self.canvas.writes()) == writes

    @rule(group=groups, then=then)
    def form_a_group(self, group, then):
        self.term.form_group(group)
        self.write_course_file()
        if self.term.work:
            self.go_on(then)

    @rule()
    def grade(self):
        term_course.autograde(self.course)
        self.term.settled = set(self.term.answers)
        self.formgrader_agrees()

    @rule(points=st.sampled_from([3, 0]), accept=st.booleans())
    def grade_and_settle(self, points=3, accept=True):
        """A whole evening's work. Without it, few scores would ever be there to compare."""
        self.grade()
        self.check_the_export()
        for student, row in self.course.standings().items():
            if row.status == "review":
                self.mark_by_hand(student, "essay", points)
                self.decide(student, accept)

    @rule(flags=flags)
    def grade_with_flags(self, flags):
        term_course.autograde(self.course, **flags)
        if flags["notebook"] == "*":
            self.term.settled |= {
                self.term.holder(each) for each in self.term.work if flags["student"] in ("*", each)
            }

    @rule(flags=flags, moment=st.integers(0, 24))
    def kill_the_grader(self, flags, moment):
        with term_course.killed_at(moment):
            term_course.autograde(self.course, **flags)

    @rule(student=students, cell=st.sampled_from(["essay", "test"]), points=st.sampled_from([0, 3]))
    def mark_by_hand(self, student, cell, points):
        """Formgrader shows what is in `autograded/`, however old."""
        student = self.term.holder(student)
        shown = term_course.shown_in_formgrader(self.course, student)
        if shown is None or cell not in self.course.rows().get(student, {}):
            return
        is_current = self.work_of(student).status.has_cell_scores
        self.course.mark(student, cell, points)
        version = self.term.versions[student, cell] if is_current else None
        self.term.book.marks[student, cell] = Mark(shown[cell], version, points)

    @rule(student=students, accept=st.sampled_from([True, False, None]))
    def decide(self, student, accept):
        student = self.term.holder(student)
        queue = ReviewQueue(self.layout, "ps")
        for case in queue.cases():
            if case.student == student:
                queue.decide(Decision(student, case.lab, case.fingerprint, accept, comment=""))
                log, version = (
                    self.term.answers[student]["proof"],
                    self.term.versions[student, "proof"],
                )
                self.term.book.marks[student, "proof"] = (
                    None if accept is None else Mark(log, version, accept)
                )

    @rule(student=students, undo=st.sampled_from([False, False, True]))
    def mark_by_the_rubric(self, student, undo):
        student = self.term.holder(student)
        if "essay" in self.term.book.voided or not self.work_of(student).status.has_cell_scores:
            return
        self.change_the_rubric(self.term.book.item_points, undo=False)
        with marking.Marking(self.layout, "ps") as desk:
            row = desk.snapshot.submission(student).notebooks["hw"].grades["essay"]
            if desk.snapshot.note_on(row):
                return  # an adjustment is not overruled by one key
            step = desk.give(ESSAY, {student: row.id}, marking.Mark(items=("the item",)), "ta")
            if undo:
                desk.undo(step, "ta")
            else:
                self.note_the_mark(student, "essay", THE_ITEM)

    @rule(points=st.sampled_from([5, 9]), undo=st.booleans())
    def change_the_rubric(self, points, undo):
        with marking.Marking(self.layout, "ps") as desk:
            step = desk.change_rubric(ESSAY, [marking.Item("the item", "Right.", points)], "ta")
            if undo:
                desk.undo(step, "ta")
            else:
                self.term.book.item_points = points

    def note_the_mark(self, holder, cell, value):
        answer, version = self.term.answers[holder][cell], self.term.versions[holder, cell]
        self.term.book.marks[holder, cell] = Mark(answer, version, value)

    @rule(student=students, cell=st.sampled_from(["essay", "test"]), points=st.sampled_from([1, 2]))
    def adjust(self, student, cell, points):
        """It is refused unless there is a current result to adjust."""
        is_possible = self.work_of(student).status.has_cell_scores
        snapshot = Snapshot.read(self.layout, "ps")
        if not is_possible and grade_of(snapshot, student, only="hw").status.has_cell_scores:
            return  # only the other notebook is behind, which the model does not follow
        is_possible = is_possible and cell not in self.term.book.voided
        arguments = ("ps", student, cell, points, "--reason", "Asked.", "--by", "head")
        self.run("adjust", *arguments, status=0 if is_possible else 2)
        if is_possible:
            self.note_the_mark(self.term.holder(student), cell, points)
            self.term.book.adjustments.update(self.term.members(student))
            last = self.history(student)[-1]
            assert (last["author"], last["reason"]) == ("head", "Asked.")

    @rule(cell=st.sampled_from(list(CHOICES)), holds=st.booleans())
    def void(self, cell, holds):
        """Those that were voided before count again, or few would be left."""
        for each in self.term.book.voided | {cell}:
            undo = [] if holds and each == cell else ["--undo"]
            self.run("void", "ps", PROOF if each == "proof" else each, "--reason", "Bad.", *undo)
        self.term.book.voided = {cell} if holds else set()

    @rule(student=st.sampled_from([None, None, *STUDENTS]))
    def excuse(self, student):
        for each in self.term.book.excused - {student}:
            self.run("excuse", "ps", each, "--reason", "Well again.", "--undo")
        if student:
            self.run("excuse", "ps", student, "--reason", "Ill.")
        self.term.book.excused = {student} - {None}

    @rule(student=st.sampled_from([None, None, *STUDENTS]))
    def drop(self, student):
        roster = self.folder / "roster.csv"
        roster.write_text("\n".join(["id", *(each for each in STUDENTS if each != student)]))
        self.run("roster", roster)
        self.term.book.dropped = {student} - {None}

    @rule(student=students, days=st.sampled_from([0, 1, 3]))
    def extend(self, student, days):
        self.run("extend", "ps", student, time_at(self.term.due_hour + 24 * days))
        self.term.book.extra_days[student] = days
        self.check_the_due_dates()

    @rule(student=students, days=st.sampled_from([2, 0, 4]))
    def accommodate(self, student, days):
        self.run("accommodate", student, f"{days}d", "--reason", "A letter.")
        self.term.book.standing_days[student] = days
        self.check_the_due_dates()

    def check_the_due_dates(self):
        """Little work is both late and marked, so the scores alone would seldom show a fault."""
        snapshot = Snapshot.read(self.layout, "ps")
        for student in STUDENTS:
            assert snapshot.due_for(student) == time_at(self.term.closing_hour(student))

    @rule(student=students)
    def read_the_history(self, student):
        """It has lost no adjustment, and ends at the score that there is."""
        events = self.history(student)
        assert all(event["author"] and event["reason"] for event in events), events
        adjusted_by = [event["author"] for event in events if event["action"] == "adjusted"]
        assert adjusted_by == ["head"] * self.term.book.adjustments[student]
        score = self.work_of(student).score
        if score is not None:
            totals = [event["points"] for event in events if event["points"] is not None]
            assert totals[-1] == pytest.approx(score), events

    def history(self, student):
        return json.loads(self.run("history", student, "--json"))

    @rule(adds=st.sampled_from([0, 1]), points=st.sampled_from([4, 2]), update=st.booleans())
    def edit_a_test(self, adds, points, update):
        term_course.write_test(self.course, adds, points)
        if adds != self.source_test[0]:
            self.term.settled.clear()
        self.source_test = (adds, points)
        if update:
            self.update()

    @rule(number=st.sampled_from([42, 43]))
    def edit_the_data(self, number):
        (self.course.root / "source/ps" / term_course.DATA_FILE).write_text(str(number))
        if number != self.term.data:
            self.term.settled.clear()
        self.term.data = number

    @rule(text=st.sampled_from(["one", "two"]))
    def edit_a_private_file(self, text):
        """A sealed test may read it, so no score stands until the next run."""
        term_course.write_private(self.course, "cases.txt", text)
        if text != self.term.private_text:
            assert all(self.work_of(student).score is None for student in self.term.settled)
            self.term.settled.clear()
        self.term.private_text = text

    @rule(text=st.sampled_from(["# one", "# two"]))
    def edit_the_wrong_answers(self, text):
        """Grading never reads them, so every score stands."""
        term_course.write_private(self.course, "wrong-answers.py", text)

    @rule(
        due_hour=st.sampled_from([24, 100]),
        per_day=st.sampled_from([0.1, 0.0, 0.05]),
        evidenced=st.sampled_from([0.5, 1.0]),
    )
    def edit_the_course_file(self, due_hour, per_day, evidenced):
        self.term.due_hour, self.term.per_day, self.term.evidenced = due_hour, per_day, evidenced
        self.write_course_file()

    @rule(sealed=st.booleans(), then=then)
    def set_sealing(self, sealed, then):
        term_course.write_config(self.course, sealed)
        if sealed != self.term.sealed:
            self.term.settled.clear()
        self.term.sealed = sealed
        self.go_on(then)

    @rule(refuses=st.booleans())
    def tag_the_test(self, refuses):
        term_course.tag_the_test(self.course, ["unsealed"] if refuses else [])
        if refuses != self.term.refuses_sealing:
            self.term.settled.clear()
        self.term.refuses_sealing = refuses

    @rule()
    def update(self):
        apply_course_file(self.layout)
        book = self.term.book
        if (book.adds, book.test_points) != self.source_test:
            self.term.settled.clear()
        book.adds, book.test_points = self.source_test

    @rule()
    def back_up(self):
        gradebook = (self.course.root / "gradebook.db").read_bytes()
        self.backups.append((gradebook, copy.deepcopy(self.term.book)))

    @rule(age=st.integers(1, 3), then=then)
    def restore_a_backup(self, age, then):
        gradebook, book = self.backups[-min(age, len(self.backups))]
        (self.course.root / "gradebook.db").write_bytes(gradebook)
        self.term.book = copy.deepcopy(book)
        self.term.settled.clear()
        self.go_on(then)

    @invariant()
    def the_export_is_right_or_has_no_score(self):
        PlayedTerm.steps += 1
        self.check_the_export()

    def check_the_export(self):
        standings = self.course.standings()
        assert standings.keys() == set(STUDENTS) - self.term.book.dropped
        for student, row in standings.items():
            score = None if row.score is None else round(row.score, 4)
            assert row.max_score == self.term.max_score()
            assert row.excused == (student in self.term.book.excused)
            if row.excused:
                assert score is None
            elif score is not None or self.term.holder(student) in self.term.settled:
                assert score in self.term.scores(student), row
            if score is None:
                assert row.status != "graded"
                assert row.reasons
            else:
                PlayedTerm.scores_compared += 1

    def formgrader_agrees(self):
        """Right after grading, nbgrader's own sums are the export's, if no cell is voided."""
        if self.term.book.voided:
            return
        columns = "COALESCE(manual_score, auto_score), n.id, COALESCE(late_submission_penalty, 0)"
        stored = self.course.rows(columns=columns)
        for student, row in self.course.standings().items():
            if row.score is not None and student == self.term.holder(student):
                cells = stored[student].values()
                penalties = {notebook: penalty for _, notebook, penalty in cells}
                total = sum(points for points, _, _ in cells) - sum(penalties.values())
                assert total == pytest.approx(row.score)


@pytest.mark.parametrize("steps", [300, pytest.param(20_000, marks=pytest.mark.slow)])
def test_a_term(tmp_path, steps):
    new_course = term_course.make_course(tmp_path / "new")
    PlayedTerm.steps = PlayedTerm.scores_compared = 0
    # No shrinking, which would take minutes: the steps that are printed are few enough to read.
    terms = settings(
        max_examples=8, stateful_step_count=40, derandomize=False, phases=[Phase.generate]
    )
    next_seed = int(os.environ.get("LABPROOF_SEED", 0))
    while PlayedTerm.steps < steps:
        with running_canvas() as canvas:
            played = seed(next_seed)(lambda canvas=canvas: PlayedTerm(new_course, canvas))
            run_state_machine_as_test(played, settings=terms)
        next_seed += 1
    print(f"{PlayedTerm.steps} steps, {PlayedTerm.scores_compared} scores compared")
    assert PlayedTerm.scores_compared > steps / 4  # or "no score" would pass it all
