"""Whole messages, in order, over a port that loses, repeats and reorders packets."""

import time
from collections import defaultdict, deque
from dataclasses import dataclass

from labproof.labs.innet.network import WINDOW, Packet, Port, payloads_of


@dataclass(frozen=True)
class _Unanswered:
    packet: Packet
    resend_at: float


class _Outbox:
    """The packets for one receiver."""

    def __init__(self) -> None:
        self.waiting: deque[Packet] = deque()
        self.unanswered: dict[int, _Unanswered] = {}  # by number
        self._next_number = 0

    def add(self, message: bytes) -> None:
        payloads = payloads_of(message) or [b""]  # an empty message is a packet too
        for count, payload in enumerate(payloads, 1):
            is_last = count == len(payloads)
            self.waiting.append(Packet(self._next_number, payload, ends_message=is_last))
            self._next_number += 1


class _Inbox:
    """Puts the packets of one sender in order, and joins them into messages."""

    def __init__(self) -> None:
        self.messages: deque[bytes] = deque()
        self._next_number = 0
        self._early: dict[int, Packet] = {}  # by number
        self._unfinished = bytearray()

    def add(self, packet: Packet) -> None:
        if packet.number < self._next_number:  # a repeat
            return
        self._early[packet.number] = packet
        while self._next_number in self._early:
            in_order = self._early.pop(self._next_number)
            self._next_number += 1
            self._unfinished += in_order.payload
            if in_order.ends_message:
                self.messages.append(bytes(self._unfinished))
                self._unfinished.clear()


class Messenger:
    """Each packet has a number, and is sent again until that number is acknowledged."""

    def __init__(self, port: Port) -> None:
        self._port = port
        self._outboxes: dict[int, _Outbox] = defaultdict(_Outbox)
        self._inboxes: dict[int, _Inbox] = defaultdict(_Inbox)

    def send(self, receiver: int, message: bytes) -> None:
        """Queue a message. It leaves while this node waits in `receive` or `handle_packet`."""
        self._outboxes[receiver].add(message)

    def receive(self, sender: int) -> bytes:
        """Return the sender's next message.

        It also waits until this node's own messages have arrived, since the node may then compute.
        """
        inbox = self._inboxes[sender]
        while not inbox.messages or self._is_sending():
            self.handle_packet()
        self._port.flush()
        return inbox.messages.popleft()

    def handle_packet(self) -> None:
        """Send what is due, and take one packet if any comes before more is due."""
        arrival = self._port.receive(until=self._send_due())
        if arrival is None:
            return
        sender, packet = arrival.sender, arrival.packet
        if packet.is_acknowledgement:
            self._outboxes[sender].unanswered.pop(packet.number, None)
        else:
            self._port.send(sender, Packet(packet.number, is_acknowledgement=True))
            self._inboxes[sender].add(packet)

    def _is_sending(self) -> bool:
        return any(outbox.waiting or outbox.unanswered for outbox in self._outboxes.values())

    def _send_due(self) -> float:
        """Send overdue packets again and new ones up to the window. Return when to look again."""
        now = time.perf_counter()
        resend_at = now + self._port.resend_seconds
        next_look = resend_at
        for receiver, outbox in self._outboxes.items():
            overdue = [sent.packet for sent in outbox.unanswered.values() if sent.resend_at <= now]
            self._port.events["sent again"] += len(overdue)
            room = min(len(outbox.waiting), WINDOW - len(outbox.unanswered))
            new = [outbox.waiting.popleft() for _ in range(room)]
            for packet in overdue + new:
                self._port.send(receiver, packet)
                outbox.unanswered[packet.number] = _Unanswered(packet, resend_at)
            for sent in outbox.unanswered.values():
                next_look = min(next_look, sent.resend_at)
        return next_look
