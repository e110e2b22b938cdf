"""What makes calls quick must not change what a test sees."""

import hashlib
import socket
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from labproof.autograde.crossing import encoding, wire
from labproof.autograde.crossing.kernel_side import KernelPeer
from labproof.autograde.crossing.snapshots import snapshot_of
from labproof.autograde.crossing.wire import Uncrossable
from labproof.autograde.judge.code import TYPE_OF, InstructorsCode, compiled_module
from labproof.autograde.judge.link import Link
from labproof.autograde.judge.namespace import Namespace
from labproof.lesson.generated import generated_arguments

NOTHING = ["tuple", None]


@contextmanager
def judge_of(answer, **variables):
    """Yield a link to a kernel that has run this code, and a function that runs a test."""
    exec(answer, variables)
    code = InstructorsCode()
    link, kernel = Link(code), KernelPeer(variables)
    link.exchange.is_trial = True
    namespace = Namespace(link, code, {})
    namespace.is_testing = True
    namespace.read_by_answers = ["f"]
    link.connection, kernel.connection = socket.socketpair()
    with link.connection as ours, kernel.connection:
        thread = threading.Thread(target=kernel.answer_until_hangup)
        thread.start()
        try:
            yield link, lambda test: eval(test, namespace)
        finally:
            ours.shutdown(socket.SHUT_RDWR)
            thread.join()


REBINDING = """
def f():
    return "old"

def rebind(then=lambda: None):
    global f
    f = lambda: "new"
    return then()

def rebind_and_give_too_much():
    return rebind(lambda: __import__("numpy").broadcast_to(0.0, 2**26))

def remove():
    global f
    del f
"""


def test_a_function_is_fetched_once_for_many_calls():
    with judge_of(REBINDING) as (link, run):
        assert run("[f() for _ in range(10)]") == ["old"] * 10
    assert link.exchange.calls == 11


@pytest.mark.parametrize(
    "test", ["f(), (rebind(), f())[1]", "f(), rebind(lambda: f())", "f(), rebind() or f() and f()"]
)
def test_a_function_that_the_answer_replaces_is_fetched_again(test):
    with judge_of(REBINDING) as (_, run):
        assert run(test) == ("old", "new")


def test_a_function_is_fetched_again_after_an_answer_that_could_not_cross():
    with judge_of(REBINDING) as (_, run):
        assert run("f()") == "old"
        with pytest.raises(Uncrossable):
            run("rebind_and_give_too_much()")
        assert run("f()") == "new"


def test_a_function_that_the_answer_removes_is_gone():
    with judge_of(REBINDING) as (_, run), pytest.raises(NameError):
        run("f(), remove(), f")


def test_a_function_that_the_test_replaces_is_fetched_again():
    with judge_of(REBINDING) as (link, run):
        assert run("f()") == "old"
        link.notes.append(("run", "f = 7"))
        link.turns += 1
        assert run("f") == 7


def record():
    return np.zeros(1, [("a", "i4")])[0]


@pytest.mark.parametrize(
    ("value", "change"),
    [
        ([1], "value[0] = 1.0"),
        ([0.0], "value[0] = -0.0"),
        ([1], "value.append(1)"),
        ([1, 1], "value.pop()"),
        ([(0, [1])], "value[0][1][0] = 2"),
        ({"a": 1}, "value['b'] = value.pop('a')"),
        ({"a": {"b": 1}}, "value['a']['b'] = True"),
        ([{1}], "value[0].add(2)"),
        ([np.zeros(2)], "value[0][1] = 1"),
        ([record()], "value[0]['a'] = 1"),
        (np.array([[], 0], object), "value[0].append(1)"),
        (np.zeros(4), "value[::2][1] = -0.0"),
        (np.zeros(4), "value.resize((2, 2), refcheck=False)"),
        (np.zeros(4), "value.flags.writeable = False"),
        (np.zeros(20_000), "value[-1] = 1"),
    ],
)
def test_a_snapshot_notices_a_change(value, change):
    snapshot = snapshot_of(value, KernelPeer({}))
    assert not snapshot.differs()
    exec(change, {"value": value})
    assert snapshot.differs()


def test_an_equal_item_in_place_of_another_is_no_change():
    """Or two lists that hold one another would be sent to and fro for ever."""
    value = [float("nan"), float("1.5")]
    snapshot = snapshot_of(value, KernelPeer({}))
    value[:] = [float("nan"), float("1.5")]
    assert not snapshot.differs()


@given(arrays.arrays(arrays.scalar_dtypes(), (2, 3)), st.sampled_from("CF"))
def test_numbers_keep_their_type_their_bytes_and_their_order(array, order):
    array = array.copy(order)
    with judge_of("", values=(array, array[0, 0])) as (_, run):
        copy, number = run("values")
    assert (copy.dtype, copy.strides, copy.tobytes()) == (
        array.dtype,
        array.strides,
        array.tobytes(),
    )
    assert (type(number), number.tobytes()) == (type(array[0, 0]), array[0, 0].tobytes())


@pytest.mark.parametrize(
    ("node", "reason"),
    [
        ([encoding.ARRAY, 2, 8, "|O", "C", True, 1], "no type of number"),
        ([encoding.ARRAY, 2, 8, "<f8,O", "C", True, 1], "no type of number"),
        ([encoding.NUMBER, None, 8, "|O8"], "no type of number"),
        ([encoding.ARRAY, 2, 0, "<f8", "C", True, 10**12, 0], "too large"),
        ([encoding.ARRAY, 2, 8, "<f8", "C", True, -1], "too large"),
        ([encoding.ARRAY, 2, 8, "<f8", "C", True, 2], "cannot reshape"),
        ([encoding.ARRAY, 2, 16, "<f8", "C", True, 2], "too few bytes"),
        ([encoding.NUMBER, None, 8, "<f4"], "too many values"),
        (["numpy.ma:MaskedArray", 2, 1, 1, 0], "could not be rebuilt"),
    ],
)
def test_numbers_that_are_not_well_formed_are_refused(node, reason):
    link = Link(InstructorsCode())
    link.connection, kernels = socket.socketpair()
    with link.connection, kernels:
        wire.send(kernels, ["value", False, [], [NOTHING, NOTHING, node]], [bytes(8)])
        with pytest.raises(Uncrossable, match=reason):
            link.ask("fetch", "value")


@pytest.mark.parametrize("value", [["a", "b"], np.zeros(1), np.float64(0)])
def test_texts_and_bytes_count_as_the_students_input(value):
    with judge_of("", value=value) as (link, run):
        run("value")
    assert link.texts_received == 1


@pytest.mark.parametrize("question", ["type(1)", "type\\\n(1)", "(1).__class__"])
def test_a_modules_question_about_a_type_goes_to_the_judge(question):
    variables = {TYPE_OF: lambda value: f"asked of {value}"}
    exec(compiled_module(f"found = {question}", "checks.py"), variables)
    assert variables["found"] == "asked of 1"


@given(st.text())
def test_a_seed_gives_the_cases_that_it_always_gave(seed):
    digest = hashlib.sha256(seed.encode(errors="replace")).digest()
    wanted = np.random.default_rng(list(digest)).random()
    assert generated_arguments(lambda rng, _: rng.random(), seed, 1) == (wanted,)
