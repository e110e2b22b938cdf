"""The work that the lab's jobs do: `python -m labproof.labs.connect STUDENT COURSE TERM`."""

import os
import sys

from labproof.labs.connect import JOB_VARIABLES, LAB, product
from labproof.lesson.timing import measure
from labproof.settings import whoami

if __name__ == "__main__":
    scheduler = next((name for name, each in JOB_VARIABLES.items() if each in os.environ), "")
    if not scheduler:
        sys.exit("This is not a job. Put this command in a script, and use sbatch or qsub.")
    who = whoami(*sys.argv[1:4])
    inputs = {"scheduler": scheduler, "job": os.environ[JOB_VARIABLES[scheduler]]}
    measured = measure(lambda: product(who)).for_proof()
    print(LAB.prove(who, inputs, product(who), backend="cpu fp32", measured=measured))
