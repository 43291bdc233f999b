"""Pictures of graphs and models, and a page that steps through backpropagation."""

from viz.drawing import Drawing, draw
from viz.explainer import Explanation, explain
from viz.plots import plot_boundary, plot_gradients, plot_history

__all__ = ["Drawing", "Explanation", "draw", "explain", "plot_boundary", "plot_gradients", "plot_history"]
