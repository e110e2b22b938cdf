"""Kernels are forked from a parent with the imports done, and must not show it."""

import json
import sys

import pytest

from labproof.autograde.grading import runner
from support.commands import python_path_with, users_python_path
from support.courses import KERNEL, Course, answer, cell_named, check, locked

IMPORTS = """
import sys
imported_ahead = 'numpy' in sys.modules
import json, random, colorsys, numpy, torch
import matplotlib.pyplot as plt
"""
REPORT = """
print(json.dumps({
    'imported_ahead': imported_ahead,
    'random': random.random(),
    'numpy': numpy.random.rand(),
    'torch': torch.rand(1).item(),
    'saw_a_mark': hasattr(numpy, 'mark'),
}))
numpy.mark = 1
"""
STUDENTS = ["ada", "bob", "cy"]


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    cells = [
        locked("imports", IMPORTS),
        locked("report", REPORT),
        answer("code", "x = 1"),
        locked("figure", "plt.plot([1, 2]);"),
        check("test", "assert x == 1 and get_ipython().kernel", 1),
    ]
    course = Course.make(tmp_path_factory.mktemp("kernels"), cells)
    for student in STUDENTS:
        course.submit(student, course.handout(code="x = 1"))
    course.submit("shadow", course.handout(code="x = torch.mine"))
    course.submit("shadow", "mine = 1", "torch.py")
    course.submit("own-module", course.handout(code="from my_helper import x"))
    course.submit("own-module", "x = 1", "my_helper.py")
    course.autograde()
    return course


def reported(course, name):
    """What each student's kernel reported under that name."""
    return [json.loads(course.printed(student, "report"))[name] for student in STUDENTS]


def test_the_imports_are_done_ahead(course):
    assert reported(course, "imported_ahead") == [True, True, True]


@pytest.mark.parametrize("library", ["random", "numpy", "torch"])
def test_each_kernel_has_its_own_seed(course, library):
    assert len(set(reported(course, library))) == len(STUDENTS)


def test_no_kernel_sees_what_another_changed(course):
    assert reported(course, "saw_a_mark") == [False, False, False]


def test_figures_reach_the_notebook(course):
    (output,) = cell_named(course.autograded("ada"), "figure").outputs
    assert "image/png" in output.data


def test_a_forked_kernel_imports_a_file_that_the_student_handed_in(course):
    assert json.loads(course.printed("own-module", "report"))["imported_ahead"]
    assert course.standings()["own-module"].score == 1


def test_a_students_module_wins_over_a_loaded_one(course):
    assert course.standings()["shadow"].score == 1


def score_with_library(folder, *, library, setup, test, trial):
    """Grade a right answer to a homework that uses a module `library`, which has this source."""
    packages = folder / "packages"
    packages.mkdir()
    (packages / "library.py").write_text(library)
    cells = [locked("setup", setup), answer("code", "x = 1"), check("test", test, 1)]
    course = Course.make(folder / "course", cells, f"c.LabProof.check_source = {trial}")
    course.submit("ada", course.handout(code="x = 1"))
    course.autograde(env={"PYTHONPATH": python_path_with(packages)})
    return course.standings()["ada"].score


def test_a_library_that_starts_a_thread_is_not_imported_ahead(tmp_path):
    score = score_with_library(
        tmp_path,
        library="import threading, time\nworker = threading.Thread(target=time.sleep, args=[99], daemon=True)\nworker.start()",
        setup="import library",
        test="assert library.worker.is_alive()",
        trial=False,  # it would cover for a wrong guess
    )
    assert score == 1


def test_a_library_that_follows_a_change_of_variables_is_not_imported_ahead(tmp_path):
    score = score_with_library(
        tmp_path,
        library="import os\nmode = os.environ.get('MODE')",
        setup="import os\nos.environ['MODE'] = 'small'\nimport library",
        test="assert library.mode == 'small'",
        trial=False,  # it would cover for a wrong guess
    )
    assert score == 1


@pytest.mark.parametrize(("trial", "expected"), [(True, 1), (False, 0)])
def test_only_the_trial_notices_a_library_that_sets_a_seed(tmp_path, trial, expected):
    score = score_with_library(
        tmp_path,
        library="import random\nrandom.seed(0)",
        setup="import library, random",
        test="assert random.random() == random.Random(0).random()",
        trial=trial,
    )
    assert score == expected


def test_a_kernel_of_its_own_is_started_as_its_spec_says(tmp_path):
    spec = {
        **KERNEL["kernelspec"],
        "argv": [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"],
        "env": {"KIND": "other"},
    }
    spec_folder = tmp_path / "jupyter/kernels/other"
    spec_folder.mkdir(parents=True)
    (spec_folder / "kernel.json").write_text(json.dumps(spec))
    cells = [answer("code", "import os"), check("test", "assert os.environ['KIND'] == 'other'", 1)]
    course = Course.make(tmp_path / "course", cells, "c.Execute.kernel_name = 'other'")
    course.submit("ada", course.handout(code="import os"))
    assert "kernel 'other', which is not installed" in course.autograde(status=1)

    course.autograde(env={"JUPYTER_PATH": str(tmp_path / "jupyter")})
    assert course.standings()["ada"].score == 1


def test_with_the_real_rfc3987_syntax_the_nursery_skips_it_and_a_student_can_import_it(tmp_path):
    """Every other test hides that package, to start faster. This one grades as a user does."""
    code = """
import sys
print('nbformat' in sys.modules, 'rfc3987_syntax' in sys.modules)
from rfc3987_syntax import is_valid_syntax
x = is_valid_syntax('iri', 'urn:labproof')
"""
    cells = [answer("code", "x = True"), check("test", "assert x", 1)]
    course = Course.make(tmp_path / "course", cells)
    course.submit("ada", course.handout(code=code))
    course.autograde(env={"PYTHONPATH": users_python_path()})
    assert course.printed("ada", "code") == "True False\n"
    assert course.standings()["ada"].score == 1


def sleeps(seconds):
    return f"import time\ntime.sleep({seconds})\nx = 1"


def test_a_model_may_take_over_30_seconds_to_load(tmp_path):
    cells = [answer("code", "x = 1"), check("test", "assert x", 1)]
    course = Course.make(tmp_path / "course", cells)
    course.submit("ada", course.handout(code=sleeps(32)))
    course.autograde()
    assert course.standings()["ada"].score == 1


def test_the_time_limit_grows_with_the_source_notebook(tmp_path, monkeypatch):
    # The config also runs in this process, where later tests need the limit as it was.
    monkeypatch.setattr(runner, "CELL_SECONDS", runner.CELL_SECONDS)
    cells = [answer("code", sleeps(2)), check("test", "assert x", 1)]
    lowest_limit = "import labproof.autograde.grading.runner as runner; runner.CELL_SECONDS = 1"
    course = Course.make(tmp_path / "course", cells, lowest_limit)
    course.submit("slower", course.handout(code=sleeps(4)))
    course.submit("endless", course.handout(code=sleeps(600)))
    course.autograde()
    assert course.rows() == {"slower": {"test": 1}, "endless": {"test": 0}}
