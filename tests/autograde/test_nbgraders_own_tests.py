"""nbgrader's own tests of autograde, feedback and export, run with `configure(c)` on."""

import sys
from pathlib import Path
from xml.etree import ElementTree

import nbgrader
import pytest

from labproof import kit
from support.commands import shell
from support.courses import OURS

pytestmark = pytest.mark.slow

THEIR_TESTS = Path(nbgrader.__file__).parent / "tests/apps"
COMMANDS = ["autograde", "generate_feedback", "export"]
# Each test that fails on purpose, with the manual's words for that difference.
DIFFERENCES = {
    "TestNbGraderAutograde.test_filter_notebook": "A notebook is deleted from `autograded/`",
    "TestNbGraderAutograde.test_handle_failure": "graded cells that the homework does not have",
    "TestNbGraderAutograde.test_handle_failure_single_notebook": "graded cells that the homework does not have",
    "TestNbGraderAutograde.test_missing_source_kernelspec": "The source notebook names no kernel",
    "TestNbGraderAutograde.test_missing_files": "A submission holds no notebook",
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """Each test's failure, or None if it passed, by its name."""
    folder = tmp_path_factory.mktemp("nbgrader")
    (folder / "nbgrader_config.py").write_text(f"c = get_config()\n{OURS}")
    (folder / "pytest.ini").touch()
    files = [THEIR_TESTS / f"test_nbgrader_{command}.py" for command in COMMANDS]
    options = ["-c", "pytest.ini", "-p", "no:cacheprovider", "--junitxml=results.xml"]
    users_settings = {"JUPYTER_CONFIG_DIR": str(folder)}
    command = [sys.executable, "-m", "pytest", *options, *files]
    shell(*command, cwd=folder, env=users_settings, status=None, timeout=3600)
    found = {}
    for case in ElementTree.parse(folder / "results.xml").iter("testcase"):
        name = f"{case.get('classname').rpartition('.')[2]}.{case.get('name')}"
        faults = [each for each in case if each.tag in ("failure", "error")]
        if case.find("skipped") is None:  # nbgrader itself skips two as too large
            found[name] = faults[0].text if faults else None
    return found


def test_only_those_fail_that_differ_on_purpose(outcomes):
    failures = {name: text for name, text in outcomes.items() if text is not None}
    assert len(outcomes) == 57
    assert failures.keys() == DIFFERENCES.keys(), "\n\n".join(failures.values())


@pytest.mark.parametrize("words", DIFFERENCES.values())
def test_the_manual_lists_the_difference(words):
    assert words in (kit.ROOT / "course/differences.md").read_text()
