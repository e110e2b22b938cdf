"""What a test may set for the code that it calls, other than through arguments."""

from __future__ import annotations

import os
import random
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any


@dataclass(frozen=True)
class Setting:
    module: str  # it is left alone unless this is loaded
    read: Callable[[], Any]  # returns plain data that `==` can compare
    write: Callable[[Any], object]
    # For a generator of random numbers: the function that seeds it. Its state is sent only once a
    # test has called that, since a test's own draws are otherwise no business of the kernel's.
    seeder: str = ""

    @property
    def is_in_use(self) -> bool:
        return self.module in sys.modules


def _numpy_state() -> tuple[Any, ...]:
    name, keys, *rest = import_module("numpy.random").get_state()
    return (name, keys.tobytes(), *rest)


def _set_numpy_state(state: tuple[Any, ...]) -> None:
    numpy = import_module("numpy")
    name, keys, *rest = state
    numpy.random.set_state((name, numpy.frombuffer(keys, numpy.uint32), *rest))


def _set_torch_state(state: bytes) -> None:
    torch = import_module("torch")
    torch.set_rng_state(torch.frombuffer(bytearray(state), dtype=torch.uint8))


SETTINGS = {
    "folder": Setting("os", os.getcwd, os.chdir),
    "random": Setting("random", random.getstate, random.setstate, seeder="seed"),
    "numpy's random": Setting("numpy.random", _numpy_state, _set_numpy_state, seeder="seed"),
    "torch's random": Setting(
        "torch",
        lambda: import_module("torch").get_rng_state().numpy().tobytes(),
        _set_torch_state,
        seeder="manual_seed",
    ),
    "gradients": Setting(
        "torch",
        lambda: sys.modules["torch"].is_grad_enabled(),
        lambda is_enabled: import_module("torch").set_grad_enabled(is_enabled),
    ),
}
