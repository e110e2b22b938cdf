"""The value of a test's last line, taken before anything displays it."""

from __future__ import annotations

import ast
import builtins
import math
import numbers
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# The kinds of result.
NOTHING = "nothing"
NUMBER = "number"  # Python's own, which stock nbgrader reads as a score
WRAPPED_NUMBER = "wrapped"  # one in a NumPy scalar, a tensor, a Fraction and the like
TRUE = "true"
FALSE = "false"
OTHER = "other"

_TAKER = "__labproof_result__"


class LastValue:
    """An AST transformer that passes a cell's last expression through a function of ours."""

    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._has_seen_the_cell = False
        self.description: dict[str, Any] = {"kind": NOTHING}

    @contextmanager
    def watching(self) -> Iterator[None]:
        setattr(builtins, _TAKER, self._take)
        self._shell.ast_transformers.append(self)
        try:
            yield
        finally:
            vars(builtins).pop(_TAKER, None)
            if self in self._shell.ast_transformers:
                self._shell.ast_transformers.remove(self)

    def visit(self, cell: ast.Module) -> ast.Module:
        if self._has_seen_the_cell:  # this is code that a magic in the cell runs
            return cell
        self._has_seen_the_cell = True
        ends_in_semicolon = self._shell.displayhook.quiet()
        if cell.body and isinstance(last := cell.body[-1], ast.Expr) and not ends_in_semicolon:
            call = ast.Call(func=ast.Name(_TAKER, ast.Load()), args=[last.value], keywords=[])
            last.value = ast.copy_location(call, last.value)
        return cell

    def _take(self, value: object) -> object:
        try:
            self.description = describe(value)
        except Exception:  # it only looked like a number or an array
            self.description = {"kind": OTHER}
        return value


def describe(value: Any) -> dict[str, Any]:
    """Say what kind of result a value is, and which number if it is one."""
    if value is None:
        return {"kind": NOTHING}
    is_array = hasattr(type(value), "shape") and hasattr(type(value), "item")
    if is_array and math.prod(value.shape) == 1:
        value = value.item()
    if isinstance(value, bool):
        return {"kind": TRUE if value else FALSE}
    if not isinstance(value, numbers.Number):
        return {"kind": OTHER}
    is_plain = isinstance(value, (int, float)) and not is_array
    number = float(value)  # type: ignore[arg-type]
    # As text, since JSON has no NaN.
    return {"kind": NUMBER if is_plain else WRAPPED_NUMBER, "number": repr(number)}
