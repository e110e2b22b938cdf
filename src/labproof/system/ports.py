"""TCP ports on loopback."""

import socket
from contextlib import ExitStack


def free_ports(count: int) -> list[int]:
    """Return this many different ports that nothing listens on."""
    ports = []
    # Each stays bound until all are found, or the system could offer the same one twice.
    with ExitStack() as held:
        for _ in range(count):
            probe = held.enter_context(socket.create_server(("127.0.0.1", 0)))
            _host, port = probe.getsockname()
            ports.append(port)
    return ports


def free_port() -> int:
    """Return a port that nothing listens on."""
    return free_ports(1)[0]


def listens(port: int) -> bool:
    """Return whether a server accepts connections on this port."""
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
