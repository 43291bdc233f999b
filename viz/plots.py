"""Plots of training, with matplotlib. Each takes an optional `ax` and returns the Axes that it drew on."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from autograd.arrays import Vector
from nn import History, Layer, predict
from nn.parameters import children
from nn.training.data import dataset
from viz import style, text
from viz.names import indexed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLOURS = (style.VERMILLION, style.BLUE, style.GREEN, style.ORANGE, style.PURPLE, style.SKY, style.GREY)
_MARKERS = "o^sDvP*X"
_GRID = 250


def plot_history(history: History, ax: Axes | None = None) -> Axes:
    """The loss by epoch; on a logarithmic scale if it falls far."""
    from matplotlib.ticker import MaxNLocator

    if not isinstance(history, History):
        raise TypeError(f"plot_history takes one History, as nn.fit returns, but got a {type(history).__name__}")
    if not history.loss:
        raise ValueError("the history has no epochs to plot")
    ax = _axes(ax)
    curves = [("training", history.loss, style.BLUE, "-"), ("validation", history.val_loss, style.VERMILLION, "--")]
    for name, losses, colour, dashes in curves:
        if losses:
            ax.plot(
                range(1, len(losses) + 1), losses, dashes, color=colour, label=name, marker="o" * (len(losses) < 20)
            )
    if 0 < 20 * min(history.loss + history.val_loss) < max(history.loss):
        ax.set_yscale("log")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="epoch", ylabel="loss")
    ax.legend(frameon=False)
    return ax


def plot_boundary(
    model: Any, X: ArrayLike, y: ArrayLike, ax: Axes | None = None, *, threshold: float | None = None
) -> Axes:
    """The regions that a classifier of two features gives to each class, under the points themselves.

    A model with several outputs picks the largest. One with a single output picks the higher class above
    `threshold`: by default the midpoint of the two labels if its outputs centre on them, and else 0.
    """
    points, labels = (np.asarray(column.numbers, float) for column in dataset(X, y).columns)
    if points.shape[1:] != (2,):
        raise ValueError(f"a boundary can be drawn for two features, but X has shape {points.shape}")
    labels = labels.argmax(axis=1).astype(float) if labels.shape[1] > 1 else labels[:, 0]
    classes = np.unique(labels)
    margin = np.where(np.ptp(points, axis=0) > 0, 0.12 * np.ptp(points, axis=0), 1)
    xs, ys = np.meshgrid(*np.linspace(points.min(axis=0) - margin, points.max(axis=0) + margin, _GRID).T)
    scores = predict(model, np.column_stack([xs.ravel(), ys.ravel()]))
    if scores.ndim == 1 and len(classes) > 2:
        raise ValueError(f"a model with one output separates two classes, but y has {len(classes)}")

    ax = _axes(ax)
    if scores.ndim == 1:
        cut = _threshold(predict(model, points), labels) if threshold is None else threshold
        scores, shades = np.column_stack([np.full_like(scores, cut), scores]), np.arange(len(classes))
    else:
        shades = classes.astype(int)
    for k in range(scores.shape[1]):
        lead = (scores[:, k] - np.delete(scores, k, axis=1).max(axis=1)).reshape(xs.shape)
        if lead.max() > 0:
            ax.contourf(xs, ys, lead, [0, np.inf], colors=[_COLOURS[k % len(_COLOURS)]], alpha=0.16)
        if lead.min() < 0 < lead.max():
            ax.contour(xs, ys, lead, [0], colors=style.INK, linewidths=1)
    for k, label in zip(shades.tolist(), classes, strict=True):
        colour, marker = _COLOURS[k % len(_COLOURS)], _MARKERS[k % len(_MARKERS)]
        across, up = points[labels == label].T
        ax.scatter(across, up, c=colour, marker=marker, edgecolors="white", label=text.number(label))
    ax.set(xlabel="x[0]", ylabel="x[1]")
    ax.legend(title="class")
    return ax


def _threshold(scores: Any, labels: Any) -> float:
    """Logits and margins turn at 0, and probabilities half way between the labels."""
    middle, reach = (labels.min() + labels.max()) / 2, np.ptp(labels)
    return float(middle) if (abs(scores - middle) <= reach).all() else 0.0


def plot_gradients(model: Any, ax: Axes | None = None) -> Axes:
    """The sizes of the parameters' `.grad`, layer by layer, on a logarithmic scale. Call `backward()` first."""
    layers = {name: abs(Vector(values).grad) for name, values in _layers(model, "").items()}
    if not any(sizes.any() for sizes in layers.values()):
        raise ValueError("every gradient is zero: call backward() on a loss first")
    ax = _axes(ax)
    for place, sizes in enumerate(layers.values()):
        shown = sizes[(sizes > 0) & np.isfinite(sizes)][:: 1 + len(sizes) // 400]
        ax.scatter(place + np.linspace(-0.25, 0.25, len(shown)), shown, s=5, color=style.SKY, alpha=0.6, linewidths=0)
        unplottable = {"zero": sizes == 0, "NaN": np.isnan(sizes), "inf": np.isinf(sizes)}
        note = "\n".join(f"{which.mean():.0%}\n{name}" for name, which in unplottable.items() if which.any())
        ax.text(place, 0.01, note, transform=ax.get_xaxis_transform(), ha="center", size=7, color=style.GREY)
    typical = [text.rms(sizes[np.isfinite(sizes)].tolist() or [0]) or np.nan for sizes in layers.values()]
    ax.plot(typical, "o-", color=style.BLUE, label="root mean square")
    ax.set_xticks(range(len(layers)), list(layers), rotation=45, ha="right", parse_math=False)
    ax.set(
        yscale="log" if np.isfinite(typical).any() else "linear",
        xlim=(-0.5, len(layers) - 0.5),
        ylabel="|gradient| of each parameter",
    )
    ax.margins(y=0.15)  # room for the notes
    ax.legend(frameon=False)
    return ax


def _layers(module: Any, name: str) -> dict[str, list[Any]]:
    """The parameters of each innermost module, where a Layer counts as one."""
    found: dict[str, list[Any]] = {}
    for place, child in [] if isinstance(module, Layer) else children(module):
        found |= _layers(child, f"{name}.{place}" if name else place)
    placed = {value for values in found.values() for value in values}
    own = [value for value in module.parameters() if value not in placed]
    return found | ({text.label(indexed(name) or ("the rest" if found else type(module).__name__)): own} if own else {})


def _axes(ax: Axes | None) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=(6.4, 4), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax
