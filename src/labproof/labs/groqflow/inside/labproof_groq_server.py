"""The program that runs a notebook's `%%groqflow` cells, in groqflow's own Python 3.10.

Requests come on stdin and replies go to stdout. They are pickled dicts, because the two Pythons
share no classes. A request has `code`, the variables that are `given`, and the names `wanted`.
A reply has those names' `pickled_values`, what the code `printed`, and its `failure`, if any.
"""

import io
import os
import pickle
import sys
import traceback
import warnings
from typing import Any, BinaryIO

from labproof_groq import error_message, without_colours


def serve(requests: BinaryIO, replies: BinaryIO) -> None:
    """Answer each request, until the notebook goes away."""
    warnings.simplefilter("ignore")
    variables: dict[str, Any] = {"__name__": "__groqflow__"}
    while True:
        try:
            request = pickle.load(requests)
        except EOFError:
            return
        pickle.dump(_answer(request, variables), replies)
        replies.flush()


def _answer(request: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
    # A failed groqit leaves both streams pointing at its log file, so they are set anew each time.
    stdout = io.StringIO()
    stderr = io.StringIO()
    sys.stdout = stdout
    sys.stderr = stderr
    pickled_values = b""
    failure = ""
    try:
        variables.update(request["given"])
        exec(compile(request["code"], "cell", "exec"), variables)
        # Pickled here, so that a value that cannot be sent is this cell's failure.
        pickled_values = pickle.dumps({name: variables[name] for name in request["wanted"]})
    except Exception as error:
        sys.stderr = stderr  # where `error_message` looks for groqflow's text
        traceback.print_exc(file=stdout)
        failure = f"{type(error).__name__}: {error_message(error)}"
    return {
        "pickled_values": pickled_values,
        "printed": without_colours(stdout.getvalue()),
        "failure": failure,
    }


def main() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    # What compilers and other programs print must not mix with the replies.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    serve(sys.stdin.buffer, replies)


if __name__ == "__main__":
    main()
