"""Choosing what a drawing shows: the most detail that stays readable, or what `depth` and `focus` ask for."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from autograd import Value
from viz import text
from viz.fold import Budget, Merge, View, elide, group
from viz.graph import Graph
from viz.names import indexed

# For a graph whole, folded, and with repeats merged; and the most that Graphviz lays out quickly.
WHOLE, FOLDED, MERGED, MOST = Budget(60, 120, 14), Budget(32, 60, 11), Budget(20, 28, 11), Budget(400, 800)
_MOST_REPEATS = 6  # of one call, that are drawn side by side
_NEIGHBOURS = 12


def choose(graph: Graph, depth: int | None, focus: Any, sample: int) -> View:
    """The view to draw."""
    nodes, base = _focused(graph, focus, sample)
    deepest = max((len(graph.calls[node]) for node in nodes), default=0)
    attempts = _automatic(graph, nodes, base, deepest) if depth is None else _at_depth(base + depth, deepest)
    for level, merge, spread, budget in attempts:
        if (grouping := group(graph, nodes, level, merge, budget.boxes)) is not None:
            view = View(graph, grouping, level, spread)
            if view.fits(budget):
                return view
    if depth:
        raise ValueError(
            f"depth={depth} is too much to lay out (the limit is {MOST.boxes} boxes and {MOST.links} short edges) "
            f"for these {text.count(len(nodes), 'op')}. Lower depth, or give focus= a layer, a neuron or a Value."
        )
    level = _shallowest(graph, nodes, base, deepest) if depth is None else base
    grouping = group(graph, nodes, level, "stages" if deepest > base else "nothing", len(nodes))
    view = View(graph, elide(grouping or {}), level, 2)
    if len(view.boxes) > MOST.boxes:
        raise ValueError(
            f"these {len(graph.roots):,} Values would take more than {MOST.boxes} boxes: draw fewer at once"
        )
    return view


_Attempt = tuple[int, Merge, int, Budget]


def _automatic(graph: Graph, nodes: Sequence[Value], base: int, deepest: int) -> Iterator[_Attempt]:
    yield deepest, "nothing", WHOLE.boxes, WHOLE
    levels = range(deepest, _shallowest(graph, nodes, base, deepest) - 1, -1)
    repeats = Counter(call.route for call in {call for node in nodes for call in graph.calls[node][base:]})
    for level in levels if max(repeats.values(), default=0) <= _MOST_REPEATS else ():
        yield level, "nothing", 4 if level == deepest or len(nodes) < 40 else 1, FOLDED
    yield levels[-1], "repeats", 1, MERGED if deepest > base else FOLDED
    if deepest > base:
        yield levels[-1], "stages", 1, FOLDED


def _at_depth(level: int, deepest: int) -> Iterator[_Attempt]:
    spread = MOST.boxes if level >= deepest else 4
    yield level, "nothing", spread, WHOLE
    if level < deepest:
        yield level, "repeats", 1, WHOLE
    yield level, "nothing", spread, MOST
    if level < deepest:
        yield level, "repeats", 1, MOST
        yield level, "stages", 1, MOST


def _shallowest(graph: Graph, nodes: Sequence[Value], base: int, deepest: int) -> int:
    """A lone model is always opened, since one box would show nothing."""
    outermost = {graph.calls[node][base].route for node in nodes if len(graph.calls[node]) > base}
    return min(base + (len(outermost) == 1), deepest)


def _focused(graph: Graph, focus: Any, sample: int) -> tuple[list[Value], int]:
    """The computed nodes to show, and how many calls deep they all are."""
    if focus is None:
        return graph.computed, 0
    calls = list(dict.fromkeys(call for stack in dict.fromkeys(graph.calls.values()) for call in stack))
    if isinstance(focus, str):
        named = [call.module for call in calls if graph.names.of_module(call.module) == indexed(focus)]
        focus = next(iter(named or (node for node in graph.value if graph.names.of(node) == focus)), focus)
    if isinstance(focus, Value) and focus in graph.value:
        return _around(graph, focus), 0
    found = [call for call in calls if call.module is focus]
    if not found:
        raise ValueError(f"focus must be a module or a Value in this graph, or the name of one, but is {focus!r:.80}")
    if not isinstance(sample, int) or not 0 <= sample < len(found):
        raise ValueError(f"sample must be from 0 to {len(found) - 1}, but is {sample}")
    return [node for node in graph.computed if found[sample] in graph.calls[node]], len(found[sample].route)


def _around(graph: Graph, centre: Value) -> list[Value]:
    near = {centre: None}
    for neighbours in (graph.inputs, graph.uses):
        queue = [centre]
        for node in queue:
            queue += [x for x in dict.fromkeys(neighbours.get(node, ())) if x.op and x not in near][
                : _NEIGHBOURS // 2 + 1 - len(queue)
            ]
            near.update(dict.fromkeys(queue))
    return [node for node in graph.computed if node in near]
