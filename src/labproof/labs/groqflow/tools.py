"""What the notebook of lab `groqflow` needs besides the lab itself. These names are public."""

from labproof.labs.groqflow.figures import error_figure, roofline_figure
from labproof.labs.groqflow.session import GroqFlow

__all__ = ["GroqFlow", "error_figure", "roofline_figure"]
