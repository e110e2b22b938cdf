"""The program that a worker runs, as `python -c THIS_TEXT PAYLOAD`. `workers.py` packs the payload.

A worker need not have labproof, so this file imports nothing of it.
"""

import base64
import builtins
import json
import linecache
import os
import pickle
import sys
import threading
import traceback
import zlib
from importlib.util import find_spec
from typing import Any, TypedDict

STARTED_MARK = "labproof: started"
RESULT_MARK = "labproof: result "


class Payload(TypedDict):
    python: str  # the notebook's version
    remedy: str  # what to do if the worker's Python does not match
    sources: dict[str, list[str]]  # the lines of each file or cell that the functions come from
    join: bytes  # a pickled function
    work: bytes  # another
    fallback_names: bytes  # a pickled dictionary


def python_version() -> str:
    return f"{sys.version_info.major}.{sys.version_info.minor}"


def main(packed: str) -> None:
    threading.Thread(target=_exit_with_the_notebook, daemon=True).start()
    print(STARTED_MARK, flush=True)
    # The payload holds only text and bytes, which any Python can unpickle.
    payload: Payload = pickle.loads(zlib.decompress(base64.b64decode(packed)))
    _check_python(payload)
    _show_in_tracebacks(payload["sources"])
    # Joining comes first: unpickling an array starts JAX, which can then no longer join a slice.
    _unpickle(payload["join"])()
    for name, value in _unpickle(payload["fallback_names"]).items():
        vars(builtins).setdefault(name, value)
    result = _unpickle(payload["work"])()
    print(f"\n{RESULT_MARK}{json.dumps(result)}", flush=True)


def _exit_with_the_notebook() -> None:
    """Wait for standard input to close, as it does when the notebook ends, even over ssh."""
    os.read(0, 1)
    os._exit(1)


def _check_python(payload: Payload) -> None:
    """Exit unless the functions can run here. The bytecode of another Python could crash."""
    if python_version() != payload["python"]:
        sys.exit(
            f"This worker has Python {python_version()}, and the notebook has Python "
            f"{payload['python']}. {payload['remedy']}"
        )
    if find_spec("cloudpickle") is None:
        sys.exit(f"This worker lacks cloudpickle. {payload['remedy']}")


def _show_in_tracebacks(sources: dict[str, list[str]]) -> None:
    for filename, lines in sources.items():
        # An entry is size, time, lines and name. With no time, it is never checked against a file.
        linecache.cache[filename] = (0, None, lines, filename)
    sys.excepthook = traceback.print_exception  # the built-in hook reads only real files


def _unpickle(pickled: bytes) -> Any:
    try:
        return pickle.loads(pickled)
    except ModuleNotFoundError as error:
        sys.exit(
            f"Your function uses {error.name}, which this worker lacks. Do without it, or install "
            f"it for {sys.executable}."
        )


if __name__ == "__main__":
    main(sys.argv[1])
