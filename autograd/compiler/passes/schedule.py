"""From a graph to a program: give each node a slot, and make an instruction of each group."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from autograd import rules
from autograd.compiler.ir.graph import CONSTANT, INPUT, WEIGHT, Graph
from autograd.compiler.ir.program import Instruction, Lookup, Loop, Product, Program, Simple, assign
from autograd.compiler.ir.terms import Load, Term
from autograd.compiler.passes.groups import Group, group
from autograd.compiler.passes.sums import gather_sums
from autograd.interop.dtypes import Integers
from autograd.reductions import DOT, MAX, MIN, SUM, TAKE
from autograd.value import Value

_COMBINE = {SUM: rules.add, DOT: rules.add, TAKE: rules.add, MAX: rules.maximum, MIN: rules.minimum}


def schedule(
    graph: Graph, row: Sequence[Hashable], outputs: Mapping[str, Sequence[int]]
) -> tuple[Program, list[Value]]:
    """A program that computes `outputs` for each row, and the Values that fill its "weights".

    `row` has the key of the input in each column of a row.
    """
    graph, nodes = gather_sums(graph, list(chain(*outputs.values())))
    builder = _Builder(graph, row)
    ends = np.cumsum([len(each) for each in outputs.values()])
    named = dict(zip(outputs, np.split(np.array(nodes, int), ends), strict=False))
    return builder.program(named), builder.weights


class _Builder:
    def __init__(self, graph: Graph, row: Sequence[Hashable]) -> None:
        self.graph, self.grouping = graph, group(graph)
        self.slot, self.is_varying = np.full(len(graph), -1), np.array(graph.varying, bool)
        self.sizes: list[int] = []  # of the blocks
        self.types: list[bool] = []
        self.total = 0
        self.code: list[Instruction] = []

        leaves = {
            kind: [node for node in graph.payload if graph.ops[node] is kind] for kind in (INPUT, WEIGHT, CONSTANT)
        }
        self.row, column = self._block(len(row), True), {key: place for place, key in enumerate(row)}
        self.slot[leaves[INPUT]] = self.row[[column[graph.payload[node]] for node in leaves[INPUT]]]

        # Weights lie in the order of the matrices that hold them, so that vector instructions can reach them. The most
        # used comes first, since the others may be parts of it, as at the edge of an image or the start of a sequence.
        matrices = [each.matrix for each in sorted(chain(*self.grouping.order), key=lambda each: -len(each.nodes))]
        in_matrices = (node for matrix in matrices for vector in matrix for node in graph.args[vector])
        weights = [node for node in dict.fromkeys(chain(in_matrices, leaves[WEIGHT])) if graph.ops[node] is WEIGHT]
        self.weights: list[Value] = [graph.payload[node] for node in weights]
        self.slot[weights] = self.weight_slots = self._block(len(weights), False)

        self.is_constant, self.number = np.zeros(len(graph), bool), np.zeros(len(graph))
        self.is_constant[leaves[CONSTANT]] = True
        self.number[leaves[CONSTANT]] = [graph.payload[node] for node in leaves[CONSTANT]]
        self.constants: list[tuple[Integers, Any]] = [(np.zeros(0, int), np.zeros(0))]

    def program(self, outputs: dict[str, Integers]) -> Program:
        for body in self.grouping.order:
            for each in body:
                nodes = self._results(each)
                order = nodes.ravel() if each.rounds else np.sort(nodes, axis=None)
                self.slot[order] = self._block(nodes.size, self.graph.varying[each.nodes[0]])
            rounds = max(each.rounds[-1] + 1 if each.rounds else 0 for each in body)
            instructions = [self._instruction(each, rounds) for each in body]
            self.code += [Loop(tuple(instructions))] if rounds else instructions
        results = {name: self._index(nodes, varying=True) for name, nodes in outputs.items()}
        slots, numbers = map(np.concatenate, zip(*self.constants, strict=True))
        return Program(
            tuple(self.code),
            np.repeat(self.types, self.sizes),
            np.repeat(np.arange(len(self.sizes)), self.sizes),
            slots,
            numbers,
            {"row": self.row, "weights": self.weight_slots},
            results,
        )

    def _results(self, each: Group) -> Integers:
        return np.array([self.grouping.columns[node] for node in each.nodes] if each.matrix else each.nodes)

    def _instruction(self, each: Group, rounds: int) -> Simple:
        args, out = self.graph.args, self.slot[self._results(each)]
        bounds = np.searchsorted(each.rounds, np.arange(rounds + 1)) if each.rounds else None
        if each.matrix:
            matrix = self._index(np.array([args[vector] for vector in each.matrix]))
            operands = [self.grouping.operand[node] for node in each.nodes]
            if each.op is TAKE:
                return Lookup(out, matrix.T, self._index(np.array(operands)), None, bounds)
            return Product(out, matrix, self._index(np.array([args[vector] for vector in operands])), None, bounds)

        columns = list(zip(*[args[node] for node in each.nodes], strict=True))
        if each.op not in _COMBINE:
            return assign(out, each.op(*(self._term(np.array(column)) for column in columns)), None, bounds)

        # A reduction is a Map over all of its terms, with a target that repeats.
        lengths = np.array([len(args[vector]) for vector in columns[0]])
        starts = np.append(0, lengths.cumsum())

        def members(vectors: Sequence[int]) -> Any:
            return self._term(np.fromiter(chain.from_iterable(map(args.__getitem__, vectors)), int, starts[-1]))

        value = members(columns[0])
        if each.op is DOT:
            value = value * members(columns[1])
        elif each.op is TAKE:
            places = self._constant_slots(np.arange(starts[-1]) - starts[:-1].repeat(lengths))
            value = rules.where(rules.equal(self._term(np.repeat(columns[1], lengths)), Load(places)), value, 0.0)
        return assign(out.repeat(lengths), value, _COMBINE[each.op], None if bounds is None else starts[bounds])

    def _term(self, nodes: Integers) -> Term:
        if self.is_constant[nodes[0]] and (nodes == nodes[0]).all():
            return float(self.number[nodes[0]])
        return Load(self._index(nodes))

    def _index(self, nodes: Integers, varying: bool = False) -> Integers:
        """The slots of some nodes. If any is varying, the uniform ones are first copied to varying slots."""
        is_constant, is_varying = self.is_constant[nodes], self.is_varying[nodes]
        if is_constant.all() and not varying:
            return self._constant_slots(self.number[nodes])
        if (new := np.unique(nodes[is_constant & (self.slot[nodes] < 0)])).size:
            self.slot[new] = self._constant_slots(self.number[new])
        index: Integers = self.slot[nodes]
        if (varying or is_varying.any()) and not is_varying.all():
            uniform, places = np.unique(index[~is_varying], return_inverse=True)
            copies = self._block(len(uniform), True)
            self.code.append(assign(copies, Load(uniform)))
            index[~is_varying] = copies[places]
        return index

    def _constant_slots(self, numbers: Any) -> Integers:
        slots = self._block(numbers.size, False)
        self.constants.append((slots, numbers.ravel()))
        return slots.reshape(numbers.shape)

    def _block(self, size: int, varying: bool) -> Integers:
        self.sizes.append(size)
        self.types.append(varying)
        self.total += size
        return np.arange(self.total - size, self.total)
