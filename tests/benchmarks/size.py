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
    print("| environment | MB | times nbgrader alone |")
    print("|---|---|---|")
    sizes = []
    for name, requirement in INSTALLS.items():
        with tempfile.TemporaryDirectory() as folder:
            environment = Environment.make(Path(folder))
            environment.install(requirement)
            sizes.append(environment.size())
        print(f"| {name} | {sizes[-1] / 1e6:,.0f} | {sizes[-1] / sizes[0]:.2f} |", flush=True)
