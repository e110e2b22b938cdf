"""Calling a notebook's function in other processes, which need not have labproof installed."""

import base64
import inspect
import json
import re
import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from labproof.errors import LabproofError
from labproof.system.processes import Command, run_all

_STARTED, _RESULT = "labproof: started", "labproof: result "
# Gloo reports each connection, from several threads at once.
_GLOO = re.compile(r"\[Gloo\]|peer ranks|is connected to|^[\d\s]+$")
# Standard input closes when the notebook goes away, also from the far end of an ssh.
_FIRST = f"""
import json, os, sys, threading
threading.Thread(target=lambda: (os.read(0, 1), os._exit(1)), daemon=True).start()
print({_STARTED!r}, flush=True)
"""


def program(parts: Sequence[Any], call: str, arguments: Mapping[str, Any]) -> str:
    """One line for `python -c`. A part is source text, a module or a function.

    `call` is an expression, which finds `arguments` under that name and gives something for JSON.
    """
    source = [_FIRST, *(part if isinstance(part, str) else _source(part) for part in parts)]
    source.append(f"arguments = json.loads({json.dumps(arguments)!r})")
    source.append(f"print('\\n' + {_RESULT!r} + json.dumps({call}), flush=True)")
    packed = base64.b64encode(zlib.compress("\n".join(source).encode())).decode()
    return (
        "import base64, linecache, zlib; "
        f"s = zlib.decompress(base64.b64decode('{packed}')).decode(); "
        "linecache.cache['worker'] = (0, None, s.splitlines(True), 'worker'); "
        "exec(compile(s, 'worker', 'exec'))"
    )


def results_of(commands: Sequence[Command], start_seconds: float = 60) -> list[Any]:
    """What each worker's program gave. All else that they print is shown, with their labels."""
    results: dict[int, Any] = {}

    def on_line(number: int, line: str) -> None:
        if line.startswith(_RESULT):
            results[number] = json.loads(line.removeprefix(_RESULT))
        elif line.strip() and not _GLOO.search(line):
            print(f"[{commands[number].label}] {line}")

    run_all(commands, on_line, together=True, start_seconds=start_seconds, start_mark=_STARTED)
    if missing := [each.label for number, each in enumerate(commands) if number not in results]:
        raise LabproofError(f"{', '.join(missing)} ended without a result. Run the cell again.")
    return [results[number] for number in range(len(commands))]


def _source(part: Callable[..., Any]) -> str:
    try:
        return inspect.getsource(part)
    except (OSError, TypeError) as error:
        raise LabproofError(f"Define {part!r} with def, in a cell of this notebook.") from error
