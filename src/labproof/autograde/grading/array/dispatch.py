"""The grader's side: send the class out, take results as they come, and send again what is lost."""

import logging
import math
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from nbgrader.converters import Autograde

from labproof.autograde.grading.array.exchange import ArrayPlan, Exchange
from labproof.autograde.grading.array.plan import make_plan
from labproof.autograde.grading.homework import Homework
from labproof.autograde.grading.local import Before, Finish
from labproof.autograde.grading.submission.failures import attempt
from labproof.autograde.grading.submission.values import Failed, Scored
from labproof.errors import LabproofError
from labproof.sites.jobs.control import Control
from labproof.sites.jobs.outcome import summary
from labproof.sites.jobs.record import Job
from labproof.sites.jobs.script import MAX_TASKS, job_script
from labproof.sites.profiles.site import SAME, find_site
from labproof.sites.remote import Remote
from labproof.sites.shell import quote

_TASK_MODULE = "labproof.autograde.grading.array.task"


def grade_as_array(
    converter: Autograde,
    homework: Homework,
    students: Sequence[str],
    *,
    before: Before,
    finish: Finish,
) -> None:
    """Do what `grade_here` does, but on the nodes of `c.LabProof.site`."""
    site = find_site(homework.options.site)
    # The same Python as here, or the grades could differ.
    site = replace(site, profile=site.profile.model_copy(update={"environment": SAME}))
    homework.fetch_models()

    to_send = []
    for student in students:
        if failed := attempt(homework, student, partial(before, student)):
            finish(failed)
        else:
            to_send.append(student)

    folder = homework.layout.own_folder / "array"
    sender = _Sender(
        remote=Remote(site),
        folder=folder,
        plan=make_plan(converter, homework, site.resources.cores),
        finish=finish,
        log=converter.log,
    )
    # Smaller shares each round, so that what kills a task takes fewer others with it.
    task_size = homework.options.task_size
    share_sizes = (task_size, max(task_size / 4, 1), 1)
    # Only one grader runs, so anything there was left by one that was killed.
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    lost = _Lost(to_send, explanation="")
    try:
        for share_size in share_sizes:
            if lost.students:
                lost = sender.send(lost.students, share_size)
    finally:
        shutil.rmtree(folder, ignore_errors=True)

    cause = f"Its task ended without a result {len(share_sizes)} times. {lost.explanation}"
    for student in lost.students:
        finish(Failed(student, cause))


@dataclass(frozen=True)
class _Lost:
    """The students whose result has not come back, and what became of their job."""

    students: list[str]
    explanation: str


@dataclass(frozen=True)
class _Sender:
    remote: Remote
    folder: Path
    plan: ArrayPlan
    finish: Finish
    log: logging.Logger

    def send(self, students: list[str], share_size: float) -> _Lost:
        """Grade them as one job array, and finish each as their result arrives."""
        tasks = min(math.ceil(len(students) / share_size), MAX_TASKS)
        job = Job.new(self.remote.site, f"grade-{self.plan.assignment}", tasks)
        exchange = Exchange(self.folder / job.name)
        shares = [students[task::tasks] for task in range(tasks)]
        exchange.write_plan(replace(self.plan, shares=shares))

        control = self._submit(job, exchange)
        self.log.info("Job %s grades %d in %d tasks.", job.name, len(students), tasks)
        waiting = set(students)
        try:
            for _ in control.watch():
                self._take_arrivals(exchange, waiting)
        finally:
            with suppress(LabproofError):  # an error that brought us here says more
                control.abandon()
                control.mark_fetched()

        for warning in sorted(exchange.warnings()):
            self.log.warning("On the nodes: %s", warning)
        if waiting and control.job.cancelled:
            raise LabproofError(
                f"Job {job.name} was cancelled. Grade again: finished work is kept."
            )
        explanation = (
            f"Job {job.name}: {summary(control.look())}. See `labproof jobs logs {job.name}`."
        )
        if waiting:
            self.log.warning("%d did not come back. %s", len(waiting), explanation)
        return _Lost([student for student in students if student in waiting], explanation)

    def _submit(self, job: Job, exchange: Exchange) -> Control:
        site = self.remote.site
        python = quote(sys.executable)
        folder = quote(exchange.folder)
        if self.remote.run(f"test -d {folder} -a -x {python}").status:
            raise LabproofError(
                f"Site {site.name} cannot see this course or this Python. Put both on its shared "
                "disk, and run nbgrader autograde on its login node."
            )
        command = f'{python} -m {_TASK_MODULE} {folder} "$task"'
        control = Control(job, self.remote)
        control.submit(job_script(site, "command.sh.j2", job.name, job.tasks, command=command), {})
        return control

    def _take_arrivals(self, exchange: Exchange, waiting: set[str]) -> None:
        """Finish each result that has arrived, and remove its student from `waiting`."""
        while outcome := exchange.take():
            if outcome.student in waiting:  # a requeued task does its share twice
                waiting.remove(outcome.student)
                self.finish(outcome)
            if isinstance(outcome, Scored):
                shutil.rmtree(outcome.stage, ignore_errors=True)
        if exchange.refusal.exists():
            raise LabproofError(f"On the nodes: {exchange.refusal.read_text('utf-8')}")
