"""On ordinary work, the gradebook and the folders are stock nbgrader's."""

import shutil

import nbformat
import pytest
from nbgrader.apps.api import NbGraderAPI
from traitlets.config.loader import PyFileConfigLoader

from support.commands import shell, users_python_path
from support.courses import OURS, Course, answer, cell_named, check, essay

LATE = "c.LateSubmissionPlugin.penalty_method = 'zero'\n"


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """The course that `nbgrader quickstart` makes, graded by stock and by labproof."""
    root = tmp_path_factory.mktemp("quickstart")
    shell("nbgrader", "quickstart", "stock", cwd=root)
    stock, ours = (Course(root / name, "ps1", "problem1") for name in ("stock", "ours"))
    stock.nbgrader("generate_assignment")
    stock.sql("UPDATE assignment SET duedate = '2027-01-01 12:00:00.000000'")
    for student, step, hour in [
        ("right", "source", 9),
        ("blank", "release", 9),
        ("late", "source", 15),
    ]:
        shutil.copytree(stock.root / step / "ps1", stock.folder(student))
        stock.submit(student, f"2027-01-01 {hour}:00:00 UTC", "timestamp.txt")
    solved = nbformat.read(stock.root / "source/ps1/problem1.ipynb", as_version=4)
    stock.submit("half", stock.handout(squares=cell_named(solved, "squares").source))
    shutil.copytree(stock.root, ours.root)
    for course, grader in ((stock, ""), (ours, OURS)):
        course.configure(LATE, grader)
        course.autograde()
    return stock, ours


def test_the_gradebooks_are_equal(pair):
    stock, ours = pair
    assert len({tuple(sorted(map(str, cells.values()))) for cells in stock.rows().values()}) == 3
    assert stock.rows(columns="late_submission_penalty")["late"]["correct_squares"] > 0
    assert ours.whole_gradebook() == stock.whole_gradebook()


def test_the_folders_are_equal(pair):
    stock, ours = (
        {
            path.relative_to(course.root): path.stat().st_mode
            for path in course.root.glob("autograded/**/*")
        }
        for course in pair
    )
    assert ours == stock


def test_export_reads_a_course_that_stock_graded(pair):
    stock, ours = (
        {s: (r.status, r.score) for s, r in course.standings().items()} for course in pair
    )
    assert stock == ours
    assert stock["right"] == ("review", None)  # its written answers wait for a person


def test_what_stock_graded_is_not_graded_again(pair, tmp_path):
    course = Course(shutil.copytree(pair[0].root, tmp_path / "course"), "ps1")
    course.configure(LATE)
    assert "4 already graded" in course.autograde()


def test_one_notebook_can_be_regraded_and_a_grade_by_hand_is_kept(pair, tmp_path):
    course = Course(shutil.copytree(pair[1].root, tmp_path / "course"), "ps1", "problem1")
    course.configure()
    course.sql("UPDATE grade SET manual_score = 0.25, auto_score = 77")
    course.autograde("--student=right", "--notebook=problem1", "--force")
    grades = course.rows(columns="auto_score, manual_score")["right"]
    assert (grades["correct_squares"], grades["part-a"]) == ((1, 0.25), (77, 0.25))
    assert (course.folder("right", "autograded") / "problem2.ipynb").is_file()


def test_formgraders_button(tmp_path):
    course = Course.make(
        tmp_path / "course",
        [answer("code", "x = 1"), check("test", "assert x", 1), essay("why", 2)],
    )
    course.submit("ada", course.handout(code="x = 1"))
    course.submit("bob", "damaged")
    api = NbGraderAPI(
        config=PyFileConfigLoader("nbgrader_config.py", str(course.root)).load_config()
    )
    assert api.autograde("ps", "ada")["success"]
    assert api.get_submission("ps", "ada")["score"] == 1
    failed = api.autograde("ps", "bob")
    assert not failed["success"]
    assert "not a readable notebook" in failed["log"]


def test_a_courses_own_hooks_preprocessors_and_files_still_apply(tmp_path):
    config = """
c.Autograde.exclude_overwriting = {"ps": ["mine.py"]}
c.CourseDirectory.student_id_exclude = "left-out"
c.Autograde.post_convert_hook = lambda notebooks, **_: open("hooked", "w").write(notebooks[0])
c.Autograde.sanitize_preprocessors.append("nbconvert.preprocessors.RegexRemovePreprocessor")
c.RegexRemovePreprocessor.update(enabled=True, patterns=["# scratch"])
"""
    first = [
        answer("code", "open('note', 'w').write('1')"),
        check("files", "import mine, given; assert mine.x == given.x == 1", 1),
    ]
    second = [check("carried", "assert open('note').read() == '1'", 2)]
    course = Course.make(
        tmp_path / "course", first, config, {"mine.py": "x = 1", "given.py": "x = 1"}, later=second
    )
    for student, mine in (("right", 1), ("wrong", 2), ("left-out", 1)):
        notebook = course.handout(code="open('note', 'w').write('1')")
        notebook.cells.insert(0, nbformat.v4.new_code_cell("# scratch\nimport os; os._exit(1)"))
        course.submit(student, notebook)
        course.submit(student, course.handout("later"), "later.ipynb")
        course.submit(student, f"x = {mine}", "mine.py")
        course.submit(student, "x = 2", "given.py")
    course.autograde()
    assert course.rows() == {
        "right": {"files": 1, "carried": 2},
        "wrong": {"files": 0, "carried": 2},
    }
    assert (course.root / "hooked").read_text().endswith("hw.ipynb")


def test_a_file_that_a_courses_config_leaves_open_is_written_out(tmp_path):
    own = "log = open('hook.log', 'a')\ndef note(): log.write('noted')\nnote()"
    (tmp_path / "nbgrader_config.py").write_text(f"c = get_config()\n{OURS}{own}")
    listing = ("nbgrader", "db", "student", "list")
    shell(*listing, cwd=tmp_path, env={"PYTHONPATH": users_python_path()})
    assert "noted" in (tmp_path / "hook.log").read_text()
