"""Simulating Windows: see without_unix/sitecustomize.py."""

import os
import sysconfig
from pathlib import Path

_SIMULATION = Path(__file__).parent / "without_unix"


def without_unix_env():
    """Return the variables under which every Python that is started lacks what Windows lacks.

    They go on top of this process's own. labproof, nbgrader and notebooks then find "win32" in
    `sys.platform`, so nbgrader refuses to use its exchange, as it does on Windows.
    """
    python_path = [str(_SIMULATION), *filter(None, [os.environ.get("PYTHONPATH")])]
    return {
        "PYTHONPATH": os.pathsep.join(python_path),
        "PATH": sysconfig.get_path("scripts"),  # with no bash, sh, env or ssh
        "PYTHONUTF8": "0",
        "PYTHONTZPATH": "",  # Windows has no database of time zones
    }
