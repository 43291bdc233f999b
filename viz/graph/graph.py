"""The nodes behind some roots, numbered, with the numbers that the forward pass saw."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from autograd import Value, find_nonfinite
from autograd.derivatives import reverse_sweep
from autograd.graph import local_derivatives, operands, result, serial, topological_order
from nn.layers.dense import SATURATED_BELOW
from viz.graph.names import Names, Overrides
from viz.graph.tree import Tree

MAX_EDGES = 3_000_000


class NumberedGraph:
    """Its leaves come first, and then its computed nodes, in the order that they were made. It changes no Value."""

    def __init__(
        self, roots: Sequence[Value], names: Overrides | None, remedy: str, max_edges: int = MAX_EDGES
    ) -> None:
        computed = topological_order(*roots)
        if (edges := sum(len(operands(node)[0]) for node in computed)) > max_edges:
            raise ValueError(f"the graph has {edges:,} edges, and the limit is {max_edges:,}. {remedy}")
        used = {id(x): x for x in chain(roots, *(operands(node)[0] for node in computed))}
        self.nodes = sorted((x for x in used.values() if x is not None and x.op is None), key=serial) + computed
        self.leaves, self.index = len(self.nodes) - len(computed), {id(x): i for i, x in enumerate(self.nodes)}
        self.roots = list(dict.fromkeys(self.index[id(root)] for root in roots))
        self.inputs: list[list[int]] = [[] for _ in range(self.leaves)]
        self.value = [result(node) for node in self.nodes]
        self.changed: set[int] = set()  # leaves whose .data was assigned while the graph was being built
        self._read_edges(computed)
        self.gradients: list[float] = []  # those that the view shows, if any
        self.tree = Tree(self.nodes, self.inputs)
        self.names = Names(self.nodes, self.index, self.roots, self.tree, names)

    def _read_edges(self, computed: list[Value]) -> None:
        index, seen = self.index, list[float]()
        for node in computed:
            sources, numbers = operands(node)
            self.inputs.append([index[id(x)] for x in sources if x is not None])
            is_whole = len(self.inputs[-1]) == len(numbers)
            seen += (
                numbers if is_whole else [number for x, number in zip(sources, numbers, strict=True) if x is not None]
            )
        self.sources = np.fromiter(chain.from_iterable(self.inputs), int, len(seen))  # of each edge
        self.targets = np.repeat(np.arange(len(self.nodes)), list(map(len, self.inputs)))
        value, taken = np.array(self.value), np.array(seen)
        from_leaves = np.flatnonzero(self.sources < self.leaves)[::-1]
        value[self.sources[from_leaves]] = taken[from_leaves]
        self.changed = set(self.sources[(value[self.sources] != taken) & ~np.isnan(taken)].tolist())
        self.value = value.tolist()

    @cached_property
    def partials(self) -> list[list[float]]:
        """The local derivative on each of `inputs`."""
        return [[derivative for _, derivative in local_derivatives(x)] if x.op else [] for x in self.nodes]

    def derivatives(self, seeds: dict[int, float], through: Iterable[int]) -> dict[int, float]:
        """The chain rule from some nodes back through others, which are given in forward order."""
        gradients = {serial(self.nodes[node]): seed for node, seed in seeds.items()}
        order = [self.nodes[node] for node in sorted(through)]
        steps = reverse_sweep(order, gradients, local_derivatives)
        return seeds | {self.index[id(step.input)]: step.total for step in steps}

    def backpropagate(self, seeds: dict[int, float]) -> None:
        """Fill in `gradients`, from those of some roots."""
        totals = self.derivatives(seeds, range(self.leaves, len(self.nodes)))
        self.gradients = [totals.get(node, 0.0) for node in range(len(self.nodes))]

    def mark(self, node: int) -> str:
        """What a student should notice about a node, if anything."""
        op = self.nodes[node].op
        if node in self._first_faults:
            return self._first_faults[node]
        if node in self.changed:
            return "changed between uses"
        if op == "relu" and self.value[node] == 0:
            return "off"
        if op in SATURATED_BELOW and local_derivatives(self.nodes[node])[0][1] < SATURATED_BELOW[op]:
            return "saturated"
        return ""

    @cached_property
    def _first_faults(self) -> dict[int, str]:
        marks: dict[int, str] = {}
        if not all(map(math.isfinite, chain(self.value, self.gradients))):
            for found in filter(None, (find_nonfinite(self.nodes[root]) for root in self.roots[:8])):
                if found.kind == "value" or self.gradients:
                    what = ("NaN" if math.isnan(found.number) else "inf") + " gradient" * (found.kind != "value")
                    marks[self.index[id(found.node)]] = f"first {what}"
        return marks
