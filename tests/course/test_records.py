import json
from pathlib import Path

import pytest

from labproof.course.fingerprints import content_fingerprint, grading_fingerprint
from labproof.course.layout import Layout
from labproof.course.records import GradingState, Record, Records
from labproof.errors import LabproofError
from labproof.proof.verdict import Outcome, Verdict
from support.released import RELEASED

STORED = json.loads((Path(__file__).parents[1] / "fixtures/record-format-1.json").read_text())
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
    record = Record(GradingState.GRADED, (name,), {"minilm": verdict}, "hash", {"minilm": [name]})
    records.write("ada", record)
    assert records.read("ada") == record


def test_no_file_is_no_record(records):
    assert records.read("ada") is None


@pytest.mark.parametrize("content", [STORED, STORED | {"added_later": 1}])
def test_a_whole_record_is_graded(records, content):
    assert read(records, content).state is GradingState.GRADED


@pytest.mark.parametrize("key", STORED)
def test_a_record_that_lacks_a_field_is_graded_again(records, key):
    assert read(records, without(key, STORED)) == Record(GradingState.PENDING)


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
    assert read(records, content) == Record(GradingState.PENDING)


def test_a_newer_format_asks_for_an_upgrade(records):
    with pytest.raises(LabproofError, match="Upgrade labproof"):
        read(records, {"format": 2})


def test_the_grading_fingerprint_is_the_one_that_release_1_stored():
    course = RELEASED / "course"
    stored = json.loads((course / ".labproof/records/minilm/same1.json").read_text())
    found = grading_fingerprint(course / "submitted/same1/minilm", ["run.log"], None)
    assert found == stored["fingerprint"]


def test_the_content_fingerprint_is_that_of_release_1_whatever_the_receipts():
    Path("a.txt").write_text("work")
    Path("timestamp.txt").write_text("2027-01-01")
    assert (
        content_fingerprint(Path.cwd())
        == "bb81e8ca6c7b79144cf10bbc4939e1fe3981b419c56d05686803ed57bbaa11d5"
    )
