"""Turning this process, a fork of the nursery, into an IPython kernel."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import ipykernel.ipkernel
import ipykernel_launcher  # type: ignore[import-untyped]
from ipykernel.kernelapp import IPKernelApp
from traitlets.config import Config

from labproof.autograde.kernels.forking import reseed
from labproof.autograde.kernels.messages import HISTORY_IN_MEMORY


def warm_up() -> None:
    """Set up the kernel's logging now. That goes through every logger, and torch makes hundreds."""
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


@contextmanager
def _without_listing_modules() -> Iterator[None]:
    """A new kernel lists every module's file for its debugger: 12 ms, once torch is loaded."""
    vars(ipykernel.ipkernel)["sys"] = SimpleNamespace(**vars(sys) | {"modules": {}})
    yield
    vars(ipykernel.ipkernel)["sys"] = sys


def _resolve_python_path_again() -> None:
    """A relative entry of PYTHONPATH means this folder, and not the nursery's, which is home."""
    if python_path := os.environ.get("PYTHONPATH"):
        moved = {
            os.path.abspath(Path.home() / entry): os.path.abspath(entry)
            for entry in python_path.split(os.pathsep)
        }
        sys.path[:] = [moved.get(entry, entry) for entry in sys.path]
