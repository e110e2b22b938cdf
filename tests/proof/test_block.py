import textwrap
import unicodedata
from dataclasses import replace

import pytest
import wcwidth
from hypothesis import given
from hypothesis import strategies as st

from labproof.errors import LabproofError
from labproof.proof import block
from labproof.proof.identity import Identity
from labproof.proof.record import Proof
from labproof.proof.scan import MAX_BLOCKS, find_blocks
from labproof.proof.verdict import Outcome, Verdict
from support.sentences import OTHER_SCRIPTS

PROOF = Proof(
    lab="minilm",
    who=Identity("007", "accelerators", "2027-spring"),
    model="sentence-transformers/all-MiniLM-L6-v2",
    revision="1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    inputs={
        "sentence_a": "It's a well-known fact that the quick brown fox jumps over the lazy dog, "
        "and  then does it again after lunch.",
        "sentence_b": "猫が窓辺で寝ている。 Nguyễn đọc sách ở thư viện, trong khi trời mưa rất to.",
        "seq_len": "128",
    },
    drawn="The poet hid 50 bells near the library.",
    backend="cuda bf16",
    host="della-l01g15",
    made="2027-02-01T09:30:00Z",
    measured={"median_ms": "12.345", "max_ms": "22.1", "runs": "5"},
    digest=bytes(range(60, 156)),
    sizes=(5.5, 0.0, 1024.25),
)
TEXT = block.render(PROOF)


def each_line(text, change):
    """Apply `change(number, line)` to each line."""
    return "\n".join(change(number, line) for number, line in enumerate(text.split("\n")))


def quoted(text, prefix="> "):
    return each_line(text, lambda _, line: prefix + line)


def hard_wrapped(text, width):
    lines = []
    for line in text.split("\n"):
        lines += [line[start : start + width] for start in range(0, len(line), width)]
    return "\n".join(lines)


HANDLING = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "quoted": quoted,
    "quoted twice": lambda text: quoted(quoted(text), ">"),
    "commented": lambda text: quoted(text, "# "),
    "indented": lambda text: quoted(text, "\t"),
    "one line": lambda text: text.replace("\n", " "),
    "refilled": lambda text: textwrap.fill(text, 40),
    "quoted then refilled": lambda text: textwrap.fill(quoted(text), 50),
    "narrow terminal": lambda text: hard_wrapped(text, 11),
    "wrapped then quoted": lambda text: quoted(hard_wrapped(text, 37)),
    "padded with NUL": lambda text: text.replace("\n", "\0\n"),
    "double spaced": lambda text: text.replace("\n", "\n\n"),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "smart quotes": lambda text: text.replace(' "', " “").replace('"', "”").replace("'", "’"),
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
    "coloured": lambda text: each_line(text, lambda _, line: f"\x1b[1;32m{line}\x1b[0m"),
    "time stamps": lambda text: each_line(text, lambda n, line: f"[09:30:{n + 5} node3] {line}"),
    "after words": lambda text: f'Here is my "proof": {text} Thanks!',
    "in a long log": lambda text: "step 1 BEGIN\n" * 50_000 + text + "\nEND of job\n" * 50_000,
}


@pytest.mark.parametrize("handling", HANDLING)
def test_a_block_survives(handling):
    assert find_blocks(HANDLING[handling](TEXT)) == [PROOF]


@pytest.mark.parametrize("sentence", [PROOF.inputs["sentence_a"], *OTHER_SCRIPTS])
def test_fits_one_screen_and_is_readable(sentence):
    text = block.render(replace(PROOF, inputs={**PROOF.inputs, "sentence_b": sentence}))
    lines = text.split("\n")
    assert len(lines) <= 25
    assert max(wcwidth.width(line) for line in lines) <= 72
    assert "".join(sentence.split()) in "".join(text.split())


AWKWARD = [*' \n\t"{}>#|`’\u0301\u1100\u1161eL', "{U+41}", "END LABPROOF", "BEGIN LABPROOF 1"]
values = st.text() | st.lists(st.sampled_from(AWKWARD)).map("".join)


row_sizes = st.lists(st.floats(min_value=0, allow_infinity=False, width=32), max_size=4).map(tuple)


@given(values, values, st.binary(max_size=200), row_sizes, st.integers(1, 90))
def test_any_value_comes_back_from_any_wrapping(sentence, student, digest, sizes, width):
    inputs = {"text": sentence}
    proof = replace(PROOF, who=Identity(student), inputs=inputs, digest=digest, sizes=sizes)
    assert find_blocks(quoted(hard_wrapped(block.render(proof), width))) == [proof]


@given(st.integers(0, len(TEXT) - 1), st.sampled_from(["", "A", "x", "7", '"', "AA"]))
def test_a_changed_character_never_gives_another_proof(place, character):
    found = find_blocks(TEXT[:place] + character + TEXT[place + 1 :])
    assert found
    for item in found:
        assert item == PROOF or item.outcome is Outcome.REVIEW


@given(st.lists(st.sampled_from(TEXT.split()) | st.text(max_size=5)).map(" ".join))
def test_shuffled_pieces_are_no_proof(text):
    for item in find_blocks(f"BEGIN LABPROOF 1 {text} END LABPROOF"):
        assert isinstance(item, Verdict)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        pytest.param(TEXT[:300], "without its last line", id="end lost"),
        pytest.param(TEXT[300:], "without its first line", id="start lost"),
        pytest.param(TEXT.replace("fox", "cat"), "checksum does not match", id="input edited"),
        pytest.param(
            TEXT.replace("cuda bf16", "groq fp16"), "checksum does not match", id="backend edited"
        ),
        pytest.param(
            TEXT.replace("LABPROOF 2", "LABPROOF 9"), "upgrade labproof", id="newer format"
        ),
        pytest.param(TEXT.replace("fox", "x" * 200_000), "too long", id="too long"),
        pytest.param(f"{TEXT}\n" * (MAX_BLOCKS + 1), "too many", id="too many"),
    ],
)
def test_damage_is_named_and_left_for_review(text, says):
    (verdict,) = find_blocks(text)
    assert verdict.outcome is Outcome.REVIEW
    assert says in " ".join(verdict.reasons)


def test_as_many_blocks_as_the_limit_are_read():
    assert find_blocks(f"{TEXT}\n" * MAX_BLOCKS) == [PROOF]


def test_a_cut_off_block_does_not_swallow_the_next():
    cut_off, whole = find_blocks(f"{TEXT[:200]}\n{TEXT}")
    assert cut_off.outcome is Outcome.REVIEW
    assert whole == PROOF


def test_a_word_longer_than_one_count():
    proof = replace(PROOF, inputs={"text": f"{'x' * 255} {'y' * 700} z"})
    assert find_blocks(block.render(proof)) == [proof]


@pytest.mark.parametrize(
    ("inputs", "says"),
    [
        ({"student": "x"}, "an input called 'student'"),
        ({"Bad name": "x"}, "an input called 'Bad name'"),
        ({"text": "x" * 60_000}, "over 20,000 characters"),
    ],
)
def test_refuses_to_print_what_it_could_not_read(inputs, says):
    with pytest.raises(LabproofError, match=says):
        block.render(replace(PROOF, inputs=inputs))
