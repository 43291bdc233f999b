"""Folding: which nodes share a box.

A *grouping* gives each computed node a key, and nodes with one key share a box. `View` then works out the
boxes of the leaves and the links between boxes.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from autograd import Value
from viz.graph import Call, Graph

Kind: TypeAlias = Literal["input", "parameter", "outside", "op", "call", "stretch"]

# How far to merge: not at all; repeated calls and look-alike ops; or also all the ops between two calls.
Merge: TypeAlias = Literal["nothing", "repeats", "stages"]

_KEPT_AT_EACH_END = 4
_MOST_PARALLEL = 4  # edges between two boxes


class Key(NamedTuple):
    """Names a box."""

    kind: Kind
    what: Hashable
    fed_by: frozenset[int] = frozenset()


Grouping: TypeAlias = dict[Value, Key]


class Budget(NamedTuple):
    """The most that a view may have."""

    boxes: int
    links: int
    side: int = 1000  # boxes along whichever side is the shorter


@dataclass(eq=False)
class Box:
    """One or more nodes that are drawn as one."""

    kind: Kind
    nodes: list[Value]
    within: tuple[Call, ...] = ()  # the open calls around it
    calls: list[Call] = field(default_factory=list)  # the calls that it stands for
    parameters: list[Value] = field(default_factory=list)  # those folded into it

    @property
    def is_single(self) -> bool:
        """Whether it shows exactly one Value."""
        return len(self.nodes) == 1 and not self.calls


@dataclass(eq=False)
class Link:
    """One or more edges that are drawn as one. An edge is a node and the position of one of its inputs."""

    source: Box
    target: Box
    edges: list[tuple[Value, int]]


def group(graph: Graph, nodes: Sequence[Value], depth: int, merge: Merge, limit: int) -> Grouping | None:
    """Fold each call that lies `depth` calls deep. None as soon as that makes more than `limit` boxes."""
    grouping: Grouping = {}
    numbers: dict[Key, int] = {}
    alone = set(graph.roots) if len(graph.roots) <= _KEPT_AT_EACH_END else set()
    for node in nodes:
        calls = graph.calls[node]
        route = calls[-1].route if calls else ()
        if len(calls) > depth:
            key = Key("call", calls[depth] if merge == "nothing" else calls[depth].route)
        elif merge == "nothing" or node in alone:
            key = Key("op", node)
        else:
            sources = [grouping.get(source) for source in graph.inputs[node]]
            key = (
                _look_alike((route, node.op), sources, numbers)
                if merge == "repeats"
                else _stage(route, sources, numbers)
            )
        grouping[node] = key
        numbers.setdefault(key, len(numbers))
        if len(numbers) > limit:
            return None
    return grouping


def _look_alike(what: Hashable, sources: list[Key | None], numbers: dict[Key, int]) -> Key:
    """Nodes look alike if they do the same op on the same boxes."""
    fed_by = frozenset(numbers[source] if source else -1 for source in sources)
    for source in sources:
        if source and source.what == what and fed_by - {numbers[source]} <= source.fed_by:
            return source  # a running total, as from Python's sum, stays in the box that it began in
    return Key("op", what, fed_by)


def _stage(route: Hashable, sources: list[Key | None], numbers: dict[Key, int]) -> Key:
    """A stage is all of a module's own ops that come after the same call."""
    after = [max(source.fed_by) if source.kind == "stretch" else numbers[source] for source in sources if source]
    return Key("stretch", route, frozenset([max(after, default=-1)]))


def elide(grouping: Grouping) -> Grouping:
    """Keep the first few boxes and the last few, and make one of all between."""
    keys = list(dict.fromkeys(grouping.values()))
    middle = set(keys[_KEPT_AT_EACH_END:-_KEPT_AT_EACH_END])
    return {node: Key("stretch", "middle") if key in middle else key for node, key in grouping.items()}


class View:
    """The boxes and links of a grouping. More than `spread` leaves that feed the same boxes share one."""

    def __init__(self, graph: Graph, grouping: Grouping, depth: int, spread: int) -> None:
        self.graph, self.depth = graph, depth
        members: dict[Key, list[Value]] = {}
        for node, key in grouping.items():
            members.setdefault(key, []).append(node)
        computed = [self._box(key, nodes) for key, nodes in members.items()]
        self.box_of = {node: box for box in computed for node in box.nodes}
        sources = list(self._source_boxes(computed, spread))
        self.box_of.update({node: box for box in sources for node in box.nodes})
        self.boxes = sources + computed
        self.links = self._links(computed)
        self.rank = self._ranks()

    def fits(self, budget: Budget) -> bool:
        """Whether the view is within a budget."""
        # Graphviz makes a node of an edge at each rank that it crosses, and slows sharply as those add up.
        length = sum(abs(self.rank[link.target] - self.rank[link.source]) for link in self.links)
        narrow = max(self.rank.values()) < budget.side or max(Counter(self.rank.values()).values()) <= budget.side
        return (
            len(self.boxes) <= budget.boxes
            and len(self.links) <= budget.links
            and length <= 3 * budget.links
            and narrow
        )

    def _ranks(self) -> dict[Box, int]:
        """About which column each box will be in: as early as it can be, or for a leaf as late."""
        rank = dict.fromkeys(self.boxes, 0)
        for link in self.links:  # they come in forward order
            if link.source is not link.target:
                rank[link.target] = max(rank[link.target], rank[link.source] + 1)
        leaves = [link for link in self.links if link.source.kind in ("input", "parameter", "outside")]
        rank.update(
            {link.source: rank[link.target] - 1 for link in sorted(leaves, key=lambda link: -rank[link.target])}
        )
        return rank

    def _box(self, key: Key, nodes: list[Value]) -> Box:
        calls = self.graph.calls[nodes[0]]
        if key.kind == "call":
            folded = dict.fromkeys(self.graph.calls[node][self.depth] for node in nodes)
            return Box("call", nodes, calls[: self.depth], list(folded))
        if key.kind == "op" or len(nodes) == 1:
            return Box("op", nodes, calls)
        return Box("stretch", nodes, _common([self.graph.calls[node][: self.depth] for node in nodes]))

    def _source_boxes(self, computed: list[Box], spread: int) -> Iterator[Box]:
        graph = self.graph
        takers: dict[Value, list[Box]] = {root: [] for root in graph.roots if root.op is None}
        for box in computed:
            for source in dict.fromkeys(x for node in box.nodes for x in graph.inputs[node]):
                if source not in self.box_of:
                    takers.setdefault(source, []).append(box)
        alike: dict[tuple[Kind, tuple[Box, ...]], list[Value]] = {}
        for source, boxes in takers.items():
            kind: Kind = "parameter" if source in graph.names.parameters else "outside" if source.op else "input"
            alike.setdefault((kind, tuple(boxes)), []).append(source)
        for (kind, taken_by), nodes in alike.items():
            if kind == "parameter" and taken_by and all(box.kind in ("call", "stretch") for box in taken_by):
                for box in taken_by:
                    box.parameters += nodes
                continue
            within = _common([box.within for box in taken_by])
            for together in [nodes] if len(nodes) > spread else [[node] for node in nodes]:
                yield Box(kind, together, within)

    def _links(self, computed: list[Box]) -> list[Link]:
        links: dict[Hashable, Link] = {}
        for target in computed:
            for node in target.nodes:
                uses = Counter(self.graph.inputs[node] if target.is_single else ())
                for position, x in enumerate(self.graph.inputs[node]):
                    source = self.box_of.get(x)
                    if source is None or (source is target and not self._joins_repeats(x, node)):
                        continue
                    is_own = source.is_single and target.is_single and uses[x] <= _MOST_PARALLEL
                    key = (node, position) if is_own else (source, target)
                    if key not in links:
                        links[key] = Link(source, target, [])
                    links[key].edges.append((node, position))
        return list(links.values())

    def _joins_repeats(self, source: Value, node: Value) -> bool:
        """Whether an edge inside a box runs from one call to the next, as in a recurrent network."""
        calls = self.graph.calls
        return self.box_of[node].kind == "call" and calls[source][self.depth] is not calls[node][self.depth]

    def outputs(self, box: Box) -> list[Value]:
        """The nodes of a box that something beyond it uses; for look-alikes and leaves, all."""
        if box.kind not in ("call", "stretch"):
            return box.nodes
        uses, roots = self.graph.uses, set(self.graph.roots)

        def leaves_the_box(node: Value) -> bool:
            return any(self.box_of.get(user) is not box or self._joins_repeats(node, user) for user in uses[node])

        return [node for node in box.nodes if node in roots or leaves_the_box(node)]


def _common(stacks: Sequence[tuple[Call, ...]]) -> tuple[Call, ...]:
    """The calls that all of the stacks begin with."""
    shared = stacks[0] if stacks else ()
    for stack in stacks:
        while stack[: len(shared)] != shared:
            shared = shared[:-1]
    return shared
