"""Feedback pages that show today's grades."""

from nbgrader.converters import GenerateFeedback, NbGraderException
from traitlets.config import Config

from labproof.course.grades.snapshot import Snapshot
from labproof.course.layout import Layout
from labproof.course.steps import nbgrader_step
from labproof.errors import LabproofError

# With these words nbgrader ends a run in which only some pages failed. It has removed those.
_SOME_FAILED = "the above failures"


def make_pages(layout: Layout, homework: str) -> None:
    """Bring `feedback/` up to date, as `nbgrader generate_feedback` does."""
    config = Config()
    if "exporter_class" not in layout.config.GenerateFeedback:
        config.BaseConverter.force = True  # stock nbgrader cannot tell that a page is out of date
    try:
        nbgrader_step(GenerateFeedback, layout.root, homework, config)
    except NbGraderException as error:
        if _SOME_FAILED not in str(error):
            raise LabproofError(f"The feedback pages could not be made: {error}") from None


def read_pages(snapshot: Snapshot, student: str) -> dict[str, bytes]:
    """Return the student's page for each notebook, by file name. Raise if they have none."""
    homework = snapshot.rows.name
    folder = snapshot.layout.folder("feedback", student, homework)
    paths = [folder / f"{notebook}.html" for notebook in snapshot.rows.notebooks]
    pages = {path.name: path.read_bytes() for path in paths if path.is_file()}
    if not pages:
        raise LabproofError(
            f"They have no feedback page. `nbgrader generate_feedback {homework}` says why."
        )
    return pages
