"""Building the world that student code sees: a few read-only folders and a little scratch space."""

import errno
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto

from labproof.autograde.sandbox import call_filter, linux

_DEVICES = ("null", "zero", "full", "random", "urandom")
_DEVICE_LINKS = {
    "fd": "/proc/self/fd",
    "ptmx": "pts/ptmx",
    "stdin": "/proc/self/fd/0",
    "stdout": "/proc/self/fd/1",
    "stderr": "/proc/self/fd/2",
}
# These name the keys of the grader's user, even to code that cannot read them.
_LISTS_OF_KEYS = ("/proc/keys", "/proc/key-users")
_OCTAL_ESCAPE = re.compile(rb"\\(?P<octal>[0-7]{3})")
_MAX_FILES = 50_000
_RESTRICTIONS = linux.NO_SUID | linux.NO_DEVICES | linux.NO_EXEC


class _Access(IntEnum):
    """What student code may do with a path. Of two rules for one path, the later here wins."""

    READABLE = auto()
    HIDDEN = auto()
    WRITABLE = auto()


@dataclass(frozen=True)
class _Rule:
    path: str  # as the code sees it
    access: _Access
    source: str = ""  # what is shown there, unless the path is hidden


def enter_namespaces(scratch: str, size: int) -> None:
    """Leave the network and the other processes behind, and cap `scratch` at `size` bytes.

    The caller, which must have one thread, still sees all files. Its next child is process 1.
    """
    user = os.geteuid()
    group = os.getegid()
    linux.unshare(
        linux.NEW_USERS
        | linux.NEW_MOUNTS
        | linux.NEW_PIDS
        | linux.NEW_NETWORK
        | linux.NEW_IPC
        | linux.NEW_HOSTNAME
    )
    # The user and the group keep their ids, and no other id exists inside.
    _write("/proc/self/setgroups", "deny")
    _write("/proc/self/uid_map", f"{user} {user} 1")
    _write("/proc/self/gid_map", f"{group} {group} 1")
    # No mount made from here on is passed back to the rest of the system.
    linux.mount("none", "/", flags=linux.RECURSIVE | linux.PRIVATE)
    linux.mount(
        "tmpfs",
        scratch,
        kind="tmpfs",
        flags=linux.NO_SUID | linux.NO_DEVICES,
        options=f"size={size},nr_inodes={_MAX_FILES}",
    )
    linux.start_loopback()


def lock_in(
    root: str,
    readable: Sequence[str],
    hidden: Sequence[str],
    writable: Mapping[str, str],
    *,
    filtered: bool = True,
    gpu: bool = False,
) -> None:
    """As process 1, trade all files for the given ones, then give up the power to undo that.

    The new file system is put together in the empty folder `root`. `writable` maps a path inside
    to a folder outside. The most specific rule for a path wins. The filter of system calls comes
    last, so all else is in place if this raises `FilterUnavailable`.
    """
    linux.unshare(linux.NEW_MOUNTS)
    linux.mount("tmpfs", root, kind="tmpfs")
    _add_system_folders(root)
    for rule in _rules_in_mount_order(readable, [*hidden, *_LISTS_OF_KEYS], writable):
        if rule.access is _Access.HIDDEN:
            _cover(root + rule.path)
        else:
            _bind(rule.source, root + rule.path)
    # A namespace of its own would let student code mount scratch space with no limit.
    _write(f"{root}/proc/sys/user/max_user_namespaces", "0")
    linux.switch_root(root)
    stay_writable = {*writable, "/dev/pts"}
    if gpu:
        # CUDA names its threads by writing to /proc/self/task, and does not start if it cannot.
        _mount_machine_wide_proc_apart()
        stay_writable.add("/proc")
    _make_read_only(except_for=stay_writable)
    linux.drop_privileges()
    if filtered:
        call_filter.install()


def _rules_in_mount_order(
    readable: Sequence[str], hidden: Sequence[str], writable: Mapping[str, str]
) -> list[_Rule]:
    """Put each folder before what lies inside it, since a later mount covers an earlier one."""
    rules = [_Rule(path, _Access.READABLE, source=path) for path in readable]
    rules += [_Rule(path, _Access.HIDDEN) for path in hidden]
    rules += [_Rule(path, _Access.WRITABLE, source=folder) for path, folder in writable.items()]
    return sorted(rules, key=lambda rule: (rule.path, rule.access))


def _add_system_folders(root: str) -> None:
    """Make a /dev with only harmless devices, and a /proc with only the sandbox's processes."""
    for name in _DEVICES:
        _bind(f"/dev/{name}", f"{root}/dev/{name}")
    for name, target in _DEVICE_LINKS.items():
        os.symlink(target, f"{root}/dev/{name}")

    terminals = f"{root}/dev/pts"  # IPython runs `!command` on a terminal
    os.mkdir(terminals)
    linux.mount("devpts", terminals, kind="devpts", options="newinstance,ptmxmode=666,max=64")

    os.mkdir(f"{root}/proc")
    linux.mount("proc", f"{root}/proc", kind="proc", flags=_RESTRICTIONS)


def _mount_machine_wide_proc_apart() -> None:
    """Make a mount of each part of /proc that is no process's, so that it can be read-only alone.

    Root needs no capability to write to /proc/sys, which would lead out of the sandbox.
    """
    for entry in list(os.scandir("/proc")):
        if not entry.name.isdigit() and not entry.is_symlink():
            _bind(entry.path, entry.path)


def _bind(source: str, target: str) -> None:
    """Show the file or folder `source` at `target`, which is made if it is not there."""
    if os.path.isdir(source):
        os.makedirs(target, exist_ok=True)
    elif not os.path.lexists(target):
        os.makedirs(os.path.dirname(target), exist_ok=True)
        _write(target, "")
    linux.mount(source, target, flags=linux.BIND | linux.RECURSIVE)


def _cover(target: str) -> None:
    """Make a folder or a file look empty. A path that no rule has shown needs nothing."""
    if os.path.isdir(target):
        linux.mount("tmpfs", target, kind="tmpfs")
    elif os.path.exists(target):
        _bind(os.devnull, target)


def _make_read_only(except_for: set[str]) -> None:
    read_only = linux.REMOUNT | linux.BIND | linux.READ_ONLY
    for point in _mount_points() - except_for:
        try:
            # These flags were set by someone more privileged, so a remount must repeat them.
            restrictions = os.statvfs(point).f_flag & _RESTRICTIONS
            linux.mount("none", point, flags=read_only | restrictions)
        except OSError as error:
            # A mount that a later one covers, or that we cannot reach, is out of reach anyway.
            if error.errno not in (errno.ENOENT, errno.EINVAL, errno.EACCES):
                raise


def _mount_points() -> set[str]:
    mount_point_column = 4  # see proc_pid_mountinfo(5)
    with open("/proc/self/mountinfo", "rb") as table:
        return {_unescape(line.split()[mount_point_column]) for line in table}


def _unescape(path: bytes) -> str:
    r"""Decode a path from the table of mounts, which writes a space, for example, as \040."""

    def character(escape: re.Match[bytes]) -> bytes:
        return bytes([int(escape["octal"], 8)])

    return os.fsdecode(_OCTAL_ESCAPE.sub(character, path))


def _write(path: str, text: str) -> None:
    with open(path, "w") as file:
        file.write(text)
