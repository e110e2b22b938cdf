"""What the notebook of lab `minilm` needs besides the lab itself. These names are public."""

from labproof.labs.groqflow.session import GroqEncoder
from labproof.labs.minilm.figures import sentence_figure

__all__ = ["GroqEncoder", "sentence_figure"]
