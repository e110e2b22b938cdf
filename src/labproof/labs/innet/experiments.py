"""Running experiments from a notebook."""

from dataclasses import asdict
from typing import Any

from labproof.labs.innet.reports import NetworkRun, NodeReport
from labproof.labs.innet.setting import Setting
from labproof.system.processes import Command
from labproof.system.workers import Call, local_python, results_of

__all__ = ["Run", "Setting", "run_on_network"]

Run = NetworkRun  # its released name


def run_on_network(*settings: Setting) -> list[NetworkRun]:
    """Run the experiments in turn, each with a process for every node, and return their runs."""
    call = Call(_launch, {"settings": [asdict(setting) for setting in settings]})
    (reports,) = results_of([Command("The network", local_python(call))])
    return [NetworkRun(setting, nodes) for setting, nodes in zip(settings, reports, strict=True)]


def _launch(settings: list[dict[str, Any]]) -> "list[dict[str, NodeReport]]":
    """This runs in a new process, since it is not safe to fork a notebook's kernel."""
    from labproof.labs.innet.launcher import launch

    return launch([Setting(**fields) for fields in settings])
