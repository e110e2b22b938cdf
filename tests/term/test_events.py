"""Single events in a term, with what the instructor and the student are told."""

import shutil
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from unittest.mock import patch

import nbformat
import pytest
from nbgrader.api import Gradebook, MissingEntry
from nbgrader.apps.api import NbGraderAPI

from labproof.autograde.grading import local
from labproof.course import update
from labproof.course.extensions import grant_extension
from labproof.course.history import Cause
from labproof.course.layout import Layout, read_config
from labproof.course.marking import Decision
from support import groq_logs, term_course
from support.archives import zipped
from support.commands import labproof
from support.courses import Course, answer, as_stock_left_it, check, essay
from support.postgres import postgres
from support.review_page import ReviewQueue
from support.term_course import (
    DATA_FILE,
    PROOF,
    RIGHT,
    autograde,
    feedback,
    hand_in,
    reasons,
    standing,
    time_at,
)
from support.term_model import Term

QUICK = "c.LabProof.isolation = 'off'\nc.LabProof.check_source = False\n"


def decide(course, student, accept, comment=""):
    queue = ReviewQueue(Layout.find(course.root), "ps")
    (case,) = (case for case in queue.cases() if case.student == student)
    queue.decide(Decision(student, case.lab, case.fingerprint, accept, comment))


def add_to(path, text):
    path.write_text(path.read_text() + text)


@pytest.mark.parametrize(
    ("file", "text", "reason"),
    [
        ("submitted/ann/ps/run.log", "\n", "student's files have changed"),
        ("source/ps/wanted.txt", "\n", "files beside the source notebook have changed"),
        ("nbgrader_config.py", "c.Execute.timeout = 99", "grading settings have changed"),
        ("nbgrader_config.py", "c.LabProof.memory_mb = 999", "grading settings have changed"),
        ("labproof.toml", 'course = "another"', "grading settings have changed"),
        ("labproof.toml", 'models.minilm = ["minilm", "gpt2"]', "grading settings have changed"),
    ],
)
def test_a_changed_input_is_named_and_graded_again(course, file, text, reason):
    add_to(course.root / file, text)
    assert standing(course) == ("ungraded", None)
    assert reason in reasons(course)
    autograde(course)
    assert standing(course) == ("graded", 18)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("nbgrader_config.py", "c.LabProof.jobs = 1\nc.LabProof.hide_tests = True"),
        ("labproof.toml", 'site = "della"\nmodels.groqflow = []  # of another homework'),
    ],
)
def test_a_setting_that_cannot_change_a_result_leaves_it_current(course, file, text):
    add_to(course.root / file, text)
    assert standing(course) == ("graded", 18)


def test_a_copy_of_the_course_with_new_dates_and_clutter_is_current(course):
    for path in course.root.rglob("*"):
        path.touch()
    course.submit("ann", "{}", ".ipynb_checkpoints/hw-checkpoint.ipynb")
    assert standing(course) == ("graded", 18)


def test_a_test_that_was_edited_and_not_updated_is_said_aloud(course):
    term_course.write_test(course, adds=1, points=4)
    autograde(course)
    assert standing(course) == ("graded", 18)
    assert "differs from the gradebook in test" in reasons(course)
    assert "3 results are out of date" in labproof("update").stdout
    autograde(course)
    assert standing(course) == ("graded", 14)
    assert "differs" not in reasons(course)


def test_a_mark_from_a_page_that_shows_the_old_answer_finds_no_row(course):
    with Gradebook(f"sqlite:///{course.root}/gradebook.db") as book:
        shown = book.find_grade("essay", "hw", "ps", "bo").id
    hand_in(course, "bo", hour=2, essay="Since.")
    autograde(course)
    with Gradebook(f"sqlite:///{course.root}/gradebook.db") as book, pytest.raises(MissingEntry):
        book.find_grade_by_id(shown)


def test_an_essay_is_also_the_cells_below_it_and_the_picture_that_it_names(course):
    def hand_in_essay(below, picture):
        notebook = course.handout(code="number = 42", essay="See ![](plot.svg)")
        notebook.cells.append(nbformat.v4.new_markdown_cell(below))
        course.submit("ann", notebook)
        course.submit("ann", picture, "plot.svg")
        autograde(course)
        status, _ = standing(course)
        course.mark("ann", "essay", 10)
        return status

    hand_in_essay("More.", "a")
    assert hand_in_essay("More.", "a") == "graded"
    assert hand_in_essay("Less.", "a") == "review"
    assert hand_in_essay("Less.", "b") == "review"


def test_a_decision_outlasts_mended_code_and_not_another_log(course):
    decide(course, "cy", accept=False)
    hand_in(course, "cy", hour=2, essay="", test=43)
    autograde(course)
    assert course.standings()["cy"].verdict == "rejected"
    hand_in(course, "cy", hour=3, essay="", proof=1999.25)
    autograde(course)
    assert standing(course, "cy") == ("graded", 8)


def test_a_decision_can_be_undone(course):
    decide(course, "cy", accept=True, comment="Fine.")
    decide(course, "cy", accept=None)
    assert standing(course, "cy") == ("review", None)
    assert course.rows(columns="manual_score, needs_manual_grade")["cy"][PROOF] == (None, 1)
    assert course.rows("comment", "manual_comment")["cy"][PROOF] is None


@pytest.mark.parametrize("typed", [7, 4])
def test_a_score_typed_over_a_decision_rules(course, typed):
    decide(course, "cy", accept=True)
    decide(course, "cy", accept=False)
    replace(course, notebook="lab").mark("cy", PROOF, typed)
    autograde(course, force=True)
    assert standing(course, "cy") == ("graded", 4 + typed)


def test_a_decision_goes_with_a_log_in_another_notebook(course):
    def hand_in_printed(student, log):
        notebook = course.handout(code="number = 42")
        notebook.cells[0].outputs = [nbformat.v4.new_output("stream", text=log)]
        course.submit(student, notebook)
        course.submit(student, "", "run.log")

    hand_in_printed("bo", groq_logs.run(1999.25))
    hand_in_printed("cy", groq_logs.run(1999.25))
    autograde(course)
    decide(course, "bo", accept=False)
    decide(course, "cy", accept=True)
    hand_in_printed("bo", groq_logs.run(2050.75))
    hand_in_printed("cy", "")
    autograde(course)
    assert (standing(course, "bo"), standing(course, "cy")) == (("graded", 8), ("graded", 4))
    assert "has changed since it was given 4" in reasons(course, "cy")


def test_another_file_leaves_points_for_a_proof_standing_and_reopens_a_refusal(course):
    decide(course, "cy", accept=True)
    replace(course, notebook="lab").mark("ann", PROOF, 0)
    for student in ("ann", "cy"):
        course.submit(student, "Some thoughts.", "notes.txt")
    autograde(course)
    assert (standing(course), standing(course, "cy")) == (("review", None), ("graded", 8))
    decide(course, "ann", accept=False)
    assert standing(course) == ("graded", 14)


@pytest.mark.parametrize("typed", ["2027-01-02 5:05 PM", "02/01/2027 17:05", "17:05"])
def test_a_typed_time_that_nbgrader_would_misread_is_an_error(course, typed):
    course.submit("ann", typed, "timestamp.txt")
    autograde(course)
    assert standing(course) == ("error", None)


def test_a_log_whose_name_is_not_utf8_counts(course):
    (course.folder("ann") / "run.log").rename(course.folder("ann") / "r\udce9.log")
    autograde(course)
    assert standing(course) == ("graded", 18)


def test_regrades_decisions_and_extensions_on_postgresql(tmp_path):
    with postgres() as url:
        config = f"{QUICK}c.CourseDirectory.update(db_url={url!r}, course_id='course')"
        cells = [
            answer("code", "number = 42"),
            check("test", "assert number == 42", 4),
            essay(PROOF, 8),
        ]
        course = Course.make(tmp_path / "course", cells, config, files={DATA_FILE: ""})
        term_course.write_course_file(course, Term())
        for student in ("bo", "cy"):
            course.submit(student, course.handout(code="number = 0"))
            course.submit(student, groq_logs.run(2003.81), "run.log")
            course.submit(student, f"{time_at(30)} UTC", "timestamp.txt")
        autograde(course)
        decide(course, "cy", accept=True)
        course.submit("cy", course.handout(code="number = 42"))
        autograde(course)
        assert standing(course, "cy") == ("graded", 7.2)
        grant_extension(Layout.find(course.root), "ps", "cy", "2027-01-09", Cause("ta", "Ill."))
        assert standing(course, "cy") == ("graded", 8)


def test_a_comment_is_plain_in_formgrader_and_text_in_feedback_beside_the_reason(course):
    decide(course, "cy", accept=False, comment="1 < 2 <b>: ask me@example.edu")
    stored = course.rows("comment", "manual_comment")["cy"][PROOF]
    assert stored == "Rejected on review. 1 < 2 <b>: ask me@example.edu"
    page = feedback(course, "cy", "lab")
    assert "1 &lt; 2 &lt;b&gt;: ask me@example.edu" in page
    assert "Another submission shows the same run." in page
    assert "nothing for you to do yet" not in page


def test_feedback_says_when_it_is_not_final_and_is_not_made_from_old_results(course):
    assert "Score: 14.0" in feedback(course, "ann")
    hand_in(course, "ann", hour=2, test=43, proof=2100.5)
    assert "This score is not final." in feedback(course, "bo")
    assert "This score is not final." not in feedback(course, "cy")
    assert not course.folder("ann", "feedback").exists()


def test_a_regrade_that_fails_leaves_a_current_result_standing(course):
    course.configure(QUICK + "c.Autograde.sanitize_preprocessors.append(lambda *_: 1 / 0)")
    autograde(course, student="ann")
    assert standing(course) == ("error", None)  # other settings, so no result is current
    course.configure(QUICK)
    assert standing(course) == ("graded", 18)

    with patch.object(local, "prepare", side_effect=OSError(5, "Input/output error", "hw.ipynb")):
        autograde(course, force=True, student="ann")
    assert standing(course) == ("graded", 18)
    assert "a regrade failed: hw.ipynb: Input/output error" in reasons(course)
    autograde(course)
    assert "failed" not in reasons(course)


def test_a_grade_that_the_courses_own_hook_changes_is_current(course):
    hook = """
def lower(**_):
    import sqlite3
    with sqlite3.connect("gradebook.db") as db:
        db.execute("UPDATE grade SET auto_score = 3 WHERE cell_id IN (SELECT id FROM base_cell WHERE name = 'test')")
c.Autograde.post_convert_hook = lower
"""
    course.configure(QUICK + hook)
    autograde(course, force=True, student="ann")
    assert standing(course) == ("graded", 17)


def test_a_late_plugin_in_the_courses_folder_follows_marks_by_hand(course):
    (course.root / "labproof.toml").write_text("credit.evidenced = 0.5")
    (course.root / "half_off.py").write_text("""
from nbgrader.plugins import BasePlugin
class HalfOff(BasePlugin):
    def late_submission_penalty(self, student, score, seconds_late):
        return score / 2
""")
    course.configure(QUICK + "c.AssignLatePenalties.plugin_class = 'half_off.HalfOff'")
    course.sql("UPDATE assignment SET duedate = '2026-01-01 00:00:00.000000'")
    assert standing(course) == ("graded", 9)


def test_a_penalty_from_a_flag_is_kept(course):
    (course.root / "labproof.toml").write_text("credit.evidenced = 0.5")
    course.sql("UPDATE assignment SET duedate = '2026-01-01 00:00:00.000000'")
    course.autograde("--force", "--student=ann", "--LateSubmissionPlugin.penalty_method=zero")
    assert standing(course) == ("graded", 0)


def test_scores_have_no_binary_noise(course):
    term_course.write_course_file(course, Term(due_hour=-60, per_day=0.1))
    assert ",12.6,28.0,graded," in labproof("export").stdout
    assert "00000" not in labproof("export", "--by-question", "--format=canvas").stdout


def test_a_refused_update_names_the_cell_and_keeps_the_handout(course):
    path = course.root / "source/ps/hw.ipynb"
    notebook = nbformat.read(path, as_version=4)
    del notebook.cells[1]
    nbformat.write(notebook, path)
    result = labproof("update")
    assert result.exit_code == 2
    assert "added, removed or renamed: test in hw.ipynb" in result.stderr
    assert len(course.handout().cells) == 3


def test_an_update_that_nbgrader_cannot_make_keeps_the_handout(course):
    (course.root / "source/ps/hw.ipynb").write_text("{ damaged")
    assert "The earlier handout is kept." in labproof("update").stderr
    assert len(course.handout().cells) == 3


def test_update_needs_none_of_the_kits_homework(course, monkeypatch):
    monkeypatch.setattr(update, "_KIT_SOURCES", Path("removed"))
    assert "ps: due 2027-01-02" in labproof("update").stdout


def test_the_review_page_writes_nothing_and_a_replaced_due_date_is_said_aloud(course):
    course.sql("UPDATE assignment SET duedate = '2027-03-01 00:00:00.000000'")
    before = (course.root / "gradebook.db").read_bytes()
    assert len(ReviewQueue(Layout.find(course.root), "ps").cases()) == 2
    assert (course.root / "gradebook.db").read_bytes() == before
    assert "replaces the gradebook's 2027-03-01" in labproof("update").stdout


def test_formgrader_does_not_list_an_extension_as_work(course):
    course.sql("INSERT INTO student (id) VALUES ('di')")
    labproof("extend", "ps", "di", "2027-01-09")
    formgrader = NbGraderAPI(config=read_config(course.root))
    assert [row["student"] for row in formgrader.get_submissions("ps")] == ["ann", "bo", "cy"]
    hand_in(course, "di", hour=100, essay="", proof=0)
    autograde(course)
    assert standing(course, "di") == ("graded", 4)


def test_formgrader_shows_the_cause_of_a_failure_with_no_traceback(course):
    hand_in(course, "ann", test="damaged")
    result = NbGraderAPI(config=read_config(course.root)).autograde("ps", "ann")
    assert "hw.ipynb is not a readable notebook" in result["error"]
    assert len(result["error"].splitlines()) < 12


def test_a_folder_that_starts_with_a_dot_is_named(course, caplog):
    hand_in(course, ".dot")
    autograde(course)
    assert "submitted/.dot is left out" in caplog.text


@pytest.mark.parametrize(
    "command",
    ["export", "report", "update", "review ps", "extend ps ann 2027-01-09", "collect ps ."],
)
def test_a_damaged_gradebook_is_one_line(course, command):
    (course.root / "gradebook.db").write_bytes(b"damaged" * 999)
    result = labproof(*command.split())
    assert result.exit_code == 2
    assert "backup" in result.stderr


def test_a_damaged_gradebook_or_a_folder_that_cannot_be_written_stops_grading(course, caplog):
    (course.root / "gradebook.db").write_bytes(b"damaged" * 999)
    autograde(course)
    assert "restore a backup" in caplog.text
    shutil.rmtree(course.root / ".labproof")
    (course.root / ".labproof").touch()  # which stops root too, as permissions would not
    autograde(course)
    assert "Check that the course's folder can be written to" in caplog.text


def test_a_record_does_not_grow_with_the_number_of_twins(course):
    record = course.root / ".labproof/records/ps/bo.json"
    size = record.stat().st_size
    for number in range(12):
        hand_in(course, f"twin{number}")
    autograde(course, force=True)
    assert record.stat().st_size == size
    case = ReviewQueue(Layout.find(course.root), "ps").cases()[0]
    assert (len(case.twins), case.has_more_twins) == (10, True)


def test_the_report_does_not_call_a_class_missing_before_anyone_hands_in(course):
    with Gradebook(f"sqlite:///{course.root}/gradebook.db") as book:
        book.add_assignment("later", duedate=datetime(2027, 5, 1))
    labproof("report")
    assert "nobody has handed it in yet" in (course.root / "report.html").read_text()


def test_results_whose_records_were_lost_are_graded_again_and_keep_their_marks(course):
    decide(course, "cy", accept=True)
    course.mark("bo", "essay", 9)
    shutil.rmtree(course.root / ".labproof")
    hand_in(course, "bo", essay="Since.")  # with the same timestamp
    assert standing(course) == ("ungraded", None)
    assert "No record in .labproof/" in reasons(course)
    autograde(course)
    assert standing(course) == ("graded", 18)
    assert standing(course, "cy") == ("graded", 8)
    assert "changed since it was given 9" in reasons(course, "bo")


def collect_anns_work_a_week_late(course):
    files = term_course.files_of(course, RIGHT | {"proof": 2100.5, "test": 43})
    named = {f"Ann_1_assignsubmission_file/{name}": text for name, text in files.items()}
    Path("moodle.zip").write_bytes(zipped(named, (2027, 1, 9, 0, 0, 0)))
    labproof("collect", "ps", "moodle.zip")


def test_an_unknown_time_stays_unknown_without_the_records(course):
    collect_anns_work_a_week_late(course)
    shutil.rmtree(course.root / ".labproof")
    autograde(course)
    assert standing(course) == ("review", None)
    assert "when it was handed in is unknown" in reasons(course)
    assert course.rows(columns="late_submission_penalty")["ann"][PROOF] is None


def test_an_unknown_time_stays_unknown_when_the_work_is_moved_away(course):
    collect_anns_work_a_week_late(course)
    autograde(course)
    shutil.rmtree(course.root / "submitted/ann")
    assert standing(course) == ("review", None)


def test_nobody_is_said_to_have_typed_in_a_test_that_the_instructor_changed(course):
    term_course.write_test(course, adds=1, points=2)
    labproof("update")
    autograde(course)
    assert "locked" not in reasons(course)


def test_nothing_is_regraded_without_the_data_that_it_was_graded_with(course, caplog):
    shutil.rmtree(course.root / "source")
    autograde(course)
    assert "Put it back" in caplog.text
    assert course.rows()["ann"]["test"] == 4


def test_a_new_due_date_names_the_extensions_that_move(course):
    labproof("extend", "ps", "bo", "2027-01-09")
    term_course.write_course_file(course, Term(due_hour=48))
    assert "The extensions of bo move with it." in labproof("update").stdout


class TestAResultThatStockNbgraderLeft:
    @pytest.fixture(autouse=True)
    def without_records(self, course):
        as_stock_left_it(course)

    def test_is_current_and_keeps_its_mark_through_a_regrade(self, course):
        assert standing(course) == ("graded", 18)
        autograde(course, force=True)
        assert standing(course) == ("graded", 18)

    def test_goes_out_of_date_with_the_next_update(self, course):
        term_course.write_test(course, adds=0, points=2)
        labproof("update")
        assert standing(course) == ("ungraded", None)
        autograde(course)
        assert standing(course) == ("graded", 16)

    @pytest.mark.parametrize(("change", "score"), [({"test": 43}, 14), ({"essay": "Since."}, None)])
    def test_keeps_a_mark_only_for_the_same_answer(self, course, change, score):
        hand_in(course, "ann", hour=2, proof=2100.5, **change)
        assert standing(course) == ("ungraded", None)
        autograde(course)
        assert course.standings()["ann"].score == score

    def test_is_out_of_date_by_the_gradebooks_time_when_autograded_is_gone(self, course):
        shutil.rmtree(course.root / "autograded")
        hand_in(course, "ann", hour=2, proof=2100.5, essay="Since.")
        assert standing(course) == ("ungraded", None)
        autograde(course)
        assert standing(course) == ("review", None)

    def test_goes_out_of_date_although_its_work_was_moved_away(self, course):
        shutil.rmtree(course.root / "submitted/ann")
        assert standing(course) == ("graded", 18)
        term_course.write_test(course, adds=0, points=0)
        labproof("update")
        assert standing(course) == ("ungraded", None)
