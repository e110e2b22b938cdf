import json
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labproof.proof.block import render
from labproof.proof.files.notebook import notebook_documents
from labproof.proof.files.walk import MAX_FILE_BYTES
from support.commands import labproof
from support.proofs import minilm_proof, parsed, setup_proof

FIXTURES = Path(__file__).parents[1] / "fixtures"


def check(content, student="ada", lab="setup"):
    Path("handed-in").write_bytes(content.encode() if isinstance(content, str) else content)
    result = labproof("check", "handed-in", "--assignment", lab, "--student", student, "--json")
    report = json.loads(result.stdout)
    assert [line.split()[0].rstrip(":") for line in report["reasons"][1:]] == [
        "Expected",
        "Found",
        "Next",
    ]
    return result.exit_code, report["verdict"], " ".join(report["reasons"])


@pytest.mark.parametrize("lab", ["setup", "minilm"])
def test_a_stored_proof_of_format_1_stays_verified(lab):
    assert check((FIXTURES / f"{lab}-format-1.txt").read_bytes(), "007", lab)[:2] == (0, "verified")


def test_the_case_of_an_id_does_not_count():
    assert check(setup_proof("Ada"), " ADA ")[:2] == (0, "verified")


def test_the_best_of_several_blocks_counts():
    text = "\n".join([setup_proof("bob"), setup_proof("ada"), setup_proof("ada")[:200]])
    assert check(text)[:2] == (0, "verified")


@pytest.mark.parametrize(
    ("content", "status", "verdict", "says"),
    [
        (b"", 1, "rejected", "is empty"),
        (b"I ran it, honestly.", 1, "rejected", "no proof block"),
        (bytes(range(256)) * 9, 2, "review", "binary"),
        (setup_proof("ada")[:250], 1, "review", "cut off"),
        (setup_proof("ada").encode("utf-16"), 2, "review", "UTF-8"),
        (setup_proof("bob"), 1, "rejected", "another student id"),
        (setup_proof("ada", term="last year"), 1, "rejected", "outside this course and term"),
    ],
    ids=range(7),
)
def test_says_what_is_wrong(content, status, verdict, says):
    found = check(content)
    assert found[:2] == (status, verdict)
    assert says in found[2]


def test_an_oversized_file_is_refused_by_both_commands():
    status, verdict, reasons = check(b"x" * (MAX_FILE_BYTES + 1))
    assert (status, verdict) == (2, "review")
    assert "over the limit" in reasons
    result = labproof("inspect", "handed-in")
    assert result.exit_code == 2
    assert "over the limit" in result.stderr


def test_forgetting_the_course_is_for_a_person_to_judge():
    Path("labproof.toml").write_text('course = "accel"\nterm = "2027"')
    assert check(setup_proof("ada"))[1] == "review"
    assert check(setup_proof("ada", course="accel", term="2027"))[1] == "verified"


@pytest.mark.parametrize(
    ("change", "verdict", "says"),
    [
        ({"lab": "setup"}, "rejected", "another lab"),
        ({"model": "prajjwal1/bert-tiny"}, "rejected", "another model"),
        ({"revision": "../../x"}, "rejected", "another model"),
        ({"revision": "0" * 40}, "review", "labproof download minilm --revision 0000"),
        ({"drawn": "An easier sentence."}, "rejected", "drawn part"),
        ({"inputs": {"sentence_a": "x", "sentence_b": "y", "seq_len": "9999"}}, "rejected", "512"),
        ({"inputs": {}}, "rejected", "sentence_a is empty"),
        ({"digest": b"short"}, "rejected", "another shape"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_a_field_changed_with_a_good_checksum(change, verdict, says):
    _, found, reasons = check(render(replace(parsed(minilm_proof("ada")), **change)), lab="minilm")
    assert found == verdict
    assert says in reasons


def test_the_dummy_input_in_another_case_is_still_the_dummy_input():
    proof = minilm_proof("ada", "type your own words here", "THIS is a dummy sentence!")
    assert "dummy input" in check(proof, lab="minilm")[2]


def test_a_block_printed_in_pieces_in_a_notebook():
    text = setup_proof("ada")
    outputs = [
        {"name": "stdout", "text": [text[:101]]},
        {"name": "stderr", "text": "UserWarning: slow"},
        {"name": "stdout", "text": text[101:]},
    ]
    assert check(json.dumps({"cells": [{"outputs": outputs}]}))[1] == "verified"


keys = st.sampled_from(
    [
        "source",
        "outputs",
        "name",
        "text",
        "data",
        "text/plain",
        "stdout",
        "metadata",
        "attachments",
        "ename",
    ]
)
shapes = st.recursive(
    st.none() | st.integers() | keys, lambda inner: st.lists(inner) | st.dictionaries(keys, inner)
)


@given(shapes)
def test_a_notebook_of_any_shape_is_read(cells):
    assert not any(item.picture for item in notebook_documents({"cells": cells}, "x"))


def test_inspect_shows_the_fields():
    Path("log").write_text(f"job started\n{setup_proof('007')}\njob ended")
    report = json.loads(labproof("inspect", "log", "--json").stdout)
    assert (report["kind"], report["last_run"], report["groq_ips"]) == ("proof", "succeeded", [])
    assert report["proofs"][0]["student"] == "007"


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["nowhere", "--assignment", "setup"], "nowhere"),
        ([".", "--assignment", "minlm"], "'minilm'?"),
    ],
)
def test_usage_errors(arguments, says):
    result = labproof("check", *arguments, "--student", "ada")
    assert result.exit_code == 2
    assert says in result.stderr
