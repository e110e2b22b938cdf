import logging
from pathlib import Path

import pytest

from labproof.autograde.sandbox import view
from labproof.course.canvas import intake
from labproof.course.grades.snapshot import Snapshot
from labproof.course.layout import Layout
from labproof.system.tokens import CANVAS_TOKEN_VARIABLE
from support.archives import zipped
from support.canvas_server import BROKEN, EXPIRED, THROTTLED, TOKEN, TOO_MANY, Answer


def work(student):
    paths = Path("submitted", student, "ps").iterdir()
    return {path.name: path.read_text() for path in paths if "secret" not in path.name}


def own_due_hours(here):
    snapshot = Snapshot.read(Layout.find(Path.cwd()), "ps")
    shift = (snapshot.lateness.due - here.time(0)).total_seconds()
    extensions = {each: snapshot.extension_of(each) for each in here.canvas.students}
    return [(shift + (span.total_seconds() if span else 0)) / 3600 for span in extensions.values()]


def downloads(canvas):
    return [each for each in canvas.requests if each.host == "files"]


def test_files_text_and_times_come_once(fresh):
    fresh.canvas.hand_in("ann", {"hw.ipynb": "a", "../timestamp.txt": "b"}, fresh.time(-2))
    fresh.canvas.hand_in("cy", {}, fresh.time(1), text="<p>my proof</p>")
    assert "2 pulled, 0 unchanged" in fresh.run("pull")
    assert work("ann") == {
        "hw.ipynb": "a",
        ".._timestamp.txt": "b",
        "timestamp.txt": "2027-02-05 15:00:00.000000 UTC",
    }
    assert "<p>my proof</p>" in work("cy")["text.html"]

    Path("submitted/cy/ps/timestamp.txt").write_text("2027-02-05 16:00:00 UTC")
    Path("submitted/ann/ps/hw.ipynb").write_text("repaired")
    before = fresh.files()
    assert fresh.run("pull") == "0 pulled, 2 unchanged.\n"
    assert fresh.files() == before
    assert len(downloads(fresh.canvas)) == 2


def test_a_new_attempt_replaces_the_last_whatever_time_that_was_given(fresh):
    fresh.canvas.hand_in("ann", {"hw.ipynb": "a", "helper.py": "1"}, fresh.time(-2))
    fresh.run("pull")
    Path("submitted/ann/ps/timestamp.txt").write_text("2028-01-01 00:00:00 UTC")
    fresh.canvas.hand_in("ann", {"hw.ipynb": "b", "helper.py": "2"}, fresh.time(-1))
    assert "set aside" in fresh.run("pull")
    assert work("ann") == {
        "hw-1.ipynb": "b",
        "helper-1.py": "2",
        "helper.py": "2",
        "timestamp.txt": "2027-02-05 16:00:00.000000 UTC",
    }


def test_work_from_a_download_gets_its_true_time(fresh):
    fresh.run("pull")
    fresh.canvas.hand_in("ann", {"hw.ipynb": "a"}, fresh.time(2))
    Path("all.zip").write_bytes(zipped({"annsonsam_LATE_4101_4104_hw.ipynb": "a"}))
    fresh.run("collect", "all.zip")
    fresh.run("pull")
    fresh.run("collect", "all.zip")
    assert work("ann")["timestamp.txt"].startswith("2027-02-05 19:00")
    assert fresh.run("pull") == "0 pulled, 1 unchanged.\n"


def test_ids_in_use_are_kept(fresh):
    add = "INSERT INTO student (id, first_name, last_name, lms_user_id) VALUES (?, ?, ?, ?)"
    fresh.course.sql(add, "ANN", "Annie", None, "4102")  # a number that is not her Canvas id
    fresh.course.sql(add, "b007", None, None, "4102")
    fresh.course.sql(add, "c9", "Sam", "Cyson", None)
    fresh.canvas.enrol("dee", "Núñez, Dee")
    fresh.canvas.enrol("../up", "Up, Way")
    printed = fresh.run("pull")
    assert fresh.course.sql("SELECT id, first_name, lms_user_id FROM student ORDER BY id") == [
        ("ANN", "Annie", "4101"),
        ("b007", "Sam", "4102"),
        ("c9", "Sam", "4103"),
        ("dee", "Dee", "4104"),
    ]
    assert "c9 is taken to be Canvas's Cyson, Sam" in printed
    assert "Up, Way is left out" in printed


def test_lateness_follows_each_students_own_date(graded):
    graded.canvas.students["ann"].own_due = graded.time(-5)
    graded.canvas.students["bo"].own_due = graded.time(4)
    graded.run("pull")
    assert graded.scores() == {"ann": 9, "bo": 6, "cy": None}
    graded.canvas.students["ann"].own_due = graded.canvas.students["bo"].own_due = None
    graded.run("pull")
    assert graded.scores() == {"ann": 10, "bo": 5.4, "cy": None}


def test_a_longer_extension_by_hand_is_never_undone(fresh):
    fresh.run("pull")
    fresh.run("extend", "bo", "2027-02-06 17:00")
    assert "are kept: bo." in fresh.run("pull")
    fresh.canvas.students["bo"].own_due = fresh.time(48)
    fresh.run("pull")
    assert own_due_hours(fresh) == [0, 48, 0]
    fresh.canvas.students["bo"].own_due = fresh.time(2)
    fresh.run("pull")
    assert own_due_hours(fresh) == [0, 24, 0]


@pytest.mark.parametrize(
    ("ours", "theirs", "said", "hours"),
    [
        (None, 5, "gives no due date, so Canvas's is used", 5),
        (9, 5, "Lateness follows Canvas", 5),
        (9, None, "Canvas has no due date for anyone", 9),
    ],
)
def test_due_dates_that_differ(fresh, ours, theirs, said, hours):
    fresh.write_course_file(due=ours and fresh.time(ours))
    fresh.canvas.due = theirs and fresh.time(theirs)
    assert said in fresh.run("pull")
    assert own_due_hours(fresh) == [hours] * 3


@pytest.mark.parametrize("answer", [BROKEN, Answer(body=b"Please log in")])
def test_a_file_that_cannot_be_fetched_leaves_no_old_grade(graded, answer):
    graded.hand_in("ann", number=1)
    graded.hand_in("cy", hours=0)
    graded.canvas.fail("GET", f"/stored/{graded.canvas.students['ann'].file_ids[0]}", answer)
    printed = graded.run("pull", status=1)
    assert "Not pulled: ann: hw-1.ipynb could not be fetched" in printed
    assert "signed" not in printed
    assert graded.scores()["ann"] is None
    assert "NOT-COLLECTED.txt" in work("ann")
    assert "hw.ipynb" in work("cy")
    graded.canvas.mend()
    graded.run("pull")
    assert set(work("ann")) == {"hw-1.ipynb", "timestamp.txt"}


def test_a_token_that_expires_half_way(fresh):
    for student in fresh.canvas.students:
        fresh.hand_in(student)
    fresh.canvas.fail("GET", "/download", EXPIRED, skip=1)
    assert "It may have expired" in fresh.run("pull", status=1)
    assert ["NOT-COLLECTED.txt" in work(each) for each in fresh.canvas.students] == [0, 1, 1]


def test_a_hand_in_past_the_limit_is_not_fetched(fresh, monkeypatch):
    monkeypatch.setattr(intake, "MAX_HAND_IN_FILES", 1)
    fresh.canvas.hand_in("ann", {"a": "a", "b": "b"}, fresh.time(0))
    assert "over 512 MiB or 1 files" in fresh.run("pull", status=1)
    assert downloads(fresh.canvas) == []


@pytest.mark.parametrize("answer", [THROTTLED, TOO_MANY])
def test_throttling_is_waited_out_for_a_minute(fresh, pauses, answer):
    fresh.canvas.fail("GET", "/users", answer, times=3, skip=1)
    assert "enrolled from Canvas: 3" in fresh.run("pull")
    assert pauses == [1, 2, 4]
    fresh.canvas.fail("GET", "/users", answer)
    assert "too many for a minute" in fresh.run("pull", status=2)


def test_the_token_goes_to_canvas_alone_and_is_kept_nowhere(graded, caplog):
    caplog.set_level(logging.DEBUG)
    graded.hand_in("ann")
    graded.run("pull")
    graded.run("push")
    elsewhere = downloads(graded.canvas)
    assert {each.method for each in elsewhere} == {"GET", "POST"}
    assert [each.headers["Authorization"] for each in elsewhere] == [None] * len(elsewhere)
    assert "Request: GET" in caplog.text
    assert TOKEN[-4:] + "'" not in caplog.text
    assert TOKEN not in caplog.text
    assert not any(TOKEN.encode() in content for content in graded.files().values())
    passed = view.environment(Path.cwd(), ["*", CANVAS_TOKEN_VARIABLE])
    assert "PYTEST_CURRENT_TEST" in passed
    assert TOKEN not in passed.values()


@pytest.mark.parametrize("by", ["Link", "Location"])
def test_the_api_is_not_followed_to_another_host(fresh, by):
    address = f"{fresh.canvas.files_url}/api/v1/more"
    answers = {
        "Link": Answer(200, [], {"Link": f'<{address}>; rel="next"'}),
        "Location": Answer(302, headers={"Location": address}),
    }
    fresh.canvas.fail("GET", "/users", answers[by])
    assert "which was not followed" in fresh.run("pull", status=2)
    assert downloads(fresh.canvas) == []


@pytest.mark.parametrize(
    ("token", "said"),
    [("", "There is no token"), ("wrong", "does not accept"), (f"{TOKEN}\nx", "Copy it again")],
)
def test_a_bad_token(fresh, monkeypatch, token, said):
    monkeypatch.setenv(CANVAS_TOKEN_VARIABLE, token)
    assert said in fresh.run("pull", status=2)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("canvas = 5678", "", "names no Canvas assignment"),
        ("5678", "5679", "Check Canvas's numbers"),
        ("[homework.ps]", "[homework.other]\ncanvas = 5678\n[homework.ps]", "both ps and other"),
        ("canvas = 5678", 'canvas = 5678\ngroups = "canvas"', "it is no group assignment"),
    ],
)
def test_a_mistake_in_the_course_file(fresh, old, new, said):
    path = Path("labproof.toml")
    path.write_text(path.read_text().replace(old, new))
    assert said in fresh.run("pull", status=2)


def test_a_server_that_is_no_canvas(fresh):
    fresh.canvas.fail("GET", "", Answer(body=b"<html>Sign in</html>"))
    assert "is not one that Canvas gives" in fresh.run("pull", status=2)


def test_with_no_date_in_the_course_file_the_gradebooks_follows_canvas(fresh):
    fresh.write_course_file(due=None)
    fresh.run("pull")
    fresh.canvas.due = fresh.time(5)
    printed = fresh.run("pull")
    assert "Canvas's is used" in printed
    assert "Own due dates" not in printed
    assert own_due_hours(fresh) == [5] * 3
