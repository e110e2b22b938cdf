import os
from pathlib import Path

from labproof.autograde import configure

c = get_config()  # noqa: F821
here = Path(__file__).resolve().parent

c.CourseDirectory.root = str(here)
c.CourseDirectory.course_id = "labproof"
# On a shared machine, this must be a folder that students can reach.
c.Exchange.root = os.environ.get("LABPROOF_EXCHANGE", str(here / "exchange"))
# Run the tests where a student's code can neither read nor fake them.
c.LabProof.sealed = True
# Leave hidden tests out of the feedback that students get.
c.LabProof.hide_tests = True

configure(c)
