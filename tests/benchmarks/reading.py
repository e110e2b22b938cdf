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
        (folder / f"s{number}").write_text(minilm_proof(f"s{number}", sentence(rng), sentence(rng)))
    start = time.perf_counter()
    verified = sum(
        judge(read_path(path), LAB.expected_of(path.name)).accepted for path in folder.iterdir()
    )
    print(
        f"1,000 different proofs, model loaded: {verified} verified in {time.perf_counter() - start:.1f} s\n"
    )


def _large_logs(path):
    print("| log, MB | labproof, s | peak, MB | read and split into lines, s |\n|---|---|---|---|")
    for megabytes in (5, 25, 50):
        noise = NOISE * (megabytes * 10**6 // len(NOISE.encode()))
        path.write_text(noise + groq_logs.run(2003.81))
        start = time.perf_counter()
        assert judge(read_path(path), LAB.expected_of("ada")).accepted
        middle = time.perf_counter()
        path.read_text().splitlines()
        end = time.perf_counter()
        tracemalloc.start()
        read_path(path)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"| {megabytes} | {middle - start:.1f} | {peak / 1e6:.0f} | {end - middle:.2f} |")
