"""No input may crash or hang a reader."""

import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from labproof.labs import setup
from labproof.proof.evidence import read_path
from labproof.proof.judge import judge
from support import groq_logs as logs
from support.archives import tarred, zipped
from support.commands import labproof
from support.proofs import setup_proof, write_file

PROOF = setup_proof("al10")
OTHER_TOOLS = "srun: job 1\neval time = 1.0 tokens per second"
TEXT = (PROOF + logs.run(2003.81) + logs.ERROR + OTHER_TOOLS).encode()
CELL = {"source": PROOF, "attachments": {"a": {"image/png": "AAAA"}}}
NOTEBOOK = json.dumps({"cells": [CELL]}).encode()
PAGE = b"<!DOCTYPE html><!-- a --><![CDATA[b]]><p class='c'>&#100;&amp;<br/><script>e</script>"


def tiny_picture(kind):
    out = io.BytesIO()
    Image.new("RGB", (40, 20), "white").save(out, kind)
    return out.getvalue()


def assert_read_and_not_accepted(data, name="fuzz"):
    path = write_file(name, data)
    assert not judge(read_path(path), setup.LAB.expected_of("someone else")).accepted
    assert labproof("inspect", path).exit_code in (0, 2)


@st.composite
def damaged(draw, originals):
    """One of the originals, with a few bytes changed, added or lost."""
    data = bytearray(draw(st.sampled_from(originals)))
    for _ in range(draw(st.integers(1, 6))):
        place = draw(st.integers(0, len(data)))
        data[place : place + draw(st.integers(0, 4))] = draw(st.binary(max_size=4))
    return bytes(data)


@settings(max_examples=400)
@given(
    st.binary()
    | damaged([TEXT, NOTEBOOK, zipped({"a": TEXT}), tarred({"a": TEXT}), tarred({"a": TEXT}, "w")])
)
def test_no_bytes_crash_a_reader(data):
    assert_read_and_not_accepted(data)


@settings(max_examples=25)
@given(damaged([tiny_picture(kind) for kind in ("PNG", "JPEG", "PDF")]))
def test_no_bytes_crash_a_picture_reader(data):
    assert_read_and_not_accepted(data)


@pytest.mark.parametrize(
    "piece",
    [
        "B ",
        "groq ",
        "| groq | 1.1\n",
        "1.",
        "a@",
        "/a",
        "\x1b[",
        "<",
        "srun: ",
        "eval time =",
        "END LABPROOF",
        'Building "x"\n',
        "Traceback (most recent\n",
        "\u0301\u0323",
    ],
)
def test_no_repetition_hangs_a_reader(piece):
    assert_read_and_not_accepted((logs.build() + piece * 50_000).encode())


@given(damaged([PAGE]))
def test_no_bytes_crash_the_html_reader(data):
    assert_read_and_not_accepted(data, "page.html")
