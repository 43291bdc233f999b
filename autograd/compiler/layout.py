"""From a graph to a tape: give each node a slot, and merge neighbours into long instructions.

Nodes are sorted by level and then by op, so the 64 ReLUs of a layer get consecutive slots, read consecutive
slots, and become one instruction. The work is done on whole arrays, because a graph may have a million nodes.
"""

from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autograd.arrays import Integers
from autograd.compiler.products import BY_ARGUMENT, BY_LIVE, NEURON, VARYING, Plan, Product
from autograd.compiler.tape import (
    COLUMNS,
    COPY,
    COUNT,
    FIRST_LEAF,
    KIND,
    LARGE_PRODUCT,
    LOOKUP,
    OUT,
    PRODUCT,
    SPREAD,
    WANTS,
    A,
    B,
    Code,
    D,
    Tape,
    is_pooled,
)
from autograd.compiler.trace import CONSTANT, INPUT, LIVE, NOISE, Graph
from autograd.op import Op
from autograd.reductions import DOT, TAKE
from autograd.rules import flat

U, V = 0, 1  # the two banks
_BLAS_WINS_ABOVE = 30_000  # weights


def lay_out(graph: Graph) -> Tape:
    """The tape of a graph, which is used up in the making."""
    return _Layout(Plan(graph)).tape()


class _Layout:
    def __init__(self, plan: Plan) -> None:
        graph = self.graph = plan.graph
        self.products = plan.products
        self.kinds: list[Any] = list(
            dict.fromkeys([SPREAD, PRODUCT, LARGE_PRODUCT, COPY, LOOKUP, *dict.fromkeys(graph.ops)])
        )
        self.kind = _array(map({kind: i for i, kind in enumerate(self.kinds)}.get, graph.ops))
        self.depends, self.level = _array(plan.depends), _array(plan.level)
        self.bank = self.depends & VARYING
        self.leaf = self._is(INPUT, NOISE, LIVE, CONSTANT)
        self.computed = ~self.leaf & (_array(plan.uses) > 0)

        # Every node's operands, end to end; and three more, so that any node can be read as if it had three.
        self.arity = _array(map(len, graph.args))
        self.first = np.cumsum(self.arity) - self.arity
        self.operands = _array(chain(chain.from_iterable(graph.args), [0, 0, 0]))
        self.owner = np.repeat(np.arange(len(self.arity)), self.arity)

        self.slot = np.full((2, len(self.kind)), -1)  # of each node in each bank
        self.size = [FIRST_LEAF, 0]
        self.code: tuple[list[Integers], list[Integers]] = ([], [])
        self.copies: dict[tuple[int, bytes], int] = {}

    def tape(self) -> Tape:
        graph = self.graph
        self._find_lookups()
        self._place_leaves()
        u_leaves = self.size[U]
        for bank in (U, V):
            self._place_computed(bank)
        pool = self.slot[self.bank[self.owner] & ~self.from_table, self.operands[:-3]]
        for bank in (U, V):
            self._emit(bank)
        for product in self.products:
            self._emit_product(product)
        setup, body = self._ordered(U), self._ordered(V)
        constants = {node: float(key) for key, node in graph.constants.items() if self.slot[U, node] >= 0}
        return Tape(
            kinds=self.kinds,
            setup=setup,
            body=body,
            pool=pool.astype(np.int32),
            u_leaves=u_leaves,
            u_size=self.size[U],
            v_size=self.size[V],
            width=graph.width,
            noise=list(graph.noise.values()),
            live=list(graph.live.values()),
            live_slots=self.slot[U, _array(graph.live)],
            constants=np.array(list(constants.values())),
            constant_slots=self.slot[U, _array(constants)],
            outputs=self.slot[V, _array(graph.outputs)],
            shape=graph.shape,
            work=10 * self.size[V] + len(pool) + sum(len(p.weights) for p in self.products) // 4,
        )

    def _is(self, *kinds: object) -> NDArray[np.bool_]:
        return np.isin(self.kind, [i for i, kind in enumerate(self.kinds) if kind in kinds])

    def _find_lookups(self) -> None:
        """A `take` from a uniform table reads it where it is, for it may be far too long to spread."""
        self.from_table = np.zeros(len(self.owner), np.int64)
        for node in np.flatnonzero(self._is(TAKE) & (self.bank == V)):
            table = slice(self.first[node], self.first[node] + self.arity[node] - 1)
            if not self.bank[self.operands[table]].any():
                self.kind[node], self.from_table[table] = self.kinds.index(LOOKUP), 1

    def _place(self, bank: int, nodes: Integers) -> None:
        self.slot[bank, nodes] = self.size[bank] + np.arange(len(nodes))
        self.size[bank] += len(nodes)

    def _place_leaves(self) -> None:
        """Each matrix first, whole and in order; then the other leaves; then those to be spread over lanes."""
        matrices = _array(chain.from_iterable(p.weights + p.biases for p in self.products))
        in_use = self.computed[self.owner]
        outputs = _array(self.graph.outputs)
        inputs = _array(chain.from_iterable(p.inputs for p in self.products))
        uniform = np.concatenate([matrices, _array(self.graph.live), self.operands[:-3][in_use], outputs, inputs])
        self._place(U, _distinct(uniform[self.leaf[uniform] & (self.bank[uniform] == U)]))
        self._place(V, np.flatnonzero(self.leaf & (self.bank == V)))

        in_lanes = self.operands[:-3][in_use & (self.bank[self.owner] == V) & (self.from_table == 0)]
        needed = np.concatenate([in_lanes, outputs, inputs])
        self.spread = np.unique(needed[self.bank[needed] == U])

    def _place_computed(self, bank: int) -> None:
        group, rank = np.zeros_like(self.kind), np.arange(len(self.kind))
        if bank == V:
            self.spread = self.spread[np.argsort(self.slot[U, self.spread])]
            self._place(V, self.spread)
            for number, product in enumerate(self.products):
                group[product.nodes], rank[product.nodes] = number, np.arange(len(product.nodes))
                self.level[product.nodes] = self.level[product.nodes].min()
        nodes = np.flatnonzero(self.computed & (self.bank == bank))
        self._place(bank, nodes[np.lexsort((rank[nodes], group[nodes], self.kind[nodes], self.level[nodes]))])

    def _emit(self, bank: int) -> None:
        """The instructions of a bank, except the products."""
        nodes = np.flatnonzero(self.computed & (self.bank == bank) & ~self._is(NEURON))
        nodes = nodes[np.argsort(self.slot[bank, nodes])]
        pooled = self._is(*filter(is_pooled, self.kinds))[nodes]
        self.code[bank].extend([self._pooled(bank, nodes[pooled]), self._elementwise(bank, nodes[~pooled])])
        if bank == V:
            spread = self.spread
            self.code[V].append(self._moves(SPREAD, spread, self.slot[U, spread], self.slot[V, spread], after=-1))

    def _pooled(self, bank: int, nodes: Integers) -> Integers:
        """One instruction for each node. For WANTS it has two operands: a dot's halves, or a table and an index."""
        rows = self._rows(self.kind[nodes], self.slot[bank, nodes], self.slot[bank, nodes])
        start, end = self.first[nodes], self.first[nodes] + self.arity[nodes]
        rows[:, COUNT], rows[:, A], rows[:, B] = self.arity[nodes], start, self._is(LOOKUP)[nodes]
        middle = np.where(self._is(DOT)[nodes], (start + end) // 2, end - 1)
        for by in BY_ARGUMENT, BY_LIVE:
            so_far = np.concatenate([[0], np.cumsum(self.depends[self.operands] & by)])
            for position, (low, high) in enumerate([(start, middle), (middle, end)]):
                rows[:, WANTS] |= _wants((so_far[high] > so_far[low]) * (self.depends[nodes] & by), position)
        return rows

    def _elementwise(self, bank: int, nodes: Integers) -> Integers:
        rows = self._rows(self.kind[nodes], self.slot[bank, nodes], self.slot[bank, nodes])
        for position in range(3):
            sloped = np.array([_has_slope(kind, position) for kind in self.kinds])[self.kind[nodes]]
            arg = self.operands[self.first[nodes] + position]
            rows[:, A + position] = np.where(position < self.arity[nodes], self.slot[bank, arg], rows[:, OUT])
            rows[:, WANTS] |= _wants(self.depends[arg] * sloped, position)
        return _merged(rows, self.level[nodes])

    def _emit_product(self, product: Product) -> None:
        out = int(self.slot[V, product.nodes[0]])
        kind = LARGE_PRODUCT if len(product.weights) > _BLAS_WINS_ABOVE else PRODUCT
        row = self._rows(self.kinds.index(kind), np.array([out]), out)
        row[0, COUNT], row[0, D], row[0, A : A + 3] = len(product.nodes), len(product.inputs), 0
        for position, (bank, nodes) in enumerate([(V, product.inputs), (U, product.weights), (U, product.biases)]):
            if nodes:
                operands = _array(nodes)
                row[0, A + position] = self._gather(bank, operands)
                row[0, WANTS] |= _wants(np.bitwise_or.reduce(self.depends[operands]), position)
        self.code[V].append(row)

    def _gather(self, bank: int, nodes: Integers) -> int:
        """The first of consecutive slots that hold `nodes`, which are copied there if need be."""
        slots = self.slot[bank, nodes]
        if (np.diff(slots) == 1).all():
            return int(slots[0])
        key = (bank, slots.tobytes())
        if key not in self.copies:
            self.copies[key] = self.size[bank]
            targets = self.size[bank] + np.arange(len(nodes))
            # As soon as the last of them exists, and so ahead of every product that reads the copy.
            self.code[bank].append(self._moves(COPY, nodes, slots, targets, slots.max()))
            self.size[bank] += len(nodes)
        return self.copies[key]

    def _moves(self, kind: object, nodes: Integers, sources: Integers, targets: Integers, after: int) -> Integers:
        rows = self._rows(self.kinds.index(kind), targets, after)
        rows[:, A], rows[:, WANTS] = sources, _wants(self.depends[nodes], 0)
        return _merged(rows, np.zeros_like(nodes))

    def _rows(self, kind: Any, out: Integers, time: Any) -> Integers:
        """Instructions that fill one slot each, with one more column that says when they are due."""
        rows = np.zeros((len(out), COLUMNS + 1), np.int64)
        rows[:, KIND], rows[:, COUNT], rows[:, OUT:D], rows[:, COLUMNS] = kind, 1, out[:, None], time
        return rows

    def _ordered(self, bank: int) -> Code:
        rows = np.concatenate(self.code[bank])
        assert rows[:, :COLUMNS].min(initial=0) >= 0, "an operand has no slot"  # the kernel would not notice
        is_copy = rows[:, KIND] == self.kinds.index(COPY)
        return rows[np.lexsort((is_copy, rows[:, COLUMNS])), :COLUMNS].astype(np.int32)


def _array(numbers: Any) -> Integers:
    return np.fromiter(numbers, np.int64)


def _distinct(nodes: Integers) -> Integers:
    return nodes[np.sort(np.unique(nodes, return_index=True)[1])]


def _has_slope(kind: object, position: int) -> bool:
    return isinstance(kind, Op) and position < len(kind.partials) and kind.partials[position] is not flat


def _wants(depends: Any, position: int) -> Any:
    return ((depends & BY_ARGUMENT > 0) * 1 | (depends & BY_LIVE > 0) * 8) << position


def _merged(rows: Integers, level: Integers) -> Integers:
    """Join each run of instructions that do the same thing to consecutive slots."""
    if not len(rows):
        return rows
    alike = (np.diff(rows[:, KIND]) == 0) & (np.diff(level) == 0) & (np.diff(rows[:, OUT:D], axis=0) == 1).all(axis=1)
    starts = np.flatnonzero(np.concatenate([[True], ~alike]))
    runs: Integers = rows[starts]
    runs[:, COUNT] = np.diff(starts, append=len(rows))
    runs[:, WANTS] = np.bitwise_or.reduceat(rows[:, WANTS], starts)
    return runs
