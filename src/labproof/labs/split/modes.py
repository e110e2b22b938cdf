"""Benchmarking several ways to split a model, of which some may not work on this machine."""

from collections.abc import Mapping
from pathlib import Path

from labproof.errors import LabproofError
from labproof.labs.split.bench_output import Bench
from labproof.labs.split.llama import bench

# A mode that takes longer is taken to hang. On one core, the lab's own model needs a few seconds.
_SECONDS_FOR_ANY_MODEL = 120
_SECONDS_FOR_A_GB = 120


def bench_modes(
    model: str | Path, modes: Mapping[str, str], *, with_rpc: bool = False
) -> dict[str, Bench]:
    """Run llama-bench with each mode's flags, and return the runs that worked, by the modes' names.

    A mode that fails, crashes or hangs is reported and left out. It is an error if none works.
    """
    seconds = _SECONDS_FOR_ANY_MODEL + _SECONDS_FOR_A_GB * Path(model).stat().st_size / 1e9
    benches = {}
    failures = []
    for name, flags in modes.items():
        try:
            benches[name] = bench(model, flags, with_rpc=with_rpc, seconds=seconds)
        except LabproofError as error:
            failures.append(f"The mode {name!r} ({flags or 'no flags'}) failed: {error}")
    if not benches:
        raise LabproofError(
            "\n".join([*failures, "No mode worked. Try another gguf, or set backend to cpu."])
        )
    for failure in failures:
        # `labproof run` passes on a line that starts so.
        print(f"Warning: {failure}\nThe lab goes on without that mode.")
    return benches
