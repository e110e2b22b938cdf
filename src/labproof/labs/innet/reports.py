"""What the nodes of an experiment report, and the figures that a notebook reads from that."""

import statistics
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import TypedDict

import numpy as np

from labproof.labs.innet.setting import Setting


class NodeReport(TypedDict, total=False):
    """It travels as JSON. A node leaves out what it does not have."""

    bytes_held: int
    losses: list[float]  # of each step
    step_ms: list[float]
    head: list[float]  # the last layer's weights, after training
    sums: str  # a hash of every sum that this worker received
    bytes_with: dict[str, int]  # the traffic with each neighbour, by that node's number
    events: dict[str, int]  # how many packets met each fault, or were sent again


@dataclass(frozen=True)
class NetworkRun:
    """One finished experiment."""

    setting: Setting
    nodes: dict[str, NodeReport]  # by name, in the order of the nodes' numbers

    @property
    def losses(self) -> list[float]:
        """The loss of each step over the whole batch, of which each worker sees a part."""
        curves = [node["losses"] for node in self.nodes.values() if "losses" in node]
        return list(np.mean(curves, axis=0).tolist())

    @property
    def head(self) -> list[float]:
        """The last layer's weights, after training."""
        return next(list(node["head"]) for node in self.nodes.values() if node.get("head"))

    @property
    def sums(self) -> set[str]:
        """The hashes of the sums that the workers received. If all had the same, there is one."""
        return {node["sums"] for node in self.nodes.values() if "sums" in node}

    @property
    def step_ms(self) -> float:
        """The median time of a step, as the first worker or the host measured it."""
        first_node = next(iter(self.nodes.values()))
        return statistics.median(first_node["step_ms"])

    @property
    def events(self) -> Counter[str]:
        """How many packets met each fault, or were sent again."""
        total: Counter[str] = Counter()
        for node in self.nodes.values():
            total += Counter(node["events"])
        return total

    @property
    def bytes_held(self) -> dict[str, int]:
        """The size of the arrays on each node."""
        return {name: node["bytes_held"] for name, node in self.nodes.items()}

    @property
    def link_bytes(self) -> dict[str, float]:
        """The bytes counted on each link in one step, both ways, with headers and repeats."""
        totals = self._path_links() if self.setting.method == "path" else self._host_links()
        return {link: total / self.setting.steps for link, total in totals.items()}

    def _path_links(self) -> dict[str, int]:
        """Return the traffic between each node of a path and the next."""
        return {
            f"{name} to {next_name}": self.nodes[next_name]["bytes_with"][str(number)]
            for number, (name, next_name) in enumerate(pairwise(self.nodes))
        }

    def _host_links(self) -> dict[str, int]:
        """Return the traffic on each host's one link. The switch's links are the workers'."""
        return {
            name: sum(node["bytes_with"].values())
            for name, node in self.nodes.items()
            if name != "switch"
        }
