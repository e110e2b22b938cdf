"""PBS and Slurm output, and the reason that a job ended."""

import re
from dataclasses import dataclass
from itertools import pairwise

from labproof.proof.logs.terminal import unwrapped

# How each scheduler's messages begin. From Slurm 25.05, none begins with "slurmstepd".
_MESSAGE_STARTS = {
    "pbs": re.compile(r"PBS: job killed|qsub: (?:waiting for )?job|Exit_status|Job Id: |PBS_JOBID"),
    "slurm": re.compile(
        r"slurmstepd|\*\*\* (?:JOB|STEP) |srun: |salloc: |Submitted batch job|JobState="
        r"|SLURM_JOB_ID|State: (?=[A-Z_]{6})|oom.kill event"
        r"|Exceeded job memory limit|StepId=\S{1,40} exceeded"
    ),
}
# Tried in order on a message with its spaces removed. The later ones are often mere effects.
_ENDINGS = {
    "time limit": r"walltime\d+exceeded|Exit_status=-29|TIMELIMIT|State[=:]TIMEOUT",
    "out of memory": r"mem\w+exceeded|xceeded(?:job|virtual)?memorylimit|Exit_status=-2[67]"
    r"|oom.kill|OutOfMemory|OUT_OF_MEMORY",
    "resource limit": r"jobkilled",
    "preempted": r"PREEMPT",
    "node failure": r"NODE_?FAIL",
    "cancelled": r"CANCELLED|Exit_status=271",
    "failed": r"exitcode[1-9]|Exit_status=-?[1-9]|State[=:]FAILED",
    "completed": r"Exit_status=0|State[=:]COMPLETED|qsub:job\S{1,80}completed",
}
_JOB_ID = re.compile(r"(?:job|JOB|STEP|Job ?I[dD]:?|JobId=|StepId=|JOB_?ID=) ?(\d{1,12})")
_NO_ID = ""
_MAX_MESSAGES = 10_000
_MAX_MESSAGE_LENGTH = 200
_MAX_KEPT_FOR_A_JOB = 2000


@dataclass(frozen=True)
class LoggedJob:
    """A job as a log shows it. `labproof inspect --json` prints these fields by name."""

    scheduler: str  # "pbs" or "slurm"
    id: str  # empty if the log does not say
    ended: str  # a key of _ENDINGS, or empty if the log does not say


def find_jobs(text: str) -> list[LoggedJob]:
    """Return the jobs that a log mentions: those of PBS, then those of Slurm."""
    jobs = []
    for scheduler, message_start in _MESSAGE_STARTS.items():
        for job_id, messages in _messages_by_job(text, message_start).items():
            jobs.append(LoggedJob(scheduler, id=job_id, ended=_ending_in(messages)))
    return jobs


def _messages_by_job(text: str, message_start: re.Pattern[str]) -> dict[str, str]:
    """Return each job's latest messages, joined without white space.

    A message that names no job is about the one that was named last.
    """
    starts = [match.start() for match in message_start.finditer(text)]
    boundaries = [*starts[-_MAX_MESSAGES:], len(text)]
    messages: dict[str, str] = {}
    job_id = _NO_ID
    for start, end in pairwise(boundaries):
        length = min(end - start, _MAX_MESSAGE_LENGTH)
        if named := _JOB_ID.search(text, start, start + length):
            job_id = named[1]
        earlier = messages.get(job_id, "")
        messages[job_id] = earlier[-_MAX_KEPT_FOR_A_JOB:] + unwrapped(text, start, length)

    # What came before the first id is about that first job.
    named_jobs = [job_id for job_id in messages if job_id != _NO_ID]
    if named_jobs:
        messages[named_jobs[0]] += messages.pop(_NO_ID, "")
    return messages


def _ending_in(messages: str) -> str:
    for ending, pattern in _ENDINGS.items():
        if re.search(pattern, messages):
            return ending
    return ""
