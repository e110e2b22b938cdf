"""The sandbox's filter of system calls, and what happens on a machine that cannot have it."""

import errno
import json
import os
import re
import sys
from pathlib import Path

import pytest

from labproof.autograde.kernels.pool import sandbox_problems
from labproof.autograde.sandbox import call_filter, calls
from support.commands import lacking, program, shell
from support.courses import Course, answer, check

MACHINE = os.uname().machine
CELLS = [answer("code", "x = 1"), check("test", "assert x == 1", 1)]
HEADERS = {
    "x86_64": ["x86_64-linux-gnu/asm/unistd_64.h", "asm/unistd_64.h"],
    "aarch64": ["asm-generic/unistd.h"],
}


def numbers_here(table):
    return {
        name: getattr(call, MACHINE) for name, call in table.items() if getattr(call, MACHINE, None)
    }


NUMBERS = numbers_here(calls.SHUT)

PREAMBLE = f"""
import ctypes, json, os, socket, subprocess, sys
libc = ctypes.CDLL(None, use_errno=True)
NUMBERS = {NUMBERS}
KEYCTL_JOIN_SESSION_KEYRING, KEYCTL_READ, SESSION_KEYRING = 1, 11, ctypes.c_long(-3)
"""
# The keyring is a new one, which ends with the command.
WITH_A_KEY = f"""{PREAMBLE}
assert libc.syscall(NUMBERS["keyctl"], KEYCTL_JOIN_SESSION_KEYRING, None) > 0
key = libc.syscall(NUMBERS["add_key"], b"user", b"made-by-a-test", b"secret", 6, SESSION_KEYRING)
assert key > 0
os.execvpe(sys.argv[1], sys.argv[1:], os.environ | {{"TEST_KEY": str(key)}})
"""
READS_THE_KEY = f"""{PREAMBLE}
content = ctypes.create_string_buffer(16)
libc.syscall(NUMBERS["keyctl"], KEYCTL_READ, int(os.environ["TEST_KEY"]), content, 16)
print(json.dumps([content.value.decode(), "made-by-a-test" in open("/proc/keys").read()]))
"""
# As an address, a descriptor, a process, a command or flags, -1 is invalid, so no call can act.
MAKES_CALLS = f"""{PREAMBLE}
def error_of(number, first=-1):
    ctypes.set_errno(0)
    libc.syscall(*map(ctypes.c_long, [number, first, -1, -1, -1, -1, -1]))
    return ctypes.get_errno()

errors = {{name: error_of(number) for name, number in NUMBERS.items()}}
errors["cachestat"] = error_of(451)
for name, number in {numbers_here(calls.MAKING_SOCKETS)}.items():
    errors[name] = error_of(number, first=socket.AF_VSOCK)
print(json.dumps(errors))
"""
# The call is getpid, in the way of a 32-bit program.
I386_PROGRAM = r"""
#include <stdio.h>
int main(void) {
    int result = 20;
    __asm__ volatile("int $0x80" : "+a"(result) : : "r8", "r9", "r10", "r11");
    printf("%d", result);
}
"""
MAKES_AN_I386_CALL = f"""
open("old.c", "w").write({I386_PROGRAM!r})
!gcc old.c -o old && ./old
"""
ORDINARY = """
import concurrent.futures, ctypes, multiprocessing, socket
import numpy
with concurrent.futures.ThreadPoolExecutor() as threads:
    assert threads.submit(abs, -1).result() == 1
with multiprocessing.get_context("spawn").Pool(1) as pool:
    assert pool.map(abs, [-1]) == [1]
assert (numpy.ones((8, 8)) @ numpy.ones((8, 8))).sum() == 512
assert "lo" in dict(socket.if_nameindex()).values()
text = ctypes.create_string_buffer(b"mine")
with open("/proc/self/mem", "rb", buffering=0) as memory:
    memory.seek(ctypes.addressof(text))
    assert memory.read(4) == b"mine"
x = 1
"""
IN_A_NEW_PROGRAM = f"""
import subprocess, sys
print(subprocess.check_output([sys.executable, "-c", {READS_THE_KEY!r}], text=True))
"""
PRINTS_ITS_STATUS = "print(open('/proc/self/status').read())"


@pytest.fixture(scope="module")
def filtering():
    problems = sandbox_problems()
    if problem := problems.isolation or problems.call_filter:
        lacking(f"a filtered sandbox, but {problem}")


def graded_with_a_key(root, answers, config="", wrapper=()):
    config += "\nc.LabProof.environment = ['TEST_KEY']\nc.LabProof.check_source = False"
    course = Course.make(root, CELLS, config)
    for student, code in answers.items():
        course.submit(student, course.handout(code=code))
    command = [sys.executable, "-c", WITH_A_KEY, *wrapper, "nbgrader", "autograde", "ps"]
    course.log = shell(*command, cwd=root).stderr
    return course


def reply(course, student):
    return json.loads(course.printed(student, "code"))


@pytest.fixture(scope="module")
def filtered(filtering, tmp_path_factory):
    answers = {
        "ordinary": ORDINARY,
        "key": READS_THE_KEY,
        "program": IN_A_NEW_PROGRAM,
        "calls": MAKES_CALLS,
        "i386": MAKES_AN_I386_CALL,
        "status": PRINTS_ITS_STATUS,
    }
    return graded_with_a_key(tmp_path_factory.mktemp("filtered"), answers)


@pytest.fixture(scope="module")
def isolation_off(filtering, tmp_path_factory):
    answers = {"key": READS_THE_KEY, "program": IN_A_NEW_PROGRAM, "i386": MAKES_AN_I386_CALL}
    config = "c.LabProof.isolation = 'off'"
    return graded_with_a_key(tmp_path_factory.mktemp("off"), answers, config)


@pytest.fixture(scope="module")
def other_architecture(filtering, tmp_path_factory):
    """A sandbox without the filter: under linux32, uname gives a 32-bit machine's name."""
    answers = {"calls": MAKES_CALLS, "status": PRINTS_ITS_STATUS}
    root = tmp_path_factory.mktemp("other")
    return graded_with_a_key(root, answers, wrapper=[program("linux32")])


@pytest.mark.parametrize("student", ["key", "program"])
def test_a_key_can_be_neither_read_nor_listed(filtered, isolation_off, student):
    assert reply(isolation_off, student) == ["secret", True]
    assert reply(filtered, student) == ["", False]


def test_each_shut_call_fails_with_its_error(filtered):
    assert reply(filtered, "calls") == {
        **dict.fromkeys(NUMBERS, errno.EPERM),
        **dict.fromkeys(calls.MAKING_SOCKETS, errno.EAFNOSUPPORT),
        "cachestat": errno.ENOSYS,
    }


def test_without_the_filter_linux_looks_at_the_arguments(other_architecture):
    errors = reply(other_architecture, "calls")
    assert errors["ptrace"] == errno.ESRCH
    assert errors["setns"] == errno.EBADF
    assert errors["socket"] == errors["socketpair"] == errno.EINVAL


def test_a_32_bit_call_is_no_way_round(filtered, isolation_off):
    program("gcc")
    if not isolation_off.printed("i386", "code").isdigit():
        pytest.skip("this machine makes no i386 calls")
    assert reply(filtered, "i386") == -errno.ENOSYS


def test_ordinary_code_works_and_nothing_is_warned_of(filtered):
    assert filtered.rows()["ordinary"] == {"test": 1}, filtered.printed("ordinary", "code")
    assert "NOT" not in filtered.log


def test_the_filter_does_not_stand_in_for_giving_up_capabilities(filtered):
    assert re.search(r"CapEff:\s+0+\n", filtered.printed("status", "code"))


def test_another_architecture_warns_and_keeps_the_namespaces(other_architecture):
    assert "NOT filtered, because the filter is only for" in other_architecture.log
    assert re.search(r"PPid:\s+1\n", other_architecture.printed("status", "code"))


def test_the_probe_tells_a_kernel_without_seccomp_from_one_without_namespaces(filtering, tmp_path):
    # Linux answers a mode that it does not know as it does when it was built without filters.
    code = (
        "import sys; from labproof.autograde.sandbox import linux, probe\n"
        "linux._SECCOMP_MODE_FILTER = 99; probe.main(sys.argv[1])"
    )
    assert "does not allow seccomp" in shell(sys.executable, "-c", code, tmp_path).stdout


# Every machine has the generic header, which aarch64 uses, but only x86-64 has its own.
@pytest.mark.parametrize("machine", sorted({"aarch64", MACHINE} & set(HEADERS)))
def test_the_numbers_are_those_in_the_headers(machine):
    paths = [Path("/usr/include", name) for name in HEADERS[machine]]
    header = next((path for path in paths if path.exists()), None)
    if header is None:
        lacking(f"Linux's headers for {machine}")
    defined = dict(re.findall(r"#define __NR_(\w+)\s+(\d+)", header.read_text()))
    ours = {name: getattr(n, machine) for name, n in (calls.SHUT | calls.MAKING_SOCKETS).items()}
    assert ours == {name: int(defined[name]) if name in defined else None for name in ours}


def test_the_architectures_are_those_in_the_headers():
    checks = [
        f'_Static_assert(AUDIT_ARCH_{machine.upper()} == {number}, "{machine}");'
        for machine, number in call_filter.ARCHITECTURES.items()
    ]
    Path("check.c").write_text("\n".join(["#include <linux/audit.h>", *checks]))
    assert shell(program("gcc"), "-fsyntax-only", "check.c", status=None).stderr == ""
