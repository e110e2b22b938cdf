"""Settings whose mistakes are named with their key."""

from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from labproof.errors import LabproofError, unknown


def _word(text: str) -> str:
    is_plain = all(character.isalnum() or character in "._@:+-" for character in text)
    if text.startswith("-") or not is_plain:
        raise ValueError("use one word of letters, digits and . _ @ : + -, not starting with -")
    return text


def _line(text: str) -> str:
    if not text.isprintable():
        raise ValueError("keep it on one line")
    return text


# Safe as an argument of ssh, and in a scheduler's directive.
Word = Annotated[str, AfterValidator(_word)]
Line = Annotated[str, AfterValidator(_line)]


class Checked(BaseModel):
    """A table of settings that cannot be changed, and that refuses keys it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    @classmethod
    def of(cls, table: Mapping[str, object], within: str = "") -> Self:
        """Check a table and return its settings. `within` is the table's own key in its file."""
        try:
            return cls.model_validate(table)
        except ValidationError as error:
            mistakes = error.errors()
            # A mistyped key is both an unknown key and a missing one, and the first says more.
            unknown_keys = [each for each in mistakes if each["type"] == "extra_forbidden"]
            mistake = unknown_keys[0] if unknown_keys else mistakes[0]
            raise LabproofError(cls._explain(mistake, within)) from None

    @classmethod
    def _explain(cls, mistake: ErrorDetails, within: str) -> str:
        """Return a sentence that names the mistake's key and says what to do."""
        location = mistake["loc"]
        # A number in the location is a place in a list, which is no part of the key.
        key = ".".join(part for part in (within, *location) if isinstance(part, str) and part)
        advice = mistake["msg"].removeprefix("Value error, ")
        if mistake["type"] == "extra_forbidden":
            return f"{key}: {unknown('key', str(location[-1]), cls.model_fields)}"
        if mistake["type"] == "missing":
            return f"{key} is missing."
        if not location:  # the table as a whole
            return f"{key}: {advice}." if key else f"{advice}."
        in_lower_case = advice[0].lower() + advice[1:]
        return f"{key} is {mistake['input']!r:.80}: {in_lower_case}."
