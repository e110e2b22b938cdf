"""What this machine can do, for `labproof doctor` and lab `setup`."""

import importlib
import platform
import re
import shutil
import subprocess
import sys
from importlib.metadata import version

import psutil

from labproof.labs import all_labs
from labproof.lesson.models import Model
from labproof.system.allocation import (
    gpus_asked,
    groq_asked,
    memory_limit,
    next_step_in_a_job,
    site_asked,
)
from labproof.system.environments import installed
from labproof.system.gpu_trial import GpuTrial, try_gpus
from labproof.system.machine import Finding, groq_cards, usable_cores
from labproof.system.model_cache import cache_folder
from labproof.system.packages import KIT_ONLY, MissingPackage, is_installed, python_problem, require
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
    findings = [_examine_python(), _examine_machine()]
    if python_problem():  # PyTorch would only fail to import
        return findings
    packages = _examine_packages()
    findings += packages
    if not any(finding.blocks_labs for finding in packages):
        findings.append(_examine_gpu())
    if is_installed("huggingface_hub"):
        findings += [_examine_model(model) for model in _default_models()]
    for lab in all_labs().values():
        findings += [_examine_environment(name) for name in lab.environments]
    return findings


def examine_node() -> list[Finding]:
    """Return what a job finds on its node, for `labproof doctor --site SITE --job`."""
    findings = [_examine_python(), _examine_machine()]
    try:
        trial = try_gpus()
    except MissingPackage as error:
        return [*findings, Finding("PyTorch", "does not run", str(error), blocks_labs=True)]
    findings.append(_examine_torch_in_a_job(trial))
    if gpus_asked():
        findings.append(_examine_llama_cpp_on_gpus())
    if groq_asked():
        findings += [_examine_groq_cards(), _examine_environment("groqflow")]
    return [*findings, _examine_model_cache()]


def _examine_python() -> Finding:
    state = f"{platform.python_version()} in {sys.prefix}"
    if problem := python_problem():
        return Finding("Python", state, fix=str(problem), blocks_labs=True)
    return Finding("Python", state)


def _examine_machine() -> Finding:
    memory_gib = psutil.virtual_memory().total / 2**30
    state = f"{usable_cores()} cores, {memory_gib:.0f} GiB of memory (measured)"
    if limit := memory_limit():
        state += f"; the job may use {limit / 2**30:.1f} GiB"
    return Finding("machine", state)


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
    if not shutil.which("nvidia-smi"):
        return Finding("GPU", "none; backends cpu and onnx need none")
    trial = try_gpus()
    fix = "on a cluster, ask the scheduler for a GPU"
    if trial.needs_another_build:
        fix = (
            "to use this machine's GPU, run `labproof prepare local setup --cuda VERSION`, with "
            "the CUDA version that nvidia-smi shows"
        )
    return Finding("GPU", f"nvidia-smi is here, but {trial.cause}", fix)


def _examine_torch_in_a_job(trial: GpuTrial) -> Finding:
    if not trial.torch:
        fix = f"run `labproof prepare {site_asked()}`"
        return Finding("PyTorch", f"does not run ({trial.error})", fix, blocks_labs=True)
    if len(trial.names) < gpus_asked():
        state = f"cannot use the job's {gpus_asked()} GPU(s): {trial.cause}"
        return Finding("PyTorch", state, next_step_in_a_job(trial), blocks_labs=True)
    return Finding("PyTorch", f"{trial.torch}, on {', '.join(trial.names) or 'the CPU'}")


def _examine_llama_cpp_on_gpus() -> Finding:
    fix = f"for lab split, run `labproof prepare {site_asked()} split`"
    folder = installed("llama.cpp-cuda")
    if folder is None:
        return Finding("llama.cpp", "its CUDA build is not installed", fix)
    command = [str(folder / "bin" / "llama-bench"), "--list-devices"]
    # The job's own time limit ends it if it hangs.
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if devices := re.findall(r"(?m)^\s+(CUDA\d+): ", done.stdout):
        return Finding("llama.cpp", f"sees {', '.join(devices)}")
    first_line, _, _ = done.stderr.strip().partition("\n")
    fix = "lab split needs that; show this to the site's staff"
    return Finding("llama.cpp", f"its CUDA build sees no GPU ({first_line})", fix)


def _examine_groq_cards() -> Finding:
    if cards := groq_cards():
        return Finding("Groq cards", f"{cards} on the PCI bus")
    fix = "check that this kind's directives lead to a Groq node"
    return Finding("Groq cards", "none on the PCI bus", fix, blocks_labs=True)


def _examine_model_cache() -> Finding:
    models = _default_models()
    absent = [model.repo for model in models if not model.cached()]
    state = f"{cache_folder()} holds {len(models) - len(absent)} of the labs' {len(models)} models"
    if not absent:
        return Finding("model cache", state)
    fix = (
        f"a job cannot download {', '.join(absent)}: run `labproof prepare {site_asked()}`, with "
        "the cache on a disk that the nodes share"
    )
    return Finding("model cache", state, fix)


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
