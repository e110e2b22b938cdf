"""Programs that cannot live in the kit's own environment. `env/NAME.sh PREFIX` builds each."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

from labproof import kit, places
from labproof.errors import LabproofError, unknown
from labproof.system.locks import file_lock
from labproof.system.platforms import require_unix

_COSTS = {
    "groqflow": "about 1.5 GB",
    "llama.cpp": "about 1 GB",
    "llama.cpp-cuda": "about 1.6 GB",
    "llama.cpp-rpc": "built from source: about 10 minutes on 2 cores",
}
# A finished build leaves this file, which holds a hash of the recipe that it followed.
_STAMP_FILE = "labproof-installed"
_LOG_CHARACTERS_SHOWN = 1500


def installed(name: str) -> Path | None:
    """Return an environment's folder if it was built from the kit's recipe as it is, or None."""
    stamp = _prefix(name) / _STAMP_FILE
    if stamp.exists() and stamp.read_text() == _recipe_hash(name):
        return stamp.parent
    return None


def environment(name: str) -> Path:
    """Return an environment's folder, after building it if need be."""
    if name not in _COSTS:
        raise unknown("environment", name, _COSTS)
    require_unix(name)
    if prefix := installed(name):
        return prefix
    from huggingface_hub import constants

    if constants.HF_HUB_OFFLINE:  # which a job on a compute node sets
        raise LabproofError(
            f"{name} is not installed, and this machine is offline. Run `labproof install {name}` "
            "where there is internet, or `labproof prepare SITE LAB` for a cluster."
        )
    prefix = _prefix(name)
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with file_lock(Path(f"{prefix}.lock")):
        if not installed(name):  # another process may have built it while this one waited
            _build(name, prefix)
    return prefix


def _build(name: str, prefix: Path) -> None:
    print(f"Installing {name} in {prefix} ({_COSTS[name]}).", file=sys.stderr, flush=True)
    result = subprocess.run(
        ["bash", kit.ENV / f"{name}.sh", prefix],
        env=os.environ | {"PYTHON": sys.executable},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if result.returncode != 0:
        end_of_log = result.stdout[-_LOG_CHARACTERS_SHOWN:].strip()
        raise LabproofError(f"Installing {name} failed:\n{end_of_log}")
    (prefix / _STAMP_FILE).write_text(_recipe_hash(name))


def _prefix(name: str) -> Path:
    return places.home().absolute() / "envs" / name


def _recipe_hash(name: str) -> str:
    """Hash the script that builds an environment, and its list of packages if it has one."""
    recipe = hashlib.sha256()
    for path in (kit.ENV / f"{name}.sh", kit.ENV / f"{name}.txt"):
        if path.exists():
            recipe.update(path.read_bytes())
    return recipe.hexdigest()
