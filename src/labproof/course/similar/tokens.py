"""A cell's tokens, without its comments, and with each string as lines of words.

Pygments reads them, because it goes on past a syntax error or a magic.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Name, Operator, String

_LEXER = PythonLexer()
_WORD = re.compile(r"\w+")
# In a job script, a scheduler's directive only looks like a comment.
_SCRIPT_COMMENT = re.compile(r"(?:^|\s)#(?!SBATCH|PBS).*")
_SCRIPT_CELL = re.compile(r"\s*%%(?:bash|sh|script|sql|(?:write)?file(?!.*\.py\b))\b")


class Kind(Enum):
    NAME = auto()  # one that the student could have chosen differently
    FIXED = auto()  # a keyword, operator, number, word of text, or a library's name
    STRING = auto()
    NEWLINE = auto()


@dataclass(frozen=True, slots=True)
class Token:
    kind: Kind
    text: str
    line: int  # from 0
    column: int = 0
    content: tuple[tuple["Token", ...], ...] = ()  # of a string: the words on each of its lines


@dataclass(frozen=True, slots=True)
class _Piece:
    """What Pygments calls a token. It cuts a string into many."""

    type: tuple[str, ...]
    text: str
    line: int
    column: int


def lines_of(source: str) -> list[str]:
    """Return the lines as tokens count them, without the spaces at their ends."""
    return [line.rstrip() for line in re.split(r"\r\n|\r|\n", source)]


def is_script(source: str) -> bool:
    """Whether a magic makes the whole cell something other than Python."""
    return _SCRIPT_CELL.match(source) is not None


def words_of(text: str, line: int) -> list[Token]:
    """Return the words of one line of a script."""
    return [Token(Kind.FIXED, word, line) for word in _WORD.findall(_SCRIPT_COMMENT.sub("", text))]


def tokens_of(source: str) -> Iterator[Token]:
    pieces = list(_pieces(source))
    index = 0
    while index < len(pieces):
        if pieces[index].type in String:
            end = _end_of_string(pieces, index)
            first = pieces[index]
            content = _string_content(pieces[index:end])
            yield Token(Kind.STRING, '""', first.line, first.column, content)
            index = end
        else:
            yield _token_at(pieces, index)
            index += 1


def _pieces(source: str) -> Iterator[_Piece]:
    """Yield all but the comments, and the spaces outside strings."""
    text = "\n".join(lines_of(source)) + "\n"
    text = text.replace("\\N{", "\\_{")  # Pygments takes quadratic time over unclosed ones
    line = 0
    line_start = 0
    for offset, token_type, value in _LEXER.get_tokens_unprocessed(text):
        column = offset - line_start
        is_blank = not value.strip("\\ \t\f\n") and value != "\n"
        if token_type is Name.Decorator:  # which is also how Pygments reads the product a@b
            yield _Piece(Operator, "@", line, column)
            yield _Piece(Name, value[1:], line, column + 1)
        elif token_type in String or not (is_blank or token_type in Comment):
            yield _Piece(token_type, value, line, column)
        if "\n" in value:
            line += value.count("\n")
            line_start = offset + value.rindex("\n") + 1


def _token_at(pieces: list[_Piece], index: int) -> Token:
    piece = pieces[index]
    if piece.text == "\n":
        kind = Kind.NEWLINE
    elif piece.type in Name and not _is_library_name(pieces, index):
        kind = Kind.NAME
    else:
        kind = Kind.FIXED
    return Token(kind, piece.text, piece.line, piece.column)


def _is_library_name(pieces: list[_Piece], index: int) -> bool:
    """Whether it is another object's attribute, or a call of a built-in function."""
    if index >= 2 and pieces[index - 1].text == ".":
        return pieces[index - 2].text != "self"
    is_called = index + 1 < len(pieces) and pieces[index + 1].text == "("
    return is_called and pieces[index].type in Name.Builtin


def _end_of_string(pieces: list[_Piece], start: int) -> int:
    """Return the index after the string, which takes in the expressions of an f-string."""
    open_braces = 0
    for index in range(start, len(pieces)):
        piece = pieces[index]
        if piece.type in String.Interpol:
            open_braces = max(open_braces + piece.text.count("{") - piece.text.count("}"), 0)
        is_in_expression = open_braces > 0 and piece.text != "\n"
        if piece.type not in String and not is_in_expression:
            return index
    return len(pieces)


def _string_content(pieces: list[_Piece]) -> tuple[tuple[Token, ...], ...]:
    parts = []
    for index, piece in enumerate(pieces):
        if piece.type in String.Affix:
            continue
        if piece.type in String:
            parts.append(piece.text)
        elif _token_at(pieces, index).kind is Kind.NAME:
            parts.append(" _ ")  # so that renaming it changes nothing
        else:
            parts.append(f" {piece.text} ")

    content = []
    for line, text in enumerate("".join(parts).split("\n"), pieces[0].line):
        for part in text.split("\\n"):
            if words := words_of(part.lstrip("\"'"), line):
                content.append(tuple(words))
    return tuple(content)
