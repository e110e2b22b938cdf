"""A course that the first release made and graded opens, grades and exports as it did."""

import json
import re

import pytest

from support.commands import shell
from support.courses import Course
from support.released import RELEASED, copy_of_the_course, stored_export


def export(root, *options):
    return shell("labproof", "export", *options, cwd=root).stdout


def without_distances(text):
    """The third decimal of a recomputation differs between processors."""
    return re.sub(r"distance of 0\.0\d\d", "distance of 0.0", text)


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    return copy_of_the_course(tmp_path_factory.mktemp("opened"))


@pytest.fixture(scope="module")
def regraded(tmp_path_factory):
    root = copy_of_the_course(tmp_path_factory.mktemp("regraded"))
    # Without the stored scores, only the new run can give the old export.
    Course(root).sql("UPDATE grade SET auto_score = NULL")
    shell("nbgrader", "autograde", "*", "--force", cwd=root)
    return root


@pytest.mark.parametrize("kind", ["json", "csv", "canvas", "moodle"])
def test_it_exports_as_it_did(opened, kind):
    assert export(opened, "--format", kind) == stored_export(kind)


def test_its_results_count_as_finished(opened):
    log = shell("nbgrader", "autograde", "*", cwd=opened).stderr
    assert "0 graded, 0 repaired, 0 failed" in log
    assert "11 already graded" in log


def test_its_report_names_the_parts_that_were_lost(opened, tmp_path):
    shell("labproof", "report", "--out", tmp_path / "report.html", cwd=opened)
    page = (tmp_path / "report.html").read_text()
    assert "Checks most often failed" in page
    assert "test_quantise: room for the sum" in page
    assert "test_batch_spec: rows over data" in page


def test_a_regrade_gives_the_same_scores_verdicts_and_reasons(regraded):
    found = export(regraded, "--format", "json", "--by-question")
    stored = stored_export("json-by-question")
    assert json.loads(without_distances(found)) == json.loads(without_distances(stored))


@pytest.mark.parametrize("step", ["source", "release", "submitted"])
def test_a_regrade_leaves_its_notebooks_unchanged(regraded, step):
    def notebooks(root):
        paths = (root / step).rglob("*.ipynb")
        return {path.relative_to(root): path.read_bytes() for path in paths}

    assert len(notebooks(regraded)) >= 8
    assert notebooks(regraded) == notebooks(RELEASED / "course")


def test_feedback_carries_the_decision_made_then(regraded):
    course = Course(regraded, "minilm", "minilm-homework")
    course.nbgrader("generate_feedback")
    assert "Accepted on review. Shown in the lab." in course.feedback("same1")
