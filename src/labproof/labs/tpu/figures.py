"""The figures of lab `tpu`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from labproof.lesson.figures import new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def layout_figure(layouts: Mapping[str, Sequence[Sequence[int]]]) -> "Figure":
    """Each array as a rectangle, cut where JAX cut it, with the devices that hold each piece."""
    from matplotlib.patches import Rectangle

    figure = new_figure(8, 3.6)
    panels = figure.subplots(1, len(layouts), squeeze=False, width_ratios=[1, 2][: len(layouts)])[0]
    for axes, (name, devices) in zip(panels, layouts.items(), strict=True):
        holders = defaultdict(list)
        for number, (_, *piece) in enumerate(devices):
            holders[tuple(piece)].append(number)
        for shade, ((top, bottom, left, right), numbers) in enumerate(holders.items()):
            size, colour = (right - left, bottom - top), ("white", "#dce6f2")[shade % 2]
            axes.add_patch(Rectangle((left, top), *size, facecolor=colour, edgecolor="black"))
            gap = "\n" if right - left < devices[-1][4] else ", "
            label = f"all {len(numbers)}" if len(holders) == 1 else gap.join(map(str, numbers))
            axes.text(
                left + size[0] / 2, top + size[1] / 2, label, ha="center", va="center", size=8
            )
        axes.set(xlim=(0, devices[-1][4]), ylim=(devices[-1][2], 0), xlabel="column", ylabel="row")
        axes.set_title(f"Devices holding {name!r} (measured)", size=10)
    return figure
