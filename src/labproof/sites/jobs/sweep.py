"""One lab for each value of a parameter, gathered in a table and a plot."""

import json
import math
from collections.abc import Sequence
from pathlib import Path

from labproof.errors import LabproofError
from labproof.files import write_atomically
from labproof.lesson.figures import new_figure, png
from labproof.proof.record import Proof
from labproof.proof.scan import find_blocks
from labproof.sites.jobs.record import Sweep
from labproof.sites.jobs.script import MAX_TASKS
from labproof.sites.results import PROOF_FILE
from labproof.system.tables import csv_text

TABLE_FILE, PLOT_FILE = "sweep.csv", "sweep.png"


def parse_sweep(name: str, text: str) -> Sweep:
    """Values with commas between them, or a JSON list for values that hold commas."""
    try:
        items = json.loads(text) if text.lstrip().startswith("[") else None
    except (ValueError, RecursionError) as error:
        raise LabproofError('--sweep takes 1,2,3 or a JSON list such as ["a", "b"].') from error
    if items is None:
        items = [part.strip() for part in text.split(",") if part.strip()]
    if not 1 <= len(items) <= MAX_TASKS:
        raise LabproofError(f"--sweep takes 1 to {MAX_TASKS:,} values, not {len(items):,}.")
    return Sweep(name, tuple(each if isinstance(each, str) else json.dumps(each) for each in items))


def gather(sweep: Sweep, states: Sequence[str], out: Path) -> list[list[str]]:
    """Write the table and the plot, and return the table. The figures are the proofs' own."""
    figures = [_measured(out / str(task) / PROOF_FILE) for task in range(len(sweep.values))]
    names = list(dict.fromkeys(name for each in figures for name in each))
    rows = [["folder", sweep.name, "state", *(f"{name} (measured)" for name in names)]]
    for task, (value, state, each) in enumerate(zip(sweep.values, states, figures, strict=True)):
        rows.append([str(task), value, state, *(each.get(name, "") for name in names)])
    write_atomically(out / TABLE_FILE, csv_text([_as_number(cell) for cell in row] for row in rows))
    (out / PLOT_FILE).unlink(missing_ok=True)
    if plotted := [name for name in names if name != "runs"][:4]:
        series = {name: [float(each.get(name, math.nan)) for each in figures] for name in plotted}
        write_atomically(out / PLOT_FILE, _plot(sweep, series))
    return rows


def _measured(path: Path) -> dict[str, str]:
    blocks = find_blocks(path.read_text(encoding="utf-8")) if path.exists() else []
    return next((dict(block.measured) for block in blocks if isinstance(block, Proof)), {})


def _as_number(text: str) -> object:
    """So that the guard against formulas leaves -1 alone."""
    try:
        return json.loads(text) if text.startswith("-") else text
    except ValueError:
        return text


def _plot(sweep: Sweep, series: dict[str, list[float]]) -> bytes:
    figure = new_figure(7, 0.8 + 2 * len(series))
    panels = figure.subplots(len(series), sharex=True, squeeze=False)[:, 0]
    try:
        places = [float(value) for value in sweep.values]
    except ValueError:
        places = list(range(len(sweep.values)))
        labels = [value[:20] for value in sweep.values]
        panels[-1].set_xticks(places, labels, rotation=30, ha="right", parse_math=False)
    for axes, (name, values) in zip(panels, series.items(), strict=True):
        axes.plot(places, values, "o")
        axes.set(ylabel=f"{name} (measured)")
        axes.axhline(0, color="black", linewidth=0.5)
    panels[0].set_title(f"Sweep over {sweep.name}")
    panels[-1].set_xlabel(sweep.name)
    return png(figure)
