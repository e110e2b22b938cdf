"""What going through the practice cluster adds to a run."""

import statistics
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from support.commands import labproof, shell
from support.sites import practice_cluster

ROUNDS = 3
PARAMETERS = ["-p", "student", "s", "-p", "sentence_a", "My own words."]


def seconds_for_a_verified_run(site):
    labproof("connect", "practice", "--close")  # so that both logins are counted
    start = time.perf_counter()
    shell("labproof", "run", "minilm", *PARAMETERS, "--site", site)
    seconds = time.perf_counter() - start
    shell("labproof", "check", "labproof-out/proof.txt", "--assignment", "minilm", "--student", "s")
    return seconds


def run():
    seconds = {"local": [], "practice": []}
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        practice_cluster(Path(folder), as_shipped=True),
    ):
        for _ in range(ROUNDS):
            for site, runs in seconds.items():
                runs.append(seconds_for_a_verified_run(site))
    print(f"| site | median of {ROUNDS} (s) | range (s) |\n|---|---|---|")
    for site, runs in seconds.items():
        print(f"| {site} | {statistics.median(runs):.1f} | {min(runs):.1f} to {max(runs):.1f} |")
