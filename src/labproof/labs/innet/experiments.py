"""Running experiments from a notebook, and reading their reports."""

import statistics
import sys
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from labproof.labs.innet.setting import Setting
from labproof.system.processes import Command
from labproof.system.workers import program, results_of

__all__ = ["Run", "Setting", "run_on_network"]


@dataclass(frozen=True)
class Run:
    setting: Setting
    nodes: dict[str, dict[str, Any]]

    @property
    def losses(self) -> list[float]:
        """Over the whole batch, of which each worker sees a part."""
        return list(np.mean(self._all("losses"), axis=0).tolist())

    @property
    def head(self) -> list[float]:
        return list(self._all("head")[0])

    @property
    def sums(self) -> set[str]:
        """A hash of every sum that a worker received. One hash means that all had the same."""
        return set(self._all("sums"))

    @property
    def step_ms(self) -> float:
        return float(statistics.median(self._all("step_ms")[0]))

    @property
    def events(self) -> Counter[str]:
        return sum(map(Counter, self._all("events")), Counter())

    @property
    def bytes_held(self) -> dict[str, int]:
        return {name: node["bytes_held"] for name, node in self.nodes.items()}

    @property
    def link_bytes(self) -> dict[str, float]:
        """Counted on each link in one step, both ways, with headers and repeats."""
        names, counted = list(self.nodes), {}
        for number, (name, node) in enumerate(self.nodes.items()):
            if self.setting.method == "path" and number:
                counted[f"{names[number - 1]} to {name}"] = node["bytes_with"][str(number - 1)]
            elif self.setting.method != "path" and name != "switch":  # its links are the workers'
                counted[name] = sum(node["bytes_with"].values())
        return {link: total / self.setting.steps for link, total in counted.items()}

    def _all(self, key: str) -> list[Any]:
        return [node[key] for node in self.nodes.values() if node.get(key)]


def run_on_network(*settings: Setting) -> list[Run]:
    """One after another, each with a process for every node."""
    arguments = {"settings": [asdict(setting) for setting in settings]}
    code = program(
        ["from labproof.labs.innet.launcher import launch"], "launch(**arguments)", arguments
    )
    (reports,) = results_of([Command("The network", [sys.executable, "-P", "-c", code])])
    return [Run(*pair) for pair in zip(settings, reports, strict=True)]
