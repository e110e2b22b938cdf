"""Who is running this."""

import getpass
import os


def default_author() -> str:
    """Return the user's name. In a Hub's containers, everyone has the same login."""
    try:
        return os.environ.get("JUPYTERHUB_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container may run under a number that has no name
        return "unknown"
