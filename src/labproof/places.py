"""Where labproof keeps one user's things."""

import os
import stat
import sys
from pathlib import Path

import platformdirs

from labproof.errors import LabproofError

# A job sets this to a folder on scratch.
HOME_VARIABLE = "LABPROOF_HOME"
CLUSTER_VARIABLE = "LABPROOF_CLUSTER"
# `labproof run` sets this to its --out.
OUT_VARIABLE = "LABPROOF_OUT"
# `labproof run` sets this: a headless run depends on its parameters alone.
HEADLESS_VARIABLE = "LABPROOF_HEADLESS"


def settings_folder() -> Path:
    """Return the folder of the user's own settings and site profiles."""
    return platformdirs.user_config_path("labproof")


def job_records() -> Path:
    """Return the folder that holds a record of each job that the user has sent."""
    return platformdirs.user_state_path("labproof") / "jobs"


def home() -> Path:
    """Return the folder for large things that can be made again, such as environments."""
    return Path(os.environ.get(HOME_VARIABLE) or platformdirs.user_data_path("labproof"))


def results() -> Path:
    """Return the folder in which a lab leaves the files that it makes."""
    return Path(os.environ.get(OUT_VARIABLE, "."))


def practice_cluster() -> Path:
    """Return the folder of the user's practice cluster."""
    user = "none" if sys.platform == "win32" else os.getuid()  # Windows has no such cluster
    # In /tmp, since the path of a socket must be short and Slurm's may hold no space.
    return Path(os.environ.get(CLUSTER_VARIABLE) or f"/tmp/labproof-cluster-{user}")


def make_private(folder: Path) -> Path:
    """Make a folder that only this user can change, or check one that exists, and return it."""
    # Others can make a folder of this name in /tmp first, to read or plant sockets and keys.
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    found = folder.lstat()
    is_own_folder = stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid()
    others_can_write = found.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    if not is_own_folder or others_can_write:
        raise LabproofError(f"{folder} can be changed by other users. Have it removed.")
    return folder
