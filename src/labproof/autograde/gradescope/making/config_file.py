"""The `nbgrader_config.py` of the course in the zip.

The course's own may name folders and passwords of the instructor's machine. So the settings that
bear on grading are written out afresh, and the file itself goes along only if one of them is code.
"""

import ast
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from nbgrader import preprocessors
from traitlets.config.loader import LazyConfigValue

from labproof.autograde.gradescope.making.assignment import Assignment
from labproof.autograde.gradescope.making.imports import files_reached, imports_of_files
from labproof.course.layout import CONFIG_FILE
from labproof.errors import LabproofError

ORIGINAL_CONFIG = "original_config.py"

_GRADING_SECTIONS = {
    "LabProof",
    "Autograde",
    "BaseConverter",
    "ExecutePreprocessor",
    "NotebookClient",
    "NbGraderPreprocessor",
    *preprocessors.__all__,
}
# No late penalty is taken off, and a header is in the gradebook already.
_UNUSED_SECTIONS = {"AssignLatePenalties", "IncludeHeaderFooter"}
_PREPROCESSOR_LISTS = ("sanitize_preprocessors", "autograde_preprocessors")
_COURSE_SETTINGS = ("ignore", "include", "max_file_size", "max_dir_size")
# These are about the instructor's machine, or the zip has a value of its own.
_LEFT_OUT = {
    "Autograde.exporter_class",
    "Autograde.create_student",
    "LabProof.jobs",
    "LabProof.site",
    "LabProof.readable",
    "LabProof.environment",
    "LabProof.gpu",
}


@dataclass(frozen=True)
class GradingConfig:
    lines: list[str]  # each sets one value
    from_code: list[str]  # the settings that only the original file can give
    imports: set[str]  # that the settings need
    modules: list[Path]  # those of them that lie in the course's folder

    @classmethod
    def of(cls, assignment: Assignment) -> Self:
        layout = assignment.layout
        lines, from_code = [], []
        for section, name, value in _grading_settings(assignment):
            setting = f"{section}.{name}"
            if (statements := _statements(setting, value)) is not None:
                lines += statements
            elif name in layout.own_config[section]:
                from_code.append(setting)
            else:
                raise LabproofError(
                    f"c.{setting} is code, and is set outside the course, so it cannot go in the "
                    f"zip. Set it in {layout.root / CONFIG_FILE}."
                )
        imported = {step for step in _preprocessors(assignment) if isinstance(step, str)}
        if from_code:
            imported |= imports_of_files([layout.root / CONFIG_FILE])
        return cls(lines, from_code, imported, sorted(files_reached(imported, layout.root)))


def other_languages(assignment: Assignment) -> set[str]:
    """Return the languages of the assignment's kernels, but for Python."""
    kernels = [json.loads(rows.kernelspec or "{}") for rows in assignment.rows.notebooks.values()]
    languages = {kernel.get("language") or "python" for kernel in kernels}
    return {language for language in languages if not language.lower().startswith("python")}


def _grading_settings(assignment: Assignment) -> Iterator[tuple[str, str, object]]:
    config = assignment.layout.config
    own_sections = {_class_name(step) for step in _preprocessors(assignment)}
    for section in sorted((_GRADING_SECTIONS | own_sections) - _UNUSED_SECTIONS):
        for name, value in config.get(section, {}).items():
            if f"{section}.{name}" not in _LEFT_OUT:
                yield section, name, value
    for name, value in config.CourseDirectory.items():
        if name in _COURSE_SETTINGS:
            yield "CourseDirectory", name, value


def _preprocessors(assignment: Assignment) -> Iterator[object]:
    """Yield those that the course has named, as dotted names, classes or objects."""
    for name in _PREPROCESSOR_LISTS:
        steps = assignment.layout.config.Autograde.get(name, [])
        if isinstance(steps, LazyConfigValue):
            steps = steps.get_value([])
        yield from steps


def _class_name(step: object) -> str:
    if isinstance(step, str):
        return step.rpartition(".")[2]
    return step.__name__ if isinstance(step, type) else type(step).__name__


def _statements(setting: str, value: object) -> list[str] | None:
    """Return Python that makes this setting, or None if the value cannot be written down."""
    if not isinstance(value, LazyConfigValue):
        return [f"c.{setting} = {value!r}"] if _is_literal(value) else None
    changes: Mapping[str, object] = value.to_dict()  # the file has added to nbgrader's default
    if changes.keys() <= {"extend", "update"} and _is_literal(changes):
        return [f"c.{setting}.{method}({added!r})" for method, added in changes.items()]
    return None


def _is_literal(value: object) -> bool:
    try:
        return bool(ast.literal_eval(repr(value)) == value)
    except (ValueError, SyntaxError):
        return False
