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
COPY_AGAIN = "copy the whole block again, unchanged, or hand in the lab's proof.txt"

_GAP = rf"[\s{NOISE}]*+"  # a narrow terminal can break a line inside a marker
_BEGIN, _END = (_GAP.join(marker.replace(" ", "")) for marker in (block.BEGIN, block.END))
_MARKER = re.compile(rf"{_BEGIN}{_GAP}(?P<format>[0-9]{{1,4}})|{_END}")
_CODE_TAIL = re.compile(rf"[{block.ALPHABET}]{{16}}$")
_MAX_PREFIX = 200


def find_blocks(text: str) -> list[Proof | Verdict]:
    """Each distinct block in `text`: its proof, or the verdict that says why it is unreadable."""
    found: list[Proof | Verdict] = []
    for count, item in enumerate(_blocks(plain_text(text))):
        if count == MAX_BLOCKS:
            return [_unreadable("There are too many proof blocks.", f"over {MAX_BLOCKS} blocks")]
        if item not in found:
            found.append(item)
    return found


def _blocks(text: str) -> Iterator[Proof | Verdict]:
    cut_off = "The proof block is cut off."
    no_end = _unreadable(cut_off, f"a block without its last line, {block.END}")
    begin = None
    for marker in _MARKER.finditer(text):
        if marker["format"]:
            if begin:
                yield no_end
            begin = marker
        elif begin:
            yield _read(text, begin, marker.start())
            begin = None
        elif _CODE_TAIL.search(block.squeeze(text[max(0, marker.start() - 80) : marker.start()])):
            yield _unreadable(cut_off, f"a block without its first line, {block.BEGIN}")
    if begin:
        yield no_end


def _read(text: str, begin: re.Match[str], end: int) -> Proof | Verdict:
    if int(begin["format"]) != block.FORMAT:
        return Verdict.review(
            "The proof block has a format that this labproof does not know.",
            expected=f"format {block.FORMAT}",
            found=f"format {begin['format']}",
            next_step="upgrade labproof where the proof is checked",
        )
    if end - begin.end() > block.MAX_CHARACTERS:
        return _unreadable(
            "The proof block is too long.", f"over {block.MAX_CHARACTERS:,} characters"
        )
    inside = text[begin.end() : end]
    prefix = text[max(0, begin.start() - _MAX_PREFIX) : begin.start()].rpartition("\n")[2]
    # What stands before the first marker is a logger's prefix, or only the words that led up to it.
    for candidate in (inside, _without_prefix(inside, prefix)):
        try:
            return block.parse(candidate)
        except block.DamagedBlock as error:
            damage = str(error)
    verdict = _unreadable("The proof block was damaged or edited after it was printed.", damage)
    return replace(verdict, lines=text[begin.start() : end][:3000])


def _without_prefix(inside: str, prefix: str) -> str:
    """Remove a prefix from each line. Its numbers, such as a time stamp, may vary."""
    shape = r"\d++".join(re.escape(part) for part in re.split(r"\d+", prefix))
    return re.sub(f"(?m)^{shape}", "", inside)


def _unreadable(summary: str, found: str) -> Verdict:
    return Verdict.review(
        summary, expected="one block, as the lab printed it", found=found, next_step=COPY_AGAIN
    )
