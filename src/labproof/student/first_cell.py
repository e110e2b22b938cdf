"""What a released notebook's first cell calls. Notebooks that students have import `set_up`."""

import os

__all__ = ["set_up"]


def set_up(luggage: str) -> None:
    """Make this folder and this Python ready for the notebook that carries `luggage`."""
    if os.environ.get("NBGRADER_EXECUTION") == "autograde":
        return  # the grader has given the course's own files
    from labproof.student.installing import install_what_is_missing

    install_what_is_missing()
    # Only now, since this imports some of those packages.
    from labproof.student.arrival import settle_in

    settle_in(luggage)
