"""Values between a real judge's link and a real kernel's peer, and messages that no peer would send."""

import collections
import datetime
import decimal
import fractions
import socket
import threading
import tracemalloc
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sympy
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from labproof.autograde.crossing import encoding, wire
from labproof.autograde.crossing.kernel_side import KernelPeer
from labproof.autograde.crossing.kinds import BY_TAG
from labproof.autograde.crossing.stand_ins import is_stand_in
from labproof.autograde.crossing.wire import Hangup, Uncrossable
from labproof.autograde.judge.code import InstructorsCode
from labproof.autograde.judge.link import Link

NOTHING = ["tuple", None]


@contextmanager
def kernel_with(**variables):
    """Yield a function that fetches one of the kernel's variables."""
    link, kernel = Link(InstructorsCode()), KernelPeer(variables)
    link.exchange.is_trial = True
    link.connection, kernel.connection = socket.socketpair()
    with link.connection as ours, kernel.connection:
        thread = threading.Thread(target=kernel.answer_until_hangup)
        thread.start()
        try:
            yield lambda name: link.ask("fetch", name)[1]
        finally:
            ours.shutdown(socket.SHUT_RDWR)
            thread.join()


def crossed(value):
    with kernel_with(value=value) as fetch:
        return fetch("value")


def answered_with(node, raw=b""):
    link = Link(InstructorsCode())
    link.connection, kernels = socket.socketpair()
    with link.connection, kernels:
        message = ["value", False, [], [NOTHING, NOTHING, node]]
        sender = threading.Thread(target=wire.send, args=(kernels, message, [raw]))
        sender.start()
        try:
            return link.ask("fetch", "value")
        finally:
            sender.join()


keys = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.integers(min_value=10**200, max_value=10**201)
    | st.text()
    | st.binary()
    | st.floats()
    | st.complex_numbers()
    | st.fractions()
    | st.decimals(allow_nan=False)
    | st.dates()
    | st.datetimes()
    | st.timedeltas()
)
data = st.recursive(
    keys,
    lambda inner: (
        st.lists(inner)
        | st.lists(inner).map(tuple)
        | st.lists(inner).map(collections.deque)
        | st.dictionaries(keys, inner)
        | st.dictionaries(keys, inner).map(collections.OrderedDict)
    ),
    max_leaves=12,
)


@given(data)
def test_plain_data_comes_back_the_same(value):
    # Hypothesis draws a datetime's `fold`, which changes nothing without a time zone.
    assert repr(crossed(value)) == repr(value).replace(", fold=1", "")


@given(
    arrays.arrays(
        arrays.scalar_dtypes() | arrays.unicode_string_dtypes(),
        arrays.array_shapes(min_dims=0, min_side=0),
    )
)
def test_an_array_comes_back_the_same(array):
    copy = crossed(array)
    assert (copy.dtype, copy.shape, copy.tobytes()) == (array.dtype, array.shape, array.tobytes())
    assert copy.flags.writeable


X = sympy.Symbol("x", positive=True)
DATES = pd.date_range("2027-01-01", periods=2, tz="Europe/Paris")
FRAME = pd.DataFrame(
    {
        "text": ["a", None],
        "whole": pd.array([1, None], dtype="Int64"),
        "kind": pd.Categorical(["x", "y"], ordered=True),
        "when": DATES,
        "mixed": [[1], "b"],
        "bin": pd.cut([1, 5], 2),
    }
)


@pytest.mark.parametrize(
    "value",
    [
        {1, "a"},
        range(2, 9, 3),
        {"a": 1}.items(),
        collections.Counter("aab"),
        collections.defaultdict(list, a=[1]),
        decimal.Decimal("NaN"),
        datetime.datetime(2027, 1, 1, tzinfo=datetime.UTC),
        np.float32(1.5),
        np.str_(""),
        np.array([fractions.Fraction(1, 2), [1]], dtype=object),
        np.array([(1, 2.0)], dtype=[("a", "i4"), ("b", "f8")]),
        np.ma.masked_equal([1, 2], 2),
        scipy.sparse.csr_array(np.eye(2)),
        torch.ones(2, 3, dtype=torch.bfloat16).T,
        torch.tensor(True),
        torch.empty(2, device="meta"),
        torch.nn.Parameter(torch.ones(1)),
        torch.ones(2).shape,
        sympy.sqrt(X) * sympy.pi / 3 + sympy.Function("f")(X).diff(X) + 0.5,
        sympy.Matrix([[X, 1]]),
        sympy.Eq(X, sympy.Integral(X, (X, 0, sympy.oo))),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_librarys_value_crosses_as_a_copy(value):
    copy = crossed(value)
    assert (type(copy), repr(copy)) == (type(value), repr(value))
    if isinstance(value, sympy.Basic):
        assert copy == value


@pytest.mark.parametrize(
    "frame", [FRAME, FRAME.set_index(["text", "kind"]), FRAME.set_index(DATES), FRAME[:0], FRAME.T]
)
def test_a_data_frame_crosses_as_a_copy(frame):
    pd.testing.assert_frame_equal(crossed(frame), frame)


def test_a_list_that_holds_itself_crosses():
    loop = [1]
    loop.append(loop)
    copy = crossed(loop)
    assert copy[1] is copy


def test_what_lies_too_deep_stays_in_the_kernel_and_can_still_be_reached():
    deep = [7]
    for _ in range(400):
        deep = [deep]
    with kernel_with(deep=deep) as fetch:
        inner = fetch("deep")
        for _ in range(401):
            inner = inner[0]
    assert inner == 7


def test_a_change_in_place_is_seen_from_either_side():
    kept = []
    with kernel_with(
        keep=kept.append, grow=lambda: kept[0].append(2), size=lambda: len(kept[0])
    ) as fetch:
        items = [1]
        fetch("keep")(items)
        fetch("grow")()
        assert items == [1, 2]
        items.append(3)
        assert fetch("size")() == 3


def test_many_calls_take_no_more_memory_than_a_few():
    def peak_of(calls):
        with kernel_with(make=lambda: (np.zeros(10_000), iter([]))) as fetch:
            make = fetch("make")
            tracemalloc.start()
            for _ in range(calls):
                make()
            _, peak = tracemalloc.get_traced_memory()
            tracemalloc.stop()
        return peak

    assert peak_of(300) < 2 * peak_of(30)


def test_a_value_over_the_limit_is_refused_and_the_next_one_crosses():
    with kernel_with(vast=np.broadcast_to(0.0, 2**26), small=1) as fetch:
        with pytest.raises(Uncrossable, match="too large"):
            fetch("vast")
        assert fetch("small") == 1


@pytest.mark.parametrize(
    "way_in",
    [
        lambda lent: lent.__globals__,
        lambda lent: lent.__code__,
        lambda lent: lent.__closure__,
        lambda lent: lent().gi_frame,
        lambda lent: lent().gi_code,
    ],
)
def test_a_lent_function_does_not_lead_to_the_tests_variables(way_in):
    def generate():
        yield 1

    with kernel_with(pry=way_in) as fetch, pytest.raises((AttributeError, Uncrossable)):
        fetch("pry")(generate)


def test_a_skip_that_an_answer_raises_is_an_error():
    def skip():
        raise __import__("unittest").SkipTest

    with kernel_with(skip=skip) as fetch, pytest.raises(RuntimeError):
        fetch("skip")()


def test_a_stand_in_never_gives_numpy_an_address():
    class Address:
        __array_interface__ = property(
            lambda _: {"shape": (8,), "typestr": "u1", "data": (8, True)}
        )

    with kernel_with(value=Address()) as fetch:
        assert is_stand_in(np.asarray(fetch("value")).item())


def doubling(levels):
    """A few bytes that stand for 2**levels lists."""
    node = ["list", 2 * levels + 2, 0]
    for place in reversed(range(levels)):
        node = ["list", 2 * place + 2, node, ["again", None, place + 1]]
    return node


def array_of(dtype, shape, size, number=6):
    parts = [["numpy:dtype", None, dtype], ["tuple", None, *shape], ["bytes", None, size]]
    return ["numpy:ndarray", number, *parts, "C", True]


def test_the_forged_arrays_below_are_well_formed():
    assert answered_with(array_of("u1", [2], 2), raw=b"N.").tolist() == [78, 46]


def test_bytes_are_never_read_as_pointers():
    assert answered_with(array_of("O", [3], 2), raw=b"N.").tolist() == [b"N.", "C", True]


STR = [encoding.NAMED, None, "builtins:str"]
TENSOR = [["torch:dtype", None, "int8"], ["tuple", None, 2**27], ["torch:device", None, "cpu"]]


@pytest.mark.parametrize(
    ("node", "reason"),
    [
        ([encoding.PICKLED, None, ["bytes", None, 2]], "no such thing as 'pickled'"),
        ([encoding.NAMED, None, "os:system"], "has no class"),
        ([encoding.NAMED, None, "subprocess:Popen"], "has no class"),
        ([encoding.INSTANCE, 2, STR], "no class of the homework"),
        ([encoding.ERROR, None, STR, NOTHING, NOTHING, ""], "no exception"),
        ([encoding.RECORD, None, "x; print(1)", NOTHING], "identifiers"),
        (["SimpleNamespace", 2, "equals", STR], "a class in place of a value"),
        (
            [encoding.RECORD, None, "R", ["tuple", None, "equals"], STR],
            "a class in place of a value",
        ),
        (
            ["numpy.ma:MaskedArray", 2, array_of("u1", [1], 1), array_of("?", [1], 1, number=4), 0],
            "masked",
        ),
        (array_of("u1", [10**12, 0], 0), "too large"),
        (
            ["torch:Tensor", 2, *TENSOR, ["bytes", None, 0], False, True, None],
            "without its numbers",
        ),
        (["sympy:Basic", None, "sympy.core.add:Add", "print(1)"], "only expressions"),
        (["sympy:Basic", None, "subprocess:Popen"], "is not SymPy's"),
        (["sympy:Basic", None, "symbol", "(print(1))"], "no name for a symbol"),
        (["bytes", None, 3], "too few bytes"),
        (
            [
                encoding.VIEW,
                None,
                array_of("u1", [2], 2),
                "u1",
                ["tuple", None, 5],
                0,
                ["tuple", None, 2**62],
            ],
            "reaches outside",
        ),
        ([encoding.VIEW, None, array_of("u1", [2], 2), "O", NOTHING, 0, NOTHING], "pointers"),
        (doubling(40), "too large"),
        ({"a": 1}, "out of place"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_forged_value_is_refused(node, reason):
    with pytest.raises(Uncrossable, match=reason):
        answered_with(node, raw=b"N.")


def test_the_judge_never_lends_what_the_kernel_made():
    """A text of the kernel's choosing, formatted in the judge, could read all that is there."""
    link = Link(InstructorsCode())
    made = ["list", 2, [encoding.SUBCLASS, None, "Text", "str", "{0.__class__}"]]
    link.connection, kernels = socket.socketpair()
    with link.connection, kernels:
        for _ in range(2):
            wire.send(kernels, ["value", False, [], [NOTHING, NOTHING, made]], [])
        (text,) = link.ask("fetch", "value")
        link.ask("fetch", text)
    assert text == "{0.__class__}"
    assert not link.has_lent(text)
    with pytest.raises(Uncrossable):
        link.parts_of_other(text.format)


def test_an_array_that_cannot_be_written_stays_so():
    array = np.zeros(2)
    array.flags.writeable = False
    assert not crossed(array).flags.writeable


def test_a_message_that_claims_to_be_vast_is_not_read():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.sendall(b"\xff" * 8)
        with pytest.raises(Hangup):
            wire.receive(ours)


TAGS = [
    *BY_TAG,
    *(value for name, value in vars(encoding).items() if name.isupper() and isinstance(value, str)),
]
nodes = st.recursive(
    st.none()
    | st.integers(-3, 10**12)
    | st.sampled_from(["", "f8", "a", "builtins:list", "symbol"]),
    lambda inner: st.builds(
        lambda tag, number, parts: [tag, number, *parts],
        st.sampled_from([tag for tag in TAGS if not tag.startswith("jax")]),
        st.none() | st.integers(0, 4),
        st.lists(inner, max_size=4),
    ),
    max_leaves=10,
)


@settings(max_examples=500)
@given(nodes)
def test_any_message_gives_a_value_or_a_refusal_and_takes_little_memory(node):
    tracemalloc.start()
    try:
        answered_with(node, raw=bytes(16))
    except Uncrossable as refusal:
        assert str(refusal).startswith(("got a value", "needs a value"))
    finally:
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak < 50 * 2**20
