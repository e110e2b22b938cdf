"""The proof block: a proof as text, and back. `course/proofs.md` describes it.

White space in a block means nothing. The code under the fields records where the values have
spaces, so a block reads the same however it was wrapped.
"""

import math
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

FORMATS = (1, 2)  # format 2 adds the size of each row of the outputs
BEGIN = "BEGIN LABPROOF"
END = "END LABPROOF"
COLUMNS = 72
MAX_CHARACTERS = 60_000
# One character for each hexadecimal digit, chosen to look unlike each other.
ALPHABET = "ACDEFHKMNPRTWX34"

_MAX_PRINTED = MAX_CHARACTERS // 3  # leaves room for quoting and prefixes
_HEX_TO_LETTERS = str.maketrans("0123456789abcdef", ALPHABET)
_LETTERS_TO_HEX = str.maketrans(ALPHABET, "0123456789abcdef")
_LETTERS_IN_A_WORD = 8
_HEADER = struct.Struct(">IH")  # the checksum, and the length of what it says of the outputs
_ROW_COUNT = struct.Struct(">H")
_SIZE = struct.Struct(">f")
# Two letters for each byte, and at least the bytes of the header.
_CODE = re.compile(f"(?:[{ALPHABET}]{{2}}){{{_HEADER.size},}}")
_COUNT_CONTINUES = 255

_MEASURED_PREFIX = "measured_"
_REQUIRED_FIELDS = frozenset(
    {"lab", "student", "course", "term", "model", "revision", "drawn", "backend", "host", "made"}
)
_FIELD_NAME = re.compile(r"[a-z][a-z0-9_]*")
_MEANINGLESS = re.compile(rf"[\s\0{NOISE}\u200b\ufeff\xad]+")


class DamagedBlock(Exception):
    """The text is not what a lab printed. The message says how that shows."""


def render(proof: Proof) -> str:
    """Return the block that a lab prints for this proof."""
    _check_input_names(proof.inputs)
    groups = _escaped_groups(proof)
    body = "".join(f'{name}"{value}"' for group in groups for name, value in group.items())
    code = _encode(body, proof)
    if len(body) + len(code) > _MAX_PRINTED:
        raise LabproofError(
            f"The proof would be over {_MAX_PRINTED:,} characters. Use shorter inputs."
        )

    lines = [f"{BEGIN} {_format_of(proof)}"]
    for group in groups:
        fields = [f'{name} "{value}"' for name, value in group.items()]
        lines += _fill_lines(fields, gap="  ")
    word_starts = range(0, len(code), _LETTERS_IN_A_WORD)
    words = [code[start : start + _LETTERS_IN_A_WORD] for start in word_starts]
    lines += _fill_lines(words, gap=" ")
    lines.append(END)
    return "\n".join(lines)


def parse(inside: str) -> Proof:
    """Return the proof in the text between a block's two markers, or raise `DamagedBlock`."""
    fields, last_quote, code = squeeze(inside).rpartition('"')
    if not last_quote or not _CODE.fullmatch(code):
        raise DamagedBlock("the lines of code letters are missing, cut short or changed")
    payload = bytes.fromhex(code.translate(_LETTERS_TO_HEX))
    checksum, outputs_length = _HEADER.unpack_from(payload)
    outputs_end = _HEADER.size + outputs_length
    outputs = payload[_HEADER.size : outputs_end]
    body = _restore_spaces(fields + last_quote, counts=payload[outputs_end:])
    # The checksum tells the format, since OCR may misread the number in the first marker.
    if checksum == _checksum(body, outputs, block_format=1):
        return _proof_from(_read_fields(body), digest=outputs, sizes=())
    if checksum == _checksum(body, outputs, block_format=2):
        sizes, digest = _unpack_outputs(outputs)
        return _proof_from(_read_fields(body), digest, sizes)
    raise DamagedBlock("its checksum does not match its text")


def squeeze(text: str) -> str:
    """Return the text without anything that wrapping and quoting may have added."""
    bare = _MEANINGLESS.sub("", text).translate(STRAIGHT_QUOTES)
    return unicodedata.normalize("NFC", bare)


def _check_input_names(names: Iterable[str]) -> None:
    for name in names:
        is_taken = name in _REQUIRED_FIELDS or name.startswith(_MEASURED_PREFIX)
        if is_taken or not _FIELD_NAME.fullmatch(name):
            raise LabproofError(
                f"A proof cannot have an input called {name!r}. Rename it: use a to z, digits and "
                f"_, and neither measured_... nor {', '.join(sorted(_REQUIRED_FIELDS))}."
            )


def _escaped_groups(proof: Proof) -> list[dict[str, str]]:
    """Return the fields in their printed order. Each group starts on a new line."""
    who = proof.who
    groups = [
        {"lab": proof.lab, "student": who.student, "course": who.course, "term": who.term},
        {"model": proof.model, "revision": proof.revision},
        {**proof.inputs, "drawn": proof.drawn},
        {"backend": proof.backend, "host": proof.host, "made": proof.made},
        {_MEASURED_PREFIX + name: value for name, value in proof.measured.items()},
    ]
    return [{name: escape(value) for name, value in group.items()} for group in groups]


def _format_of(proof: Proof) -> int:
    return 2 if proof.sizes else 1


def _encode(body: str, proof: Proof) -> str:
    """Return the code letters: the checksum, the sizes, the digest and the places of spaces."""
    outputs = _pack_outputs(proof)
    header = _HEADER.pack(_checksum(body, outputs, _format_of(proof)), len(outputs))
    payload = header + outputs + _record_spaces(body)
    return payload.hex().translate(_HEX_TO_LETTERS)


def _pack_outputs(proof: Proof) -> bytes:
    if _format_of(proof) == 1:
        return proof.digest
    sizes = b"".join(_SIZE.pack(size) for size in proof.sizes)
    return _ROW_COUNT.pack(len(proof.sizes)) + sizes + proof.digest


def _unpack_outputs(outputs: bytes) -> tuple[tuple[float, ...], bytes]:
    """Return the sizes and the digest in a block of format 2."""
    rows = int.from_bytes(outputs[: _ROW_COUNT.size])
    sizes_end = _ROW_COUNT.size + rows * _SIZE.size
    if not rows or sizes_end > len(outputs):
        raise DamagedBlock("the sizes of its outputs are missing")
    sizes = tuple(size for (size,) in _SIZE.iter_unpack(outputs[_ROW_COUNT.size : sizes_end]))
    if not all(0 <= size < math.inf for size in sizes):
        raise DamagedBlock("a size of its outputs is negative or no number")
    return sizes, outputs[sizes_end:]


def _read_fields(body: str) -> dict[str, str]:
    """Return the values by name, from a body of the form `name"value"name"value"`."""
    parts = body.split('"')[:-1]  # no field follows the last quote
    names = parts[0::2]
    values = parts[1::2]
    is_one_value_each = len(set(names)) == len(names) == len(values)
    if not is_one_value_each or not _REQUIRED_FIELDS.issubset(names):
        raise DamagedBlock("a field is missing or stands twice")
    return {name: unescape(value) for name, value in zip(names, values, strict=True)}


def _proof_from(fields: dict[str, str], digest: bytes, sizes: tuple[float, ...]) -> Proof:
    inputs = {}
    measured = {}
    for name, value in fields.items():
        if name.startswith(_MEASURED_PREFIX):
            measured[name.removeprefix(_MEASURED_PREFIX)] = value
        elif name not in _REQUIRED_FIELDS:
            inputs[name] = value
    return Proof(
        lab=fields["lab"],
        who=Identity(fields["student"], course=fields["course"], term=fields["term"]),
        model=fields["model"],
        revision=fields["revision"],
        inputs=inputs,
        drawn=fields["drawn"],
        backend=fields["backend"],
        host=fields["host"],
        made=fields["made"],
        measured=measured,
        digest=digest,
        sizes=sizes,
    )


def _checksum(body: str, outputs: bytes, block_format: int) -> int:
    ending = b"" if block_format == 1 else str(block_format).encode()
    return zlib.crc32(body.encode(errors="replace") + outputs + ending)


def _record_spaces(body: str) -> bytes:
    """Return the length of the word before each space.

    A length of 255 or more takes several bytes, which add up. All but the last of them are 255.
    """
    counts = bytearray()
    words_before_a_space = body.split(" ")[:-1]
    for word in words_before_a_space:
        full_bytes, rest = divmod(len(word), _COUNT_CONTINUES)
        counts.extend([_COUNT_CONTINUES] * full_bytes)
        counts.append(rest)
    return bytes(counts)


def _restore_spaces(squeezed: str, counts: bytes) -> str:
    """Put back the spaces that `_record_spaces` recorded."""
    pieces = []
    start = 0
    for count in counts:
        pieces.append(squeezed[start : start + count])
        if count != _COUNT_CONTINUES:
            pieces.append(" ")
        start += count
    pieces.append(squeezed[start:])
    return "".join(pieces)


def _fill_lines(items: Iterable[str], gap: str) -> list[str]:
    """Pack items into lines, breaking only an item that is longer than a line."""
    lines: list[str] = []
    for item in items:
        if lines and wcwidth.width(lines[-1] + gap + item) <= COLUMNS:
            lines[-1] += gap + item
        else:
            lines += wcwidth.wrap(item, COLUMNS, subsequent_indent="  ", break_on_hyphens=False)
    return lines
