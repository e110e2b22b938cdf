"""The seccomp filter: a small BPF program that Linux runs before each system call.

A shut call fails with an error and does not kill, so a library that tries one can fall back.
"""

import errno
import os
import socket
import struct
import sys
from collections.abc import Iterable, Mapping

from labproof.autograde.sandbox import calls, linux

# AUDIT_ARCH_X86_64 and AUDIT_ARCH_AARCH64, by the names that uname gives.
ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}

# Not AF_VSOCK, for one, which leads from a virtual machine to its host past any network namespace.
_OPEN_FAMILIES = ("AF_UNIX", "AF_INET", "AF_INET6", "AF_NETLINK")

# Where `struct seccomp_data` has each field.
_CALL_NUMBER = 0
_ARCHITECTURE = 4
_FIRST_ARGUMENT = 16  # its lower half, which is all of an `int`

# The operations of classic BPF.
_LOAD = 0x20  # BPF_LD | BPF_W | BPF_ABS
_JUMP_IF_EQUAL = 0x15  # BPF_JMP | BPF_JEQ | BPF_K
_JUMP_IF_GREATER = 0x25  # BPF_JMP | BPF_JGT | BPF_K
_RETURN = 0x06  # BPF_RET | BPF_K

_ALLOW = 0x7FFF0000  # SECCOMP_RET_ALLOW
_FAIL_WITH = 0x50000  # SECCOMP_RET_ERRNO, to which the error's number is added

_Program = list[bytes]


class FilterUnavailable(OSError):
    """This machine cannot filter system calls. The message says why."""


def install() -> None:
    """Filter the calls of this process, which must have one thread, and of all that it starts."""
    machine = os.uname().machine
    if machine not in ARCHITECTURES or sys.maxsize < 2**32:
        raise FilterUnavailable(
            f"the filter is only for 64-bit Python on x86_64 and aarch64 (this is {machine})"
        )
    try:
        linux.add_seccomp_filter(program_for(machine))
    except OSError as error:
        raise FilterUnavailable(f"this system does not allow seccomp filters ({error})") from error


def program_for(machine: str) -> _Program:
    """Return the filter's instructions for one of `ARCHITECTURES`."""
    program = [_instruction(_LOAD, _ARCHITECTURE)]
    # A 64-bit process can make 32-bit calls too, which have other numbers.
    program += _unless_equal(ARCHITECTURES[machine], [_fail(errno.ENOSYS)])

    program.append(_instruction(_LOAD, _CALL_NUMBER))
    # Newer calls look as they do on an older Linux. This also shuts x32's, which start at 2**30.
    program += _if(_JUMP_IF_GREATER, calls.LAST_REVIEWED, [_fail(errno.ENOSYS)])
    for number in _numbers_on(machine, calls.SHUT):
        program += _if(_JUMP_IF_EQUAL, number, [_fail(errno.EPERM)])
    for number in _numbers_on(machine, calls.MAKING_SOCKETS):
        program += _if(_JUMP_IF_EQUAL, number, _allow_only_open_families())
    program.append(_instruction(_RETURN, _ALLOW))
    return program


def _numbers_on(machine: str, table: Mapping[str, calls.Numbers]) -> Iterable[int]:
    numbers = (getattr(call, machine) for call in table.values())
    return (number for number in numbers if number is not None)


def _allow_only_open_families() -> _Program:
    program = [_instruction(_LOAD, _FIRST_ARGUMENT)]
    for family in _OPEN_FAMILIES:  # by name, since macOS imports this module and lacks one
        program += _if(_JUMP_IF_EQUAL, getattr(socket, family), [_instruction(_RETURN, _ALLOW)])
    program.append(_fail(errno.EAFNOSUPPORT))
    return program


def _if(comparison: int, value: int, then: _Program) -> _Program:
    return [_instruction(comparison, value, skip_if_false=len(then)), *then]


def _unless_equal(value: int, then: _Program) -> _Program:
    return [_instruction(_JUMP_IF_EQUAL, value, skip_if_true=len(then)), *then]


def _fail(error_number: int) -> bytes:
    return _instruction(_RETURN, _FAIL_WITH + error_number)


def _instruction(
    operation: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0
) -> bytes:
    return struct.pack("HBBI", operation, skip_if_true, skip_if_false, value)  # struct sock_filter
