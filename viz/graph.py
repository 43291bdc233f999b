"""What every view needs to know of a graph: its nodes, the numbers they held, and the calls they were made in."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from autograd import Value, dot, find_nonfinite
from autograd.derivatives import reverse_sweep
from autograd.graph import local_derivatives, operands, origin, result, serial, topological_order
from viz.names import Names, Overrides

MAX_EDGES = 3_000_000

# A unit counts as saturated below a fiftieth of its steepest slope.
_SATURATED_BELOW = {"tanh": 1 / 50, "sigmoid": 0.25 / 50}


@dataclass(eq=False)
class Call:
    """One call of a module."""

    module: Any
    route: tuple[int, ...]  # the modules from the outermost call to this one: the same for its repeats
    ordinal: int  # how many repeats came before


class Graph:
    """Everything behind some roots. It reads the Values and changes none."""

    def __init__(
        self, roots: Sequence[Value], names: Overrides | None, remedy: str, max_edges: int = MAX_EDGES
    ) -> None:
        self.roots = list(dict.fromkeys(roots))
        self.computed = topological_order(*roots)
        edges = sum(len(operands(node)[0]) for node in self.computed)
        if edges > max_edges:
            raise ValueError(f"the graph has {edges:,} edges, and the limit is {max_edges:,}. {remedy}")

        self.inputs: dict[Value, list[Value]] = {}
        self.value: dict[Value, float] = {}  # as the forward pass saw it
        self.calls: dict[Value, tuple[Call, ...]] = {}  # outermost first
        self.repeats: Counter[tuple[int, ...]] = Counter()  # by route
        self._changed: set[Value] = set()
        self.gradients: dict[Value, float] = {}  # those that the view shows, if any
        self._stacks: dict[Any, tuple[Call, ...]] = {}
        for node in self.computed:
            sources, numbers = operands(node)
            self.inputs[node] = [source for source in sources if source is not None]
            for source, seen in zip(sources, numbers, strict=True):
                if source is not None and self.value.setdefault(source, seen) != seen and not math.isnan(seen):
                    self._changed.add(source)
            self.value[node] = result(node)
            self.calls[node] = self._stack(origin(node).call)
        for root in self.roots:
            self.value.setdefault(root, root.data)
        models = {id(stack[0].module): stack[0].module for stack in self._stacks.values() if stack}
        self.names = Names(self.value, self.roots, list(models.values()), names)

    def _stack(self, call: Any) -> tuple[Call, ...]:
        unknown = []
        while call is not None and call not in self._stacks:
            unknown.append(call)
            call = call.caller
        stack = () if call is None else self._stacks[call]
        for inner in reversed(unknown):
            if inner.module is not None and not (stack and stack[-1].module is inner.module):
                route = (*(stack[-1].route if stack else ()), id(inner.module))
                self.repeats[route] += 1
                stack = (*stack, Call(inner.module, route, self.repeats[route] - 1))
            self._stacks[inner] = stack
        return stack

    @cached_property
    def uses(self) -> dict[Value, list[Value]]:
        """The nodes that take each Value, once for each use."""
        uses: dict[Value, list[Value]] = {node: [] for node in self.value}
        for node, sources in self.inputs.items():
            for source in sources:
                uses[source].append(node)
        return uses

    @cached_property
    def _fed(self) -> set[int]:
        """The outermost modules that take what another call gave, as a recurrent cell does."""
        behind: dict[Value, Call] = {}  # a call that each node comes from
        found: set[int] = set()
        for node in self.computed:
            upstream = [behind[source] for source in self.inputs[node] if source in behind]
            if calls := self.calls[node]:
                behind[node] = calls[0]
                if any(call is not calls[0] for call in upstream):
                    found.add(calls[0].route[0])
            elif upstream:
                behind[node] = upstream[0]
        return found

    def backpropagate(self, seeds: dict[Value, float]) -> None:
        """Fill in `gradients`, from those of some roots."""
        top = dot(seeds, seeds.values())
        self.gradients = {
            step.input: step.total
            for step in reverse_sweep([*self.computed, top], {serial(top): 1.0}, local_derivatives)
        }

    def repeat_noun(self, call: Call) -> str:
        """What to call the repeats of a call: independent calls of a whole model are its samples."""
        return "sample" if len(call.route) == 1 and call.route[0] not in self._fed else "call"

    def mark(self, node: Value) -> str:
        """What a student should notice about a node, if anything."""
        if node in self._first_faults:
            return self._first_faults[node]
        if node in self._changed:
            return "changed between uses"
        if node.op == "relu" and self.value[node] == 0:
            return "dead"
        if node.op in _SATURATED_BELOW and local_derivatives(node)[0][1] < _SATURATED_BELOW[node.op]:
            return "saturated"
        return ""

    @cached_property
    def _first_faults(self) -> dict[Value, str]:
        marks: dict[Value, str] = {}
        for name, test in (("inf", math.isinf), ("NaN", math.isnan)):
            if (first := next((node for node, x in self.value.items() if test(x)), None)) is not None:
                marks[first] = f"first {name}"
        if not marks and not all(map(math.isfinite, self.gradients.values())):
            for found in filter(None, map(find_nonfinite, self.roots)):
                marks[found.node] = f"first {'NaN' if math.isnan(found.number) else 'inf'} gradient"
        return marks
