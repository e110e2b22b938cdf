"""What the notebook of lab `della` needs besides the lab itself. These names are public."""

from labproof.labs.della.corpus import read_corpus, write_translations
from labproof.labs.della.decoder import Decoder
from labproof.labs.della.exercises import EXERCISES
from labproof.labs.della.figures import batches_figure, padding_percent, serving_figure
from labproof.labs.della.journal import Journal
from labproof.labs.della.placing import require_placed, require_room
from labproof.labs.della.runs import Usage, earlier_runs
from labproof.labs.della.scheduler import simulate
from labproof.labs.della.server import serve

__all__ = [
    "EXERCISES",
    "Decoder",
    "Journal",
    "Usage",
    "batches_figure",
    "earlier_runs",
    "padding_percent",
    "read_corpus",
    "require_placed",
    "require_room",
    "serve",
    "serving_figure",
    "simulate",
    "write_translations",
]
