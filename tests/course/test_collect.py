import os
import shutil
import sys
import zipfile
from datetime import datetime
from pathlib import Path

import pytest
from nbgrader.utils import parse_utc

from labproof.course.hand_in_times import is_upper_bound
from labproof.course.layout import Layout, stamp_in
from support.archives import zipped
from support.commands import labproof, shell
from support.courses import Course, answer

ROSTER = """id,first_name,last_name,lms_user_id
007,Martin,"King, Jr.",4101
an,An,Nguyễn,
an_b,Bea,Olsen,
jo1,Jo,Smith,4103
jo2,Jo,Smith,4104
"""


@pytest.fixture(scope="module")
def empty_course(tmp_path_factory):
    course = Course.make(tmp_path_factory.mktemp("collect"), [answer("code", "x = 1")])
    course.sql("UPDATE assignment SET duedate = '2027-01-29 00:00:00.000000'")
    return course.root


@pytest.fixture
def course(empty_course, tmp_path):
    course = Course(shutil.copytree(empty_course, tmp_path, dirs_exist_ok=True))
    course.configure()
    Path("roster.csv").write_text(ROSTER)
    return course


def collect(files, status=0, times=None, **options):
    Path("download.zip").write_bytes(zipped(files, **options))
    flags = ["--roster", "roster.csv", "--timezone", "America/Chicago"]
    if times is not None:
        Path("times.csv").write_text(times)
        flags += ["--times", "times.csv"]
    result = labproof("collect", "ps", "download.zip", *flags)
    assert result.exit_code == status, result.output
    return result.output


def tree(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def submitted():
    """Return the text of each collected file, leaving out receipts and archives."""
    return {
        name: data.decode()
        for name, data in tree("submitted").items()
        if not name.endswith(("secret.txt", "stamp.txt", ".zip"))
    }


def stamp(student):
    return Path(f"submitted/{student}/ps/timestamp.txt").read_text()[:16]


def is_unknown(student):
    return is_upper_bound(Layout.find(Path.cwd()), student, "ps")


def test_canvas(course):
    printed = collect(
        {
            "kingjrmartin_4101_901_hw.ipynb": "first",
            "kingjrmartin_4101_905_hw-1.ipynb": "second",
            "nguyenan_LATE_4102_902_run log.txt": "log",
            "smithjo_4104_903_timestamp.txt": "2020-01-01",
            "smithjo_9999_904_hw.ipynb": "a third Jo Smith",
        }
    )
    assert submitted() == {"007/ps/hw-1.ipynb": "second", "an/ps/run log.txt": "log"}
    assert stamp("007") == "2027-01-29 00:00"  # on time by Canvas's word, so at the due date
    assert stamp("jo2") == "2027-01-29 00:00"  # and not by the timestamp.txt that they sent
    assert stamp("an") == "2027-01-30 18:00"
    assert "007: a file of an earlier attempt was set aside" in printed
    assert "unknown for an:" in printed
    assert "Not matched: smithjo_9999_904_hw.ipynb" in printed
    assert set(tree(".labproof/set-aside").values()) == {b"first", b"a third Jo Smith"}


def test_moodle(course):
    printed = collect(
        {
            "An Nguye\u0302\u0303n_55_assignsubmission_file_/hw.ipynb": "a",
            "Martin King, Jr._56_assignsubmission_onlinetext/onlinetext.html": "b",
            "Bea Olsen_57_assignsubmission_file_shot.png": "c",
            "Jo Smith_58_assignsubmission_file_/hw.ipynb": "d",
        }
    )
    assert submitted() == {
        "an/ps/hw.ipynb": "a",
        "007/ps/onlinetext.html": "b",
        "an_b/ps/shot.png": "c",
    }
    assert "fits several students: jo1, jo2" in printed
    assert "unknown for 007, an, an_b:" in printed


def test_blackboard_keeps_the_latest_attempt_whatever_the_order(course):
    old = "Home_work 1_an_b_attempt_2027-01-20-23-59-00"
    new = "Home_work 1_an_b_attempt_2027-01-21-23-59-00"
    collect({f"{new}_hw.ipynb": "new", f"{new}.txt": "receipt", f"{old}_hw.ipynb": "old"})
    assert "kept the later attempt" in collect({f"{old}_hw.ipynb": "old"})
    assert submitted() == {"an_b/ps/hw.ipynb": "new", "an_b/ps/blackboard-receipt.txt": "receipt"}
    assert stamp("an_b") == "2027-01-22 05:59"
    assert b"old" in tree(".labproof/set-aside").values()


def test_a_plain_folder(course):
    files = {
        "class/007/ps/logs/a.log": "a",
        "AN.txt": "b",
        "jo2_2027_01_30.txt": "f",
        "hw1_an_b.log": "c",
        "7.txt": "d",
        "jo1 and jo2.txt": "e",
    }
    for name, text in files.items():
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        Path("in", name).write_text(text)
    assert "2 files not matched" in labproof("collect", "ps", "in", "--roster", "roster.csv").output
    assert submitted() == {
        "007/ps/logs/a.log": "a",
        "an/ps/AN.txt": "b",
        "jo2/ps/jo2_2027_01_30.txt": "f",
        "an_b/ps/hw1_an_b.log": "c",
    }


def test_repeating_changes_nothing_and_a_new_version_replaces_without_loss(course):
    files = {"kingjrmartin_4101_901_hw.ipynb": "first"}
    collect(files)
    before = tree("submitted")
    assert "0 collected, 1 unchanged" in collect(files, date=(2027, 2, 9, 0, 0, 0))
    assert tree("submitted") == before
    assert "007: what was in submitted/ was set aside" in collect(
        {"kingjrmartin_4101_902_hw.ipynb": "second"}
    )
    assert submitted() == {"007/ps/hw.ipynb": "second"}
    assert b"first" in tree(".labproof/set-aside").values()


def test_a_zipped_notebook_is_unpacked_unless_its_archive_is_unsafe(course):
    printed = collect(
        {"an/work.zip": zipped({"ps/hw.ipynb": "a"}), "007/work.zip": zipped({"../hw.ipynb": "b"})}
    )
    assert submitted() == {"an/ps/hw.ipynb": "a"}
    assert "007: work.zip was left packed" in printed


def test_a_download_that_escapes_is_refused_whole(course):
    assert "'../an/x' leads out" in collect({"an/hw.ipynb": "a", "../an/x": "b"}, status=2)
    assert not Path("submitted").exists()
    collect({"an/hw.ipynb": "a"})
    assert submitted() == {"an/ps/hw.ipynb": "a"}


def test_a_numbered_notebook_with_other_cells_is_no_later_version(course):
    homework = '{"grade_id": "code"}'
    collect(
        {"kingjrmartin_4101_901_hw.ipynb": homework, "kingjrmartin_4101_902_hw-2.ipynb": "notes"}
    )
    assert submitted() == {"007/ps/hw.ipynb": homework, "007/ps/hw-2.ipynb": "notes"}


def test_names_that_are_too_long_or_taken_lose_no_file(course):
    long = "作" * 100
    files = {
        f"an/{long}1.txt": "1",
        f"an/{long}2.txt": "2",
        f"an/{long}/inside.txt": "3",
        "an/data/x": "4",
        "an/data": "5",
        "an/timestamp.txt/x": "6",
        "an/NOT-COLLECTED.txt": "7",
        f"nobody{long}.txt": "8",
    }
    printed = collect(files)
    assert sorted(submitted().values()) == list("1234567")
    assert printed.count("was collected as") == 6
    assert list(tree(".labproof/set-aside").values()) == [b"8"]
    assert "0 collected, 1 unchanged" in collect(files)
    assert len(tree(".labproof/set-aside")) == 1


def test_an_unmatched_file_does_not_replace_another_of_its_name(course):
    collect({"work.txt": "first"})
    assert "kept as work (2).txt" in collect({"work.txt": "second"})
    assert set(tree(".labproof/set-aside").values()) == {b"first", b"second"}


def test_damaged_work_leaves_a_notice_until_it_is_collected(course):
    collect({"an/hw.ipynb": "old"}, date=(2027, 1, 20, 0, 0, 0))
    files = {"an/hw.ipynb": "new", "an/log.txt": "log", "jo1/hw.ipynb": "other"}
    with zipfile.ZipFile("stored.zip", "w") as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name, (2027, 1, 25, 0, 0, 0)), text)
    Path("stored.zip").write_bytes(Path("stored.zip").read_bytes().replace(b"new", b"NEW"))
    result = labproof("collect", "ps", "stored.zip")
    assert result.exit_code == 1
    assert "is not the latest work of an." in result.output
    assert set(submitted()) == {"an/ps/hw.ipynb", "an/ps/NOT-COLLECTED.txt", "jo1/ps/hw.ipynb"}
    assert list(tree(".labproof/set-aside").values()) == [b"log"]
    collect(files)
    assert submitted() == {
        "an/ps/hw.ipynb": "new",
        "an/ps/log.txt": "log",
        "jo1/ps/hw.ipynb": "other",
    }


def test_what_is_wrong_in_one_students_folder_stops_nobody_else(course):
    Path("in/007", *"d" * 40).mkdir(parents=True)
    Path("in/007", *"d" * 40, "deep.txt").write_text("a")
    Path("in/an").mkdir()
    Path("in/an/hw.ipynb").symlink_to(Path("roster.csv").absolute())
    Path("submitted").mkdir()
    Path("submitted/an_b").write_text("a file, where their folder belongs")
    for name in ("an_b.txt", "jo2.txt", os.fsdecode(b"\xff\x1b[2J.txt")):
        Path("in", name).write_text("b")
    result = labproof("collect", "ps", "in", "--roster", "roster.csv")
    for student in ("007", "an", "an_b"):
        assert f"Not collected: {student}: " in result.output
    assert r"\udcff\x1b[2J.txt" in result.output
    assert submitted()["jo2/ps/jo2.txt"] == "b"


@pytest.mark.parametrize(
    "name",
    [
        "kingjrmartin_4101_901_x_an_attempt_2030-01-01-00-00-00_hw.ipynb",
        "kingjrmartin_4101_901_An Nguyen_5_assignsubmission_file_hw.ipynb",
        "Martin King, Jr._56_assignsubmission_file/x_an_attempt_2030-01-01-00-00-00_hw.ipynb",
        "Martin King, Jr._56_assignsubmission_file/an/hw.ipynb",
        "Jo Smith_58_assignsubmission_file/an/hw.ipynb",
        "007/x_an_attempt_2030-01-01-00-00-00_hw.ipynb",
    ],
)
def test_a_name_that_a_student_chose_cannot_reach_anothers_folder(course, name):
    collect({"an/hw.ipynb": "own", name: "other"})
    assert {name: text for name, text in submitted().items() if name.startswith("an/")} == {
        "an/ps/hw.ipynb": "own"
    }


def test_a_namesakes_file_is_matched_once_it_is_in_their_folder(course):
    collect({"jo2/Jo Smith_58_assignsubmission_file/hw.ipynb": "a"})
    assert submitted() == {"jo2/ps/Jo Smith_58_assignsubmission_file/hw.ipynb": "a"}


def test_ids_that_differ_by_a_vowel_sign_or_hold_a_plus(course):
    Path("roster.csv").write_text("id\nरम\nरमा\na+b@x.edu\n")
    collect({"रमा.txt": "1", "रम.txt": "2", "a+b@x.edu_ps.txt": "3"})
    owners = {name.partition("/")[0]: text for name, text in submitted().items()}
    assert owners == {"रमा": "1", "रम": "2", "a+b@x.edu": "3"}


def test_work_replaces_that_in_a_folder_whose_name_differs_in_case(course):
    course.submit("AN", "old")
    assert "unknown for an:" in collect({"an/hw.ipynb": "new"})
    assert submitted() == {"AN/ps/hw.ipynb": "new"}


def dated(dates):
    return {zipfile.ZipInfo(name, (2027, 1, *date, 0)): name for name, date in dates.items()}


AN = "An Nguyễn_55_assignsubmission_file/hw.ipynb"
BEA = "Bea Olsen_57_assignsubmission_file/hw.ipynb"
MARTIN = "Martin King, Jr._56_assignsubmission_file/hw.ipynb"


@pytest.mark.parametrize(
    ("dates", "unknown"),
    [
        ({AN: (30, 12, 0)}, True),
        ({AN: (30, 12, 0), BEA: (30, 12, 20)}, True),
        ({AN: (30, 12, 0), BEA: (28, 12, 0), MARTIN: (28, 12, 0)}, True),
        ({"nguyenan_LATE_1_2_hw.ipynb": (30, 12, 0), "olsenbea_3_4_hw.ipynb": (20, 1, 0)}, True),
        ({AN: (30, 12, 0), BEA: (28, 12, 0), MARTIN: (27, 9, 0)}, False),
    ],
    ids=["one student", "a slow download", "two downloads", "canvas", "hand-ins"],
)
def test_dates_count_only_where_they_cannot_be_the_downloads(course, dates, unknown):
    printed = collect(dated(dates))
    assert stamp("an") == "2027-01-30 18:00"
    assert is_unknown("an") == unknown
    assert ("an: late by the file's own date" in printed) != unknown


def test_a_file_that_was_just_saved_is_not_dated_by_its_hand_in(course):
    Path("in").mkdir()
    for name in ("an", "jo1"):
        Path("in", f"{name}.txt").write_text(name)
    os.utime("in/jo1.txt", (0, datetime(2020, 1, 1).timestamp()))
    labproof("collect", "ps", "in", "--roster", "roster.csv")
    assert is_unknown("an")


def test_a_time_is_known_once_a_person_writes_it_and_collecting_again_keeps_it(course):
    collect({AN: "a"})
    assert is_unknown("an")
    course.submit("an", "2027-01-30 19:00:00 UTC", "timestamp.txt")
    assert not is_unknown("an")
    assert "unknown" not in collect({AN: "a"})
    assert stamp("an") == "2027-01-30 19:00"


def test_a_bad_timestamp_beside_the_same_work_is_mended(course):
    collect({AN: "a"})
    course.submit("an", "soon", "timestamp.txt")
    assert "an: their timestamp.txt in submitted/ gave no time" in collect({AN: "a"})
    assert stamp("an") == "2027-01-30 18:00"


def test_the_newer_canvas_download_wins_although_both_count_as_at_the_due_date(course):
    collect({"nguyenan_LATE_1_2_hw.ipynb": "first"}, date=(2027, 2, 1, 0, 0, 0))
    collect({"nguyenan_1_4_hw.ipynb": "third"}, date=(2027, 2, 3, 0, 0, 0))
    assert "kept the later" in collect(
        {"nguyenan_1_3_hw.ipynb": "second"}, date=(2027, 2, 2, 0, 0, 0)
    )
    assert submitted() == {"an/ps/hw.ipynb": "third"}


@pytest.mark.parametrize(
    "times",
    [
        "id,time\nAN,2027-01-28 17:05",
        "Student;Submitted at\nNguyễn, An;2027-01-28T23:05:00Z",
        'Full name,Last modified (grade),Last modified (submission)\nAn Nguyễn,-,"Thursday, 28 January 2027, 5:05\u202fPM"\nBea Olsen,-,-',
        'Full name,Last modified (submission)\nAn Nguyễn,"Thursday, January 28, 2027, 5:05 PM"',
    ],
)
def test_times_that_are_given_later_replace_those_that_were_unknown(course, times):
    collect({AN: "a", BEA: "b"})
    printed = collect({AN: "a", BEA: "b"}, times=times)
    assert "New times for an." in printed
    assert "unknown for an_b:" in printed
    collect({AN: "a"})
    assert stamp("an") == "2027-01-28 23:05"
    assert not is_unknown("an")


@pytest.mark.parametrize(
    ("times", "says"),
    [
        ("id,time\nan,01/02/2027 17:05", "line 2 is '01/02/2027 17:05'. Write the year first"),
        ("id,time\nan,2027-01-28", "the time of day"),
        ("id,time\nan,2027-01-28 17:05\nan,2027-01-28 18:05", "Lines 2 and 3"),
        ("id,wann\nan,2027-01-28 17:05", "the headings id and time"),
    ],
)
def test_times_that_could_be_misread_are_refused_before_anything_is_collected(course, times, says):
    assert says in collect({AN: "a"}, status=2, times=times)
    assert not Path("submitted").exists()


def test_times_that_do_not_fit_the_download_are_named(course):
    times = "id,time\nzed,2027-01-28 17:05\njo1,2027-01-28 17:05\nan,2027-02-05 17:05"
    printed = collect({"nguyenan_1_2_hw.ipynb": "a"}, times=times)
    assert "Line 2 of the times is not used" in printed
    assert "holds nothing of jo1" in printed
    assert "an: on time in Canvas, but late by the time given" in printed
    assert "an: the time given is after the files' date" in printed


def test_a_module_that_canvas_numbered_can_be_imported_by_its_own_name(course):
    collect(
        {"kingjrmartin_4101_901_helper-1.py": "old", "kingjrmartin_4101_902_helper-2.py": "new"}
    )
    assert submitted()["007/ps/helper.py"] == "new"


def test_a_groups_download_goes_to_a_member(course):
    Path("pairs.csv").write_text("group,student\nTeam 1,jo1\nTeam 1,jo2\nB,an\n")
    Path("labproof.toml").write_text('homework.ps.groups = "pairs.csv"')
    printed = collect(
        {"Team 1_55_assignsubmission_file/hw.ipynb": "ours", "b_4102_901_hw.ipynb": "mine"}
    )
    assert submitted() == {"jo1/ps/hw.ipynb": "ours", "an/ps/hw.ipynb": "mine"}
    assert "named for" not in printed


def test_a_group_that_the_course_file_lacks_is_pointed_out(course):
    printed = collect({"team1_4103_901_hw.ipynb": "ours", "smithjoanna_4104_902_hw.ipynb": "mine"})
    assert "jo1: their files are named for 'team1'" in printed
    assert printed.count("named for") == 1


@pytest.mark.parametrize(
    "name",
    [
        "anon_4101a_901_hw.ipynb",
        "LATE_anon_41011_901_hw.ipynb",
        "Participant_4101_assignsubmission_file_/hw.ipynb",
    ],
)
def test_an_anonymous_download_is_not_matched(course, name):
    assert f"Not matched: {name}: the download is anonymous" in collect({name: "whose?"})
    assert submitted() == {}


def test_neither_collecting_nor_exporting_waits_for_the_import_of_nbgrader(course):
    Path("download.zip").write_bytes(zipped({"kingjrmartin_4101_901_hw.ipynb": "first"}))
    program = "import sys; sys.modules['nbgrader'] = None; from labproof.cli import main; main()"
    shell(sys.executable, "-c", program, "collect", "ps", "download.zip", "--roster", "roster.csv")
    assert submitted() == {"007/ps/hw.ipynb": "first"}
    assert "007,ps," in shell(sys.executable, "-c", program, "export").stdout


@pytest.mark.parametrize(
    "text",
    [
        "2027-01-02 03:04:05 UTC",
        "2027-12-31 23:59:59.000120 UTC",
        "2027-01-02 03:04:05.5 UTC",
        "2027-01-02 03:04:05.000000 -0500",
    ],
)
def test_a_timestamp_is_read_as_nbgrader_reads_it(text, tmp_path):
    (tmp_path / "timestamp.txt").write_text(text)
    assert stamp_in(tmp_path) == parse_utc(text)


def test_a_roster_fills_in_details_and_erases_none(course):
    course.sql("INSERT INTO student (id, first_name, email) VALUES ('AN', 'A', 'an@example.org')")
    collect({"kingjrmartin_4101_901_hw.ipynb": "first"})
    found = course.sql("SELECT id, first_name, last_name, email FROM student WHERE id LIKE 'an'")
    assert found == [("AN", "An", "Nguyễn", "an@example.org")]
