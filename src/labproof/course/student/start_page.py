"""What the first release's start page imports."""

from labproof.student.hand_in import hand_in
from labproof.student.start_page import show_progress

__all__ = ["hand_in", "show_progress"]
