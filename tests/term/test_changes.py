"""Regrade requests, voided questions, excuses, accommodations and drops, with their history.

In the course, ann has 4 + 10 + 4 of 28. bo and cy have the same log, and bo's essay is not marked.
"""

import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from nbgrader.converters import GenerateAssignment, NbGraderException

from labproof.course.adjustments import read_points
from labproof.course.steps import nbgrader_step
from labproof.deadlines import read_span, span_text
from labproof.errors import LabproofError
from support import term_course
from support.commands import labproof
from support.released import copy_of_the_course
from support.term_course import PROOF, autograde, feedback, hand_in, reasons, standing
from support.term_model import Term

WHY = ("--reason", "It was asked for.", "--by", "head")


def run(*arguments, status=0):
    result = labproof(*arguments)
    assert result.exit_code == status, result.output
    return result.output


def history(student):
    return json.loads(run("history", student, "--json"))


def changes(event):
    return {each["cell"]: (each["before"], each["after"]) for each in event["changes"]}


def shown(course, student, notebook="hw"):
    return BeautifulSoup(feedback(course, student, notebook), "html.parser").body


def exported(*flags):
    return labproof("export", *flags).stdout


def drop_all_but(course, *students):
    roster = course.root / "roster.csv"
    roster.write_text("\n".join(["id", *students]))
    run("roster", roster, "--by", "head")


def test_an_adjustment_is_a_manual_grade_with_an_author_a_time_and_a_reason(course):
    began = datetime.now(UTC)
    printed = run("adjust", "ps", "ANN", "Essay", "12,5", *WHY)
    assert "ann, essay: 10 -> 12.5 of 16. ps is now 20.5 of 28." in printed
    assert standing(course) == ("graded", 20.5)
    assert course.rows(columns="manual_score")["ann"]["essay"] == 12.5
    assert course.rows("comment", "manual_comment")["ann"]["essay"] == "Fair."

    graded, marked, adjusted = history("ann")
    assert graded["reason"] == "Graded the work handed in on 2027-01-01 01:00 UTC."
    assert (marked["author"], marked["noticed"]) == ("Formgrader", True)
    assert changes(marked) == {"essay": (None, 10)}
    assert (adjusted["author"], adjusted["reason"]) == ("head", "It was asked for.")
    assert changes(adjusted) == {"essay": (10, 12.5)}
    assert began <= datetime.fromisoformat(adjusted["time"]) <= datetime.now(UTC)
    assert "adjusted by head. It was asked for.\n      essay: 10 (by hand) -> 12.5" in run(
        "history", "ann"
    )


def test_the_student_reads_why_a_test_was_adjusted_as_text(course):
    run("adjust", "ps", "ann", "test", "1", "--reason", "<img src=x> is *not* $a$")
    page = shown(course, "ann")
    assert "Adjusted to 1: <img src=x> is *not* $a$" in page.get_text()
    assert not page.find("img")
    course.mark("ann", "test", 3)
    assert "Adjusted" not in shown(course, "ann").get_text() + reasons(course)


def test_a_request_that_is_turned_down_is_in_the_history_too(course):
    run("adjust", "ps", "ann", "test", "4", *WHY)
    assert changes(history("ann")[-1]) == {"test": (4, 4)}


def test_none_gives_the_cell_back_to_the_grader(course):
    run("adjust", "ps", "ann", "test", "0", *WHY)
    run("adjust", "ps", "ann", "test", "none", *WHY)
    assert standing(course) == ("graded", 18)
    assert "Adjusted" not in reasons(course)


def test_an_adjustment_survives_a_regrade_and_lapses_with_its_answer(course):
    run("adjust", "ps", "ann", "test", "1", *WHY)
    autograde(course, force=True)
    assert standing(course) == ("graded", 15)
    hand_in(course, "ann", hour=2, proof=2100.5, test=7)
    autograde(course)
    assert standing(course) == ("review", None)
    assert "Adjusted" not in reasons(course)
    assert history("ann")[-1]["reason"].startswith("Graded the new work handed in on 2027-01-01 02")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("ps", "an", "essay", "1"), "Did you mean 'ann'?"),
        (("ps", "ann", "esay", "1"), "Did you mean 'essay'?"),
        (("pss", "ann", "essay", "1"), "Did you mean 'ps'?"),
        (("ps", "ann", "essay", "17"), "from 0 to 16"),
        (("ps", "ann", "essay", "+2"), "not the difference"),
        (("ps", "ann", "essay", "-2"), "not the difference"),
        (("ps", "ann", "essay", "nan"), "such as 2.5"),
        (("ps", "ann", "essay", "1", "--reason", " "), "Give --reason a text"),
        (("ps", "bo", "essay", "1"), "files have changed"),
    ],
)
def test_a_bad_adjustment_is_refused_and_changes_nothing(course, arguments, cause):
    course.submit("bo", "new", "notes.txt")
    before = course.whole_gradebook()
    assert cause in run("adjust", "--reason", "Asked.", *arguments, status=2)
    assert course.whole_gradebook() == before


def test_a_voided_question_leaves_every_score_and_the_maximum(course):
    assert "now out of 12, not 28" in run("void", "ps", "essay", *WHY)
    run("void", "ps", PROOF, *WHY)
    rows = course.standings()
    assert {(row.status, row.score, row.max_score) for row in rows.values()} == {("graded", 4, 4)}
    assert "essay" not in exported("--by-question")
    text = shown(course, "ann").get_text()
    assert "(Score: 4.0 / 4.0)" in text
    assert "Voided for everyone: It was asked for." in text
    assert "is voided" in run("adjust", "ps", "ann", "essay", "1", *WHY, status=2)

    run("void", "ps", "essay", "--undo", *WHY)
    run("void", "ps", PROOF, "--undo", *WHY)
    assert (standing(course), standing(course, "bo")) == (("graded", 18), ("review", None))
    assert "(Score: 14.0 / 20.0)" in shown(course, "ann").get_text()
    last_four = [(event["action"], event["points"]) for event in history("ann")[-4:]]
    assert last_four == [("voided", 8), ("voided", 4), ("restored", 14), ("restored", 18)]


def test_an_excused_student_has_no_score_and_never_a_zero(course):
    course.sql("INSERT INTO student (id) VALUES ('dee')")
    term_course.write_course_file(course, Term(due_hour=-24 * 4000, per_day=0))
    assert "\ndee,,,dee,,0.0" in exported("--format", "canvas", "--missing", "zero")
    for student in ("ann", "dee"):
        run("excuse", "ps", student, "--reason", "In hospital.")
    rows = json.loads(exported("--format", "json", "--missing", "zero"))
    excused = [(row["student"], row["status"], row["score"]) for row in rows if row["excused"]]
    assert excused == [("ann", "ungraded", None), ("dee", "ungraded", None)]
    assert "\ndee,,,dee,,EX" in exported("--format", "canvas", "--missing", "zero")
    assert "\nann,,,,-,excused" in exported("--format", "moodle")
    assert "hospital" not in exported() + feedback(course, "ann")
    assert "You are excused" in feedback(course, "ann")
    assert history("dee")[-1]["reason"] == "In hospital."

    run("excuse", "ps", "ann", "--undo", *WHY)
    assert standing(course) == ("graded", 18)
    assert "You are excused" not in feedback(course, "ann")


@pytest.mark.parametrize("leave", ["excused", "dropped"])
def test_a_partner_keeps_the_groups_grade(course, leave):
    term_course.write_course_file(course, Term(group=("ann", "bo")))
    hand_in(course, "ann", hour=2, proof=2100.5)
    autograde(course)
    if leave == "excused":
        run("excuse", "ps", "ann", *WHY)
    else:
        drop_all_but(course, "bo", "cy")
    assert "ann, bo, essay: 10 -> 11" in run("adjust", "ps", "bo", "essay", "11", *WHY)
    assert standing(course, "bo") == ("graded", 19)
    assert history("bo")[-1]["points"] == 19


def test_a_dropped_student_leaves_the_exports_and_keeps_work_and_history(course):
    drop_all_but(course, "bo", "cy")
    for kind in ("csv", "json", "canvas", "moodle"):
        assert "ann" not in exported("--format", kind, "--by-question")
    assert "since they were dropped: 1" in run("export")
    assert run("history", "ann").startswith("ann (dropped)")
    drop_all_but(course, "ann", "bo", "cy")
    assert standing(course) == ("graded", 18)


def test_an_accommodation_moves_the_due_date_and_does_not_add_to_an_extension(course):
    hand_in(course, "ann", hour=24 + 72, proof=2100.5)
    autograde(course)
    assert standing(course) == ("graded", 12.6)
    assert "ps: due 2027-01-04 00:00 UTC" in run("accommodate", "ann", "48h", *WHY)
    assert standing(course) == ("graded", 16.2)
    assert course.rows(columns="n.late_submission_penalty")["ann"]["test"] == 1.4
    assert "until 2027-01-04 00:00" in run("extend", "ps", "ann", "2027-01-03 00:00")
    autograde(course, force=True)
    assert standing(course) == ("graded", 16.2)
    run("accommodate", "ann", "0", *WHY)
    assert standing(course) == ("graded", 14.4)
    assert "late penalty: 1.8 -> 3.6" in run("history", "ann")


def test_history_names_what_changed_outside_labproof_and_writes_nothing(course):
    hand_in(course, "ann", hour=30, proof=2100.5)
    autograde(course)
    term_course.write_course_file(course, Term(per_day=0.5))
    before = (course.root / "gradebook.db").read_bytes()
    last = history("ann")[-1]
    assert (last["author"], last["noticed"]) == ("labproof.toml", True)
    assert (last["reason"], last["points"]) == ("The late policy changed.", 9)
    assert (course.root / "gradebook.db").read_bytes() == before


def test_history_names_every_cause_and_not_whoever_ran_update(course):
    hand_in(course, "ann", hour=30, proof=2100.5)
    autograde(course)
    run("extend", "ps", "ann", "2027-01-02 01:00")
    course.mark("ann", "essay", 11)
    term_course.write_course_file(course, Term(per_day=0.5, evidenced=1.0))
    run("update")
    last = history("ann")[-1]
    assert last["noticed"]
    assert last["reason"] == (
        "The mark on essay was changed outside labproof. The points for a verdict, under "
        "[credit], changed. The late policy changed."
    )


def test_a_partners_history_does_not_have_the_reason_for_more_time(course):
    term_course.write_course_file(course, Term(group=("ann", "bo")))
    hand_in(course, "ann", hour=90, proof=2100.5)
    autograde(course)
    run("extend", "ps", "ann", "2027-01-03 00:00", "--reason", "Epilepsy.")
    run("accommodate", "ann", "2d", "--reason", "Epilepsy.")
    assert [event["reason"] for event in history("ann")[-2:]] == ["Epilepsy."] * 2
    assert "Epilepsy" not in run("history", "bo")
    assert "of a partner" in history("bo")[-1]["reason"]
    assert "do not add up" in run("accommodate", "ann", "1h", *WHY)


def test_history_says_why_a_regrade_or_a_twin_changed_a_score(course, monkeypatch):
    monkeypatch.setenv("JUPYTERHUB_USER", "head")
    (course.root / "source/ps/wanted.txt").write_text("43")
    autograde(course)
    last = history("ann")[-1]
    assert last["reason"] == "Graded again after a change to the homework's files."
    assert (last["author"], changes(last)) == ("head", {"test": (4, 0)})
    hand_in(course, "bo", hour=2, proof=2100.5)
    autograde(course)
    assert "same run" in history("ann")[-1]["reason"]


def test_a_history_from_a_newer_labproof_is_refused(course):
    course.sql("UPDATE labproof_history SET format = 2")
    assert "newer labproof" in run("export", status=2)


@pytest.mark.parametrize(
    "command", [["export"], ["update"], ["history", "ann"], ["report"], ["gradescope", "ps"]]
)
def test_a_course_with_grades_refuses_another_term(course, command):
    path = course.root / "labproof.toml"
    as_it_was = path.read_text()
    path.write_text(f'term = "2028"\n{as_it_was}')
    assert 'put `term = "default"` back' in run(*command, status=2)
    path.write_text(as_it_was)
    assert standing(course) == ("graded", 18)


def test_the_grader_refuses_another_term_until_no_grade_is_left(course):
    (course.root / "labproof.toml").write_text('term = "2028"')
    before = course.whole_gradebook()
    autograde(course)
    assert course.whole_gradebook() == before
    with pytest.raises(NbGraderException, match="grades from the term"):
        nbgrader_step(GenerateAssignment, course.root, "ps")
    course.sql("UPDATE grade SET auto_score = NULL, manual_score = NULL")
    autograde(course)
    assert standing(course, "cy") == ("review", None)
    (course.root / "labproof.toml").write_text("")
    assert "grades from the term '2028'" in run("export", status=2)


def test_a_copy_of_a_first_release_course_refuses_another_term(tmp_path, monkeypatch):
    root = shutil.move(copy_of_the_course(tmp_path), tmp_path / "next-year")
    monkeypatch.chdir(root)
    lines = (root / "labproof.toml").read_text().splitlines()
    edited = ['term = "next"' if line.startswith("term") else line for line in lines]
    (root / "labproof.toml").write_text("\n".join(edited))
    assert "now gives 'next'" in run("export", status=2)


@pytest.mark.parametrize(
    ("typed", "hours"),
    [("48h", 48), ("2 Days", 48), ("+1d 12h", 36), ("1,5d", 36), ("1w", 168), ("90min", 1.5)],
)
def test_a_span_as_people_type_it(typed, hours):
    assert read_span(typed) == timedelta(hours=hours)


@pytest.mark.parametrize("typed", ["2", "2m", "-1d", "50%", "1.5x", "", "2 dogs", "400d"])
def test_a_span_that_could_mean_something_else_is_refused(typed):
    with pytest.raises(LabproofError, match="SPAN is"):
        read_span(typed)


@given(st.integers(1, 365 * 24 * 60))
def test_a_span_is_read_as_it_is_written(minutes):
    assert read_span(span_text(timedelta(minutes=minutes))) == timedelta(minutes=minutes)


@given(st.text("0123456789.,+- dhwmine", max_size=12))
def test_any_text_gives_points_and_a_span_or_a_message(typed):
    for read, least in ((read_points, 0), (read_span, timedelta())):
        try:
            value = read(typed)
        except LabproofError as error:
            assert repr(typed) in str(error)
        else:
            assert value is None or value >= least
