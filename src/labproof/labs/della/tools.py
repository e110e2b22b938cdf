"""What the notebook of lab `della` needs besides the lab itself. These names are public."""

from labproof.labs.della.corpus import read_corpus, write_translations
from labproof.labs.della.journal import Journal
from labproof.labs.della.runs import Usage, earlier_runs

__all__ = ["Journal", "Usage", "earlier_runs", "read_corpus", "write_translations"]
