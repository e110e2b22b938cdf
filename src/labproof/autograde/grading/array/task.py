"""One task of the array, on a compute node: `python -m ...task FOLDER NUMBER`."""

import logging
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from nbconvert.exporters import NotebookExporter
from nbgrader.converters import Autograde
from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config

from labproof.autograde.grading.array.exchange import Exchange
from labproof.autograde.grading.homework import Homework
from labproof.autograde.grading.local import work_through
from labproof.autograde.grading.preprocessors import Pipeline
from labproof.course.layout import Layout
from labproof.errors import LabproofError
from labproof.files import write_atomically


def grade_share(exchange: Exchange, number: int) -> None:
    plan = exchange.read_plan()
    os.environ.update(plan.variables)
    sys.path += [path for path in plan.import_path if path not in sys.path]
    os.chdir(plan.root)
    config = Layout.find(Path(plan.root)).config
    config.merge(Config(plan.config))

    log = logging.getLogger("labproof.task")
    log.addHandler(
        logging.FileHandler(exchange.folder / "warnings" / str(number), encoding="utf-8")
    )
    converter = Autograde(coursedir=CourseDirectory(config=config), config=config, log=log)
    pipeline = Pipeline(converter, NotebookExporter(parent=converter, config=config))
    if [type(step).__name__ for step in pipeline.before_saving] != plan.steps:
        raise LabproofError(
            "The course's preprocessors cannot be rebuilt on the nodes. Set them in its "
            "nbgrader_config.py, or grade without c.LabProof.site."
        )
    homework = Homework.of(plan.assignment, plan.templates, converter)
    with TemporaryDirectory(prefix="labproof-", ignore_cleanup_errors=True) as folder:
        students, stages = plan.shares[number], Path(folder).resolve()
        work_through(homework, pipeline, students, stages, lambda _: None, exchange.hand_over)


if __name__ == "__main__":
    shared = Exchange(Path(sys.argv[1]))
    try:
        grade_share(shared, int(sys.argv[2]))
    except LabproofError as error:
        write_atomically(shared.refusal, str(error))
        sys.exit(f"Error: {error}")
