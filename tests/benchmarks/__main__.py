"""`scripts/bench`: prints the tables of course/benchmarks.md. Run it on an idle machine."""

import argparse
import importlib
import platform
from pathlib import Path

from labproof.system.machine import usable_cores

NAMES = (
    "grading",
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
    "--stock-sample", type=int, default=20, help="submissions that stock is timed on"
)
parser.add_argument(
    "--courses", type=Path, help="for sealing: the full path of a folder of courses"
)
arguments = parser.parse_args()
if set(arguments.names) - set(NAMES) or arguments.stock_sample < 3:
    parser.error(f"choose from {', '.join(NAMES)}, and a sample of 3 or more")

print(f"{platform.platform()}, {usable_cores()} cores, Python {platform.python_version()}")
for name in arguments.names or NAMES:
    print(f"\n## {name}\n", flush=True)
    options = {"grading": [arguments.stock_sample], "sealing": [arguments.courses]}.get(name, [])
    importlib.import_module(f"benchmarks.{name}").run(*options)
