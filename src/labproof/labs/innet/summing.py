"""Three ways to give every worker the sum, or the maximum, of all workers' integers."""

import time
from enum import IntEnum
from typing import Protocol

import numpy as np

from labproof.labs.innet.fixed_point import Integers
from labproof.labs.innet.messages import Messenger
from labproof.labs.innet.network import PAYLOAD, WINDOW, Packet, Port, payloads_of
from labproof.labs.innet.setting import Setting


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
    """Sends its values through the switch's slots, a packet at a time in each."""

    def __init__(self, port: Port, setting: Setting) -> None:
        self._port = port
        self._switch = setting.hub
        self._rounds = [0] * WINDOW  # of each slot

    def reduce(self, values: Integers, operation: Operation) -> Integers:
        """Piece n uses slot n % WINDOW, which is free again once its answer has come."""
        pieces = payloads_of(values.tobytes())
        answers: dict[int, bytes] = {}  # by piece
        resend_at: dict[int, float] = {}  # by piece, for those that have no answer yet

        def send(piece: int) -> None:
            slot = piece % WINDOW
            packet = Packet(self._rounds[slot], pieces[piece], slot=slot, operation=operation)
            self._port.send(self._switch, packet)
            resend_at[piece] = time.monotonic() + self._port.resend_seconds

        for piece in range(min(WINDOW, len(pieces))):
            send(piece)
        while resend_at:
            now = time.monotonic()
            for overdue in [piece for piece, deadline in resend_at.items() if deadline <= now]:
                self._port.events["sent again"] += 1
                send(overdue)
            answer = self._receive_answer(until=min(resend_at.values()))
            if answer is None:
                continue
            piece = next(piece for piece in resend_at if piece % WINDOW == answer.slot)
            answers[piece] = answer.payload
            del resend_at[piece]
            self._rounds[answer.slot] += 1
            if piece + WINDOW < len(pieces):
                send(piece + WINDOW)
        return np.frombuffer(b"".join(answers[piece] for piece in sorted(answers)), values.dtype)

    def handle_packet(self) -> None:
        """Only count the packet: the switch needs no acknowledgement."""
        self._port.receive()

    def _receive_answer(self, until: float) -> Packet | None:
        """Return the next packet, unless none comes in time or it repeats an earlier answer."""
        arrival = self._port.receive(until)
        if arrival is None or arrival.packet.number != self._rounds[arrival.packet.slot]:
            return None
        return arrival.packet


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
    """Each piece goes round the ring once to be combined, and once more to be handed out."""

    def __init__(self, port: Port, setting: Setting) -> None:
        super().__init__(port)
        self._place = port.node
        self._workers = setting.workers
        self._next = (port.node + 1) % setting.workers
        self._previous = (port.node - 1) % setting.workers

    def reduce(self, values: Integers, operation: Operation) -> Integers:
        pieces = np.array_split(values, self._workers)
        turns_in_a_lap = self._workers - 1
        for turn in range(2 * turns_in_a_lap):
            outgoing = (self._place - turn) % self._workers
            incoming = (outgoing - 1) % self._workers
            self.send(self._next, pieces[outgoing].tobytes())
            received = np.frombuffer(self.receive(self._previous), values.dtype)
            if turn < turns_in_a_lap:
                pieces[incoming] = operation.combine(pieces[incoming], received)
            else:
                pieces[incoming] = received
        return np.concatenate(pieces)
