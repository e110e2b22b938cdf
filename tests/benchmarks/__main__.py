"""`scripts/bench`: prints the tables of course/benchmarks.md. Run it on an idle machine."""

import argparse
import importlib
import platform
from dataclasses import replace
from pathlib import Path

from benchmarks.grading import ROWS, USUAL_ROWS
from benchmarks.grading.sizes import SMOKE, Sizes
from labproof.system.machine import usable_cores

NAMES = (
    "grading",
    "sealing_cost",
    "sealing",
    "watching",
    "size",
    "forgeries",
    "reading",
    "screenshots",
    "sites",
    "labs",
    "translation",
    "similar",
    "marking",
    "homework",
)

parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
parser.add_argument(
    "names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}; default all"
)
parser.add_argument(
    "--stock-sample",
    type=int,
    help="for grading: MiniLM submissions that stock is timed on; default 20. Other rows take fewer",
)
parser.add_argument(
    "--row",
    action="append",
    choices=ROWS,
    help="for grading: only this one; may be repeated. Default: all but large-minilm",
)
parser.add_argument("--runs", type=int, help="for grading: runs to take the median of; default 3")
parser.add_argument(
    "--smoke", action="store_true", help="for grading and sealing_cost: one run, on tiny classes"
)
parser.add_argument(
    "--courses", type=Path, help="for sealing: the full path of a folder of courses"
)
arguments = parser.parse_args()
sizes = SMOKE if arguments.smoke else Sizes()
if arguments.stock_sample is not None:
    sizes = replace(sizes, stock_sample=arguments.stock_sample)
if arguments.runs is not None:
    sizes = replace(sizes, runs=arguments.runs)
if set(arguments.names) - set(NAMES) or sizes.stock_sample < 3 or sizes.runs < 1:
    parser.error(f"choose from {', '.join(NAMES)}, a sample of 3 or more, and 1 run or more")
options = {
    "grading": [arguments.row or USUAL_ROWS, sizes],
    "sealing_cost": [sizes.usual],
    "sealing": [arguments.courses],
}

print(f"{platform.platform()}, {usable_cores()} cores, Python {platform.python_version()}")
for name in arguments.names or NAMES:
    print(f"\n## {name}\n", flush=True)
    importlib.import_module(f"benchmarks.{name}").run(*options.get(name, []))
