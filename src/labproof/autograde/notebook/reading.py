"""What a test gave and what it wrote to stderr: as its kernel reported it, or as it was shown."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from nbformat import NotebookNode
from pydantic import TypeAdapter, ValidationError

from labproof.autograde.witness.authors import INSTRUCTOR, UNKNOWN
from labproof.autograde.witness.result import (
    FALSE,
    NOTHING,
    NUMBER,
    OTHER,
    TRUE,
    WRAPPED_NUMBER,
)
from labproof.autograde.witness.stderr import FAILURE

# How NumPy, PyTorch, JAX and the standard library show a single number.
_WRAPPED = re.compile(
    r"(?:np\.\w+|array|Array|tensor|Decimal)\(\[*'?(?P<number>[^,'()\[\]]+)'?\]*(?:,\s*\w+=.*)?\)"
)
_FRACTION = re.compile(r"Fraction\((-?\d{1,18}), ([1-9]\d{0,18})\)")
_TRUTHS = {"True": TRUE, "np.True_": TRUE, "False": FALSE, "np.False_": FALSE}


@dataclass(frozen=True)
class Result:
    """The value of a test's last line."""

    kind: str  # one of those in `witness.result`
    number: float | None = None


@dataclass(frozen=True)
class Passage:
    """Something that was written to stderr during a test."""

    writer: str  # one of those in `witness.authors`, or a library's name
    text: str
    is_failure: bool = False  # a traceback, or unittest's verdict
    was_shown: bool = True


@dataclass(frozen=True)
class Reading:
    """One run of one test."""

    result: Result | None  # None if the kernel made no report
    shown: Result  # what stock nbgrader would go by
    stderr: Sequence[Passage]  # without what is plainly the student's, or a library's warning


@dataclass(frozen=True)
class _Report:
    result: Result
    stderr: list[Passage]
    stderr_length: int


_REPORT = TypeAdapter(_Report)


def read_test(outputs: Sequence[NotebookNode], report: Any = None) -> Reading:
    """Read a test from its kernel's report, which is untrusted JSON, or else from its outputs."""
    shown = shown_result(outputs)
    texts = stderr_texts(outputs)
    try:
        reported = _REPORT.validate_python(report)
    except ValidationError:
        # Nothing says who wrote to stderr, so all of it fails the test, as in stock nbgrader.
        return Reading(None, shown, [Passage(INSTRUCTOR, text) for text in texts])

    all_shown = "".join(texts)
    passages = [
        replace(passage, was_shown=bool(passage.text) and passage.text in all_shown)
        for passage in reported.stderr
    ]
    if len(all_shown) > reported.stderr_length:  # a forked process wrote the rest
        passages += [Passage(UNKNOWN, text, bool(FAILURE.search(text))) for text in texts]
    return Reading(reported.result, shown, passages)


def stderr_texts(outputs: Sequence[NotebookNode]) -> list[str]:
    return [output.get("text", "") for output in outputs if output.get("name") == "stderr"]


def has_error(outputs: Sequence[NotebookNode]) -> bool:
    return any(output["output_type"] == "error" for output in outputs)


def shown_result(outputs: Sequence[NotebookNode]) -> Result:
    for output in outputs:
        if output["output_type"] == "execute_result":
            return _parsed(str(output["data"].get("text/plain", "")).strip())
    return Result(NOTHING)


def _parsed(text: str) -> Result:
    if fraction := _FRACTION.fullmatch(text):
        return Result(WRAPPED_NUMBER, int(fraction[1]) / int(fraction[2]))
    kind = NUMBER
    if wrapped := _WRAPPED.fullmatch(text[:200]):
        kind = WRAPPED_NUMBER
        text = wrapped["number"].strip()
    if text in _TRUTHS:
        return Result(_TRUTHS[text])
    try:
        return Result(kind, float(text))
    except ValueError:
        return Result(OTHER)
