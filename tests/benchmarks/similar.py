"""`labproof similar` on generated classes, in which one student in ten is a disguised copy."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support.generated_answers import TASKS
from support.generated_class import ASSIGNMENT, copies_ranked_first, generate_class

SEEDS = (1, 2, 3, 4, 5)  # the thresholds were chosen on seed 0


def run():
    print("The classes are generated. The time is the whole command's.\n")
    print(
        "| students | functions | seed | copies | above every independent pair "
        "| independent pairs listed | s | peak, MB |\n|---|---|---|---|---|---|---|---|"
    )
    for seed in SEEDS:
        _row(200, TASKS, seed)
    _row(2000, TASKS, SEEDS[0])
    for functions in (3, 1):  # the shorter the homework, the less tells a copy from chance
        _row(200, TASKS[-functions:], SEEDS[0])


def _row(students, tasks, seed):
    with tempfile.TemporaryDirectory() as folder:
        copied = generate_class(Path(folder), seed, students, students // 10, tasks)
        command = [sys.executable, "-m", "labproof", "similar", ASSIGNMENT, "--json"]
        start = time.perf_counter()
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process:
            matches = json.load(process.stdout)
            _, _, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    independent = [match for match in matches if frozenset(match["students"]) not in copied]
    print(
        f"| {students:,} | {len(tasks)} | {seed} | {len(copied)} "
        f"| {copies_ranked_first(matches, copied)} | {len(independent)} "
        f"| {seconds:.1f} | {megabytes:.0f} |",
        flush=True,
    )
