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
from pathlib import Path
from typing import Any, TypedDict

STARTED_MARK = "labproof: started"
RESULT_MARK = "labproof: result "
FILE_MARK = "@"  # before the name of a file that holds the payload, which the worker deletes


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
    threading.Thread(target=_exit_when_closed, args=[_notebooks_pipe()], daemon=True).start()
    if packed.startswith(FILE_MARK):
        file = Path(packed.removeprefix(FILE_MARK))
        packed = file.read_text("ascii")
        file.unlink()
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


def _notebooks_pipe() -> int:
    """Return a descriptor of standard input, which closes when the notebook ends, even over ssh."""
    if sys.platform == "win32":
        # A read that waits there blocks each library that looks at standard input as it loads.
        pipe = os.dup(0)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        return pipe
    return 0


def _exit_when_closed(pipe: int) -> None:
    os.read(pipe, 1)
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
