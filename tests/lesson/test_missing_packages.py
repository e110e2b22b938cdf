"""Where a package of the whole kit is absent, the message gives the command that adds it."""

import sys
from pathlib import Path

import pytest
from huggingface_hub import constants

from labproof.errors import LabproofError
from labproof.labs import find_lab
from labproof.lesson.pretrained import MINILM, load
from labproof.system.packages import KIT_ONLY, MissingPackage
from support.commands import labproof, shell
from support.proofs import parsed, stored

HIDE_THE_KITS_PACKAGES = f"import sys; sys.modules.update(dict.fromkeys({list(KIT_ONLY)}))"


def hide(monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)


@pytest.mark.parametrize("method", [MINILM.cached, MINILM.fetch], ids=["cached", "fetch"])
def test_a_model_without_huggingface_hub(method, monkeypatch):
    hide(monkeypatch, "huggingface_hub")
    with pytest.raises(MissingPackage, match=r"needs huggingface_hub.*pip install"):
        method()


def test_with_huggingface_hub_an_absent_model_is_a_failed_download(monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(LabproofError, match="could not be downloaded"):
        MINILM.fetch()


@pytest.mark.parametrize("lab", ["della", "groqflow"])
def test_a_proof_gets_no_verdict_without_torch(lab, monkeypatch):
    load.cache_clear()
    hide(monkeypatch, "torch")
    with pytest.raises((MissingPackage, ModuleNotFoundError), match="torch"):
        find_lab(lab).expected_of("solution").verify(parsed(stored(lab)))


def test_a_courses_own_lab_is_not_blamed_for_an_absent_package(monkeypatch):
    hide(monkeypatch, "torch")
    Path("mine_lab.py").write_text("import torch")
    with pytest.raises(MissingPackage, match="needs torch"):
        find_lab("mine", Path.cwd())


def test_a_courses_own_lab_is_blamed_for_a_mistyped_import():
    Path("mine_lab.py").write_text("import troch")
    with pytest.raises(LabproofError, match=r"Correct .*mine_lab\.py"):
        find_lab("mine", Path.cwd())


@pytest.fixture(scope="module")
def doctor_in_the_light_grader():
    code = f"{HIDE_THE_KITS_PACKAGES}; from labproof.cli import main; main(['doctor'])"
    return shell(sys.executable, "-c", code, status=1).stdout


def test_the_doctor_runs_to_its_end_in_the_light_grader(doctor_in_the_light_grader):
    assert "isolated grading" in doctor_in_the_light_grader


def test_the_doctor_says_once_what_the_labs_lack(doctor_in_the_light_grader):
    lines = doctor_in_the_light_grader.splitlines()
    (failure,) = (line for line in lines if line.startswith("FAIL"))
    (command,) = (line for line in lines if "pip install" in line)
    assert [module for module in KIT_ONLY if module not in failure] == []
    assert [needed for needed in KIT_ONLY.values() if needed not in command] == []
    assert "force-reinstall" not in command


def test_the_doctor_finds_no_fault_in_the_whole_kit():
    result = labproof("doctor")
    assert result.exit_code == 0, result.stdout


def test_the_doctor_gives_the_fix_for_an_empty_cache_offline(monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    result = labproof("doctor")
    assert result.exit_code == 1
    assert "labproof download" in result.stdout


def test_the_doctor_tells_a_broken_package_from_an_absent_one(monkeypatch, tmp_path):
    (tmp_path / "papermill.py").write_text("raise OSError('half installed')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "papermill", raising=False)
    assert "--force-reinstall papermill" in labproof("doctor").stdout
