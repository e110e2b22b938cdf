"""Settings that pydantic checks, and whose mistakes are named with their key."""

from collections.abc import Mapping
from typing import Self

from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)
from pydantic_core import ErrorDetails, PydanticCustomError

from labproof.errors import LabproofError, unknown

_UNKNOWN_KEY = "unknown_key"


class Checked(BaseModel):
    """A table of settings that a person typed. Its fields may be such tables too."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    @classmethod
    def of(cls, table: Mapping[str, object], within: str = "") -> Self:
        """Check `table`, whose own key in its file is `within`, or raise `LabproofError`."""
        try:
            return cls.model_validate(table)
        except ValidationError as error:
            raise LabproofError(_explain(error.errors()[0], within)) from None

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: object) -> object:
        # This comes first, because a mistyped key is also a missing one, and the typo says more.
        if isinstance(table, Mapping):
            for key in table:
                if key not in cls.model_fields:
                    problem = str(unknown("key", str(key), cls.model_fields))
                    context = {"key": key, "problem": problem}
                    raise PydanticCustomError(_UNKNOWN_KEY, "{problem}", context)
        return table


def advice(next_step: str) -> WrapValidator:
    """Return an annotation that puts `next_step` in place of pydantic's words for a wrong value.

    A mistake further inside the value, such as in one key of a section, keeps its own message.
    """

    def validate(value: object, handler: ValidatorFunctionWrapHandler) -> object:
        try:
            return handler(value)
        except ValidationError as error:
            first = error.errors()[0]
            if first["loc"] or first["type"] == _UNKNOWN_KEY:
                raise
            raise ValueError(next_step) from None

    return WrapValidator(validate)


def _explain(error: ErrorDetails, within: str) -> str:
    """Return one of pydantic's errors as a sentence that begins with the dotted key."""
    path = [within, *(part for part in error["loc"] if isinstance(part, str))]
    if error["type"] == _UNKNOWN_KEY:
        path.append(str(error["ctx"]["key"]))
    key = ".".join(part for part in path if part)
    message = error["msg"].removeprefix("Value error, ")

    if error["type"] == _UNKNOWN_KEY:
        return f"{key}: {message}"
    if error["type"] == "missing":
        return f"{key} is missing."
    if not error["loc"]:  # the table as a whole is wrong
        return f"{key}: {message}." if key else f"{message}."
    return f"{key} is {error['input']!r:.80}: {message[0].lower()}{message[1:]}."
