"""The file of groups, as people type it."""

from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labproof.course.group_list import group_warnings
from labproof.course.groups import Group, Groups, store_canvas_groups
from labproof.course.layout import Layout
from labproof.course.submissions import Submissions
from labproof.course.uncollected import leave_notice
from labproof.errors import LabproofError

WANTED = [Group("1", ("ab12", "cd34")), Group("Red, White", ("007",))]


def read(text, setting="pairs.csv"):
    Path("labproof.toml").write_text(f'[homework.ps]\ngroups = "{setting}"')
    Path("pairs.csv").write_bytes(text.encode())
    return Groups.read(Layout.of(".", {}), "ps")


@pytest.mark.parametrize(
    "text",
    [
        'group,student\n1,ab12\n1,cd34\n"Red, White",007\n',
        "\ufeffPairs, week 3\r\n\r\nStudent;Name;GROUP\r\ncd34;C;1\r\n;;\r\n007;;Red, White\r\n ab12 ;;1\r\n",
        "NetID\tTeam\nab12\t1\n007\tRed, White\ncd34\t1\nAB12\t1\n",
        'name,login_id,group_name\nA,ab12,1\nC,cd34,1\nB,007,"Red, White"\n',
    ],
)
def test_each_spelling_gives_the_same_groups(text):
    assert read(text).all == WANTED


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("student\nab12\n", "columns group and student were not found"),
        ("group,student\n", "no students"),
        ("group,student\n1,ab12\n2,AB12\n", "line 3 puts AB12 in '2'"),
        ("group,student\n1,ab12\n,cd34\n", "line 3 gives cd34 no group"),
        ("group,student\n1,ab12,cd34\n", "line 2 has more cells"),
        ("group,student\n1,ab12 cd34\n", "one student's id on each row"),
        ("group,student,student\n1,ab12,cd34\n", "several columns of students"),
        ("group,student 1,student 2\n1,ab12,cd34\n", "a row for each student"),
    ],
)
def test_what_is_ambiguous_is_named(text, words):
    with pytest.raises(LabproofError, match=words):
        read(text)


def test_a_missing_file_and_a_mistyped_id_are_named():
    with pytest.raises(LabproofError, match=r"pair\.csv, which is not there"):
        read("", setting="pair.csv")
    read("group,student\n1,ab12\n1,cd43\n")
    warnings = group_warnings(Layout.of(".", {}), "ps", enrolled=["AB12", "cd34"])
    assert "names cd43, whom the roster lacks" in warnings[0]
    read("group,student\nRed,a\nRed.,b\nnone,c\nnone,d\nBlue,e\nBlue,f\n")
    warnings = group_warnings(Layout.of(".", {}), "ps", enrolled=[])
    assert warnings[0].endswith("'Red' has 1, 'Red.' has 1, 'none' has 2.")


def test_canvas_has_no_groups_until_they_are_pulled():
    layout = Layout.of(".", {})
    assert not read("", setting="Canvas").all
    assert "labproof pull ps" in group_warnings(layout, "ps", enrolled=[])[0]
    store_canvas_groups(layout, "ps", {"Red, White": ["007"], "1": ["cd34", "ab12"], "empty": []})
    assert Groups.read(layout, "ps").all == WANTED


@settings(max_examples=60)
@given(st.text(alphabet='ab1,;"\n \t/é', max_size=40))
def test_any_text_gives_each_student_one_group_or_a_message(body):
    try:
        groups = read(f"group,student\n{body}")
    except LabproofError:
        return
    members = [member for group in groups.all for member in group.members]
    assert members
    assert len(set(members)) == len(members)


@pytest.mark.parametrize(("refused_on", "counts"), [(1, "ab12"), (3, "cd34")])
def test_a_partners_later_work_takes_the_place_of_work_that_was_refused(refused_on, counts):
    read("group,student\n1,ab12\n1,cd34\n")
    layout = Layout.of(".", {})
    leave_notice(
        layout.folder("submitted", "cd34", "ps"), "too large", datetime(2027, 1, refused_on)
    )
    layout.folder("submitted", "ab12", "ps").mkdir(parents=True)
    (layout.folder("submitted", "ab12", "ps") / "timestamp.txt").write_text(
        "2027-01-02 00:00:00 UTC"
    )
    assert Submissions.find(layout, "ps", []).names == {"ab12": [counts]}
