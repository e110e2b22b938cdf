"""How many tests of other people's nbgrader courses run sealed, with their own solutions.

Each course is a folder with a `source/` of its own, and is left as it is. Why each of the other
tests is not sealed goes to stderr.
"""

import logging
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import nbformat
from nbgrader.converters import GenerateAssignment
from nbgrader.nbgraderformat import MetadataValidator

from labproof.course.steps import nbgrader_step
from labproof.system.machine import usable_cores
from support.courses import Course
from support.sealed import SEALED, unsealed_in

# Older courses name kernels and write metadata that nbgrader no longer takes as they are.
SETTINGS = """
c.Execute.kernel_name = "python3"
c.ClearSolutions.enforce_metadata = c.ClearHiddenTests.enforce_metadata = False
c.Execute.timeout = 30
"""


def run(courses):
    if courses is None:
        print("Name a folder of courses with --courses.")
        return
    print("| course | notebooks | tests that pass | sealed, with the same score |")
    print("|---|---|---|---|")
    totals = Counter()
    with ProcessPoolExecutor(usable_cores()) as processes:
        results = {
            source.parent.name: processes.map(_tried, sorted(source.iterdir()))
            for source in sorted(courses.glob("*/source"))
        }
        for name, notebooks in results.items():
            counts = Counter()
            for passing, problems in notebooks:
                counts.update(notebooks=1 if passing else 0, passing=len(passing))
                counts.update(sealed=len(passing - problems.keys()))
                for problem in problems.values():
                    print(problem, file=sys.stderr, flush=True)
            totals += counts
            print(_row(name, counts), flush=True)
    print(_row("all", totals))


def _row(name, counts):
    return f"| {name} | {counts['notebooks']} | {counts['passing']} | {counts['sealed']} |"


def _tried(assignment):
    """Return the tests that pass unsealed, and what became of each that does not pass sealed."""
    logging.disable()  # nbgrader's long account of a notebook that it refuses
    where = f"{assignment.parent.parent.name}/{assignment.name}"
    with tempfile.TemporaryDirectory() as name:
        course = Course(Path(name))
        shutil.copytree(assignment, course.root / "source/ps")
        (notebook,) = (course.root / "source/ps").glob("*.ipynb")
        source = notebook.rename(notebook.with_name("hw.ipynb"))
        course.configure(SETTINGS)
        try:
            upgraded = MetadataValidator().upgrade_notebook_metadata(nbformat.read(source, 4))
            nbformat.write(upgraded, source)
            nbgrader_step(GenerateAssignment, course.root, course.assignment)
            course.submit("solver", source.read_bytes())
            course.autograde()
        except Exception as failure:
            last_line = str(failure).strip().splitlines()[-1]
            return set(), {"": f"{where} cannot be graded at all: {last_line:.200}"}
        passing = _passing(course)

        course.configure(SETTINGS + SEALED)
        try:
            unsealed = unsealed_in(course.autograde())
        except AssertionError as failure:
            return passing, dict.fromkeys(passing, f"{where} FAILS SEALED: {str(failure)[-300:]}")
        problems = dict.fromkeys(passing - _passing(course), "GETS ANOTHER SCORE")
        problems = {test: unsealed[test] for test in passing & unsealed.keys()} | problems
        return passing, {test: f"{where} {test}: {why}" for test, why in problems.items()}


def _passing(course):
    scores = course.rows()["solver"]
    passing = set()
    for cell in course.autograded("solver").cells:
        marks = cell.metadata.get("nbgrader", {})
        if cell.cell_type == "code" and marks.get("grade") and not marks.get("solution"):
            has_error = any(output.output_type == "error" for output in cell.outputs)
            if cell.source.strip() and scores[marks.grade_id] == marks.points and not has_error:
                passing.add(marks.grade_id)
    return passing
