"""A model as DOT: the classic diagram of neurons in layers, or an outline of its modules if it has no such form."""

import math
from itertools import pairwise
from typing import Any

import graphviz

from autograd import Value
from nn import MLP, Layer, Neuron
from nn.layers.dense import activation_name
from nn.modes import mode, modules_of, switched_by_hand
from nn.parameters import children, walk
from nn.samples import flatten
from viz import describe, style, text
from viz.graph import Graph
from viz.names import indexed
from viz.run import Run
from viz.style import markup

_MAX_CIRCLES, _TALLEST, _MAX_LAYERS, _NUMBERED_EDGES = 48, 10, 10, 8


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
    inputs = [Value(0.0) for _ in layers[0].neurons[0].w]
    try:
        with mode(False, switched_by_hand(modules_of(model))):
            graph = Graph(flatten(model(inputs)), None, "")  # type: ignore[arg-type]
    except Exception:
        return False  # it takes some other kind of input
    place = {id(layer): i for i, layer in enumerate(layers)}
    calls = {call for stack in graph.calls.values() for call in stack if id(call.module) in place}
    if len(calls) != len(layers):
        return False
    nearest = {x: {-1} for x in inputs}  # the layers that reach each node without passing through another
    for node in graph.computed:
        nearest[node] = set().union(*(nearest.get(x, ()) for x in graph.inputs[node]))
        for i in [place[id(call.module)] for call in graph.calls[node] if id(call.module) in place]:
            if not nearest[node] <= {i - 1, i}:
                return False
            nearest[node] = {i}
    return all(nearest.get(root) == {len(layers) - 1} for root in graph.roots)


def network(model: object, layers: list[list[Neuron]], run: Run | None, direction: str | None) -> str:
    """The DOT source of the diagram. Every position is fixed, so Graphviz only draws."""
    widths = [len(layers[0][0].w), *map(len, layers)]
    columns = _some(len(widths), _MAX_LAYERS)
    most = max(3, min(_TALLEST, _MAX_CIRCLES // len(columns)))
    rows = {column: _some(widths[column], most) for column in columns if column is not None}
    across, down = (2.3, 1.0) if run else (1.9, 0.55 if max(widths) > 4 else 0.9)
    top = max(map(len, rows.values())) / 2 + (0.3 if run else 0.8)

    def at(column: float, row: float) -> dict[str, str]:
        x, y = (row * -down, -column * across * 0.8) if direction == "TB" else (column * across, row * down)
        return {"pos": f"{x:.2f},{y:.2f}!"}

    dot = graphviz.Digraph(
        graph_attr=style.PAGE | {"layout": "neato", "outputorder": "edgesfirst", "label": _caption(model, run)},
        node_attr=style.NODE
        | {"shape": "circle", "fixedsize": "shape", "width": "0.86" if run else "0.38", "label": ""},
        edge_attr=style.EDGE | {"arrowhead": "none"},
    )
    plain = {"shape": "plain", "fixedsize": "false"}
    for place, column in enumerate(columns):
        if column is None:
            skipped = len(widths) - len(rows)
            dot.node(
                "skipped",
                style.stacked(markup("⋯", size=20), markup(f"{skipped} layers not drawn", style.GREY)),
                **plain,
                **at(place, 0),
            )
            continue
        heading = _heading(
            widths[column], layers[column - 1] if column else None, sum(row is not None for row in rows[column])
        )
        dot.node(f"heading{column}", heading, **plain, **at(place, top + (direction == "TB") * 0.6))
        for height, row in enumerate(rows[column]):
            where = at(place, (len(rows[column]) - 1) / 2 - height)
            if row is None:
                dot.node(f"gap{column}", "⋯" if direction == "TB" else "⋮", **plain, **where)
            else:
                look = (
                    style.BOXES["op" if column else "input"]
                    | {"style": "filled"}
                    | (style.ROOT if column == len(layers) else {})
                )
                key = id(layers[column - 1][row]) if column else row
                dot.node(f"n{column}_{row}", **look | _figures(run, key), **where)

    weights = [
        (f"n{before}_{i}", f"n{after}_{j}", layers[before][j].w[i].data)
        for before, after in pairwise(columns) if before is not None and after is not None
        for i in rows[before] if i is not None
        for j in rows[after] if j is not None
    ]  # fmt: skip
    largest = max((abs(weight) for _, _, weight in weights if math.isfinite(weight)), default=0)
    for source, target, weight in weights:
        look = style.signed_edge(weight, largest)
        look["color"] += "B0" if len(weights) > 20 else ""
        if len(weights) <= _NUMBERED_EDGES:
            number = style.stacked(markup(text.number(weight, 3), size=11), paper="white")
            look |= {"taillabel": number, "labeldistance": "2.6", "labelangle": "0"}
        dot.edge(source, target, **look)
    return str(dot.source)


def _some(total: int, most: int) -> list[int | None]:
    """The positions to show, with None for those left out."""
    if total <= most:
        return list(range(total))
    return [*range(most // 2), None, *range(total - (most - 1) // 2, total)]


def _heading(width: int, neurons: list[Neuron] | None, shown: int) -> str:
    what = f"{width:,} {text.label(activation_name(neurons[0].activation))}" if neurons else text.count(width, "input")
    return style.stacked(
        markup(what, size=13, bold=True), markup(f"{width - shown:,} not drawn" * (shown < width), style.GREY, 10)
    )


def _figures(run: Run | None, key: object) -> dict[str, str]:
    if run is None or key not in run.activations:
        return {}
    node = run.activations[key]
    gradient = markup(text.number(run.graph.gradients.get(node, 0.0), 3), style.BLUE, 11)
    mark = run.graph.mark(node) if node in run.graph.value else ""
    label = style.stacked(markup(text.number(node.data, 3)), gradient, markup(mark, style.VERMILLION, 9, True))
    return {"label": label} | (style.FAULT if "first" in mark else style.IDLE if mark else {})


def _caption(model: Any, run: Run | None) -> str:
    lines = [
        f"{text.count(len(list(model.parameters())), 'parameter')}. "
        "Weights: solid +, dashed −; thicker is larger. Biases are not drawn."
    ]
    if run:
        lines.append(f"In each circle: the activation, and in blue the gradient of {run.of} by it.")
        if set(run.outputs).isdisjoint(run.activations.values()):
            lines.append(f"The model goes on from the last layer to give {text.span([x.data for x in run.outputs])}.")
    if not isinstance(model, (MLP, Layer, Neuron)):
        lines.append("Only the dense layers are drawn; draw(model(x)) shows every op.")
    return style.stacked(markup(" "), *(markup(line, style.GREY, 10) for line in lines))


def outline(model: Any, direction: str | None) -> str:
    """The DOT source of a tree of a model's modules, as deep as fits."""
    caption = style.stacked(
        markup(" "), markup("The modules of the model. Give it an input to see how they connect.", style.GREY, 10)
    )
    dot = graphviz.Digraph(
        graph_attr=style.PAGE | {"rankdir": direction or "LR", "nodesep": "0.15", "label": caption},
        node_attr=style.NODE | style.BOXES["call"],
        edge_attr=style.EDGE | {"color": style.GREY, "arrowhead": "none"},
    )
    queue: list[tuple[str, Any]] = [("", model)]
    for number, (name, module) in enumerate(queue):
        inner = [] if isinstance(module, Layer) else children(module)
        shown = inner[: max(0, _MAX_CIRCLES // 2 - len(queue))]
        notes = [text.count(len(list(module.parameters())), "parameter")]
        if len(shown) < len(inner):
            notes.append(f"{text.count(len(inner) - len(shown), 'module')} not drawn")
        heading = markup(text.label(indexed(name)), size=13, bold=True), markup(describe.module_summary(module))
        dot.node(f"n{number}", style.stacked(*heading, *(markup(note, style.GREY, 10) for note in notes)))
        dot.edges((f"n{number}", f"n{len(queue) + i}") for i in range(len(shown)))
        queue += shown
    return str(dot.source)
