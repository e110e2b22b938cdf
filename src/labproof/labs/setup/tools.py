"""What the notebook of lab `setup` needs besides the lab itself. These names are public."""

from labproof.labs.doctor import examine
from labproof.lesson.pretrained import MINILM

__all__ = ["MINILM", "examine"]
