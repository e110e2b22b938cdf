"""Otter on the same notebooks and tests, without Docker, in an environment of its own."""

import json
import sysconfig
import tempfile
import textwrap
from pathlib import Path
from statistics import median

import nbformat
from nbformat.v4 import new_code_cell, new_notebook

from benchmarks.grading.tables import how_timed, print_head, print_row, spread
from benchmarks.grading.timing import timed
from benchmarks.grading.work import WORK
from support.commands import shell
from support.courses import KERNEL
from support.installs import Environment

OTTER = "otter-grader==7.0.0"
TEST_FILE = """
from otter.test_files import test_case

OK_FORMAT = False
name = {name!r}
points = {points}

@test_case()
def test(embed, model, tokenizer, torch, square):
{body}
"""
# What `otter run` calls, in one process for all, so that only the first pays for Otter's start.
GRADE_EACH = """
import json, sys, time
from otter.api import grade_submission

for notebook in sys.argv[1:]:
    start = time.perf_counter()
    total = grade_submission(notebook, "autograder.zip", quiet=True).total
    print(json.dumps([time.perf_counter() - start, total]))
"""


def run(sizes):
    print_head("work", f"{OTTER}, s", "each after the first, s")
    with tempfile.TemporaryDirectory() as name:
        otter = _installed(Path(name, "environment"))
        for work in ("minilm", "trivial"):
            folder = Path(name, f"otter-{work}")
            first, *later = _seconds_for_each(otter, folder, WORK[work], sizes.least_sample + 1)
            scaled = first + (sizes.usual - 1) * median(later)
            label = f"{spread([scaled])}, {how_timed(1 + len(later), sizes.usual)}"
            print_row(f"{sizes.usual} {work}", label, spread(later))
    print("\nOtter grades one notebook at a time here. `otter grade` runs several, in Docker.")


def _installed(folder):
    environment = Environment.make(folder)
    (environment.packages / "kit.pth").write_text(sysconfig.get_path("purelib"))
    environment.install(OTTER)
    return environment


def _seconds_for_each(otter, folder, work, size):
    (folder / "tests").mkdir(parents=True)
    for cell in work.cells:
        marks = cell.metadata.nbgrader
        if marks.grade:
            body = textwrap.indent(cell.source, "    ")
            text = TEST_FILE.format(name=marks.grade_id, points=marks.points, body=body)
            (folder / "tests" / f"{marks.grade_id}.py").write_text(text)
    shell(otter.folder / "bin/otter", "generate", cwd=folder)
    notebooks = [f"s{number}.ipynb" for number in range(size)]
    for number, name in enumerate(notebooks):
        nbformat.write(_notebook(work, number), folder / name)
    (folder / "grade_each.py").write_text(GRADE_EACH)
    output = timed(folder, str(otter.python), "grade_each.py", *notebooks).output
    seconds, totals = zip(*map(json.loads, output.splitlines()), strict=True)
    assert list(totals) == [work.total_of(number) for number in range(size)], totals
    return seconds


def _notebook(work, number):
    """Otter keeps its tests in files, so the notebook has only the other cells."""
    cells = [
        new_code_cell(work.answer_of(number) if cell.metadata.nbgrader.solution else cell.source)
        for cell in work.cells
        if not cell.metadata.nbgrader.grade
    ]
    return new_notebook(cells=cells, metadata=KERNEL)
