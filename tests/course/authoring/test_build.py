"""`labproof new --homework` and `labproof update`."""

import json
import shutil
import zipfile
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_output

from labproof.autograde.grading.homework import load_templates
from labproof.course.gradebook import open_gradebook
from labproof.course.layout import Layout
from labproof.settings import find_course
from labproof.student.workspace import fill_workspace
from support.authoring import NAME, edit, new_homework, notebook_of, source_of, text_of, update
from support.commands import labproof
from support.courses import Course, answer, cell_named
from support.proofs import stored


@pytest.fixture
def course(tmp_path):
    course = new_homework(tmp_path)
    update()
    return course


def released(course):
    folder = course.root / "release" / course.assignment
    return {str(path.relative_to(folder)): path for path in folder.rglob("*") if path.is_file()}


def test_the_handout_has_its_data_and_nothing_private(course):
    files = released(course)
    assert sorted(files) == [f"{NAME}-homework.ipynb", f"{NAME}-tasks.json", "latencies.txt"]
    handout = notebook_of(course, "release").read_text()
    secrets = ["np.median", "some_latencies", "trimmed mean", "gives both numbers"]
    assert [each for each in secrets if each in handout] == []


def test_an_edit_of_the_text_reaches_the_handout(course):
    edit(text_of(course), "One number for many runs", "One figure")
    assert "Run `labproof update`" in course.nbgrader("generate_assignment", "--force").stderr
    update()
    assert "One figure" in notebook_of(course, "release").read_text()


def save_in_jupyterlab(course, change):
    notebook = nbformat.read(notebook_of(course), as_version=4)
    cell_named(notebook, "load").outputs = [new_output("stream", text="ran")]
    cell_named(notebook, "load").metadata.nbgrader.task = False
    notebook.cells.append(new_code_cell(""))
    notebook.cells[0].source += change
    nbformat.write(notebook, notebook_of(course))


def test_a_notebook_that_was_only_run_is_built_anew(course):
    save_in_jupyterlab(course, change="")
    edit(text_of(course), "One number for many runs", "One figure")
    update()
    assert "One figure" in notebook_of(course, "release").read_text()


def test_a_notebook_that_was_edited_is_kept_and_used(course):
    save_in_jupyterlab(course, change=" By hand.")
    assert "its notebook was edited" in update()
    assert "By hand." in notebook_of(course, "release").read_text()


def test_edits_to_both_are_refused_and_neither_is_lost(course):
    save_in_jupyterlab(course, change=" By hand.")
    edit(text_of(course), "One number for many runs", "One figure")
    assert "have been edited" in labproof("update").stderr
    assert "By hand." in notebook_of(course).read_text()
    notebook_of(course).unlink()
    update()
    assert "One figure" in notebook_of(course, "release").read_text()


def test_a_mistake_names_the_file_and_keeps_the_handout(course):
    before = notebook_of(course, "release").read_text()
    edit(text_of(course), " points=8", "")
    assert f"Correct {text_of(course)}" in labproof("update").stderr
    assert notebook_of(course, "release").read_text() == before


def test_variants_cannot_change_once_work_is_handed_in(course):
    edit(text_of(course), '"median"', '"middle"')
    assert "needs it again" in update()
    course.submit("ab12", course.handout())
    edit(text_of(course), '"middle"', '"mid"')
    assert "must keep its variants" in labproof("update").stderr
    assert (
        "middle"
        in json.loads(released(course)[f"{NAME}-tasks.json"].read_text())["tasks"]["summary"]
    )


MARKED = "def f():\n    ### BEGIN SOLUTION\n    return 1\n    ### END SOLUTION\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("copy.py", MARKED.encode()),
        ("deep/er/notes.txt", MARKED.lower().encode()),
        ("deep/private/kept.py", MARKED.encode()),
        ("windows.py", MARKED.replace("\n", "\r\n").encode("utf-16")),
        ("wrong-answers.py", b'# %% wrong="slip" cell="summarise"\n'),
        ("tests.py", b"### BEGIN HIDDEN TESTS\n"),
        ("old.ipynb.bak", json.dumps({"source": MARKED}).encode()),
        ("large.csv", b"1" * (2**22 - 5) + b"BEGIN SOLUTION"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_with_a_marker_is_not_released(course, name, content):
    before = set(released(course))
    path = source_of(course) / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    result = labproof("update")
    assert result.exit_code == 2
    assert f"{name} holds the marker" in result.stderr
    assert set(released(course)) == before


def test_nbgraders_own_command_keeps_both_back(course):
    course.nbgrader("generate_assignment", "--force")
    assert len(released(course)) == 3
    shutil.copy(text_of(course), source_of(course))
    log = course.nbgrader("generate_assignment", "--force", status=1).stderr
    assert "holds the marker" in log
    assert "Traceback" not in log
    assert len(released(course)) == 3


def test_stock_nbgrader_would_release_it(tmp_path):
    course = Course.make(tmp_path, [answer("code", "x = 1")], files={"copy.py": MARKED}, grader="")
    assert "copy.py" in released(course)


def test_a_mistyped_marker_in_the_notebook_is_refused(course):
    edit(notebook_of(course), "### BEGIN HIDDEN TESTS", "### Begin hidden tests")
    assert "Write it as ### BEGIN HIDDEN TESTS" in labproof("update").stderr


def test_the_usual_marker_is_refused_in_a_course_that_has_its_own(course):
    course.configure("c.ClearHiddenTests.begin_test_delimeter = 'SECRET FROM HERE'")
    assert "Write it as ### SECRET FROM HERE" in labproof("update").stderr


def test_a_copied_folder_says_what_to_rename_and_delete(course):
    copy = shutil.copytree(source_of(course), Path("source/next-year"))
    Path("labproof.toml").write_text("[homework.next-year]")
    assert "Rename it next-year-homework.py" in labproof("update").stderr
    (copy / "private" / text_of(course).name).rename(copy / "private/next-year-homework.py")
    assert f"{NAME}-homework.ipynb is a copy of a built notebook" in labproof("update").stderr
    (copy / notebook_of(course).name).unlink()
    assert "next-year: no due date" in update()


@pytest.mark.parametrize(
    "listed", ["[homework.jobs]\n[credit]", "homework = { jobs = {} }", "homework.jobs = {}"]
)
def test_it_is_added_to_the_course_file_however_that_lists_homework(course, listed):
    Path("labproof.toml").write_text(listed)
    assert labproof("new", "another", "--homework").exit_code == 0
    assert list(find_course(course.root).homework) == ["jobs", "another"]


@pytest.mark.parametrize("name", ["KV cache", "../up", "9lives", "a--b", "tpu", "connect", NAME])
def test_a_name_that_cannot_be_is_refused(course, name):
    assert labproof("new", name, "--homework").exit_code == 2
    assert [path.name for path in Path("source").iterdir()] == [NAME]


def test_a_private_folder_that_would_not_work_is_refused(course):
    renamed = (source_of(course) / "private").rename(source_of(course) / "Private")
    assert "Rename it private" in labproof("update").stderr
    (source_of(course) / "private").symlink_to(renamed.rename(course.root / "elsewhere"))
    for command in (["update"], ["try", NAME]):
        assert "is a link" in labproof(*command).stderr


def test_an_id_that_the_author_left_in_is_refused(course):
    edit(text_of(course), 'student = ""', 'student = "ab12"')
    assert "all would be graded as that id" in labproof("update").stderr


def test_without_its_handout_the_grader_still_knows_what_students_got(course):
    shutil.rmtree("release")
    layout = Layout.find(course.root)
    with open_gradebook(layout) as book:
        (template,) = load_templates(book.find_assignment(NAME), layout)
    assert "gives both numbers" in template.cells["question"].source
    assert "gives both numbers" not in template.cells["question"].released


def test_packing_judges_the_proof_of_a_lab_of_the_kit(course, monkeypatch):
    edit(text_of(course), 'written="explanation"', 'proof="connect"')
    update()
    monkeypatch.chdir("release")
    assert labproof("pack", NAME, "--student", "solution").exit_code == 1
    Path(NAME, "proof.txt").write_text(stored("connect"))
    assert "verified" in labproof("pack", NAME, "--student", "solution").stdout


def test_a_source_that_is_gone_is_named(course):
    shutil.rmtree(source_of(course))
    assert "is gone. Put it back" in labproof("update").stderr


def test_a_course_that_would_release_private_files_is_told_what_to_add(tmp_path):
    Course.make(tmp_path, [answer("code", "x = 1")], grader="")
    assert "configure(c)" in labproof("new", NAME, "--homework").stderr
    assert not Path("source", NAME).exists()


def test_a_student_sees_it_on_the_start_page_and_packs_it(course, tmp_path_factory, monkeypatch):
    work = tmp_path_factory.mktemp("work")
    shutil.copytree(course.root / "release" / NAME, work / NAME)
    (work / NAME / "labproof.toml").write_text(f"[homework.{NAME}]")
    monkeypatch.chdir(work)
    fill_workspace(work)
    assert f"{NAME}-homework.ipynb) |  | 0 of 1 answered" in Path("start.ipynb").read_text()
    assert labproof("pack", NAME, "--student", "ab12").exit_code == 0
    assert f"{NAME}/{NAME}-homework.ipynb" in zipfile.ZipFile(f"ab12_{NAME}.zip").namelist()
