"""Grades as a file. Given questions, each format has their scores too."""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import fields

from labproof.course.grades import Question, Standing
from labproof.system.tables import csv_text

Questions = list[Question] | None
# For each student: a row of theirs, and their value in each column.
_Wide = dict[str, tuple[Standing, dict[str, object]]]


def as_json(rows: list[Standing], questions: Questions) -> str:
    def of(row: Standing) -> dict[str, object]:
        scores = {each.name: each.score_of(row) for each in _asked_in(row, questions)}
        return vars(row) | ({} if questions is None else {"questions": scores})

    return json.dumps(list(map(of, rows)), indent=1) + "\n"


def as_csv(rows: list[Standing], questions: Questions) -> str:
    if questions is None:
        table = ((vars(row) | {"reasons": " ".join(row.reasons)}).values() for row in rows)
        return csv_text([[column.name for column in fields(Standing)], *table])
    by_question = (
        (row.student, row.assignment, each.name, each.score_of(row), each.max_score, row.status)
        for row in rows
        for each in _asked_in(row, questions)
    )
    return csv_text(
        [("student", "assignment", "question", "score", "max_score", "status"), *by_question]
    )


def as_canvas(rows: list[Standing], questions: Questions) -> str:
    """Canvas takes any further column for an assignment, so the status cannot go along."""
    most, students = _wide(rows, questions)
    table: list[list[object]] = [["Student", "ID", "SIS User ID", "SIS Login ID", "Section", *most]]
    table.append(["Points Possible", "", "", "", "", *most.values()])
    for row, values in students.values():
        name = ", ".join(filter(None, (row.last_name, row.first_name))) or row.student
        table.append([name, row.lms_user_id, "", row.student, "", *map(values.get, most)])
    return csv_text(table)


def as_moodle(rows: list[Standing], questions: Questions) -> str:
    """A dash is Moodle's word for no grade. The status columns can be imported as feedback."""
    most, students = _wide(rows, questions)
    columns = [*most, *dict.fromkeys(f"{row.assignment} status" for row in rows)]
    table: list[list[object]] = [["Username", "Email address", "First name", "Last name", *columns]]
    for row, values in students.values():
        cells = ("-" if values.get(name) is None else values[name] for name in columns)
        table.append([row.student, row.email, row.first_name, row.last_name, *cells])
    return csv_text(table)


FORMATS: dict[str, Callable[[list[Standing], Questions], str]] = {
    "csv": as_csv,
    "canvas": as_canvas,
    "moodle": as_moodle,
    "json": as_json,
}


def _asked_in(row: Standing, questions: Questions) -> list[Question]:
    return [each for each in questions or () if each.assignment == row.assignment]


def _wide(rows: list[Standing], questions: Questions) -> tuple[dict[str, float], _Wide]:
    """The points of each column of scores, and the students.

    By question there is no total, which the learning system would count a second time.
    """
    most: dict[str, float] = {}
    values: dict[str, dict[str, object]] = defaultdict(dict)
    for row in rows:
        own, columns = values[row.student], {row.assignment: (row.max_score, row.score)}
        if questions is not None:
            asked = _asked_in(row, questions)
            columns = {f"{row.assignment}: {q.name}": (q.max_score, q.score_of(row)) for q in asked}
            penalty = None if row.score is None else 0.0 - row.late_penalty
            columns[f"{row.assignment}: late penalty"] = (0.0, penalty)
        for name, (points, score) in columns.items():
            most[name], own[name] = points, score
        own[f"{row.assignment} status"] = row.status
    return most, {row.student: (row, values[row.student]) for row in rows}
