"""Grades as a file. Given questions, each format has their scores too."""

import json
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass, fields, replace

from labproof.course.grades import Question, Standing, Status
from labproof.course.grades.snapshot import Snapshot
from labproof.course.layout import Layout
from labproof.deadlines import utc_now
from labproof.system.tables import csv_text

# None unless the export is by question.
Questions = list[Question] | None
_MOODLE_DECIMALS = 5  # as many as it stores


@dataclass(frozen=True)
class _Score:
    """One student's cell in one column of a learning system's gradebook."""

    column: str
    max_score: float
    value: float | None


def with_zero_for_missing(
    layout: Layout, rows: list[Standing], named: Collection[str]
) -> list[Standing]:
    """Give 0 for work that is missing after the student's own due date.

    A homework with no due date may not be out yet, so it counts only if it is among the `named`.
    """
    now = utc_now()
    snapshots = {name: Snapshot.read(layout, name) for name in {row.assignment for row in rows}}

    def is_overdue(row: Standing) -> bool:
        closing = snapshots[row.assignment].closing_time(row.student)
        return row.assignment in named if closing is None else closing < now

    return [
        replace(row, score=0.0) if row.status is Status.MISSING and is_overdue(row) else row
        for row in rows
    ]


def as_json(rows: list[Standing], questions: Questions) -> str:
    objects = []
    for row in rows:
        values = asdict(row)
        if questions is not None:
            asked = _asked_in(row, questions)
            values["questions"] = {question.name: _score_for(question, row) for question in asked}
        objects.append(values)
    return json.dumps(objects, indent=1) + "\n"


def as_csv(rows: list[Standing], questions: Questions) -> str:
    """Return a row for each student and assignment, or for each student and question."""
    if questions is not None:
        return _csv_by_question(rows, questions)
    # The columns are fixed, for programs that count them. `reasons` says who is excused.
    columns = [column.name for column in fields(Standing) if column.name != "excused"]
    table = [columns]
    for row in rows:
        values = asdict(row) | {"reasons": " ".join(row.reasons)}
        table.append([values[column] for column in columns])
    return csv_text(table)


def as_canvas(rows: list[Standing], questions: Questions) -> str:
    """Return the table that Canvas imports.

    Canvas takes any further column for an assignment, so the status cannot go along.
    """
    points = _points_by_column(rows, questions)
    table: list[list[object]] = [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", *points],
        ["Points Possible", "", "", "", "", *points.values()],
    ]
    for student, own_rows in _by_student(rows).items():
        person = own_rows[0]
        name = ", ".join(part for part in (person.last_name, person.first_name) if part)
        scores = [value for row in own_rows for value in _canvas_values(row, questions)]
        table.append([name or student, person.lms_user_id, "", student, "", *scores])
    return csv_text(table)


def as_moodle(rows: list[Standing], questions: Questions) -> str:
    """Return the table that Moodle imports. Its columns of text can be imported as feedback."""
    no_grade = "-"  # Moodle's own sign for it
    person_columns = ["Username", "Email address", "First name", "Last name"]
    table: list[list[object]] = [
        [*person_columns, *moodle_items(rows, questions), *_remarks(rows, questions)]
    ]
    for student, own_rows in _by_student(rows).items():
        person = own_rows[0]
        values = [score.value for score in _moodle_scores(own_rows, questions)]
        scores = [no_grade if value is None else value for value in values]
        remarks = _remarks(own_rows, questions).values()
        table.append(
            [student, person.email, person.first_name, person.last_name, *scores, *remarks]
        )
    return csv_text(table)


def moodle_items(rows: list[Standing], questions: Questions) -> dict[str, float]:
    """Return the maximum of each grade item that Moodle needs. Its import cannot set one."""
    return {score.column: score.max_score for score in _moodle_scores(rows, questions)}


FORMATS: dict[str, Callable[[list[Standing], Questions], str]] = {
    "csv": as_csv,
    "canvas": as_canvas,
    "moodle": as_moodle,
    "json": as_json,
}


def _csv_by_question(rows: list[Standing], questions: list[Question]) -> str:
    table: list[list[object]] = [
        ["student", "assignment", "question", "score", "max_score", "status"]
    ]
    for row in rows:
        for question in _asked_in(row, questions):
            score = _score_for(question, row)
            table.append(
                [row.student, row.assignment, question.name, score, question.max_score, row.status]
            )
    return csv_text(table)


def _score_for(question: Question, row: Standing) -> float | None:
    """Missing work has no score for any question, or else 0 for each."""
    return row.score if row.status is Status.MISSING else question.score_of(row)


def _asked_in(row: Standing, questions: list[Question]) -> list[Question]:
    return [question for question in questions if question.assignment == row.assignment]


def _by_student(rows: list[Standing]) -> dict[str, list[Standing]]:
    """Group the rows. Every student has one for each assignment, in the same order."""
    grouped: dict[str, list[Standing]] = {}
    for row in rows:
        grouped.setdefault(row.student, []).append(row)
    return grouped


def _points_by_column(rows: list[Standing], questions: Questions) -> dict[str, float]:
    return {score.column: score.max_score for score in _scores(rows, questions)}


def _canvas_values(row: Standing, questions: Questions) -> list[object]:
    excused = "EX"  # Canvas's own sign for it
    return [excused if row.excused else score.value for score in _scores([row], questions)]


def _scores(rows: list[Standing], questions: Questions) -> list[_Score]:
    """Return each row's total, or its score for each question and its late penalty.

    By question there is no total, which the learning system would count a second time.
    """
    if questions is None:
        return [_Score(row.assignment, row.max_score, row.score) for row in rows]
    scores = []
    for row in rows:
        scores += _question_scores(row, questions)
        # A plain minus would write no penalty as -0.0.
        penalty = None if row.score is None else 0.0 - row.late_penalty
        scores.append(_Score(f"{row.assignment}: late penalty", 0.0, penalty))
    return scores


def _question_scores(row: Standing, questions: list[Question]) -> list[_Score]:
    return [
        _Score(f"{row.assignment}: {question.name}", question.max_score, _score_for(question, row))
        for question in _asked_in(row, questions)
    ]


def _moodle_scores(rows: list[Standing], questions: Questions) -> list[_Score]:
    """Return each row's total, or its scores by question with the late penalty taken off them.

    Moodle raises a negative grade to 0, so the penalty cannot have a column of its own.
    """
    if questions is None:
        return _scores(rows, None)
    scores = []
    for row in rows:
        earned = _question_scores(row, questions)
        if row.score is not None and row.late_penalty:
            scores += _scaled_to(row.score, earned)
        else:
            scores += earned
    return scores


def _scaled_to(total: float, scores: list[_Score]) -> list[_Score]:
    """Return the scores, each cut by the same share, so that they add up to `total`."""
    earned = sum(score.value or 0.0 for score in scores)
    share = total / earned if earned else 0.0
    scaled = []
    earned_so_far = given_so_far = 0.0
    for score in scores:
        # Rounding the running sum, and not each score, leaves no error in the total.
        earned_so_far += score.value or 0.0
        given = round(earned_so_far * share, _MOODLE_DECIMALS)
        scaled.append(replace(score, value=round(given - given_so_far, _MOODLE_DECIMALS)))
        given_so_far = given
    return scaled


def _remarks(rows: list[Standing], questions: Questions) -> dict[str, str]:
    """Return Moodle's columns of text: each status and, by question, what lateness cost."""
    remarks = {
        f"{row.assignment} status": "excused" if row.excused else str(row.status) for row in rows
    }
    if questions is not None:
        for row in rows:
            was_cut = row.score is not None and row.late_penalty
            remark = f"Late: {row.late_penalty:g} taken off, shared among the questions."
            remarks[f"{row.assignment} lateness"] = remark if was_cut else ""
    return remarks
