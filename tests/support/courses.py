"""Small nbgrader courses, and submissions to them."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from nbgrader.api import Gradebook
from nbgrader.converters import GenerateAssignment

from labproof.course.grades import standings
from labproof.course.layout import Layout
from labproof.course.steps import nbgrader_step
from support.commands import shell

OURS = "from labproof.autograde import configure\nconfigure(c)\n"
KERNEL = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}


def _marked(cell, name, **marks):
    defaults = {"grade": False, "solution": False, "locked": False, "schema_version": 3}
    cell.metadata.nbgrader = nbformat.from_dict(defaults | marks | {"grade_id": name})
    return cell


def answer(name, source):
    solved = f"### BEGIN SOLUTION\n{source}\n### END SOLUTION"
    return _marked(new_code_cell(solved), name, solution=True)


def locked(name, source):
    return _marked(new_code_cell(source), name, locked=True)


def check(name, source, points):
    return _marked(new_code_cell(source), name, grade=True, locked=True, points=points)


def essay(name, points):
    return _marked(new_markdown_cell("An answer."), name, grade=True, solution=True, points=points)


def cell_named(notebook, name):
    return next(c for c in notebook.cells if c.metadata.get("nbgrader", {}).get("grade_id") == name)


@dataclass
class Course:
    root: Path
    assignment: str = "ps"
    notebook: str = "hw"

    @classmethod
    def make(cls, root, cells, config="", files=None, grader=OURS, **more_notebooks):
        course = cls(root)
        source = root / "source" / course.assignment
        source.mkdir(parents=True)
        course.configure(config, grader)
        for name, content in {course.notebook: cells, **more_notebooks}.items():
            nbformat.write(new_notebook(cells=content, metadata=KERNEL), source / f"{name}.ipynb")
        for name, text in (files or {}).items():
            (source / name).write_text(text)
        nbgrader_step(GenerateAssignment, root, course.assignment)
        return course

    def configure(self, config="", grader=OURS):
        head = f"c = get_config()\nc.CourseDirectory.root = {str(self.root)!r}\n"
        (self.root / "nbgrader_config.py").write_text(f"{head}{grader}{config}\n")

    def copied_to(self, root):
        copy = replace(self, root=shutil.copytree(self.root, root))
        copy.configure()
        return copy

    def handout(self, notebook=None, **answers):
        path = self.root / "release" / self.assignment / f"{notebook or self.notebook}.ipynb"
        handout = nbformat.read(path, as_version=4)
        for name, source in answers.items():
            cell_named(handout, name).source = source
        return handout

    def folder(self, student, step="submitted"):
        return self.root / step / student / self.assignment

    def submit(self, student, content, name=None):
        path = self.folder(student) / (name or f"{self.notebook}.ipynb")
        path.parent.mkdir(parents=True, exist_ok=True)
        content = json.dumps(content) if isinstance(content, dict) else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def nbgrader(self, command, *flags, **options):
        return shell("nbgrader", command, self.assignment, *flags, cwd=self.root, **options)

    def autograde(self, *flags, **options):
        return self.nbgrader("autograde", *flags, **options).stderr

    def autograded(self, student):
        path = self.folder(student, "autograded") / f"{self.notebook}.ipynb"
        return nbformat.read(path, as_version=4)

    def printed(self, student, cell):
        outputs = cell_named(self.autograded(student), cell).outputs
        return "".join(output.get("text", output.get("evalue", "")) for output in outputs)

    def feedback(self, student):
        return (self.folder(student, "feedback") / f"{self.notebook}.html").read_text()

    def standings(self):
        rows = standings(Layout.find(self.root))
        return {row.student: row for row in rows if row.assignment == self.assignment}

    def mark(self, student, cell, points, comment=None):
        """Do what Formgrader does when a person types a score."""
        with Gradebook(f"sqlite:///{self.root}/gradebook.db") as book:
            names = (cell, self.notebook, self.assignment, student)
            grade = book.find_grade(*names)
            grade.manual_score = points
            grade.needs_manual_grade = False
            if comment:
                book.find_comment(*names).manual_comment = comment
            book.db.commit()

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.root / "gradebook.db")) as db, db:
            return db.execute(statement, values).fetchall()

    def rows(self, table="grade", columns="auto_score"):
        """{student: {cell: values}} from the gradebook's grades or comments."""
        found = {}
        for student, cell, *values in self.sql(f"""
            SELECT s.student_id, c.name, {columns} FROM {table} t
            JOIN base_cell c ON c.id = t.cell_id
            JOIN submitted_notebook n ON n.id = t.notebook_id
            JOIN submitted_assignment s ON s.id = n.assignment_id"""):
            found.setdefault(student, {})[cell] = values[0] if len(values) == 1 else tuple(values)
        return found

    def whole_gradebook(self):
        """All that grading writes, without the random row ids."""
        grade = "auto_score, manual_score, extra_credit, needs_manual_grade"
        return (
            self.rows("grade", f"{grade}, n.flagged, n.late_submission_penalty, s.timestamp"),
            self.rows("comment", "auto_comment, manual_comment"),
            self.sql("SELECT * FROM student ORDER BY id"),
            self.sql(
                "SELECT name FROM sqlite_master WHERE tbl_name != 'labproof_history' ORDER BY name"
            ),
        )


def as_stock_left_it(course):
    """Remove what says which inputs the results were made from."""
    shutil.rmtree(course.root / ".labproof/records")
    for path in course.root.glob("autograded/*/*/*.ipynb"):
        notebook = json.loads(path.read_text())
        notebook["metadata"].pop("labproof_made_from", None)
        path.write_text(json.dumps(notebook))
