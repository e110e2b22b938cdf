"""A cell's top-level statements, and the names that each reads and binds. None is run here."""

import ast
import re
import symtable
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from IPython.core.inputtransformer2 import TransformerManager

# These change only how things are shown.
_HARMLESS_MAGIC = re.compile(
    r"^(?P<indent> *)%(matplotlib|config|precision|load_ext|autoreload|xmode)\b.*", re.MULTILINE
)
_PYLAB = re.compile(r"^%pylab\b.*", re.MULTILINE)
_PYLAB_IMPORTS = (
    "from pylab import *; from numpy import *; import numpy, matplotlib, pylab, numpy as np; "
    "import matplotlib.pyplot as plt"
)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@dataclass(frozen=True)
class Statement:
    node: ast.stmt
    nodes: tuple[ast.AST, ...]  # itself and all in it, since each walk over them is slow
    text: str
    binds: frozenset[str]
    changes: frozenset[str]  # may change in place, as `cases.append(...)` does
    reads_now: frozenset[str]
    # What the functions that it defines read and assign, once they are called.
    reads_later: frozenset[str]
    assigns_later: frozenset[str]

    @property
    def reads(self) -> frozenset[str]:
        return self.reads_now | self.reads_later

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, _DEFINITIONS)

    @property
    def imports_all(self) -> bool:
        return isinstance(self.node, ast.ImportFrom) and self.node.names[0].name == "*"


def as_python(source: str) -> str:
    """Turn IPython's magics into the calls of `get_ipython` that they stand for."""
    source = re.sub(r"\A\s*\n", "", source)  # IPython numbers the lines from the first with text
    if not re.search(r"^\s*[%!?]|=\s*[%!]|\?\s*$|\A\s|^>>>", source, re.MULTILINE):
        return source
    source = _PYLAB.sub(_PYLAB_IMPORTS, _HARMLESS_MAGIC.sub(r"\g<indent>pass", source))
    return str(TransformerManager().transform_cell(source))


def statements_in(source: str) -> tuple[Statement, ...]:
    """Raises `SyntaxError` if the cell is not Python that a module could hold."""
    python = as_python(source)
    lines = python.encode().splitlines(keepends=True)
    with warnings.catch_warnings(action="ignore"):  # of an escape such as "\d"
        return tuple(_analysed(node, _text_of(node, lines)) for node in ast.parse(python).body)


def text_between(lines: list[bytes], first: int, start: int, last: int, end: int) -> str:
    """Return the text between two places, as `ast` gives them: by line, and by byte in the line."""
    chosen = lines[first - 1 : last]
    if not chosen:
        return ""
    chosen[-1] = chosen[-1][:end]
    chosen[0] = chosen[0][start:]
    return b"".join(chosen).decode(errors="replace")


def _text_of(node: ast.stmt, lines: list[bytes]) -> str:
    decorators = getattr(node, "decorator_list", [])
    first = decorators[0].lineno if decorators else node.lineno
    return text_between(
        lines, first, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0
    )


def _analysed(node: ast.stmt, text: str) -> Statement:
    nodes = tuple(ast.walk(node))
    table = symtable.symtable(text, "cell", "exec")
    symbols = table.get_symbols()
    inner = [symbol for scope in _inner_scopes(table) for symbol in scope.get_symbols()]
    reads_inside = {each.get_name() for each in inner if each.is_global() and each.is_referenced()}
    assigned_inside = {
        each.get_name() for each in inner if each.is_declared_global() and each.is_assigned()
    }
    reads_now = {each.get_name() for each in symbols if each.is_referenced()}
    changes = set() if isinstance(node, _DEFINITIONS) else set(_changed_in_place(nodes))

    is_lambda = isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda)
    if not isinstance(node, _DEFINITIONS) and not is_lambda:
        reads_now |= reads_inside
    has_function = any(isinstance(each, (*_DEFINITIONS, ast.Lambda)) for each in nodes)
    return Statement(
        node=node,
        nodes=nodes,
        text=text,
        binds=frozenset(
            each.get_name() for each in symbols if each.is_assigned() or each.is_imported()
        ),
        changes=frozenset(changes),
        reads_now=frozenset(reads_now | changes),
        reads_later=frozenset(reads_inside if has_function else ()),
        assigns_later=frozenset(assigned_inside),
    )


def _inner_scopes(table: symtable.SymbolTable) -> Iterator[symtable.SymbolTable]:
    for child in table.get_children():
        yield child
        yield from _inner_scopes(child)


def _changed_in_place(nodes: Iterable[ast.AST]) -> Iterator[str]:
    for node in nodes:
        match node:
            case (
                ast.Subscript(target, ctx=ast.Store() | ast.Del())
                | ast.Attribute(target, ctx=ast.Store() | ast.Del())
                | ast.Expr(ast.Call(ast.Attribute(target)))
                | ast.AugAssign(target)
            ):
                while isinstance(target, ast.Attribute | ast.Subscript):
                    target = target.value
                if isinstance(target, ast.Name):
                    yield target.id
