"""Proof blocks and stock tables in screenshots of xterm and JupyterLab, beside Tesseract."""

import itertools
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from labproof.labs.minilm import LAB
from labproof.proof.evidence import read_path
from labproof.proof.judge import judge
from labproof.proof.pictures.mending import mend
from support import groq_logs, screens
from support.commands import program
from support.proofs import minilm_proof
from support.sentences import WORDS

FONTS = ("DejaVu Sans Mono", "Liberation Mono", "Fira Code", "Hack", "Inconsolata", "Noto Mono")
COUNTS = {"block": 60, "altered": 15, "table": 24}


def run():
    with tempfile.TemporaryDirectory() as name:
        report(list(take_screenshots(Path(name))))


def take_screenshots(folder):
    """Yields each one's kind, path and truth. Two in three are of xterm, and one in three JPEG."""
    installed = subprocess.check_output([program("fc-list"), ":", "family"], text=True)
    if missing := [font for font in FONTS if font not in installed]:
        sys.exit(f"Install these fonts first: {', '.join(missing)}")
    rng = random.Random(2)
    jobs = [
        (kind, number, *_content(kind, number, rng))
        for kind in COUNTS
        for number in range(COUNTS[kind])
    ]
    for place, scale in enumerate((None, 1, 1.5, 2)):
        scratch = folder / str(place)
        scratch.mkdir()
        with ExitStack() as stack:
            shoot = stack.enter_context(
                screens.notebook(scratch, scale) if scale else screens.xterm(scratch)
            )
            for kind, number, text, truth in jobs:
                if (1 + number // 3 % 3 if number % 3 == 2 else 0) != place:
                    continue
                if scale:
                    picture = shoot(text, rng.choice(["Light", "Dark"]))
                else:
                    look = (
                        rng.choice(FONTS),
                        rng.choice([9, 10, 11, 12, 14, 18]),
                        rng.choice(list(screens.THEMES)),
                    )
                    picture = shoot(text, *look, columns=rng.choice([80, 110, 140]))
                path = folder / f"{kind}{number}.{rng.choice(['png', 'png', 'jpg'])}"
                yield kind, screens.save(picture, path), truth


def _content(kind, number, rng):
    if kind == "table":
        figures = {
            "ips": round(rng.uniform(900, 19000), 2),
            "chip_ips": round(rng.uniform(2000, 40000), 2),
        }
        figures["metric"] = rng.choice([groq_logs.SPEARMAN, "Accuracy"])
        return groq_logs.run(**figures), groq_logs.rows(**figures)[1]
    student = rng.choice(["ab", "jlin", "s0", "kim", "ol"]) + str(rng.randrange(1000))
    a, b = (" ".join(rng.choices(WORDS, k=rng.randint(4, 16))).capitalize() + "." for _ in "ab")
    text = minilm_proof(student, a, b)
    if kind == "altered":
        if number % 3 == 0:
            text = text.replace(f'"{a.split()[0]} ', '"Zebra ', 1)
        elif number % 3 == 1:
            text, student = text.replace(f'"{student}"', f'"{student}x"'), f"{student}x"
        else:
            text = text.replace("cpu fp32", "groq fp16")
    return f"$ labproof run minilm\n{text}\n$", student


def report(shots):
    verdicts, figures, seconds = {"block": Counter(), "altered": Counter()}, Counter(), Counter()
    for kind, path, truth in shots:
        start = time.perf_counter()
        evidence = read_path(path)
        middle = time.perf_counter()
        theirs = subprocess.check_output(
            [program("tesseract"), path, "-", "--psm", "6"], text=True, stderr=subprocess.DEVNULL
        )
        seconds.update(ours=middle - start, tesseract=time.perf_counter() - middle)
        if kind == "table":
            figures.update(_figures_read(evidence[0], theirs, truth))
            continue
        verdicts[kind][judge(evidence, LAB.expected_of(truth)).outcome.value] += 1
        lines = itertools.takewhile(
            lambda line: "END LAB" not in line, re.split(r"BEGIN LAB.*", theirs)[-1].split("\n")
        )
        figures[f"tesseract {kind}"] += bool(mend([[line] for line in lines if line], persist=True))
    for kind, counts in verdicts.items():
        print(
            f"{COUNTS[kind]} {kind}: {dict(counts)}; recovered from Tesseract's text: {figures[f'tesseract {kind}']}"
        )
    print(
        f"{figures['all']} figures in {COUNTS['table']} tables: {figures['right']} right, {figures['wrong']} wrong, "
        f"the rest withheld; anywhere in Tesseract's text: {figures['tesseract']}"
    )
    print(
        f"Seconds a picture: ours {seconds['ours'] / len(shots):.1f}, Tesseract {seconds['tesseract'] / len(shots):.1f}"
    )


def _figures_read(evidence, theirs, row):
    """Of the Groq row's latency, end-to-end IPS and on-chip IPS."""
    true = [row[2], row[3], row[5]]
    read = next((run.figures for run in evidence.runs if run.figures and not run.unsure), None)
    pairs = zip((read.latency_ms, read.ips, read.on_chip_ips), true, strict=True) if read else ()
    given = [value == float(text) for value, text in pairs if value is not None]
    return {
        "all": 3,
        "right": sum(given),
        "wrong": given.count(False),
        "tesseract": sum(text in theirs for text in true),
    }
