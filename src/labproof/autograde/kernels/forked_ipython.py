"""Turning this process, a fork of the nursery, into an IPython kernel."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import ipykernel.ipkernel
import ipykernel_launcher  # type: ignore[import-untyped]
import IPython.core.shellapp
from ipykernel.kernelapp import IPKernelApp
from traitlets.config import Config

from labproof.autograde.kernels.forking import reseed
from labproof.autograde.kernels.messages import HISTORY_IN_MEMORY

_MODULES_AT_START: set[str] = set()


def warm_up() -> None:
    """Call this in the nursery, before it imports the homework's libraries."""
    _MODULES_AT_START.update(sys.modules)
    # This sets up the kernel's logging, which goes over every logger. torch adds hundreds (10 ms).
    IPKernelApp.instance().log.debug("The nursery has started.")


def can_serve_this_folder() -> bool:
    """Not if the student has a module, say torch.py, that only a fresh Python would import."""
    return not any(_is_module(path) and path.stem in sys.modules for path in Path().iterdir())


def _is_module(path: Path) -> bool:
    return path.suffix == ".py" or (path / "__init__.py").exists()


def initialized(argv: list[str]) -> IPKernelApp:
    """Do as `python -m ipykernel_launcher` would in this folder, up to the call of `start`."""
    reseed()
    _resolve_python_path_again()
    # What comes before `-f CONNECTION_FILE` is for Python itself, which is running already.
    options = argv[argv.index("-f") :]
    sys.orig_argv = argv
    sys.argv = [ipykernel_launcher.__file__, *options]
    app = IPKernelApp.instance()
    with _without_a_parser(app, options), _without_listing_modules():
        app.initialize(options)
    assert app.shell
    app.shell._sys_modules_keys = _MODULES_AT_START
    return app


@contextmanager
def _without_a_parser(app: IPKernelApp, options: list[str]) -> Iterator[None]:
    """Take the usual options as read. Building a parser for them would cost 8 ms."""
    _, connection_file, *others = options
    if others != [HISTORY_IN_MEMORY]:
        yield
        return

    def take_as_read(argv: list[str]) -> None:
        app.argv = argv
        app.cli_config = Config(
            IPKernelApp={"connection_file": connection_file},
            HistoryManager={"hist_file": ":memory:"},
        )
        app.update_config(app.cli_config)

    vars(app)["parse_command_line"] = take_as_read
    yield
    del vars(app)["parse_command_line"]


class _SysWithoutModules:
    modules: Mapping[str, object] = {}

    def __getattr__(self, name: str) -> object:
        return getattr(sys, name)


@contextmanager
def _without_listing_modules() -> Iterator[None]:
    """A new kernel goes over every module twice, which takes 25 ms once torch is loaded.

    One list is for the debugger, and the other for `%reset --aggressive`.
    """
    listers = (ipykernel.ipkernel, IPython.core.shellapp)
    for module in listers:
        vars(module)["sys"] = _SysWithoutModules()
    yield
    for module in listers:
        vars(module)["sys"] = sys


def _resolve_python_path_again() -> None:
    """A relative entry of PYTHONPATH means this folder, and not the nursery's, which is home."""
    if python_path := os.environ.get("PYTHONPATH"):
        moved = {
            os.path.abspath(Path.home() / entry): os.path.abspath(entry)
            for entry in python_path.split(os.pathsep)
        }
        sys.path[:] = [moved.get(entry, entry) for entry in sys.path]
