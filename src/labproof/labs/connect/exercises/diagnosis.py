"""Exercise `why_ended`: from a job's state and log to its cause, and what to ask for next."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from labproof.lesson import Exercise, expect
from labproof.lesson.exercises.exercise import Function
from labproof.lesson.figures import new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_CAUSES = ("time", "memory", "gpu memory", "stopped", "bug", "none")
_UNITS = {"minutes": "minutes", "memory_mb": "MB of memory"}


def why_ended(row: Mapping[str, Any], log: str) -> tuple[str, dict[str, int]]:
    state = row["state"]
    request = {"minutes": row["minutes"], "memory_mb": row["memory_mb"]}
    if state == "TIMEOUT":
        factor = 2.0
        for done, steps in re.findall(r"step (\d+) of (\d+)", log):
            factor = 1.25 * int(steps) / int(done)
        request["minutes"] = math.ceil(factor * row["minutes"])
        return "time", request
    if state == "OUT_OF_MEMORY" or "oom_kill" in log or "Exceeded job memory limit" in log:
        request["memory_mb"] *= 2
        return "memory", request
    if "CUDA out of memory" in log:
        return "gpu memory", request
    if state in ("CANCELLED", "PREEMPTED", "NODE_FAIL"):
        return "stopped", request
    if state == "FAILED" or "Traceback" in log:
        return "bug", request
    return "none", request


@dataclass(frozen=True)
class Ending:
    """What befell a job, and the state and the last lines of log that it leaves."""

    cause: str
    state: str
    lines: str


# As Slurm words them from version 25.05. Earlier ones begin with "slurmstepd: error:".
_ERROR = "[2026-03-02T09:14:07.123] error:"
_CANCELLED = f"{_ERROR} *** JOB 41 ON cpu1 CANCELLED AT 2026-03-02T09:14:07"
_TRACEBACK = 'Traceback (most recent call last):\n  File "train.py", line 58, in <module>\n'
_OOM_KILL = f"{_ERROR} Detected 1 oom_kill event in StepId=41.0."
_OVER_LIMIT = f"{_ERROR} Exceeded job memory limit"
_CARD_FULL = f"{_TRACEBACK}torch.OutOfMemoryError: CUDA out of memory."
_BY_A_USER = f"{_CANCELLED} DUE to SIGNAL Terminated ***"
_OUT_OF_TIME = Ending("time", "TIMEOUT", f"{_CANCELLED} DUE TO TIME LIMIT ***")
# By the size of case. First come those whose state tells the whole story.
_ENDINGS = (
    (Ending("none", "COMPLETED", "done"), Ending("bug", "FAILED", "pyhton: command not found")),
    (
        Ending("stopped", "CANCELLED", _BY_A_USER),
        Ending("stopped", "PREEMPTED", f"{_CANCELLED} DUE TO PREEMPTION ***"),
        Ending("stopped", "NODE_FAIL", ""),
    ),
    (Ending("memory", "OUT_OF_MEMORY", _OOM_KILL), Ending("memory", "OUT_OF_MEMORY", "Killed")),
    (_OUT_OF_TIME, Ending("time", "TIMEOUT", "=>> PBS: job killed: walltime exceeded limit")),
    (
        Ending("gpu memory", "FAILED", _CARD_FULL),
        Ending("bug", "COMPLETED", f"{_TRACEBACK}KeyError: 'memory'\ndone"),
        Ending("stopped", "CANCELLED", f"{_BY_A_USER}\n{_TRACEBACK}BrokenPipeError"),
    ),
    (
        Ending("memory", "FAILED", _OVER_LIMIT),
        Ending("memory", "COMPLETED", f"{_OOM_KILL}\ndone"),
        Ending("none", "UNKNOWN", "done"),
    ),
    # Two rows of the table apply to each of these.
    (
        Ending("time", "TIMEOUT", f"{_OUT_OF_TIME.lines}\n{_TRACEBACK}BrokenPipeError"),
        Ending("memory", "OUT_OF_MEMORY", f"{_TRACEBACK}RuntimeError: a worker died\n{_OOM_KILL}"),
        Ending("memory", "CANCELLED", f"{_OVER_LIMIT}\n{_BY_A_USER}"),
        Ending("gpu memory", "CANCELLED", f"{_CARD_FULL}\n{_BY_A_USER}"),
    ),
)


@dataclass(frozen=True)
class Case:
    ending: Ending
    minutes: int
    memory_mb: int
    steps_logged: tuple[int, ...]
    steps: int

    @property
    def row(self) -> dict[str, str | int]:
        return {"state": self.ending.state, "minutes": self.minutes, "memory_mb": self.memory_mb}

    @property
    def log(self) -> str:
        progress = [f"step {done} of {self.steps}" for done in self.steps_logged]
        return "\n".join([*progress, self.ending.lines]).strip()

    def good_range(self, resource: str) -> tuple[int, int]:
        """Return the least and the most of it that the next job should ask for."""
        if resource == "memory_mb":
            memory_mb = self.memory_mb * (2 if self.ending.cause == "memory" else 1)
            return memory_mb, memory_mb
        if self.ending.cause != "time":
            return self.minutes, self.minutes
        if not self.steps_logged:
            return 2 * self.minutes, 2 * self.minutes
        minutes_a_step = self.minutes / self.steps_logged[-1]
        needed = self.steps * minutes_a_step
        return round(1.1 * needed), round(1.5 * needed)

    def is_good(self, resource: str, asked: float) -> bool:
        least, most = self.good_range(resource)
        rounding = 1 if least < most else 0
        return least - rounding <= asked <= most + rounding

    def __str__(self) -> str:
        return f"row={self.row}, log={self.log!r}"


@dataclass(frozen=True)
class Answer:
    cause: str
    request: dict[str, float]


def _generate(rng: np.random.Generator, size: int) -> Case:
    endings = _ENDINGS[size - 1]
    ending = endings[rng.integers(len(endings))]
    stride = int(rng.choice([50, 100, 200]))
    steps_logged = tuple(stride * (line + 1) for line in range(rng.integers(0, 4)))
    if ending.cause == "none":
        steps_logged = (*steps_logged, 1000)
    minutes = int(rng.choice([30, 60, 120]))
    return Case(ending, minutes, int(rng.choice([4000, 8000, 16000])), steps_logged, steps=1000)


def _run(function: Function, case: Case) -> Answer:
    answer = function(case.row, case.log)
    is_pair = isinstance(answer, tuple | list) and len(answer) == 2
    expect(is_pair, "two things, as in `return cause, request`", f"{answer!r:.80}")
    cause, request = answer
    expect(cause in _CAUSES, f"a cause that is one of {_CAUSES}", f"{cause!r:.80}")
    expect(
        isinstance(request, Mapping) and all(isinstance(request.get(key), Real) for key in _UNITS),
        'a request with a number for "minutes" and for "memory_mb"',
        f"{request!r:.80}",
    )
    return Answer(cause, {key: float(request[key]) for key in _UNITS})


def _judge(case: Case, answer: Answer) -> None:
    cause = case.ending.cause
    expect(answer.cause == cause, f"the cause {cause!r}", repr(answer.cause))
    for resource, unit in _UNITS.items():
        least, most = case.good_range(resource)
        amount = f"{least}" if least == most else f"from {least} to {most}"
        asked = answer.request[resource]
        expect(case.is_good(resource, asked), f"{amount} {unit} for the next job", f"{asked:g}")


def _draw(case: Case, answer: Answer) -> "Figure":
    figure = new_figure(7, 3)
    causes, minutes, memory = figure.subplots(1, 3)
    true_place = _CAUSES.index(case.ending.cause)
    causes.axhspan(true_place - 0.4, true_place + 0.4, color="C2", alpha=0.3)
    colour = "C2" if answer.cause == case.ending.cause else "red"
    causes.plot(0, _CAUSES.index(answer.cause), "o", color=colour, markersize=12)
    causes.set_yticks(range(len(_CAUSES)), _CAUSES)
    causes.set(title="cause", xticks=[], ylim=(len(_CAUSES) - 0.5, -0.5))
    _draw_request(minutes, "minutes", case.minutes, case, answer)
    _draw_request(memory, "memory_mb", case.memory_mb, case, answer)
    figure.suptitle(f"A generated job in state {case.ending.state}. Green is right, red is wrong.")
    return figure


def _draw_request(axes: "Axes", resource: str, before: int, case: Case, answer: Answer) -> None:
    least, most = case.good_range(resource)
    asked = answer.request[resource]
    colour = "C2" if case.is_good(resource, asked) else "red"
    axes.bar(["last job", "next job"], [before, asked], color=["silver", colour])
    margin = 0.02 * most  # so that a single right value shows as a band too
    axes.axhspan(least - margin, most + margin, color="C2", alpha=0.3)
    axes.set_title(_UNITS[resource])


EXERCISE = Exercise(
    solution=why_ended,
    generate=_generate,
    run=_run,
    judge=_judge,
    draw=_draw,
    example=Case(_OUT_OF_TIME, minutes=60, memory_mb=8000, steps_logged=(100, 200, 300), steps=900),
    hints=(
        "Start from a request that is the same as the last one. Then go down the table, with one "
        "`if` and one `return` for each of its rows.",
        "A job that did 300 of 900 steps in 60 minutes needs 180 for them all, and then some to "
        "spare. Doubling would only waste another two hours.",
        "`re.findall` with the pattern `step (\\d+) of (\\d+)` lists each such line as two "
        "strings. Use the last, and remember that the list may be empty.",
    ),
    sizes=len(_ENDINGS),
    cases_of_a_size=16,
)
