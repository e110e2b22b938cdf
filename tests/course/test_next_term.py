"""`labproof init DIR --from OLD --term TERM`."""

import json
import os
import shutil
import sqlite3
from contextlib import chdir, closing
from datetime import datetime
from pathlib import Path

import pytest
from nbgrader.api import Gradebook

from labproof.course.authoring.build import drawn_variants
from labproof.course.create import create_course
from labproof.course.grades.rows import connect, read_assignment
from labproof.course.inbound import exchange_folder
from labproof.course.layout import Layout
from labproof.course.marking import CellKey, Item, Marking
from labproof.course.next_term.dates import Shift
from labproof.course.secret import read_secret
from labproof.settings import read_course
from support.commands import labproof
from support.courses import OURS, Course, answer, check, essay
from support.postgres import postgres
from support.released import copy_of_the_course

CELLS = [answer("code", "x = 1"), check("test", "assert x == 1", 2)]
COURSE_FILE = """\
# Ask before changing the credit.
term = "2027-spring"  # as the registrar writes it
timezone = "America/New_York"

[homework.ps]
due = 2027-03-12 17:00:00  # before the break
canvas = 424242
groups = "pairs.csv"

[canvas]
url = "https://canvas.example.edu"
course = 313131

# A tenth for each day.
[late]
per_day = 0.1
"""


def start(old, *flags, term="2028-spring", folder="new", status=0):
    result = labproof("init", folder, "--from", old, "--term", term, *flags)
    assert result.exit_code == status, result.output
    return result.output


def exported(root):
    with chdir(root):
        return json.loads(labproof("export", "--format", "json").stdout)


def contents(folder):
    """Each path under the folder, with its bytes or with where it leads."""
    return {
        path: os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


def due_in_gradebook(root, name="ps"):
    with connect(Layout.find(Path(root))) as connection:
        return read_assignment(connection, name).due


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return Course.make(tmp_path_factory.mktemp("plain") / "course", [*CELLS, essay("why", 3)])


@pytest.fixture
def old(plain, tmp_path):
    """A stock course that calls `configure`, and whose config names its own root in full."""
    course = Course(shutil.copytree(plain.root, tmp_path / "old"))
    course.configure()
    return course


def test_a_course_of_the_first_release_goes_on_with_other_students(tmp_path):
    old = copy_of_the_course(tmp_path)
    before = contents(old)
    Path("roster.csv").write_text("id\nnew1\nsolution\n")
    printed = start(old, "--roster", "roster.csv")
    assert "Fri 2027-02-05 23:59 UTC -> Fri 2028-02-04 23:59 UTC" in printed
    rows = exported("new")
    assert {(row["student"], row["status"]) for row in rows} == {
        ("new1", "missing"),
        ("solution", "missing"),
    }
    assert contents(old) == before
    maxima = [
        {row["assignment"]: row["max_score"] for row in each} for each in (rows, exported(old))
    ]
    assert maxima[0] == maxima[1]
    assert read_course(Path("new/release/softmax2/labproof.toml")).term == "2028-spring"
    assert not any(
        b"same1" in each for each in contents(Path("new")).values() if type(each) is bytes
    )


def test_students_draw_other_problems_and_other_cases():
    create_course(Path("old"), only="jobs", term="2027-spring")
    assert read_course(Path("old/labproof.toml")).term == "2027-spring"
    Path("old/.labproof/secret.toml").write_text('secret = "of the old term"\n')
    start("old")

    def drawn(root):
        handed_out = read_course(Path(root, "release/jobs/labproof.toml"))
        students = [handed_out.identity(f"s{number}") for number in range(20)]
        return [drawn_variants(Path(root, "source/jobs"), each) for each in students]

    assert drawn("new") != drawn("old")
    assert read_secret(Layout.find(Path("new"))) != "of the old term"
    assert Path("new/source/jobs/private/jobs-homework.py").is_file()


def test_a_config_that_names_the_old_places_grades_only_the_new_course(tmp_path):
    old = Course.make(tmp_path / "old", CELLS)
    old.configure(
        f"""
c.CourseDirectory.course_id = "cs1"
c.CourseDirectory.db_url = "sqlite:///{old.root}/gradebook.db"
c.CourseDirectory.feedback_directory = "{tmp_path}/pages"
c.Exchange.root = "{old.root}/swap"
c.AssignLatePenalties.plugin_class = "halving.Half"
"""
    )
    (old.root / "halving.py").write_text(
        "from nbgrader.plugins import BasePlugin\n"
        "class Half(BasePlugin):\n"
        "    def late_submission_penalty(self, student, score, seconds): return score / 2\n"
    )
    with Gradebook(f"sqlite:///{old.root}/gradebook.db") as book:
        book.update_or_create_assignment("ps", duedate="2027-02-05 12:00:00 UTC")
    old.submit("gone", old.handout(code="x = 1"))
    old.autograde()
    before = contents(old.root)

    assert "Fri 2027-02-05 12:00 UTC -> Fri 2028-02-04 12:00 UTC" in start(old.root)
    new = Course(tmp_path / "new")
    for student, day in (("prompt", "2028-02-03"), ("late", "2028-02-05")):
        new.submit(student, new.handout(code="x = 1"))
        new.submit(student, f"{day} 12:00:00 UTC", "timestamp.txt")
    new.autograde()
    assert {row["student"]: row["score"] for row in exported(new.root)} == {"late": 1, "prompt": 2}
    layout = Layout.find(new.root)
    assert exchange_folder(layout) == new.root / "exchange/cs1"
    assert layout.folder("feedback", "late", "ps") == new.folder("late", "feedback")
    assert contents(old.root) == before


@pytest.mark.parametrize(
    "config",
    [
        'c.CourseDirectory.db_url = "sqlite:///gradebook.db"',
        "import os; c.CourseDirectory.root = os.getcwd()",
    ],
)
def test_relative_places_are_the_new_courses_even_when_run_in_the_old(old, config):
    (old.root / "nbgrader_config.py").write_text(f"{OURS}{config}\n")
    before = contents(old.root)
    with chdir(old.root):
        start(".", folder="../new")
    assert contents(old.root) == before
    with closing(sqlite3.connect("new/gradebook.db")) as db:
        assert db.execute("SELECT count(*) FROM grade_cells").fetchone() == (2,)


def test_a_gradebook_on_a_database_server_is_not_shared(tmp_path):
    with postgres() as url:
        config = f"c.CourseDirectory.db_url = {url!r}\nc.CourseDirectory.course_id = 'cs1'"
        old = Course.make(tmp_path / "old", CELLS, config)
        with Gradebook(url, "cs1") as book:
            book.add_student("gone")
        Path("roster.csv").write_text("id\nada\n")
        assert "is now the file gradebook.db" in start(old.root, "--roster", "roster.csv")
        assert [row["student"] for row in exported(old.root)] == ["gone"]
    assert [row["student"] for row in exported("new")] == ["ada"]


def test_in_a_shared_exchange_each_term_has_a_folder_of_its_own(old, tmp_path):
    old.configure(f'c.CourseDirectory.course_id = "cs1"\nc.Exchange.root = "{tmp_path}/shared"')
    (tmp_path / "shared/cs1/inbound").mkdir(parents=True)
    assert "is called cs1-2028-spring there" in start(old.root)
    start("new", term="2029-spring", folder="newer")
    assert exchange_folder(Layout.find(Path("newer"))) == tmp_path / "shared/cs1-2029-spring"
    (tmp_path / "shared/cs1-2028-spring/inbound").mkdir(parents=True)
    assert "is in use already" in start(old.root, folder="again", status=2)


def test_the_course_file_keeps_its_comments_and_loses_what_was_the_terms(old):
    (old.root / "labproof.toml").write_text(COURSE_FILE)
    (old.root / "pairs.csv").write_text("group,student\nred,ada\nred,bo\n")
    with chdir(old.root):
        assert labproof("update").exit_code == 0
    assert list(old.root.glob("source/ps/*-groups.json"))
    printed = start(old.root, term="2029-spring")
    expected = (
        COURSE_FILE.replace("2027-spring", "2029-spring")
        .replace("2027-03-12", "2029-03-09")
        .replace("canvas = 424242\ngroups", "# canvas = 5678\n# groups")
        .replace("[canvas]\nurl", "# [canvas]\n# url")
        .replace("course = 313131", "# course = 1234")
    )
    assert Path("new/labproof.toml").read_text() == expected
    assert not [*Path("new").rglob("*-groups.json"), *Path("new").rglob("pairs.csv")]
    assert "each student works alone" in printed
    assert "numbers in Canvas" in printed


@pytest.mark.parametrize(
    "text",
    [
        'homework = {ps = {due = "2027/2/5 17:00:00Z", canvas = 42}}\ncanvas = {url = "https://c.example.edu", course = 31}',
        'homework.ps.due = 2027-02-05T12:00:00-05:00\nhomework.ps.canvas = 42\ncanvas.url = "https://c.example.edu"\ncanvas.course = 31',
        '\ufefftimezone = "UTC"\r\n[homework]\r\nps.canvas = 42\r\nps.due = "2027-02-05 17:00"\r\n[canvas]\r\ncourse = 31\r\nurl = "https://c.example.edu"',
    ],
    ids=["braces", "dots", "from Windows"],
)
def test_any_way_to_write_the_course_file_gives_the_same(old, text):
    (old.root / "labproof.toml").write_bytes(text.encode())
    start(old.root)
    new = read_course(Path("new/labproof.toml"))
    assert (new.term, new.canvas, new.rules_of("ps").canvas) == ("2028-spring", None, None)
    assert new.homework == {"ps": datetime(2028, 2, 4, 17)}


def test_first_due_keeps_the_local_time_across_a_change_of_the_clocks(old):
    text = 'timezone = "America/New_York"\n[homework.ps]\ndue = 2027-02-05 23:00:00\n'
    (old.root / "labproof.toml").write_text(text)
    printed = start(old.root, "--first-due", "2027-09-10", term="2027-fall")
    assert "Fri 2027-02-05 23:00 EST -> Fri 2027-09-10 23:00 EDT" in printed
    assert due_in_gradebook("new") == datetime(2027, 9, 11, 3)


@pytest.mark.parametrize(
    ("old_term", "new_term", "weeks"),
    [
        ("2027-spring", "Spring 2030", 156),
        ("2026-27", "2027-28", 52),
        ("default", "S28", 52),
        ("2027-spring", "2027-fall", 52),
    ],
)
def test_dates_move_52_weeks_for_each_year(old_term, new_term, weeks):
    assert Shift.between_terms(old_term, new_term, "").days == 7 * weeks


def test_the_instructors_files_go_along_and_the_rest_is_named(old, tmp_path):
    wanted = [
        "helper.py",
        "plugins/late.py",
        "sites/ours.toml",
        "source/ps/private/key.py",
        "data/a.txt",
    ]
    for name in [*wanted, "grades.csv", "downloads/ada.py"]:
        (old.root / name).parent.mkdir(exist_ok=True)
        (old.root / name).write_text("")
    old.configure('import sys; sys.path.append("plugins")\nc.ExportPlugin.to = "grades.csv"')
    (old.root / "source/ps/a.txt").symlink_to(old.root / "data/a.txt")
    # As copying a course to a memory stick leaves it.
    for folder in (old.root, old.root / "source/ps"):
        (folder / "labproof.toml").write_text('term = "2027-spring"\n')
    old.root.chmod(0o700)
    assert "take along what you need: downloads, grades.csv." in start(old.root)
    new = tmp_path / "new"
    assert [name for name in wanted if not (new / name).is_file()] == []
    assert (new / "source/ps/a.txt").resolve() == new / "data/a.txt"
    assert read_course(new / "release/ps/labproof.toml").term == "2028-spring"
    assert new.stat().st_mode & 0o077 == 0


def test_homework_that_is_a_link_is_copied_so_that_the_old_one_stays(old, tmp_path):
    shared = Path(shutil.move(old.root / "source/ps", tmp_path / "shared"))
    (old.root / "source/ps").symlink_to(shared)
    before = contents(shared)
    start(old.root)
    assert contents(shared) == before
    assert Path("new/release/ps/hw.ipynb").is_file()


def test_a_rubric_made_on_the_page_goes_along(old):
    question, item = CellKey("hw", "why"), Item.new("Names the cause", 2)
    with Marking(Layout.find(old.root), "ps") as marking:
        marking.change_rubric(question, (item,), "ta")
    start(old.root)
    with Marking(Layout.find(Path("new")), "ps") as marking:
        assert marking.rubric(question).items == (item,)


def test_a_course_whose_term_was_edited_goes_by_the_term_of_its_grades(tmp_path):
    old = copy_of_the_course(tmp_path)
    course_file = old / "labproof.toml"
    text = course_file.read_text().replace('"default"', '"2028-spring"')
    course_file.write_text(text[: text.index("[homework.jobs]")] + "[homework.innet]\n")
    with chdir(old):
        assert "labproof init" in labproof("export").stderr
    assert "is the old course's term too" in start(old, term="default", status=2)
    assert 'put `term = "default"` back' in start(old)
    assert due_in_gradebook("new", "innet") == datetime(2028, 2, 4, 23, 59)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("new --from old", "add --term"),
        ("new --from old --term Default", "is the old course's term too"),
        ("new --from old --term=--", "such as 2028-spring"),
        ("old/next --from old --term 2028", "is inside the old course"),
        ("old --from old --term 2028", "is inside the old course"),
        (". --from old --term 2028", "already holds other things"),
        ("new --from old/source --term 2028", "so it is no course"),
        ("new --term 2028 --first-due 2028-01-01", "add --from OLD"),
        ("new --from old --term 2028 --first-due 2028-01-01", "no due dates to move"),
    ],
)
def test_a_slip_is_named_and_makes_nothing(old, tmp_path, arguments, cause):
    before = contents(tmp_path)
    result = labproof("init", *arguments.split())
    assert result.exit_code == 2
    assert cause in result.stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize("folder", ["terms/new", "prepared"])
def test_a_failure_half_way_leaves_all_as_it_was(old, tmp_path, folder):
    (old.root / "source/ps/hw.ipynb").write_text("{")
    Path("prepared").mkdir()
    Path("prepared/roster.csv").write_text("id\nada\n")
    before = contents(tmp_path)
    assert "Nothing was made" in start(old.root, folder=folder, status=2)
    assert contents(tmp_path) == before


def test_a_config_that_cannot_be_led_away_from_the_old_course_is_refused(old):
    structure = f"{old.root}/{{nbgrader_step}}/{{student_id}}/{{assignment_id}}"
    old.configure(f"c.CourseDirectory.directory_structure = {structure!r}")
    assert "would still use the old course's" in start(old.root, status=2)
    assert not Path("new").exists()


def test_a_folder_that_the_config_names_brings_no_table_and_no_backup_along(old):
    for name in ("rosters/class.csv", "backups/notes.txt", "tools/page.j2", "tools/marks.db"):
        (old.root / name).parent.mkdir(exist_ok=True)
        (old.root / name).write_text("ab12")
    old.configure("NAMES = ['rosters/class.csv', 'tools']\nc.CourseDirectory.ignore = ['backups']")
    printed = start(old.root)
    copied = [path.as_posix() for path, held in contents(Path("new")).items() if held == b"ab12"]
    assert copied == ["new/tools/page.j2"]
    assert "without tables, archives and logs: tools." in printed


def test_no_setting_still_writes_to_a_file_of_the_old_course(old):
    old.configure(f"c.ExportPlugin.to = {str(old.root / 'grades.csv')!r}")
    start(old.root)
    assert Layout.find(Path("new")).config.ExportPlugin.to == str(Path("new/grades.csv").resolve())
