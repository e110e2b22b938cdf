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

_PACKAGES = ("torch", "transformers", "onnxruntime", "jupyterlab", "ipywidgets", "papermill")


def examine() -> list[Finding]:
    memory = psutil.virtual_memory().total / 2**30
    findings = [
        Finding("Python", f"{platform.python_version()} in {sys.prefix}"),
        Finding("machine", f"{usable_cores()} cores, {memory:.0f} GiB of memory (measured)"),
        *map(_package, _PACKAGES),
    ]
    if not any(finding.blocks_labs for finding in findings):
        findings.append(_gpu())
    labs = all_labs().values()
    findings += map(_model, dict.fromkeys(model for lab in labs for model in lab.default_models))
    return findings + [_environment(name) for lab in labs for name in lab.environments]


def _package(name: str) -> Finding:
    try:
        importlib.import_module(name)
    except Exception as error:  # a broken install can raise anything
        fix = f"{sys.executable} -m pip install --force-reinstall {name}"
        return Finding(name, f"does not import ({error})", fix, blocks_labs=True)
    return Finding(name, version(name))


def _gpu() -> Finding:
    import torch

    if torch.cuda.is_available():
        return Finding("GPU", torch.cuda.get_device_name())
    if shutil.which("nvidia-smi"):
        fix = "ask the scheduler for a GPU, or install a CUDA build of PyTorch"
        return Finding("GPU", f"a driver is here, but PyTorch {torch.__version__} sees none", fix)
    return Finding("GPU", "none; backends cpu and onnx need none")


def _environment(name: str) -> Finding:
    if folder := installed(name):
        return Finding(name, f"installed in {folder}")
    return Finding(
        name, "not installed", f"run `labproof install {name}`, which needs a conda tool"
    )


def _model(model: Model) -> Finding:
    from huggingface_hub import constants

    if model.cached():
        return Finding(model.repo, f"in the model cache, {cache_folder()}")
    return Finding(
        model.repo,
        f"not in the model cache, {cache_folder()}",
        f"run `labproof download` where there is internet (about {model.megabytes} MB)",
        blocks_labs=bool(constants.HF_HUB_OFFLINE),
    )
