"""All that the author of a lab or a homework needs. `course/lesson.md` is the reference.

Only the names in `__all__` are public. Importing this loads neither torch nor Jupyter.
"""

from labproof.errors import LabproofError
from labproof.lesson.backends import choose_backend
from labproof.lesson.cases import agrees_with_solution
from labproof.lesson.cells import watch_cells
from labproof.lesson.claims import some_text, within
from labproof.lesson.cost import Cost, Link, Roofline, training_memory
from labproof.lesson.drawn_numbers import drawn_array
from labproof.lesson.drawn_sentences import drawn_sentence
from labproof.lesson.exercises import Exercise, Exercises
from labproof.lesson.figures import bar_figure, cost_figure, latency_figure, loss_figure, png, show
from labproof.lesson.form import Form
from labproof.lesson.identity import whoami
from labproof.lesson.job_scripts import as_file, read_pbs, read_slurm
from labproof.lesson.lab import Lab, Speed
from labproof.lesson.marks import Marks, expect
from labproof.lesson.models import Model
from labproof.lesson.predictions import Prediction
from labproof.lesson.properties import holds_on_generated_cases
from labproof.lesson.quiet import quietly
from labproof.lesson.tasks import drawn_task
from labproof.lesson.timing import measure
from labproof.lesson.widgets import explore
from labproof.places import results
from labproof.proof.digest import compare
from labproof.proof.verdict import Verdict

__all__ = [
    "Cost",
    "Exercise",
    "Exercises",
    "Form",
    "Lab",
    "LabproofError",
    "Link",
    "Marks",
    "Model",
    "Prediction",
    "Roofline",
    "Speed",
    "Verdict",
    "agrees_with_solution",
    "as_file",
    "bar_figure",
    "choose_backend",
    "compare",
    "cost_figure",
    "drawn_array",
    "drawn_sentence",
    "drawn_task",
    "expect",
    "explore",
    "holds_on_generated_cases",
    "latency_figure",
    "loss_figure",
    "measure",
    "png",
    "quietly",
    "read_pbs",
    "read_slurm",
    "results",
    "show",
    "some_text",
    "training_memory",
    "watch_cells",
    "whoami",
    "within",
]
