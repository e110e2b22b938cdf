"""The proof block, format 1: a proof as text, and back. `course/proofs.md` describes it.

White space in a block means nothing. The code under the fields records where the values have
spaces, so a block reads the same however it was wrapped.
"""

import re
import struct
import unicodedata
import zlib
from collections.abc import Iterable

import wcwidth

from labproof.errors import LabproofError
from labproof.proof.escapes import NOISE, STRAIGHT_QUOTES, escape, unescape
from labproof.proof.identity import Identity
from labproof.proof.record import Proof

FORMAT = 1
BEGIN = "BEGIN LABPROOF"
END = "END LABPROOF"
COLUMNS = 72
MAX_CHARACTERS = 60_000
# One character for each hexadecimal digit, chosen to look unlike each other.
ALPHABET = "ACDEFHKMNPRTWX34"

_HEX = "0123456789abcdef"
_HEADER = struct.Struct(">IH")  # the checksum, and the length of the digest
_MEASURED = "measured_"
_PLAIN = ("lab", "model", "revision", "drawn", "backend", "host", "made")
_WHO = ("student", "course", "term")
_NAME = re.compile(r"[a-z][a-z0-9_]*")
_DROPPED = re.compile(rf"[\s\0{NOISE}\u200b\ufeff\xad]+")


class DamagedBlock(Exception):
    """The text is not what a lab printed. The message says how that shows."""


def render(proof: Proof) -> str:
    for name in proof.inputs:
        if name in _PLAIN + _WHO or name.startswith(_MEASURED) or not _NAME.fullmatch(name):
            raise LabproofError(f"A proof cannot have an input called {name!r}. Rename it.")
    who = proof.who
    groups = [
        {"lab": proof.lab, "student": who.student, "course": who.course, "term": who.term},
        {"model": proof.model, "revision": proof.revision},
        {**proof.inputs, "drawn": proof.drawn},
        {"backend": proof.backend, "host": proof.host, "made": proof.made},
        {_MEASURED + name: value for name, value in proof.measured.items()},
    ]
    groups = [{name: escape(value) for name, value in group.items()} for group in groups]
    body = "".join(f'{name}"{value}"' for group in groups for name, value in group.items())
    payload = _HEADER.pack(_checksum(body, proof.digest), len(proof.digest))
    payload += proof.digest + _record_spaces(body)
    code = payload.hex().translate(str.maketrans(_HEX, ALPHABET))
    if len(body + code) > MAX_CHARACTERS // 3:  # leaves room for quoting and prefixes
        raise LabproofError(
            f"The proof would be over {MAX_CHARACTERS // 3:,} characters. Use shorter inputs."
        )

    lines = [f"{BEGIN} {FORMAT}"]
    for group in groups:
        lines += _fill((f'{name} "{value}"' for name, value in group.items()), "  ")
    lines += _fill((code[start : start + 8] for start in range(0, len(code), 8)), " ")
    return "\n".join([*lines, END])


def parse(inside: str) -> Proof:
    """Read what stands between the two markers."""
    fields, quote, code = squeeze(inside).rpartition('"')
    if not quote or not re.fullmatch(f"(?:[{ALPHABET}]{{2}}){{{_HEADER.size},}}", code):
        raise DamagedBlock("the lines of code letters are missing, cut short or changed")
    payload = bytes.fromhex(code.translate(str.maketrans(ALPHABET, _HEX)))
    checksum, digest_size = _HEADER.unpack_from(payload)
    digest_end = _HEADER.size + digest_size
    digest = payload[_HEADER.size : digest_end]
    body = _restore_spaces(fields + quote, payload[digest_end:])
    if _checksum(body, digest) != checksum:
        raise DamagedBlock("its checksum does not match its text")
    return _from_fields(body, digest)


def squeeze(text: str) -> str:
    """Drop all that wrapping and quoting may have added."""
    return unicodedata.normalize("NFC", _DROPPED.sub("", text).translate(STRAIGHT_QUOTES))


def _from_fields(body: str, digest: bytes) -> Proof:
    *parts, _ = body.split('"')
    fields = {name: unescape(value) for name, value in zip(parts[::2], parts[1::2], strict=False)}
    if 2 * len(fields) != len(parts) or not all(name in fields for name in _PLAIN + _WHO):
        raise DamagedBlock("a field is missing or stands twice")
    plain = {name: fields.pop(name) for name in _PLAIN}
    who = Identity(*(fields.pop(name) for name in _WHO))
    timings = [name for name in fields if name.startswith(_MEASURED)]
    measured = {name.removeprefix(_MEASURED): fields.pop(name) for name in timings}
    return Proof(**plain, who=who, inputs=fields, measured=measured, digest=digest)


def _checksum(body: str, digest: bytes) -> int:
    return zlib.crc32(body.encode(errors="replace") + digest)


def _record_spaces(body: str) -> bytes:
    """The count of characters before each space; 255 means that the count goes on."""
    counts = (divmod(len(word), 255) for word in body.split(" ")[:-1])
    return b"".join(bytes([255] * whole + [rest]) for whole, rest in counts)


def _restore_spaces(squeezed: str, counts: bytes) -> str:
    pieces, start = [], 0
    for count in counts:
        pieces.append(squeezed[start : start + count] + ("" if count == 255 else " "))
        start += count
    return "".join(pieces) + squeezed[start:]


def _fill(items: Iterable[str], gap: str) -> list[str]:
    """Pack items into lines, breaking only an item that is longer than a line."""
    lines: list[str] = []
    for item in items:
        if lines and wcwidth.width(lines[-1] + gap + item) <= COLUMNS:
            lines[-1] += gap + item
        else:
            lines += wcwidth.wrap(item, COLUMNS, subsequent_indent="  ", break_on_hyphens=False)
    return lines
