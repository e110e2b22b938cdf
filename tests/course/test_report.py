"""What `Marks` leaves in a graded notebook, and the report that is made from it."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from nbgrader.utils import determine_grade

from labproof.course.layout import Layout
from labproof.course.records import GRADERS_RUN
from labproof.course.report.summary import summarise_course
from labproof.lesson.marks import Marks
from labproof.settings import find_course
from support.commands import labproof
from support.courses import Course, answer, cell_named, check
from support.released import copy_of_the_course

# It prints a line that looks like a lost part, which the report must not believe.
PARTS = """from labproof.lesson import Marks
marks = Marks(3)
print("0/1 only printed")
with marks.part(1, "x is set", "set it"):
    assert x
with marks.part(2, "x is <two>", "count again"):
    assert x == 2
marks.score"""


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    cells = [answer("code", "x = 2"), check("parts", PARTS, 3), check("plain", "assert x == 2", 1)]
    course = Course.make(tmp_path_factory.mktemp("report") / "course", cells)
    for student, code in {"ada": "x = 2", "bob": "x = 1", "cy": "x = 0"}.items():
        course.submit(student, course.handout(code=code))
    course.autograde()
    return course


def report_on(root, monkeypatch):
    """Return the page, and what the command wrote on stderr."""
    out = Path("report.html").absolute()
    monkeypatch.chdir(root)
    result = labproof("report", "--out", out)
    assert result.exit_code == 0, result.output
    return BeautifulSoup(out.read_text(), "html.parser"), result.stderr


def table(page, caption):
    """Return the words of each row."""
    (found,) = (each for each in page.find_all("caption") if each.text.startswith(caption))
    rows = found.parent.tbody.find_all("tr")
    return [[cell.text for cell in row.find_all(["th", "td"])] for row in rows]


def test_stock_nbgrader_scores_a_cell_of_parts_from_plain_text(course):
    cell = cell_named(course.autograded("bob"), "parts")
    assert [output.output_type for output in cell.outputs] == ["stream", "execute_result"]
    assert cell.outputs[-1].data == {"text/plain": "1.0"}
    assert determine_grade(cell) == (1, 3)


def test_a_score_can_be_assigned():
    marks = Marks(4)
    marks.score -= 1
    with marks.part(2, "a part", "try again"):
        raise ValueError
    assert repr(marks.score) == "1.0"


def test_a_package_that_the_grader_lacks_costs_no_points(monkeypatch):
    monkeypatch.setitem(sys.modules, "gguf", None)
    marks = Marks(4)
    with pytest.raises(ModuleNotFoundError), marks.part(1, "needs the kit", "nothing"):
        import gguf  # noqa: F401
    assert marks.score == 4
    with marks.part(1, "a mistyped import", "correct it"):
        import nummpy  # noqa: F401
    assert marks.score == 3


@pytest.mark.parametrize("has_matplotlib", [True, False])
def test_the_numbers_are_in_tables(course, monkeypatch, has_matplotlib):
    if not has_matplotlib:
        monkeypatch.setitem(sys.modules, "matplotlib", None)
    page, _ = report_on(course.root, monkeypatch)
    assert table(page, "Scores") == [["4", "1"], ["1", "1"], ["0", "1"]]
    assert dict(table(page, "Checks most often failed")) == {
        "parts: x is <two>": "2",
        "parts: x is set": "1",
        "plain": "2",
    }


def test_with_matplotlib_there_are_figures_and_no_note(course, monkeypatch):
    page, note = report_on(course.root, monkeypatch)
    titles = [picture["alt"] for picture in page.find_all("img")]
    assert titles == ["Scores, after late penalties", "Checks most often failed"]
    assert note == ""


def test_without_matplotlib_one_line_says_what_adds_the_figures(course, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    page, note = report_on(course.root, monkeypatch)
    assert page.find("img") is None
    (line,) = note.splitlines()
    assert "pip install 'matplotlib" in line
    assert line in page.text


def test_a_damaged_notebook_leaves_the_cells_name(course, tmp_path, monkeypatch):
    copy = Course(shutil.copytree(course.root, tmp_path / "copy"))
    copy.configure()
    (copy.folder("cy", "autograded") / "hw.ipynb").write_text('{"cells": [3]}')
    page, _ = report_on(copy.root, monkeypatch)
    assert dict(table(page, "Checks most often failed"))["parts"] == "1"


@pytest.mark.parametrize(
    ("added_to_the_lab", "label"),
    [
        ("LAB = Lab('softmax2', draw, recompute, speed=Speed('runs', 'runs made'))", "runs made"),
        ("raise ValueError", "time for one call (ms)"),
        ("import nummpy", "time for one call (ms)"),
    ],
)
def test_an_own_lab_says_which_figure_is_its_speed_if_it_loads(tmp_path, added_to_the_lab, label):
    root = copy_of_the_course(tmp_path)
    with (root / "source/softmax2/softmax2_lab.py").open("a") as lab:
        lab.write(f"from labproof.lesson import Speed\n{added_to_the_lab}\n")
    summaries = summarise_course(Layout.find(root), find_course(root))
    (own,) = (summary for summary in summaries if summary.name == "softmax2")
    assert [speeds.label for speeds in own.speeds] == [label]


def test_the_timings_of_a_proof_that_the_grader_printed_are_not_the_classs(tmp_path):
    root = copy_of_the_course(tmp_path)

    def speeds():
        summaries = summarise_course(Layout.find(root), find_course(root))
        return next(each.speeds for each in summaries if each.name == "minilm")

    assert speeds()
    record = root / ".labproof/records/minilm/solution.json"
    record.write_text(record.read_text().replace('"proof.txt"', json.dumps(GRADERS_RUN)))
    assert speeds() == []
