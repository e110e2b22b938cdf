import sys
from pathlib import Path

import build_notebooks
import pytest

from labproof.course.student.workspace import fill_workspace
from labproof.errors import LabproofError
from labproof.settings import find_course
from support.commands import shell


def test_notebooks_match_their_sources():
    stale = [path for path, text in build_notebooks.generated().items() if path.read_text() != text]
    assert not stale, "run scripts/build_notebooks.py"


def test_students_get_no_solution_or_hidden_test():
    fill_workspace(Path("work"))
    texts = [path.read_text() for path in Path("work").rglob("*.ipynb")]
    assert len(texts) >= 3
    assert not any("BEGIN SOLUTION" in text or "HIDDEN TESTS" in text for text in texts)


def test_help_loads_neither_torch_nor_jupyter():
    loaded = shell(sys.executable, "-X", "importtime", "-m", "labproof", "--help").stderr
    assert "labproof.cli" in loaded
    assert not [name for name in ("torch", "jupyter", "nbformat", "IPython") if name in loaded]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("term = 2027", "text in quotes"),
        ('trem = "x"', "Did you mean 'term'"),
        ("format = 2", "Upgrade labproof"),
        ("[credit]\nverified = 8", "from 0 to 1"),
        ("term = spring", "line 1"),
    ],
)
def test_a_mistake_in_the_course_file_is_named(text, says):
    Path("labproof.toml").write_text(text + "\n")
    with pytest.raises(LabproofError, match=says):
        find_course(Path("deep/inside"))
