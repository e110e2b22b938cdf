"""A job record that the released labproof wrote is listed and shown."""

import json
import shutil
from pathlib import Path

import pytest

from labproof import places
from support.commands import labproof

RECORD = Path(__file__).parents[1] / "fixtures/job-format-1.json"
NAME = "minilm-0a1b2c"
AS_JSON = {
    "job": NAME,
    "site": "della",
    "id": "41",
    "made": "2026-12-25T15:00:00",
    "states": ["completed", "failed"],
    "summary": "1 completed, 1 failed",
}


@pytest.fixture(autouse=True)
def stored_record(monkeypatch, tmp_path):
    # The record names a real site. With no ssh to be found, nothing can reach it.
    monkeypatch.setenv("PATH", str(tmp_path))
    places.job_records().mkdir(parents=True, exist_ok=True)
    return shutil.copy(RECORD, places.job_records() / f"{NAME}.json")


def test_it_is_listed():
    heading, row = labproof("jobs").stdout.splitlines()
    assert " ".join(heading.split()) == "job site id made (UTC) state"
    assert " ".join(row.split()) == f"{NAME} della 41 2026-12-25T15:00:00 1 completed, 1 failed"


@pytest.mark.parametrize("which", [[], [NAME], ["41"]], ids=["all", "by-name", "by-id"])
def test_it_is_shown_as_json(which):
    assert json.loads(labproof("jobs", "status", *which, "--json").stdout) == [AS_JSON]


def test_its_failed_task_gets_advice():
    assert labproof("jobs", "status", NAME).stderr == (
        f"Job {NAME} failed (exit status 3). Correct that and run it again; its logs say more.\n"
    )


def test_showing_it_leaves_the_record_as_it_is(stored_record):
    assert labproof("jobs").exit_code == 0
    assert Path(stored_record).read_bytes() == RECORD.read_bytes()
