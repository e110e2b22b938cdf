"""What `labproof run` leaves in a job's folder, for the labproof that sent the job to read."""

import re
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from labproof.files import write_atomically

# A job script sets this to the file that the report belongs in.
REPORT_VARIABLE = "LABPROOF_REPORT"
_LONGEST_FAILURE = 900
_REPORT_LINE = re.compile(r"(?m)^logs/(?P<task>\d{1,9})\.report:(?P<json>.*)$")


@dataclass(frozen=True)
class RunReport:
    """How one run of a lab went. It is stored as one line of JSON."""

    failure: str = ""
    out_of_memory: bool = False
    warnings: tuple[str, ...] = ()


_REPORT = TypeAdapter(RunReport)


def write_report(report: RunReport, path: Path) -> None:
    write_atomically(path, _REPORT.dump_json(report) + b"\n")


def read_reports(lines: str) -> dict[int, RunReport]:
    """Return each task's report, from lines that hold a file's name, a colon and its content."""
    reports = {}
    for line in _REPORT_LINE.finditer(lines):
        try:
            reports[int(line["task"])] = _REPORT.validate_json(line["json"])
        except ValidationError:
            continue  # the task is then judged by its logs, like one that wrote no report
    return reports


def headline(failure: str) -> str:
    """Return as much of a failure as fits in a list of jobs."""
    first_line, _, _ = failure.partition("\n")
    return first_line[:_LONGEST_FAILURE]


def warnings_in(printed: str) -> tuple[str, ...]:
    """Return each different line that starts with "Warning: ", which is how a lab warns."""
    return tuple(dict.fromkeys(re.findall(r"(?m)^Warning: .*", printed)))


def mentions_lack_of_memory(error: str) -> bool:
    """Return whether an error that reached us only as text is about memory."""
    return "MemoryError" in error or "lack of memory" in error
