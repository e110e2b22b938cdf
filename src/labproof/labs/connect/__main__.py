"""The work that the lab's jobs do: `python -m labproof.labs.connect STUDENT COURSE TERM`."""

import os
import sys

from labproof.labs.connect import JOB_VARIABLES, LAB, product
from labproof.lesson.timing import measure
from labproof.settings import whoami


def main(student: str = "", course: str = "", term: str = "") -> None:
    inputs = _this_job()
    who = whoami(student, course, term)
    timing = measure(lambda: product(who))
    print(LAB.prove(who, inputs, product(who), backend="cpu fp32", measured=timing.for_proof()))


def _this_job() -> dict[str, str]:
    """Return the scheduler and the id of the job that this runs in, or exit if there is none."""
    for scheduler, variable in JOB_VARIABLES.items():
        if variable in os.environ:
            return {"scheduler": scheduler, "job": os.environ[variable]}
    sys.exit("This is not a job. Put this command in a script, and use sbatch or qsub.")


if __name__ == "__main__":
    main(*sys.argv[1:])
