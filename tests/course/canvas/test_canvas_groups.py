from pathlib import Path

import pytest

from labproof.course.groups import Group, Groups
from labproof.course.layout import Layout


@pytest.fixture
def paired(fresh):
    fresh.canvas.groups = {"Team 1": ["ann", "bo"]}
    fresh.write_course_file(more='groups = "canvas"')
    fresh.hand_in("bo")
    return fresh


def test_groups_must_be_declared_and_agree(paired):
    paired.write_course_file()
    before = paired.files()
    assert 'Add groups = "canvas" under [homework.ps]' in paired.run("pull", status=2)
    assert 'Add groups = "canvas"' in paired.run("push", status=2)
    assert paired.files() == before

    Path("pairs.csv").write_text("group,student\nx,ann\nx,cy\n")
    paired.write_course_file(more='groups = "pairs.csv"')
    assert "has ann, bo, who are not one group" in paired.run("pull", status=2)
    assert not Path("submitted").exists()


def test_one_copy_is_pulled_and_a_new_name_draws_no_new_problem(paired):
    assert "Run `labproof update`" in paired.run("pull")
    assert [path.name for path in Path("submitted").iterdir()] == ["ann"]
    paired.canvas.groups = {"The best": ["ann", "bo"]}
    assert paired.run("pull") == "0 pulled, 1 unchanged.\n"
    assert Groups.read(Layout.find(Path.cwd()), "ps").all == [Group("Team 1", ("ann", "bo"))]


def test_each_member_gets_the_score_and_a_change_to_one_is_kept(paired):
    canvas = paired.canvas
    paired.run("pull")
    paired.autograde()
    paired.run("push")
    assert canvas.scores() == {"ann": 10, "bo": 10}
    assert [list(canvas.comments(each)[0].files) for each in ("ann", "bo")] == [["hw.html"]] * 2

    paired.course.mark("ann", "right", 2)
    assert "2 posted" in paired.run("push")
    canvas.grade("bo", 1)
    paired.course.mark("ann", "right", 3)
    assert "ann: bo's grade was set to 1" in paired.run("push")
    assert canvas.scores() == {"ann": 8, "bo": 1}

    canvas.assignment["grade_group_students_individually"] = True
    paired.run("push")
    assert canvas.scores() == {"ann": 9, "bo": 1}

    canvas.groups = {"Team 1": ["ann", "bo", "cy"]}
    assert "is not the one that was graded" in paired.run("push", "--overwrite")


@pytest.mark.parametrize(("moves", "stays"), [("ann", "bo"), ("bo", "ann")])
def test_who_changes_groups_leaves_its_work_and_its_name_behind(paired, moves, stays):
    canvas = paired.canvas
    canvas.groups["Team 2"] = ["cy"]
    paired.hand_in("cy", number=7, hours=-2)
    paired.run("pull")
    canvas.groups = {"The best": [stays], "Team 2": [moves, "cy"]}
    assert f"{moves} has left Team 1" in paired.run("pull")
    paired.autograde()
    paired.run("push")
    assert paired.scores() == canvas.scores() == {stays: 10, moves: 6, "cy": 6}
    assert Groups.read(Layout.find(Path.cwd()), "ps").group_of(stays).name == "Team 1"
