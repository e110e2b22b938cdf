"""Judging many text proofs, and reading one large log, beside Python's own read of the files."""

import random
import tempfile
import time
import tracemalloc
from pathlib import Path

from labproof.labs.minilm import LAB
from labproof.proof.evidence import read_path
from labproof.proof.judge import judge
from support import groq_logs
from support.proofs import minilm_proof
from support.sentences import sentence

NOISE = "\x1b[32mstep 17\x1b[0m loss 0.4312 on groq-r01-gn-08\r 42%|████▏     | 93/221 [00:04<00:05]\r\n"


def run():
    with tempfile.TemporaryDirectory() as name:
        _many_proofs(Path(name))
        _large_logs(Path(name) / "large.log")


def _many_proofs(folder):
    rng = random.Random(0)
    for number in range(1000):
        student = f"s{number}"
        (folder / student).write_text(minilm_proof(student, sentence(rng), sentence(rng)))

    start = time.perf_counter()
    verdicts = [judge(read_path(path), LAB.expected_of(path.name)) for path in folder.iterdir()]
    seconds = time.perf_counter() - start
    verified = [verdict for verdict in verdicts if verdict.accepted]
    print(f"1,000 different proofs, model loaded: {len(verified)} verified in {seconds:.1f} s\n")


def _large_logs(path):
    print("| log, MB | labproof, s | peak, MB | read and split into lines, s |\n|---|---|---|---|")
    for megabytes in (5, 25, 50):
        repeats = megabytes * 10**6 // len(NOISE.encode())
        path.write_text(NOISE * repeats + groq_logs.run(2003.81))

        start = time.perf_counter()
        assert judge(read_path(path), LAB.expected_of("ada")).accepted
        our_seconds = time.perf_counter() - start

        start = time.perf_counter()
        path.read_text().splitlines()
        plain_seconds = time.perf_counter() - start

        peak = _peak_megabytes_to_read(path)
        print(f"| {megabytes} | {our_seconds:.1f} | {peak:.0f} | {plain_seconds:.2f} |")


def _peak_megabytes_to_read(path):
    tracemalloc.start()
    read_path(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6
