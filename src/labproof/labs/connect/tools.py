"""What the notebook of lab `connect` needs besides the lab itself. These names are public."""

from labproof.labs.connect.figures import timeline_figure
from labproof.labs.connect.terminal import request_lines

__all__ = ["request_lines", "timeline_figure"]
