"""The course's own preprocessors, which still run, each at its place in nbgrader's order."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from nbconvert.exporters import Exporter
from nbconvert.preprocessors import ClearOutputPreprocessor
from nbformat import NotebookNode
from nbgrader import preprocessors as stock
from nbgrader.converters import Autograde
from traitlets.utils.importstring import import_item

from labproof.course.grades.lateness import LatePenalties

Resources = dict[str, Any]
Preprocessor = Callable[[NotebookNode, Resources], tuple[NotebookNode, Resources]]

# A preprocessor may keep what it knows of a notebook in itself, and `watch` grades in threads.
_ONE_NOTEBOOK = threading.Lock()

# labproof does the work of these.
_REPLACED = (
    stock.DeduplicateIds,
    stock.OverwriteKernelspec,
    stock.OverwriteCells,
    stock.CheckCellMetadata,
    stock.SaveAutoGrades,
    stock.AssignLatePenalties,
)


@dataclass(frozen=True)
class Preprocessors:
    """nbgrader's one list, cut where it runs the notebook and where it saves the grades."""

    before_run: Sequence[Preprocessor]
    execute: stock.Execute  # only its settings are used
    before_scoring: Sequence[Preprocessor]
    after_scoring: Sequence[Preprocessor]  # those that only tidy the outputs
    after_saving: Sequence[Preprocessor]
    late_penalties: LatePenalties | None

    @classmethod
    def of(cls, converter: Autograde, exporter: Exporter) -> Self:
        before_run: list[Preprocessor] = []
        before_scoring: list[Preprocessor] = []
        after_saving: list[Preprocessor] = []
        execute = stock.Execute(parent=exporter, enabled=False)
        late_penalties = None

        current = before_run
        for entry in [*converter.sanitize_preprocessors, *converter.autograde_preprocessors]:
            step = _built(entry, exporter)
            if isinstance(step, stock.Execute):
                if type(step) is not stock.Execute:
                    converter.log.warning(
                        "labproof runs the notebooks, so only the settings of %s apply.",
                        type(step).__name__,
                    )
                execute = step
                current = before_scoring
                continue
            if isinstance(step, stock.SaveAutoGrades):
                current = after_saving
            if type(step) is stock.AssignLatePenalties and step.enabled:
                step.init_plugin()
                late_penalties = step.plugin_inst
            if type(step) not in _REPLACED:  # a course's subclass of one of those still runs
                current.append(step)
        return cls(
            before_run=before_run,
            execute=execute,
            before_scoring=[step for step in before_scoring if not _only_tidies(step)],
            after_scoring=[step for step in before_scoring if _only_tidies(step)],
            after_saving=after_saving,
            late_penalties=late_penalties,
        )

    @property
    def before_saving(self) -> list[Preprocessor]:
        return [*self.before_run, self.execute, *self.before_scoring, *self.after_scoring]

    @property
    def ignored_stderr(self) -> list[str]:
        """The patterns of the course's `IgnorePattern`, which scoring applies writer by writer."""
        return [
            step.pattern
            for step in self.after_scoring
            if isinstance(step, stock.IgnorePattern) and step.enabled and step.pattern
        ]

    @property
    def names_before_saving(self) -> list[str]:
        return [type(step).__name__ for step in self.before_saving]


def preprocess(
    steps: Sequence[Preprocessor], notebook: NotebookNode, resources: Resources
) -> NotebookNode:
    with _ONE_NOTEBOOK:
        for step in steps:
            notebook, resources = step(notebook, resources)
    return notebook


def _only_tidies(step: Preprocessor) -> bool:
    """Whether it drops outputs, and so could drop a test's failure with them."""
    cuts_outputs = isinstance(step, stock.LimitOutput | ClearOutputPreprocessor)
    return cuts_outputs or type(step) is stock.IgnorePattern


def _built(entry: Any, exporter: Exporter) -> Any:
    """A config may give a preprocessor as a dotted name, a class, an object or a function."""
    if isinstance(entry, str):
        entry = import_item(entry)
    return entry(parent=exporter) if isinstance(entry, type) else entry
