"""Makes a Python on Linux look like one on Windows, to the code that is under test.

That code is labproof, nbgrader, and whatever is not installed: notebooks, homework files and
`python -c`. Other libraries choose their Unix parts by the real system, so they keep them. The
encoding and the line ends of text files change for all. course/systems.md lists what is left out.
"""

import builtins
import ctypes
import errno
import functools
import importlib
import io
import locale
import multiprocessing
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
from types import ModuleType

ENCODING = "cp1252"
LONGEST_COMMAND_LINE = 32_767
ABSENT = object()

UNIX_MODULES = {"fcntl", "grp", "posix", "pty", "pwd", "resource", "syslog", "termios", "tty"}
UNIX_NAMES = {
    os: """
        chown chroot fchmod fchown fdatasync fork forkpty getegid geteuid getgid getgroups
        getloadavg getpgid getpgrp getsid getuid killpg lockf memfd_create mkfifo nice pipe2 pread
        pwrite register_at_fork sched_getaffinity sched_setaffinity set_blocking setpgid setsid
        statvfs sysconf uname wait wait4 waitid O_CLOEXEC O_DIRECTORY O_NOFOLLOW O_NONBLOCK WNOHANG
    """,
    signal: """
        alarm pause pthread_kill pthread_sigmask setitimer SIGALRM SIGCHLD SIGCONT SIGHUP SIGKILL
        SIGPIPE SIGQUIT SIGSTOP SIGUSR1 SIGUSR2
    """,
    select: "epoll poll POLLHUP POLLIN",
    socket: "recv_fds send_fds AF_UNIX",
}

_STANDARD_LIBRARY = (os.path.dirname(os.__file__), "<frozen ")
_INSTALLED = (os.path.join(sys.prefix, ""), *_STANDARD_LIBRARY)


def is_under_test(frame):
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    if package in ("labproof", "nbgrader"):
        return True
    return package != __name__ and not frame.f_code.co_filename.startswith(_INSTALLED)


def is_called_by_code_under_test():
    """Look at the nearest caller outside the standard library, as `Path.symlink_to` only relays."""
    frame = sys._getframe(1)
    while frame and _only_relays(frame):
        frame = frame.f_back
    return frame is not None and is_under_test(frame)


def _only_relays(frame):
    file = frame.f_code.co_filename
    return file == __file__ or (file.startswith(_STANDARD_LIBRARY) and "site-packages" not in file)


def disguise(module, values):
    """Have the code under test see these values of a module's names. All other code sees no change."""

    def attribute(name, value):
        def get(_module):
            seen = value if is_under_test(sys._getframe(1)) else vars(module).get(name, ABSENT)
            if seen is ABSENT:
                raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
            return seen

        return property(get, lambda _module, new: vars(module).update({name: new}))

    members = {name: attribute(name, value) for name, value in values.items()}
    # importlib makes each new module as `type(sys)(name)`.
    members["__new__"] = lambda _class, *arguments: ModuleType(*arguments)
    members["__reduce__"] = lambda _module: (importlib.import_module, (module.__name__,))
    module.__class__ = _LikeModuleType("module", (ModuleType,), members)


class _LikeModuleType(type):
    def __instancecheck__(cls, value):
        return isinstance(value, ModuleType)


def guard(owner, name):
    """Have the decorated check see each call that the code under test makes of `owner.name`."""
    real = getattr(owner, name)

    def install(check):
        @functools.wraps(real)
        def guarded(*arguments, **options):
            if is_called_by_code_under_test():
                check(*arguments, **options)
            return real(*arguments, **options)

        setattr(owner, name, guarded)

    return install


@guard(subprocess.Popen, "__init__")
def _(_process, args, *_more, preexec_fn=None, pass_fds=(), shell=False, **_options):
    if preexec_fn or pass_fds:
        raise ValueError("preexec_fn and pass_fds are not supported on Windows")
    words = [args] if isinstance(args, str | os.PathLike) else args
    if shell or os.fsdecode(words[0]).startswith(("/bin/", "/usr/bin/env")):
        raise FileNotFoundError(errno.ENOENT, "Windows has no such program", words[0])
    if len(subprocess.list2cmdline(words)) >= LONGEST_COMMAND_LINE:
        raise FileNotFoundError(errno.ENOENT, "The filename or extension is too long")


@guard(subprocess.Popen, "send_signal")
def _(_process, number):
    if number not in (signal.SIGTERM, signal.SIGKILL):  # which `terminate` and `kill` send here
        raise ValueError(f"Unsupported signal: {number}")


@guard(os, "execv")
def _(*_arguments):
    raise OSError("Windows cannot replace a process: it would start another and end this one")


@guard(os, "symlink")
def _(*_arguments, **_options):
    raise OSError(errno.EINVAL, "A required privilege is not held by the client")


@guard(os, "rename")
def _(_source, target, **_options):
    if os.path.lexists(target):
        raise FileExistsError(errno.EEXIST, "Cannot create a file that already exists", target)


@guard(tempfile, "mkdtemp")
def _(suffix=None, prefix=None, dir=None):
    if str(dir) == "/tmp":
        raise FileNotFoundError(errno.ENOENT, "Windows has no such folder", dir)


@guard(multiprocessing, "get_context")
def _(method=None):
    if method not in (None, "spawn"):
        raise ValueError(f"cannot find context for {method!r}")


@guard(ctypes.CDLL, "__init__")
def _(_library, name, *_arguments, **_options):
    if name is None:
        raise TypeError("Windows has no library for the program itself")


def _import(real, name, globals=None, locals=None, fromlist=(), level=0):
    if level == 0 and name in UNIX_MODULES and is_under_test(sys._getframe(1)):
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)
    return real(name, globals, locals, fromlist, level)


def _open(
    real, file, mode="r", buffering=-1, encoding=None, errors=None, newline=None, *more, **options
):
    if "b" not in mode:
        if encoding in (None, "locale") and not sys.flags.utf8_mode:
            encoding = ENCODING
        if newline is None and "r" not in mode and "+" not in mode:
            newline = "\r\n"
    return real(file, mode, buffering, encoding, errors, newline, *more, **options)


# A partial, like the built-in function that it replaces, does not become a method in a class.
builtins.__import__ = functools.partial(_import, builtins.__import__)
builtins.open = io.open = functools.update_wrapper(functools.partial(_open, io.open), io.open)
locale.getencoding = lambda: ENCODING
if not sys.flags.utf8_mode and not os.environ.get("PYTHONIOENCODING"):
    locale.getpreferredencoding = lambda do_setlocale=True: ENCODING
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if stream and not stream.isatty():
            stream.reconfigure(encoding=ENCODING, errors=stream.errors)

for unix_module, names in UNIX_NAMES.items():
    other_values = {"name": "nt"} if unix_module is os else {}
    disguise(unix_module, dict.fromkeys(names.split(), ABSENT) | other_values)
disguise(sys, {"platform": "win32"})
