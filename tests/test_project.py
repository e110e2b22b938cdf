import ast
import importlib
import re
import sys
from pathlib import Path

import build_notebooks
import pytest

from labproof import kit, lesson
from labproof.errors import LabproofError
from labproof.settings import find_course
from labproof.student.workspace import fill_workspace
from support.commands import shell

LESSONS = sorted(
    [
        *kit.NOTEBOOKS.glob("*.py"),
        *kit.AUTOGRADER.glob("source/**/*.py"),
        *kit.AUTOGRADER.glob("example/*/*.py"),
    ]
)


def test_notebooks_match_their_sources():
    stale = [path for path, text in build_notebooks.generated().items() if path.read_text() != text]
    assert not stale, "run scripts/build_notebooks.py"


def test_students_get_no_solution_or_hidden_test():
    fill_workspace(Path("work"))
    texts = [path.read_text() for path in Path("work").rglob("*") if path.is_file()]
    assert len(texts) >= 3
    assert not any("BEGIN SOLUTION" in text or "HIDDEN TESTS" in text for text in texts)


def test_the_public_module_loads_neither_torch_nor_jupyter():
    loaded = shell(sys.executable, "-X", "importtime", "-c", "import labproof.lesson").stderr
    assert "labproof.lesson.marks" in loaded
    assert [name for name in ("torch", "jupyter", "IPython", "matplotlib") if name in loaded] == []


def test_the_reference_page_lists_the_public_names_and_no_others():
    page = (kit.ROOT / "course/lesson.md").read_text()
    tables = re.findall(r"(?m)^\| name \| does \|\n((?:\|.*\n)+)", page)
    first_cells = re.findall(r"(?m)^\| (.*?) \|", "".join(tables))
    listed = [name for cell in first_cells for name in re.findall(r"`(\w+)[(`]", cell)]
    assert sorted(listed) == sorted(lesson.__all__)


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_lab_or_homework_has_at_most_three_imports_all_public(path):
    imports = [
        node
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "labproof"
    ]
    assert len(imports) <= 3
    for node in imports:
        assert re.fullmatch(r"labproof\.(lesson|labs\.(?!shared)\w+(\.tools)?)", node.module)
        public = importlib.import_module(node.module).__all__
        assert [alias.name for alias in node.names if alias.name not in public] == []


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
