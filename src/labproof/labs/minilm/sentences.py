"""The lab's inputs: the student's two sentences, the drawn one, and the dummy ones."""

import re
from collections.abc import Sequence
from typing import Any

from labproof.errors import LabproofError
from labproof.lesson.claims import MAX_CHARACTERS

DUMMY = ("This is a dummy sentence.", "Type your own words here.")
SEQ_LENS = range(8, 513)


def proof_inputs(sentence_a: str, sentence_b: str, seq_len: int) -> dict[str, str]:
    """The inputs as a proof holds them, or an error if the grader could not use them."""
    sentences = {"sentence_a": sentence_a, "sentence_b": sentence_b}
    for name, sentence in sentences.items():
        if not sentence.strip():
            raise LabproofError(f"{name} is empty. Give it a sentence of your own.")
        if len(sentence) > MAX_CHARACTERS:
            raise LabproofError(f"{name} is over {MAX_CHARACTERS} characters. Shorten it.")
        if re.search("[\ud800-\udfff]", sentence):
            raise LabproofError(f"{name} holds bytes that are not UTF-8. Type it again.")
    if seq_len not in SEQ_LENS:
        raise LabproofError(f"seq_len is {seq_len}. Give {SEQ_LENS[0]} to {SEQ_LENS[-1]}.")
    return sentences | {"seq_len": str(seq_len)}


def is_dummy(sentence: str) -> bool:
    """Another case or punctuation does not make the dummy input one's own."""
    return _words(sentence) in map(_words, DUMMY)


def input_warnings(tokenizer: Any, sentences: Sequence[str], seq_len: int) -> list[str]:
    """A warning for the dummy input, and for each sentence that the fixed shape cuts."""
    warnings = []
    if all(map(is_dummy, sentences[:2])):
        warnings.append(
            "Warning: this is the dummy input, which the grader rejects. "
            "Set sentence_a and sentence_b to your own words."
        )
    for number, sentence in enumerate(sentences, 1):
        spans = tokenizer(sentence, return_offsets_mapping=True, verbose=False)["offset_mapping"]
        if len(spans) > seq_len:
            lost = sentence[spans[seq_len - 1][0] :]
            warnings.append(
                f"Warning: sentence {number} has {len(spans)} tokens and is cut at {seq_len}. "
                f"The model never sees {lost[:60]!r}{'...' if len(lost) > 60 else ''}. "
                "Shorten it or raise seq_len."
            )
    return warnings


def _words(sentence: str) -> list[str]:
    return re.findall(r"\w+", sentence.casefold())
