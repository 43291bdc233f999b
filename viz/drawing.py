"""`draw`, and the picture that it returns."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from autograd import Value
from nn import mse
from nn.parameters import is_module
from nn.samples import flatten, whole_number
from nn.training.running import Loss
from viz import engine, network
from viz.choose import choose
from viz.diagram import diagram
from viz.graph import Graph
from viz.names import Overrides
from viz.run import Run

FORMATS = ("svg", "png", "pdf", "dot")


@dataclass(frozen=True, repr=False)
class Drawing:
    """A picture. It shows by itself in a notebook; `source` is its DOT."""

    source: str

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write it as SVG, PNG, PDF or DOT, by the suffix of `path`. Returns the path."""
        target = Path(path)
        form = target.suffix.lower().removeprefix(".")
        if form not in FORMATS:
            raise ValueError(f"cannot tell the format of {target.name!r}: end it in .{', .'.join(FORMATS)}")
        source = self.source.replace("{", "{ dpi=144", 1) if form == "png" else self.source
        target.write_bytes(source.encode() if form == "dot" else engine.render([source], form))
        return target

    def _repr_svg_(self) -> str:
        return engine.render([self.source], "svg").decode()

    def __repr__(self) -> str:
        return "<Drawing: call .save('picture.svg'), or show it in a notebook>"


def draw(
    x: Any,
    input: Any = None,
    *,
    names: Overrides | None = None,
    depth: int | None = None,
    focus: Any = None,
    sample: int = 0,
    direction: Literal["LR", "TB"] | None = None,
    target: Any = None,
    loss: Loss = mse,
) -> Drawing:
    """Draw the graph behind a Value or a list of them, or draw a model. Changes no `.data` or `.grad`.

    A large graph is folded to fit. `depth` sets how many levels of modules are open. `focus` shows only a
    module's call number `sample`, or the ops around a Value; either can be given by name. `names` maps Values
    to names, or names to Values. `direction` is left to right, unless the picture would be too wide.

    For a model, `input` is a sample whose activations and gradients to show: those of `loss` if there is a
    `target`, and else those of the output.
    """
    if direction not in (None, "LR", "TB"):
        raise ValueError(f"direction is 'LR' (left to right) or 'TB' (top down), but got {direction!r}")
    seeds = None
    if is_module(x):
        run = None if input is None else Run(x, input, target, loss)
        if depth is None and focus is None and (layers := network.layers_of(x)):
            return Drawing(network.network(x, layers, run, direction))
        if run is None:
            if depth is not None or focus is not None:
                raise ValueError("depth and focus open up a computation: give the model an input too")
            return Drawing(network.outline(x, direction))
        x, seeds, names = run.roots, {run.root: 1.0}, {"x": run.input, **(names or {})}
    elif input is not None:
        raise TypeError("only a model takes an input; to draw several Values, put them in a list")
    roots: Any = flatten(x)
    if not roots or not all(isinstance(root, Value) for root in roots):
        raise TypeError(f"draw takes a Value, a list of Values or a Module, but got {x!r:.60}")
    graph = Graph(roots, names, "Draw the loss of fewer samples, or the model itself.")
    if started := seeds or {root: root.grad for root in graph.roots if root.grad != 0 and not graph.uses[root]}:
        graph.backpropagate(started)
    levels = None if depth is None else whole_number("depth", depth, least=0)
    return Drawing(diagram(choose(graph, levels, focus, sample), direction, reads_grad=seeds is None))
