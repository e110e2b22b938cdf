"""Proof blocks and stock tables in screenshots of xterm and JupyterLab, beside Tesseract."""

import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from labproof.labs.minilm import LAB
from labproof.proof.evidence import Evidence, read_path
from labproof.proof.judge import judge
from labproof.proof.logs.groq_table import Figures
from labproof.proof.pictures.mending import mend
from support import groq_logs, screens
from support.commands import program
from support.proofs import minilm_proof
from support.sentences import WORDS

FONTS = ("DejaVu Sans Mono", "Liberation Mono", "Fira Code", "Hack", "Inconsolata", "Noto Mono")
JUPYTERLAB_SCALES = (1, 1.5, 2)
COUNTS = {"block": 60, "altered": 15, "table": 24}


@dataclass(frozen=True)
class Sample:
    """A text to take a screenshot of, and the truth about it."""

    kind: str  # a key of COUNTS
    number: int
    text: str
    student: str = ""  # who hands in a block
    figures: Figures | None = None  # those in a table

    @property
    def jupyterlab_scale(self):
        """Every third sample is shown in JupyterLab, at each scale in turn. The rest have None."""
        turn, place = divmod(self.number, 3)
        return JUPYTERLAB_SCALES[turn % len(JUPYTERLAB_SCALES)] if place == 2 else None


@dataclass(frozen=True)
class Result:
    """What each reader made of one sample's screenshot."""

    sample: Sample
    evidence: list[Evidence]
    seconds: float
    tesseract_text: str
    tesseract_seconds: float


def run():
    _require_fonts()
    rng = random.Random(2)
    samples = [
        _sample(kind, number, rng) for kind, count in COUNTS.items() for number in range(count)
    ]
    with tempfile.TemporaryDirectory() as name:
        paths = _take_screenshots(samples, Path(name), rng)
        results = [_read(sample, path) for sample, path in paths.items()]
    _report_blocks("block", results)
    _report_blocks("altered", results)
    _report_tables(results)
    ours = sum(result.seconds for result in results) / len(results)
    theirs = sum(result.tesseract_seconds for result in results) / len(results)
    print(f"Seconds a picture: ours {ours:.1f}, Tesseract {theirs:.1f}")


def _require_fonts():
    installed = subprocess.check_output([program("fc-list"), ":", "family"], text=True)
    if missing := [font for font in FONTS if font not in installed]:
        sys.exit(f"Install these fonts first: {', '.join(missing)}")


def _sample(kind, number, rng):
    if kind == "table":
        return _table_sample(number, rng)
    student = rng.choice(["ab", "jlin", "s0", "kim", "ol"]) + str(rng.randrange(1000))
    first_sentence = _english_sentence(rng)
    block = minilm_proof(student, first_sentence, _english_sentence(rng))
    if kind == "altered":
        alteration = ("word", "student", "backend")[number % 3]
        if alteration == "word":
            block = block.replace(f'"{first_sentence.split()[0]} ', '"Zebra ', 1)
        elif alteration == "student":
            block = block.replace(f'"{student}"', f'"{student}x"')
            student += "x"
        else:
            block = block.replace("cpu fp32", "groq fp16")
    return Sample(kind, number, f"$ labproof run minilm\n{block}\n$", student=student)


def _table_sample(number, rng):
    ips = round(rng.uniform(900, 19000), 2)
    chip_ips = round(rng.uniform(2000, 40000), 2)
    metric = rng.choice([groq_logs.SPEARMAN, "Accuracy"])
    figures = Figures(latency_ms=round(1000 / ips, 2), ips=ips, on_chip_ips=chip_ips)
    text = groq_logs.run(ips, metric=metric, chip_ips=chip_ips)
    return Sample("table", number, text, figures=figures)


def _english_sentence(rng):
    return " ".join(rng.choices(WORDS, k=rng.randint(4, 16))).capitalize() + "."


def _take_screenshots(samples, folder, rng):
    """Return the path of each sample's screenshot. About one in three is a JPEG."""
    paths = {}

    def save(sample, picture):
        extension = rng.choice(["png", "png", "jpg"])
        paths[sample] = screens.save(picture, folder / f"{sample.kind}{sample.number}.{extension}")

    with screens.xterm(folder) as shoot:
        for sample in samples:
            if sample.jupyterlab_scale is None:
                picture = shoot(
                    sample.text,
                    font=rng.choice(FONTS),
                    size=rng.choice([9, 10, 11, 12, 14, 18]),
                    theme=rng.choice(list(screens.THEMES)),
                    columns=rng.choice([80, 110, 140]),
                )
                save(sample, picture)
    for scale in JUPYTERLAB_SCALES:
        scratch = folder / f"scale-{scale}"
        scratch.mkdir()
        with screens.notebook(scratch, scale) as shoot:
            for sample in samples:
                if sample.jupyterlab_scale == scale:
                    save(sample, shoot(sample.text, theme=rng.choice(["Light", "Dark"])))
    return paths


def _read(sample, path):
    start = time.perf_counter()
    evidence = read_path(path)
    seconds = time.perf_counter() - start

    start = time.perf_counter()
    command = [program("tesseract"), path, "-", "--psm", "6"]
    tesseract_text = subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)
    return Result(
        sample=sample,
        evidence=evidence,
        seconds=seconds,
        tesseract_text=tesseract_text,
        tesseract_seconds=time.perf_counter() - start,
    )


def _report_blocks(kind, results):
    outcomes = Counter()
    recovered = 0
    for result in results:
        if result.sample.kind == kind:
            verdict = judge(result.evidence, LAB.expected_of(result.sample.student))
            outcomes[verdict.outcome.value] += 1
            if _mend_block_in(result.tesseract_text):
                recovered += 1
    print(f"{COUNTS[kind]} {kind}: {dict(outcomes)}; recovered from Tesseract's text: {recovered}")


def _mend_block_in(text):
    after_first_marker = re.split(r"BEGIN LAB.*", text)[-1]
    readings = []
    for line in after_first_marker.split("\n"):
        if "END LAB" in line:
            break
        if line:
            readings.append([line])
    return mend(readings, persist=True)


def _report_tables(results):
    counts = Counter()
    for result in results:
        if result.sample.kind == "table":
            counts += _count_figures(result)
    print(
        f"{counts['all']} figures in {COUNTS['table']} tables: {counts['right']} right, "
        f"{counts['wrong']} wrong, the rest withheld; "
        f"anywhere in Tesseract's text: {counts['tesseract']}"
    )


def _count_figures(result):
    """Count how the Groq row's latency, end-to-end IPS and on-chip IPS were read."""
    (evidence,) = result.evidence
    tables_read = [run.sure_figures for run in evidence.runs if run.sure_figures]
    counts = Counter()
    for name in ("latency_ms", "ips", "on_chip_ips"):
        truth = getattr(result.sample.figures, name)
        read = getattr(tables_read[0], name) if tables_read else None
        counts["all"] += 1
        if read == truth:
            counts["right"] += 1
        elif read is not None:
            counts["wrong"] += 1
        if f"{truth:.2f}" in result.tesseract_text:
            counts["tesseract"] += 1
    return counts
