import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labproof.labs import minilm, setup
from labproof.proof.evidence import Evidence, examine
from labproof.proof.files.document import Document
from labproof.proof.files.notebook import notebook_documents
from labproof.proof.files.walk import MAX_FILE_BYTES
from labproof.proof.judge import judge
from support import groq_logs as logs
from support.commands import labproof
from support.proofs import FIXTURES, altered, check, check_path, inspect, minilm_proof, setup_proof


def assert_verified(result):
    assert result.verdict == "verified", result.text
    assert result.status == 0


@pytest.mark.parametrize("lab", ["setup", "minilm"])
def test_a_stored_proof_of_format_1_stays_verified(lab):
    assert_verified(check_path(FIXTURES / f"{lab}-format-1.txt", lab=lab, student="007"))


def test_the_case_of_an_id_does_not_count():
    assert_verified(check(setup_proof("Ada"), student=" ADA "))


def test_the_best_of_several_blocks_counts():
    cut_off = setup_proof("ada")[:200]
    assert_verified(check("\n".join([setup_proof("bob"), setup_proof("ada"), cut_off])))


@pytest.mark.parametrize(
    ("content", "status", "verdict", "says"),
    [
        pytest.param(b"", 1, "rejected", "is empty", id="empty"),
        pytest.param(b"I ran it, honestly.", 1, "rejected", "no proof block", id="prose"),
        pytest.param(bytes(range(256)) * 9, 2, "review", "binary", id="binary"),
        pytest.param(setup_proof("ada")[:250], 1, "review", "cut off", id="cut off"),
        pytest.param(setup_proof("ada").encode("utf-16"), 2, "review", "UTF-8", id="UTF-16"),
        pytest.param(setup_proof("bob"), 1, "rejected", "another student id", id="another's"),
        pytest.param(
            setup_proof("ada", term="last year"),
            1,
            "rejected",
            "outside this course and term",
            id="last year's",
        ),
    ],
)
def test_says_what_is_wrong(content, status, verdict, says):
    result = check(content)
    assert result.verdict == verdict
    assert result.status == status
    assert says in result.text


def test_check_refuses_an_oversized_file():
    result = check(b"x" * (MAX_FILE_BYTES + 1))
    assert result.verdict == "review"
    assert result.status == 2
    assert "over the limit" in result.text


def test_inspect_refuses_an_oversized_file():
    Path("huge").write_bytes(b"x" * (MAX_FILE_BYTES + 1))
    result = labproof("inspect", "huge")
    assert result.exit_code == 2
    assert "over the limit" in result.stderr


def test_forgetting_the_course_is_for_a_person_to_judge():
    Path("labproof.toml").write_text('course = "accel"\nterm = "2027"')
    assert check(setup_proof("ada")).verdict == "review"
    assert_verified(check(setup_proof("ada", course="accel", term="2027")))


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
)
def test_a_field_changed_with_a_good_checksum(change, verdict, says):
    result = check(altered(minilm_proof("ada"), **change), lab="minilm")
    assert result.verdict == verdict
    assert says in result.text


def test_a_block_that_is_only_printed_again_stays_verified():
    assert_verified(check(altered(minilm_proof("ada")), lab="minilm"))


def test_the_dummy_input_in_another_case_is_still_the_dummy_input():
    proof = minilm_proof("ada", "type your own words here", "THIS is a dummy sentence!")
    assert "dummy input" in check(proof, lab="minilm").text


def test_a_block_printed_in_pieces_in_a_notebook():
    text = setup_proof("ada")
    outputs = [
        {"name": "stdout", "text": [text[:101]]},
        {"name": "stderr", "text": "UserWarning: slow"},
        {"name": "stdout", "text": text[101:]},
    ]
    assert_verified(check(json.dumps({"cells": [{"outputs": outputs}]})))


@pytest.mark.parametrize(
    ("text", "held_against_a_file"),
    [("Cerebras makes a large chip.", "output of Cerebras"), ("", "work is empty")],
)
def test_what_is_not_held_against_a_notebook(text, held_against_a_file):
    def found_in(document):
        return judge(examine([document]), setup.LAB.expected_of("ada")).found

    assert found_in(Document("work", text, from_notebook=True)) == "no proof block"
    assert held_against_a_file in found_in(Document("work", text))


@pytest.mark.parametrize(
    ("text", "outcome", "about_a_log"),
    [
        pytest.param(logs.run(2003.81), "evidenced", True, id="a finished run"),
        pytest.param(logs.run(2003.81) + logs.ERROR, "review", True, id="then a failed one"),
        pytest.param(logs.build() + logs.ERROR, "rejected", True, id="a failed run"),
        pytest.param("Submitted batch job 12", "rejected", True, id="a job"),
        pytest.param(logs.run(2003.81) + setup_proof("ada")[:250], "review", False, id="damaged"),
        pytest.param(logs.run(2003.81) + setup_proof("ada"), "rejected", False, id="foreign"),
        pytest.param("\0", "review", False, id="unreadable"),
        pytest.param("See run.log", "review", False, id="named but absent"),
    ],
)
def test_a_verdict_knows_whether_it_is_about_a_log(text, outcome, about_a_log):
    evidence = examine([Document("work", text, is_answer=True)])
    verdict = judge(evidence, minilm.LAB.expected_of("ada"))
    assert (verdict.outcome, verdict.about_a_log) == (outcome, about_a_log)


def test_a_picture_counts_as_a_log_only_once_it_is_read_and_shows_no_block():
    expected = minilm.LAB.expected_of("ada")
    assert judge([Evidence("shot.png", by_ocr=True)], expected).about_a_log
    assert not judge([Evidence("shot.png", missing_package="Add OCR")], expected).about_a_log


@pytest.mark.parametrize("name", ["homework.ipynb", "renamed"])
def test_a_notebook_is_known_by_its_content(name):
    notebook = json.dumps({"cells": [{"source": "Cerebras makes a large chip."}]})
    assert "Found: no proof block." in check(notebook, name).reasons


notebook_keys = st.sampled_from(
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
json_of_any_shape = st.recursive(
    st.none() | st.integers() | notebook_keys,
    lambda inner: st.lists(inner) | st.dictionaries(notebook_keys, inner),
)


@given(json_of_any_shape)
def test_a_notebook_of_any_shape_is_read(cells):
    for document in notebook_documents({"cells": cells}, "x"):
        assert not document.picture


def test_inspect_shows_the_fields():
    report = inspect(f"job started\n{setup_proof('007')}\njob ended")
    assert report["kind"] == "proof"
    assert report["last_run"] == "succeeded"
    assert report["groq_ips"] == []
    assert [proof["student"] for proof in report["proofs"]] == ["007"]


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
