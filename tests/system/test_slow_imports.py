"""Hiding a package for a while."""

import importlib
import sys

import pytest

from labproof.system.slow_imports import without_importing


@pytest.fixture
def package(tmp_path, monkeypatch):
    (tmp_path / "hidden_package.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    yield "hidden_package"
    sys.modules.pop("hidden_package", None)


def test_a_hidden_package_can_be_imported_afterwards(package):
    with without_importing(package), without_importing(package), pytest.raises(ImportError):
        importlib.import_module(package)
    assert importlib.import_module(package).__name__ == package


def test_a_package_that_is_loaded_stays(package):
    loaded = importlib.import_module(package)
    with without_importing(package):
        assert importlib.import_module(package) is loaded
    assert sys.modules[package] is loaded
