"""Building the world that student code sees: a few read-only folders and a little scratch space."""

import errno
import os
import re
from collections.abc import Mapping, Sequence

from labproof.autograde.sandbox import linux

_DEVICES = ("null", "zero", "full", "random", "urandom")
_LINKS = {"fd": "/proc/self/fd", "ptmx": "pts/ptmx"} | {
    name: f"/proc/self/fd/{number}" for number, name in enumerate(("stdin", "stdout", "stderr"))
}
_MAX_FILES = 50_000


def enter_namespaces(scratch: str, size: int) -> None:
    """Leave the network and the other processes behind, and cap `scratch` at `size` bytes.

    The caller, which must have one thread, still sees all files. Its next child is process 1.
    """
    user, group = os.geteuid(), os.getegid()
    linux.unshare(
        linux.NEW_USERS
        | linux.NEW_MOUNTS
        | linux.NEW_PIDS
        | linux.NEW_NETWORK
        | linux.NEW_IPC
        | linux.NEW_HOSTNAME
    )
    _write("/proc/self/setgroups", "deny")
    _write("/proc/self/uid_map", f"{user} {user} 1")
    _write("/proc/self/gid_map", f"{group} {group} 1")
    linux.mount("none", "/", flags=linux.RECURSIVE | linux.PRIVATE)
    limits = f"size={size},nr_inodes={_MAX_FILES}"
    linux.mount("tmpfs", scratch, "tmpfs", linux.NO_SUID | linux.NO_DEVICES, limits)
    linux.start_loopback()


def lock_in(
    root: str, readable: Sequence[str], hidden: Sequence[str], writable: Mapping[str, str]
) -> None:
    """As process 1, trade all files for the given ones, then give up the power to undo that.

    `writable` maps a path inside to a folder outside. The most specific rule for a path wins.
    """
    linux.unshare(linux.NEW_MOUNTS)
    linux.mount("tmpfs", root, "tmpfs")
    _add_system_folders(root)
    rules = [(path, 0, path) for path in readable]
    rules += [(path, 1, "") for path in hidden]
    rules += [(path, 2, folder) for path, folder in writable.items()]
    for path, _, source in sorted(rules):
        if source:
            _bind(source, root + path)
        elif os.path.isdir(root + path):
            linux.mount("tmpfs", root + path, "tmpfs")
        elif os.path.exists(root + path):
            _bind(os.devnull, root + path)
    # A namespace of its own would let student code mount scratch space with no limit.
    _write(f"{root}/proc/sys/user/max_user_namespaces", "0")
    linux.switch_root(root)
    _make_read_only(keep={*writable, "/dev/pts"})
    linux.drop_privileges()


def _add_system_folders(root: str) -> None:
    for name in _DEVICES:
        _bind(f"/dev/{name}", f"{root}/dev/{name}")
    for name, target in _LINKS.items():
        os.symlink(target, f"{root}/dev/{name}")
    os.mkdir(f"{root}/dev/pts")  # IPython runs `!command` on a terminal
    linux.mount("devpts", f"{root}/dev/pts", "devpts", options="newinstance,ptmxmode=666,max=64")
    os.mkdir(f"{root}/proc")
    linux.mount("proc", f"{root}/proc", "proc", linux.NO_SUID | linux.NO_DEVICES | linux.NO_EXEC)


def _bind(source: str, target: str) -> None:
    if os.path.isdir(source):
        os.makedirs(target, exist_ok=True)
    elif not os.path.lexists(target):
        os.makedirs(os.path.dirname(target), exist_ok=True)
        _write(target, "")
    linux.mount(source, target, flags=linux.BIND | linux.RECURSIVE)


def _make_read_only(keep: set[str]) -> None:
    with open("/proc/self/mountinfo", "rb") as table:
        escaped = {line.split()[4] for line in table}
    for name in escaped:
        point = os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda m: bytes([int(m[1], 8)]), name))
        if point in keep:
            continue
        try:
            # These flags were set by someone more privileged, so a remount must repeat them.
            kept = os.statvfs(point).f_flag & (linux.NO_SUID | linux.NO_DEVICES | linux.NO_EXEC)
            linux.mount("none", point, flags=linux.REMOUNT | linux.BIND | linux.READ_ONLY | kept)
        except OSError as error:
            # A mount that a later one covers, or that we cannot reach, is out of reach anyway.
            if error.errno not in (errno.ENOENT, errno.EINVAL, errno.EACCES):
                raise


def _write(path: str, text: str) -> None:
    with open(path, "w") as file:
        file.write(text)
