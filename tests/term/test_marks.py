"""Rubrics and marks, as the review page writes them.

In the course, ann has 4 + 10 + 4 of 28. bo and cy have the same log, and bo's essay is not marked.
"""

import json
from dataclasses import replace
from unittest.mock import patch

import nbformat
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from labproof import kit
from labproof.course.history import Cause
from labproof.course.layout import Layout
from labproof.course.marking import CellKey, Decision, GraderIsRunning, Item, Mark, Marking
from labproof.course.marking.scheme import parse_scheme, rubric_in_source
from labproof.course.notebook_cells import read_cells
from labproof.errors import LabproofError
from support.commands import labproof
from support.term_course import PROOF, autograde, feedback, hand_in, standing

ESSAY, TEST = CellKey("hw", "essay"), CellKey("hw", "test")
CAUSE, FIGURE, SLIP = Item("a", "Names the cause", 3), Item("b", "$x<y$", 2), Item("c", "Slip", -4)
ITEMS = (CAUSE, FIGURE, SLIP)


@pytest.fixture
def marking(course):
    with Marking(Layout.find(course.root), "ps") as opened:
        opened.change_rubric(ESSAY, ITEMS, "head")
        yield opened


def row_id(marking, student, question=ESSAY):
    return (
        marking.snapshot.submission(student).notebooks[question.notebook].grades[question.cell].id
    )


def give(marking, student, mark, question=ESSAY):
    return marking.give(question, {student: row_id(marking, student, question)}, mark, "ta")


def stored(course, student):
    """What Formgrader shows for the essay."""
    grade = course.rows(columns="manual_score, needs_manual_grade")[student]["essay"]
    return (*grade, course.rows("comment", "manual_comment")[student]["essay"])


def last_event(student):
    return json.loads(labproof("history", student, "--json").stdout)[-1]


def test_a_mark_is_a_manual_grade_and_a_comment_that_lists_its_items(course, marking):
    give(marking, "bo", Mark(("b", "a"), comment="Good."))
    assert stored(course, "bo") == (5, False, "- (+3) Names the cause\n- (+2) $x<y$\n\nGood.")
    event = last_event("bo")
    assert (event["author"], event["reason"]) == (
        "ta",
        "(+3) Names the cause (+2) $x<y$ Comment: Good.",
    )
    with Marking(marking.snapshot.layout, "ps") as later:
        assert later.mark_of(ESSAY, "bo") == Mark(("b", "a"), comment="Good.")


def test_items_never_add_up_to_less_than_nothing_or_more_than_all():
    assert Mark(("a", "c")).worth(ITEMS, 16) == 0
    assert Mark(("a", "b")).worth(ITEMS, 4) == 4


def test_a_changed_item_changes_all_who_have_it_and_undo_puts_it_back(course, marking):
    give(marking, "bo", Mark(("a", "b")))
    give(marking, "cy", Mark(("b",)))
    step = marking.change_rubric(ESSAY, (replace(CAUSE, points=7), FIGURE), "head")
    assert [stored(course, each)[0] for each in ("ann", "bo", "cy")] == [10, 9, 2]
    assert last_event("bo")["reason"].endswith("“Names the cause” is now worth 7, not 3.")
    assert last_event("cy")["action"] == "marked"
    marking.undo(step, "head")
    deleted = marking.change_rubric(ESSAY, (FIGURE,), "head")
    assert stored(course, "bo") == (2, False, "- (+2) $x<y$")
    marking.undo(deleted, "head")
    assert stored(course, "bo")[0] == 5


def test_what_was_typed_over_a_mark_stays_when_the_rubric_changes(course, marking):
    for student in ("ann", "bo", "cy"):
        give(marking, student, Mark(("a",)))
    course.mark("ann", "essay", 3, "- (+3) Names the cause\nSee me.")
    course.mark("bo", "essay", 11)
    labproof("adjust", "ps", "cy", "essay", "12", "--reason", "Asked.")
    marking.change_rubric(ESSAY, (replace(CAUSE, points=7),), "head")
    assert stored(course, "ann") == (7, False, "- (+7) Names the cause\n\nSee me.")
    assert [stored(course, each)[0] for each in ("bo", "cy")] == [11, 12]
    assert "essay: Adjusted to 12: Asked." in course.standings()["cy"].reasons


def test_an_adjustment_to_the_same_score_holds_against_the_rubric_and_undo(course, marking):
    step = give(marking, "bo", Mark(("a",)))
    labproof("adjust", "ps", "bo", "essay", "3", "--reason", "It stands.")
    with pytest.raises(LabproofError, match="Somebody else"):
        marking.undo(step, "ta")
    marking.change_rubric(ESSAY, (replace(CAUSE, points=1),), "head")
    assert stored(course, "bo")[0] == 3


def test_a_marker_overrules_an_adjustment_only_by_taking_it_off_first(course, marking):
    marking.adjust(ESSAY, "bo", 2, Cause("head", "Asked."))
    with pytest.raises(LabproofError, match="first take the mark off"):
        give(marking, "bo", Mark(("a",)))
    give(marking, "bo", Mark(points=2, comment="Agreed."))
    assert "essay: Adjusted to 2: Asked." in course.standings()["bo"].reasons
    give(marking, "bo", None)
    give(marking, "bo", Mark(("a",)))
    assert stored(course, "bo")[0] == 3


def test_the_historys_text_shows_a_markers_keys_as_one_mark(course, marking):
    give(marking, "bo", Mark(("a",)))
    give(marking, "bo", Mark(("a", "b")))
    printed = labproof("history", "bo").stdout
    assert printed.count("marked by ta.") == 1
    assert "essay: not marked -> 5 (by hand)" in printed


def test_an_adjustment_does_not_land_on_work_that_was_graded_while_it_waited(course, marking):
    marking.snapshot.made_from("bo")  # as the command does before it waits for the lock
    hand_in(course, "bo", hour=2, test=7)
    autograde(course)
    with pytest.raises(LabproofError, match="has changed"):
        marking.adjust(TEST, "bo", 1, Cause("head", "Asked."))
    assert course.rows(columns="manual_score")["bo"]["test"] is None


def test_undo_restores_no_mark_formgraders_mark_and_a_decision(course, marking):
    before = course.whole_gradebook()
    both = {student: row_id(marking, student) for student in ("ann", "bo")}
    proof = row_id(marking, "cy", CellKey("lab", PROOF))
    steps = [
        marking.give(ESSAY, both, Mark(("a",)), "ta"),
        marking.decide(Decision("cy", "minilm", proof, True, "Fine."), "ta"),
        marking.decide(Decision("cy", "minilm", proof, False, ""), "ta"),
    ]
    marking.undo(steps.pop(), "ta")
    assert standing(course, "cy") == ("graded", 8)
    for step in reversed(steps):
        marking.undo(step, "ta")
    assert course.whole_gradebook() == before


def test_nobody_overwrites_or_undoes_a_mark_that_they_have_not_seen(course, marking):
    step = give(marking, "bo", Mark(("a",)))
    course.mark("bo", "essay", 11)
    with pytest.raises(LabproofError, match="Somebody else"):
        give(marking, "bo", Mark(("b",)))
    with pytest.raises(LabproofError, match="Somebody else"):
        marking.undo(step, "ta")
    assert stored(course, "bo")[0] == 11


def test_a_mark_for_an_answer_that_has_changed_is_refused_for_all_who_shared_it(course, marking):
    both = {student: row_id(marking, student) for student in ("ann", "bo")}
    hand_in(course, "bo", hour=2, essay="Since.")
    autograde(course)
    with pytest.raises(LabproofError, match="has changed"):
        marking.give(ESSAY, both, Mark(("a",)), "ta")
    assert (stored(course, "ann")[0], stored(course, "bo")[0]) == (10, None)


def test_a_mark_and_its_history_are_saved_together_or_not_at_all(course, marking):
    failing = patch("labproof.course.marking.marking.record_action", side_effect=OSError)
    with failing, pytest.raises(OSError):
        give(marking, "bo", Mark(("a",)))
    assert stored(course, "bo") == (None, True, None)
    assert marking.mark_of(ESSAY, "bo") is None


def test_nothing_is_written_while_a_grader_runs(course):
    layout = Layout.find(course.root)
    with Marking(layout, "ps", wait_seconds=0) as marking:
        with layout.lock(), pytest.raises(GraderIsRunning):
            give(marking, "bo", Mark())
        give(marking, "bo", Mark())
    assert stored(course, "bo") == (0, False, None)


@pytest.mark.parametrize("question", [ESSAY, TEST])
def test_the_student_reads_the_items_and_html_in_them_stays_text(course, marking, question):
    marking.change_rubric(question, (Item("x", "Has no <img src=x> tag", 1),), "head")
    give(marking, "ann", Mark(("x",), comment="<iframe></iframe> and `<b>`"), question)
    page = BeautifulSoup(feedback(course, "ann"), "html.parser").body
    assert "(+1) Has no <img src=x> tag" in page.get_text()
    assert "<iframe></iframe> and <b>" in page.get_text()
    assert not page.find(["img", "iframe"])


def put_in_the_source(course, scheme):
    path = course.root / "source/ps/hw.ipynb"
    notebook = nbformat.read(path, as_version=4)
    question = nbformat.v4.new_markdown_cell(
        f"Why?\n### BEGIN MARK SCHEME\n{scheme}\n### END MARK SCHEME"
    )
    notebook.cells[2:-1] = [question]
    nbformat.write(notebook, path)


def test_the_sources_rubric_is_used_until_an_item_is_given(course):
    put_in_the_source(course, "Be kind.\n- 2 points: right")
    with Marking(Layout.find(course.root), "ps") as marking:
        rubric = marking.rubric(ESSAY)
        assert (rubric.notes, marking.rubric(TEST).items) == ("Be kind.", ())
        give(marking, "bo", Mark((rubric.items[0].id,)))
        put_in_the_source(course, "- 5 points: right")
        marking.reload()
        assert marking.rubric(ESSAY).items == rubric.items
    assert stored(course, "bo")[0] == 2
    assert "the rubric of essay has been in use" in labproof("update").output


@pytest.mark.parametrize(
    "source", sorted((kit.AUTOGRADER / "source").glob("*/*.ipynb")), ids=lambda path: path.stem
)
def test_each_of_the_kits_rubrics_adds_up_to_its_question(source):
    layout = Layout.of(kit.AUTOGRADER, {})
    marks = [cell.metadata.nbgrader for cell in read_cells(source)]
    (written,) = [
        each for each in marks if each.grade and each.solution and "labproof-" not in each.grade_id
    ]
    rubric = rubric_in_source(layout, source.parent.name, CellKey(source.stem, written.grade_id))
    assert sum(item.points for item in rubric.items) == written.points


@pytest.mark.parametrize(
    ("line", "points"),
    [
        ("- 1 point: says why", 1),
        ("* **2 Points:** says why", 2),
        ("  + (0.5 pts) says why", 0.5),
        ("1. 1,5 marks - says why", 1.5),
        ("- −1 point: says why", -1),
        ("- -.5 pt: says why", -0.5),
    ],
)
def test_an_item_as_people_type_it(line, points):
    (item,) = parse_scheme([line]).items
    assert (item.points, item.text) == (points, "says why")


@pytest.mark.parametrize(
    ("line", "points"),
    [
        ("- 2 points off for no units", -2),
        ("- 1 point deducted if late", -1),
        ("- 1 point: off by one", 1),
    ],
)
def test_a_deduction_in_words_is_negative(line, points):
    assert [item.points for item in parse_scheme([line]).items] == [points]


words = st.lists(st.text("abc12$*", min_size=1).map("w{}".format), min_size=1, max_size=6)


@given(st.lists(st.tuples(st.integers(-9, 9), words), max_size=5), words)
def test_a_scheme_gives_its_items_however_they_are_wrapped(items, notes):
    lines = list(notes)
    for points, (first, *others) in items:
        lines += [f"- {points} points: {first}", *(f"  {word}" for word in others)]
    rubric = parse_scheme(lines)
    assert [(item.points, item.text.split()) for item in rubric.items] == items
    assert len({item.id for item in rubric.items}) == len(items)
    assert rubric.notes.split() == notes


def test_a_mark_for_an_answer_above_its_empty_cell_lapses_with_that_answer(course):
    for text, expected in [("Because.", None), ("Because.", 7), ("Since.", None)]:
        notebook = course.handout(code="number = 42")
        notebook.cells.insert(2, nbformat.v4.new_markdown_cell(text))
        course.submit("ann", notebook)
        autograde(course)
        assert stored(course, "ann")[0] == expected
        course.mark("ann", "essay", 7)
