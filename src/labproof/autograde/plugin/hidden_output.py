"""What feedback may show of the output of a test cell that has hidden lines.

Output does not say which line made it. So all is left out but what is known to be safe: each
part's score and next step, and the reasons of the checks that the student can read.
"""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from textwrap import fill

from nbformat import NotebookNode
from nbformat.v4 import new_output

from labproof.proof.logs.terminal import plain_text
from labproof.system.judge_hook import SHOWN_KEY

# What `Marks.part` prints for a part that was lost, and for one that was passed.
_PART_REPORT = re.compile(
    r"(?P<lost>0/[\d.]{1,9} (?P<title>.{1,300}))\n"
    r"(?P<reason>  Expected: (?s:.{0,5000}?))\n"
    r"(?P<next_step>  Next: .*)"
    r"|^(?P<points>[\d.]{1,9})/(?P=points) .+",
    re.MULTILINE,
)
_ERROR_IN_REASON = re.compile(r"  Expected: an answer\.\n  Found: (?P<name>\w+)")
_LINE_IN_TRACEBACK = re.compile(r"Cell In\s?\[\d*\], line (?P<number>\d+)")
_WIDTH = 100
_FAILED = "a check with hidden values failed"
_LEFT_OUT = "Some output is left out here, since it could show hidden tests."


@dataclass(frozen=True)
class _OpenCode:
    """The statements of a cell that are not hidden, and use nothing that hidden ones set."""

    lines: frozenset[int]
    part_titles: frozenset[str]


@dataclass(frozen=True)
class _Case:
    text: str
    printed_before: int  # the length of what the cell had printed

    def __str__(self) -> str:
        """Return it in short lines, since the page would not break a long one."""
        lines = self.text.splitlines()
        return "\n".join(fill(line, _WIDTH, subsequent_indent="    ") for line in lines)


def outputs_to_show(cell: NotebookNode, begin: str, end: str) -> list[NotebookNode]:
    """Return the outputs for a cell whose lines from each `begin` to its `end` are hidden."""
    # IPython numbers a cell's lines from the first that is not blank.
    source = re.sub(r"\A\s*\n", "", cell.source)
    open_code = _open_code(source, begin, end)

    printed = ""
    cases = []  # a generated case that failed is no secret, and the judge marks it so
    others = []
    for output in cell.outputs:
        if output.get("name") == "stdout":
            printed += output.text
        elif _is_a_case(output):
            cases.append(_Case(str(output.metadata[SHOWN_KEY]), printed_before=len(printed)))
        else:
            others.append(output)

    lines = []
    if "Marks" in source or ".part(" in source:
        for report in _PART_REPORT.finditer(printed):
            # A part prints its report when it ends, so its own case has come by then.
            own = [
                case for case in cases if report["lost"] and case.printed_before <= report.start()
            ]
            cases = [case for case in cases if case not in own]
            lines.append(_part_report(report, open_code, own))
        printed = _PART_REPORT.sub("", printed)
        # Its result is the score, which the cell's heading shows.
        others = [output for output in others if output.output_type != "execute_result"]
    errors = [_error(output, open_code) for output in others if output.output_type == "error"]
    lines += map(str, cases)
    if printed.strip() or len(others) > len(errors):
        lines.append(_LEFT_OUT)
    return [new_output("stream", text="\n".join(lines)), *errors] if lines else errors


def _is_a_case(output: NotebookNode) -> bool:
    return SHOWN_KEY in output.get("metadata", {})


def _hidden_lines(source: str, begin: str, end: str) -> set[int]:
    hidden = set()
    is_hidden = False
    for number, line in enumerate(source.split("\n"), start=1):
        if begin in line:
            is_hidden = True
        elif end in line:
            is_hidden = False
        elif is_hidden:
            hidden.add(number)
    return hidden


@lru_cache  # a test is the same for the whole class, and this saves 3 ms a page
def _open_code(source: str, begin: str, end: str) -> _OpenCode:
    hidden_lines = _hidden_lines(source, begin, end)
    try:
        statements: Sequence[ast.stmt] = ast.parse(source).body
    except SyntaxError:  # IPython's magics, or another language
        statements = []

    open_lines: set[int] = set()
    open_titles: set[str] = set()
    hidden_titles: set[str] = set()
    hidden_names: set[str] = set()
    for statement in statements:
        lines = range(statement.lineno, (statement.end_lineno or statement.lineno) + 1)
        names = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
        if hidden_lines.isdisjoint(lines) and hidden_names.isdisjoint(names):
            open_lines.update(lines)
            open_titles |= _part_titles(statement)
        else:
            hidden_names |= _names_changed_by(statement)
            hidden_titles |= _part_titles(statement)
    return _OpenCode(frozenset(open_lines), frozenset(open_titles - hidden_titles))


def _part_titles(statement: ast.stmt) -> set[str]:
    """Return the titles of the parts that a statement runs. One that it only defines has none."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return set()  # hidden lines may call it with values of their own
    titles = set()
    for node in ast.walk(statement):
        match node:
            case ast.Call(ast.Attribute(attr="part"), [_, ast.Constant(str(title)), *_]):
                titles.add(title)
    return titles


def _names_changed_by(statement: ast.stmt) -> set[str]:
    """Return the names that it sets, or may change in place, as `cases.append(...)` does."""
    names = set()
    for node in ast.walk(statement):
        match node:
            case (
                ast.Name(name, ast.Store())
                | ast.FunctionDef(name)
                | ast.Subscript(ast.Name(name), ctx=ast.Store())
                | ast.Attribute(ast.Name(name), ctx=ast.Store())
                | ast.Expr(ast.Call(ast.Attribute(ast.Name(name))))
            ):
                names.add(name)
    return names


def _part_report(report: re.Match[str], open_code: _OpenCode, cases: Sequence[_Case]) -> str:
    if not report["lost"] or report["title"] in open_code.part_titles:
        return report[0]
    if cases:
        reason = "\n".join(f"  {case}" for case in cases)
    elif error := _ERROR_IN_REASON.match(report["reason"]):
        reason = f"  Found: {error['name']}, in a check with hidden values."
    else:
        reason = f"  Found: {_FAILED}."
    return "\n".join([report["lost"], reason, report["next_step"]])


def _error(output: NotebookNode, open_code: _OpenCode) -> NotebookNode:
    """Return the error without its traceback, which quotes the lines around the one that failed."""
    line = _LINE_IN_TRACEBACK.search(plain_text("\n".join(output.traceback)))
    is_open = line is not None and int(line["number"]) in open_code.lines
    message = output.evalue if is_open else _FAILED
    return NotebookNode(output, evalue=message, traceback=[f"{output.ename}: {message}"])
