import json
from datetime import datetime
from pathlib import Path

import pytest

from labproof.course.fingerprints import content_fingerprint
from labproof.course.layout import Layout
from labproof.course.records import (
    Answer,
    Failure,
    Format1Record,
    LapsedMark,
    MadeFrom,
    Record,
    Records,
    Result,
    WrittenRow,
)
from labproof.errors import LabproofError
from labproof.proof.verdict import Outcome, Verdict

FIXTURES = Path(__file__).parents[1] / "fixtures"
STORED = json.loads((FIXTURES / "record-format-1.json").read_text())
VERDICT = STORED["verdicts"]["minilm"]


@pytest.fixture
def records():
    return Records(Layout.of(Path.cwd(), {}), "ps")


def read(records, content):
    path = Path(".labproof/records/ps/ada.json")
    path.parent.mkdir(parents=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return records.read("ada")


def without(key, mapping):
    return {name: value for name, value in mapping.items() if name != key}


def test_a_record_comes_back_as_written_even_with_a_name_that_is_not_utf8(records):
    name = "caf\udce9.txt"
    verdict = Verdict(Outcome.VERIFIED, "Fine.", "a", "b", "c", source=name, runs=("block 1",))
    made_from = MadeFrom(work="w", tests="t", data="d", settings="s")
    result = Result(
        made_from,
        {"test": WrittenRow("id", 0.1 + 0.2)},
        datetime(2027, 1, 1, 9, 0, 0, 5),
        (name,),
        {"minilm": verdict},
        file_name=name,
    )
    record = Record(
        {"hw": result},
        Failure(made_from, name),
        {"id": Answer("hash")},
        {"id": LapsedMark(3, name)},
    )
    records.write("ada", record)
    assert records.read("ada") == record


def test_no_file_is_no_record(records):
    assert records.read("ada") is None


@pytest.mark.parametrize("content", [STORED, STORED | {"added_later": 1}])
def test_a_record_of_format_1_is_read(records, content):
    record = read(records, content)
    assert isinstance(record, Format1Record)
    assert (record.state, record.verdicts["minilm"].outcome) == ("graded", "verified")


def test_a_stored_record_of_format_2_is_read(records):
    record = read(records, (FIXTURES / "record-format-2.json").read_text())
    assert record.lapsed[record.results["lab"].rows["labproof-minilm"].id] == LapsedMark(0, "")
    assert record.verdicts["minilm"].outcome == "evidenced"


@pytest.mark.parametrize("key", ["format", "state", "notes", "verdicts"])
def test_a_record_that_lacks_a_field_is_graded_again(records, key):
    assert read(records, without(key, STORED)) == Record()


@pytest.mark.parametrize(
    "content",
    [
        pytest.param("", id="empty"),
        pytest.param(json.dumps(STORED)[:80], id="cut short"),
        pytest.param([], id="a list"),
        pytest.param(STORED | {"state": "done"}, id="unknown state"),
        pytest.param(STORED | {"verdicts": {"a": without("found", VERDICT)}}, id="half a verdict"),
        pytest.param(STORED | {"verdicts": {"a": VERDICT | {"x": 1}}}, id="unknown part"),
    ],
)
def test_a_damaged_record_is_graded_again(records, content):
    assert read(records, content) == Record()


def test_a_newer_format_asks_for_an_upgrade(records):
    with pytest.raises(LabproofError, match="Upgrade labproof"):
        read(records, {"format": 3})


def test_the_content_fingerprint_is_that_of_release_1_whatever_the_receipts():
    Path("a.txt").write_text("work")
    Path("timestamp.txt").write_text("2027-01-01")
    assert (
        content_fingerprint(Path.cwd())
        == "bb81e8ca6c7b79144cf10bbc4939e1fe3981b419c56d05686803ed57bbaa11d5"
    )
