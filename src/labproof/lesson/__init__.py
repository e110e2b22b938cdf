"""All that the author of a lab or a homework needs. `course/lesson.md` is the reference.

Only the names in `__all__` are public. Importing this loads neither torch nor Jupyter.
"""

from labproof.lesson.backends import choose_backend
from labproof.lesson.cases import agrees_with_solution
from labproof.lesson.claims import some_text, within
from labproof.lesson.cost import Link, Roofline
from labproof.lesson.drawn_numbers import drawn_array
from labproof.lesson.drawn_sentences import drawn_sentence
from labproof.lesson.figures import bar_figure, latency_figure, loss_figure, png, show
from labproof.lesson.form import Form
from labproof.lesson.job_scripts import as_file, read_pbs, read_slurm
from labproof.lesson.lab import Lab, Speed
from labproof.lesson.marks import Marks, expect
from labproof.lesson.models import Model
from labproof.lesson.timing import measure
from labproof.lesson.widgets import explore
from labproof.places import results
from labproof.proof.digest import compare
from labproof.proof.verdict import Verdict
from labproof.settings import whoami

__all__ = [
    "Form",
    "Lab",
    "Link",
    "Marks",
    "Model",
    "Roofline",
    "Speed",
    "Verdict",
    "agrees_with_solution",
    "as_file",
    "bar_figure",
    "choose_backend",
    "compare",
    "drawn_array",
    "drawn_sentence",
    "expect",
    "explore",
    "latency_figure",
    "loss_figure",
    "measure",
    "png",
    "read_pbs",
    "read_slurm",
    "results",
    "show",
    "some_text",
    "whoami",
    "within",
]
