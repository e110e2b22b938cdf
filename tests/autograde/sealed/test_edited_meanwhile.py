"""An instructor who edits the course during a run changes no student's result for good."""

from support.courses import Course, answer, check
from support.sealed import SEALED, hidden

RIGHT = "def double(x): return 2 * x"
# The hook runs after the trial, before each student's files are copied.
EDIT = """
from pathlib import Path
def edit(notebooks, **_):
    if Path(notebooks[0]).parts[-3] == "bo":
        Path({name!r}).write_text({text!r})
c.Autograde.pre_convert_hook = edit
"""


def course_that_reads(tmp_path, reads, edited, text):
    cells = [answer("code", RIGHT), check("test", hidden(f"{reads}\nassert double(21) == 42"), 4)]
    config = SEALED + EDIT.format(name=edited, text=text)
    course = Course.make(tmp_path / "course", cells, config, files={"data.txt": "1"})
    (course.root / "labproof.toml").write_text('timezone = "UTC"\n')
    (course.root / "source/ps/labproof.toml").symlink_to(course.root / "labproof.toml")
    for student in ("ann", "bo"):
        course.submit(student, course.handout(code=RIGHT))
    return course


def results(course):
    return {student: (row.status, row.score) for student, row in course.standings().items()}


def test_an_edit_of_the_course_file_is_not_taken_for_the_students_doing(tmp_path):
    reads = "from labproof.lesson import whoami\nwhoami()"
    course = course_that_reads(tmp_path, reads, "labproof.toml", 'timezone = "Asia/Tokyo"\n')
    course.autograde()
    assert "Tokyo" in (course.root / "labproof.toml").read_text()
    assert results(course) == {"ann": ("graded", 4), "bo": ("graded", 4)}


def test_after_an_edit_of_the_homeworks_data_the_next_run_grades_again(tmp_path):
    course = course_that_reads(tmp_path, "open('data.txt').read()", "source/ps/data.txt", "2")
    course.autograde()
    assert results(course) == {"ann": ("ungraded", None), "bo": ("ungraded", None)}
    course.autograde()
    assert results(course) == {"ann": ("graded", 4), "bo": ("graded", 4)}
