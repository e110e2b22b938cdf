"""The system calls that Python 3.11 has no name for."""

import ctypes
import fcntl
import os
import socket
import struct

NEW_MOUNTS, NEW_HOSTNAME, NEW_IPC = 0x20000, 0x4000000, 0x8000000
NEW_USERS, NEW_PIDS, NEW_NETWORK = 0x10000000, 0x20000000, 0x40000000
READ_ONLY, NO_SUID, NO_DEVICES, NO_EXEC = 1, 2, 4, 8
REMOUNT, BIND, RECURSIVE, PRIVATE = 0x20, 0x1000, 0x4000, 0x40000

_SET_PARENT_DEATH_SIGNAL, _SET_DUMPABLE, _DROP_BOUNDING = 1, 4, 24
_SET_SUBREAPER, _SET_NO_NEW_PRIVILEGES = 36, 38
_libc = ctypes.CDLL(None, use_errno=True)


def _call(name: str, *arguments: object) -> None:
    if getattr(_libc, name)(*arguments) != 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{name}: {os.strerror(number)}")


def _prctl(option: int, value: int) -> None:
    _call("prctl", option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def unshare(namespaces: int) -> None:
    _call("unshare", namespaces)


def mount(source: str, target: str, kind: str = "", flags: int = 0, options: str = "") -> None:
    paths = map(os.fsencode, (source, target, kind))
    _call("mount", *paths, ctypes.c_ulong(flags), options.encode())


def unmount(target: str) -> None:
    _call("umount2", os.fsencode(target), 2)  # detach now, even if it is in use


def switch_root(root: str) -> None:
    """Make `root` the only file system there is. Unlike chroot, this leaves no way back."""
    os.chdir(root)
    _call("pivot_root", b".", b".")
    unmount(".")  # the old root, now stacked on the new
    os.chdir("/")


def drop_privileges() -> None:
    with open("/proc/sys/kernel/cap_last_cap") as last:
        for capability in range(int(last.read()) + 1):
            _prctl(_DROP_BOUNDING, capability)
    _prctl(_SET_NO_NEW_PRIVILEGES, 1)
    _call("capset", struct.pack("Ii", 0x20080522, 0), bytes(24))  # version 3, and empty sets


def die_with_parent() -> None:
    _prctl(_SET_PARENT_DEATH_SIGNAL, 9)


def forbid_tracing() -> None:
    _prctl(_SET_DUMPABLE, 0)


def adopt_orphans() -> None:
    _prctl(_SET_SUBREAPER, 1)


def start_loopback() -> None:
    set_interface_flags, up = 0x8914, 1
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, set_interface_flags, struct.pack("16sH22x", b"lo", up))
