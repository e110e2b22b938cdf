"""Calling one of our functions in a Python of its own.

Judging a proof loads a model, which would otherwise stay in the start page's kernel or in
JupyterLab's server.
"""

import pickle
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import ParamSpec, TypeVar

from labproof.errors import LabproofError
from labproof.system.processes import Command, run_all

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def in_a_fresh_process(
    function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    """Return what the call returns, or raise `LabproofError` if it fails in any way."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        file = Path(folder, "call")
        file.write_bytes(pickle.dumps(partial(function, *args, **kwargs)))
        # With -P, a file in the student's folder cannot take the place of a library.
        words = [sys.executable, "-P", "-m", __spec__.name, str(file)]
        run_all([Command("The check", words)], lambda _number, _line: None, together=False)
        result: Result | LabproofError = pickle.loads(file.read_bytes())
    if isinstance(result, LabproofError):
        raise result
    return result


def _answer(file: Path) -> None:
    call = pickle.loads(file.read_bytes())
    try:
        result = call()
    except LabproofError as error:
        result = LabproofError(str(error))
    file.write_bytes(pickle.dumps(result))


if __name__ == "__main__":
    _answer(Path(sys.argv[1]))
