"""Merging paths into one graph, which chooses between them with `where`.

What comes before a branch is shared already, because the graph makes no node twice. What comes after it is shared by
moving the choice towards the branch: where(c, f(a), f(b)) becomes f(where(c, a, b)). So a model with an `if` compiles
to what its author would have written with `where`.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

from autograd import rules
from autograd.compiler.ir.graph import CONSTANT, VECTOR, Graph
from autograd.compiler.trace.paths import Path
from autograd.reductions import DOT, SUM, TAKE

_Branch = tuple[Sequence[tuple[int, bool]], list[int]]  # the conditions and the outputs of a path


def merge(graph: Graph, paths: Sequence[Path]) -> tuple[list[int], int]:
    """The outputs of whichever path a row takes; and a node that is 0 unless it takes none of them."""
    merger = _Merger(graph, paths if len(paths) > 1 else [])
    *results, missed = merger.merged([(path.conditions, path.outputs) for path in paths], 0)
    return results, missed


class _Merger:
    def __init__(self, graph: Graph, paths: Sequence[Path]) -> None:
        self.graph, self.zero = graph, graph.leaf(CONSTANT, 0.0)

        # Two nodes play the same role if the same place in the code made them, after equally many others.
        self.role: dict[int, Hashable] = {}
        self._roles: dict[Hashable, int] = {}
        for path in paths:
            made: Counter[int] = Counter()
            for node in path.nodes:
                if graph.args[node]:
                    made[graph.site[node]] += 1
                    self.role.setdefault(node, (graph.site[node], made[graph.site[node]]))

    def merged(self, branches: list[_Branch], depth: int) -> list[int]:
        """The outputs, and then the count of failed conditions, for paths that agree on their first `depth`."""
        conditions, outputs = branches[0]
        fork = depth
        while fork < len(conditions) and all(
            fork < len(other) and other[fork] == conditions[fork] for other, _ in branches
        ):
            fork += 1
        if any(len(other) == fork for other, _ in branches):
            return [
                *next(each for other, each in branches if len(other) == fork),
                self._failed(conditions[depth:fork], self.zero),
            ]

        sides: dict[tuple[int, bool], list[_Branch]] = {}
        for branch in branches:
            sides.setdefault(branch[0][fork], []).append(branch)
        *others, last = sorted(sides)
        outputs = self.merged(sides[last], fork + ((last[0], not last[1]) in sides))
        for condition, outcome in others:
            side = self.merged(sides[condition, outcome], fork + 1)
            outputs = self._choose(condition, *((side, outputs) if outcome else (outputs, side)))
        return [*outputs[:-1], self._failed(conditions[depth:fork], outputs[-1])]

    def _failed(self, conditions: Sequence[tuple[int, bool]], later: int) -> int:
        failures = [
            self._node(rules.equal if outcome else rules.not_equal, (node, self.zero), 0)
            for node, outcome in conditions
        ]
        failures += [later] * (later != self.zero)
        if len(failures) < 2:
            return failures[0] if failures else self.zero
        return self._node(SUM, (self.graph.node(VECTOR, tuple(failures)),), 0)

    def _node(self, op: Any, args: tuple[int, ...], site: int) -> int:
        node = self.graph.node(op, args, site)
        members = self.graph.args[args[0]] if op is SUM else args
        self.role.setdefault(node, self._roles.setdefault((op, *map(self.role.get, members)), len(self._roles)))
        return node

    def _choose(self, condition: int, if_true: list[int], if_false: list[int]) -> list[int]:
        graph, done = self.graph, dict[tuple[int, int], int]()
        stack = [(a, b, 0) for a, b in zip(if_true, if_false, strict=True)]
        while stack:
            a, b, site = stack[-1]
            if a == b:
                done[a, b] = a
            elif (a, b) in done:
                pass
            elif not self._are_twins(a, b):
                done[a, b] = self._node(rules.where, (condition, a, b), site)
            else:
                pairs = list(zip(graph.args[a], graph.args[b], strict=True))
                if waiting := [(x, y, graph.site[a] or site) for x, y in pairs if x != y and (x, y) not in done]:
                    stack += waiting[::-1]
                    continue
                done[a, b] = graph.node(graph.ops[a], tuple(done.get(pair, pair[0]) for pair in pairs), graph.site[a])
                self.role.setdefault(done[a, b], self.role.get(a))
            stack.pop()
        return [done[pair] for pair in zip(if_true, if_false, strict=True)]

    def _are_twins(self, a: int, b: int) -> bool:
        ops, args, varying = self.graph.ops, self.graph.args, self.graph.varying
        if ops[a] is VECTOR:
            return True
        if ops[a] is not ops[b] or not args[a] or self.role.get(a) != self.role.get(b):
            return False
        # A choice between two vectors of weights would turn a matrix product into something much slower.
        return all(
            len(args[x]) == len(args[y]) and (x == y or ops[a] not in (DOT, TAKE) or varying[x] or varying[y])
            for x, y in zip(args[a], args[b], strict=True)
            if ops[x] is VECTOR
        )
