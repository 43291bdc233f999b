"""The words on a box: what it is, and for a folded box what it hides."""

from collections import Counter
from itertools import takewhile

from nn import Layer, Neuron
from nn.layers.dense import activation_name
from viz import formula, text
from viz.fold import Box
from viz.graph import Call, Graph


def title(graph: Graph, box: Box) -> str:
    """The name of a box, if it has one."""
    frame = box.within[-1] if box.within else None
    if box.kind == "call":
        return _inside(graph, frame, graph.names.of_module(box.calls[0].module))
    if box.kind == "stretch":
        return f"⋯ {text.count(len(box.nodes), 'op')} ⋯"
    first, last = graph.names.of(box.nodes[0]), graph.names.of(box.nodes[-1])
    if box.is_single and box.kind == "outside" and not first and (calls := graph.calls[box.nodes[0]]):
        return graph.names.of_module(calls[-1].module)
    if box.kind == "parameter":
        first, last = _inside(graph, frame, first), _inside(graph, frame, last)
    if box.is_single:
        return first
    return _range(first, last)


def _inside(graph: Graph, frame: Call | None, name: str) -> str:
    """A name without the part that the frame around it already says."""
    return name.removeprefix(graph.names.of_module(frame.module) + ".") if frame else name


def _range(first: str, last: str) -> str:
    """One name for many: `w[0] … w[7]`, or the module that they share."""
    if first and first.rpartition("[")[0] == last.rpartition("[")[0] != "":
        return f"{first} … [{last.rpartition('[')[2]}"
    pairs = zip(first.split("."), last.split("."), strict=False)
    return ".".join(part for part, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def subtitle(box: Box) -> str:
    """What a box does or holds."""
    if box.kind == "call":
        repeats = f" × {len(box.calls):,}" if len(box.calls) > 1 else ""
        return module_summary(box.calls[0].module) + repeats
    if box.kind == "stretch":
        commonest = Counter(text.label(node.op) for node in box.nodes).most_common()
        return ", ".join([f"{op} × {amount:,}" for op, amount in commonest[:2]] + ["…"] * (len(commonest) > 2))
    if box.kind == "op":
        if box.is_single:
            return formula.sign(box.nodes[0])
        return f"{text.label(box.nodes[0].op)} × {len(box.nodes):,}"
    if box.is_single:
        return f"from {text.label(box.nodes[0].op)}" if box.kind == "outside" else ""
    return text.count(len(box.nodes), "earlier value" if box.kind == "outside" else box.kind)


def module_summary(module: object) -> str:
    """A module in a few words."""
    if isinstance(module, Layer):
        first = module.neurons[0]
        return f"{len(first.w)} → {len(module.neurons)} {text.label(activation_name(first.activation))}"
    return text.label(activation_name(module.activation) if isinstance(module, Neuron) else type(module).__name__)


def frame_title(graph: Graph, call: Call, outer: Call | None, merged: bool) -> str:
    """The heading of an open call."""
    name = _inside(graph, outer, graph.names.of_module(call.module))
    repeats, noun = graph.repeats[call.route], graph.repeat_noun(call)
    if repeats == (graph.repeats[outer.route] if outer else 1):
        return name
    return f"{name} × {text.count(repeats, noun)}" if merged else f"{name}, {noun} {call.ordinal}"


def marks(graph: Graph, box: Box) -> str:
    """Dead units, saturated units and the first NaN."""
    found = Counter(filter(None, map(graph.mark, box.nodes)))
    units = sum(node.op in ("relu", "tanh", "sigmoid") for node in box.nodes)
    return ", ".join(
        mark if units <= 1 or mark.startswith("first") else f"{amount:,} of {units:,} {mark}"
        for mark, amount in found.items()
    )
