"""Every name that a released notebook or the released manual imports is still there."""

import importlib
import inspect
import pkgutil
import sys

import pytest

from support.commands import shell
from support.released import RELEASED

CALLS = (RELEASED / "parameters.txt").read_text().splitlines()


def test_every_import_works_and_prints_nothing():
    """Under stock nbgrader, anything on stderr in a test cell costs its marks."""
    flags = ["-W", "always:::labproof", "-W", "always:::__main__"]
    result = shell(sys.executable, *flags, "-c", (RELEASED / "imports.txt").read_text())
    assert (result.stdout, result.stderr) == ("", "")


@pytest.mark.parametrize("call", CALLS)
def test_parameters_keep_their_names_and_places(call):
    name, _, listed = call.removesuffix(")").partition("(")
    released = listed.split(", ") if listed else []
    current = [
        parameter
        for parameter in inspect.signature(pkgutil.resolve_name(name)).parameters.values()
        if parameter.name != "self"
        and parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    ]
    kept, added = current[: len(released)], current[len(released) :]
    assert [parameter.name for parameter in kept] == released
    assert [parameter.name for parameter in added if parameter.default is parameter.empty] == []


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("labproof.labs.innet.experiments", "Run"),
        ("labproof.labs.shared.claims", "BadClaim"),
        ("labproof.labs.shared.models", "Model"),
        ("labproof.labs.split", "Problem"),
        ("labproof.labs.tpu", "Drawn"),
    ],
)
def test_a_class_that_a_released_name_takes_or_gives_keeps_its_path(module, name):
    assert isinstance(getattr(importlib.import_module(module), name), type)
