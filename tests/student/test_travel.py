"""A released notebook, alone in an empty folder (S2)."""

import ast
import json
import shutil
import sys
import sysconfig
import zipfile
from pathlib import Path

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jupyter_client.manager import KernelManager

from labproof import kit
from labproof.course.travel.cells import add_travel_cells, luggage_in, without_travel_code
from labproof.course.travel.luggage import MAX_FILE_BYTES, Label, Luggage
from labproof.errors import LabproofError
from labproof.lesson import drawn_task, whoami
from labproof.settings import Course
from labproof.student.first_cell import set_up
from support.commands import shell
from support.courses import Course as CourseFolder
from support.courses import answer as answer_cell
from support.homework import variants_of
from support.installs import Environment
from support.proofs import setup_proof
from support.small_homework import COURSE, COURSE_FILE, make_course, update


def run_first_cell(notebook):
    exec(notebook.cells[0].source, {})


def an_id_with_another_task_in_the_default_course(course):
    elsewhere = CourseFolder(Path("elsewhere").absolute(), "scale")
    shutil.copytree(course.root / "source", elsewhere.root / "source")
    ids = (f"s{number}" for number in range(100))
    return next(each for each in ids if variants_of(course, each) != variants_of(elsewhere, each))


@pytest.mark.parametrize("nearby", ["", 'course = "chips"\nterm = "last year"'])
def test_s2_it_draws_the_courses_problem_whatever_lies_near_it(course, nearby, monkeypatch):
    student = an_id_with_another_task_in_the_default_course(course)
    Path("downloads").mkdir()
    monkeypatch.chdir("downloads")
    if nearby:
        Path("labproof.toml").write_text(nearby)
    run_first_cell(course.handout())
    assert drawn_task("scale", "factor", student) == variants_of(course, student)["factor"]
    assert Path("given.py").read_text() == "EXAMPLE = 7\n"


def test_s2_if_it_cannot_tell_the_course_it_says_so(course):
    shutil.copy(course.root / "release/scale/scale-tasks.json", ".")
    with pytest.raises(LabproofError, match="cannot tell its course"):
        drawn_task("scale", "factor", "ab12")


def test_a_released_lab_carries_the_course_too(course):
    run_first_cell(nbformat.read(course.root / "release/labproof-labs/minilm.ipynb", as_version=4))
    assert (whoami().course, whoami().term) == ("chips", "spring")
    assert list(Path().iterdir()) == []


def test_it_carries_no_solution_hidden_test_or_private_file(course):
    luggage = luggage_in(cell.source for cell in course.handout().cells)
    assert sorted(luggage.files) == ["given.py", "labproof.toml", "scale-tasks.json"]
    assert "scale(given.EXAMPLE)" in luggage.handout
    assert "scale(11)" not in luggage.handout and "int(factor) * x" not in luggage.handout


def test_any_other_notebook_goes_out_as_stock_nbgrader_makes_it():
    course = CourseFolder.make(Path("plain").absolute(), [answer_cell("a", "x = 1")])
    assert len(course.handout().cells) == 1


def test_a_file_too_large_to_carry_is_asked_for():
    Path("big.bin").write_bytes(bytes(MAX_FILE_BYTES + 1))
    text = Luggage.of_folder(Label(), Path(), ["big.bin"], "").as_text()
    set_up(text)
    Path("big.bin").unlink()
    with pytest.raises(LabproofError, match=r"also needs big\.bin"):
        set_up(text)


@pytest.mark.parametrize("name", ["../x", "/x", "a/../../x", "C:\\x", "..\\x"])
def test_no_file_is_unpacked_outside_the_folder(name):
    with pytest.raises(LabproofError, match="outside the homework"):
        Luggage.from_text(Luggage(Label(), {name: b""}).as_text())


def kinds_of_node(code):
    return [type(node) for node in ast.walk(ast.parse(code))]


@given(st.text(min_size=1), st.text(), st.binary())
def test_any_course_and_file_survive_and_what_a_student_adds_stays(name, typed, content):
    luggage = Luggage(Label(homework="h"), {"a/b.bin": content})
    notebook = {"cells": [], "nbformat_minor": 5}
    add_travel_cells(notebook, luggage, Course(name=name, install=name))
    first, last = notebook["cells"]
    # The name stays a comment and the source a text: they add nothing to what the cell does.
    plain = {"cells": [], "nbformat_minor": 5}
    add_travel_cells(plain, luggage, Course(install="source"))
    assert kinds_of_node(first["source"]) == kinds_of_node(plain["cells"][0]["source"])
    assert luggage_in([first["source"]]) == luggage
    last["source"] += f"\nmine = {typed!r}"
    assert [cell["source"] for cell in without_travel_code([first, last])] == [
        f"\nmine = {typed!r}"
    ]


@given(st.integers(0, 400), st.text(max_size=3))
def test_a_damaged_first_cell_gives_a_message_or_the_same_files(at, typed):
    luggage = Luggage(Label(homework="h"), {"a.py": b"x = 1"})
    text = luggage.as_text()
    try:
        assert set(Luggage.from_text(text[:at] + typed + text[at + 1 :]).files.values()) <= {
            b"x = 1"
        }
    except LabproofError as error:
        assert "damaged" in str(error)


def like_colab(folder):
    """Return a Python with an old torch, and all else but labproof and one small package.

    That torch is only its record, since no more of it is looked at. So is Colab's own module: it
    has the two calls that the last cell makes.
    """
    shell(sys.executable, "-m", "venv", "--without-pip", folder)
    environment = Environment(folder)
    for path in Path(sysconfig.get_path("purelib")).iterdir():
        name = path.name.lower()
        if "labproof" not in name and not name.startswith(("tomlkit", "torch", "google")):
            (environment.packages / path.name).symlink_to(path)
    torch = environment.packages / "torch-2.9.0+cu126.dist-info"
    torch.mkdir()
    (torch / "METADATA").write_text("Metadata-Version: 2.1\nName: torch\nVersion: 2.9.0+cu126\n")
    colab = environment.packages / "google/colab"
    colab.mkdir(parents=True)
    (colab / "_message.py").write_text(
        "import json\ndef blocking_request(kind, timeout_sec):\n"
        "    return {'get_ipynb': {'ipynb': json.load(open('../in-the-browser.ipynb'))}}[kind]"
    )
    (colab / "files.py").write_text("import shutil\ndef download(path): shutil.copy(path, '..')")
    return environment


def run_all(python, notebook, folder, typed):
    """Run each cell as a page does, typing `typed` when asked, and return all that is printed."""
    manager = KernelManager()
    manager.kernel_spec.argv = [str(python), "-m", "ipykernel", "-f", "{connection_file}"]
    manager.start_kernel(cwd=str(folder))
    client = manager.blocking_client()
    printed = []

    def keep(message):
        content = message["content"]
        printed.append(content.get("text") or content.get("evalue", ""))

    try:
        client.start_channels()
        client.wait_for_ready(timeout=120)
        code = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
        for source in ["import google.colab", *code]:
            reply = client.execute_interactive(
                source, allow_stdin=True, stdin_hook=lambda _: client.input(typed), output_hook=keep
            )
            if reply["content"]["status"] != "ok":
                break
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    return "".join(printed)


def test_with_nothing_installed_it_installs_keeps_torch_and_gives_the_file_to_hand_in(tmp_path):
    colab = like_colab(tmp_path / "python")
    course = make_course(tmp_path / "course")
    Path("content").mkdir()
    assert "%pip install --no-deps" in run_all(colab.python, course.handout(), "content", "ab12")

    shell(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", "wheels", kit.ROOT)
    (wheel,) = tmp_path.glob("wheels/*.whl")
    update(course, f"{COURSE_FILE}install = {json.dumps(str(wheel))}")
    factor = variants_of(course, "ab12")["factor"]
    answers = {
        "scale": f"def scale(x):\n    return {factor} * x",
        "labproof-setup": setup_proof("ab12", **COURSE),
    }
    notebook = course.handout(**answers)
    nbformat.write(notebook, "in-the-browser.ipynb")
    printed = run_all(colab.python, notebook, "content", "ab12")
    assert "Installing tomlkit." in printed
    assert "7 of 7 points that can be checked here" in printed, printed
    assert [path.name for path in colab.packages.glob("torch*")] == ["torch-2.9.0+cu126.dist-info"]

    with zipfile.ZipFile("ab12_scale.zip") as archive:
        archive.extractall(course.root / "submitted/ab12")
    course.autograde()
    assert course.standings()["ab12"].score == 12
