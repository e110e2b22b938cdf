"""What is at the other end of this kernel."""

import sys


def has_a_person() -> bool:
    """Whether someone could answer a question. papermill, Validate and the grader cannot."""
    if "ipykernel" not in sys.modules:
        return False
    from IPython.core.getipython import get_ipython

    kernel = getattr(get_ipython(), "kernel", None)
    return kernel is not None and bool(kernel.get_parent()["content"].get("allow_stdin"))


def is_colab() -> bool:
    return "google.colab" in sys.modules
