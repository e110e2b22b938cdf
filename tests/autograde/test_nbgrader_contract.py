"""What labproof assumes of nbgrader. When one fails after an upgrade, start in autograde/plugin/hook.py."""

import inspect
import sys

from nbgrader import api, preprocessors
from nbgrader.converters import Autograde, BaseConverter
from nbgrader.coursedir import CourseDirectory

from labproof.course.layout import STEPS, Layout
from support.commands import shell


def test_the_exporter_is_built_after_the_search_and_before_the_loop():
    start = inspect.getsource(BaseConverter.start)
    steps = ["self.init_notebooks()", "self.exporter_class(parent=self", "self.convert_notebooks()"]
    assert sorted(steps, key=start.index) == steps
    assert "in sorted(self.assignments.keys())" in inspect.getsource(
        BaseConverter.convert_notebooks
    )
    assert not {"start", "convert_notebooks"} & vars(Autograde).keys()


def test_naming_our_exporter_is_enough_to_wrap_init_notebooks():
    """In a process of its own, where `configure` comes before any import of nbgrader."""
    program = """
from traitlets.config import Config
from labproof.autograde import configure
config = Config()
configure(config)
from nbgrader.converters import Autograde
from nbgrader.coursedir import CourseDirectory
print(Autograde.init_notebooks.__module__)
Autograde(coursedir=CourseDirectory(), config=config)
print(Autograde.init_notebooks.__module__)
"""
    before, after = shell(sys.executable, "-c", program).stdout.split()
    assert before == "nbgrader.converters.base"
    assert after == "labproof.autograde.plugin.hook"


def test_grading_has_no_step_or_setting_that_we_do_not_know():
    converter = Autograde(coursedir=CourseDirectory())
    steps = converter.sanitize_preprocessors + converter.autograde_preprocessors
    assert " ".join(step.__name__ for step in steps) == (
        "ClearOutput DeduplicateIds OverwriteKernelspec OverwriteCells CheckCellMetadata "
        "Execute IgnorePattern ClearMetadataPreprocessor LimitOutput SaveAutoGrades "
        "AssignLatePenalties CheckCellMetadata"
    )
    assert " ".join(sorted(converter.trait_names(config=True))) == (
        "autograde_preprocessors create_student exclude_overwriting exporter_class force "
        "permissions post_convert_hook pre_convert_hook sanitize_preprocessors"
    )
    assert preprocessors.Execute().allow_errors


def test_the_rows_that_we_write_have_no_new_column():
    tables = (api.SubmittedAssignment, api.SubmittedNotebook, api.Grade, api.Comment)
    assert [" ".join(table.__table__.columns.keys()) for table in tables] == [
        "id assignment_id student_id timestamp extension",
        "id assignment_id notebook_id flagged late_submission_penalty",
        "id notebook_id cell_id auto_score manual_score extra_credit needs_manual_grade",
        "id notebook_id cell_id auto_comment manual_comment",
    ]


def test_our_default_folders_are_nbgraders(tmp_path):
    theirs, ours = CourseDirectory(root=str(tmp_path)), Layout.of(tmp_path, {})
    assert ours.db_url == theirs.db_url
    for step in STEPS:
        expected = theirs.format_path(getattr(theirs, f"{step}_directory"), "ada", "ps")
        assert str(ours.folder(step, "ada", "ps")) == expected
