"""Lab `connect` and homework `jobs`."""

import sys

import nbformat
import pytest

from labproof import kit
from support.commands import run_lab, shell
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


def test_the_proof_names_a_job_that_ran(lab_run, cluster):
    proof, _ = lab_run
    assert "JobState=COMPLETED" in job_of(proof, cluster)


def test_the_homework_submits_the_students_own_script(cluster):
    homework = nbformat.read(kit.AUTOGRADER / "source/jobs/jobs-homework.ipynb", as_version=4)
    for cell in homework.cells:
        cell.source = cell.source.replace('submit_to = ""', 'submit_to = "practice"')
    nbformat.write(homework, "mine.ipynb")
    proof = shell("labproof", "run", "mine.ipynb", env={"LABPROOF_STUDENT": "ada"}).stdout
    assert verdict_on(proof, "jobs", "ada").outcome == "verified"
    drawn_cores, _, _ = parsed(proof).drawn.partition(" cores")
    assert f"CPUs/Task={drawn_cores} " in job_of(proof, cluster)


@pytest.mark.slow
def test_the_lab_on_pbs(pbs):
    proof, output = run_lab("connect", backend=pbs.site)
    assert verdict_on(proof, "connect").outcome == "verified"
    assert parsed(proof).inputs["scheduler"] == "pbs"
    assert "$ qhold" in output


def test_a_proof_from_a_pbs_job_is_verified():
    proof = shell(*WORK, "solution", env={"PBS_JOBID": "7.server"}).stdout
    assert parsed(proof).inputs == {"scheduler": "pbs", "job": "7.server"}
    assert verdict_on(proof, "connect").outcome == "verified"


def test_no_proof_outside_a_job():
    assert "This is not a job" in shell(*WORK, "solution", status=1).stderr
