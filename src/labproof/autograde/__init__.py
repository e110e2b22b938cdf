"""Right, isolated and fast grading for any nbgrader course: see `configure`."""

import sys

from traitlets.config import Config

__all__ = ["configure"]


def configure(c: Config) -> None:
    """Call this in `nbgrader_config.py`. Settings go under `c.LabProof`."""
    # By name, so that a program which only reads the config imports none of it.
    c.Autograde.exporter_class = "labproof.autograde.plugin.hook.GradeEverything"
    c.GenerateFeedback.exporter_class = "labproof.autograde.plugin.feedback.FeedbackExporter"
    if "nbgrader.converters" in sys.modules:
        from labproof.autograde.plugin.hook import accept_submissions_without_notebooks

        accept_submissions_without_notebooks()
