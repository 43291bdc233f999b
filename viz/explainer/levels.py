"""Cutting a graph into screens. Each folded box opens into a screen of its own, down to single ops."""

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from autograd import Value
from viz.fold import Box, Budget, Grouping, Key, View, group
from viz.graph import Graph

_MAX_BOXES, _MAX_OPEN_CALLS, _MAX_STRETCHES = 60, 5, 8


@dataclass(eq=False)
class Level:
    """One screen."""

    view: View
    order: list[Box]  # its computed boxes, each after those that it uses
    inner: dict[Box, "Level"]

    def nodes(self) -> Iterator[Value]:
        """A forward order in which each box, at every level, is finished before the next begins."""
        for box in self.order:
            yield from self.inner[box].nodes() if box in self.inner else box.nodes


def open_up(graph: Graph, nodes: list[Value]) -> Level:
    """The screen that shows `nodes`, with all the screens below it."""
    view = _view(graph, nodes)
    order = _in_order(view)
    return Level(view, order, {box: open_up(graph, box.nodes) for box in order if not box.is_single})


def _view(graph: Graph, nodes: list[Value]) -> View:
    stacks = list(dict.fromkeys(graph.calls[node] for node in nodes))
    deepest, depth = max(map(len, stacks), default=0), 0
    while depth < deepest and len({stack[depth : depth + 1] for stack in stacks}) == 1:
        depth += 1  # past the calls that hold everything
    one_model = len({stack[depth].route for stack in stacks if len(stack) > depth}) == 1
    attempts = [(depth, 4), (depth, 1)]  # how many calls deep to fold, and how many leaves to show singly
    if one_model and depth + 1 < deepest:  # go straight to the layers of each sample
        attempts.insert(0, (depth + 1, 2))
    if len(stacks) <= _MAX_OPEN_CALLS:
        attempts.insert(0, (deepest, 6))
    for level, spread in attempts:
        if (grouping := group(graph, nodes, level, "nothing", _MAX_BOXES)) is not None:
            view = View(graph, grouping, level, spread)
            if view.fits(Budget(_MAX_BOXES, 2 * _MAX_BOXES)):
                return view
    boxes = _in_order(View(graph, group(graph, nodes, depth, "nothing", len(nodes)) or {}, depth, 1))
    size = -(-len(boxes) // _MAX_STRETCHES)
    stretches: Grouping = {node: Key("stretch", i // size) for i, box in enumerate(boxes) for node in box.nodes}
    return View(graph, stretches, depth, 1)


def _in_order(view: View) -> list[Box]:
    """The computed boxes, as early as each was first met, but never ahead of one that it uses."""
    boxes = [box for box in view.boxes if box.kind in ("op", "call", "stretch")]
    place = {box: i for i, box in enumerate(boxes)}
    links = [link for link in view.links if link.source in place and link.source is not link.target]
    waiting = Counter(link.target for link in links)
    users: dict[Box, list[Box]] = {box: [] for box in boxes}
    for link in links:
        users[link.source].append(link.target)
    ready, order = [place[box] for box in boxes if not waiting[box]], []
    while ready:
        order.append(boxes[heapq.heappop(ready)])
        for user in users[order[-1]]:
            waiting[user] -= 1
            if not waiting[user]:
                heapq.heappush(ready, place[user])
    return order
