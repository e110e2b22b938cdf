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

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib*", "/sys/devices/system/cpu", "/sys/devices/system/node")
# Not all of /etc, which can hold a gradebook's password.
_ETC = "ld.so.* alternatives passwd group hosts nsswitch.conf localtime timezone fonts ssl/certs"
_ETC += " mime.types os-release matplotlibrc python3* R java*"
_VARIABLES = "PATH LANG LANGUAGE LC_* TZ USER LOGNAME SHELL PYTHON* LD_LIBRARY_PATH VIRTUAL_ENV"
_VARIABLES += " CONDA_PREFIX JAVA_HOME R_HOME R_LIBS* OMP_* OPENBLAS_* MKL_* JAX_* XLA_*"
_ONE_THREAD = ("OMP", "OPENBLAS", "MKL", "NUMEXPR", "RAYON")


def readable_paths(more: Iterable[str]) -> list[str]:
    """The system, this Python environment and the model caches."""
    patterns = [*_SYSTEM, *(f"/etc/{name}" for name in _ETC.split())]
    paths = [path for pattern in patterns for path in glob.glob(pattern)]
    paths += [sys.prefix, sys.base_prefix, os.path.dirname(sys.executable)]
    paths += [*_import_path(), *labproof.__path__, *_editable_projects()]
    paths += [str(cache_folder()), _torch_cache(), *more]
    return both_spellings(paths)


def hidden_paths(more: Iterable[str]) -> list[str]:
    """What stays unseen even where it lies inside a readable folder."""
    paths = [str(Path.home()), str(kit.AUTOGRADER), f"{sys.prefix}/etc/jupyter", *more]
    return [path for path in both_spellings(paths) if path != "/"]


def both_spellings(paths: Iterable[str]) -> list[str]:
    """Each path that exists as it really is, and as written unless another one leads there."""
    written = {os.path.abspath(os.path.expanduser(path)) for path in paths}
    written = set(filter(os.path.exists, written))
    real = set(map(os.path.realpath, written))
    outermost = (p for p in written if not any(str(q) in written for q in Path(p).parents))
    return sorted(real | set(outermost))


def passed_variables(more: Iterable[str]) -> dict[str, str]:
    patterns = [*_VARIABLES.split(), *more]
    return {
        name: value
        for name, value in os.environ.items()
        if any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)
    }


def environment(home: Path, more: Iterable[str]) -> dict[str, str]:
    return (
        passed_variables(more)
        # Each core has a notebook of its own, and a process with threads cannot be forked.
        | {f"{library}_NUM_THREADS": "1" for library in _ONE_THREAD}
        | {
            "HOME": str(home),
            "PYTHONUSERBASE": site.getuserbase(),
            "HF_HUB_CACHE": str(cache_folder()),
            "HF_HUB_OFFLINE": "1",
            "TORCH_HOME": _torch_cache(),
            "MPLBACKEND": "module://matplotlib_inline.backend_inline",
            "PYDEVD_DISABLE_FILE_VALIDATION": "1",
            "NBGRADER_EXECUTION": "autograde",
        }
    )


def _import_path() -> list[str]:
    """`sys.path` without the entry that only says where the grader was started."""
    return sys.path if sys.flags.safe_path else sys.path[1:]


def _editable_projects() -> list[str]:
    """Packages that setuptools installed with `pip install -e`, which `sys.path` does not show."""
    finders = (module for name, module in list(sys.modules.items()) if "__editable__" in name)
    return [path for finder in finders for path in getattr(finder, "MAPPING", {}).values()]


def _torch_cache() -> str:
    cache = os.environ.get("XDG_CACHE_HOME", os.path.expanduser("~/.cache"))
    return os.environ.get("TORCH_HOME", f"{cache}/torch")
