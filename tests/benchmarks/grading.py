"""`nbgrader autograde`, stock and with labproof, on the same course in one run."""

import compileall
import shutil
import subprocess
import sysconfig
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from labproof import kit
from labproof.labs.minilm import MODEL
from support.courses import Course, answer, check, locked
from support.sealed import SEALED

LOAD = f"""
import torch, transformers
from transformers import AutoModel, AutoTokenizer
name, revision = {MODEL.repo!r}, {MODEL.revision!r}
tokenizer = AutoTokenizer.from_pretrained(name, revision=revision, local_files_only=True)
model = AutoModel.from_pretrained(name, revision=revision, local_files_only=True)
"""
POOL = """
def embed(text):
    with torch.no_grad():
        return model(**tokenizer(text, return_tensors="pt"))[0][0].{}(0)
"""
MEAN = "model(**tokenizer('A cat sits.', return_tensors='pt'))[0].mean(1)[0]"
# The cells of each kind of homework, and the right and wrong answers that students take turns at.
WORK = {
    "minilm": (
        [
            locked("load", LOAD),
            answer("code", POOL.format("mean")),
            check("shape", "assert embed('Hello.').shape == (384,)", 1),
            check("meaning", f"assert embed('A cat sits.').allclose({MEAN}, atol=1e-4)", 2),
        ],
        [POOL.format("mean"), POOL.format("mean"), POOL.format("amax")],
    ),
    "trivial": (
        [
            answer("code", "def square(x): return x * x"),
            check("small", "assert square(2) == 4", 1),
            check("large", "assert square(9) == 81", 2),
        ],
        [
            "def square(x): return x * x",
            "def square(x): return x**2",
            "def square(x): return x + x",
        ],
    ),
}


def run(stock_sample):
    for folder in (sysconfig.get_path("purelib"), kit.ROOT / "src"):
        compileall.compile_dir(folder, quiet=2, workers=0)
    print(
        "| work | stock, s | labproof, s | times faster | each, ms | peak, MB | export, s | again, s | start, s |"
    )
    print("|---|---|---|---|---|---|---|---|---|")
    for work, sizes in (("minilm", (20, 200)), ("trivial", (200, 2000))):
        with tempfile.TemporaryDirectory() as name:
            _compare(Path(name), work, sizes, stock_sample)
    run_sealed()


def run_sealed(size=200):
    print("\n| work | unsealed, s | sealed, s | sealing adds |")
    print("|---|---|---|---|")
    for work in WORK:
        seconds = {"": [], SEALED: []}
        # In this order, a machine that grows slower or faster favours neither.
        for config in ("", SEALED, SEALED, ""):
            with tempfile.TemporaryDirectory() as name:
                seconds[config].append(_seconds_to_grade(Path(name), work, size, config))
        unsealed, sealed = (
            " and ".join(f"{each:.1f}" for each in runs) for runs in seconds.values()
        )
        added = sum(seconds[SEALED]) / sum(seconds[""]) - 1
        print(f"| {size} {work} | {unsealed} | {sealed} | {added:.0%} |", flush=True)


def _seconds_to_grade(root, work, size, config):
    course = _course(root, work, size, config=config)
    start = time.perf_counter()
    log = course.autograde()
    seconds = time.perf_counter() - start
    assert ("Sealed 2 of the 2 tests" in log) == bool(config), log
    totals = [sum(filter(None, cells.values())) for _, cells in sorted(course.rows().items())]
    assert totals == [1 if number % 3 == 2 else 3 for number in range(size)]
    return seconds


def _compare(root, work, sizes, sample):
    # Two sizes tell stock's start-up from its time for each submission.
    one, _ = _timed(_course(root / "stock-1", work, 1, grader=""), "nbgrader", "autograde", "ps")
    stock = _course(root / "stock", work, sample, grader="")
    sampled, _ = _timed(stock, "nbgrader", "autograde", "ps")
    scores = [cells for _, cells in sorted(stock.rows().items())]
    # With one submission that is already graded, stock does nothing but start.
    start, _ = _timed(Course(root / "stock-1"), "nbgrader", "autograde", "ps")
    assert scores[0] != scores[2], "the wrong answer must lose points"
    for size in sizes:
        ours = _course(root / f"ours-{size}", work, size)
        seconds, peak = _timed(ours, "nbgrader", "autograde", "ps")
        graded = [cells for _, cells in sorted(ours.rows().items())]
        assert graded[:sample] == scores[:size]
        assert graded == [scores[number % 3] for number in range(size)]
        export, _ = _timed(ours, "labproof", "export")
        again, _ = _timed(ours, "nbgrader", "autograde", "ps")
        stock_seconds = sampled + (size - sample) * (sampled - one) / (sample - 1)
        label = "measured" if size == sample else f"scaled from {sample}"
        print(
            f"| {size} {work} | {stock_seconds:.0f} ({label}) | {seconds:.1f} "
            f"| {stock_seconds / seconds:.1f} | {1000 * seconds / size:.0f} | {peak / 1e6:.0f} "
            f"| {export:.2f} | {again:.1f} | {start:.1f} |",
            flush=True,
        )
        shutil.rmtree(ours.root)


def _course(root, work, size, **options):
    cells, answers = WORK[work]
    course = Course.make(root, cells, **options)
    notebooks = [course.handout(code=code) for code in answers]
    for number in range(size):
        course.submit(f"s{number:04}", notebooks[number % 3])
    return course


def _timed(course, *command):
    """Wall seconds, and the most memory (PSS) that all its processes held at a one-second sample."""
    with tempfile.TemporaryFile("w+") as log:
        start, peak = time.perf_counter(), 0
        process = subprocess.Popen(command, cwd=course.root, stdout=log, stderr=log)
        while process.poll() is None:
            try:
                process.wait(1)
            except subprocess.TimeoutExpired:
                peak = max(peak, _memory(psutil.Process(process.pid)))
        seconds = time.perf_counter() - start
        log.seek(0)
        assert process.returncode == 0, log.read()
    return seconds, peak


def _memory(parent):
    total = 0
    for process in [parent, *parent.children(recursive=True)]:
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total
