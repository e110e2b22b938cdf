import shutil
from pathlib import Path

import pytest

from support.archives import zipped
from support.commands import labproof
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


def collect(files, status=0, **options):
    Path("download.zip").write_bytes(zipped(files, **options))
    result = labproof(
        "collect", "ps", "download.zip", "--roster", "roster.csv", "--timezone", "America/Chicago"
    )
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
    assert "an: counted as late by the file's own date" in printed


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
    collect({"kingjrmartin_4101_902_hw.ipynb": "second"})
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
