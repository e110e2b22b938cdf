"""Gathering the grader's settings, so that a task on another machine grades as it would."""

import json
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from nbgrader.converters import Autograde
from traitlets.config import Configurable

from labproof.autograde.grading.array.exchange import ArrayPlan
from labproof.autograde.grading.homework import Homework
from labproof.autograde.kernels.pool import isolation_problem
from labproof.autograde.sandbox.view import passed_variables

# The scheduler sets the variables that end so, to name the GPUs that a task may use.
_SCHEDULERS_OWN = ("_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL")


def make_plan(converter: Autograde, homework: Homework, cores: int) -> ArrayPlan:
    """Return a plan for tasks of this many cores, with no students shared out yet."""
    options = homework.options
    parts = [converter, options, *homework.preprocessors.before_saving]
    config = {type(part).__name__: _given_settings(part) for part in parts}
    config["CourseDirectory"] = _fit_for_json(converter.coursedir.trait_values(config=True))
    # A task has one GPU for all its cores, so the course may want fewer notebooks on it.
    config["LabProof"]["jobs"] = min(options.jobs or cores, cores) if options.gpu else cores
    # A node that cannot isolate must not grade with less care than this machine would.
    if options.isolation == "auto" and not isolation_problem():
        config["LabProof"]["isolation"] = "required"
    return ArrayPlan(
        root=str(homework.layout.root),
        assignment=homework.name,
        folder_names=dict(homework.submissions.own_names),
        groups=list(homework.submissions.groups.all),
        templates=homework.templates,
        config=config,
        preprocessors=homework.preprocessors.names_before_saving,
        variables={
            name: value
            for name, value in passed_variables(options.environment).items()
            if not (options.gpu and name.endswith(_SCHEDULERS_OWN))
        },
        import_path=sys.path,
        shares=[],
    )


def _given_settings(part: object) -> dict[str, Any]:
    """Return the settings of `part` that a config file or a flag has set."""
    if not isinstance(part, Configurable):  # a preprocessor may be a plain function
        return {}
    given = {name for section in part.section_names() for name in part.config.get(section, {})}
    return _fit_for_json({name: getattr(part, name) for name in given & set(part.trait_names())})


def _fit_for_json(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out classes and functions. A task finds those by reading the config file itself."""
    kept = {}
    for name, value in settings.items():
        with suppress(TypeError, ValueError):
            kept[name] = json.loads(json.dumps(value))
    return kept
