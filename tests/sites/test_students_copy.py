"""In a work folder, `labproof run LAB` takes the notebook that the student has edited."""

import json
import shutil
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest

from labproof import kit
from labproof.proof.block import render
from labproof.settings import WORKSPACE_FILE
from labproof.sites.jobs.record import find_job
from labproof.student.lab_verdicts import saved_proof
from labproof.student.proofs import latest_proofs
from support.commands import labproof, printed
from support.sites import PROVE, notebook, submit


@pytest.fixture(autouse=True)
def work_folder():
    Path(WORKSPACE_FILE).write_text("{}")
    Path("labs").mkdir()
    shutil.copy(kit.NOTEBOOKS / "setup.ipynb", "labs")
    notebook("labs/minilm", "print('my own cell', x)")


def test_a_job_runs_the_edited_notebook_and_says_so(cluster):
    with chdir("labs"):
        result = labproof("run", "minilm", "-p", "x", "1", "--site", "practice")
        assert "This runs your minilm.ipynb, as it was last saved." in result.stderr
        assert printed("labproof-out/minilm.ipynb") == "my own cell 1\n"


def test_so_does_a_run_here_which_also_tells_of_typed_text():
    Path("labs/minilm-typed.json").write_text(
        json.dumps(
            {"format": 1, "typed": {"x": "new", "y": "same"}, "over": {"x": "", "y": "same"}}
        )
    )
    result = labproof("run", "minilm")
    assert "This runs your labs/minilm.ipynb" in result.stderr
    assert "Give it with -p x TEXT." in result.stderr
    assert printed("labproof-out/minilm.ipynb") == "my own cell \n"


def test_an_untouched_notebook_is_the_kits(cluster):
    result = labproof("run", "setup", "--site", "practice", "--hold")
    assert "This runs the kit's own setup.ipynb, as your saved copy has no edits." in result.stderr
    assert not Path(find_job(None).folder, "setup.ipynb").exists()


@pytest.mark.parametrize("lab", ["minilm", "setup"], ids=["edited", "untouched"])
def test_saving_outputs_sends_no_second_job_and_changing_code_does(cluster, lab):
    first = submit("practice", lab, "--hold")
    saved = nbformat.read(f"labs/{lab}.ipynb", as_version=4)
    saved.cells[1].execution_count = 7
    nbformat.write(saved, f"labs/{lab}.ipynb")
    assert submit("practice", lab, "--hold") == first
    notebook(f"labs/{lab}", "print('changed')")
    assert submit("practice", lab, "--hold") != first


def test_a_notebook_that_is_newer_than_the_sites_labproof(cluster):
    notebook("labs/minilm", "from labproof.lesson import something_new")
    assert "`labproof prepare practice`" in labproof("run", "minilm", "--site", "practice").stderr


@pytest.mark.parametrize("site", ["local", "practice"])
def test_the_start_page_and_hand_in_find_a_proof_whatever_its_folder(cluster, site):
    notebook("labs/setup", PROVE, parameters="x = 'cpu'")
    with chdir("labs"):
        result = labproof("run", "setup", "--site", site, "--out", "runs/first")
    on_the_page = saved_proof("setup", Path("labs/setup.ipynb").absolute(), "", groups=None)
    assert on_the_page.block == result.stdout.strip()
    homework = SimpleNamespace(
        lab="setup", folder=Path("hw").absolute(), has_its_own_folder=True, open_notebook=None
    )
    assert [render(proof) for proof in latest_proofs(homework)] == [on_the_page.block]


def test_a_dry_run_says_what_must_lie_beside_the_script():
    result = labproof("run", "minilm", "--site", "practice", "--dry-run")
    assert "lab=./minilm.ipynb" in result.stdout
    assert "your labs/minilm.ipynb, which must be in the folder" in result.stderr


def test_a_job_whose_folder_lies_in_a_work_folder_runs_what_was_sent(monkeypatch):
    monkeypatch.setenv("LABPROOF_REPORT", "logs/0.report")
    assert "lab=minilm\n" in labproof("run", "minilm", "--dry-run").stdout


def test_outside_a_work_folder_a_name_is_the_kits_lab():
    Path(WORKSPACE_FILE).unlink()
    assert "lab=minilm\n" in labproof("run", "minilm", "--dry-run").stdout
