"""Reading what a scheduler and a job's own files say."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labproof.sites.jobs.outcome import JobFiles, task_statuses
from labproof.sites.jobs.record import Job, Sweep, read_job
from labproof.sites.report import RunReport, write_report
from labproof.sites.schedulers import SCHEDULERS
from labproof.sites.schedulers.common import TaskState, TaskStatus

JOB = Job(name="a", site="practice", folder="/f", made="", seconds=600)
PIECES_OF_PBS = ["Job Id: ", "[", "]", "\t", "    job_state = ", "F", "    Exit_status = "]
PIECES_OF_SLURM = ["1", "_", "|", "\n", "PENDING", "_[", "-", ",", "%", "From sacct:"]
SLURM_FORGOT = "slurm_load_jobs error: Invalid job id specified\n"
SLURM_TIME_LIMIT = (
    "slurmstepd: error: *** JOB 7 ON n CANCELLED AT 2027-01-01T00:00:00 DUE TO TIME LIMIT ***"
)
SLURM_MEMORY = "slurmstepd: error: Detected 1 oom_kill event in StepId=7.batch."

read_slurm = SCHEDULERS["slurm"].read_status


def status_once_forgotten(exit_line, log_line="", report=""):
    files = JobFiles(
        exits=f"logs/0.exit:{exit_line}\n",
        reports=f"logs/0.report:{report}",
        errors=f"logs/a_7.err:{log_line}",
    )
    (status,) = task_statuses(JOB, {}, files)
    return status


def stored(report):
    write_report(report, Path("report"))
    return Path("report").read_text()


@pytest.mark.parametrize("scheduler", SCHEDULERS)
@given(pieces=st.lists(st.sampled_from(PIECES_OF_PBS + PIECES_OF_SLURM)))
def test_any_answer_of_a_scheduler_is_read(scheduler, pieces):
    tasks = SCHEDULERS[scheduler].read_status("".join(pieces)) or {}
    for status in tasks.values():
        assert isinstance(status, TaskStatus)


@pytest.mark.parametrize(
    ("exit_status", "state"), [(143, "unknown"), (137, "unknown"), (1, "failed")]
)
def test_a_task_that_may_be_requeued_is_not_over_while_the_scheduler_is_silent(exit_status, state):
    (status,) = task_statuses(JOB, None, JobFiles(exits=f"logs/0.exit:{exit_status} 15\n"))
    assert status.state == state


def test_slurm_without_accounting_forgets_a_job():
    assert read_slurm(SLURM_FORGOT + "From sacct:\nSlurm accounting storage is disabled") == {}


def test_a_slurm_out_of_reach_gives_no_answer():
    assert read_slurm("slurm_load_jobs error: Unable to contact slurm controller") is None


def test_slurms_accounting_knows_a_job_that_its_queue_forgot():
    rows = "7_0|OUT_OF_MEMORY|None|n2\n7_[1,3-4%2]|CANCELLED by 5|None|None assigned\n"
    tasks = read_slurm(f"{SLURM_FORGOT}From sacct:\n{rows}")
    states = {task: status.state for task, status in tasks.items()}
    assert states == {0: "out of memory", 1: "cancelled", 3: "cancelled", 4: "cancelled"}


@pytest.mark.parametrize(
    ("exit_line", "log_line", "state"),
    [
        ("0 5", "", "completed"),
        ("143 70", SLURM_TIME_LIMIT, "time limit"),
        ("143 598", "", "time limit"),
        ("143 70", "", "cancelled"),
        ("1 70", SLURM_MEMORY, "out of memory"),
        ("", "=>> PBS: job killed: mem 9000kb exceeded limit 8000kb", "out of memory"),
        ("1 70", "Error: A cell failed. MemoryError: ", "out of memory"),
        ("1 70", "Error: Its kernel died, most often for lack of memory.", "out of memory"),
        ("127 0", "", "failed"),
        ("", "", "lost"),
    ],
)
def test_a_job_that_the_scheduler_forgot_is_judged_by_its_own_files(exit_line, log_line, state):
    assert status_once_forgotten(exit_line, log_line).state == state


def test_a_report_gives_the_failure_whatever_the_log_says():
    report = stored(RunReport(failure="From the report, in 日本語."))
    status = status_once_forgotten("1 70", "Error: MemoryError", report)
    assert status == TaskStatus(TaskState.FAILED, "From the report, in 日本語.")


def test_a_report_tells_of_memory_in_a_field():
    report = stored(RunReport(failure="In any words.", out_of_memory=True))
    assert status_once_forgotten("1 70", report=report).state == "out of memory"


@pytest.mark.parametrize("report", ["", '{"failure": '], ids=["absent", "damaged"])
def test_without_a_report_the_log_gives_the_failure(report):
    status = status_once_forgotten("1 70", "Error: From the log.", report)
    assert status == TaskStatus(TaskState.FAILED, "From the log.")


def test_a_stored_job_record_opens_whole():
    job = read_job(Path(__file__).parents[1] / "fixtures/job-format-1.json")
    assert (job.id, job.site, job.sweep) == ("41", "della", Sweep("seq_len", ("32", "64")))
    assert job.endings == (
        TaskStatus(TaskState.COMPLETED),
        TaskStatus(TaskState.FAILED, "exit status 3"),
    )
