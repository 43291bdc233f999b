"""The nudge check: move one Value a little, recompute what depends on it, and see how far the root moves."""

import heapq
import math
from collections.abc import Iterable

from autograd import Value
from autograd.graph import operands, result, rule
from autograd.reductions import BadIndexError
from viz.graph import Graph

# Nudging every node of a chain takes time in the square of its length, so a page spends only this many ops on it.
_BUDGET, _BUDGET_PER_NODE = 500_000, 20


def nudges(graph: Graph, nodes: Iterable[Value]) -> dict[Value, tuple[float, float]]:
    """For each node, while the budget lasts: the size of its nudge, and the change in the root."""
    replay, found = _Replay(graph), {}
    for node in nodes:
        magnitude = abs(graph.value[node])
        size = 10.0 ** (math.floor(math.log10(magnitude)) - 3) if 1e-9 < magnitude < math.inf else 1e-3
        found[node] = size, replay.change_in_root(node, size)
        if replay.ops_run > _BUDGET + _BUDGET_PER_NODE * len(graph.value):
            break
    return found


class _Replay:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.ops_run = graph, 0
        # For each Value: which computed nodes take it, and at which position.
        self.takers: dict[Value, list[tuple[int, int]]] = {node: [] for node in graph.value}
        for place, node in enumerate(graph.computed):
            for position, source in enumerate(operands(node)[0]):
                if source is not None:
                    self.takers[source].append((place, position))

    def change_in_root(self, node: Value, shift: float) -> float:
        graph = self.graph
        pending: dict[int, list[float]] = {}  # the new operands of the nodes that the change has reached
        queue: list[int] = []
        while node is not graph.roots[0]:
            for place, position in self.takers[node] if shift else ():
                if place not in pending:
                    pending[place] = list(operands(graph.computed[place])[1])
                    heapq.heappush(queue, place)
                pending[place][position] += shift
            if not queue:
                return 0.0
            place = heapq.heappop(queue)
            node = graph.computed[place]
            moved = _recompute(node, pending.pop(place))
            shift = 0.0 if moved == result(node) else moved - result(node)
            self.ops_run += 1
        return shift


def _recompute(node: Value, numbers: list[float]) -> float:
    try:
        return rule(node).compute(*numbers)
    except BadIndexError:  # the index of `take` is no longer whole
        return math.nan
