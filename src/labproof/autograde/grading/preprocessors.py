"""The course's own preprocessors, which still run, each at its place in nbgrader's order."""

from typing import Any

from nbgrader import preprocessors as stock
from traitlets.utils.importstring import import_item

# labproof does the work of these.
_REPLACED = (
    stock.DeduplicateIds,
    stock.OverwriteKernelspec,
    stock.OverwriteCells,
    stock.CheckCellMetadata,
    stock.SaveAutoGrades,
    stock.AssignLatePenalties,
)


class Pipeline:
    def __init__(self, converter: Any, exporter: Any) -> None:
        self.before_run: list[Any] = []
        self.before_scoring: list[Any] = []
        self.after_saving: list[Any] = []
        self.execute = stock.Execute(parent=exporter, enabled=False)
        self.late_penalties = None

        stage = self.before_run
        for entry in [*converter.sanitize_preprocessors, *converter.autograde_preprocessors]:
            step = import_item(entry) if isinstance(entry, str) else entry
            step = step(parent=exporter) if isinstance(step, type) else step
            if isinstance(step, stock.Execute):
                if type(step) is not stock.Execute:
                    converter.log.warning(
                        "labproof runs the notebooks, so only the settings of %s apply.",
                        type(step).__name__,
                    )
                self.execute, stage = step, self.before_scoring
                continue
            if isinstance(step, stock.SaveAutoGrades):
                stage = self.after_saving
            if type(step) is stock.AssignLatePenalties and step.enabled:
                step.init_plugin()
                self.late_penalties = step.plugin_inst
            if type(step) not in _REPLACED:
                stage.append(step)

    @property
    def before_saving(self) -> list[Any]:
        return [*self.before_run, self.execute, *self.before_scoring]


def apply(steps: list[Any], notebook: Any, resources: dict[str, Any]) -> Any:
    for step in steps:
        notebook, resources = step(notebook, resources)
    return notebook
