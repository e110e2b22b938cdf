"""Fingerprints of code that stay the same under renaming, reordering and reformatting.

A statement gives one for each short run of its tokens, one for the block that it stands in, and
one for each statement whose result it uses. No run crosses from one statement to the next.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from labproof.course.similar.statements import (
    BLOCK_KEYWORDS,
    CLOSING,
    OPENING,
    Statement,
    statements_of,
)
from labproof.course.similar.tokens import Kind, Token

Fingerprints = frozenset[int]

_TOKENS_IN_A_RUN = 4
_EDGE = Token(Kind.FIXED, "\n", line=0)  # stands before and after a statement
_PUNCTUATION = frozenset("(),")  # a formatter adds and removes these


@dataclass(frozen=True)
class Fingerprinted:
    """One statement's fingerprints, and the lines that it stands on."""

    fingerprints: Fingerprints
    lines: frozenset[int]


@dataclass(frozen=True)
class _Block:
    column: int
    shape: int


def fingerprints_of(cells: Iterable[str]) -> Fingerprints:
    found: set[int] = set()
    for source in cells:
        for statement in fingerprinted(statements_of(source)):
            found |= statement.fingerprints
    return frozenset(found)


def fingerprinted(statements: Iterable[Statement]) -> Iterator[Fingerprinted]:
    """Yield the fingerprints of each of one cell's statements."""
    blocks: list[_Block] = []  # those that are open, the innermost last
    assigned_by: dict[str, int] = {}  # for each name, the shape of the statement that last set it
    for statement in statements:
        lines = frozenset(token.line for token in statement.tokens)
        tokens = _without_punctuation(statement.tokens)
        found = _runs(tokens)
        if statement.is_code:
            first = statement.tokens[0]
            while blocks and blocks[-1].column >= first.column:
                blocks.pop()
            if first.text == "def":
                # Its head is mostly the handout's, and type hints should not change its body.
                shape = _digest("def")
                assigned_by = {}
            else:
                shape = _digest(*_anonymous(tokens))
            if blocks:
                found.add(_digest("inside", shape, blocks[-1].shape))
            for place, name in enumerate(_names(tokens)):
                if name in assigned_by:
                    found.add(_digest("uses", shape, place, assigned_by[name]))
            if first.text in BLOCK_KEYWORDS:
                blocks.append(_Block(first.column, shape))
            assigned_by.update(dict.fromkeys(_assigned_names(statement.tokens), shape))
        yield Fingerprinted(frozenset(found), lines)


def _without_punctuation(tokens: Sequence[Token]) -> list[Token]:
    kept: list[Token] = []
    for token in tokens:
        continues_a_string = token.kind is Kind.STRING and kept and kept[-1].kind is Kind.STRING
        if token.text not in _PUNCTUATION and not continues_a_string:
            kept.append(token)
    return kept


def _runs(tokens: Sequence[Token]) -> set[int]:
    padded = [_EDGE, *tokens, _EDGE]
    starts = range(max(len(padded) - _TOKENS_IN_A_RUN, 0) + 1)
    return {_digest(*_anonymous(padded[start : start + _TOKENS_IN_A_RUN])) for start in starts}


def _anonymous(tokens: Sequence[Token]) -> list[str | int]:
    """Number the names in order of first use, so that `a + a` is `b + b` and is not `a + b`."""
    numbers: dict[str, int] = {}
    return [
        numbers.setdefault(token.text, len(numbers)) if token.kind is Kind.NAME else token.text
        for token in tokens
    ]


def _names(tokens: Sequence[Token]) -> list[str]:
    """Return each name once, in order of first use."""
    return list(dict.fromkeys(token.text for token in tokens if token.kind is Kind.NAME))


def _assigned_names(tokens: Sequence[Token]) -> list[str]:
    """Return the names that a loop or an assignment sets."""
    end_of_targets = "in" if tokens[0].text == "for" else "="
    targets: list[Token] = []
    depth = 0
    for token in tokens:
        if token.text in OPENING:
            depth += 1
        elif token.text in CLOSING:
            depth -= 1
        elif depth == 0 and token.text in ("<", ">"):  # Pygments cuts `<=` in two
            break
        elif depth == 0 and token.text == end_of_targets:
            return [name for name in _names(targets) if name != "self"]
        elif depth == 0:
            targets.append(token)
    return []


def _digest(*parts: str | int) -> int:
    """Unlike `hash`, this is the same in every process, and so is the order of the results."""
    return int.from_bytes(hashlib.blake2b(ascii(parts).encode(), digest_size=7).digest())
