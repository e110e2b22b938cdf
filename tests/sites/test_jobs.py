"""A job's life, on real Slurm behind two real sshd, and on the PBS stand-in."""

import csv
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from labproof.sites.jobs import lab_job
from labproof.sites.jobs.record import find_job
from support.commands import labproof, printed, shell, wait_until
from support.sites import (
    gated,
    notebook,
    open_gate,
    sleeper,
    states,
    submit,
    until_asleep,
    waiting_run,
)

AWKWARD = (
    'it\'s "$(touch pwned)" `id` \\n a\nb\r\n#SBATCH --bad\n#PBS -bad\t* ~ 日本語 ’ \u202e %j {x} '
)


@pytest.fixture(scope="module")
def overdue(cluster, pbs, tmp_path_factory):
    """By site, a job that will reach its time limit. They go first, since that takes a minute."""
    lab = sleeper(tmp_path_factory.mktemp("overdue") / "slow")
    limits = {cluster.site: "1m", pbs.site: "40s"}
    return {site: submit(site, lab, "--time", limit) for site, limit in limits.items()}


@pytest.fixture(params=["cluster", "pbs"])
def site(request, overdue):
    return request.getfixturevalue(request.param).site


def test_minilm_goes_through_both_hops_and_slurm_and_is_verified(cluster, overdue):
    labproof("connect", "practice", "--close")
    logins_before = {host: cluster.logins(host) for host in ("login", "head")}
    Path("labproof.toml").write_text('term = "2027-spring"')
    command = ["labproof", "run", "minilm", "--site", "practice"]
    parameters = ["-p", "sentence_a", "My own words.", "-p", "seq_len", "16"]
    result = shell(*command, *parameters, env={"LABPROOF_STUDENT": "ada"})

    proof = Path("labproof-out/proof.txt")
    assert result.stdout == proof.read_text()
    verdict = labproof("check", proof, "--assignment", "minilm", "--student", "ada")
    assert verdict.stdout.startswith("verified")
    for host, before in logins_before.items():
        assert cluster.logins(host) == before + 1, f"logins to {host}"
    assert cluster.submissions(find_job(None).name) == 1
    assert "papermill" in Path("labproof-out/minilm.ipynb").read_text()


def test_a_held_job_waits_until_it_is_released(site):
    job = submit(site, notebook("waits"), "--hold")
    assert states(job) == ["held"]
    assert labproof("jobs", "hold").stdout.startswith(f"Job {job}: held")
    assert labproof("jobs", "fetch").exit_code == 1

    assert labproof("jobs", "release", find_job(job).id).exit_code == 0
    followed = labproof("jobs", "logs", "--follow")
    assert followed.stdout.count("it printed no proof") == 1
    assert labproof("jobs", "fetch", job).exit_code == 0
    assert "is completed, and hold is for a job that is queued" in labproof("jobs", "hold").stderr


def test_text_and_files_arrive_unchanged(site):
    Path("my data.txt").write_text("sent along")
    code = "import json, os\nprint(json.dumps([x, open('my data.txt').read(), os.environ['HF_HUB_OFFLINE']]))"
    lab = "./" + notebook("-echo 'me", code)
    job = submit(site, lab, "-p", "x", AWKWARD, "--send", "my data.txt")
    assert labproof("jobs", "fetch", "--wait", job).exit_code == 0
    assert json.loads(printed("labproof-out/-echo 'me.ipynb")) == [AWKWARD, "sent along", "1"]
    assert not Path(find_job(job).folder, "pwned").exists()


def test_a_queued_job_is_held_and_cancelled(cluster):
    cluster.slurm("scontrol", "update", "PartitionName=mig", "State=DOWN")
    job = submit("practice:mig", sleeper("waits"))
    assert states(job) == ["queued"]
    labproof("jobs", "hold", job)
    assert "JobHeld" in cluster.slurm("squeue", f"--name={job}").stdout
    labproof("jobs", "release", job)
    assert states(job) == ["queued"]
    labproof("jobs", "cancel", job)
    assert states(job) == ["cancelled"]


def test_cancelling_a_running_job_keeps_what_ran(site):
    job = submit(site, sleeper("slow"))
    until_asleep(job)
    assert states(job) == ["running"]
    assert "slow" in labproof("jobs", "logs").stdout
    assert labproof("jobs", "cancel").exit_code == 0
    result = labproof("jobs", "fetch", "--wait")
    assert result.exit_code == 1
    assert states(job) == ["cancelled"]
    assert "was cancelled" in result.stderr
    assert printed("labproof-out/slow.ipynb") == "before\n"


def test_a_failed_cell(site):
    Path("labproof-out").mkdir()
    Path("labproof-out/proof.txt").write_text("older")
    result = labproof("run", notebook("bad", "1 / 0"), "--site", site)
    assert result.exit_code == 1
    assert "failed (A cell failed. ZeroDivisionError: division by zero). Correct" in result.stderr
    assert "ZeroDivisionError" in Path("labproof-out/bad.ipynb").read_text()
    assert not Path("labproof-out/proof.txt").exists()
    assert Path("labproof-out/proof-previous.txt").read_text() == "older"


def test_running_out_of_memory(cluster):
    lab = notebook("greedy", "import time\nblock = b'x' * (900 << 20)\ntime.sleep(300)")
    result = labproof("run", lab, "--site", "practice", "--memory", "500M")
    assert "ran out of memory. Run it again with more --memory" in result.stderr
    (log,) = Path("labproof-out/logs").glob("*.err")
    (job,) = json.loads(labproof("inspect", log, "--json").stdout)["jobs"]
    assert (job["scheduler"], job["ended"]) == ("slurm", "out of memory")


def test_a_refusal_is_passed_on_and_the_next_try_is_a_new_job(cluster):
    results = [labproof("run", "setup", "--site", "practice", "--cores", "500") for _ in range(2)]
    assert [result.exit_code for result in results] == [2, 2]
    assert "was not accepted (sbatch: error:" in results[0].stderr
    assert results[0].stderr != results[1].stderr


def inverse_lab():
    """Write a lab that warns, measures 1 / x, and so fails for 0."""
    code = """from labproof.labs.setup import LAB
from labproof.settings import whoami
print("Warning: mind the gap.")
print(LAB.prove(whoami(), {}, [1.0], backend="cpu", measured={"inverse": 1 / x}))"""
    return notebook("inverse", code, parameters="x = 1")


def test_a_sweep_is_one_array_with_a_table_and_a_plot(site):
    job = submit(site, inverse_lab(), "--sweep", "x", "4, 0,-2", "--hold")
    assert states(job) == ["held"] * 3
    labproof("jobs", "release")
    result = labproof("jobs", "fetch", "--wait")
    with open("labproof-out/sweep.csv") as table:
        assert list(csv.reader(table)) == [
            ["folder", "x", "state", "inverse (measured)"],
            ["0", "4", "completed", "0.25"],
            ["1", "0", "failed", ""],
            ["2", "-2", "completed", "-0.5"],
        ]
    assert f"Task 1 of job {job} failed (A cell failed. ZeroDivisionError" in result.stderr
    assert result.stderr.count("Warning: mind the gap.") == 1
    assert Path("labproof-out/sweep.png").read_bytes().startswith(b"\x89PNG")


def test_a_jobs_reports_are_enough_without_its_logs(cluster):
    job = submit("practice", inverse_lab(), "--sweep", "x", "1,0")
    logs = Path(find_job(job).folder, "logs")
    wait_until(lambda: len(list(logs.glob("*.exit"))) == 2)
    for log in logs.glob(f"{job}_*"):
        log.unlink()
    result = labproof("jobs", "fetch", "--wait")
    assert "Warning: mind the gap." in result.stderr
    assert f"Task 1 of job {job} failed (A cell failed. ZeroDivisionError" in result.stderr


def test_a_job_that_writes_no_report_is_picked_up_and_reported_from_its_logs(cluster, monkeypatch):
    lab = inverse_lab()
    with monkeypatch.context() as older_labproof:
        older_labproof.setattr(lab_job, "REPORT_VARIABLE", None)
        job = submit("practice", lab, "--sweep", "x", "1,0")
    result = labproof("run", lab, "--site", "practice", "--sweep", "x", "1,0")
    assert list(Path(find_job(job).folder).glob("logs/*.report")) == []
    assert "had already been sent" in result.stderr
    assert "Warning: mind the gap." in result.stderr
    assert f"Task 1 of job {job} failed (A cell failed. ZeroDivisionError" in result.stderr


def submit_by_hand(cluster, *arguments):
    """Give sbatch the script that a dry run prints for a notebook mine.ipynb."""
    lab = notebook("mine", "print(x)")
    dry_run = labproof("run", lab, "-p", "x", "a b", "--site", "practice", "--dry-run")
    Path("job.sh").write_text(dry_run.stdout)
    Path("logs").mkdir()
    cluster.slurm("sbatch", "job.sh", *arguments)
    wait_until(Path("logs/0.exit").exists)
    (log,) = Path("logs").glob("*.err")
    return log.read_text()


def test_a_printed_script_can_be_submitted_by_hand(cluster):
    assert "printed no proof" in submit_by_hand(cluster, "mine.ipynb", "elsewhere")
    assert printed("elsewhere/mine.ipynb") == "a b\n"


def test_a_printed_script_refuses_a_notebook_that_is_not_there(cluster):
    assert "existing notebook" in submit_by_hand(cluster, "absent.ipynb")


def test_a_job_outlives_the_command_and_the_same_command_picks_it_up(cluster):
    lab = gated("gate")
    with waiting_run("practice", lab) as (run, job):
        until_asleep(job)
        run.kill()
    labproof("connect", "practice", "--close")
    open_gate(job)
    again = labproof("run", lab, "--site", "practice")
    assert again.exit_code == 0
    assert f"had already been sent to practice as job {job}" in again.stderr
    assert cluster.submissions(job) == 1


def test_pbs_without_its_server_and_then_without_history(pbs):
    with pbs.switched("no-history"):
        job = submit(pbs.site, notebook("bad", "1 / 0"), "--hold")
        assert states(job) == ["held"]
        with pbs.switched("down"):
            assert states(job) == ["unknown"]
        labproof("jobs", "release", job)
        assert "ZeroDivisionError" in labproof("jobs", "fetch", "--wait").stderr


def test_a_cancelled_job_that_pbs_forgot_is_not_called_lost(pbs):
    with pbs.switched("no-history"):
        job = submit(pbs.site, sleeper("never"), "--hold")
        labproof("jobs", "cancel", job)
        wait_until(lambda: states(job) == ["cancelled"])


def test_an_interactive_job(cluster):
    asked = 'echo "in $SLURM_JOB_ID, $(command -v labproof)"; exit 7\n'
    result = subprocess.run(
        ["labproof", "connect", cluster.site, "--node"],
        input=asked,
        text=True,
        capture_output=True,
        timeout=120,
    )
    assert result.returncode == 7, result.stderr
    answer = re.search(r"in \d\S*, (?P<program>/.*labproof)", result.stdout)
    assert answer, f"the shell had no job id, or no labproof: {result.stdout}"
    assert os.path.samefile(answer["program"], shutil.which("labproof"))


def test_an_interactive_pbs_job_has_the_kits_path_and_folder(pbs, tmp_path):
    Path(".bash_profile").write_text("PATH=/usr/bin:/bin\n")  # as Debian's /etc/profile does
    keyboard, terminal = os.openpty()
    with open(keyboard, "w") as typing, open(terminal, "rb") as line:
        print(
            'printf "%s\\n" "$PBS_JOBID" "$(command -v labproof)" >seen; exit',
            file=typing,
            flush=True,
        )
        command = ["labproof", "connect", pbs.site, "--node"]
        env = os.environ | {"HOME": str(tmp_path)}
        subprocess.run(command, stdin=line, stdout=line, env=env, check=True, timeout=120)
    job, program = (pbs.folder / "my scratch/labproof/seen").read_text().splitlines()
    assert job == "0.standin"
    assert os.path.samefile(program, shutil.which("labproof"))


def test_the_time_limit(site, overdue):
    result = labproof("jobs", "fetch", "--wait", overdue[site], "--out", "here")
    assert "reached its time limit. Run it again with a longer --time" in result.stderr
    assert printed("here/slow.ipynb") == "before\n"
    jobs = json.loads(labproof("inspect", "here/logs", "--json").stdout)["jobs"]
    assert [job["ended"] for job in jobs] == ["time limit"]


def test_the_list_needs_no_connection_for_jobs_that_are_over(cluster):
    job = submit(cluster.site, notebook("over"), "--hold")
    labproof("jobs", "cancel", job)
    wait_until(lambda: states(job) == ["cancelled"])
    labproof("jobs")
    labproof("connect", "practice", "--close")
    before = cluster.logins("login")
    assert re.search(rf"{job} .* cancelled", labproof("jobs").stdout)
    assert cluster.logins("login") == before
