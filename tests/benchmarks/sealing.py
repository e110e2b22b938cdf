"""How many tests of other people's nbgrader courses run sealed, with their own solutions.

Each course is a folder with a `source/` of its own, and is left as it is.
"""

import shutil
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat

from labproof.system.machine import usable_cores
from support.commands import shell
from support.courses import Course
from support.sealed import SEALED, unsealed_in

# Older courses name kernels and write metadata that nbgrader no longer takes as they are.
SETTINGS = """
c.Execute.kernel_name = "python3"
c.ClearSolutions.enforce_metadata = c.ClearHiddenTests.enforce_metadata = False
c.ClearOutput.enabled = True
c.LabProof.seconds = 300
"""


def run(courses):
    if courses is None:
        print("Name a folder of courses with --courses.")
        return
    print("| course | notebooks | tests that pass | sealed, with the same score |")
    print("|---|---|---|---|")
    totals = Counter()
    left_over = []
    for source in sorted(courses.glob("*/source")):
        counts = Counter()
        with ThreadPoolExecutor(usable_cores()) as threads:
            for passing, problems in threads.map(_tried, sorted(source.iterdir())):
                counts.update(notebooks=bool(passing), passing=len(passing))
                counts.update(sealed=len(passing - problems.keys()))
                left_over += problems.values()
        totals += counts
        print(_row(source.parent.name, counts), flush=True)
    print(_row("all", totals), "", *left_over, sep="\n")


def _row(name, counts):
    return f"| {name} | {counts['notebooks']} | {counts['passing']} | {counts['sealed']} |"


def _tried(assignment):
    """Return the tests that pass unsealed, and what became of each that does not pass sealed."""
    where = f"{assignment.parent.parent.name}/{assignment.name}"
    with tempfile.TemporaryDirectory() as name:
        course = Course(Path(name))
        shutil.copytree(assignment, course.root / "source/ps")
        (notebook,) = (course.root / "source/ps").glob("*.ipynb")
        source = notebook.rename(notebook.with_name("hw.ipynb"))
        course.configure(SETTINGS)
        try:
            shell("nbgrader", "update", source, cwd=course.root)
            course.nbgrader("generate_assignment")
            course.submit("solver", source.read_bytes())
            course.autograde()
        except AssertionError as failure:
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
    for cell in nbformat.from_dict(course.autograded("solver")).cells:
        marks = cell.metadata.get("nbgrader", {})
        if cell.cell_type == "code" and marks.get("grade") and not marks.get("solution"):
            has_error = any(output.output_type == "error" for output in cell.outputs)
            if cell.source.strip() and scores[marks.grade_id] == marks.points and not has_error:
                passing.add(marks.grade_id)
    return passing
