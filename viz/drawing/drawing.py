"""`draw`, and the picture that it returns."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from autograd import Value
from autograd.interop.collector import collector_paused
from nn import mse
from nn.io.files import write_safely
from nn.parameters import is_module
from nn.samples import flatten, whole_number
from nn.training.running import Loss
from viz.drawing import cut, engine, network
from viz.drawing.autosize import best_fit
from viz.drawing.description import described
from viz.drawing.forward_pass import ForwardPass
from viz.drawing.labels import Options
from viz.drawing.variables import picture
from viz.graph.graph import NumberedGraph
from viz.graph.names import Overrides
from viz.variables.program import program_of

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
        if form == "svg":
            return write_safely(target, self._repr_svg_().encode())
        source = self.source.replace("{", "{ dpi=144", 1) if form == "png" else self.source
        return write_safely(target, source.encode() if form == "dot" else engine.render([source], form)[0])

    def _repr_svg_(self) -> str:
        return described(engine.render([self.source], "svg")[0].decode())

    def __repr__(self) -> str:
        return "<Drawing: call .save('picture.svg'), or show it in a notebook>"


@collector_paused()
def draw(
    x: Any,
    input: Any = None,
    *,
    names: Overrides | None = None,
    depth: int | None = None,
    focus: Any = None,
    sample: int = 0,
    direction: Literal["LR", "TB", "RL", "BT"] | None = None,
    target: Any = None,
    loss: Loss = mse,
    digits: int = 4,
    caption: str | bool = True,
    blank: bool | Literal["grad"] = False,
) -> Drawing:
    """Draw the graph behind a Value or several, or draw a model. Changes no `.data` or `.grad`.

    A program with vectors has a box for each variable. Any other large graph is folded to fit a slide.

    `depth` sets how many levels of calls are open. `focus` shows only call
    number `sample` of a module or a function, or the ops around a Value; each can be given by name. `names` maps
    Values to names, or names to Values. `caption` is your own text, or False for none. `blank` leaves out every
    computed number, for students to fill in; `blank="grad"` leaves out only the derivatives.

    For a model, `input` is a sample whose activations and gradients to show: those of `loss` if there is a
    `target`, and else those of the output.
    """
    if direction not in (None, "LR", "TB", "RL", "BT"):
        raise ValueError(f"direction is 'LR' (left to right), 'TB' (top down), 'RL' or 'BT', but got {direction!r}")
    if blank not in (False, True, "grad"):
        raise ValueError(f'blank is True, False or "grad", but got {blank!r}')
    blank = blank if blank == "grad" else bool(blank)
    options, root = Options(whole_number("digits", digits), blank, caption, reads_grad=not is_module(x)), None
    if is_module(x):
        run = None if input is None else ForwardPass(x, input, target, loss)
        if depth is None and focus is None and (layers := network.layers_of(x)):
            return Drawing(network.network(x, layers, run, direction, options))
        if run is None:
            if depth is not None or focus is not None:
                raise ValueError("depth and focus open up a computation: give the model an input too")
            return Drawing(network.outline(x, direction, options))
        x, root, names = run.roots, run.root, {"x": run.input, **(names or {})}
    elif input is not None:
        raise TypeError("only a model takes an input; to draw several Values, put them in a list")
    roots: Any = flatten(x)
    if not roots or not all(isinstance(each, Value) for each in roots):
        raise TypeError(f"draw takes a Value, a list of Values or a Module, but got {x!r:.60}")
    graph = NumberedGraph(roots, names, "Draw the loss of fewer samples, or the model itself.")
    ends = set(graph.roots).difference(graph.sources.tolist())
    seeds = {node: graph.nodes[node].grad or float(bool(blank) and len(ends) == 1) for node in ends}
    if seeds := {graph.index[id(root)]: 1.0} if root is not None else {node: x for node, x in seeds.items() if x}:
        graph.backpropagate(seeds)
    program = program_of(graph) if depth is None and focus is None else None
    if program and (fitted := picture(program, options, direction)):
        return Drawing(fitted.source())
    start = cut.focused(graph, focus, sample)
    view = None if depth is None else cut.at_depth(graph, start, whole_number("depth", depth, least=0))
    return Drawing(best_fit([view] if view else cut.candidates(graph, start), options, direction).source())
