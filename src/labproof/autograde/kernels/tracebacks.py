"""Filling the caches behind IPython's tracebacks, since many a student's cell raises an error."""

import inspect
import sys

from IPython.core.ultratb import FormattedTB


def warm_up() -> None:
    """Save a kernel's first traceback 60 ms, or 250 ms if it goes through a model of PyTorch's.

    The caches hold the lexer's patterns, each module's file, and the parsed source of each frame.
    """
    try:
        if torch := sys.modules.get("torch"):
            torch.nn.Module()()  # which has no `forward`
        raise NotImplementedError
    except Exception as error:
        formatter = FormattedTB(mode="Context", theme_name="neutral")
        formatter.structured_traceback(type(error), error, error.__traceback__)
    # IPython looks for the module of a cell's code among all of them.
    inspect.getmodule(compile("", "<no module's>", "exec"))
