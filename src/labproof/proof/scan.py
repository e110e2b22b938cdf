"""Finding proof blocks in any text: a job log, an e-mail, a notebook's cell."""

import re
from collections.abc import Iterator
from dataclasses import replace

from labproof.proof import block
from labproof.proof.escapes import NOISE
from labproof.proof.logs.terminal import plain_text
from labproof.proof.record import Proof
from labproof.proof.verdict import Verdict

MAX_BLOCKS = 1000

_GAP = rf"[\s{NOISE}]*+"  # a narrow terminal can break a line inside a marker
_BEGIN = _GAP.join(block.BEGIN.replace(" ", ""))
_END = _GAP.join(block.END.replace(" ", ""))
_MARKER = re.compile(rf"{_BEGIN}{_GAP}(?P<format>[0-9]{{1,4}})|{_END}")
_ENDS_IN_CODE = re.compile(rf"[{block.ALPHABET}]{{16}}$")
_MAX_PREFIX = 200
_MAX_EXCERPT = 3000


def find_blocks(text: str) -> list[Proof | Verdict]:
    """Return each distinct block's proof, or the verdict that says why it cannot be read."""
    return find_blocks_in_plain_text(plain_text(text))


def find_blocks_in_plain_text(text: str) -> list[Proof | Verdict]:
    """Do the work of `find_blocks`, on a text that has been through `plain_text`."""
    distinct: list[Proof | Verdict] = []
    for count, found in enumerate(_each_block(text), start=1):
        if count > MAX_BLOCKS:
            return [_unreadable("There are too many proof blocks.", f"over {MAX_BLOCKS} blocks")]
        if found not in distinct:
            distinct.append(found)
    return distinct


def _each_block(text: str) -> Iterator[Proof | Verdict]:
    no_first_line = _cut_off(f"a block without its first line, {block.BEGIN}")
    no_last_line = _cut_off(f"a block without its last line, {block.END}")
    begin = None  # the marker of the block that is open
    for marker in _MARKER.finditer(text):
        is_begin = marker["format"] is not None
        if is_begin:
            if begin:
                yield no_last_line
            begin = marker
        elif begin:
            yield _read_block(text, begin, marker.start())
            begin = None
        elif _follows_code_letters(text, marker.start()):
            yield no_first_line
    if begin:
        yield no_last_line


def _follows_code_letters(text: str, position: int) -> bool:
    """Tell an end marker that closes a block from one that prose only mentions."""
    line_before = text[max(0, position - 80) : position]
    return bool(_ENDS_IN_CODE.search(block.squeeze(line_before)))


def _read_block(text: str, begin: re.Match[str], end: int) -> Proof | Verdict:
    if int(begin["format"]) not in block.FORMATS:
        return Verdict.review(
            "The proof block has a format that this labproof does not know.",
            expected=f"a format up to {max(block.FORMATS)}",
            found=f"format {begin['format']}",
            next_step="upgrade labproof where the proof is checked",
        )
    if end - begin.end() > block.MAX_CHARACTERS:
        return _unreadable(
            "The proof block is too long.", f"over {block.MAX_CHARACTERS:,} characters"
        )
    inside = text[begin.end() : end]
    text_before = text[max(0, begin.start() - _MAX_PREFIX) : begin.start()]
    prefix = text_before.split("\n")[-1]
    # What stands before the first marker is a logger's prefix, or only the words that led up to it.
    for candidate in (inside, _without_prefix(inside, prefix)):
        try:
            return block.parse(candidate)
        except block.DamagedBlock as error:
            damage = str(error)
    verdict = _unreadable("The proof block was damaged or edited after it was printed.", damage)
    whole_block = text[begin.start() : end]
    return replace(verdict, lines=whole_block[:_MAX_EXCERPT])


def _without_prefix(inside: str, prefix: str) -> str:
    """Remove a prefix from each line. Its numbers, such as a time stamp, may vary."""
    between_numbers = re.split(r"\d+", prefix)
    pattern = r"\d++".join(re.escape(part) for part in between_numbers)
    return re.sub(f"^{pattern}", "", inside, flags=re.MULTILINE)


def _cut_off(found: str) -> Verdict:
    return _unreadable("The proof block is cut off.", found)


def _unreadable(summary: str, found: str) -> Verdict:
    return Verdict.review(
        summary,
        expected="one block, as the lab printed it",
        found=found,
        next_step="copy the whole block again, unchanged, or hand in the lab's proof.txt",
    )
