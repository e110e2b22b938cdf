"""Pictures of what went into the model and what came out."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from labproof.lesson.figures import new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_ROWS = ("a", "b", "drawn")
_SHOWN = 20


def sentence_figure(tokenizer: Any, batch: Any, similarity: ArrayLike) -> "Figure":
    """The first tokens of each row, how much of the shape they fill, and the similarities."""
    figure = new_figure(8.5, 4.6)
    axes = figure.subplot_mosaic([["tokens", "tokens"], ["shape", "similarity"]])
    mask = np.asarray(batch["attention_mask"].cpu())
    tokens = [tokenizer.convert_ids_to_tokens(row[:_SHOWN]) for row in batch["input_ids"].tolist()]
    _draw_tokens(axes["tokens"], tokens, mask[:, :_SHOWN])
    _draw_shape(axes["shape"], mask)
    _draw_similarity(axes["similarity"], np.asarray(similarity))
    for panel in axes.values():
        panel.set_yticks(range(len(mask)), _ROWS[: len(mask)])
    return figure


def _draw_tokens(axes: "Axes", tokens: list[list[str]], mask: np.ndarray) -> None:
    axes.imshow(mask, cmap="Blues", vmin=0, vmax=4, aspect="auto")
    for (row, column), real in np.ndenumerate(mask):
        axes.text(
            column,
            row,
            tokens[row][column][:10],
            color="black" if real else "grey",
            ha="center",
            va="center",
            rotation=50,
            fontsize=8,
            parse_math=False,
        )
    axes.set(title=f"The first {mask.shape[1]} tokens", xlabel="position")
    axes.set_xticks(range(0, mask.shape[1], 2))


def _draw_shape(axes: "Axes", mask: np.ndarray) -> None:
    rows, used = range(len(mask)), mask.sum(axis=1)
    axes.barh(rows, mask.shape[1], color="white", edgecolor="grey", hatch="//", label="padding")
    bars = axes.barh(rows, used, label="text")
    axes.bar_label(bars, padding=4, bbox={"facecolor": "white", "edgecolor": "none", "pad": 1})
    axes.set(title="Use of the fixed shape (measured)", xlabel="tokens")
    axes.invert_yaxis()
    axes.legend(loc="lower right", framealpha=1)


def _draw_similarity(axes: "Axes", similarity: np.ndarray) -> None:
    axes.imshow(similarity, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), value in np.ndenumerate(similarity):
        colour = "white" if value > 0.6 else "black"
        axes.text(column, row, f"{value:.2f}", ha="center", va="center", color=colour)
    axes.set(title="Cosine similarity (measured)", xlabel="sentence")
    axes.set_xticks(range(len(similarity)), _ROWS[: len(similarity)])
