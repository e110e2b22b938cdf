"""A pair, from the instructor's file to each member's start page."""

import shutil
from contextlib import chdir
from pathlib import Path

import pytest
from nbgrader.converters import GenerateFeedback
from nbgrader.exchange import ExchangeError

from labproof.course.exchange_feedback import ReleaseToGroups
from labproof.course.exchange_release import ReleaseIfCurrent
from labproof.course.layout import Layout
from labproof.course.similar.comparison import compare
from labproof.course.steps import nbgrader_step
from labproof.lesson import drawn_task, whoami
from labproof.proof.verdict import Outcome
from labproof.student.homework import find_homework
from labproof.student.progress import Progress
from labproof.student.results import fetch_results, has_news
from labproof.student.table import progress_table
from labproof.student.verdicts import parcels_verdict
from support.commands import labproof
from support.proofs import setup_proof
from support.small_homework import COURSE, COURSE_FILE, Work, make_course
from support.watching import send, watching

WITH_GROUPS = f'{COURSE_FILE}[homework.scale]\ngroups = "pairs.csv"\n'
PAIRS = "group,student\nRed,ab12\nRed,cd34\nBlue,ef56\nBlue,gh78\n"


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    root = tmp_path_factory.mktemp("pairs")
    (root / "pairs.csv").write_text(PAIRS)
    course = make_course(root, WITH_GROUPS)
    nbgrader_step(ReleaseIfCurrent, root, "scale")
    return course


def work_of(course, student):
    return Work.with_homework(course, Path(student), student, course.root / "exchange")


def task_of(work):
    with chdir(work.folder / "scale"):
        return whoami().student, drawn_task("scale", "factor")


def score_on_the_start_page(work):
    progress = Progress(work.folder)
    fetch_results(progress)
    return next(line for line in progress_table(progress, {}).splitlines() if "[scale]" in line)


def test_the_problem_is_drawn_for_the_group_and_the_handout_names_nobody(course):
    first, second, alone = (work_of(course, each) for each in ("ab12", "CD34", "zz99"))
    assert task_of(first) == task_of(second)
    assert task_of(first)[0] == "group Red"
    assert task_of(alone)[0] == "zz99"
    with chdir(first.folder / "labs"):
        assert whoami().student == "ab12"
    assert "ab12" not in (course.root / "release/scale/scale-groups.json").read_text()


@pytest.mark.parametrize(
    ("made_by", "outcome"), [("cd34", Outcome.VERIFIED), ("ef56", Outcome.REJECTED)]
)
def test_hand_in_and_check_take_a_partners_proof(course, made_by, outcome):
    homework = find_homework(work_of(course, "ab12").folder, "scale")
    proof = homework.folder / "proof.txt"
    proof.write_text(setup_proof(made_by, **COURSE))
    assert parcels_verdict(homework, homework.folder, "setup", "ab12", []).outcome is outcome
    # `check` goes by a lab's own homework.
    Path("labproof.toml").write_text(WITH_GROUPS.replace("scale", "setup"))
    shutil.copy(homework.folder / "scale-groups.json", "setup-groups.json")
    checked = labproof("check", proof, "--assignment", "setup", "--student", "ab12")
    assert checked.output.startswith(outcome)


def test_one_hands_in_and_both_get_the_grade_and_the_feedback(course):
    partner = work_of(course, "ab12")
    awaited = fetch_results(Progress(partner.folder))
    _, factor = task_of(partner)
    notebook = course.handout(scale=f"def scale(x): return {factor} * x")
    proof = setup_proof("ab12", **COURSE)
    with watching(course) as watch:
        # The one who ran the lab hands in first, and the other's later work has no proof.
        first = send(course, "ab12", {"scale-homework.ipynb": course.handout(), "proof.txt": proof})
        last = send(course, "cd34", {"scale-homework.ipynb": notebook})
        copied = send(course, "ef56", {"scale-homework.ipynb": notebook, "proof.txt": proof})
        watch.settle()
    for sent in (first, last):
        assert "(Score: 12 / 14)" in sent.page("scale-homework")
        assert "group Red (ab12, cd34) handed in" in sent.page("scale-homework")
    assert "another student id" in copied.page("scale-homework")
    rows = course.standings()
    assert [(rows[each].score, rows[each].verdict) for each in ("ab12", "cd34")] == [
        (12, "verified")
    ] * 2
    assert rows["gh78"].score == rows["ef56"].score
    assert has_news(awaited)
    assert "✓ handed in by a partner | [12 of 14](" in score_on_the_start_page(partner)
    assert compare(Layout.find(course.root), "scale").students_compared == 2

    for step in (GenerateFeedback, ReleaseToGroups):
        nbgrader_step(step, course.root, "scale")
    assert course.feedback("ab12") == course.feedback("cd34") == first.page("scale-homework")
    assert last.page("scale-homework") == course.feedback("cd34")
    score_on_the_start_page(partner)
    (fetched,) = partner.folder.glob("scale/feedback/group/*.html")
    assert fetched.read_text() == course.feedback("ab12")

    # The holder leaves the group, and has then no work, no grade, no page and no claim to a run.
    (course.root / "pairs.csv").write_text(
        PAIRS.replace("Blue,ef56\n", "").replace("Red,ab12\n", "")
    )
    shutil.rmtree(course.folder("ab12"))
    assert course.standings()["ab12"].status == "missing"
    assert "group has changed" in course.standings()["ef56"].reasons[0]
    nbgrader_step(GenerateFeedback, course.root, "scale")
    assert not list(course.root.glob("feedback/*/scale/*.html"))
    with pytest.raises(ExchangeError, match="groups have changed"):
        nbgrader_step(ReleaseIfCurrent, course.root, "scale")
