import json
import re
import shutil
from pathlib import Path

import pytest

from labproof import kit
from labproof.course.create import create_course
from labproof.course.layout import read_config
from labproof.course.roster import Student
from labproof.labs import all_labs
from labproof.settings import find_course
from labproof.student import progress
from labproof.student.workspace import fill_workspace
from support.commands import labproof

WORK = Path("work")


@pytest.fixture
def edited(monkeypatch):
    """A student has edited lab minilm and the start page, and the kit is one that can change."""
    monkeypatch.setattr(kit, "NOTEBOOKS", shutil.copytree(kit.NOTEBOOKS, Path("kit").absolute()))
    fill_workspace(WORK)
    Path("work/labs/minilm.ipynb").write_text("mine")
    page = Path("work/start.ipynb")
    page.write_text(page.read_text().replace("Give your id", "mine("))


def change_in_the_kit(lab):
    with (kit.NOTEBOOKS / f"{lab}.ipynb").open("a") as notebook:
        notebook.write("\n\n")


def progress_table():
    cells = json.loads(Path("work/start.ipynb").read_text())["cells"]
    (output,) = (output for cell in cells for output in cell.get("outputs", []))
    return output["data"]["text/markdown"]


def test_with_nothing_new_a_students_edits_stay_without_a_note(edited):
    assert fill_workspace(WORK) == []
    assert Path("work/labs/minilm.ipynb").read_text() == "mine"
    assert "mine(" in Path("work/start.ipynb").read_text()


def test_an_update_replaces_what_is_untouched(edited):
    change_in_the_kit("tpu")
    assert fill_workspace(WORK) == []
    assert Path("work/labs/tpu.ipynb").read_text().endswith("\n\n")


def test_an_update_goes_beside_what_is_edited_and_says_so_once(edited):
    change_in_the_kit("minilm")
    (note,) = fill_workspace(WORK)
    newer = Path(note.split()[-1].rstrip("."))
    assert newer.read_bytes() == (kit.NOTEBOOKS / "minilm.ipynb").read_bytes()
    assert Path("work/labs/minilm.ipynb").read_text() == "mine"
    assert "mine(" in Path("work/start.ipynb").read_text()
    assert fill_workspace(WORK) == []


@pytest.mark.parametrize("name", all_labs())
def test_a_notebook_opens_with_its_labs_title_and_minutes(name):
    lab = all_labs()[name]
    first_cell = json.loads((kit.NOTEBOOKS / f"{name}.ipynb").read_bytes())["cells"][0]
    opening = "".join(first_cell["source"])
    assert opening.splitlines()[0] == f"# {lab.title}"
    assert re.findall(r"\*\*Time\.\*\* (\d+) minutes", opening) == [str(lab.minutes)]


def test_a_damaged_start_page_is_left_to_its_owner():
    fill_workspace(WORK)
    Path("work/start.ipynb").write_text("{")
    fill_workspace(WORK)
    assert Path("work/start.ipynb").read_text() == "{"


def test_a_damaged_homework_does_not_stop_the_start_page():
    fill_workspace(WORK)
    Path("work/homework/jobs/jobs-homework.ipynb").write_text('{"cells": [{}]}')
    fill_workspace(WORK)
    assert "jobs-homework.ipynb) |  | 0 of 0 answered" in progress_table()


def test_a_fault_of_the_kits_own_is_not_hidden(monkeypatch):
    def broken():
        raise LookupError("a fault")

    monkeypatch.setattr(progress, "all_labs", broken)
    with pytest.raises(LookupError, match="a fault"):
        fill_workspace(WORK)


def test_a_folder_from_before_the_list_of_given_files_keeps_its_work():
    Path("work/labs").mkdir(parents=True)
    Path("work/labs/minilm.ipynb").write_text("mine")
    assert len(fill_workspace(WORK)) == 1
    assert Path("work/labs/minilm.ipynb").read_text() == "mine"


def test_labs_and_the_start_page_follow_the_fetched_course_file():
    fill_workspace(WORK)
    shutil.copytree(kit.ASSIGNMENTS / "jobs", "work/jobs")
    Path("work/jobs/labproof.toml").write_text(
        'term = "t"\ntimezone = "Asia/Tokyo"\n[homework.jobs]\ndue = 2027-02-05'
    )
    assert find_course(Path("work/labs")).term == "t"
    fill_workspace(WORK)
    table = progress_table()
    homework = "[jobs](jobs/jobs-homework.ipynb) | 2027-02-05 23:59 JST | 0 of 3 answered"
    assert f"| 0 of 3 solved | not yet | {homework};" in table
    assert "tpu-homework" not in table


def test_the_one_file_is_collected_as_it_is(monkeypatch, tmp_path):
    fill_workspace(WORK)
    monkeypatch.chdir(WORK)
    empty = labproof("pack", "jobs", "--student", "ab_12")
    assert empty.exit_code == 1
    assert "No proof was handed in" in empty.stdout
    packed = Path(empty.stdout.split()[-1].rstrip("."))
    (tmp_path / "download").mkdir()
    packed.rename(tmp_path / "download" / packed.name)
    create_course(tmp_path / "course", [Student("ab_12"), Student("ab")], only="jobs")
    monkeypatch.chdir(tmp_path / "course")
    assert "1 collected" in labproof("collect", "jobs", "../download").stdout
    assert Path("submitted/ab_12/jobs/jobs-homework.ipynb").exists()


@pytest.mark.parametrize("name", ["tpu", "My Lab", "../x"])
def test_a_new_labs_name_is_checked(name):
    Path("nbgrader_config.py").touch()
    assert f"{name!r} cannot be the name" in labproof("new", name).stderr


def test_the_start_page_counts_each_exercise_once_by_its_last_result():
    fill_workspace(WORK)
    lab = WORK / "labs/setup.ipynb"
    notebook = json.loads(lab.read_text())
    results = [
        ("time_call", True),
        ("time_call", True),
        ("matmul_cost", True),
        ("matmul_cost", False),
    ]
    notebook["cells"][-1]["outputs"] = [
        {
            "output_type": "display_data",
            "data": {},
            "metadata": {"labproof_exercise": {"format": 1, "name": name, "solved": solved}},
        }
        for name, solved in results
    ]
    lab.write_text(json.dumps(notebook))
    fill_workspace(WORK)
    assert "(labs/setup.ipynb) | 60 | 1 of 3 solved |" in progress_table()


def test_a_folder_of_the_first_release_gains_our_settings_and_keeps_its_own():
    WORK.mkdir()
    Path("work/nbgrader_config.py").write_text("c = get_config()\nc.Execute.timeout = 7")
    fill_workspace(WORK)
    fill_workspace(WORK)
    config = read_config(WORK)
    assert (config.Execute.timeout, "submit" in config.ExchangeFactory) == (7, True)
    assert Path("work/nbgrader_config.py").read_text().count("import configure") == 1


def test_a_damaged_course_file_is_named_and_does_not_keep_jupyterlab_from_opening():
    Path("work/jobs").mkdir(parents=True)
    Path("work/jobs/labproof.toml").write_text("term = spring")
    (note,) = fill_workspace(WORK)
    assert "labproof.toml" in note and "labproof.toml" in progress_table()
