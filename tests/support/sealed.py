"""Courses whose tests are sealed."""

import re

SEALED = "c.LabProof.sealed = True\n"
# A kernel that is started as a program of its own, as any of another environment is.
NOT_FORKED = """
from labproof.autograde.grading import runner, trial
trial.plan_runner = lambda *given: runner.plan_runner(*given).without_forking()
"""


def hidden(source):
    return f"### BEGIN HIDDEN TESTS\n{source}\n### END HIDDEN TESTS"


def tagged(cell, *tags):
    cell.metadata.tags = list(tags)
    return cell


def unsealed_in(log):
    """{test: reason} for each that the grader lists as not sealed."""
    return dict(re.findall(r"Test (\S+) of \S+ is not sealed: it (.*)\.", log))
