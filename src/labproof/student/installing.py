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

# These stay at the version that is there. torch was built for the machine's accelerator, and the
# others are in use by the kernel, which Colab cannot start with newer ones.
_PINNED = ("torch", "numpy", "ipykernel", "ipython", "ipywidgets")
# We ask for no newer one of these, since the kernel has loaded them.
_GOOD_ENOUGH = ("jupyter-client", "jupyter-core", "pyzmq", "traitlets")
# A notebook that is running has its server.
_SERVERS = ("jupyterlab", "jupyterlab-server", "jupyter-server", "notebook")
_LOG_CHARACTERS_SHOWN = 2000


def install_what_is_missing() -> None:
    """Do nothing if all of labproof's packages are there, whatever their versions."""
    needed = _requirements_of("labproof")
    # nbgrader asks for a newer IPython than Colab's, and works without. So pip must not see that.
    (nbgrader,) = [each for each in needed if each.name == "nbgrader"]
    if not _version("nbgrader"):
        _pip_install("--no-deps", str(nbgrader))
    needed.remove(nbgrader)
    needed += _requirements_of("nbgrader")

    if absent := sorted({each.name for each in needed if not _version(each.name)}):
        print(f"Installing {', '.join(absent)}. That can take some minutes.", flush=True)
        _pip_install(*(str(each) for each in needed if not _is_good_enough(each)))


def _requirements_of(package: str) -> list[Requirement]:
    requirements = [Requirement(text) for text in metadata.requires(package) or ()]
    return [
        each
        for each in requirements
        if (not each.marker or each.marker.evaluate())
        and canonicalize_name(each.name) not in _SERVERS
    ]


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


def _pip_install(*wanted: str) -> None:
    pins = [f"{name}=={_version(name)}" for name in _PINNED if _version(name)]
    with tempfile.TemporaryDirectory() as folder:
        constraints = Path(folder, "constraints.txt")
        constraints.write_text("\n".join(pins), encoding="utf-8")
        done = subprocess.run(
            [sys.executable, "-m", "pip", "install", "--constraint", str(constraints), *wanted],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
    importlib.invalidate_caches()
    if done.returncode != 0:
        raise LabproofError(
            "pip could not install what labproof needs. Check the network and run this cell again, "
            f"or show this to your instructor:\n{done.stdout[-_LOG_CHARACTERS_SHOWN:]}"
        )
