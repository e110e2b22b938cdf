"""The system calls that Python 3.11 has no name for. Each raises `OSError` if it fails."""

import ctypes
import os
import socket
import struct
import sys
from collections.abc import Sequence
from contextlib import suppress

# The namespaces of unshare(2).
NEW_MOUNTS = 0x20000  # CLONE_NEWNS
NEW_HOSTNAME = 0x4000000  # CLONE_NEWUTS
NEW_IPC = 0x8000000  # CLONE_NEWIPC
NEW_USERS = 0x10000000  # CLONE_NEWUSER
NEW_PIDS = 0x20000000  # CLONE_NEWPID
NEW_NETWORK = 0x40000000  # CLONE_NEWNET

# The flags of mount(2).
READ_ONLY = 0x1  # MS_RDONLY
NO_SUID = 0x2  # MS_NOSUID
NO_DEVICES = 0x4  # MS_NODEV
NO_EXEC = 0x8  # MS_NOEXEC
REMOUNT = 0x20  # MS_REMOUNT
BIND = 0x1000  # MS_BIND
RECURSIVE = 0x4000  # MS_REC
PRIVATE = 0x40000  # MS_PRIVATE

# These keep the names that they have in the manual pages.
_MADV_COLLAPSE = 25
_MNT_DETACH = 2
_PR_SET_DUMPABLE = 4
_PR_SET_SECCOMP = 22
_PR_CAPBSET_DROP = 24
_PR_SET_CHILD_SUBREAPER = 36
_PR_SET_NO_NEW_PRIVS = 38
_SECCOMP_MODE_FILTER = 2
_LINUX_CAPABILITY_VERSION_3 = 0x20080522
_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1

_libc = ctypes.CDLL(None, use_errno=True) if sys.platform != "win32" else None


def unshare(namespaces: int) -> None:
    """Move this process into new namespaces of the given kinds."""
    _call("unshare", namespaces)


def mount(source: str, target: str, kind: str = "", flags: int = 0, options: str = "") -> None:
    _call(
        "mount",
        os.fsencode(source),
        os.fsencode(target),
        os.fsencode(kind),
        ctypes.c_ulong(flags),
        options.encode(),
    )


def unmount(target: str) -> None:
    """Detach a mount at once, even if it is in use."""
    _call("umount2", os.fsencode(target), _MNT_DETACH)


def switch_root(root: str) -> None:
    """Make `root` the only file system there is. Unlike chroot, this leaves no way back."""
    os.chdir(root)
    _call("pivot_root", b".", b".")
    unmount(".")  # the old root, which pivot_root has stacked on the new one
    os.chdir("/")


def drop_privileges() -> None:
    """Give up every capability, and every way of gaining one by running a program."""
    with open("/proc/sys/kernel/cap_last_cap") as file:
        last_capability = int(file.read())
    for capability in range(last_capability + 1):
        _prctl(_PR_CAPBSET_DROP, capability)
    forbid_gaining_privileges()

    this_process = 0
    header = struct.pack("Ii", _LINUX_CAPABILITY_VERSION_3, this_process)
    empty_sets = bytes(3 * 8)  # effective, permitted and inheritable, of 64 bits each
    _call("capset", header, empty_sets)


def forbid_gaining_privileges() -> None:
    """Make programs such as `su` and `sudo` run with no more rights than this process has."""
    _prctl(_PR_SET_NO_NEW_PRIVS, 1)


def add_seccomp_filter(instructions: Sequence[bytes]) -> None:
    """Put a BPF program in front of this thread's system calls, and its children's, for good."""
    code = ctypes.create_string_buffer(b"".join(instructions))
    program = struct.pack("HP", len(instructions), ctypes.addressof(code))  # struct sock_fprog
    unused = ctypes.c_ulong(0)
    _call("prctl", _PR_SET_SECCOMP, ctypes.c_ulong(_SECCOMP_MODE_FILTER), program, unused, unused)


def forbid_tracing() -> None:
    """Stop other processes of the same user from reading this one's memory and open files."""
    _prctl(_PR_SET_DUMPABLE, 0)


def allow_tracing() -> None:
    """Give this process its own files in /proc back, which a change of user takes away."""
    _prctl(_PR_SET_DUMPABLE, 1)


def adopt_orphans() -> None:
    """Become the parent of any descendant whose own parent ends, so that it can still be found."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def start_loopback() -> None:
    """Bring up 127.0.0.1, which is down in a new network namespace."""
    import fcntl  # which Windows lacks

    request = struct.pack("16sH22x", b"lo", _IFF_UP)  # struct ifreq: name, flags and padding
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SIOCSIFFLAGS, request)


def try_huge_pages(address: int, length: int) -> None:
    """Move this memory to huge pages, if Linux (6.1 or later) has them to spare."""
    with suppress(OSError):
        _call("madvise", ctypes.c_void_p(address), ctypes.c_size_t(length), _MADV_COLLAPSE)


def _prctl(option: int, value: int) -> None:
    unused = ctypes.c_ulong(0)
    _call("prctl", option, ctypes.c_ulong(value), unused, unused, unused)


def _call(name: str, *arguments: object) -> None:
    if getattr(_libc, name)(*arguments) != 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{name}: {os.strerror(number)}")
