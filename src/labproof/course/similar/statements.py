"""Cutting a cell into statements, so that its layout makes no difference."""

from collections.abc import Iterator
from dataclasses import dataclass

from labproof.course.similar.tokens import Kind, Token, is_script, lines_of, tokens_of, words_of

OPENING = frozenset("([{")
CLOSING = frozenset(")]}")
BLOCK_KEYWORDS = frozenset(
    [
        "async",
        "class",
        "def",
        "elif",
        "else",
        "except",
        "finally",
        "for",
        "if",
        "try",
        "while",
        "with",
    ]
)
# These cannot stand inside brackets, so they end a statement whose bracket was never closed.
_STATEMENT_KEYWORDS = frozenset(["class", "def", "elif", "raise", "return", "try", "while", "with"])


@dataclass(frozen=True)
class Statement:
    """A simple statement, the head of a block, or a line of a script or a string."""

    tokens: tuple[Token, ...]
    is_code: bool


def statements_of(source: str) -> Iterator[Statement]:
    """Yield the cell's statements, without its imports and docstrings."""
    if is_script(source):
        yield from script_lines(source)
        return
    for tokens in _code_statements(source):
        is_docstring = all(token.kind is Kind.STRING for token in tokens)
        if is_docstring or tokens[0].text in ("import", "from"):
            continue
        yield Statement(tuple(tokens), is_code=True)
        for token in tokens:
            for words in token.content:
                yield Statement(words, is_code=False)


def script_lines(source: str) -> Iterator[Statement]:
    for line, text in enumerate(lines_of(source)):
        if words := words_of(text, line):
            yield Statement(tuple(words), is_code=False)


def _code_statements(source: str) -> Iterator[list[Token]]:
    statement: list[Token] = []
    depth = 0
    for token in tokens_of(source):
        if depth > 0 and token.text in _STATEMENT_KEYWORDS:
            yield statement
            statement = []
            depth = 0

        if token.text in OPENING:
            depth += 1
        elif token.text in CLOSING:
            depth = max(depth - 1, 0)

        is_block_head = bool(statement) and statement[0].text in BLOCK_KEYWORDS
        is_separator = token.text in ("\n", ";") or (token.text == ":" and is_block_head)
        if is_separator and depth == 0:
            if statement:
                yield statement
            statement = []
        elif token.kind is not Kind.NEWLINE:
            statement.append(token)
    if statement:
        yield statement
