"""A homework that is quick to check, and a student's folder with it."""

import shutil
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

import nbformat
from nbformat.v4 import new_output

from labproof.student.workspace import fill_workspace
from labproof.student_id import store_id
from support.commands import labproof
from support.courses import Course, cell_named
from support.proofs import setup_proof

COURSE = {"course": "chips", "term": "spring"}
COURSE_FILE = 'course = "chips"\nterm = "spring"\ntimezone = "UTC"\n'
# 3 points are visible, 5 hidden, 2 written and 4 for the proof.
TEXT = """# %%
student = ""

# %% [markdown] task="factor" variant="2"
# Multiply by 2.

# %% [markdown] task="factor" variant="3"
# Multiply by 3.

# %% [markdown] task="factor" variant="5"
# Multiply by 5.

# %% answer="scale"
def scale(x):
    ### BEGIN SOLUTION
    return int(factor) * x
    ### END SOLUTION

# %% test="test_scale" points=4
import given
from labproof.lesson import Marks, expect

marks = Marks(4)
with marks.part(1, "the example", "multiply"):
    expect(scale(given.EXAMPLE) == int(factor) * 7, int(factor) * 7, scale(given.EXAMPLE))
### BEGIN HIDDEN TESTS
with marks.part(3, "another", "multiply"):
    expect(scale(11) == int(factor) * 11, "the product", scale(11))
### END HIDDEN TESTS
marks.score

# %% test="test_zero" points=2
assert scale(0) == 0

# %% test="test_negative" points=2
assert callable(scale)
### BEGIN HIDDEN TESTS
assert scale(-1) < 0
### END HIDDEN TESTS

# %% [markdown] written="why" points=2
# Because.

# %% [markdown] proof="setup" points=4
# From the lab.
"""
RIGHT = "def scale(x):\n    return int(factor) * x"


def make_course(root, course_file=COURSE_FILE):
    source = root / "source/scale"
    (source / "private").mkdir(parents=True)
    (source / "private/scale-homework.py").write_text(TEXT)
    (source / "given.py").write_text("EXAMPLE = 7\n")
    (root / "exchange").mkdir()
    (root / "gradebook.db").touch()
    course = Course(root, "scale", "scale-homework")
    course.configure(
        f"c.CourseDirectory.course_id = 'chips'\nc.Exchange.root = {str(root / 'exchange')!r}"
    )
    update(course, course_file)
    return course


def update(course, course_file):
    (course.root / "labproof.toml").write_text(course_file)
    with chdir(course.root):
        result = labproof("update")
    assert result.exit_code == 0, result.output
    return result.output


def answer(path, **answers):
    notebook = nbformat.read(path, as_version=4)
    for name, source in answers.items():
        cell_named(notebook, name).source = source
    nbformat.write(notebook, path)


def save_in_the_lab(path, printed):
    lab = nbformat.read(path, as_version=4)
    lab.cells[-1].outputs = [new_output("stream", text=printed)]
    nbformat.write(lab, path)


@dataclass(frozen=True)
class Work:
    """A student's folder."""

    folder: Path

    @classmethod
    def with_homework(cls, course, folder, student="ab12", exchange=None):
        shutil.copytree(course.root / "release/scale", folder / "scale")
        fill_workspace(folder, exchange)
        if student:
            store_id(folder, student)
        return cls(folder.absolute())

    @property
    def notebook(self):
        return self.folder / "scale/scale-homework.ipynb"

    @property
    def lab(self):
        return self.folder / "labs/setup.ipynb"

    def solve(self, student="ab12"):
        answer(self.notebook, scale=RIGHT, why="It is linear.")
        save_in_the_lab(self.lab, setup_proof(student, **COURSE))
