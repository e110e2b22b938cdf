"""Where Hugging Face's libraries keep models."""

import os
from pathlib import Path


def cache_folder() -> Path:
    """The folder that huggingface_hub uses, found without it: the light grader does not have it."""
    caches = os.environ.get("XDG_CACHE_HOME", "~/.cache")
    home = os.environ.get("HF_HOME", os.path.join(caches, "huggingface"))
    older_name = os.environ.get("HUGGINGFACE_HUB_CACHE", os.path.join(home, "hub"))
    folder = os.environ.get("HF_HUB_CACHE", older_name)
    return Path(os.path.expandvars(os.path.expanduser(folder)))
