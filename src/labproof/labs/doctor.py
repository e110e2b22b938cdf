"""What this machine can do, for `labproof doctor` and lab `setup`."""

import importlib
import platform
import shutil
import sys
from importlib.metadata import version

import psutil

from labproof.labs import all_labs
from labproof.lesson.models import Model
from labproof.system.environments import installed
from labproof.system.machine import Finding, usable_cores
from labproof.system.model_cache import cache_folder
from labproof.system.packages import KIT_ONLY, MissingPackage, is_installed, require
from labproof.system.platforms import USE_WSL, is_windows

_PACKAGES_TO_IMPORT = (
    "torch",
    "transformers",
    "onnxruntime",
    "jupyterlab",
    "ipywidgets",
    "papermill",
)


def examine() -> list[Finding]:
    """Return a finding for each thing that the labs need: packages, a GPU, models and programs."""
    memory_gib = psutil.virtual_memory().total / 2**30
    findings = [
        Finding("Python", f"{platform.python_version()} in {sys.prefix}"),
        Finding("machine", f"{usable_cores()} cores, {memory_gib:.0f} GiB of memory (measured)"),
    ]
    packages = _examine_packages()
    findings += packages
    if not any(finding.blocks_labs for finding in packages):
        findings.append(_examine_gpu())
    if is_installed("huggingface_hub"):
        findings += [_examine_model(model) for model in _default_models()]
    for lab in all_labs().values():
        findings += [_examine_environment(name) for name in lab.environments]
    return findings


def _examine_packages() -> list[Finding]:
    """Import the main packages that are installed, and name all the absent ones in one finding."""
    absent = [name for name in KIT_ONLY if not is_installed(name)]
    findings = [_examine_import(name) for name in _PACKAGES_TO_IMPORT if name not in absent]
    try:
        require(*KIT_ONLY)
    except MissingPackage as error:
        state = (
            "they cannot run here, though the grader and the course tools can. As in the light "
            f"grader, these packages are absent: {', '.join(absent)}"
        )
        findings.append(Finding("labs", state, fix=str(error), blocks_labs=True))
    return findings


def _examine_import(name: str) -> Finding:
    try:
        importlib.import_module(name)
    except Exception as error:  # a broken install can raise anything
        fix = f"{sys.executable} -m pip install --force-reinstall {name}"
        return Finding(name, f"does not import ({error})", fix=fix, blocks_labs=True)
    return Finding(name, version(name))


def _examine_gpu() -> Finding:
    import torch

    if torch.cuda.is_available():
        return Finding("GPU", torch.cuda.get_device_name())
    if shutil.which("nvidia-smi"):
        return Finding(
            "GPU",
            f"a driver is here, but PyTorch {torch.__version__} sees none",
            fix="ask the scheduler for a GPU, or install a CUDA build of PyTorch",
        )
    return Finding("GPU", "none; backends cpu and onnx need none")


def _default_models() -> list[Model]:
    """Return the models that the labs use by default, each one once."""
    models: list[Model] = []
    for lab in all_labs().values():
        for model in lab.default_models:
            if model not in models:
                models.append(model)
    return models


def _examine_model(model: Model) -> Finding:
    from huggingface_hub import constants

    if model.cached():
        return Finding(model.repo, f"in the model cache, {cache_folder()}")
    return Finding(
        model.repo,
        f"not in the model cache, {cache_folder()}",
        fix=f"run `labproof download` where there is internet (about {model.megabytes} MB)",
        blocks_labs=bool(constants.HF_HUB_OFFLINE),
    )


def _examine_environment(name: str) -> Finding:
    if is_windows():
        return Finding(name, "needs Linux or macOS", fix=USE_WSL)
    if folder := installed(name):
        return Finding(name, f"installed in {folder}")
    fix = f"run `labproof install {name}`, which needs a conda tool"
    return Finding(name, "not installed", fix=fix)
