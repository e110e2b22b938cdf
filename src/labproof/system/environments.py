"""Programs that cannot live in the kit's own environment. `env/NAME.sh PREFIX` builds each."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from labproof import kit, places
from labproof.errors import LabproofError, unknown

_COSTS = {
    "groqflow": "about 1.5 GB",
    "llama.cpp": "about 1 GB",
    "llama.cpp-rpc": "built from source: about 10 minutes on 2 cores",
}


def installed(name: str) -> Path | None:
    stamp = _prefix(name) / "labproof-installed"
    return stamp.parent if stamp.exists() and stamp.read_text() == _recipe(name) else None


def environment(name: str) -> Path:
    """Its folder. It is built first if need be."""
    if name not in _COSTS:
        raise unknown("environment", name, _COSTS)
    if prefix := installed(name):
        return prefix
    from huggingface_hub import constants

    if constants.HF_HUB_OFFLINE:
        raise LabproofError(
            f"{name} is not installed, and this machine is offline. Run `labproof install {name}` "
            "where there is internet, or `labproof prepare SITE LAB` for a cluster."
        )
    prefix = _prefix(name)
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{prefix}.lock"):
        if not installed(name):
            print(f"Installing {name} in {prefix} ({_COSTS[name]}).", file=sys.stderr, flush=True)
            done = subprocess.run(
                ["bash", kit.ENV / f"{name}.sh", prefix],
                env=os.environ | {"PYTHON": sys.executable},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
            )
            if done.returncode:
                raise LabproofError(f"Installing {name} failed:\n{done.stdout[-1500:].strip()}")
            (prefix / "labproof-installed").write_text(_recipe(name))
    return prefix


def _prefix(name: str) -> Path:
    return places.home().absolute() / "envs" / name


def _recipe(name: str) -> str:
    files = (kit.ENV / f"{name}{suffix}" for suffix in (".sh", ".txt"))
    return hashlib.sha256(b"".join(f.read_bytes() for f in files if f.exists())).hexdigest()
