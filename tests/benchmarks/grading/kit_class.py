"""A generated class's work on the kit's homework `minilm`, as Canvas gives it to an instructor."""

import random
from dataclasses import dataclass

import nbformat
import numpy as np
from nbformat.v4 import new_output

from labproof.course.authoring.wrong_answers import read_wrong_answers
from labproof.course.create import create_course
from labproof.labs.minilm.reference import embed
from support.archives import zipped
from support.courses import cell_named
from support.homework import in_course, solution_of, solved_by, variants_of
from support.proofs import minilm_proof
from support.sentences import sentence

DOWNLOAD = "submissions.zip"
ROSTER = "roster.csv"
_FIRST_ID = 100_000


@dataclass(frozen=True)
class Student:
    id: str  # in the course and in Canvas, since stock can only take it from a file's name
    failed_test: str  # or "", if all the answers are right
    similarity: float  # of their two sentences, by the real model


def new_course(root):
    create_course(root, only="minilm")
    return in_course(root, "minilm")


def write_class(folder, size):
    """Write the download and the roster in this folder, and return the students.

    Each has their own variants, sentences and proof, and every third has a known wrong answer. The
    written answer is left blank, so that no score waits for a marker.
    """
    course = new_course(folder / "course")
    wrong_answers = read_wrong_answers(course.root / "source/minilm", solution_of(course))
    students, files, roster = [], {}, ["NetID,Name,Canvas ID"]
    for number in range(size):
        student_id, rng = str(_FIRST_ID + number), random.Random(number)
        answers, failed_test = solution_of(course), ""
        if number % 3 == 2:
            drawn = variants_of(course, student_id)
            wrong = rng.choice([w for w in wrong_answers if drawn.get(w.task, "") == w.variant])
            answers[wrong.cell], failed_test = wrong.source, f"test_{wrong.cell}"
        sentences = sentence(rng), sentence(rng)
        notebook = _notebook(course, student_id, answers, sentences)
        files[f"student_{student_id}_{number + 1}_{course.notebook}.ipynb"] = notebook
        roster.append(f"{student_id},Student,{student_id}")
        students.append(Student(student_id, failed_test, _similarity(sentences)))
    (folder / DOWNLOAD).write_bytes(zipped(files))
    (folder / ROSTER).write_text("\n".join(roster) + "\n")
    return students


def _notebook(course, student_id, answers, sentences):
    answers["sentences"] = "sentence_a = {!r}\nsentence_b = {!r}".format(*sentences)
    notebook = solved_by(course, student_id, answers)
    # Stock does not tell a notebook whose it is, so the student has to.
    (id_cell,) = (cell for cell in notebook.cells if cell.source.startswith('student = ""'))
    id_cell.source = f"student = {student_id!r}"
    proof = minilm_proof(student_id, *sentences)
    cell_named(notebook, "prove").outputs = [new_output("stream", text=proof)]
    return nbformat.writes(notebook)


def _similarity(sentences):
    a, b = embed(sentences, 128)
    return float(a @ b / np.linalg.norm(a) / np.linalg.norm(b))
