"""Adding the packages that labproof needs to a Python that is already running a notebook."""

import importlib
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement  # ipykernel brings it
from packaging.utils import canonicalize_name

from labproof.errors import LabproofError

# These stay at the version that is there. They were built for the machine's accelerator, or they
# are the running kernel, which Colab cannot start with others.
_PINNED = ("torch", "jax", "jaxlib", "ipykernel", "ipython", "ipywidgets")
# We ask for no newer one of these, since the kernel has loaded them or they go with JAX's version.
_GOOD_ENOUGH = ("numpy", "jupyter-client", "jupyter-core", "pyzmq", "traitlets", "flax", "optax")
_LOG_CHARACTERS_SHOWN = 2000


def install_what_is_missing() -> None:
    """Do nothing if all of labproof's packages are there, whatever their versions."""
    requirements = [Requirement(text) for text in metadata.requires("labproof") or ()]
    needed = [each for each in requirements if not each.marker or each.marker.evaluate()]
    absent = [each.name for each in needed if not _version(each.name)]
    if not absent:
        return
    wanted = [str(each) for each in needed if not _is_good_enough(each)]
    pins = [f"{name}=={_version(name)}" for name in _PINNED if _version(name)]
    print(f"Installing {', '.join(absent)}. That can take some minutes.", flush=True)
    _pip_install(wanted, pins)
    importlib.invalidate_caches()


def _is_good_enough(requirement: Requirement) -> bool:
    version = _version(requirement.name)
    if not version:
        return False
    is_left_alone = canonicalize_name(requirement.name) in (*_PINNED, *_GOOD_ENOUGH)
    return is_left_alone or requirement.specifier.contains(version, prereleases=True)


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return ""


def _pip_install(wanted: list[str], pins: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        constraints = Path(folder, "constraints.txt")
        constraints.write_text("\n".join(pins), encoding="utf-8")
        done = subprocess.run(
            [sys.executable, "-m", "pip", "install", "--constraint", str(constraints), *wanted],
            capture_output=True,
            text=True,
            errors="replace",
        )
    if done.returncode != 0:
        raise LabproofError(
            "pip could not install them. Check the network and run this cell again, or show this "
            f"to your instructor:\n{done.stderr[-_LOG_CHARACTERS_SHOWN:]}"
        )
