"""An import path that released notebooks use."""

from labproof.lesson.figures import bar_figure, latency_figure, loss_figure, png, show

__all__ = ["bar_figure", "latency_figure", "loss_figure", "png", "show"]
