"""The id is given once (S3)."""

import getpass
from pathlib import Path

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_notebook

from labproof.errors import LabproofError
from labproof.lesson import identity, whoami
from labproof.student.homework import find_homework
from labproof.student_id import ID_FILE, find_id, store_id
from support.commands import labproof
from support.courses import check
from support.small_homework import Work, answer


def test_s3_it_holds_below_the_folder_for_labs_homework_and_jobs(course, monkeypatch):
    work = Work.with_homework(course, Path("work"), student="")
    monkeypatch.chdir(work.folder)
    assert labproof("whoami", " 007 ").stdout == "007 in course chips, term spring\n"
    assert find_homework(work.folder, "scale").student == "007"
    monkeypatch.chdir("labs")
    assert whoami().student == "007"
    assert "LABPROOF_STUDENT=007" in labproof("run", "setup", "--site=slurm", "--dry-run").stdout
    monkeypatch.chdir(work.folder.parent)
    assert labproof("whoami").stdout.startswith(f"{getpass.getuser()} in course labproof")


def test_a_parameter_comes_first_and_then_the_graders_id(monkeypatch):
    store_id(Path.cwd(), "stored")
    monkeypatch.setenv("LABPROOF_STUDENT", "graders")
    assert (whoami("typed").student, whoami().student) == ("typed", "graders")


@pytest.mark.parametrize(
    ("line", "student"),
    [("student = 'cd34' # me", "cd34"), ("student: str = ' x '", "x"), ("student = 1234", "1234")],
)
def test_a_homeworks_own_student_comes_first(work, line, student):
    work.notebook.write_text(work.notebook.read_text().replace('student = \\"\\"', line))
    assert find_homework(work.folder, "scale").student == student


def test_a_lab_warns_before_it_uses_the_login_name(course, monkeypatch, capsys):
    monkeypatch.chdir(Work.with_homework(course, Path("work"), student="").folder)
    monkeypatch.setattr(identity, "has_a_person", lambda: True)
    whoami()
    assert "Type your id on the start page" in capsys.readouterr().out
    store_id(Path.cwd(), "ab12")
    whoami()
    assert capsys.readouterr().out == ""


def test_s2_a_lab_says_so_if_it_cannot_tell_its_course(monkeypatch, capsys):
    whoami("ab12")
    assert capsys.readouterr().out == ""  # to a program
    monkeypatch.setattr(identity, "has_a_person", lambda: True)
    whoami("ab12")
    assert "cannot tell its course" in capsys.readouterr().out


def test_a_variable_that_happens_to_be_called_student_is_no_id(work):
    answer(work.notebook, scale="student = 'distilbert'")
    assert find_homework(work.folder, "scale").student == "ab12"
    plain = [new_code_cell("student = 'Alice'"), check("test", "assert student", 1)]
    (work.folder / "ps1").mkdir()
    nbformat.write(new_notebook(cells=plain), work.folder / "ps1/ps1.ipynb")
    assert find_homework(work.folder, "ps1").student == "ab12"


def test_whoami_names_a_folder_below_that_has_another_id(work):
    assert "In work you are ab12" in labproof("whoami", "cd34").stderr


@pytest.mark.parametrize("typed", ["", "Ada Lovelace", '"ab12"', "../x", "a\nb", "x" * 200])
def test_what_no_roster_could_hold_is_refused_and_the_old_id_stays(typed):
    labproof("whoami", "ab12")
    refused = labproof("whoami", typed)
    assert (refused.exit_code, find_id(Path.cwd())) == (2, "ab12")
    assert "cannot be an id" in refused.stderr


@given(st.text(max_size=12))
def test_an_id_comes_back_as_it_was_typed_or_is_refused(typed):
    store_id(Path.cwd(), "before")
    try:
        store_id(Path.cwd(), typed)
    except LabproofError:
        assert find_id(Path.cwd()) == "before"
    else:
        assert find_id(Path.cwd()) == typed.strip()


def test_a_damaged_file_is_named():
    Path(ID_FILE).write_text("student = ab12")
    assert ID_FILE in labproof("whoami").stderr
    assert labproof("whoami", "ab12").exit_code == 0
