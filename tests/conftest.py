import functools
import os
import runpy
import sys
import sysconfig
from pathlib import Path

import pytest
import tqdm.auto  # noqa: F401  (once a test has imported ipykernel, it would draw widgets)
from hypothesis import HealthCheck, settings

from labproof import places
from labproof.system.model_cache import cache_folder

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
# Test files run side by side, one to a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# JAX's programs here are tiny, so optimising their machine code takes longer than running them.
os.environ.setdefault(
    "XLA_FLAGS", "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true"
)
# This process, and each that it starts, skips some needless work: see the modules in that folder.
QUICK_START = str(Path(__file__).parent / "support" / "quick_start")
sys.path.insert(1, QUICK_START)
runpy.run_path(f"{QUICK_START}/sitecustomize.py")
if inherited_path := os.environ.get("PYTHONPATH"):
    os.environ["PYTHONPATH"] = os.pathsep.join([QUICK_START, inherited_path])
else:
    os.environ["PYTHONPATH"] = QUICK_START
# The caches stay where they are, whatever a test does to the home folder.
os.environ.update(HF_HUB_CACHE=str(cache_folder()), LABPROOF_HOME=str(places.home()))
pytest.register_assert_rewrite("support")


def pytest_collection_modifyitems(items):
    """Run the long files first, so that no core is left alone with one at the end."""
    longest_first = ["homework", "released", "journeys", "sites", "autograde", "course", "labs"]

    def turn(item):
        folder = item.path.parent.name
        return longest_first.index(folder) if folder in longest_first else len(longest_first)

    items.sort(key=turn)


@pytest.fixture(scope="session", autouse=True)
def with_alembic_asked_once():
    """For each new gradebook nbgrader starts alembic, which takes a second to give one answer."""
    from nbgrader import api

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(api, "get_alembic_version", functools.cache(api.get_alembic_version))
        yield


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module", autouse=True)
def without_the_developers_settings_and_jobs(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("XDG_CONFIG_HOME", "XDG_STATE_HOME"):
            patch.setenv(name, str(tmp_path_factory.mktemp("user")))
        yield


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    from support.sites import practice_cluster

    with practice_cluster(tmp_path_factory.mktemp("home")) as started:
        yield started


@pytest.fixture(scope="module")
def pbs(tmp_path_factory):
    from support.sites import pbs_stand_in

    with pbs_stand_in(tmp_path_factory.mktemp("pbs")) as started:
        yield started
