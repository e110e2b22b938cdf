"""Lab `connect` and homework `jobs`."""

import os
import re
import runpy
import shutil
import signal
import subprocess
import sys

import nbformat
import pytest

from labproof import kit
from labproof.course.authoring.variants import tasks_of
from labproof.labs.connect import drawn_needs, open_terminal
from labproof.lesson import whoami
from labproof.lesson.tasks import drawn_variant
from support.commands import printed, run_lab, shell, wait_until
from support.exercises import notebook_of
from support.homework import kit_cells
from support.proofs import assert_forgeries_are_rejected, parsed, verdict_on

WORK = (sys.executable, "-m", "labproof.labs.connect")


@pytest.fixture(scope="module")
def lab_run(cluster, tmp_path_factory):
    """The proof of one run on the practice cluster, and all that its notebook printed."""
    return run_lab("connect", out=tmp_path_factory.mktemp("connect"))


def job_of(proof, cluster):
    """What Slurm says of the job that printed this proof."""
    return cluster.slurm("scontrol", "show", "job", parsed(proof).inputs["job"]).stdout


def test_the_labs_proof_is_verified_and_its_forgeries_are_not(lab_run):
    proof, _ = lab_run
    assert_forgeries_are_rejected(proof, "connect", {"job": "999"}, {"scheduler": "none"})


def test_the_lab_holds_a_job(lab_run):
    _, output = lab_run
    assert "JobHeld" in output


def test_the_lab_diagnoses_jobs_that_really_ended(lab_run):
    _, output = lab_run
    assert "tidy: {'state': 'COMPLETED'" in output
    assert output.count("=> bug;") == 2
    assert "=> memory; next ask for {'minutes': 5, 'memory_mb': 200}" in output
    assert "Its cause: stopped" in output


def test_the_cancelled_training_goes_on_from_its_checkpoint(lab_run):
    _, output = lab_run
    assert "The second job:\n  step 21 of 100" in output
    assert "an unbroken run's by at most 0 (measured)" in output


def state_of(name, cluster):
    """The state of the latest job of this name."""
    listing = ("squeue", "-h", "--states=all", "--sort=i", "--format=%T", f"--name={name}")
    return cluster.slurm(*listing).stdout.strip().split("\n")[-1]


def test_slurm_backfills_and_an_interrupt_cancels_what_is_left(cluster):
    jobs = {"ahead": (2, 20), "broad": (3, 10), "lengthy": (1, 40), "brief": (1, 10)}
    site = open_terminal("practice", whoami("ada"))
    with pytest.raises(KeyboardInterrupt), site.new_folder() as folder:
        for name, (nodes, minutes) in jobs.items():
            size = [f"--nodes={nodes}", f"--ntasks={nodes}", f"--time={minutes}"]
            folder.submit(name, "sleep 600", "--partition=all", "--exclusive", *size)
        wait_until(lambda: state_of("brief", cluster) == "RUNNING")
        assert [state_of(name, cluster) for name in ("broad", "lengthy")] == ["PENDING"] * 2
        raise KeyboardInterrupt
    wait_until(lambda: {state_of(name, cluster) for name in jobs} == {"CANCELLED"})


def test_a_new_folder_holds_nothing_of_an_earlier_one(cluster):
    site = open_terminal("practice", whoami("ada"))
    for _ in range(2):
        with site.new_folder() as folder:
            assert folder.run("ls; touch span-0").split() == ["logs", "work.sh"]


def test_a_terminal_is_in_its_folder_after_a_new_login(cluster):
    site = open_terminal("practice", whoami("ada"))
    site.write("note", "kept")
    site.log_in_again()
    assert site.run("cat note") == "kept"


def test_a_kernel_that_is_killed_leaves_no_held_job(cluster):
    (cell,) = (cell.source for cell in notebook_of("connect").cells if "JobID,State" in cell.source)
    opening = "from labproof.labs.connect import *\nfrom labproof.lesson import whoami\n"
    opening += "site = open_terminal('practice', whoami('ada'))\n"
    # The cell's commands stop while the job is held, until the kernel has been killed.
    gate = cluster.folder / "gate"
    gated = cell.replace("{release} ", f"until [ -e {gate} ]; do sleep 0.1; done\n{{release}} ")
    with subprocess.Popen(
        [sys.executable, "-c", opening + gated], start_new_session=True
    ) as kernel:
        wait_until(lambda: "JobHeld" in cluster.slurm("squeue", "--name=later").stdout)
        os.killpg(kernel.pid, signal.SIGKILL)
    gate.touch()
    wait_until(lambda: state_of("later", cluster) == "CANCELLED", seconds=30)


def test_the_proof_names_a_job_that_ran(lab_run, cluster):
    proof, _ = lab_run
    assert "JobState=COMPLETED" in job_of(proof, cluster)


def run_the_solved_homework(student, submit_to="", without=""):
    """Return its proof and all that it printed. The cell named `without` is left empty."""
    shutil.copytree(kit.ASSIGNMENTS / "jobs", ".", dirs_exist_ok=True)
    homework = nbformat.read("jobs-homework.ipynb", as_version=4)
    answers = {cell.name: cell.source for cell in kit_cells("jobs") if cell.role == "answer"}
    answers[without] = ""
    for cell in homework.cells:
        name = cell.metadata.get("nbgrader", {}).get("grade_id")
        cell.source = answers.get(name, cell.source)
        cell.source = cell.source.replace('submit_to = ""', f'submit_to = "{submit_to}"')
    nbformat.write(homework, "mine.ipynb")
    run = shell("labproof", "run", "mine.ipynb", "--out", "out", env={"LABPROOF_STUDENT": student})
    return run.stdout, printed("out/mine.ipynb")


@pytest.mark.parametrize("variant", ["array", "spread", "chained", "warned"])
def test_the_homework_submits_the_students_own_script(cluster, variant):
    variants = tasks_of(kit_cells("jobs"))["script_task"]
    student = next(
        student
        for student in (f"ada{number}" for number in range(100))
        if drawn_variant(whoami(student), "jobs", "script_task", variants) == variant
    )
    proof, _ = run_the_solved_homework(student, submit_to="practice", without="measure")
    assert verdict_on(proof, "jobs", student).outcome == "verified"
    needs = drawn_needs(whoami(student))
    job = job_of(proof, cluster)
    assert f"CPUs/Task={needs.cores} " in job
    assert f"MinMemoryNode={needs.memory_gb}G " in job
    assert f"TimeLimit={needs.minutes // 60:02}:{needs.minutes % 60:02}:00 " in job


def check_spread(*directives):
    """Check a PBS script with these directives against the worked example of task `spread`."""
    checks = runpy.run_path(str(kit.ASSIGNMENTS / "jobs/jobs_checks.py"))
    _, (_, wanted) = checks["script_examples"]("spread")
    header = "".join(f"#PBS {line}\n" for line in ("-N demo -l walltime=1:29:00", *directives))
    script = f'{header}cd "$PBS_O_WORKDIR"\nmpiexec -n 9 bash work.sh'
    checks["check_script"](script, "pbs", wanted)


@pytest.mark.parametrize(
    "select", ["3", "3:ncpus=12:mem=18gb:mpiprocs=3", "3:ncpus=12:mem=18gb:groq_accelerator=3"]
)
def test_the_homework_takes_whole_nodes_for_their_cards(select):
    check_spread(f"-l select={select},place=scatter:excl")
    with pytest.raises(AssertionError, match="nodes = 3"):
        check_spread(f"-l select={select},place=excl")


def test_the_homework_still_takes_cards_by_name_on_shared_nodes():
    check_spread("-l select=3:ncpus=12:mem=18gb:groq_accelerator=3", "-l place=scatter")
    with pytest.raises(AssertionError, match="devices on a node = 3"):
        check_spread("-l select=3:ncpus=12:mem=18gb", "-l place=scatter")


@pytest.mark.parametrize("wrong", ["ncpus=4", "mem=6gb", "groq_accelerator=1"])
def test_what_a_script_names_must_be_right_on_whole_nodes_too(wrong):
    with pytest.raises(AssertionError, match=" on a node = "):
        check_spread(f"-l select=3:{wrong},place=scatter:excl")


@pytest.mark.parametrize("asked", ["3:ngpus=1,place=scatter:excl", "3,place=scatter:excl:shared"])
def test_other_nodes_and_shared_ones_bring_no_cards(asked):
    with pytest.raises(AssertionError, match=" on a node = "):
        check_spread(f"-l select={asked}")


def test_a_job_that_pbs_killed_and_forgot_has_its_state_from_its_log(pbs):
    with pbs.switched("no-history"):
        site = open_terminal(pbs.site, whoami("ada"))
        slow = site.submit("slow", "sleep 600", "-l walltime=1")
        quick = site.submit("quick", "true")
        assert [site.accounting(job)["state"] for job in (slow, quick)] == ["TIMEOUT", "UNKNOWN"]


def test_the_homework_measures_the_students_own_plan():
    _, output = run_the_solved_homework("ada")
    print(output)
    assert re.search(r"(?m)^your plan +1 +\d+ +\d+$", output)


@pytest.mark.slow
def test_the_lab_on_pbs(pbs):
    proof, output = run_lab("connect", backend=pbs.site)
    assert verdict_on(proof, "connect").outcome == "verified"
    assert parsed(proof).inputs["scheduler"] == "pbs"
    assert "+ qhold" in output


def test_a_proof_from_a_pbs_job_is_verified():
    proof = shell(*WORK, "solution", env={"PBS_JOBID": "7.server"}).stdout
    assert parsed(proof).inputs == {"scheduler": "pbs", "job": "7.server"}
    assert verdict_on(proof, "connect").outcome == "verified"


def test_no_proof_outside_a_job():
    assert "This is not a job" in shell(*WORK, "solution", status=1).stderr
