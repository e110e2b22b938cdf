"""An id that is not the login name, from Submit to `nbgrader collect` (S1)."""

import getpass
import os
import pwd
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from nbgrader.exchange.default import ExchangeReleaseAssignment

from labproof.course.steps import nbgrader_step
from labproof.errors import LabproofError
from labproof.student import hand_in
from labproof.student.exchange import Exchange, name_in_the_exchange
from labproof.student.homework import find_homework
from labproof.student.preview import Preview
from labproof.student.progress import Progress
from labproof.student.table import progress_table
from labproof.student.workspace import fill_workspace
from labproof.student_id import store_id
from support.commands import shell
from support.exchange import collect, hand_in_from
from support.small_homework import COURSE_FILE, Work, answer, make_course, update


@pytest.fixture
def course():
    course = make_course(Path("course").absolute())
    nbgrader_step(ExchangeReleaseAssignment, course.root, "scale")
    return course


def work_of(course, student):
    return Work.with_homework(course, Path("work"), student, course.root / "exchange")


def inbound(course):
    return [path.name.split("+")[0] for path in course.root.glob("exchange/chips/inbound/*")]


def submit(work, **options):
    return shell("nbgrader", "submit", "scale", "--course=chips", cwd=work.folder, **options)


def test_s1_submit_goes_under_the_id_with_the_labs_proof(course):
    work = work_of(course, "ab12")
    work.solve()
    submit(work)
    assert inbound(course) == ["ab12"]
    collect(course, {})
    assert (course.folder("ab12") / "proof-from-the-lab.txt").is_file()


def test_s1_with_no_id_given_a_proof_for_another_id_stops_submit(course):
    work = work_of(course, "")
    work.solve("ab12")
    assert "Type your id on the start page" in submit(work, status=1).stderr
    assert inbound(course) == []
    work.solve(getpass.getuser())  # the control: whose id is their login need give none
    submit(work)
    assert inbound(course) == [getpass.getuser()]


def test_someone_elses_login_is_refused_and_a_services_is_not(monkeypatch):
    uids = {"cd34": os.getuid() + 1001, "mail": 8}
    monkeypatch.setattr(pwd, "getpwnam", lambda name: SimpleNamespace(pw_uid=uids[name]))
    with pytest.raises(LabproofError, match="CD34 is someone else's account"):
        name_in_the_exchange("CD34")
    assert [name_in_the_exchange(each) for each in ("mail", "ab12")] == ["mail", "ab12"]


@pytest.mark.parametrize(("due", "sent_first"), [("2999-01-01", False), ("2020-01-01", True)])
def test_the_checks_cannot_make_work_late(course, monkeypatch, due, sent_first):
    update(course, f"{COURSE_FILE}[homework.scale]\ndue = {due}")
    course.nbgrader("release_assignment", "--force")
    work = work_of(course, "ab12")
    during_the_checks = []

    def check(*_):
        during_the_checks.extend(inbound(course))
        return Preview()

    monkeypatch.setattr(hand_in, "_preview", check)
    hand_in.send(find_homework(work.folder, "scale"), Exchange.find(work.folder))
    assert (bool(during_the_checks), inbound(course)) == (sent_first, ["ab12"])


def test_the_start_page_follows_a_homework_from_release_to_feedback(course, monkeypatch):
    folder = Path("work").absolute()
    fill_workspace(folder, course.root / "exchange")
    store_id(folder, "ab12")
    work, exchange = Work(folder), Exchange.find(folder)
    assert str(Progress(folder).course) == "course chips, term spring"

    def row():
        return progress_table(Progress(folder), {}).splitlines()[-1]

    assert "not fetched" in row()
    exchange.fetch("scale")
    assert "0 of 1 answered; not handed in" in row()
    work.solve()
    monkeypatch.setattr(hand_in, "_preview", lambda *_: Preview())
    hand_in.send(find_homework(folder, "scale"), exchange)
    assert "✓ handed in" in row() and "changed since" not in row()

    for step in ("collect", "autograde", "generate_feedback", "release_feedback"):
        course.nbgrader(step)
    exchange.fetch_feedback("scale")
    assert "[12 of 14 so far](scale/feedback/" in row()
    answer(work.notebook, why="Another reason.")
    assert "changed since" in row()
    hand_in.send(find_homework(folder, "scale"), exchange)
    assert "(for an earlier hand-in)" in row()
    store_id(folder, "cd34")
    assert "not handed in" in row()


def test_an_exchange_that_is_gone_is_said_so(course):
    work = work_of(course, "ab12")
    shutil.rmtree(course.root / "exchange")
    with pytest.raises(LabproofError, match="cannot be reached"):
        Exchange.find(work.folder).submit(work.folder / "scale", "ab12")


def collected(course, student):
    return (course.folder(student) / "who.txt").read_text()


def test_a_later_hand_in_from_a_strangers_account_does_not_replace_the_owners(course, caplog):
    accounts = {}
    for hour, account in enumerate(["ab12", "mallory"]):
        hand_in_from(course, account, "ab12", hour, {"who.txt": account}, accounts)
    collect(course, accounts)
    assert collected(course, "ab12") == "ab12"
    assert "Left out what the account mallory handed in as ab12" in caplog.text
    collect(course, accounts, check_owner=False)  # the control
    assert collected(course, "ab12") == "mallory"


def test_two_accounts_under_one_id_get_no_grade_until_that_is_settled(course, caplog):
    accounts = {}
    hand_in_from(course, "jsmith", "ab12", 1, {"who.txt": "jsmith"}, accounts)
    typo = hand_in_from(course, "jdoe", "ab12", 2, {"who.txt": "jdoe"}, accounts)
    collect(course, accounts)
    course.autograde(status=None)
    row = course.standings()["ab12"]
    assert (row.status, row.score) == ("error", None)
    assert "jdoe and jsmith" in row.reasons[0]

    shutil.rmtree(typo)
    collect(course, accounts)
    assert collected(course, "ab12") == "jsmith"
    assert "Ids that are not the login name: ab12 (account jsmith)" in caplog.text
    assert "cheating" not in caplog.text


@pytest.mark.parametrize("student", ["2027/cd34", "Ada Lovelace", "a+b"])
def test_an_id_that_would_never_be_collected_is_refused(student):
    with pytest.raises(LabproofError, match=r"cannot be an id|takes no id"):
        name_in_the_exchange(student)


def test_a_notebook_that_the_exchange_leaves_out_is_not_called_handed_in(course):
    work = work_of(course, "ab12")
    with (work.folder / "nbgrader_config.py").open("a") as config:
        config.write("c.CourseDirectory.max_file_size = 1")
    with pytest.raises(LabproofError, match=r"has left out scale-homework\.ipynb"):
        Exchange.find(work.folder).submit(work.folder / "scale", "ab12")


def test_the_latest_counts_of_a_student_who_has_corrected_their_capitals(course):
    accounts = {}
    for hour, spelling in enumerate(["AB12", "ab12"]):
        hand_in_from(course, "jsmith", spelling, hour, {"who.txt": spelling}, accounts)
        collect(course, accounts)
    assert [path.read_text() for path in course.root.glob("submitted/*/*/who.txt")] == ["ab12"]


def test_a_handout_of_another_term_is_not_released(course):
    (course.root / "labproof.toml").write_text(COURSE_FILE.replace("spring", "autumn"))
    refused = course.nbgrader("release_assignment", "--force", status=1)
    assert "Run `labproof update`" in refused.stderr
    assert (course.root / "exchange/chips/outbound/scale").is_dir()
