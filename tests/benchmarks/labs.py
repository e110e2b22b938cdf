"""Each lab with its defaults: its time, its proof, and how near its split work is to the whole."""

import re
import tempfile
import time

from labproof.labs import all_labs
from support.commands import figures_after, printed, shell
from support.proofs import verdict_on

# The grader rejects minilm's default sentences.
OPTIONS = {"minilm": ["-p", "sentence_a", "My own words."]}
BEFORE_A_DIFFERENCE = "(?:one device's|one process's|whole model's) by at most"


def run():
    print("| lab | seconds | verdict | distance | differs from one process by |")
    print("|---|---|---|---|---|")
    for name, lab in all_labs().items():
        if lab.environments:
            shell("labproof", "install", *lab.environments)
        print(table_row(name), flush=True)


def table_row(name):
    out = f"labproof-out/{name}"
    command = ["labproof", "run", name, "-p", "student", "solution", *OPTIONS.get(name, [])]
    with tempfile.TemporaryDirectory() as empty_cache:
        start = time.perf_counter()
        proof = shell(*command, "--out", out, env={"GROQFLOW_CACHE_DIR": empty_cache}).stdout
        seconds = time.perf_counter() - start
    verdict = verdict_on(proof, name)
    difference = largest_difference(f"{out}/{name}.ipynb")
    return (
        f"| `{name}` | {seconds:.0f} | {verdict.outcome} | {distance_in(verdict)} | {difference} |"
    )


def distance_in(verdict):
    number = re.search(r"[\d.]+$", verdict.found)
    return number[0] if number else ""


def largest_difference(notebook):
    differences = figures_after(BEFORE_A_DIFFERENCE, printed(notebook))
    return f"{max(differences):.1e}" if differences else ""
