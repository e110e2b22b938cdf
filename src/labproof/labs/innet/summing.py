"""Three ways to give every worker the sum, or the maximum, of all workers' integers."""

import time
from enum import IntEnum
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from labproof.labs.innet.fixed_point import Integers
from labproof.labs.innet.messages import Messenger
from labproof.labs.innet.network import PAYLOAD, WINDOW, Packet, Port, payloads_of
from labproof.labs.innet.setting import Setting
from labproof.lesson.exercises.exercise import Function


class Operation(IntEnum):
    SUM = 0
    MAX = 1

    def combine(self, first: Integers, second: Integers) -> Integers:
        return first + second if self is Operation.SUM else np.maximum(first, second)


class AllReduce(Protocol):
    """A worker's side of one of the three ways."""

    def reduce(self, values: Integers, operation: Operation) -> Integers:
        """Give this worker's values, and return those of all workers combined."""

    def handle_packet(self) -> None:
        """Take one packet, after this worker has finished."""


class Slot:
    """Combines one packet from each worker, and then begins the next round."""

    def __init__(self, workers: int) -> None:
        self.round = 0
        # The result of the last round, kept for a worker whose copy of it was lost.
        self.result: Integers = np.zeros(0, np.int32)
        self._workers = workers
        self._counted: set[int] = set()
        self._so_far = self.result

    def take(self, worker: int, round: int, values: Integers, operation: Operation) -> list[int]:
        """Count a packet if it is new, and return the workers to send `result` to."""
        if round == self.round - 1:
            return [worker]
        if round != self.round or worker in self._counted:
            return []
        self._so_far = operation.combine(self._so_far, values) if self._counted else values
        self._counted.add(worker)
        if len(self._counted) < self._workers:
            return []
        self.result = self._so_far
        self._counted = set()
        self.round += 1
        return list(range(self._workers))


class Switch:
    """Combines packets as they pass. It holds a few slots, and never a whole gradient."""

    BYTES_HELD = WINDOW * 2 * PAYLOAD  # a slot has this round's values and the last round's

    def __init__(self, port: Port, setting: Setting) -> None:
        self._port = port
        self._dtype = setting.dtype
        self._slots = [Slot(setting.workers) for _ in range(WINDOW)]

    def handle_packet(self) -> None:
        arrival = self._port.receive()
        if arrival is None:
            return
        packet = arrival.packet
        slot = self._slots[packet.slot]
        values = np.frombuffer(packet.payload, self._dtype)
        for worker in slot.take(arrival.sender, packet.number, values, Operation(packet.operation)):
            self._port.send(worker, Packet(slot.round - 1, slot.result.tobytes(), slot=packet.slot))


class SwitchWorker:
    """Gives `through_switch` its pieces, and turns their numbers into slots and rounds."""

    def __init__(self, port: Port, setting: Setting, through_switch: Function) -> None:
        self._port = port
        self._switch = setting.hub
        self._through_switch = through_switch
        self._first_rounds = [0] * WINDOW  # of each slot, in this all-reduce

    def reduce(self, values: Integers, operation: Operation) -> Integers:
        dtype = values.dtype
        pieces = [np.frombuffer(data, dtype).copy() for data in payloads_of(values.tobytes())]
        count = len(pieces)
        sent: set[int] = set()

        def send(number: int, piece: ArrayLike) -> None:
            if number in sent:
                self._port.events["sent again"] += 1
            sent.add(number)
            turn, slot = divmod(int(number), WINDOW)
            payload = np.asarray(piece, dtype).tobytes()
            packet = Packet(
                self._first_rounds[slot] + turn, payload, slot=slot, operation=operation
            )
            self._port.send(self._switch, packet)

        def recv() -> tuple[int, Integers] | None:
            until = time.perf_counter() + self._port.resend_seconds
            while arrival := self._port.receive(until):
                packet = arrival.packet
                turn = packet.number - self._first_rounds[packet.slot]
                if turn >= 0:  # or else it repeats an answer of an earlier all-reduce
                    return turn * WINDOW + packet.slot, np.frombuffer(packet.payload, dtype).copy()
            return None

        sums = self._through_switch(pieces, WINDOW, send, recv)
        for number in range(count):
            self._first_rounds[number % WINDOW] += 1
        return np.concatenate(sums).astype(dtype)

    def handle_packet(self) -> None:
        """Only count the packet: the switch needs no acknowledgement."""
        self._port.receive()


class ParameterServer(Messenger):
    """A host like the others, which receives every whole gradient."""

    def __init__(self, port: Port, setting: Setting) -> None:
        super().__init__(port)
        self.bytes_held = 0
        self._workers = range(setting.workers)
        self._dtype = setting.dtype

    def serve(self, operation: Operation) -> None:
        """Receive the values of all workers, and send each worker their combination."""
        parts = [np.frombuffer(self.receive(worker), self._dtype) for worker in self._workers]
        self.bytes_held = max(self.bytes_held, sum(part.nbytes for part in parts))
        result, *others = parts
        for part in others:
            result = operation.combine(result, part)
        for worker in self._workers:
            self.send(worker, result.tobytes())


class ServerWorker(Messenger):
    """Sends all its values to the parameter server."""

    def __init__(self, port: Port, setting: Setting) -> None:
        super().__init__(port)
        self._server = setting.hub

    def reduce(self, values: Integers, operation: Operation) -> Integers:
        """The server knows the order of the operations, so that is not sent."""
        self.send(self._server, values.tobytes())
        return np.frombuffer(self.receive(self._server), values.dtype)


class RingWorker(Messenger):
    """Gives `ring_allreduce` its two neighbours."""

    def __init__(self, port: Port, setting: Setting, ring_allreduce: Function) -> None:
        super().__init__(port)
        self._rank = port.node
        self._workers = setting.workers
        self._ring_allreduce = ring_allreduce

    def reduce(self, values: Integers, operation: Operation) -> Integers:
        if operation is Operation.SUM:
            return self._sum(values)
        # The ring only adds. If each worker fills a row of its own, the sum holds every row.
        rows = np.zeros((self._workers, len(values)), values.dtype)
        rows[self._rank] = values
        return np.asarray(self._sum(rows.ravel()).reshape(rows.shape).max(axis=0))

    def _sum(self, values: Integers) -> Integers:
        def send(chunk: ArrayLike) -> None:
            self.send((self._rank + 1) % self._workers, np.asarray(chunk, values.dtype).tobytes())

        def recv() -> Integers:
            message = self.receive((self._rank - 1) % self._workers)
            return np.frombuffer(message, values.dtype).copy()

        total = self._ring_allreduce(self._rank, self._workers, values.copy(), send, recv)
        return np.asarray(total, values.dtype)
