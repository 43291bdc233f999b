"""A cut through the tree as boxes and links. Besides the boxes of the cut, there are those of what feeds them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from autograd.interop.dtypes import Integers
from viz.graph.graph import NumberedGraph
from viz.graph.tree import Part

type Kind = Literal["input", "parameter", "outside", "op", "call", "stretch"]

_MOST_PARALLEL = 4  # edges between two boxes
_MOST_USES = 3  # folded boxes that a leaf is joined to; with more, each lists its share


@dataclass(eq=False)
class Box:
    """One or more nodes that are drawn as one: a part, its repeats, a stretch of parts, or some leaves."""

    kind: Kind
    nodes: list[int]
    parts: list[Part] = field(default_factory=list)
    frames: tuple[Box, ...] = ()  # the opened boxes around it
    focus: Part | None = None  # the call that the user asked to see, if this is it

    @classmethod
    def of(cls, parts: list[Part], frames: tuple[Box, ...] = (), is_stretch: bool = False) -> Box:
        nodes = [node for part in parts for node in part.nodes()]
        is_op = (
            len(nodes) == len(parts)
            and (len(nodes) == 1 or not is_stretch)
            and all(x.kind != "module" for x in parts[0].chain())
        )
        is_op = is_op or (parts[0].kind == "run" and not is_stretch)
        return cls("op" if is_op else "stretch" if is_stretch else "call", nodes, parts, frames)

    @property
    def is_single(self) -> bool:
        """Whether it shows exactly one Value."""
        return len(self.nodes) == 1 and self.kind != "call"


@dataclass(eq=False)
class Link:
    """One or more edges that are drawn as one."""

    source: Box
    target: Box
    edges: Integers  # their numbers in the graph


class View:
    """More than `spread` leaves that feed the same boxes share one."""

    def __init__(self, graph: NumberedGraph, computed: Sequence[Box], spread: int) -> None:
        self.graph, self.computed = graph, list(computed)
        self.parameters: dict[Box, list[int]] = {}  # those that are folded into a box
        self.shared: list[Box] = []  # leaves whose uses are listed in the boxes that use them
        self._number = np.full(len(graph.nodes), -1)
        for number, box in enumerate(computed):
            self._number[box.nodes] = number
        self._edges = np.flatnonzero(self._number[graph.targets] >= 0)
        sources = list(self._source_boxes(spread))
        for number, box in enumerate(sources, len(computed)):
            self._number[box.nodes] = number
        self.boxes = [*computed, *sources]

    def _source_boxes(self, spread: int) -> Iterator[Box]:
        graph, count = self.graph, max(len(self.computed), 1)
        entering = self._edges[self._number[graph.sources[self._edges]] < 0]
        pairs = np.unique(graph.sources[entering] * count + self._number[graph.targets[entering]])
        takers: dict[int, list[int]] = {root: [] for root in graph.roots if root < graph.leaves}
        for source, box in zip((pairs // count).tolist(), (pairs % count).tolist(), strict=True):
            takers.setdefault(source, []).append(box)
        alike: dict[tuple[Kind, tuple[int, ...]], list[int]] = {}
        for source, users in takers.items():
            kind: Kind = (
                "parameter" if source in graph.names.parameters else "input" if source < graph.leaves else "outside"
            )
            alike.setdefault((kind, tuple(users)), []).append(source)
        crowds: dict[Kind, list[int]] = {}
        for (kind, numbers), nodes in alike.items():
            boxes = [self.computed[number] for number in numbers]
            is_folded = bool(boxes) and all(box.kind != "op" for box in boxes)
            is_listed = is_folded and len(boxes) > _MOST_USES and len(nodes) <= 4
            in_module = any(x.kind == "module" for box in boxes if is_folded for x in box.parts[0].chain())
            # Plain functions have no parameters, but a great many leaves that they take must be weights.
            is_weights = (
                (in_module or len(nodes) > 4)
                if kind == "parameter"
                else kind == "input" and len(nodes) > 100 and not in_module
            )
            if is_folded and is_weights and not is_listed:
                for box in boxes:
                    self.parameters.setdefault(box, []).extend(nodes)
            elif not spread:
                crowds.setdefault(kind, []).extend(nodes)
            else:
                for together in [nodes] if len(nodes) > spread and not is_listed else [[node] for node in nodes]:
                    yield (box := Box(kind, together, frames=() if is_listed else _common([x.frames for x in boxes])))
                    self.shared += [box] * is_listed
        yield from (Box(kind, nodes) for kind, nodes in crowds.items())

    @cached_property
    def links(self) -> list[Link]:
        graph, number = self.graph, self._number
        sources, targets = number[graph.sources[self._edges]], number[graph.targets[self._edges]]
        is_drawn = (sources >= 0) & (sources != targets)
        edges, keys = self._edges[is_drawn], (targets * len(self.boxes) + sources)[is_drawn]
        order = np.argsort(keys, kind="stable")
        found, starts = np.unique(keys[order], return_index=True)
        links = []
        for key, bundle in zip(found.tolist(), np.split(edges[order], starts[1:]), strict=False):
            source, target = self.boxes[key % len(self.boxes)], self.boxes[key // len(self.boxes)]
            is_apart = source.is_single and target.is_single and len(bundle) <= _MOST_PARALLEL
            links += [Link(source, target, part) for part in (bundle[:, None] if is_apart else [bundle])]
        return sorted(links, key=lambda link: link.edges[0])

    @cached_property
    def _is_result(self) -> Integers:
        graph, is_result = self.graph, np.zeros(len(self._number), int)
        is_result[graph.sources[self._number[graph.sources] != self._number[graph.targets]]] = is_result[
            graph.roots
        ] = 1
        return is_result

    def outputs(self, box: Box) -> list[int]:
        """The nodes of a box that something beyond it uses; for ops and leaves, all."""
        if box.kind not in ("call", "stretch"):
            return box.nodes
        nodes = np.array(box.nodes)
        return nodes[self._is_result[nodes] > 0].tolist()  # type: ignore[no-any-return]

    @cached_property
    def rank(self) -> dict[Box, int]:
        """About which column each box will be in: as early as it can be, or for a leaf as late."""
        rank, links = dict.fromkeys(self.boxes, 0), [link for link in self.links if link.source not in self.shared]
        for link in links:  # they come in forward order
            rank[link.target] = max(rank[link.target], rank[link.source] + 1)
        for link in sorted((link for link in links if not link.source.parts), key=lambda link: -rank[link.target]):
            rank[link.source] = rank[link.target] - 1
        return rank

    def is_within(self, boxes: int, links: int) -> bool:
        """Graphviz makes a node of an edge at each rank that it crosses, and slows sharply as those add up."""
        if len(self.boxes) > boxes or len(self.links) > links:
            return False
        return sum(abs(self.rank[link.target] - self.rank[link.source]) for link in self.links) <= 3 * links


def _common(stacks: Sequence[tuple[Box, ...]]) -> tuple[Box, ...]:
    shared = stacks[0] if stacks else ()
    for stack in stacks:
        while stack[: len(shared)] != shared:
            shared = shared[:-1]
    return shared
