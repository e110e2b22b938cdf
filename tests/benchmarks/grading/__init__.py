"""Stock nbgrader, Otter and labproof on the same work, in one run. Each row can be run alone."""

import compileall
import sysconfig

from benchmarks.grading import commands, kit_homework, otter_grader, small_homework
from labproof import kit

ROWS = {
    "minilm": small_homework.minilm,
    "trivial": small_homework.trivial,
    "kit": kit_homework.run,
    "loading": small_homework.loading,
    "raising": small_homework.raising,
    "otter": otter_grader.run,
    "commands": commands.run,
    "large-minilm": small_homework.large_minilm,
}
USUAL_ROWS = [name for name in ROWS if name != "large-minilm"]  # which alone takes many minutes


def run(rows, sizes):
    for folder in (sysconfig.get_path("purelib"), kit.ROOT / "src"):
        compileall.compile_dir(folder, quiet=2, workers=0)
    print("A time is the median of its runs, with their range. Each run has a new course.")
    for name in rows:
        print(f"\n### {name}\n", flush=True)
        ROWS[name](sizes)
