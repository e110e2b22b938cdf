"""The figures of lab `groqflow`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from labproof.lesson.cost import Roofline
from labproof.lesson.figures import new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def error_figure(reference: NDArray[np.float64], found: NDArray[np.float64]) -> "Figure":
    """Draw a histogram of how far each FP16 output is from its fp32 reference."""
    figure = new_figure(7, 2.8)
    axes = figure.subplots()
    axes.hist(np.ravel(found - reference), bins=60)
    axes.set(
        title="FP16 against PyTorch's fp32 (measured)",
        xlabel="difference in one output value",
        ylabel="values",
    )
    return figure


def roofline_figure(
    devices: Mapping[str, Roofline], flops: float, bytes_moved: float, measured_ms: float
) -> "Figure":
    """Draw the rooflines of up to three devices, and one measured run among them."""
    figure = new_figure(7, 3.8)
    axes = figure.subplots()
    intensities = np.geomspace(0.3, 3000, 200)
    for (name, device), style in zip(devices.items(), ("-", "--", "-."), strict=False):
        limit = np.minimum(device.flops_per_second, intensities * device.bytes_per_second)
        axes.loglog(intensities, limit / 1e9, style, label=name)
    run_intensity = flops / bytes_moved
    run_flops_per_second = flops / (measured_ms / 1e3)
    axes.axvline(run_intensity, color="grey", linewidth=0.8)
    axes.plot(run_intensity, run_flops_per_second / 1e9, "ko", label="your run (measured)")
    axes.set(
        title="Roofline: the most that each device can do (modelled)",
        xlabel="operations for each byte read",
        ylabel="speed (GFLOP/s)",
    )
    figure.legend(loc="outside lower center", ncols=2)
    return figure
