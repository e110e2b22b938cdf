"""Compiling the instructor's code in the judge, and knowing which piece of it is running."""

import ast
import itertools
import linecache
import re
import sys
import warnings
from types import CodeType, FrameType

from labproof.autograde.judge.statements import text_between

TYPE_OF = "__labproof_type_of__"

_MAY_ASK_FOR_A_TYPE = re.compile(r"\b(type|__class__)\b")


class InstructorsCode:
    def __init__(self) -> None:
        self._lines: dict[str, list[bytes]] = {}  # by file name
        self._expressions: dict[tuple[CodeType, int], str] = {}

    def add(self, file_name: str, python: str) -> None:
        self._lines[file_name] = python.encode().splitlines(keepends=True)
        # With no date, linecache never looks for the file.
        lines = python.splitlines(keepends=True)
        linecache.cache[file_name] = (len(python), None, lines, file_name)

    def has(self, frame: FrameType) -> bool:
        return frame.f_code.co_filename in self._lines

    def holds_text(self, text: str) -> bool:
        """Whether the instructor wrote this, but for its spaces, which pandas moves."""
        wanted = b"".join(text.encode(errors="replace").split())
        return any(wanted in b"".join(b"".join(lines).split()) for lines in self._lines.values())

    def running_expression(self) -> str:
        """Return the text of the innermost expression of the instructor's that is running now."""
        frame: FrameType | None = sys._getframe(1)
        while frame is not None and not self.has(frame):
            frame = frame.f_back
        if frame is None:
            return ""
        key = (frame.f_code, frame.f_lasti)
        if key not in self._expressions:
            places = itertools.islice(frame.f_code.co_positions(), frame.f_lasti // 2, None)
            first, last, start, end = (place or 0 for place in next(places))
            lines = self._lines[frame.f_code.co_filename]
            self._expressions[key] = text_between(lines, first, start, last, end)
        return self._expressions[key]


def compiled(node: ast.Module | ast.Expression, text: str, file_name: str) -> CodeType:
    """Compile code so that asking for the type of a stand-in gives that of the object itself."""
    if _MAY_ASK_FOR_A_TYPE.search(text):  # going over a tree takes longer than compiling it
        node = ast.fix_missing_locations(_TypeQuestions().visit(node))
    return _quietly_compiled(node, file_name)


def compiled_module(text: str, file_name: str) -> CodeType:
    """Compile a file as `compiled` would, but make no tree unless one is needed."""
    if _MAY_ASK_FOR_A_TYPE.search(text):
        return compiled(ast.parse(text), text, file_name)
    return _quietly_compiled(text, file_name)


def _quietly_compiled(source: ast.Module | ast.Expression | str, file_name: str) -> CodeType:
    mode = "eval" if isinstance(source, ast.Expression) else "exec"
    with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
        code: CodeType = compile(source, file_name, mode, dont_inherit=True)
    return code


class _TypeQuestions(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        match node:
            case ast.Call(ast.Name("type"), [value], []) if not isinstance(value, ast.Starred):
                return _type_of(value, node)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        if node.attr == "__class__" and isinstance(node.ctx, ast.Load):
            return _type_of(node.value, node)
        return node


def _type_of(value: ast.expr, place: ast.expr) -> ast.AST:
    return ast.copy_location(ast.Call(ast.Name(TYPE_OF, ast.Load()), [value], []), place)
