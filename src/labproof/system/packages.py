"""The packages that the whole kit has and the light grader leaves out, and how to add them.

Code imports these where it uses them, with no guard. Where an error reaches a user or would decide
a grade, `missing_package` turns it into one line that holds the command.
"""

import re
import shlex
import subprocess
import sys
from importlib.util import find_spec

from labproof.errors import LabproofError
from labproof.system.platforms import is_windows

# Packages that are used together are added together. Each is a module and its requirement.
_GROUPS = (
    {
        "torch": "torch==2.13.*",
        "transformers": "transformers>=5.27,<6",
        "huggingface_hub": "huggingface-hub>=1.0",
        "safetensors": "safetensors>=0.5",
        "accelerate": "accelerate>=1.10",
        "sentencepiece": "sentencepiece>=0.2",
    },
    {"jax": "jax>=0.10,<0.11", "flax": "flax>=0.12", "optax": "optax>=0.2.5"},
    {
        "rapidocr": "rapidocr>=3.10,<3.11",
        "onnxruntime": "onnxruntime>=1.22",
        "pypdfium2": "pypdfium2>=5.0",
    },
    {"PIL": "pillow>=11.0"},
    {"onnx": "onnx>=1.18", "onnxscript": "onnxscript>=0.5"},
    {"matplotlib": "matplotlib>=3.9"},
    {
        "papermill": "papermill>=2.7,<3",
        "cloudpickle": "cloudpickle>=3.1",
        "rich": "rich>=14.0",
        "wheel": "wheel>=0.45",
    },
    {"jupytext": "jupytext>=1.16,<2"},
    {"gguf": "gguf>=0.17"},
    {"sacrebleu": "sacrebleu>=2.5"},
    {"canvasapi": "canvasapi>=3.6,<4"},
    # These come with torch, transformers and JAX, so a student's answer may well use them.
    {"scipy": "scipy"},
    {"sympy": "sympy"},
    {"networkx": "networkx"},
    {"tokenizers": "tokenizers"},
)
# By module: what `pip install .` brings beyond `pip install ./autograder`.
KIT_ONLY = {module: requirement for group in _GROUPS for module, requirement in group.items()}
_FIRST_FINAL_RELEASE = (3, 11, 0, "final")


class MissingPackage(LabproofError):
    """The work needs a part of the whole kit that this installation lacks."""


def require(*modules: str) -> None:
    """Raise `MissingPackage` unless all these modules of `KIT_ONLY` are installed."""
    if absent := [module for module in modules if not is_installed(module)]:
        raise _error_for(absent)
    if "torch" in modules and (problem := python_problem()):
        raise problem


def python_problem() -> MissingPackage | None:
    """The error to report on a Python that pip takes for 3.11, and PyTorch fails on."""
    if sys.version_info >= _FIRST_FINAL_RELEASE:
        return None
    return MissingPackage(
        "This Python is a release candidate of 3.11, as Ubuntu 22.04's python3.11 is, and PyTorch "
        f"fails on it. Remove {sys.prefix} if it is a virtual environment, and install labproof "
        "again with a final release of Python, such as Miniforge's."
    )


def missing_package(module: str | None) -> MissingPackage | None:
    """The error to report when importing `module` has failed.

    It is None if the module is no part of the kit, or is installed and failed for another reason.
    """
    package = (module or "").partition(".")[0]
    if package in KIT_ONLY and not is_installed(package):
        return _error_for([package])
    return None


def missing_package_named_in(message: str) -> MissingPackage | None:
    """Do the same for an `ImportError` in a library's own words, which names what it needs."""
    for word in re.findall(r"\w+", message):
        if missing := missing_package(word):
            return missing
    return None


def is_installed(module: str) -> bool:
    return find_spec(module) is not None


def _error_for(absent: list[str]) -> MissingPackage:
    requirements = [
        requirement
        for group in _GROUPS
        if any(module in group for module in absent)
        for module, requirement in group.items()
        if not is_installed(module)
    ]
    command = _pip_install(requirements)
    return MissingPackage(f"This needs {absent[0]}, which is not installed. Add it: {command}")


def _pip_install(requirements: list[str]) -> str:
    """Return the command that installs these, as one types it in this system's terminal."""
    pip = [sys.executable, "-m", "pip", "install"]
    if is_windows():  # cmd knows only double quotes, and takes a bare > for a redirection
        return " ".join([subprocess.list2cmdline(pip), *(f'"{each}"' for each in requirements)])
    return shlex.join([*pip, *requirements])
