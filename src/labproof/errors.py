"""The one kind of error that users see without a traceback."""

import difflib
from collections.abc import Iterable


class LabproofError(Exception):
    """Bad input or a missing part. The message names the cause and the next step."""


def unknown(kind: str, name: str, known: Iterable[str]) -> LabproofError:
    """Return the error for a mistyped name, with the nearest match and all the choices."""
    choices = sorted(known)
    nearest = difflib.get_close_matches(name.lower(), choices, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return LabproofError(
        f"There is no {kind} {name!r}.{hint} The choices are: {', '.join(choices) or 'none'}."
    )
