"""One watcher with real, sealed kernels serves all of these. Each test has students of its own."""

import logging
import os
import re
import shutil
import signal
import subprocess
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

import pytest

from labproof.autograde.watch import attempts, collecting, exchange_inbox, job, replies
from labproof.course import exchange_accounts
from labproof.course.layout import Layout
from labproof.deadlines import utc_now
from support.commands import labproof, wait_until
from support.courses import Course, answer, check, essay
from support.exchange import collect
from support.sealed import SEALED
from support.watching import exchange_settings, send, watching

RIGHT = "def double(x): return 2 * x"
WRONG = "def double(x): return 4"
ENDLESS = "while True: pass"
TEST = """
from labproof.lesson import Marks, expect, holds_on_generated_cases, whoami
whoami()  # which reads the course file
marks = Marks(6)
with marks.part(1, "the example", "read the task"):
    expect(double(2) == 4, 4, double(2))
### BEGIN HIDDEN TESTS
with marks.part(2, "a large number", "multiply"):
    expect(double(987654) == 1975308, 1975308, double(987654))
def doubles(x):
    expect(double(x) == 2 * x, "twice as much", double(x))
with marks.part(3, "any number", "multiply again"):
    holds_on_generated_cases(doubles, lambda rng, size: int(rng.integers(10**8, 10**9)), cases=2)
### END HIDDEN TESTS
marks.score
"""
CELLS = [
    answer("code", RIGHT),
    check("test", TEST, 6),
    check("later", "assert double(0) == int(open('zero.txt').read())", 1),
    essay("why", 3),
]


def make_course(root, settings=SEALED):
    config = f"{exchange_settings(root)}{settings}\nc.LabProof.jobs = 2"
    return Course.make(root, CELLS, config, files={"zero.txt": "0"})


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return make_course(tmp_path_factory.mktemp("course"))


@pytest.fixture(scope="module")
def watch(course):
    with watching(course) as started:
        yield started


@pytest.fixture(autouse=True)
def rules(course):
    zone = f"Etc/GMT{utc_now().hour - 12:+}"  # where it is noon, so that no day ends meanwhile

    def write(lines=""):
        (course.root / "labproof.toml").write_text(f'timezone = "{zone}"\n[homework.ps]\n{lines}')

    write()
    return write


def hand_in(course, student, code, time=None, **answers):
    return send(course, student, {"hw.ipynb": course.handout(code=code, **answers)}, time)


def test_a_hand_in_gets_its_score_and_the_parts_that_failed(course, watch):
    right, wrong = hand_in(course, "a1", RIGHT, why="So."), hand_in(course, "a2", WRONG)
    watch.settle()
    assert "(Score: 7 / 10)" in right.page()
    assert "This score is not final. Parts that are worth 3 wait" in right.page()
    assert "(Score: 1 / 10)" in wrong.page()
    assert "Lost: a large number. Next: multiply." in wrong.page()
    assert "the example" not in wrong.page()
    assert [course.standings()[each].score for each in ("a1", "a2")] == [None, 1]

    course.mark("a1", "why", 2)  # as in Formgrader, while it runs
    watch.settle()
    assert "(Score: 9 / 10)" in right.page()
    assert "not final" not in right.page()


LEAKS = """
seen = globals().setdefault("seen", [])
def double(x):
    seen.append(x)
    print(f"0/1 {seen}\\n  Expected: x.\\n  Next: {seen}.")
    if x == 0:
        raise type(f"E{seen[1]}_{seen[-2]}", (ModuleNotFoundError,), {})(f"No module named '{seen}'")
    return -x
"""


def generated_cases(course, student):
    return set(re.findall(r"\b\d{9}\b", course.printed(student, "test")))


def test_each_attempt_has_other_cases_and_no_reply_gives_one_away(course, watch):
    first = hand_in(course, "b1", LEAKS)
    watch.settle()
    cases = generated_cases(course, "b1")
    assert cases
    assert "987654" in course.printed("b1", "later")  # the leak works, as far as the grader's copy
    assert not re.search(r"\d{6}", first.page().partition("</style>")[2])

    hand_in(course, "b1", LEAKS)
    watch.settle()
    second_cases = generated_cases(course, "b1")
    assert second_cases and not second_cases & cases

    (course.folder("b1", "autograded") / "hw.ipynb").unlink()  # so it is graded again
    watch.settle()
    assert generated_cases(course, "b1") == second_cases


@pytest.mark.parametrize(
    ("shown", "there", "not_there"),
    [("score", "(Score: 1 / 10)", "a large number"), ("receipt", "ps: received", "Score")],
)
def test_before_the_due_date_students_see_what_the_course_file_says(
    course, watch, rules, shown, there, not_there
):
    due = utc_now() + timedelta(days=1)
    rules(f'due = {due}Z\nbefore_due = "{shown}"')
    sent = hand_in(course, f"c-{shown}", WRONG)
    watch.settle()
    assert there in sent.page()
    assert not_there not in sent.page()
    with patch.object(replies, "utc_now", lambda: due + timedelta(seconds=1)):
        watch.settle()
    assert "Lost: a large number" in sent.page()


def test_a_hand_in_over_the_days_limit_waits_for_the_next_day(course, watch, rules):
    rules("attempts_per_day = 2")
    for code in (WRONG, WRONG + " ", RIGHT):
        last = hand_in(course, "d1", code)
        watch.settle()
    assert "waits for its turn" in last.page()
    assert course.standings()["d1"].score == 1
    assert "has not collected the hand-in of" in course.standings()["d1"].reasons[-1]
    with patch.object(attempts, "utc_now", lambda: utc_now() + timedelta(hours=13)):
        watch.settle()
    assert "(Score: 7 / 10)" in last.page()
    assert Layout.find(course.root).submitted_at("d1", "ps") < utc_now()
    assert not course.standings()["d1"].reasons


def test_a_groups_last_work_before_the_due_date_counts_whatever_the_limit(course, watch, rules):
    (course.root / "pairs.csv").write_text("group,student\nd,d2\nd,d3\n")
    lines = 'attempts_per_day = 1\ngroups = "pairs.csv"\n'
    rules(f"{lines}due = {utc_now() + timedelta(hours=1)}Z")
    for student, code in (("d2", WRONG), ("d2", WRONG + " "), ("d3", RIGHT)):
        last = hand_in(course, student, code)
        watch.settle()
    assert "waits for its turn" in last.page()
    due = utc_now()
    rules(f"{lines}due = {due}Z")
    watch.settle()
    assert course.standings()["d2"].score == course.standings()["d3"].score == 7
    backdated = hand_in(course, "d2", WRONG, time=due)
    watch.settle()
    assert "waits for its turn" in backdated.page()
    for folder in (
        *course.root.glob("exchange/chips/inbound/d[23]+*"),
        *course.root.glob("submitted/d[23]"),
    ):
        shutil.rmtree(folder)


def test_a_hand_in_that_cannot_be_copied_holds_up_nobody_and_is_tried_again(course, watch, rules):
    rules("attempts_per_day = 1")
    odd, stale = hand_in(course, "d4", RIGHT), hand_in(course, "d5", RIGHT)
    (odd.folder / "NOT-COLLECTED.txt").mkdir()
    copy = exchange_inbox.copy_arrival

    def failing(arrival, *more):
        if arrival.student == "d5":
            raise OSError("Stale file handle")
        copy(arrival, *more)

    with patch.object(collecting, "SECONDS_BEFORE_ANOTHER_TRY", 0):
        with patch.object(exchange_inbox, "copy_arrival", failing):
            watch.until(lambda: odd.page() and stale.page())
        assert "(Score: 7 / 10)" in odd.page()
        assert "Stale file handle" in stale.page()
        watch.until(lambda: "(Score: 7 / 10)" in stale.page())


def test_endless_loops_and_a_flood_hold_up_nobody(course, watch):
    watch.settle()
    with patch.object(job.Job, "patience", 0.3):
        loops = [hand_in(course, f"e{number}", ENDLESS) for number in range(4)]
        flood = [hand_in(course, "flood", WRONG) for _ in range(30)]
        watch.until(lambda: course.folder("e3").is_dir())
    with patch.object(
        job.Job, "patience", property(lambda job: 60 if job.student[0] == "f" else 0.3)
    ):
        honest = hand_in(course, "fine", RIGHT)
        watch.until(lambda: honest.page() and flood[-1].page())
    assert "(Score: 7 / 10)" in honest.page()
    assert not any(sent.page() for sent in [*loops, *flood[:-1]])

    mended = [hand_in(course, f"e{number}", RIGHT) for number in range(4)]  # ends their loops
    watch.until(lambda: all(sent.page() for sent in mended), seconds=50)
    assert all("(Score: 7 / 10)" in sent.page() for sent in mended)


def test_half_a_hand_in_waits_and_links_and_pipes_are_left_out(course, watch):
    sent = hand_in(course, "g1", RIGHT)
    (sent.folder / "submission_secret.txt").write_text("")
    os.mkfifo(sent.folder / "pipe")
    (sent.folder / "solution.ipynb").symlink_to(course.root / "source/ps/hw.ipynb")
    (sent.folder / "course").symlink_to(course.root)
    watch.settle()
    assert not course.folder("g1").exists()
    (sent.folder / "submission_secret.txt").write_text(sent.secret)
    watch.settle()
    names = {path.name for path in course.folder("g1").iterdir()}
    assert names == {"hw.ipynb", "timestamp.txt", "submission_secret.txt"}
    assert "(Score: 7 / 10)" in sent.page()


def test_what_cannot_be_graded_says_why_and_is_no_zero(course, watch):
    damaged = send(course, "h1", {"hw.ipynb": "{"})
    dies = hand_in(course, "h2", "import os; os._exit(1)")
    watch.settle()
    assert "could not be graded" in damaged.page()
    assert "hw.ipynb" in damaged.page()
    assert "grade again" not in dies.page()
    assert "the kernel died" in dies.page()
    assert "Score" not in damaged.page() + dies.page()
    assert course.standings()["h1"].status == course.standings()["h2"].status == "error"


def test_an_instructors_corrections_and_released_pages_stay(course, watch):
    sent, by_nbgrader = hand_in(course, "i1", RIGHT), hand_in(course, "i2", RIGHT)
    shutil.copytree(by_nbgrader.folder, course.folder("i2"))
    (course.folder("i2") / "timestamp.txt").write_text("2020-01-01 00:00:00 UTC")
    watch.settle()
    assert (course.folder("i2") / "timestamp.txt").read_text().startswith("2020")
    (course.folder("i1") / "timestamp.txt").write_text("2020-01-01 00:00:00 UTC")
    sent.page_file().write_text("The full page.")
    watch.settle()
    assert (course.folder("i1") / "timestamp.txt").read_text().startswith("2020")
    assert course.standings()["i1"].score == 7
    assert sent.page() == "The full page."


def test_one_account_cannot_take_anothers_id_or_make_up_many(course, watch):
    def owner(path):
        student = Path(path).name.partition("+")[0]
        return accounts.get(Path(path).name, "mallory" if student.startswith("j-") else "teacher")

    own, forged = hand_in(course, "j1", RIGHT), hand_in(course, "j1", WRONG)
    # A partner who hands nothing in has only asked for feedback.
    request = send(replace(course, assignment="ps.feedback"), "j2", {})
    in_their_place = hand_in(course, "j2", WRONG)
    accounts = {own.folder.name: "j1", request.folder.name: "j2"}
    accounts |= dict.fromkeys([forged.folder.name, in_their_place.folder.name], "other")
    made_up = [hand_in(course, f"j-{number}", WRONG) for number in range(4)]
    with patch.object(exchange_accounts, "find_owner", owner):
        watch.settle()
        collect(course, accounts, student_id="j2")
    assert course.standings()["j1"].score == 7
    assert not forged.page()
    assert not course.folder("j2").exists()
    assert ["Score" in sent.page() for sent in made_up] == [True, True, True, False]
    assert "more than 3 ids" in made_up[-1].page()


def test_it_waits_for_another_grader_and_for_a_course_file_to_be_mended(
    course, watch, rules, caplog
):
    sent = hand_in(course, "k1", RIGHT)
    with Layout.find(course.root).lock():
        watch.watcher.step()
    rules("attempts_per_day = many")
    watch.watcher.step()
    assert not course.folder("k1").exists()
    assert "Another command is changing the course" in caplog.text
    assert "Correct" in caplog.text
    rules()
    watch.watcher._paused_until.clear()
    watch.settle()
    assert "(Score: 7 / 10)" in sent.page()


def test_an_edit_of_the_course_file_is_not_taken_for_the_students_doing(course, watch, rules):
    (course.root / "source/ps/labproof.toml").symlink_to(course.root / "labproof.toml")
    hand_in(course, "l0", RIGHT)
    watch.settle()
    rules("attempts_per_day = 5")
    sent = hand_in(course, "l1", RIGHT)
    watch.settle()
    assert "(Score: 7 / 10)" in sent.page()


def test_a_second_watcher_and_a_mistyped_id_are_refused(course, watch, monkeypatch):
    monkeypatch.chdir(course.root)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    assert "Another `labproof watch` is watching ps" in labproof("watch", "ps").output
    assert "Did you mean 'ps'?" in labproof("watch", "pss").output


def test_the_command_loses_nothing_when_killed_and_notices_an_edited_homework(tmp_path, caplog):
    course = make_course(tmp_path, "c.LabProof.check_source = False")
    (tmp_path / "exchange/chips/outbound/ps").mkdir(parents=True)
    sent = [hand_in(course, f"s{number}", RIGHT) for number in range(5)]
    with subprocess.Popen(["labproof", "watch"], cwd=tmp_path) as process:
        try:
            wait_until(lambda: any(each.page() for each in sent))
        finally:
            process.kill()
    caplog.set_level(logging.INFO, "labproof.watch")
    with watching(course) as watch:
        watch.settle()
        assert all("(Score: 7 / 10)" in each.page() for each in sent)
        (tmp_path / "source/ps/zero.txt").write_text("1")
        watch.settle()
    assert "ps has changed" in caplog.text
    assert all("(Score: 6 / 10)" in each.page() for each in sent)
    assert {row.score for row in course.standings().values()} == {6}
