"""Running one of nbgrader's converters or exchange actions here, sparing its start-up time."""

import logging
from pathlib import Path

from nbgrader.auth import Authenticator
from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config

from labproof.course.layout import Layout


def nbgrader_step(kind: type, folder: Path, assignment: str, config: Config | None = None) -> None:
    """Run `kind`, such as `GenerateAssignment`, on one assignment of the course in `folder`.

    `config` overrides the course's own settings.
    """
    layout = Layout.find(folder)
    merged = layout.config
    merged.merge(config or Config())
    coursedir = CourseDirectory(config=merged, root=str(layout.root), assignment_id=assignment)
    step = kind(coursedir=coursedir, config=merged, log=logging.getLogger("labproof.nbgrader"))
    step.authenticator = Authenticator(config=merged)
    step.start()
