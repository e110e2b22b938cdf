"""The real look at a job, with the replies and logs that two versions of Slurm gave."""

import json
import os
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from labproof.errors import LabproofError
from labproof.proof.logs.jobs import LoggedJob, find_jobs
from labproof.sites.jobs.control import Control
from labproof.sites.jobs.outcome import advice
from labproof.sites.jobs.record import Job
from labproof.sites.profiles.site import find_site

FIXTURES = Path(__file__).parents[1] / "fixtures/slurm"
ENDINGS = {
    "completed": ["completed"],
    "failed": ["failed"],
    "time limit": ["time limit"],
    "out of memory": ["out of memory"],
    "cancelled": ["cancelled"],
    "preempted": ["lost"],
    "array": ["completed", "failed", "out of memory", "completed"],
    "cancelled array": ["failed", *["cancelled"] * 5],
}
KILLED = ("time limit", "out of memory", "cancelled", "preempted")
UNREACHABLE = "slurm_load_jobs error: Unable to contact slurm controller (connect failure)\n"


@dataclass(frozen=True)
class Replay:
    """A site whose Slurm programs repeat what they are given."""

    recorded: dict

    def answer(self, program, reply, fails=False):
        Path(f"bin/{program}.reply").write_text(reply)
        printing = 'cat "$0.reply" >&2; exit 1' if fails else 'cat "$0.reply"'
        Path("bin", program).write_text(f'#!/bin/sh\n: >"$0.asked"\n{printing}\n')
        Path("bin", program).chmod(0o755)

    def control(self, name, logs=None):
        """Lay out a recorded job's folder, with its own logs unless others are given."""
        recorded = self.recorded["jobs"][name]
        site = find_site(str(Path("replay.toml").absolute()))
        job = replace(Job.new(site, "t", recorded["tasks"]), id=recorded["id"])
        Path(job.folder, "logs").mkdir(parents=True)
        Path(job.folder, "id").write_text(f"{job.id}\n")
        for log, text in (recorded["logs"] if logs is None else logs).items():
            Path(job.folder, "logs", log).write_bytes(text.encode())
        return Control(job)

    def states(self, name, logs=None):
        return [status.state for status in self.control(name, logs).look()]

    def error_log(self, name):
        logs = self.recorded["jobs"][name]["logs"]
        (text,) = [text for log, text in logs.items() if log.endswith(".err")]
        return text


@pytest.fixture(params=["22.05", "26.05"])
def slurm(request, monkeypatch):
    """A Slurm that has forgotten every job, and keeps no history."""
    Path("bin").mkdir()
    monkeypatch.setenv("PATH", str(Path("bin").absolute()), prepend=os.pathsep)
    Path("replay.toml").write_text(f'scheduler = "slurm"\nscratch = "{Path.cwd()}"\n')
    replay = Replay(json.loads((FIXTURES / f"{request.param}.json").read_bytes()))
    replay.answer("squeue", replay.recorded["squeue after forgetting"], fails=True)
    replay.answer("sacct", replay.recorded["sacct without accounting"], fails=True)
    return replay


@pytest.mark.parametrize("name", ["completed", "failed", *KILLED])
def test_a_job_that_squeue_lists_costs_the_database_nothing(slurm, name):
    slurm.answer("squeue", slurm.recorded["jobs"][name]["squeue"])
    assert slurm.states(name) == ENDINGS[name]
    assert not Path("bin/sacct.asked").exists()


@pytest.mark.parametrize("name", ENDINGS)
def test_a_forgotten_job_with_history(slurm, name):
    slurm.answer("sacct", slurm.recorded["jobs"][name]["sacct"])
    assert slurm.states(name) == ENDINGS[name]


@pytest.mark.parametrize("name", ["completed", "failed", "array", *KILLED])
def test_a_forgotten_job_without_history(slurm, name):
    assert slurm.states(name) == ENDINGS[name]


@pytest.mark.parametrize("name", KILLED)
def test_slurms_line_alone_gives_the_reason_however_much_comes_before_it(slurm, name):
    chatter = "Error: not the reason\n" * 30 + "\r 33%|###  | 1/3" * 100
    log = chatter + slurm.error_log(name)
    assert slurm.states(name, logs={"t_1.err": log}) == ENDINGS[name]


@pytest.mark.parametrize("name", KILLED)
def test_inspect_finds_the_job_and_its_ending_in_a_log(slurm, name):
    job_id = slurm.recorded["jobs"][name]["id"]
    assert find_jobs(slurm.error_log(name)) == [LoggedJob("slurm", job_id, ended=name)]


def test_a_kill_by_the_cgroup_is_for_memory(slurm):
    logs = {"t_1.err": slurm.recorded["from the source"]["cgroup kill"], "0.exit": "1 5\n"}
    assert slurm.states("failed", logs) == ["out of memory"]


def test_a_preempted_job_says_so(slurm):
    (status,) = slurm.control("preempted").look()
    assert "was lost (a more urgent job took its place)" in advice("It", status)


def test_sacct_is_asked_about_the_forgotten_tasks_of_a_live_array(slurm):
    for program, reply in slurm.recorded["live array"].items():
        slurm.answer(program, reply)
    completed, failed, killed, running = slurm.states("array", logs={})
    assert (completed, failed, running) == ("completed", "failed", "running")
    assert killed == "failed"  # without cgroups, only the log tells that it was for memory


def test_a_task_that_left_the_queue_is_over_though_the_database_lags(slurm):
    slurm.answer("sacct", slurm.recorded["live array"]["sacct"])
    assert slurm.states("array", logs={})[3] == "lost"


def test_no_task_is_called_lost_while_only_the_database_answers(slurm):
    slurm.answer("squeue", UNREACHABLE, fails=True)
    first_row, _, _ = slurm.recorded["live array"]["sacct"].partition("\n")
    slurm.answer("sacct", first_row)
    assert slurm.states("array", logs={})[1:] == ["unknown"] * 3


def test_an_array_can_be_held_after_one_of_its_tasks_has_ended(slurm):
    partly_over = slurm.recorded["array that is partly over"]
    slurm.answer("squeue", partly_over["squeue"])
    control = slurm.control("cancelled array", logs={})
    slurm.answer("scontrol", partly_over["scontrol hold"], fails=True)
    control.order("hold")
    assert Path("bin/scontrol.asked").exists()

    slurm.answer("scontrol", "Access/permission denied for job 15\n", fails=True)
    with pytest.raises(LabproofError, match="did not hold it: Access/permission denied"):
        control.order("hold")
