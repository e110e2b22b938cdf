"""What the zip's scripts call, with `grade` or `check` and the path of Gradescope's folder."""

import sys
from pathlib import Path

from labproof.autograde.gradescope.running.check import check_solution
from labproof.autograde.gradescope.running.submission import grade_submission
from labproof.errors import LabproofError

_ACTIONS = {"grade": grade_submission, "check": check_solution}


def main(action: str, root: str) -> None:
    try:
        _ACTIONS[action](Path(root).absolute())
    except LabproofError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(action=sys.argv[1], root=sys.argv[2])
