"""Starts a process for each node of an experiment, and gathers their reports.

On Linux they are forked, so that PyTorch is imported once for all. Windows cannot fork, and on
macOS it is not safe, so there each node starts a new Python.
"""

import multiprocessing
import os
import pickle
import socket
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

import cloudpickle
import torch

from labproof.labs.innet.network import Port
from labproof.labs.innet.nodes import Node, nodes_of
from labproof.labs.innet.reports import NodeReport
from labproof.labs.innet.setting import Setting
from labproof.labs.innet.worker_code import WorkerCode
from labproof.system.platforms import is_linux

_RECEIVE_BUFFER_BYTES = 2 * 2**20


@dataclass(frozen=True)
class _RunningNode:
    name: str
    process: BaseProcess
    connection: Connection


def launch(settings: Sequence[Setting], code: WorkerCode) -> list[dict[str, NodeReport]]:
    """Run the experiments in turn, and return the reports of each by its nodes' names."""
    _warm_up()
    return [_run_experiment(setting, code) for setting in settings]


def _warm_up() -> None:
    torch.set_num_threads(1)
    # The first backward pass has imports of its own, which a node's first step would wait for.
    torch.autograd.backward(torch.ones(1, requires_grad=True), torch.ones(1))


def _run_experiment(setting: Setting, code: WorkerCode) -> dict[str, NodeReport]:
    nodes = nodes_of(setting, code)
    with ExitStack() as stack:
        sockets = [stack.enter_context(_loopback_socket()) for _ in nodes]
        running = [stack.enter_context(_started(node, sockets, setting)) for node in nodes]
        _next_reports(running)  # each sends an empty one when it is ready
        results = _ask_for_reports(running)
        # A node's counts are whole only when no other node needs it any more.
        counts = _ask_for_reports(running)
    return {node.name: results[node.name] | counts[node.name] for node in nodes}


def _loopback_socket() -> socket.socket:
    udp = socket.socket(type=socket.SOCK_DGRAM)
    udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER_BYTES)
    udp.bind(("127.0.0.1", 0))
    return udp


@contextmanager
def _started(
    node: Node, sockets: Sequence[socket.socket], setting: Setting
) -> Iterator[_RunningNode]:
    """Run a node in a process of its own, which is killed at the end of the `with` block."""
    our_end, its_end = multiprocessing.Pipe()
    process: BaseProcess
    if is_linux():
        arguments = (node, sockets, setting, its_end)
        process = multiprocessing.get_context("fork").Process(target=_be_node, args=arguments)
    else:
        # Plain pickle cannot carry the functions of a notebook.
        pickled = (cloudpickle.dumps(node), sockets, setting, its_end)
        process = multiprocessing.get_context("spawn").Process(target=_be_new_node, args=pickled)
    process.start()
    try:
        yield _RunningNode(node.name, process, our_end)
    finally:
        process.kill()
        process.join()


def _ask_for_reports(nodes: Sequence[_RunningNode]) -> dict[str, NodeReport]:
    """Tell each node to go on to its next report, and wait for those."""
    for node in nodes:
        node.connection.send(None)
    return _next_reports(nodes)


def _next_reports(nodes: Sequence[_RunningNode]) -> dict[str, NodeReport]:
    """Wait for one report from each node. Exit if any node dies."""
    reports: dict[str, NodeReport] = {}
    deaths = [node.process.sentinel for node in nodes]
    while len(reports) < len(nodes):
        awaited = [node for node in nodes if node.name not in reports]
        wait([*deaths, *(node.connection for node in awaited)])
        for node in nodes:
            if not node.process.is_alive():
                sys.exit(f"The {node.name} died, with status {node.process.exitcode}.")
        for node in awaited:
            if node.connection.poll():
                reports[node.name] = node.connection.recv()
    return reports


def _be_new_node(
    pickled: bytes, sockets: Sequence[socket.socket], setting: Setting, launcher: Connection
) -> None:
    _warm_up()
    _be_node(pickle.loads(pickled), sockets, setting, launcher)


def _be_node(
    node: Node, sockets: Sequence[socket.socket], setting: Setting, launcher: Connection
) -> None:
    """When asked, do the node's work and report its results. Asked again, report its counts."""
    port = Port(node.number, sockets, setting, is_router=node.is_router)
    launcher.send(NodeReport())
    _wait_until_asked(launcher)
    threading.Thread(target=_report_counts, args=(port, launcher), daemon=True).start()
    # A `print` left in a student's function would come from every worker in every step.
    with open(os.devnull, "w", encoding="utf-8") as nowhere, redirect_stdout(nowhere):
        finished = node.role(port, setting)
    launcher.send(finished.report)
    while True:  # its last acknowledgement may have been lost
        finished.handle_packet()


def _report_counts(port: Port, launcher: Connection) -> None:
    while True:
        _wait_until_asked(launcher)
        # Each is copied first, since the node's main thread may still be counting.
        bytes_with = {str(neighbour): count for neighbour, count in dict(port.bytes_with).items()}
        bytes_to = {str(neighbour): count for neighbour, count in dict(port.bytes_to).items()}
        events = dict(port.events)
        launcher.send(NodeReport(bytes_with=bytes_with, bytes_to=bytes_to, events=events))


def _wait_until_asked(launcher: Connection) -> None:
    """Wait for the launcher's next request, and end this process if the launcher ends first."""
    parent = multiprocessing.parent_process()
    assert parent
    with suppress(EOFError, ConnectionError):
        if parent.sentinel not in wait([launcher, parent.sentinel]):
            launcher.recv()
            return
    os._exit(1)
