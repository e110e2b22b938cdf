"""The settings of the two graders, and the evidence that each was what it is said to be."""

import sys

from support.sealed import SEALED

# By its module, which is stock's own whatever the `nbgrader` on the PATH may be.
STOCK_COMMAND = (sys.executable, "-m", "nbgrader")
STOCK_CONFIG = """
import sys
if "labproof" in sys.modules:
    sys.exit("This is not stock nbgrader: labproof is loaded.")
"""
ISOLATED = 'c.LabProof.isolation = "required"\n'
SEALED_AND_ISOLATED = SEALED + ISOLATED


def assert_sealed_and_isolated(log, tests):
    assert f"Sealed {tests} of the {tests} tests" in log, log
    assert "NOT isolated" not in log, log
    assert "NOT filtered" not in log, log
