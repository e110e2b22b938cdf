"""A program that compares one homework's answers, so that no page waits for the interpreter."""

import os
import pickle
import sys

from labproof.course.similar.comparison import compare
from labproof.errors import LabproofError


def main() -> None:
    if sys.platform != "win32":
        os.nice(19)  # the markers come first
    layout, assignment = pickle.load(sys.stdin.buffer)
    try:
        comparison = compare(layout, assignment)
    except (LabproofError, OSError) as error:
        sys.exit(str(error))
    pickle.dump(comparison, sys.stdout.buffer)


if __name__ == "__main__":
    main()
