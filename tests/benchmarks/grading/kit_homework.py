"""The kit's homework `minilm`, from a Canvas zip through feedback to the export."""

import csv
import re
import shutil
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benchmarks.grading.graders import (
    ISOLATED,
    STOCK_COMMAND,
    STOCK_CONFIG,
    assert_sealed_and_isolated,
)
from benchmarks.grading.kit_class import DOWNLOAD, ROSTER, new_course, write_class
from benchmarks.grading.tables import (
    how_timed,
    on_the_line,
    print_head,
    print_row,
    spread,
    times_faster,
)
from benchmarks.grading.timing import timed
from support.homework import kit_cells

STEPS = ("collect", "autograde", "generate_feedback", "export")
PROOF_CELL, PROOF_POINTS = "labproof-minilm", 8
CANVAS_NAMES = r"""
c.FileNameCollectorPlugin.named_regexp = r".*/[a-z]+_(?P<student_id>\d+)_\d+_(?P<file_id>.*)"
"""
FEEDBACK_SAMPLE = 20
WHAT_STOCK_LEAVES_OUT = (
    "Stock runs the same three tests, neither sealed nor isolated. It checks no proof, takes the "
    "student's word for their id and so for their variants, and shows the hidden tests in its "
    "feedback. Its feedback and export are timed on copies of labproof's results."
)


@dataclass(frozen=True)
class Run:
    seconds: dict[str, float]  # by step
    caught: str  # such as "66 of 66" wrong answers
    peak_mb: float = 0


def run(sizes):
    ours, stock = [], []
    with tempfile.TemporaryDirectory() as name:
        inputs = Path(name)
        # If this process loaded torch, a share of the grader's memory would count as its own.
        with ProcessPoolExecutor(1) as process:
            students = process.submit(write_class, inputs, sizes.usual).result()
        sample = students[: sizes.least_sample]
        for _ in range(sizes.runs):
            with tempfile.TemporaryDirectory() as folder:
                graded = new_course(Path(folder, "labproof-kit"))
                ours.append(_by_labproof(graded, inputs, students))
                course = new_course(Path(folder, "stock-kit"))
                stock.append(_by_stock(course, inputs, sample, graded))
    _print_table(stock, ours, len(sample), len(students))


def _by_labproof(course, inputs, students):
    with (course.root / "nbgrader_config.py").open("a") as config:
        config.write(ISOLATED)
    shutil.copy(inputs / ROSTER, course.root)
    collect = ("labproof", "collect", "--roster", ROSTER, "minilm", str(inputs / DOWNLOAD))
    steps = {
        "collect": timed(course.root, *collect),
        "autograde": timed(course.root, "nbgrader", "autograde", "minilm", watch_memory=True),
        "generate_feedback": timed(course.root, "nbgrader", "generate_feedback", "minilm"),
        "export": timed(course.root, "labproof", "export"),
    }
    assert_sealed_and_isolated(steps["autograde"].log, tests=3)
    scores, exported = course.rows(), _exported_scores(steps["export"].output)
    for student in students:
        earned = scores[student.id]
        assert earned[PROOF_CELL] == PROOF_POINTS, (student, earned)
        assert float(exported[student.id]) == sum(earned.values()), (student, earned)
        assert "cosine similarity" in course.feedback(student.id), student
    seconds = {name: step.seconds for name, step in steps.items()}
    return Run(seconds, _checked_work(course, students), steps["autograde"].peak_mb)


def _by_stock(course, inputs, sample, graded):
    """`graded` is the course in which labproof has graded the whole class."""

    def seconds_for(*arguments):
        return timed(course.root, *STOCK_COMMAND, *arguments).seconds

    course.configure(CANVAS_NAMES, grader=STOCK_CONFIG)
    archive = course.root / "downloaded/minilm/archive"
    archive.mkdir(parents=True)
    shutil.copy(inputs / DOWNLOAD, archive)
    seconds = {"collect": seconds_for("zip_collect", "minilm")}
    collected = sorted((course.root / "submitted").iterdir())
    assert [folder.name for folder in collected] == sorted(graded.rows())
    for folder in collected[len(sample) :]:
        shutil.rmtree(folder)

    # A second autograde has nobody to grade, and takes the time of the start.
    whole, start = seconds_for("autograde", "minilm"), seconds_for("autograde", "minilm")
    seconds["autograde"] = on_the_line(len(collected), (0, start), (len(sample), whole))
    caught = _checked_work(course, sample)

    # The sample is too small to time a page by, so the last two steps take labproof's results.
    shutil.copy(graded.root / "gradebook.db", course.root)
    shutil.rmtree(course.root / "autograded")
    paged = [folder.name for folder in collected[:FEEDBACK_SAMPLE]]
    for student in paged:
        shutil.copytree(graded.folder(student, "autograded"), course.folder(student, "autograded"))
    # The first page also compiles the templates, so this line starts at one.
    one = seconds_for("generate_feedback", "minilm", f"--student={paged[0]}")
    whole = seconds_for("generate_feedback", "minilm", "--force")
    seconds["generate_feedback"] = on_the_line(len(collected), (1, one), (len(paged), whole))
    assert all("cosine similarity" in course.feedback(student) for student in paged)
    seconds["export"] = seconds_for("export")
    assert len((course.root / "grades.csv").read_text().splitlines()) == 1 + len(collected)
    return Run(seconds, caught)


def _exported_scores(text):
    return {row["student"]: row["score"] for row in csv.DictReader(text.splitlines())}


def _checked_work(course, students):
    """Check that right answers have full marks, and return how many wrong ones lost points.

    A sealed test generates other cases than an open one, so a wrong answer's partial credit may
    differ between the graders.
    """
    points = {cell.name: cell.points for cell in kit_cells("minilm") if cell.role == "test"}
    scores, caught = course.rows(), 0
    for student in students:
        failed = [test for test, most in points.items() if scores[student.id][test] < most]
        assert failed in ([], [student.failed_test]), (student, scores[student.id])
        caught += len(failed)
        # The graded notebook must have run the real model on this student's own sentences.
        printed = course.printed(student.id, "prove")
        found = re.search(r"cosine similarity (\S+)", printed)
        assert found, printed
        assert abs(float(found[1]) - student.similarity) < 0.002, (student, printed)
    wrong = sum(bool(student.failed_test) for student in students)
    assert caught >= 0.9 * wrong, f"only {caught} of {wrong} wrong answers lost points"
    return f"{caught} of {wrong}"


def _print_table(stock, ours, sample, size):
    print_head(f"step, for {size}", "stock, s", "labproof, s", "times faster")
    samples = {"collect": size, "generate_feedback": min(size, FEEDBACK_SAMPLE), "export": size}
    for title, steps in {**{step: [step] for step in STEPS}, "all four": STEPS}.items():
        theirs, seconds = (
            [sum(run.seconds[step] for step in steps) for run in runs] for runs in (stock, ours)
        )
        label = how_timed(samples.get(title, sample), size)
        print_row(
            title, f"{spread(theirs)}, {label}", spread(seconds), times_faster(theirs, seconds)
        )
    print(f"\nlabproof's autograde held {max(run.peak_mb for run in ours):,.0f} MB at most.")
    for grader, runs in {"labproof": ours, "stock": stock}.items():
        print(f"Wrong answers that {grader} caught: {', '.join(run.caught for run in runs)}.")
    print(WHAT_STOCK_LEAVES_OUT)
