"""Pictures of graphs and models, and pages that step through backpropagation and show training."""

import nn.preflight  # noqa: F401
from viz.drawing import Drawing, draw
from viz.pages import Explanation, Playground, explain, playground
from viz.plots import plot_boundary, plot_gradients, plot_history, plot_surface

__all__ = [
    "Drawing", "Explanation", "Playground", "draw", "explain", "playground", "plot_boundary", "plot_gradients",
    "plot_history", "plot_surface",
]  # fmt: skip
