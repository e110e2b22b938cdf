"""`labproof push`: each final score, with a comment and the feedback pages, to Canvas."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from labproof.course.canvas.homework import CanvasHomework
from labproof.course.canvas.outbox import Letter, Outbox, Outcome, Result, Rows
from labproof.course.canvas.scoring import Message, is_same
from labproof.course.canvas.transport import CanvasUnavailable
from labproof.course.feedback_pages import make_pages, read_pages
from labproof.course.grades.grade import Grade, Status, grade_of, left_without_a_score
from labproof.course.grades.snapshot import Snapshot
from labproof.course.layout import Layout
from labproof.errors import LabproofError
from labproof.system.terminal import printable


@dataclass
class PushReport:
    """Filled in as the push goes."""

    is_dry_run: bool
    notes: list[str] = field(default_factory=list)
    outcomes: dict[str, Outcome] = field(default_factory=dict)  # by student
    failed: dict[str, str] = field(default_factory=dict)  # the cause, by student
    without_score: Counter[Status] = field(default_factory=Counter)

    def lines(self) -> list[str]:
        lines = list(self.notes)
        for student, outcome in self.outcomes.items():
            if outcome.result is Result.HELD:
                lines.append(f"Held back: {student}: {outcome.reason}")
            elif outcome.result is Result.POSTED and self.is_dry_run:
                lines.append(f"Would post: {student}: {outcome.score:g}")
        lines += [f"Failed: {student}: {cause}" for student, cause in self.failed.items()]
        counts = Counter(outcome.result for outcome in self.outcomes.values())
        lines.append(
            f"{counts[Result.POSTED]} {'to post' if self.is_dry_run else 'posted'}, "
            f"{counts[Result.UNCHANGED]} unchanged, {counts[Result.HELD]} held back."
        )
        if self.without_score:
            lines.append(left_without_a_score(self.without_score))
        if self.failed:
            lines.append("Push again to post the rest. Nothing is posted twice.")
        return [printable(line) for line in lines]


def push_homework(layout: Layout, name: str, dry_run: bool, overwrite: bool) -> PushReport:
    homework = CanvasHomework(layout, name)
    homework.refuse_if_it_takes_no_scores()
    outbox = homework.outbox()
    # Before the grades, so that an attempt that is pulled meanwhile is not taken for graded.
    pulled = homework.pulled()
    snapshot = Snapshot.read(layout, name)
    report = PushReport(dry_run, [*homework.enrolments.notes, *_warnings(outbox, snapshot)])
    grades = _final_grades(snapshot, report)
    if grades:
        make_pages(layout, name)
    rows = homework.fetch_rows(with_comments=True)
    report.notes += _about_earlier_scores(rows, grades, snapshot)
    report.notes += _what_canvas_does_not_know(outbox, rows, snapshot)
    for student, grade in grades.items():
        if student not in rows:
            report.outcomes[student] = Outcome(Result.HELD, "Canvas does not assign it to them.")
            continue
        try:
            by_canvas = outbox.leaves_lateness_to_canvas(rows[student])
            text = _comment(grade, snapshot.max_score, by_canvas)
            message = Message("feedback", text, read_pages(snapshot, student))
            letter = Letter(student, message, grade, pulled, overwrite=overwrite)
            deliver = outbox.plan if dry_run else outbox.send
            report.outcomes[student] = deliver(letter, rows)
        except LabproofError as error:
            report.failed[student] = str(error)
            if isinstance(error, CanvasUnavailable):
                break
    return report


def _final_grades(snapshot: Snapshot, report: PushReport) -> dict[str, Grade]:
    """Return the grades that have a score, and count the others."""
    grades = {}
    for student in snapshot.students:
        if snapshot.is_excused(student):
            continue
        grade = grade_of(snapshot, student)
        if grade.score is None:
            report.without_score[grade.status] += 1
        else:
            grades[student] = grade
    return grades


def _about_earlier_scores(rows: Rows, grades: Collection[str], snapshot: Snapshot) -> list[str]:
    return [
        f"{student} keeps {row.entered_score:g} in Canvas, though their latest work has no score."
        for student, row in sorted(rows.items())
        if row.entered_score is not None and student not in grades
        if student in snapshot.submissions
        if snapshot.counts_for(student)
    ]


def _what_canvas_does_not_know(outbox: Outbox, rows: Rows, snapshot: Snapshot) -> list[str]:
    notes = []
    assigned = [student for student in snapshot.students if student in rows]
    if excused := [
        each for each in assigned if snapshot.is_excused(each) and not rows[each].excused
    ]:
        notes.append(
            f"Excused here, so no score is posted: {', '.join(excused)}. "
            "Type EX for them in Canvas's gradebook."
        )
    penalised = [
        student
        for student in assigned
        if student in snapshot.rules.accommodations
        and outbox.leaves_lateness_to_canvas(rows[student])
        and rows[student].late
    ]
    if penalised:
        notes.append(
            f"Canvas's late policy knows nothing of the accommodation of {', '.join(penalised)}. "
            "Check that they have due dates of their own there."
        )
    if dropped := sorted(snapshot.rules.dropped & rows.keys()):
        notes.append(
            f"Dropped here but still in Canvas, so no score is posted: {', '.join(dropped)}. "
            "`labproof roster FILE` brings back those whom the file lists."
        )
    return notes


def _warnings(outbox: Outbox, snapshot: Snapshot) -> list[str]:
    warnings = []
    theirs, ours = outbox.assignment.points_possible, snapshot.max_score
    if not is_same(theirs, ours):
        warnings.append(
            f"It is out of {theirs:g} in Canvas, and of {ours:g} here. Scores are not scaled, so "
            f"set its points in Canvas to {ours:g}."
        )
    if outbox.has_late_policy and snapshot.lateness.has_policy:
        warnings.append("Canvas has a late policy, so it gets the scores before our late penalty.")
    if outbox.assignment.post_manually:
        warnings.append("Students see nothing until you choose Post grades in Canvas.")
    return warnings


def _comment(grade: Grade, max_score: float, lateness_by_canvas: bool) -> str:
    earned = round((grade.score or 0.0) + grade.late_penalty, 2)
    sentences = [f"Your work earned {earned:g} of {max_score:g} points."]
    if grade.late_penalty and lateness_by_canvas:
        sentences.append("Canvas's late policy applies, in place of the penalty in the feedback.")
    elif grade.late_penalty:
        sentences.append(f"It was late, so your score is {round(grade.score or 0.0, 2):g}.")
    sentences.append("To read the feedback, download the attached page and open it in a browser.")
    return " ".join(sentences)
