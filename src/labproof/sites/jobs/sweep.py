"""One lab for each value of a parameter, gathered in a table and a plot."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from labproof.errors import LabproofError
from labproof.files import write_atomically
from labproof.lesson.figures import new_figure, png
from labproof.proof.record import Proof
from labproof.proof.scan import find_blocks
from labproof.sites.jobs.record import Sweep
from labproof.sites.jobs.script import MAX_TASKS
from labproof.sites.results import PROOF_FILE
from labproof.sites.schedulers.common import TaskState
from labproof.system.tables import csv_text

TABLE_FILE = "sweep.csv"
PLOT_FILE = "sweep.png"
_MAX_PANELS = 4
_LONGEST_LABEL = 20

# The figures that one proof measured, by name.
_Measured = Mapping[str, str]


def parse_sweep(name: str, text: str) -> Sweep:
    """Read values with commas between them, or a JSON list, whose values may hold commas."""
    if text.lstrip().startswith("["):
        values = _json_values(text)
    else:
        values = [part.strip() for part in text.split(",") if part.strip()]
    if not 1 <= len(values) <= MAX_TASKS:
        raise LabproofError(f"--sweep takes 1 to {MAX_TASKS:,} values, not {len(values):,}.")
    return Sweep(name, tuple(values))


def gather(sweep: Sweep, states: Sequence[TaskState], out: Path) -> list[list[str]]:
    """Write the table and the plot of what the tasks' proofs measured, and return the table."""
    by_task = [_measured(out / str(task) / PROOF_FILE) for task in range(len(sweep.values))]
    names = list(dict.fromkeys(name for measured in by_task for name in measured))

    headings = [f"{name} (measured)" for name in names]
    table = [["folder", sweep.name, "state", *headings]]
    for task, (value, state) in enumerate(zip(sweep.values, states, strict=True)):
        figures = [by_task[task].get(name, "") for name in names]
        table.append([str(task), value, state, *figures])
    cells = [[_spreadsheet_cell(text) for text in row] for row in table]
    write_atomically(out / TABLE_FILE, csv_text(cells))

    (out / PLOT_FILE).unlink(missing_ok=True)
    plotted = [name for name in names if name != "runs"][:_MAX_PANELS]
    if plotted:
        write_atomically(out / PLOT_FILE, _plot(sweep, plotted, by_task))
    return table


def _json_values(text: str) -> list[str]:
    try:
        items = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise LabproofError('--sweep takes 1,2,3 or a JSON list such as ["a", "b"].') from error
    return [item if isinstance(item, str) else json.dumps(item) for item in items]


def _measured(proof_file: Path) -> _Measured:
    if proof_file.exists():
        for block in find_blocks(proof_file.read_text(encoding="utf-8")):
            if isinstance(block, Proof):
                return block.measured
    return {}


def _spreadsheet_cell(text: str) -> object:
    """Return a negative number as a number, so that the guard against formulas leaves it alone."""
    if not text.startswith("-"):
        return text
    try:
        return json.loads(text)
    except ValueError:
        return text


def _plot(sweep: Sweep, names: Sequence[str], by_task: Sequence[_Measured]) -> bytes:
    """Return a PNG with a panel for each named figure, against the swept values."""
    figure = new_figure(7, 0.8 + 2 * len(names))
    panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    try:
        positions = [float(value) for value in sweep.values]
    except ValueError:
        positions = list(range(len(sweep.values)))
        labels = [value[:_LONGEST_LABEL] for value in sweep.values]
        panels[-1].set_xticks(positions, labels, rotation=30, ha="right", parse_math=False)
    for axes, name in zip(panels, names, strict=True):
        heights = [float(measured.get(name, math.nan)) for measured in by_task]
        axes.plot(positions, heights, "o")
        axes.set(ylabel=f"{name} (measured)")
        axes.axhline(0, color="black", linewidth=0.5)
    panels[0].set_title(f"Sweep over {sweep.name}")
    panels[-1].set_xlabel(sweep.name)
    return png(figure)
