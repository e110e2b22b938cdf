"""What `labproof run` adds to a lab's cells, and the time of `labproof check` on one proof."""

import json
import tempfile
from pathlib import Path

import nbformat

from benchmarks.grading.tables import print_head, print_row, spread
from benchmarks.grading.timing import timed

RUN = ("run", "-p", "student", "solution", "-p", "sentence_a", "My own words.", "--out", "out")
CHECK = ("check", "--student", "solution", "--assignment", "minilm", "--json")


def run(sizes):
    whole, added, checks = [], [], []
    for _ in range(sizes.runs):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            lab = timed(folder, "labproof", *RUN, "minilm")
            whole.append(lab.seconds)
            added.append(lab.seconds - _seconds_in_cells(folder / "out/minilm.ipynb"))
            (folder / "proof.txt").write_text(lab.output)
            check = timed(folder, "labproof", *CHECK, "proof.txt")
            assert json.loads(check.output)["verdict"] == "verified", check.output
            checks.append(check.seconds)
    print_head("command", "seconds")
    print_row("`labproof run minilm`", spread(whole))
    print_row("of which outside the lab's cells", spread(added))
    print_row("`labproof check` of its proof", spread(checks))


def _seconds_in_cells(path):
    cells = nbformat.read(path, as_version=4).cells
    return sum(cell.metadata.papermill.duration for cell in cells if cell.cell_type == "code")
