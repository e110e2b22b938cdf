"""The expressions of SymPy, as trees. SymPy evaluates text, so none is ever given to it."""

from __future__ import annotations

import builtins
import re
from contextlib import suppress
from importlib import import_module
from typing import Any

from ..names import already_loaded, name_of
from .kind import Kind, checked

_NAME = re.compile(r"[\w\\{}^,]+'*")  # such as x, \alpha_{1,2} or y'
_MOST_BITS = 100_000


def _sympy() -> Any:
    return import_module("sympy")


def _expressions(values: list[Any]) -> list[Any]:
    if not all(issubclass(type(value), _sympy().Basic) for value in values):
        raise TypeError("an expression holds only expressions")
    return values


def _name(name: Any, is_called: bool = False) -> str:
    """`lambdify` writes names into code that it runs, so none may be code itself."""
    if not _NAME.fullmatch(checked(name, str)) or (is_called and hasattr(builtins, name)):
        raise ValueError("that is no name for a symbol")
    return str(name)


def _expression_parts(expression: Any) -> list[Any]:
    sympy = _sympy()
    name = type(expression).__name__
    if getattr(sympy.S, name, None) is expression:
        return ["constant", name]
    if type(expression) is sympy.Symbol:
        return ["symbol", expression.name, *sorted(expression.assumptions0.items())]
    if expression.is_Rational:
        return ["rational", expression.p, expression.q]
    if expression.is_Float:
        sign, mantissa, exponent, bits = expression._mpf_
        return ["float", sign, int(mantissa), exponent, bits, expression._prec]
    if isinstance(expression, sympy.core.function.AppliedUndef):
        return ["applied", name, *expression.args]
    if not expression.args:
        raise TypeError(f"a {name} cannot cross")
    return [name_of(type(expression)), *_expressions(list(expression.args))]


def _expression(parts: list[Any]) -> Any:
    sympy = _sympy()
    head, *rest = parts
    if head == "constant":
        return _expressions([getattr(sympy.S, checked(rest[0], str))])[0]
    if head == "symbol":
        facts = {checked(fact, str): checked(holds, bool) for fact, holds in rest[1:]}
        return sympy.Symbol(_name(rest[0]), **facts)
    if head == "rational":
        return sympy.Rational(checked(rest[0], int), checked(rest[1], int))
    if head == "float":
        *number, precision = [checked(part, int) for part in rest]
        return sympy.Float._new(tuple(number), min(precision, _MOST_BITS), zero=False)
    if head == "applied":
        return sympy.Function(_name(rest[0], is_called=True))(*_expressions(rest[1:]))
    operation = already_loaded(checked(head, str))
    if not issubclass(operation, sympy.Basic):
        raise TypeError(f"{head} is not SymPy's")
    return _applied(operation, tuple(_expressions(rest)))


def _applied(operation: Any, operands: tuple[Any, ...]) -> Any:
    """Where SymPy allows, nothing is worked out: it stays as it was left, and 9**9**9 is free."""
    with suppress(TypeError, ValueError):
        unevaluated = operation(*operands, evaluate=False)
        if unevaluated.args == operands:
            return unevaluated
    evaluated = operation(*operands)
    if evaluated.args != operands:
        raise ValueError("the expression would not be the same")
    return evaluated


def _matrix(name: str) -> Kind:
    def build(parts: list[Any]) -> Any:
        rows, columns, *entries = parts
        shape = (checked(rows, int), checked(columns, int))
        return getattr(_sympy(), name)(*shape, _expressions(entries))

    return Kind(f"sympy:{name}", lambda matrix: [*map(int, matrix.shape), *matrix], build)


KINDS = [
    _matrix("MutableDenseMatrix"),
    _matrix("ImmutableDenseMatrix"),
    Kind("sympy:Basic", _expression_parts, _expression, is_a_family=True),
]
