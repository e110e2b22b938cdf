"""What each way of installing takes on disk, beside nbgrader alone."""

import tempfile
from pathlib import Path

from labproof import kit
from support.installs import Environment

INSTALLS = {
    "nbgrader alone": "nbgrader",
    "the light grader": kit.AUTOGRADER,
    "the whole kit": kit.ROOT,
}


def run():
    print("| environment | MB on disk | times nbgrader's | MB in files | times nbgrader's |")
    print("|---|---|---|---|---|")
    on_disk, in_files = [], []
    for name, requirement in INSTALLS.items():
        with tempfile.TemporaryDirectory() as folder:
            environment = Environment.make(Path(folder))
            environment.install(requirement)
            on_disk.append(environment.size_on_disk())
            in_files.append(environment.bytes_in_files())
        print(f"| {name} | {latest(on_disk)} | {latest(in_files)} |", flush=True)


def latest(sizes):
    """Two cells: the last size in MB, and as a multiple of the first."""
    return f"{sizes[-1] / 1e6:,.0f} | {sizes[-1] / sizes[0]:.3f}"
