"""What a real OpenPBS replied: labproof must read it rightly, and the stand-in must say the same."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from labproof.sites.jobs.outcome import JobFiles, advice, progress, task_statuses
from labproof.sites.jobs.record import Job, read_job
from labproof.sites.schedulers.common import TaskStatus
from labproof.sites.schedulers.pbs import PBS
from support.pbs_scenarios import STAND_IN_PLAYS, STATUS, play, read_replies, refused
from support.sites import pbs_stand_in

FIXTURES = Path(__file__).parents[1] / "fixtures"
WITH_HISTORY = read_replies(FIXTURES / "pbs/with-history.txt")
WITHOUT_HISTORY = read_replies(FIXTURES / "pbs/without-history.txt")
JOB = Job(name="a", site="pbs", folder="/f", made="", seconds=600)

on_either_server = pytest.mark.parametrize(
    "replies", [WITH_HISTORY, WITHOUT_HISTORY], ids=["history", "no history"]
)


def listed(reply):
    return {task: status.state for task, status in PBS.read_status(reply.text).items()}


def statuses(reply, exits, log="", **job):
    """Return what labproof concludes. `exits` has the status that each task noted, or None."""
    noted = [f"logs/{task}.exit:{code} 5\n" for task, code in enumerate(exits) if code is not None]
    files = JobFiles(exits="".join(noted), errors=log)
    return task_statuses(replace(JOB, tasks=len(exits), **job), PBS.read_status(reply.text), files)


def states(reply, exits, **job):
    return [status.state for status in statuses(reply, exits, **job)]


def test_the_replies_are_to_the_command_that_labproof_sends():
    assert PBS.commands["status"] == STATUS == WITHOUT_HISTORY["completed: running"].command


@on_either_server
@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("completed: held", {0: "held"}),
        ("completed: running", {0: "running"}),
        ("completed: running with a hold", {0: "running"}),
        ("deleted_while_waiting: waiting", {0: "queued"}),
        ("deleted_while_waiting: held", {0: "held"}),
        ("deleted_while_waiting: released", {0: "queued"}),
        ("array: held", {0: "held", 1: "held", 2: "held"}),
        ("refused: an unknown job", {}),
    ],
)
def test_a_job_that_is_not_over_is_listed(replies, step, expected):
    assert listed(replies[step]) == expected


def test_a_job_that_can_never_run_says_why():
    (status,) = statuses(WITHOUT_HISTORY["too_large_for_any_node: queued"], [None])
    reason = "Can Never Run: Insufficient amount of resource: ncpus (R: 500 A: 32 T: 32)"
    assert status == TaskStatus("queued", reason)
    assert progress([status, status]) == f"2 queued ({reason})"


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [
        ("completed", {0: "completed"}),
        ("failed", {0: "failed"}),
        ("deleted_while_waiting", {0: "cancelled"}),
        ("deleted_while_running", {0: "cancelled"}),
        ("over_its_walltime", {0: "time limit"}),
        ("over_its_memory", {0: "out of memory"}),
        ("over_its_cpu_time", {0: "failed"}),
        ("array", {0: "failed", 1: "completed", 2: "completed"}),
        ("array_deleted_while_held", {0: "cancelled", 1: "cancelled"}),
    ],
)
def test_only_a_server_with_history_tells_how_a_job_ended(scenario, expected):
    assert listed(WITH_HISTORY[f"{scenario}: over"]) == expected
    assert listed(WITHOUT_HISTORY[f"{scenario}: over"]) == {}


@pytest.mark.parametrize("exit_status", [143, 271])
def test_a_deleted_job_is_cancelled_with_either_status_that_the_server_gave(exit_status):
    reply = WITH_HISTORY["deleted_while_running: over"]
    text = re.sub(r"Exit_status = \d+", f"Exit_status = {exit_status}", reply.text)
    assert listed(replace(reply, text=text)) == {0: "cancelled"}


@on_either_server
@pytest.mark.parametrize(
    ("scenario", "words"),
    [
        ("over_its_walltime", "reached its time limit. Run it again with a longer --time"),
        ("over_its_memory", "ran out of memory. Run it again with more --memory"),
        ("over_its_cpu_time", "failed (PBS: job killed: cput "),
    ],
)
def test_a_kill_is_told_from_the_log(replies, scenario, words):
    log = replies[f"{scenario}: logs"].text
    (status,) = statuses(replies[f"{scenario}: over"], [143], log)
    assert words in advice("It", status)


def test_a_kill_for_cpu_time_is_told_before_the_log_has_arrived():
    (status,) = statuses(WITH_HISTORY["over_its_cpu_time: over"], [143])
    assert status == TaskStatus("failed", "PBS killed it at its limit of CPU time, cput")


@on_either_server
@pytest.mark.parametrize(
    ("step", "exits", "expected"),
    [
        ("one has failed", [3, None, None], ["failed", "running", "queued"]),
        ("held after it began", [3, None, None], ["failed", "running", "held"]),
        ("another has completed", [3, 0, None], ["failed", "completed", "running"]),
        ("over", [3, 0, 0], ["failed", "completed", "completed"]),
    ],
)
def test_a_failed_task_of_an_array_is_failed_throughout(replies, step, exits, expected):
    assert states(replies[f"array: {step}"], exits) == expected


def test_a_task_that_left_nothing_does_not_take_the_success_of_a_later_one():
    reply = WITHOUT_HISTORY["array: another has completed"]
    assert reply.text.count("Exit_status = 0") == 3, "the array's own, lent to both finished tasks"
    assert states(reply, [None, 0, None]) == ["lost", "completed", "running"]


def test_a_finished_task_with_no_exit_status_is_not_called_cancelled():
    reply = WITHOUT_HISTORY["array: one has failed"]
    reply = replace(reply, text=reply.text.replace("    Exit_status = 1\n", ""))
    assert listed(reply) == {1: "running", 2: "queued"}
    assert states(reply, [3, None, None]) == ["failed", "running", "queued"]


@pytest.mark.parametrize(
    ("replies", "by_labproof"),
    [(WITH_HISTORY, True), (WITH_HISTORY, False), (WITHOUT_HISTORY, True)],
    ids=["history", "history and a plain qdel", "no history"],
)
def test_deleting_an_array_cancels_only_what_was_not_over(replies, by_labproof):
    found = states(replies["array_deleted_midway: over"], [3, 0, 143, None], cancelled=by_labproof)
    assert found == ["failed", "completed", "cancelled", "cancelled"]


def moved(name, substate):
    """Return a reply for a job that went to another server. This one is from svr_jobfunc.c."""
    text = f"Job Id: {name}\n    job_state = M\n    substate = {substate}\n"
    return replace(WITH_HISTORY["completed: over"], text=text)


def test_a_job_that_was_moved_is_known_by_its_own_files():
    assert statuses(moved("7.server", 94), [None])[0].detail == "it was moved to another PBS server"
    assert states(moved("7.server", 94), [None]) == ["unknown"]
    assert states(moved("7.server", 94), [3]) == ["failed"]
    assert states(moved("7[].server", 94), [3, None]) == ["failed", "unknown"]


def test_a_job_that_has_finished_on_another_server_is_over():
    assert states(moved("7.server", 92), [None]) == ["lost"]
    assert states(moved("7[].server", 92), [3, None]) == ["failed", "lost"]


def test_a_stored_record_of_a_cancelled_task_still_opens():
    stored = (FIXTURES / "job-format-1.json").read_text()
    Path("job.json").write_text(stored.replace('"completed"', '"cancelled"'))
    assert [ending.state for ending in read_job(Path("job.json")).endings] == [
        "cancelled",
        "failed",
    ]


def comparable(reply):
    """Return a reply without what the stand-in leaves out, and what differs from run to run."""
    text = re.sub(r"(?s)usage: qsub.*", "", reply.text).replace("\n\t", "")
    text = re.sub(r"(?m)^    comment = (?!Subjob finished).*\n", "", text)
    text = re.sub(r"exec_host = .*", "exec_host = NODE", text)
    text = re.sub(r"walltime \d+ exceeded", "walltime N exceeded", text)
    # PBS signals a job's processes in turn, so bash may outlive its child and report on it.
    text = text.replace("logs/7.server.OU:Terminated\n", "").replace("= 143", "= 271")
    # The order of a job's fields does not matter.
    return reply.command, reply.status, [sorted(block.splitlines()) for block in text.split("\n\n")]


@on_either_server
def test_the_stand_in_replies_as_the_server_did(replies, tmp_path):
    scenarios = list(STAND_IN_PLAYS)
    (tmp_path / "stories").mkdir()
    with pbs_stand_in(tmp_path):
        if replies is WITHOUT_HISTORY:
            (tmp_path / "no-history").touch()
            scenarios.remove(refused)  # qsub's refusals do not depend on it
        played = play(scenarios, tmp_path / "stories")
    names = tuple(f"{scenario.__name__}: " for scenario in scenarios)
    real = {step: comparable(reply) for step, reply in replies.items() if step.startswith(names)}
    assert {step: comparable(reply) for step, reply in played.items()} == real
