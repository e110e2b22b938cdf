"""Submitting a job, watching it, and holding, releasing or cancelling it."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from labproof.errors import LabproofError
from labproof.sites.jobs.outcome import JobFiles, advice, all_over, progress, summary, task_statuses
from labproof.sites.jobs.record import Job, read_job
from labproof.sites.profiles.site import find_site
from labproof.sites.remote import Remote, script_for, unpacking
from labproof.sites.report import RunReport, read_reports
from labproof.sites.schedulers import scheduler_of
from labproof.sites.schedulers.common import TaskState, TaskStatus

MAX_FILE_MB = 200
_JOB_ID = re.compile(r"(?m)^\d[^;\s]*")

Order = Literal["hold", "release", "cancel"]
# Takes a log's name, and what has been added to that log.
ShowLog = Callable[[str, bytes], None]

_ORDER_APPLIES_TO: dict[Order, tuple[TaskState, ...]] = {
    "hold": (TaskState.QUEUED, TaskState.HELD),
    "release": (TaskState.HELD,),
    "cancel": (TaskState.QUEUED, TaskState.HELD, TaskState.RUNNING),
}


class Refused(LabproofError):
    """The site did not take the job."""

    def __init__(self, job: Job, status: TaskStatus) -> None:
        super().__init__(advice(f"Job {job.name}", status))
        self.reason = status.detail


@dataclass(frozen=True)
class JobOutput:
    """What a job has written."""

    files: Mapping[str, bytes]  # by their paths in its folder, under out/ and logs/
    too_large: tuple[str, ...]  # the paths of those that stay at the site
    reports: Mapping[int, RunReport]  # by task


class Control:
    """One job at its site. Each method keeps `job` and its stored record up to date."""

    def __init__(self, job: Job, remote: Remote | None = None) -> None:
        self.job = job
        self.remote = remote or Remote(find_site(job.site))
        self._scheduler = scheduler_of(self.remote.site)
        self._known_exits = 0
        self._bytes_shown: dict[str, int] = {}  # of each log

    def submit(
        self,
        script: str,
        files: Mapping[str, bytes],
        hold: bool = False,
        needs_labproof: bool = True,
    ) -> None:
        """Send the script and its files. Doing so twice is safe: the site notes the first try."""
        self.remote.ssh.open()  # a login that fails leaves no record
        self.job.save()
        upload = unpacking({**files, "job.sh": script.encode()})
        sent = self._ask("submit.sh.j2", unpacking=upload, hold=hold, needs_labproof=needs_labproof)
        if self._note_id(sent):
            return
        status = self._status_without_id(sent, reached_site=True)
        endings = (status,) * self.job.tasks
        self.job = replace(self._stored(), fetched=True, endings=endings).save()
        raise Refused(self.job, status)

    def look(self, wait: int = 0, show_log: ShowLog | None = None) -> tuple[TaskStatus, ...]:
        """Return each task's status, after `wait` seconds or as soon as one more task ends."""
        if self.job.endings and not show_log:
            return self.job.endings
        sent = self._ask(
            "look.sh.j2",
            wait=wait,
            known_exits=self._known_exits,
            bytes_shown=self._bytes_shown if show_log else None,
        )
        if show_log:
            self._show_logs(sent, show_log)
        if self.job.endings:
            return self.job.endings
        if not self._note_id(sent):
            status = self._status_without_id(sent, reached_site="claimed" in sent)
            return (status,) * self.job.tasks

        listed = self._scheduler.read_status(_text(sent, "scheduler"))
        files = JobFiles(
            exits=_text(sent, "exits"), reports=_text(sent, "reports"), errors=_text(sent, "errors")
        )
        self._known_exits = files.exits.count("\n")
        self.job = self._stored()
        statuses = task_statuses(self.job, listed, files)
        if self._are_final(statuses):
            self.job = replace(self._stored(), endings=statuses).save()
        return statuses

    def watch(self, show_log: ShowLog | None = None) -> Iterator[tuple[TaskStatus, ...]]:
        """Yield the tasks' statuses again and again, until all tasks are over."""
        statuses = self.look(show_log=show_log)
        yield statuses
        while not all_over(statuses):
            statuses = self.look(self.remote.site.profile.poll_seconds, show_log)
            yield statuses

    def watch_and_tell(self, on_change: Callable[[str], None]) -> Iterator[tuple[TaskStatus, ...]]:
        """Yield as `watch` does, and give `on_change` a few words whenever the progress differs."""
        previous = ""
        for statuses in self.watch():
            latest = progress(statuses)
            if latest != previous:
                on_change(latest)
            previous = latest
            yield statuses

    def order(self, order: Order) -> None:
        """Tell the scheduler to hold, release or cancel the job. Raise if that cannot be done."""
        statuses = self.look()
        states = {status.state for status in statuses}
        applies = not states.isdisjoint(_ORDER_APPLIES_TO[order])
        is_worth_trying = order == "cancel" and TaskState.UNKNOWN in states
        if not (applies or is_worth_trying):
            raise LabproofError(
                f"Job {self.job.name} is {summary(statuses)}, and {order} is for a job that is "
                f"{' or '.join(_ORDER_APPLIES_TO[order])}."
            )
        script = self._script("order.sh.j2", command=self._scheduler.commands[order])
        reply = self.remote.run(script)
        if reply.status != 0:
            raise LabproofError(f"{self._scheduler.title} did not {order} it: {reply.text}")
        if order == "cancel":
            self.job = replace(self._stored(), cancelled=True).save()

    def abandon(self) -> None:
        """Cancel the job unless it is over."""
        if not all_over(self.look()):
            self.order("cancel")

    def download(self) -> JobOutput:
        """Return all that the job has written so far."""
        sent = self._ask("fetch.sh.j2", megabytes=MAX_FILE_MB)
        files = {name: sent[name] for name in sent if name.startswith(("out/", "logs/"))}
        return JobOutput(
            files=files,
            too_large=tuple(_text(sent, "too-large").splitlines()),
            reports=read_reports(_text(sent, "reports")),
        )

    def mark_fetched(self) -> None:
        self.job = replace(self._stored(), fetched=True).save()

    def _script(self, template: str, **values: object) -> str:
        site = self.remote.site
        return script_for(site, template, job=self.job, scheduler=self._scheduler, **values)

    def _ask(self, template: str, **values: object) -> dict[str, bytes]:
        return self.remote.ask(self._script(template, **values))

    def _stored(self) -> Job:
        """Return the record as it is on disk, where another terminal may have changed it."""
        return read_job(self.job.path) if self.job.path.exists() else self.job

    def _show_logs(self, sent: Mapping[str, bytes], show_log: ShowLog) -> None:
        for name, added in sent.items():
            if name.startswith("logs/") and added:
                self._bytes_shown[name] = self._bytes_shown.get(name, 0) + len(added)
                show_log(name, added)

    def _are_final(self, statuses: tuple[TaskStatus, ...]) -> bool:
        # The files of a job that seems lost may only be slow to show on a shared disk.
        seems_lost = any(status.state is TaskState.LOST for status in statuses)
        if seems_lost and not self.job.fetched:
            return False
        return all_over(statuses)

    def _note_id(self, sent: Mapping[str, bytes]) -> str | None:
        """Return the scheduler's id for the job, if the site has one, and keep it in the record."""
        ids: list[str] = _JOB_ID.findall(_text(sent, "id"))
        if not ids:
            return None
        if not self.job.id:
            self.job = replace(self._stored(), id=ids[-1]).save()
        return ids[-1]

    def _status_without_id(self, sent: Mapping[str, bytes], reached_site: bool) -> TaskStatus:
        """Return why the site has no id for the job."""
        if "refused" in sent:
            on_one_line = " ".join(_text(sent, "refused").split())
            return TaskStatus(TaskState.REFUSED, on_one_line)
        if self.job.id:
            return TaskStatus(TaskState.LOST, "its folder at the site is gone")
        if reached_site:
            return TaskStatus(
                TaskState.LOST, "it was sent but got no id: look for its name in the queue"
            )
        return TaskStatus(TaskState.UNSENT)


def _text(sent: Mapping[str, bytes], name: str) -> str:
    return sent.get(name, b"").decode(errors="replace")
