"""Taking one known answer through the grader's own steps, with no gradebook."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from nbformat import NotebookNode

from labproof.autograde.grading.homework import Homework
from labproof.autograde.grading.rehearsal import ids
from labproof.autograde.grading.rehearsal.answers import KnownAnswer
from labproof.autograde.grading.rehearsal.report import Run
from labproof.autograde.grading.runner import Runner
from labproof.autograde.grading.submission.execute import execute
from labproof.autograde.grading.submission.prepare import staged
from labproof.autograde.grading.submission.score import scored_notebook
from labproof.autograde.grading.submission.values import Executed, Prepared
from labproof.autograde.notebook.read import grade_id
from labproof.autograde.notebook.template import CellTemplate, Template
from labproof.course.authoring.build import built_tasks, drawn_variants
from labproof.errors import LabproofError
from labproof.lesson.tasks import purpose_of

_LONGEST_SAID = 1500


@dataclass(frozen=True)
class Grader:
    homework: Homework
    runners: Mapping[str, Runner]
    staging: Path

    def variants_of(self, student: str) -> dict[str, str]:
        return drawn_variants(self.homework.source_folder, self.homework.course.identity(student))

    def draws(self, solution: KnownAnswer) -> ids.Draws:
        """Run the solution unsealed, so that the kernel sees the tests' draws too."""
        found: dict[str, int] = {}
        homework = self.homework
        with self._stage([*homework.source_files, *homework.private_files]) as stage:
            for runner in self.runners.values():
                notebook = ids.recording_draws(solution.notebook(runner.template))
                unsealed = replace(runner, plan=None).as_trial()
                run = unsealed.run(notebook, stage, homework.autograded_folder("try"), "try")
                if not run.result.failure:  # which grading the solution will report
                    found |= ids.recorded_draws(run.notebook)
        tasks = built_tasks(homework.source_folder)
        return found | {purpose_of(homework.name, task): len(tasks[task]) for task in tasks}

    def unsealed(self) -> list[str]:
        labels = []
        for label, template, cell in graded_cells(self.homework):
            plan = self.runners[template.name].plan
            if cell.is_test and not (plan and cell.name in plan.tests):
                labels.append(label)
        return labels

    def grade(self, answer: KnownAnswer, student: str) -> Run:
        homework = self.homework
        with self._stage(homework.source_files) as stage:
            notebooks = {
                name: staged(
                    homework, answer.notebook(runner.template), runner.template, student, stage
                )
                for name, runner in self.runners.items()
            }
            prepared = Prepared(student, stage, None, (), notebooks, {}, None, ())
            try:
                return self._scored(execute(homework, prepared, self.runners))
            except LabproofError as error:
                return Run(student, self.variants_of(student), {}, failure=str(error))

    def _scored(self, executed: Executed) -> Run:
        results = {
            name: scored_notebook(self.homework, executed, runner.template)
            for name, runner in self.runners.items()
        }
        scores, said = {}, {}
        for label, template, cell in graded_cells(self.homework):
            if cell.is_test:
                notebook, grades = results[template.name]
                scores[label] = grades[cell.name].score
                texts = [_output_of(notebook.cells, cell.name), grades[cell.name].note or ""]
                said[label] = "\n".join(text for text in texts if text)
        student = executed.prepared.student
        return Run(student, self.variants_of(student), scores, said)

    @contextmanager
    def _stage(self, files: Sequence[str]) -> Iterator[Path]:
        with TemporaryDirectory(dir=self.staging, ignore_cleanup_errors=True) as name:
            self.homework.copy_source_files(files, Path(name))
            yield Path(name)


def graded_cells(homework: Homework) -> Iterator[tuple[str, Template, CellTemplate]]:
    """Yield each cell that has points, and a label that names its notebook if need be."""
    templates = [template for template in homework.wanted if not template.is_lesson]
    for template in templates:
        for cell in template.cells.values():
            if cell.points is not None:
                label = f"{template.name}: {cell.name}" if len(templates) > 1 else cell.name
                yield label, template, cell


def _output_of(cells: Sequence[NotebookNode], name: str) -> str:
    outputs = [output for cell in cells if grade_id(cell) == name for output in cell.outputs]
    texts = [
        f"{output.ename}: {output.evalue}" if "ename" in output else output.get("text", "")
        for output in outputs
    ]
    return "".join(texts).strip()[:_LONGEST_SAID]
