"""One task of the array, on a compute node: `python -m ...task FOLDER NUMBER`."""

import logging
import os
import sys
from pathlib import Path

from nbconvert.exporters import NotebookExporter
from nbgrader.converters import Autograde
from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config

from labproof.autograde.grading.array.exchange import Exchange
from labproof.autograde.grading.homework import Homework
from labproof.autograde.grading.local import grade_here
from labproof.autograde.grading.preprocessors import Preprocessors
from labproof.course.groups import Groups
from labproof.course.layout import Layout
from labproof.course.submissions import Submissions
from labproof.errors import LabproofError
from labproof.files import write_atomically
from labproof.system.allocation import gpus_asked
from labproof.system.gpu_trial import try_gpus
from labproof.system.packages import is_installed


def grade_share(exchange: Exchange, task: int) -> None:
    plan = exchange.read_plan()
    os.environ.update(plan.variables)
    sys.path += [path for path in plan.import_path if path not in sys.path]
    os.chdir(plan.root)
    config = Layout.find(Path(plan.root)).config
    config.merge(Config(plan.config))

    log = logging.getLogger("labproof.task")
    log.addHandler(logging.FileHandler(exchange.warnings_file(task), encoding="utf-8"))
    converter = Autograde(coursedir=CourseDirectory(config=config), config=config, log=log)
    preprocessors = Preprocessors.of(converter, NotebookExporter(parent=converter, config=config))
    if preprocessors.names_before_saving != plan.preprocessors:
        raise LabproofError(
            "The course's preprocessors cannot be rebuilt on the nodes. Set them in its "
            "nbgrader_config.py, or grade without c.LabProof.site."
        )
    layout = Layout.of_coursedir(converter.coursedir)
    submissions = Submissions(layout, plan.assignment, plan.folder_names, Groups(plan.groups))
    homework = Homework.of(submissions, plan.templates, converter, preprocessors)
    if warning := idle_gpu_warning(homework.options.gpu):
        log.warning(warning)
    # The grader has already called the course's pre_convert_hook.
    grade_here(homework, plan.shares[task], before=lambda _: None, finish=exchange.hand_over)


def idle_gpu_warning(course_uses_a_gpu: bool) -> str:
    """Say why this task's GPU will stay idle, if it will. The course may not need PyTorch."""
    if not gpus_asked():
        return ""
    if not course_uses_a_gpu:
        return "Each task holds a GPU that no notebook gets. Set c.LabProof.gpu, or use CPU nodes."
    if not is_installed("torch"):
        return ""
    trial = try_gpus()
    return "" if trial.names else f"Code in PyTorch cannot use the task's GPU: {trial.cause}."


def main(folder: str, task: str) -> None:
    exchange = Exchange(Path(folder))
    try:
        grade_share(exchange, int(task))
    except LabproofError as error:
        write_atomically(exchange.refusal, str(error))
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
