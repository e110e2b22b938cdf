import json
import random
import shutil
from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labproof import kit
from labproof.course.similar import answers as answers_module
from labproof.course.similar.cells import cells_in
from labproof.course.similar.likeness import MOST_PARTNERS
from labproof.errors import LabproofError
from support.commands import labproof
from support.disguises import disguised
from support.generated_answers import independent_answers
from support.generated_class import (
    GeneratedCourse,
    blank_answers,
    code_cell,
    copies_ranked_first,
    disguised_answers,
    generate_class,
    homework_cells,
    write_notebook,
)

LONG_FUNCTION = """def batches(lengths, budget):
    order = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    room, bins = {}, []
    for index in order:
        fitting = [b for b, free in room.items() if free >= lengths[index]]
        if not fitting:
            room[len(bins)] = budget
            fitting = [len(bins)]
            bins.append(set())
        best = min(fitting, key=room.get)
        room[best] -= lengths[index]
        bins[best] |= {index}
    return [sorted(b) for b in bins if b]"""


@pytest.fixture
def course(tmp_path):
    return GeneratedCourse.make(tmp_path)


@pytest.fixture
def rng():
    return random.Random(1)


def similar(assignment="ps"):
    """Return the matches, and the notes on what was left out."""
    result = labproof("similar", assignment, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout), result.stderr


def listed(assignment="ps"):
    matches, _ = similar(assignment)
    return sorted(match["students"] for match in matches)


def add_honest(course, rng, count):
    for number in range(count):
        course.submit(f"honest{number}", independent_answers(rng))


def add_pair(course, rng):
    original = independent_answers(rng)
    course.submit("a", original)
    course.submit("b", disguised_answers(rng, original))
    return original


def test_disguised_copies_rank_above_every_independent_pair(tmp_path):
    copied = generate_class(tmp_path, seed=1, students=200, copies=20)
    matches, notes = similar()
    assert copies_ranked_first(matches, copied) >= 19
    assert len(matches) <= 22
    assert matches == sorted(matches, key=lambda match: -match["share"])
    assert notes == ""


@pytest.mark.parametrize("honest", [0, 1])
def test_a_copy_is_found_in_a_class_of_two_or_three(course, rng, honest):
    add_pair(course, rng)
    add_honest(course, rng, honest)
    (match,), notes = similar()
    assert (match["students"], match["share"], match["alike_with"]) == (["a", "b"], 1, "student")
    assert "too small" in notes


@pytest.mark.parametrize(("ring", "honest"), [(3, 0), (5, 1), (5, 7), (10, 20), (10, 90)])
def test_every_pair_of_a_ring_is_listed(course, rng, ring, honest):
    original = independent_answers(rng)
    members = [f"ring{number}" for number in range(ring)]
    for member in members:
        course.submit(member, disguised_answers(rng, original))
    add_honest(course, rng, honest)
    assert listed() == [list(pair) for pair in combinations(members, 2)]


def test_a_large_ring_is_listed_whole_but_not_pair_by_pair(course, rng):
    original = blank_answers() | {"batches": LONG_FUNCTION}
    members = {f"ring{number}" for number in range(50)}
    for member in members:
        course.submit(member, original)
    for number in range(250):
        course.submit(f"other{number}", {"softmax": f"x = {number}"})
    pairs = listed()
    assert {student for pair in pairs for student in pair} == members
    assert len(pairs) <= MOST_PARTNERS * len(members)


def test_one_long_cell_is_enough_and_ranks_below_a_whole_copy(course, rng):
    add_honest(course, rng, 20)
    add_pair(course, rng)
    course.submit("c", independent_answers(rng) | {"batches": LONG_FUNCTION})
    course.submit("d", independent_answers(rng) | {"batches": disguised(rng, LONG_FUNCTION)})
    whole, part = similar()[0]
    assert (whole["students"], part["students"]) == (["a", "b"], ["c", "d"])


@pytest.mark.parametrize(("holders", "pairs"), [(2, 1), (15, 0)])
def test_what_much_of_the_class_shares_is_left_out(course, rng, holders, pairs):
    add_honest(course, rng, 20 - holders)
    for number in range(holders):
        course.submit(f"s{number}", {"batches": LONG_FUNCTION})
    assert len(listed()) == pairs


@pytest.mark.parametrize(
    "answers", [blank_answers(), {"softmax": "def mean(xs):\n    return sum(xs) / len(xs)"}]
)
def test_blank_handouts_and_very_short_answers_are_never_alike(course, answers):
    course.submit("a", answers)
    course.submit("b", answers)
    assert similar() == ([], "")


@pytest.mark.parametrize("where", ["nowhere", "code", "prose", "module", "source"])
def test_the_handouts_own_text_is_left_out(course, rng, where):
    prose = {"cell_type": "markdown", "source": f"Mend this.\n```python\n{LONG_FUNCTION}\n```"}
    if where == "code":
        write_notebook(Path("release/ps/hw.ipynb"), [code_cell(LONG_FUNCTION)])
    elif where == "prose":
        write_notebook(Path("release/ps/hw.ipynb"), [prose])
    elif where == "module":
        Path("release/ps/tools.py").write_text(LONG_FUNCTION)
    elif where == "source":
        shutil.rmtree("release")
        solved = f"{LONG_FUNCTION}\n### BEGIN SOLUTION\nx = 1\n### END SOLUTION"
        write_notebook(Path("source/ps/hw.ipynb"), [code_cell(solved, "batches", solution=True)])
    for student in "ab":
        course.submit_cells(student, [code_cell(disguised(rng, LONG_FUNCTION))])
    assert listed() == ([["a", "b"]] if where == "nowhere" else [])


@pytest.mark.parametrize("name", ["hw (1).ipynb", "mine/Untitled.ipynb", "HW.ipynb.json"])
@pytest.mark.parametrize("metadata", [{}, None, {"nbgrader": "lost"}])
def test_a_renamed_notebook_without_metadata_is_read(course, rng, name, metadata):
    original = independent_answers(rng)
    course.submit("a", original)
    cells = [cell | {"metadata": metadata} for cell in homework_cells(original)]
    course.submit_cells("b", cells, name)
    course.submit("b", blank_answers())
    assert listed() == [["a", "b"]]


def test_a_copy_in_added_cells_among_other_code_is_found(course, rng):
    original = independent_answers(rng)
    course.submit("a", original)
    added = [*original.values(), LONG_FUNCTION, "%timeit f(", "!ls"]
    course.submit_cells("b", homework_cells(blank_answers()) + [code_cell(each) for each in added])
    (match,), _ = similar()
    assert match["share"] == 1


@pytest.mark.parametrize("name", ["lab.ipynb", ".ipynb_checkpoints/hw-checkpoint.ipynb"])
def test_another_notebook_beside_the_homework_is_not_compared(course, name):
    for student in "ab":
        course.submit(student, blank_answers())
        course.submit_cells(student, [code_cell(LONG_FUNCTION)], name)
    assert similar() == ([], "")


def test_what_cannot_be_read_is_named_and_the_rest_go_on(course, rng, monkeypatch):
    monkeypatch.setattr(answers_module, "MAX_CHARACTERS", 5000)
    add_pair(course, rng)
    course.submit("cut", blank_answers()).write_text('{"cells": [')
    course.submit("long", {"softmax": "x = 1\n" * 1000})
    course.submit_cells("other", [code_cell("x = 1")], "lab.ipynb")
    course.submit("a", {}, "old.ipynb").write_bytes(b"\xff")
    matches, notes = similar()
    assert [match["students"] for match in matches] == [["a", "b"]]
    assert "of cut: hw.ipynb is not a readable notebook" in notes
    assert "of a: old.ipynb is not a readable notebook" in notes
    assert "of long: There are over 5,000 characters" in notes
    assert "of other: No notebook is this homework" in notes


json_values = st.recursive(
    st.none() | st.integers() | st.sampled_from(["", "code", "x = 1"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["source", "cell_type", "metadata", "nbgrader"]), inner)
    ),
)


@given(json_values)
def test_any_json_is_read_or_refused_by_name(cells):
    path = write_notebook(Path("any.ipynb"), cells)
    try:
        assert all(cell.source.strip() for cell in cells_in(path))
    except LabproofError as error:
        assert "any.ipynb" in str(error)


def test_nothing_is_run_or_written(course, rng):
    for student in "ab":
        course.submit(student, {"batches": f"open('ran', 'w')\n{LONG_FUNCTION}"})
    before = {path: path.stat().st_mtime_ns for path in course.root.rglob("*")}
    assert listed() == [["a", "b"]]
    assert {path: path.stat().st_mtime_ns for path in course.root.rglob("*")} == before


@pytest.mark.parametrize("homework", sorted(path.name for path in kit.ASSIGNMENTS.glob("*/")))
def test_the_published_solution_is_recognised_under_any_name(course, homework):
    shutil.copytree(kit.ASSIGNMENTS / homework, "release/week1")
    shutil.copytree(kit.AUTOGRADER / "source" / homework, "source/week1")
    shutil.copytree("release/week1", "submitted/blank/week1")
    shutil.copytree("source/week1", "submitted/a/week1")
    (path,) = Path("submitted/a/week1").glob("*.ipynb")
    cells = [code_cell(cell.source) for cell in cells_in(path) if cell.is_answer and cell.is_code]
    for cell in cells:
        cell["source"] = disguised(random.Random(1), cell["source"])
    write_notebook(path, cells)
    (match,), _ = similar("week1")
    assert (match["students"], match["alike_with"]) == (["a"], "published solution")


@pytest.mark.parametrize(("holders", "is_listed"), [(1, True), (6, True), (25, False)])
def test_the_courses_solution_is_listed_unless_most_have_it(course, rng, holders, is_listed):
    solution = independent_answers(rng)
    write_notebook(Path("source/ps/hw.ipynb"), homework_cells(solution))
    add_honest(course, rng, 30 - holders)
    for number in range(holders):
        course.submit(f"s{number}", disguised_answers(rng, solution))
    matches, notes = similar()
    found = [match["students"] for match in matches if match["alike_with"] == "course solution"]
    if is_listed:
        assert sorted(found) == [[f"s{number}"] for number in range(holders)]
    else:
        assert matches == []
        assert "Not listed: 25 of 30 students" in notes
        assert "For 25, it is also a solution" in notes


def test_the_text_names_the_pair_and_accuses_nobody(course, rng):
    add_pair(course, rng)
    lines = labproof("similar", "ps").stdout.splitlines()
    assert lines[:2] == ["100%  a and b", "Students compared: 2. Matches: 1."]
    assert "alike, not why" in lines[2]


def test_an_unknown_assignment_is_a_usage_error(course):
    write_notebook(Path("source/ps/hw.ipynb"), [])
    result = labproof("similar", "pss")
    assert result.exit_code == 2
    assert "Did you mean 'ps'?" in result.stderr


def test_an_assignment_that_nobody_handed_in_says_so(course):
    assert similar() == ([], "Nobody has handed in ps. Collect it first.\n")
