"""A generated class in which some students have copied, as files in an nbgrader course."""

import json
import random
from dataclasses import dataclass
from pathlib import Path

from support.disguises import disguised
from support.generated_answers import TASKS, independent_answers

ASSIGNMENT = "ps"
_IMPORTS = "import collections, math, operator, re, string\nfrom collections import Counter\nimport numpy as np"


def code_cell(source, name=None, **marks):
    metadata = {"nbgrader": {"grade_id": name, **marks}} if name else {}
    return {"cell_type": "code", "source": source, "metadata": metadata, "outputs": []}


def write_notebook(path, cells):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"cells": cells, "metadata": {}, "nbformat": 4}))
    return path


def homework_cells(answers):
    cells = [code_cell(_IMPORTS, "imports", locked=True)]
    for name, source in answers.items():
        cells.append(code_cell(source, name, solution=True))
        cells.append(code_cell(f"assert callable({name})", f"test_{name}", grade=True, points=1))
    return cells


def blank_answers(tasks=TASKS):
    stub = "\n    # YOUR CODE HERE\n    raise NotImplementedError()"
    return {task.name: task.head + stub for task in tasks}


def disguised_answers(rng, answers):
    """Disguise each answer, and shuffle the cells."""
    return {name: disguised(rng, answers[name]) for name in rng.sample(list(answers), len(answers))}


@dataclass(frozen=True)
class GeneratedCourse:
    """A course with a handout, and no source or gradebook."""

    root: Path

    @classmethod
    def make(cls, root, tasks=TASKS):
        course = cls(root)
        write_notebook(
            root / f"release/{ASSIGNMENT}/hw.ipynb", homework_cells(blank_answers(tasks))
        )
        (root / "nbgrader_config.py").write_text("c = get_config()\n")
        return course

    def submit(self, student, answers, name="hw.ipynb"):
        return self.submit_cells(student, homework_cells(answers), name)

    def submit_cells(self, student, cells, name="hw.ipynb"):
        return write_notebook(self.root / "submitted" / student / ASSIGNMENT / name, cells)


def generate_class(root, seed, students, copies, tasks=TASKS):
    """Write the class, of whom `copies` each copied from another. Return those pairs."""
    rng = random.Random(seed)
    course = GeneratedCourse.make(root, tasks)
    ids = [f"s{number:04}" for number in rng.sample(range(students), students)]
    work = {student: independent_answers(rng, tasks) for student in ids[copies:]}
    pairs = set()
    for copier, author in zip(ids[:copies], ids[copies:], strict=False):
        work[copier] = disguised_answers(rng, work[author])
        pairs.add(frozenset([copier, author]))
    for student, answers in work.items():
        course.submit(student, answers)
    return pairs


def copies_ranked_first(matches, copied_pairs):
    """Count the copies with a share above that of every independent pair."""
    shares = {frozenset(match["students"]): match["share"] for match in matches}
    highest = max((share for pair, share in shares.items() if pair not in copied_pairs), default=0)
    return sum(shares.get(pair, 0) > highest for pair in copied_pairs)
