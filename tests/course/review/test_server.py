"""The class page and the marking screen's actions, over HTTP. The class is graded once."""

import json
import logging
import time
from contextlib import chdir
from datetime import datetime, timedelta

import psutil
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from labproof.course.grades.snapshot import Snapshot
from labproof.course.hand_in_times import mark_upper_bound
from labproof.course.layout import Layout
from labproof.course.marking import CellKey, Mark, Marking
from labproof.course.review import claims, open_course
from labproof.course.review.actions import Actions
from labproof.course.review.board import Board
from labproof.course.review.homework import HomeworkReview
from labproof.course.review.overview import short_span_text
from labproof.course.review.server import ReviewServer
from labproof.errors import LabproofError
from support import small_homework
from support.commands import labproof
from support.courses import Course, answer, cell_named, check, locked
from support.review_page import (
    Refused,
    Screen,
    address_of,
    marking_address,
    request,
    serving,
    settled_page,
    text_of,
    written_question,
)

SAME = "It keeps the variance at 1. See ![](plot.png)"
WAITING = {"same1", "same2", "other_plot", "other_output", "goes_on", "late"}


def marked_by_hand(cell, **marks):
    cell.metadata.nbgrader.update(marks)
    return cell


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    """Four give the same text, but only `same1` and `same2` also the same picture and output."""
    task = new_markdown_cell("Keep it tidy.", metadata=locked("tidy", "").metadata)
    cells = [
        answer("code", "def score(): return 2"),
        check("test_score", "score()", 2),
        locked("measure", "pass"),
        *written_question(),
        marked_by_hand(answer("plot", "print(1)"), grade=True, points=1),
        marked_by_hand(task, task=True, points=1),
    ]
    course = Course.make(tmp_path_factory.mktemp("review") / "course", cells)
    course.sql("UPDATE assignment SET duedate = '2020-01-01 00:00:00.000000'")
    course.sql("INSERT INTO student (id) VALUES ('absent')")
    course.sql("INSERT INTO student (id, first_name, last_name) VALUES ('goes_on', 'Gale', 'Onne')")
    for student in WAITING:
        notebook = course.handout(code="def score(): return 2", why=SAME, plot="print(6 * 7)")
        printed = "9 ms" if student == "other_output" else "3 ms"
        cell_named(notebook, "measure").outputs = [new_output("stream", text=printed)]
        if student == "goes_on":
            cell_named(notebook, "why").source = "Gale Onne (goes_on): ![](link.png) goes_on.txt"
            cell_named(notebook, "code").source = "def score(): return 99"
            notebook.cells.insert(5, new_code_cell("print('and' + ' below')"))
            course.submit(student, "My notes.", "goes_on.txt")
        if student == "late":
            cell_named(notebook, "why").source = "Sorry."
            course.submit(student, "2020-01-02 03:00:00 UTC", "timestamp.txt")
        course.submit(student, notebook)
        course.submit(student, b"B" if student == "other_plot" else b"A", "plot.png")
    course.submit("broken", "cut off")
    assert "6 to review" in course.autograde(status=None)
    return course


@pytest.fixture
def course(graded, tmp_path):
    return graded.copied_to(tmp_path / "course")


@pytest.fixture
def server(course, monkeypatch):
    # The comparison has tests of its own, and takes a process.
    async def no_comparison(self):
        pass

    monkeypatch.setattr(open_course.AlikeAnswers, "update", no_comparison)
    with serving(course) as server:
        yield server


@pytest.fixture
def link(server):
    return server.addresses["ta1"]


@pytest.fixture
def first(link):
    return Screen(link)


@pytest.fixture
def second(server):
    return Screen(server.addresses["ta2"])


def scores(course, cell="why"):
    rows = course.rows(columns="manual_score")
    return {student: cells[cell] for student, cells in rows.items() if cells[cell] is not None}


def class_rows(link):
    rows = settled_page(link).select("#class > tr")
    return {text_of(row).split()[0]: text_of(row) for row in rows}


def command(course, *arguments):
    with chdir(course.root):
        result = labproof(*arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_the_class_page_says_where_each_student_stands(course, server, link):
    assert server.to_review == len(WAITING)
    course.submit("same2", "more", "notes.txt")
    course.submit("new", course.handout())
    command(course, "excuse", "ps", "other_plot", "--reason", "Ill.")
    for cell in ("why", "plot", "tidy"):
        course.mark("same1", cell, 1)

    rows = class_rows(link)
    assert rows["same1"].startswith("same1 graded 5 ")
    assert rows["late"].startswith("late waiting 1 d 3 h why: waits")
    assert "failed hw.ipynb is not a readable notebook" in rows["broken"]
    assert "changed since they were graded. Run nbgrader autograde ps" in rows["same2"]
    assert rows["new"] == "new ungraded Not graded yet. Run nbgrader autograde ps."
    assert rows["absent"] == "absent missing"
    assert rows["other_plot"] == "other_plot excused"
    assert list(class_rows(f"{link}&show=late")) == ["late"]
    assert list(class_rows(f"{link}&find=gale")) == ["goes_on"]


def test_work_that_waits_for_its_time_says_what_to_do(course):
    course.configure("c.LateSubmissionPlugin.penalty_method = 'zero'")
    stamp = (course.folder("late") / "timestamp.txt").read_text()
    mark_upper_bound(Layout.find(course.root), "late", "ps", stamp, datetime(2020, 1, 2, 3))
    with serving(course) as server:
        page = BeautifulSoup(request(server.addresses["ta1"] + "&show=late").body, "html.parser")
    assert "at most 1 d 3 h" in text_of(page)
    assert "Run labproof collect again with --times FILE" in text_of(page)


def test_a_large_class_is_shown_at_once_and_then_brought_up_to_date(course, link, monkeypatch):
    monkeypatch.setattr(open_course, "_SECONDS_THAT_A_PAGE_WAITS", 0)
    course.mark("late", "why", 4)
    page = request(link).body
    assert b"data-pending" in page
    assert b"why: 4" not in page
    assert "why: 4" in class_rows(link)["late"]


def test_a_reading_that_began_before_a_mark_does_not_bring_the_old_state_back(course):
    layout, question = Layout.find(course.root), CellKey("hw", "why")
    with Marking(layout, "ps") as marking:
        review = HomeworkReview(marking)
        begun = time.monotonic()
        older = Board.warmed(Snapshot.read(layout, "ps"))
        row = review.pile(question).entries["late"].row
        marking.give(question, {"late": row}, Mark(points=2), "ta1")
        review.adopt(older, begun)
        assert review.pile(question).entries["late"].cell.score == 2


def test_without_an_id_every_homework_is_listed_with_its_counts(course):
    with serving(course, whole_course=True) as server:
        link = server.addresses["ta1"]
        assert text_of(settled_page(link).select_one("table > tr")) == "ps 6 1 1 1"
        assert request(address_of(link, "mark", homework="other")).status == 409


@pytest.mark.parametrize(
    ("seconds", "text"), [(0.2, "1 s"), (90, "1 min"), (3660, "1 h 1 min"), (172_860, "2 d")]
)
def test_lateness_is_told_in_two_units_at_most(seconds, text):
    assert short_span_text(timedelta(seconds=seconds)) == text


def test_only_answers_that_are_the_same_in_all_are_marked_as_one(course, first):
    sizes = {student: len(first.open_that_of(course, student)["rows"]) for student in WAITING}
    assert sizes == dict.fromkeys(WAITING, 1) | {"same1": 2, "same2": 2}
    first.open_that_of(course, "same2")
    first.give(1, 2)
    assert scores(course) == {"same1": 3, "same2": 3}


def test_an_identical_answer_with_a_mark_of_its_own_keeps_it(course, link, first):
    command(course, "adjust", "ps", "same1", "why", "4", "--reason", "On appeal.")
    settled_page(link)
    first.open_that_of(course, "same2")
    first.give(1)
    assert scores(course) == {"same1": 4, "same2": 2}


def test_the_same_text_for_another_drawn_task_is_another_answer(tmp_path):
    small_homework.make_course(tmp_path / "course")
    course = Course(tmp_path / "course", "scale", "scale-homework")
    for student in ("s1", "s2", "s3", "s4"):  # of three variants, so two share one
        course.submit(student, course.handout(scale=small_homework.RIGHT, why="Because."))
    course.autograde()
    board = Board.warmed(Snapshot.read(Layout.find(course.root), "scale"))
    pile = board.piles[CellKey(course.notebook, "why")]
    drawn = {student: board.work(pile, student).variants["factor"] for student in pile.entries}
    assert len(set(drawn.values())) > 1
    for student, entry in pile.entries.items():
        identical = {each.student for each in board.identical_to(pile, entry)}
        assert identical == {each for each in drawn if drawn[each] == drawn[student]}
    with serving(course) as server:
        screen = Screen(server.addresses["ta1"], notebook=course.notebook)
        assert f"Multiply by {drawn['s1']}." in screen.open_that_of(course, "s1")["tasks"]


def test_added_cells_and_saved_output_are_shown_and_tell_answers_apart(tmp_path):
    by_hand = marked_by_hand(answer("plot", "pass"), grade=True, points=1)
    course = Course.make(tmp_path / "course", [*written_question(), locked("end", "pass"), by_hand])
    for student, place, text in [
        ("above", 1, "Right."),
        ("other", 1, "Wrong."),
        ("below", 2, "So."),
    ]:
        notebook = course.handout(plot="on_the_cluster = False")
        notebook.cells.insert(place, new_markdown_cell(text))
        cell_named(notebook, "plot").outputs = [new_output("stream", text=f"{text} 3 ms")]
        course.submit(student, notebook)
    blank = course.handout()
    blank.cells.insert(2, new_markdown_cell(""))
    course.submit("blank", blank)
    assert "3 to review" in course.autograde()
    assert course.rows()["blank"]["why"] == 0
    with serving(course) as server:
        for cell, shown in [("why", "Right."), ("plot", "Right. 3 ms")]:
            opened = Screen(server.addresses["ta1"], cell).open_that_of(course, "above")
            assert len(opened["rows"]) == 1
            assert shown in text_of(opened["html"])


def test_a_comment_from_formgrader_with_no_score_is_shown_and_not_lost(course, link, first):
    first.open_that_of(course, "same1")
    course.mark("same1", "why", None, "Ask about this.")
    with pytest.raises(Refused, match="Somebody"):
        first.give(1)
    assert len(first.open_that_of(course, "same1")["rows"]) == 1
    assert first.saved["comment"] == "Ask about this."


def test_an_answer_has_its_further_cells_its_files_and_the_saved_output(course, first):
    shown = text_of(first.open_that_of(course, "goes_on")["html"])
    for part in ("and below", "My notes.", "as the student saved it 3 ms"):
        assert part in shown
    assert "6 * 7" not in shown
    assert "6 * 7" in first.ask("notebook")["html"]
    assert "base64,Qg==" in first.open_that_of(course, "other_plot")["html"]


def test_a_link_out_of_the_students_folder_shows_nothing(course, first):
    link = course.folder("goes_on", "autograded") / "link.png"
    link.symlink_to(course.folder("other_plot") / "plot.png")
    assert "<img" not in first.open_that_of(course, "goes_on")["html"]
    link.unlink()
    link.write_bytes(b"B")
    assert "<img" in first.open_that_of(course, "goes_on")["html"]


def test_an_answer_that_cannot_be_read_says_so_and_is_like_no_other(course, link, first):
    for student in ("same1", "same2"):
        (course.folder(student, "autograded") / "hw.ipynb").write_text("cut off")
    shown = first.open_that_of(course, "same1")
    assert "cannot be read in autograded/" in shown["html"]
    assert len(shown["rows"]) == 1


def test_the_question_comes_with_the_notes_and_the_items(link, first):
    question = request(marking_address(link)).body.decode()
    assert "in the score?" in question
    assert "own output" in question
    first.open()
    assert (first.item(1)["text"], first.item(1)["points"]) == ("names the variance", 2)


def test_no_name_is_sent_unless_it_is_asked_for(course, link, first):
    first.open_that_of(course, "goes_on")
    sent = [first.state, first.ask("notebook"), first.ask("notebook", as_graded=True)]
    text = json.dumps(sent) + request(marking_address(link)).body.decode()
    assert [name for name in ("goes_on", "Gale", "Onne") if name in text] == []
    named = first.open("to", names=True)
    assert named["who"] == "goes_on Gale Onne"
    assert "Gale Onne (goes_on)" in named["html"]


def test_only_a_test_without_a_score_is_handed_out(course, link):
    screen = Screen(link, "test_score")
    assert "score() 99 The student's code def score(): return 99" in text_of(screen.open()["html"])
    assert screen.state["total"] == 1
    assert "99" in screen.saved["remarks"][0]
    screen.give(points=1.5, comment="Nearly.")
    assert scores(course, "test_score") == {"goes_on": 1.5}
    assert screen.saved["comment"] == "Nearly."


def test_code_has_its_output_and_a_task_has_all_of_the_work(course, link):
    assert "print(6 * 7) 42" in text_of(Screen(link, "plot").open_that_of(course, "late")["html"])
    task = text_of(Screen(link, "tidy").open_that_of(course, "late")["html"])
    assert task == "def score(): return 2 Sorry. print(6 * 7) 42 plot.png"


def test_a_lapsed_mark_is_mentioned(course, link, first):
    course.mark("late", "why", 4, "Good.")
    course.submit("late", course.handout(why="Second thoughts."))
    course.autograde("--student", "late")
    settled_page(link)
    assert "Second thoughts." in first.open_that_of(course, "late")["html"]
    assert "has changed since it was given 4 by hand" in first.saved["remarks"][0]


def test_voided_questions_and_excused_students_are_left_out(course, link, first):
    command(course, "void", "ps", "plot", "--reason", "Unclear.")
    command(course, "excuse", "ps", "late", "--reason", "Ill.")
    assert "plot" not in settled_page(link).find(id="questions").text
    assert request(marking_address(link, "plot")).status == 409
    first.open()
    assert first.state["total"] == len(WAITING) - 1


def test_no_two_tabs_are_handed_the_same_answer(link, first, second):
    tabs = [first, second, *(Screen(link) for _ in range(4))]
    answers = [tab.open() for tab in tabs]
    rows = [row for each in answers[:-1] for row in each["rows"]]
    assert len(rows) == len(set(rows)) == len(WAITING)
    assert answers[-1] is None
    assert tabs[-1].state["withOthers"] == len(WAITING)
    with pytest.raises(Refused, match="ta1 has this answer open"):
        second.open("to", rows=answers[0]["rows"])
    first.ask("leave")
    assert tabs[-1].open() == answers[0]


def test_a_skipped_answer_is_free_and_comes_round_again(first, second):
    skipped = first.open()
    first.open()
    assert second.open() == skipped
    second.ask("leave")
    assert [first.open() for _ in range(4)][-1] == skipped


def test_marked_answers_can_be_gone_through_in_both_directions(first):
    order = []
    while first.open():
        order.append(first.state["answer"]["rows"])
        first.give()
    assert [first.open("next")["rows"] for _ in order] == order
    assert [first.open("previous")["rows"] for _ in order[1:]] == order[-2::-1]
    assert first.saved["score"] == 0


def test_one_who_walked_away_cannot_overwrite_the_next_markers_work(
    course, first, second, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(claims, "SECONDS_HELD", 0)
        first.open_that_of(course, "late")
    second.open_that_of(course, "late")
    with pytest.raises(Refused, match="ta2 has this answer open"):
        first.give(2)
    second.give(1)
    second.open()
    with pytest.raises(Refused, match="changed this mark"):
        first.give(2)
    assert scores(course) == {"late": 2}


@pytest.mark.parametrize("server_has_noticed", [False, True])
def test_a_mark_from_formgrader_is_not_overwritten_unseen(course, link, first, server_has_noticed):
    first.open_that_of(course, "late")
    course.mark("late", "why", 4)
    if server_has_noticed:
        settled_page(link)
    with pytest.raises(Refused, match="changed this mark"):
        first.give(1)
    first.open("to")
    assert first.saved["score"] == 4
    first.give(1)
    assert scores(course) == {"late": 2}


def test_each_marker_undoes_their_own_actions_and_is_their_author(course, first, second):
    first.open_that_of(course, "late")
    first.give(1)
    second.open_that_of(course, "goes_on")
    second.give(1)
    first.ask("item", old=first.item(1), new=first.item(1) | {"points": 3})
    assert scores(course) == {"late": 3, "goes_on": 3}
    assert "ta2" in command(course, "history", "goes_on")
    first.ask("undo")
    assert scores(course) == {"late": 2, "goes_on": 2}
    first.ask("undo")
    assert scores(course) == {"goes_on": 2}
    with pytest.raises(Refused, match="nothing left to undo"):
        first.ask("undo")


def test_an_undo_that_a_grader_held_up_can_be_tried_again(course, first):
    first.open()
    first.give(1)
    with Layout.find(course.root).lock(), pytest.raises(Refused, match="A grader is running"):
        first.ask("undo")
    first.ask("undo")
    assert scores(course) == {}


def test_two_markers_changes_to_the_rubric_both_hold_unless_they_clash(first, second):
    first.open()
    second.open()
    deleted = first.item(1)
    first.ask("item", old=deleted)
    with pytest.raises(Refused, match="deleted that item"):
        second.give(1)
    with pytest.raises(Refused, match="changed that item"):
        second.ask("item", old=deleted, new=deleted | {"points": 1})
    second.ask("item", new={"id": "", "text": "rambles", "points": -1})
    assert [second.item(number)["text"] for number in (1, 2)] == ["gives an example", "rambles"]


def test_only_a_whole_key_opens_anything(course, link, first):
    first.open()
    for wrong in (link[:-1], link.partition("=")[0] + "="):
        for address in (wrong, address_of(wrong, "alike"), marking_address(wrong)):
            assert request(address).status == 403
        intruder = Screen(wrong)
        intruder.state = first.state
        with pytest.raises(Refused, match="Open the whole address"):
            intruder.give(1)
    assert scores(course) == {}


@pytest.mark.parametrize("body", [[], {"rows": []}, {"tab": "1", "mark": {"points": "many"}}])
def test_a_request_that_is_no_action_is_refused(link, body):
    assert request(marking_address(link, page="do-give"), body).status == 400


def test_no_key_is_logged(link, first, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(Actions, "_open", lambda self: 1 / 0)
    with pytest.raises(Refused, match="Its terminal says why"):
        first.open()
    assert request(address_of(link, "mark")).status == 400
    assert request(address_of(link, "nowhere")).status == 404
    assert "ZeroDivisionError" in caplog.text
    assert link.partition("=")[2] not in caplog.text


def test_it_listens_on_loopback_and_names_a_port_that_is_taken(course, server):
    sockets = [each for each in psutil.Process().net_connections() if each.status == "LISTEN"]
    assert [each.laddr.ip for each in sockets if each.laddr.port == server.port] == ["127.0.0.1"]
    another = ReviewServer(Layout.find(course.root), "ps", ["ta1"], server.port)
    with pytest.raises(LabproofError, match="Give another --port"), another:
        pass


@pytest.mark.parametrize(
    ("arguments", "words"), [(["pz"], "'pz'"), (["ps", "--marker", " "], "Give --marker a name")]
)
def test_a_mistake_on_the_command_line_is_named(course, arguments, words):
    with chdir(course.root):
        result = labproof("review", *arguments, "--no-browser")
    assert result.exit_code == 2
    assert words in result.stderr
