"""A large graded class in homework `minilm`, copied from a few who are really graded."""

import random
import shutil
import sqlite3
import uuid
from contextlib import closing
from dataclasses import replace

from labproof.course.audit.recording import record_changes
from labproof.course.create import create_course
from labproof.course.fingerprints import value_hash
from labproof.course.grades.rows import connect
from labproof.course.grades.snapshot import Snapshot
from labproof.course.layout import Layout
from labproof.course.marking import CellKey, Mark, Marking
from labproof.course.records import Answer, Records
from support.courses import cell_named
from support.homework import in_course, solved_by

QUESTION = CellKey("minilm-homework", "explanation")
ORIGINALS = ("first", "second", "third")
SHARE_THAT_IS_IDENTICAL = 0.05

_PLACEHOLDER = "THE-ANSWER"
_WORDS = [
    "a",
    "block",
    "load",
    "score",
    "smaller",
    "faster",
    "because",
    "the",
    "cache",
    "each",
    "more",
    "time",
    "cost",
    "is",
    "and",
]


def graded_class(root, size):
    """Return a course of `size` students, half of whose written answers are marked."""
    create_course(root, only="minilm")
    course = in_course(root, "minilm")
    for student in ORIGINALS:
        notebook = solved_by(course, student)
        cell_named(notebook, "sentences").source = 'sentence_a = sentence_b = ""'
        cell_named(notebook, QUESTION.cell).source = _PLACEHOLDER
        course.submit(student, notebook)
    course.autograde()

    rng = random.Random(0)
    layout = Layout.find(root)
    records = Records(layout, course.assignment)
    copies = {}
    with closing(sqlite3.connect(root / "gradebook.db")) as db, db:
        db.row_factory = sqlite3.Row
        for number in range(size - len(ORIGINALS)):
            student, original, text = f"s{number:04}", rng.choice(ORIGINALS), _answer(rng)
            _copy_files(course, original, student, text)
            copies[student] = (records.read(original), _copy_rows(db, original, student), text)
    snapshot = Snapshot.read(layout, course.assignment)
    for student, (record, new_ids, text) in copies.items():
        records.write(student, _copied(record, new_ids, text, snapshot.made_from(student)))
    with connect(layout) as connection:
        record_changes(Snapshot.read(layout, course.assignment), connection, "benchmark")
        connection.commit()

    marked = list(copies)[::2]
    with Marking(layout, course.assignment) as marking:
        rows = course.rows(columns="t.id")
        mark = Mark(tuple(item.id for item in marking.rubric(QUESTION).items[:3]))
        marking.give(QUESTION, {each: rows[each][QUESTION.cell] for each in marked}, mark, "ta")
    return course


def _answer(rng):
    if rng.random() < SHARE_THAT_IS_IDENTICAL:
        return "I ran out of time."
    return f"{' '.join(rng.choices(_WORDS, k=200))} $1 / (0.82 + 0.18 s)$"


def _copy_files(course, original, student, text):
    for step in ("submitted", "autograded"):
        folder = shutil.copytree(course.folder(original, step), course.folder(student, step))
        notebook = folder / f"{course.notebook}.ipynb"
        notebook.write_text(notebook.read_text().replace(_PLACEHOLDER, text))


def _copy_rows(db, original, student):
    """Return the id of each copy, by its original's."""

    def copy(table, column, old_parents):
        new_ids = {}
        for old, new in old_parents.items():
            for row in db.execute(f"SELECT * FROM {table} WHERE {column} = ?", [old]).fetchall():
                new_ids[row["id"]] = uuid.uuid4().hex
                values = dict(row) | {"id": new_ids[row["id"]], column: new}
                slots = ", ".join("?" * len(values))
                db.execute(f"INSERT INTO {table} VALUES ({slots})", list(values.values()))
        return new_ids

    db.execute("INSERT INTO student (id) VALUES (?)", [student])
    submissions = copy("submitted_assignment", "student_id", {original: student})
    notebooks = copy("submitted_notebook", "assignment_id", submissions)
    copy("comment", "notebook_id", notebooks)
    return copy("grade", "notebook_id", notebooks)


def _copied(record, new_ids, text, made_from):
    result = record.results[QUESTION.notebook]
    rows = {cell: replace(row, id=new_ids[row.id]) for cell, row in result.rows.items()}
    answers = {new_ids[row]: answer for row, answer in record.answers.items()}
    answers[rows[QUESTION.cell].id] = Answer(value_hash(text))
    result = replace(result, made_from=made_from, rows=rows, is_stamped=False)
    return replace(record, results={QUESTION.notebook: result}, answers=answers)
