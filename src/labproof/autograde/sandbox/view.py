"""Which paths and environment variables student code gets."""

import fnmatch
import glob
import os
import site
import sys
from collections.abc import Iterable
from pathlib import Path

import labproof
from labproof import kit
from labproof.system.model_cache import cache_folder
from labproof.system.tokens import environment_without_tokens

_SYSTEM_PATHS = (
    "/usr",
    "/bin",
    "/sbin",
    "/lib*",
    "/sys/devices/system/cpu",
    "/sys/devices/system/node",
    # Not all of /etc, which can hold a gradebook's password.
    "/etc/ld.so.*",
    "/etc/alternatives",
    "/etc/passwd",
    "/etc/group",
    "/etc/hosts",
    "/etc/nsswitch.conf",
    "/etc/localtime",
    "/etc/timezone",
    "/etc/fonts",
    "/etc/ssl/certs",
    "/etc/mime.types",
    "/etc/os-release",
    "/etc/matplotlibrc",
    "/etc/python3*",
    "/etc/R",
    "/etc/java*",
)
_PASSED_VARIABLES = (
    "PATH",
    "LANG",
    "LANGUAGE",
    "LC_*",
    "TZ",
    "USER",
    "LOGNAME",
    "SHELL",
    "PYTHON*",
    "LD_LIBRARY_PATH",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "JAVA_HOME",
    "R_HOME",
    "R_LIBS*",
    "OMP_*",
    "OPENBLAS_*",
    "MKL_*",
    "JAX_*",
    "XLA_*",
)
# Each core has a notebook of its own, and a process with threads cannot be forked.
_ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "NUMEXPR_NUM_THREADS": "1",
    "RAYON_NUM_THREADS": "1",
}


def readable_paths(more: Iterable[str]) -> list[str]:
    """List what student code may read: the system, this Python, the model caches and `more`."""
    system = [path for pattern in _SYSTEM_PATHS for path in glob.glob(pattern)]
    python = [sys.prefix, sys.base_prefix, os.path.dirname(sys.executable)]
    packages = [*_import_path(), *labproof.__path__, *_editable_projects()]
    model_caches = [str(cache_folder()), _torch_cache()]
    return both_spellings([*system, *python, *packages, *model_caches, *more])


def hidden_paths(more: Iterable[str]) -> list[str]:
    """List what stays unseen even where it lies inside a readable folder, including `more`."""
    paths = [str(Path.home()), str(kit.AUTOGRADER), f"{sys.prefix}/etc/jupyter", *more]
    # Some accounts have / as their home, and hiding that would hide everything.
    return [path for path in both_spellings(paths) if path != "/"]


def both_spellings(paths: Iterable[str]) -> list[str]:
    """List the paths that exist, both with their links resolved and as they were written.

    The written form is left out where another of the paths contains it, and so already leads there.
    """
    absolute = {os.path.abspath(os.path.expanduser(path)) for path in paths}
    written = {path for path in absolute if os.path.exists(path)}
    resolved = {os.path.realpath(path) for path in written}
    outermost = {path for path in written if not _is_inside_any(path, written)}
    return sorted(resolved | outermost)


def passed_variables(more: Iterable[str]) -> dict[str, str]:
    """Pick the variables of this process that student code may see. `more` holds glob patterns."""
    patterns = [*_PASSED_VARIABLES, *more]
    return {
        name: value
        for name, value in environment_without_tokens().items()
        if any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)
    }


def environment(home: Path, more: Iterable[str]) -> dict[str, str]:
    """Return all of student code's variables: those passed on, and those that grading sets."""
    return {
        **passed_variables(more),
        **_ONE_THREAD,
        "HOME": str(home),
        # These three are found from the home folder by default, and must not move with it.
        "PYTHONUSERBASE": site.getuserbase(),
        "HF_HUB_CACHE": str(cache_folder()),
        "TORCH_HOME": _torch_cache(),
        "HF_HUB_OFFLINE": "1",
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
        "PYDEVD_DISABLE_FILE_VALIDATION": "1",
        "NBGRADER_EXECUTION": "autograde",
    }


def _is_inside_any(path: str, folders: set[str]) -> bool:
    return any(str(parent) in folders for parent in Path(path).parents)


def _import_path() -> list[str]:
    """Return `sys.path` without the entry that only says where the grader was started."""
    if sys.flags.safe_path:
        return sys.path
    _started_from, *others = sys.path
    return others


def _editable_projects() -> list[str]:
    """List the packages that setuptools installed with `pip install -e`, which `sys.path` omits."""
    paths: list[str] = []
    for name, module in list(sys.modules.items()):
        if "__editable__" in name:
            paths.extend(getattr(module, "MAPPING", {}).values())
    return paths


def _torch_cache() -> str:
    cache = os.environ.get("XDG_CACHE_HOME", os.path.expanduser("~/.cache"))
    return os.environ.get("TORCH_HOME", f"{cache}/torch")
