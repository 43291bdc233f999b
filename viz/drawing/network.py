"""A model as DOT: the classic diagram of neurons in layers, or an outline of its modules if it has no such form."""

import math
from itertools import pairwise
from typing import Any

import graphviz

from autograd import Value
from nn import MLP, Layer, Neuron, mse
from nn.layers.dense import activation_name
from nn.parameters import children, walk
from nn.samples import flatten
from viz import style, text
from viz.drawing.forward_pass import ForwardPass
from viz.drawing.labels import Options
from viz.graph import describe
from viz.graph.names import indexed
from viz.style import markup

_MAX_CIRCLES, _TALLEST, _MAX_LAYERS, _NUMBERED_EDGES = 48, 10, 10, 9


def layers_of(model: Any) -> list[list[Neuron]]:
    """The neurons of a model, layer by layer, if each layer feeds the next and no other."""
    if isinstance(model, Neuron):
        return [[model]]
    layers = [module for module in [place.thing for place in walk(model).modules] if isinstance(module, Layer)]
    if not layers or any(len(a.neurons) != len(b.neurons[0].w) for a, b in pairwise(layers)):
        return []
    return [layer.neurons for layer in layers] if type(model) in (MLP, Layer) or _is_chain(model, layers) else []


def _is_chain(model: Any, layers: list[Layer]) -> bool:
    """Only running a user's module can tell."""
    try:
        run = ForwardPass(model, [0.0] * len(layers[0].neurons[0].w), None, mse)
    except Exception:
        return False  # it takes some other kind of input
    graph, place = run.graph, {id(layer): i for i, layer in enumerate(layers)}
    calls = [part for part in graph.tree.calls if id(part.subject) in place]
    if len(calls) != len(layers):
        return False
    layer_of = {node: place[id(part.subject)] for part in calls for node in part.nodes()}
    # The layers that reach each node without passing through another.
    nearest = {graph.index[id(x)]: {-1} for x in run.input if id(x) in graph.index}
    for node in range(graph.leaves, len(graph.nodes)):
        nearest[node] = set().union(*(nearest.get(x, ()) for x in graph.inputs[node]))
        if (i := layer_of.get(node)) is not None:
            if not nearest[node] <= {i - 1, i}:
                return False
            nearest[node] = {i}
    return all(nearest.get(root) == {len(layers) - 1} for root in graph.roots)


def network(
    model: object, layers: list[list[Neuron]], run: ForwardPass | None, direction: str | None, options: Options
) -> str:
    """The DOT source of the diagram. Every position is fixed, so Graphviz only draws."""
    return _Network(layers, run, direction or "LR", options).source(model)


class _Network:
    """A small one, with an input, is the textbook figure: every weight and bias is written out, with its gradient."""

    def __init__(self, layers: list[list[Neuron]], run: ForwardPass | None, direction: str, options: Options) -> None:
        self.layers, self.run, self.direction, self.options = layers, run, direction, options
        self.widths = widths = [len(layers[0][0].w), *map(len, layers)]
        self.columns = _some(len(widths), _MAX_LAYERS - 2 * bool(run))
        most = max(3, min(_TALLEST - 2 * bool(run), _MAX_CIRCLES // len(self.columns)))
        self.rows = {column: _some(widths[column], most) for column in self.columns if column is not None}
        self.is_small = (
            max(a * b for a, b in pairwise(widths)) <= _NUMBERED_EDGES and max(widths) <= 4 and len(widths) <= 4
        )
        self.across, self.down = (2.2, 1.2) if run else (1.9, 0.6 if max(widths) > 4 else 0.9)
        if self.is_small:
            self.across, self.down = 5.2, 2.7 if run else 1.7

    def _at(self, column: float, row: float) -> dict[str, str]:
        x, y = column * self.across * (-1 if self.direction == "RL" else 1), row * self.down
        if self.direction in ("TB", "BT"):
            x, y = -y * 1.2, x * (0.7 if self.direction == "BT" else -0.7)
        return {"pos": f"{x:.2f},{y:.2f}!"}

    def _height(self, column: int, row: int | None) -> float:
        return (len(self.rows[column]) - 1) / 2 - self.rows[column].index(row)

    def _note(self, name: str, column: float, row: float, *lines: str, paper: str = "") -> None:
        self.dot.node(
            name, style.stacked(*lines, paper=paper), shape="plain", fixedsize="false", **self._at(column, row)
        )

    def source(self, model: object) -> str:
        self.dot = graphviz.Digraph(
            graph_attr=style.PAGE | {"layout": "neato", "outputorder": "edgesfirst", "label": self._caption(model)},
            node_attr=style.NODE
            | {"shape": "circle", "fixedsize": "shape", "width": "1.05" if self.run else "0.38", "label": ""},
            edge_attr=style.EDGE | {"arrowhead": "none"},
        )
        top = (max(map(len, self.rows.values())) - 1) / 2 + (1.0 if self.run else 0.7) / self.down
        for place, column in enumerate(self.columns):
            if column is None:
                skipped = f"{len(self.widths) - len(self.rows)} layers not drawn"
                self._note("skipped", place, 0, markup("⋯", size=20), markup(skipped, style.GREY))
                continue
            self._note(f"heading{column}", place, top + 0.6 * (self.direction in ("TB", "BT")), *self._heading(column))
            for row in self.rows[column]:
                self._unit(place, column, row)
        self._weights()
        if self.run and self.run.target is not None:
            self._loss(self.run)
        return str(self.dot.source)

    def _heading(self, column: int) -> list[str]:
        width, shown = self.widths[column], sum(row is not None for row in self.rows[column])
        what = (
            f"{width:,} {text.label(activation_name(self.layers[column - 1][0].activation))}"
            if column
            else text.count(width, "input")
        )
        return [markup(what, bold=True), markup(f"{width - shown:,} not drawn" * (shown < width), style.GREY)]

    def _unit(self, place: int, column: int, row: int | None) -> None:
        height, run = self._height(column, row), self.run
        if row is None:
            self._note(f"gap{column}", place, height, markup("⋯" if self.direction in ("TB", "BT") else "⋮"))
            return
        neuron = self.layers[column - 1][row] if column else None
        look = (
            style.BOXES["op" if column else "input"]
            | {"style": "filled"}
            | (style.ROOT if column == len(self.layers) else {})
        )
        if run and (node := run.activations.get(id(neuron) if column else row)) is not None:
            mark = (
                run.graph.mark(run.graph.index[id(node)])
                if id(node) in run.graph.index and not self.options.blank
                else ""
            )
            value = self.options.number(node.data, 1) if column else text.number(node.data, self.options.digits)
            lines = (
                markup(value),
                markup(self.options.number(run.gradient(node), 1), style.BLUE),
                markup(mark, style.VERMILLION),
            )
            look |= {"label": style.stacked(*lines)} | (style.FAULT if "first" in mark else style.IDLE if mark else {})
        self.dot.node(f"n{column}_{row}", **look, **self._at(place, height))
        if self.is_small and neuron and neuron.b is not None:
            self._note(
                f"b{column}_{row}", place, height - (0.8 if run else 0.35) / self.down, *self._parameter("b", neuron.b)
            )

    def _parameter(self, letter: str, value: Value) -> list[str]:
        gradient = f"grad {self.options.number(self.run.gradient(value), 1)}" if self.run else ""
        return [markup(f"{letter} = {text.number(value.data, self.options.digits)}"), markup(gradient, style.BLUE)]

    def _weights(self) -> None:
        edges = [
            (before, i, j, self.layers[before][j].w[i])
            for before, after in pairwise(self.columns) if before is not None and after is not None
            for i in self.rows[before] if i is not None
            for j in self.rows[after] if j is not None
        ]  # fmt: skip
        largest = max((abs(w.data) for *_, w in edges if math.isfinite(w.data)), default=0)
        for column, i, j, weight in edges:
            look = style.signed_edge(weight.data, largest)
            self.dot.edge(
                f"n{column}_{i}", f"n{column + 1}_{j}", **look | {"color": look["color"] + "B0" * (len(edges) > 20)}
            )
            if self.is_small:  # near the end at which the edges fan out most, and clear of the crossings
                along = 0.68 if self.widths[column] >= self.widths[column + 1] else 0.32
                height = (1 - along) * self._height(column, i) + along * self._height(column + 1, j)
                self._note(f"w{column}_{i}_{j}", column + along, height, *self._parameter("w", weight), paper="white")

    def _loss(self, run: ForwardPass) -> None:
        last, targets = len(self.layers), flatten(run.target)
        is_paired = len(targets) == self.widths[-1] and self.is_small
        numbers = [text.number(x.data if isinstance(x, Value) else x, self.options.digits) for x in targets[:5]]
        listed = "" if is_paired else f"target {', '.join(numbers[:4] + ['…'] * (len(numbers) > 4))}"
        label = style.stacked(
            markup("loss", bold=True), markup(self.options.number(run.root.data)), markup(listed, style.GREY)
        )
        place = len(self.columns) - 1 + (0.65 if self.is_small else 1)
        self.dot.node(
            "loss", label, shape="box", fixedsize="false", style="rounded,filled", **style.ROOT, **self._at(place, 0)
        )
        for row in (row for row in self.rows[last] if row is not None):
            self.dot.edge(f"n{last}_{row}", "loss", color=style.GREY, arrowhead="normal")
            if is_paired:
                height = self._height(last, row) * (0.6 if len(targets) > 1 else 1)
                self._note(f"t{row}", place - 0.33, height, markup(f"target {numbers[row]}"), paper="white")

    def _caption(self, model: Any) -> str:
        run = self.run
        lines = [
            f"{text.count(len(list(model.parameters())), 'parameter')}. Weights: solid +, dashed −; thicker is larger."
        ]
        lines[0] += " Biases are not drawn." * (not self.is_small)
        if run:
            lines.append(f"In each circle: the activation. In blue: the gradient of {run.of}.")
            if run.activations and {id(x) for x in run.outputs}.isdisjoint(map(id, run.activations.values())):
                lines.append(
                    f"The model goes on from the last layer to give {text.span([x.data for x in run.outputs])}."
                )
        if not isinstance(model, (MLP, Layer, Neuron)):
            lines.append("Only the dense layers are drawn; draw(model(x)) shows every op.")
        return _footer(lines, self.options)


def _footer(lines: list[str], options: Options) -> str:
    lines = lines * options.caption if isinstance(options.caption, bool) else str(options.caption).splitlines()
    return style.stacked(markup(" "), *(markup(text.label(line, 1000), style.GREY) for line in lines))


def _some(total: int, most: int) -> list[int | None]:
    """The positions to show, with None for those left out."""
    if total <= most:
        return list(range(total))
    return [*range(most // 2), None, *range(total - (most - 1) // 2, total)]


def outline(model: Any, direction: str | None, options: Options) -> str:
    """The DOT source of a tree of a model's modules, as deep as fits."""
    caption = _footer(["The modules of the model. Give it an input to see how they connect."], options)
    dot = graphviz.Digraph(
        graph_attr=style.PAGE | {"rankdir": direction or "LR", "nodesep": "0.15", "label": caption},
        node_attr=style.NODE | style.BOXES["call"],
        edge_attr=style.EDGE | {"color": style.GREY, "arrowhead": "none"},
    )
    queue: list[tuple[str, Any]] = [("", model)]
    for number, (name, module) in enumerate(queue):
        inner = [] if isinstance(module, Layer) else children(module)
        shown = inner[: max(0, _MAX_CIRCLES // 3 - len(queue))]
        notes = [text.count(len(list(module.parameters())), "parameter")]
        if len(shown) < len(inner):
            notes.append(f"{text.count(len(inner) - len(shown), 'module')} not drawn")
        heading = markup(text.label(indexed(name)), bold=True), markup(describe.module_summary(module))
        dot.node(f"n{number}", style.stacked(*heading, *(markup(note, style.GREY) for note in notes)))
        dot.edges((f"n{number}", f"n{len(queue) + i}") for i in range(len(shown)))
        queue += shown
    return str(dot.source)
