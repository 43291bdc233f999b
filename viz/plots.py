"""Plots of training, with matplotlib. Each takes an optional `ax` and returns the Axes that it drew on."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

import autograd
from autograd import Value
from autograd.storage import Vector
from nn import DivergenceError, History, Optimizer, predict
from nn.parameters import by_layer
from nn.training.data import dataset
from viz import style, text
from viz.graph.names import indexed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLOURS = (style.VERMILLION, style.BLUE, style.GREEN, style.ORANGE, style.PURPLE, style.SKY, style.GREY)
_MARKERS = "o^sDvP*X"
_GRID = 250
_turns: WeakKeyDictionary[Axes, int] = WeakKeyDictionary()


def plot_history(history: History, ax: Axes | None = None, *, label: str | None = None) -> Axes:
    """The loss by epoch, on a logarithmic scale if it falls far; and any metrics, on a scale at the right.

    Each call on one Axes takes the next colour, and `label` names it in the legend.
    """
    from matplotlib.ticker import MaxNLocator

    if not isinstance(history, History):
        raise TypeError(f"plot_history takes one History, as nn.fit returns, but got a {type(history).__name__}")
    if not history.loss:
        raise ValueError("the history has no epochs to plot")
    ax = _axes(ax)
    turn, prefix = _next_turn(ax, label)
    epochs, marker = range(1, len(history.loss) + 1), "o" * (len(history.loss) < 20)
    for name, losses, dashes in ("training", history.loss, "-"), ("validation", history.val_loss, "--"):
        if losses:
            words = prefix if prefix and not history.val_loss else f"{prefix} {name}".strip()
            ax.plot(epochs[: len(losses)], losses, dashes, color=_colour(turn), label=words, marker=marker)
    drawn = np.concatenate([line.get_ydata() for line in ax.lines])
    ax.set(xlabel="epoch", ylabel="loss", yscale="log" if 0 < 20 * np.nanmin(drawn) < np.nanmax(drawn) else "linear")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))

    twins = [other for other in ax.get_shared_x_axes().get_siblings(ax) if other.get_gid() == f"metrics of {id(ax)}"]
    names = [name for name in history.metrics if not name.startswith("val_")]
    if names and not twins:
        twins = [ax.twinx()]
        twins[0].set(gid=f"metrics of {id(ax)}", ylabel=_plain(", ".join(names)))
        twins[0].spines["top"].set_visible(False)
    for name, scores in history.metrics.items():
        colour = _colour(turn + 2 + names.index(name.removeprefix("val_")))
        twins[0].plot(
            epochs[: len(scores)],
            scores,
            ":" if name.startswith("val_") else "-.",
            color=colour,
            label=_plain(f"{prefix} {name}".strip()),
        )
    (twins or [ax])[0].legend(
        handles=[line for each in (ax, *twins) for line in each.lines if str(line.get_label())[0] != "_"],
        frameon=False,
        loc="center right" if twins else "best",
    )
    return ax


def plot_surface(
    f: Callable[..., Any], xlim: tuple[float, float], ylim: tuple[float, float], ax: Axes | None = None, *,
    start: tuple[float, float] | None = None,
    optimizers: Mapping[str, Callable[[list[Value]], Optimizer]] | None = None,
    steps: int = 100, label: str | None = None,
) -> Axes:  # fmt: skip
    """The contours of `f(a, b)`, with the path that each optimizer takes from `start`.

    `optimizers` maps a name to a function of the parameters, as in `{"Adam": lambda p: nn.Adam(p, lr=0.1)}`.
    """
    if optimizers and start is None:
        raise ValueError("give the point that the optimizers begin from, as in start=(-1, 2)")
    xs, ys = np.meshgrid(np.linspace(*xlim, _GRID), np.linspace(*ylim, _GRID))
    compiled, ax = autograd.compile(f), _axes(ax)
    heights = np.ma.masked_invalid(compiled.map(xs.ravel(), ys.ravel()).reshape(xs.shape))
    levels = np.unique(np.quantile(heights.compressed(), np.linspace(0.04, 0.97, 16) ** 2))  # closer in the valleys
    ax.contour(xs, ys, heights, levels, colors=style.FAINT, linewidths=0.9)
    for name, make in (optimizers or {}).items():
        point = [Value(number) for number in start or ()]
        optimizer, path = make(point), [start]
        with suppress(DivergenceError):
            for _ in range(steps):
                point[0].grad, point[1].grad = compiled.value_and_grad(point[0].data, point[1].data)[1]
                optimizer.step()
                path.append((point[0].data, point[1].data))
        words = _plain(f"{label or ''} {name}".strip()) + " (diverged)" * (len(path) <= steps)
        ax.plot(
            *np.array(path).T, ".-", color=_colour(_next_turn(ax, name)[0]), markersize=4, linewidth=1.2, label=words
        )
    names = list(getattr(getattr(f, "__code__", None), "co_varnames", ())[:2]) or ["", ""]
    ax.set(xlim=xlim, ylim=ylim, xlabel=names[0], ylabel=names[-1])
    if optimizers:
        ax.legend(framealpha=0.9)
    return ax


def plot_boundary(
    model: Any,
    X: ArrayLike,
    y: ArrayLike,
    ax: Axes | None = None,
    *,
    threshold: float | None = None,
    label: str | None = None,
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
    for k, name in zip(shades.tolist(), classes, strict=True):
        colour, marker = _COLOURS[k % len(_COLOURS)], _MARKERS[k % len(_MARKERS)]
        across, up = points[labels == name].T
        ax.scatter(
            across,
            up,
            c=colour,
            marker=marker,
            edgecolors="white",
            label=text.number(name) if text.number(name) not in ax.get_legend_handles_labels()[1] else None,
        )
    ax.set(xlabel="x[0]", ylabel="x[1]")
    ax.legend(title="class")
    if label is not None:
        ax.set_title(_plain(label))
    return ax


def _threshold(scores: Any, labels: Any) -> float:
    """Logits and margins turn at 0, and probabilities half way between the labels."""
    middle, reach = (labels.min() + labels.max()) / 2, np.ptp(labels)
    return float(middle) if (abs(scores - middle) <= reach).all() else 0.0


def plot_gradients(model: Any, ax: Axes | None = None, *, label: str | None = None) -> Axes:
    """The sizes of the parameters' `.grad`, layer by layer, on a logarithmic scale. Call `backward()` first."""
    layers = {text.label(indexed(name)): abs(Vector(values).grad) for name, values in by_layer(model).items()}
    if not any(sizes.any() for sizes in layers.values()):
        raise ValueError("every gradient is zero: call backward() on a loss first")
    ax = _axes(ax)
    turn, name = _next_turn(ax, label)
    for place, sizes in enumerate(layers.values()):
        shown = sizes[(sizes > 0) & np.isfinite(sizes)][:: 1 + len(sizes) // 400]
        ax.scatter(
            place + np.linspace(-0.25, 0.25, len(shown)), shown, s=5, color=_colour(turn), alpha=0.3, linewidths=0
        )
        unplottable = {"zero": sizes == 0, "NaN": np.isnan(sizes), "inf": np.isinf(sizes)}
        note = "\n".join(f"{which.mean():.0%}\n{name}" for name, which in unplottable.items() if which.any())
        ax.text(
            place,
            0.01 + 0.08 * turn,
            note,
            transform=ax.get_xaxis_transform(),
            ha="center",
            size=7,
            color=_colour(turn),
        )
    typical = [text.rms(sizes[np.isfinite(sizes)].tolist() or [0]) or np.nan for sizes in layers.values()]
    ax.plot(typical, "o-", color=_colour(turn), label=name or "root mean square")
    ax.set_xticks(range(len(layers)), list(layers), rotation=45, ha="right", parse_math=False)
    ax.set(
        yscale="log" if np.isfinite(typical).any() else "linear",
        xlim=(-0.5, len(layers) - 0.5),
        ylabel="|gradient| of each parameter",
    )
    ax.margins(y=0.15)  # room for the notes
    ax.legend(frameon=False)
    return ax


def _next_turn(ax: Axes, label: str | None) -> tuple[int, str]:
    """How many plots the Axes has had before this one, and what to call this one."""
    turn = _turns[ax] = _turns.get(ax, -1) + 1
    return turn, _plain(f"run {turn + 1}" * bool(turn) if label is None else label)


def _colour(turn: int) -> str:
    return (style.BLUE, style.VERMILLION, *_COLOURS[2:])[turn % len(_COLOURS)]


def _plain(words: str) -> str:
    """Matplotlib would take text between dollars for mathematics, and hide a label that starts with an underscore."""
    return text.label(words).replace("$", "\\$").replace("_", " _", words.startswith("_"))


def _axes(ax: Axes | None) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=(6.4, 4), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax
