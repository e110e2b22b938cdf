"""UDP on loopback, slowed and damaged in the processes themselves: students have no root."""

import heapq
import itertools
import math
import random
import select
import socket
import struct
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from labproof.labs.innet.setting import Setting

PAYLOAD = 1024  # bytes in a packet, at most
WINDOW = 8  # packets on their way to one receiver, and slots in the switch
_HEADER = struct.Struct("!I??BB")
_LONGEST_WAIT_SECONDS = 0.5  # select takes no infinite time


@dataclass(frozen=True)
class Packet:
    number: int  # its place among a sender's packets, or the round of a switch's slot
    payload: bytes = b""
    # Between hosts:
    is_acknowledgement: bool = False
    ends_message: bool = False
    # To and from a switch:
    slot: int = 0
    operation: int = 0

    def encode(self) -> bytes:
        header = _HEADER.pack(
            self.number, self.is_acknowledgement, self.ends_message, self.slot, self.operation
        )
        return header + self.payload

    @classmethod
    def decode(cls, data: bytes) -> Self:
        number, is_acknowledgement, ends_message, slot, operation = _HEADER.unpack_from(data)
        return cls(
            number=number,
            payload=data[_HEADER.size :],
            is_acknowledgement=is_acknowledgement,
            ends_message=ends_message,
            slot=slot,
            operation=operation,
        )


@dataclass(frozen=True)
class Arrival:
    sender: int
    packet: Packet


def payloads_of(data: bytes) -> list[bytes]:
    """Cut data into pieces that each fit in a packet."""
    return [data[start : start + PAYLOAD] for start in range(0, len(data), PAYLOAD)]


def timeout_seconds(setting: Setting) -> float:
    """Return how long a node waits for an answer before it sends again."""
    queue_seconds = 4 * WINDOW * setting.workers * PAYLOAD * 8 / (setting.link_mbps * 1e6)
    # Where nothing is lost, a short wait would only mistake a busy machine for loss.
    return queue_seconds + (0.02 if setting.loss else 5.0)


class _Delayed(NamedTuple):
    """A packet that is still on a link. These sort by their time, and then by their order."""

    due: float
    order: int
    neighbour: int
    data: bytes


class Port:
    """One node's socket. A host has one link, and a router has one for each neighbour."""

    def __init__(
        self, node: int, sockets: Sequence[socket.socket], setting: Setting, *, is_router: bool
    ) -> None:
        self.node = node
        self.bytes_with: Counter[int] = Counter()  # each neighbour, both ways
        self.bytes_to: Counter[int] = Counter()
        self.events: Counter[str] = Counter()

        self._socket = sockets[node]
        self._addresses = [each.getsockname() for each in sockets]
        self._nodes = {address: number for number, address in enumerate(self._addresses)}
        self._setting = setting
        self._is_router = is_router
        self._random = random.Random(f"{setting.seed} {node}")
        self._seconds_per_byte = 8 / (setting.link_mbps * 1e6)
        self._busy_until: dict[tuple[str, int | None], float] = defaultdict(float)
        self._order = itertools.count()
        self._leaving: list[_Delayed] = []  # a heap
        self._arriving: list[_Delayed] = []  # a heap
        self.resend_seconds = timeout_seconds(setting)

    def send(self, receiver: int, packet: Packet) -> None:
        """Put a packet on the link, where it may be lost, repeated or delayed."""
        data = packet.encode()
        self.bytes_with[receiver] += len(data)
        self.bytes_to[receiver] += len(data)
        on_time = self._occupy_link("out", receiver, len(data))
        is_lost = self._draw_fault("loss", self._setting.loss)
        is_repeated = self._draw_fault("duplicates", self._setting.duplicates)
        is_delayed = self._draw_fault("reordering", self._setting.reordering)
        late = on_time + self._random.uniform(0.001, 0.01)
        if not is_lost:
            self._delay(self._leaving, late if is_delayed else on_time, receiver, data)
        if is_repeated:
            self._delay(self._leaving, late, receiver, data)

    def receive(self, until: float = math.inf) -> Arrival | None:
        """Return the next packet, or None at the time `until`. Send what is due meanwhile."""
        while True:
            now = time.perf_counter()
            self._send_due(now)
            if self._arriving and self._arriving[0].due <= now:
                arrived = heapq.heappop(self._arriving)
                return Arrival(arrived.neighbour, Packet.decode(arrived.data))
            next_due = [heap[0].due for heap in (self._leaving, self._arriving) if heap]
            wake = min(until, now + _LONGEST_WAIT_SECONDS, *next_due)
            readable, _, _ = select.select([self._socket], [], [], max(wake - now, 0))
            if readable:
                self._read_socket()
            elif now >= until:
                return None

    def flush(self) -> None:
        """Wait until all packets have left. Nothing is sent while the node computes."""
        while self._leaving:
            time.sleep(max(self._leaving[0].due - time.perf_counter(), 0))
            self._send_due(time.perf_counter())

    def _draw_fault(self, name: str, share: float) -> bool:
        """Say whether a packet meets this fault, and count it if so."""
        happens = self._random.random() < share
        if happens:
            self.events[name] += 1
        return happens

    def _delay(self, heap: list[_Delayed], due: float, neighbour: int, data: bytes) -> None:
        heapq.heappush(heap, _Delayed(due, next(self._order), neighbour, data))

    def _read_socket(self) -> None:
        data, address = self._socket.recvfrom(2 * PAYLOAD)
        if address not in self._nodes:  # loopback is open to all users of the machine
            return
        sender = self._nodes[address]
        self.bytes_with[sender] += len(data)
        self._delay(self._arriving, self._occupy_link("in", sender, len(data)), sender, data)

    def _send_due(self, now: float) -> None:
        while self._leaving and self._leaving[0].due <= now:
            leaving = heapq.heappop(self._leaving)
            self._socket.sendto(leaving.data, self._addresses[leaving.neighbour])

    def _occupy_link(self, direction: Literal["in", "out"], neighbour: int, size: int) -> float:
        """Queue `size` bytes behind those on a link, and return the time when they are through."""
        link = (direction, neighbour if self._is_router else None)
        start = max(self._busy_until[link], time.perf_counter())
        self._busy_until[link] = start + size * self._seconds_per_byte
        return self._busy_until[link]
