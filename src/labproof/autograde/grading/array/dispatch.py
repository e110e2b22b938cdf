"""The grader's side: send the class out, take results as they come, and send again what is lost."""

import json
import math
import shutil
import sys
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from traitlets.config import Configurable

from labproof.autograde.grading.array.exchange import Exchange, Plan
from labproof.autograde.grading.homework import Homework
from labproof.autograde.grading.local import Step, failing_alone
from labproof.autograde.grading.preprocessors import Pipeline
from labproof.autograde.grading.submission import Submission
from labproof.autograde.grading.trial import fetch_models
from labproof.autograde.kernels.pool import isolation_problem
from labproof.autograde.sandbox.view import passed_variables
from labproof.errors import LabproofError
from labproof.sites.jobs.control import Control
from labproof.sites.jobs.outcome import summary
from labproof.sites.jobs.record import Job
from labproof.sites.jobs.script import MAX_TASKS, job_script
from labproof.sites.profiles.site import SAME, Site, find_site
from labproof.sites.remote import Remote
from labproof.sites.shell import quote

ROUNDS = 3
_TASK = "labproof.autograde.grading.array.task"


def grade_as_array(
    converter: Any,
    homework: Homework,
    pipeline: Pipeline,
    students: list[str],
    before: Step,
    finish: Step,
) -> None:
    """As `work_through`, on the nodes of `c.LabProof.site`."""
    site, log = find_site(homework.options.site), converter.log
    # The same Python as here, or the grades could differ.
    site = replace(site, profile=site.profile.model_copy(update={"environment": SAME}))
    folder = homework.layout.own_folder / "array"
    fetch_models(homework)
    left = {name: Submission(homework, pipeline, name, folder / "none") for name in students}
    for submission in list(left.values()):
        with failing_alone(submission, log):
            before(submission)
        if submission.failure:
            finish(left.pop(submission.student))

    rounds = _Rounds(Remote(site), folder, _plan(converter, homework, pipeline, site), log)
    # Only one grader runs, so anything there was left by one that was killed.
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    try:
        for number in range(ROUNDS):
            # Smaller shares each time, so that what kills a task takes fewer others with it.
            share = homework.options.task_size / 4**number if number < ROUNDS - 1 else 1
            if left:
                tasks = min(math.ceil(len(left) / max(share, 1)), MAX_TASKS)
                lost = rounds.send(left, tasks, finish)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    for submission in left.values():
        submission.failure = f"Its task ended without a result {ROUNDS} times. {lost}"
        finish(submission)


@dataclass
class _Rounds:
    remote: Remote
    folder: Path
    plan: Plan
    log: Any

    def send(self, left: dict[str, Submission], tasks: int, finish: Step) -> str:
        """Takes from `left` those that come back. Returns what to say of the others."""
        site, students = self.remote.site, list(left)
        job = Job.new(site, f"grade-{self.plan.assignment}", tasks)
        exchange, like = Exchange(self.folder / job.name), left[students[0]]
        exchange.write_plan(replace(self.plan, shares=[students[n::tasks] for n in range(tasks)]))
        python, folder = quote(sys.executable), quote(exchange.folder)
        if self.remote.run(f"test -d {folder} -a -x {python}").status:
            raise LabproofError(
                f"Site {site.name} cannot see this course or this Python. Put both on its shared "
                "disk, and run nbgrader autograde on its login node."
            )
        command = f'{python} -m {_TASK} {folder} "$task"'
        control = Control(job, self.remote)
        control.submit(job_script(site, "command.sh.j2", job.name, tasks, command=command), {})
        self.log.info("Job %s grades %d in %d tasks.", job.name, len(students), tasks)
        with ExitStack() as undo:
            undo.callback(_give_up, control)
            for _ in control.watch():
                while submission := exchange.take(like):
                    if left.pop(submission.student, None):  # a requeued task does its share twice
                        finish(submission)
                if exchange.refusal.exists():
                    raise LabproofError(f"On the nodes: {exchange.refusal.read_text('utf-8')}")
        for warning in sorted(exchange.warnings()):
            self.log.warning("On the nodes: %s", warning)
        if left and control.job.cancelled:
            raise LabproofError(
                f"Job {job.name} was cancelled. Grade again: finished work is kept."
            )
        lost = f"Job {job.name}: {summary(control.look())}. See `labproof jobs logs {job.name}`."
        if left:
            self.log.warning("%d did not come back. %s", len(left), lost)
        return lost


def _give_up(control: Control) -> None:
    with suppress(LabproofError):  # the error that brought us here says more
        control.abandon()
        control.mark_fetched()


def _plan(converter: Any, homework: Homework, pipeline: Pipeline, site: Site) -> Plan:
    options, steps = homework.options, pipeline.before_saving
    config = {type(each).__name__: _settings(each) for each in (converter, options, *steps)}
    config["CourseDirectory"] = _carried(converter.coursedir.trait_values(config=True))
    config["LabProof"]["jobs"] = site.resources.cores
    # A node that cannot isolate must not grade with less care than this machine would.
    if options.isolation == "auto" and not isolation_problem():
        config["LabProof"]["isolation"] = "required"
    return Plan(
        root=str(homework.layout.root),
        assignment=homework.name,
        templates=homework.templates,
        config=config,
        steps=[type(step).__name__ for step in steps],
        variables=passed_variables(options.environment),
        import_path=sys.path,
        shares=[],
    )


def _settings(part: Any) -> dict[str, Any]:
    """Those that a file or a flag has set."""
    if not isinstance(part, Configurable):  # a preprocessor may be a plain function
        return {}
    given = {name for section in part.section_names() for name in part.config.get(section, {})}
    return _carried({name: getattr(part, name) for name in given & set(part.trait_names())})


def _carried(values: Mapping[str, Any]) -> dict[str, Any]:
    """Classes and functions stay behind. A task finds them by reading the config file itself."""
    carried = {}
    for name, value in values.items():
        with suppress(TypeError, ValueError):
            carried[name] = json.loads(json.dumps(value))
    return carried
