"""A new lab in the kit needs no edit outside its own files."""

import shutil
import sys
from pathlib import Path

import pytest

from labproof import kit, labs
from labproof.proof.identity import Identity
from labproof.student.workspace import fill_workspace
from support.commands import labproof

PACKAGE = """
from labproof.lesson import Lab, compare, drawn_array

def recompute(proof):
    return compare(proof, drawn_array(proof.drawn, 64), 0.03)

LAB = Lab("ninth", lambda who: who.student, recompute, week=9, title="The ninth lab", minutes=77)
"""


@pytest.fixture
def ninth(tmp_path, monkeypatch):
    (tmp_path / "more/ninth").mkdir(parents=True)
    (tmp_path / "more/ninth/__init__.py").write_text(PACKAGE)
    monkeypatch.setattr(labs, "__path__", [*labs.__path__, str(tmp_path / "more")])
    yield labs.find_lab("ninth")
    del sys.modules["labproof.labs.ninth"], labs.ninth


def test_it_is_on_the_start_page(ninth, monkeypatch):
    monkeypatch.setattr(kit, "NOTEBOOKS", shutil.copytree(kit.NOTEBOOKS, Path("kit").absolute()))
    shutil.copy("kit/setup.ipynb", "kit/ninth.ipynb")
    fill_workspace(Path("work"))
    assert "9. [The ninth lab](labs/ninth.ipynb) | 77" in Path("work/start.ipynb").read_text()


def test_its_proof_is_checked(ninth):
    outputs = sys.modules["labproof.labs.ninth"].drawn_array("ab12", 64)
    proof = ninth.prove(Identity("ab12"), {}, outputs, backend="cpu", measured={})
    Path("proof.txt").write_text(proof)
    result = labproof("check", "proof.txt", "--assignment", "ninth", "--student", "ab12")
    assert result.stdout.startswith("verified")
