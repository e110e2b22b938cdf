"""Kernels are forked from a parent with the imports done, and must not show it."""

import json
import sys

import pytest

from support.courses import KERNEL, Course, answer, cell_named, check, locked

IMPORTS = "import sys\nready = 'numpy' in sys.modules\nimport random, colorsys, numpy, torch\nimport matplotlib.pyplot as plt"
DRAWS = "print(ready, random.random(), numpy.random.rand(), torch.rand(1).item(), hasattr(numpy, 'mark'))\nnumpy.mark = 1"


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    cells = [
        locked("imports", IMPORTS),
        locked("draws", DRAWS),
        answer("code", "x = 1"),
        locked("figure", "plt.plot([1, 2]);"),
        check("test", "assert x == 1 and get_ipython().kernel", 1),
    ]
    course = Course.make(tmp_path_factory.mktemp("kernels"), cells)
    for student in "abc":
        course.submit(student, course.handout(code="x = 1"))
    course.submit("shadow", course.handout(code="x = torch.mine"))
    course.submit("shadow", "mine = 1", "torch.py")
    course.autograde()
    return course


def test_imports_are_ready_but_no_state_or_seed_is_shared(course):
    ready, *draws, marked = zip(*(course.printed(s, "draws").split() for s in "abc"), strict=True)
    assert set(ready) == {"True"}
    assert [len(set(values)) for values in draws] == [3, 3, 3]
    assert set(marked) == {"False"}


def test_figures_reach_the_notebook(course):
    (output,) = cell_named(course.autograded("a"), "figure").outputs
    assert "image/png" in output.data


def test_a_students_module_wins_over_a_loaded_one(course):
    assert course.standings()["shadow"].score == 1


def graded_with_library(tmp_path, library, setup, test):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/library.py").write_text(library)
    cells = [locked("setup", setup), answer("code", "x = 1"), check("test", test, 1)]
    # Without the trial, which would cover for a wrong guess, unless it is what is tested.
    course = Course.make(
        tmp_path / "course", cells, f"c.LabProof.check_source = {'seed' in library}"
    )
    course.submit("ada", course.handout(code="x = 1"))
    course.autograde(env={"PYTHONPATH": str(tmp_path / "site")})
    return course.standings()["ada"].score


@pytest.mark.parametrize(
    ("library", "setup", "test"),
    [
        (
            "import threading, time\nworker = threading.Thread(target=time.sleep, args=[99], daemon=True)\nworker.start()",
            "import library",
            "assert library.worker.is_alive()",
        ),
        (
            "import os\nmode = os.environ.get('MODE')",
            "import os\nos.environ['MODE'] = 'small'\nimport library",
            "assert library.mode == 'small'",
        ),
        (
            "import random\nrandom.seed(0)",
            "import library, random",
            "assert random.random() == random.Random(0).random()",
        ),
    ],
    ids=["starts a thread", "reads a variable", "sets a seed"],
)
def test_a_library_that_cannot_be_imported_ahead(tmp_path, library, setup, test):
    assert graded_with_library(tmp_path, library, setup, test) == 1


def test_a_kernel_of_its_own_is_started_as_its_spec_says(tmp_path):
    spec = tmp_path / "jupyter/kernels/other"
    spec.mkdir(parents=True)
    argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    (spec / "kernel.json").write_text(
        json.dumps(KERNEL["kernelspec"] | {"argv": argv, "env": {"KIND": "other"}})
    )
    cells = [answer("code", "import os"), check("test", "assert os.environ['KIND'] == 'other'", 1)]
    course = Course.make(tmp_path / "course", cells, "c.Execute.kernel_name = 'other'")
    course.submit("ada", course.handout(code="import os"))
    assert "kernel 'other', which is not installed" in course.autograde(status=1)
    course.autograde(env={"JUPYTER_PATH": str(tmp_path / "jupyter")})
    assert course.standings()["ada"].score == 1


@pytest.mark.slow
def test_a_model_may_take_over_30_seconds_to_load(tmp_path):
    course = Course.make(
        tmp_path / "course", [answer("code", "x = 1"), check("test", "assert x", 1)]
    )
    course.submit("ada", course.handout(code="import time; time.sleep(32); x = 1"))
    course.autograde()
    assert course.standings()["ada"].score == 1


def test_the_time_limit_grows_with_the_source_notebook(tmp_path):
    slow = "import time; time.sleep({}); x = 1"
    floor = "import labproof.autograde.grading.runner as runner; runner.CELL_SECONDS = 1"
    course = Course.make(
        tmp_path / "course", [answer("code", slow.format(2)), check("test", "assert x", 1)], floor
    )
    course.submit("slower", course.handout(code=slow.format(4)))
    course.submit("endless", course.handout(code=slow.format(600)))
    course.autograde()
    assert course.rows() == {"slower": {"test": 1}, "endless": {"test": 0}}
