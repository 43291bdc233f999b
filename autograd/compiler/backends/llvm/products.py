"""The code of a Product, and of a Lookup.

A product works on a tile of its result at a time, which stays in registers while k runs. BLAS would first copy its
operands into a layout of its own, and at these sizes that takes a third of its time.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import product as combinations
from typing import Any, NamedTuple

import numpy as np

from autograd import rules
from autograd.arrays import Integers
from autograd.compiler.backends.forms import fma
from autograd.compiler.backends.llvm.arithmetic import literal, vector, width_of
from autograd.compiler.backends.llvm.builder import Integer, Register
from autograd.compiler.backends.llvm.kernel import ROUND, Address, Coordinate, Kernel, Layout, Target
from autograd.compiler.backends.llvm.maps import run_statements, store
from autograd.compiler.ir import Lookup, Map, Product, Statement
from autograd.compiler.terms import Load

_WORTH_SHARING = 1 << 20  # multiplications


class _Tile(NamedTuple):
    positions: int
    rows: int  # of the matrix
    vectors: int  # of lanes


def emit_product(kernel: Kernel, instruction: Product) -> None:
    """All of a Product; or in a loop, one round of it."""
    _ProductWriter(kernel, instruction).write()


def halves(layout: Layout, whole: Product) -> list[Product]:
    """A large product as two that write different slots. In a layer's products, each half has the same weights."""
    is_varying = layout.program.is_varying
    if whole.out.size * whole.a.shape[1] * layout.lanes < _WORTH_SHARING or not any(map(is_varying, whole.reads)):
        return []
    if is_varying(whole.out):
        rows = np.array_split(np.arange(len(whole.a)), 2)
        parts = [replace(whole, out=whole.out[:, part], a=whole.a[part]) for part in rows]
    else:
        parts = list(map(partial(_at_positions, whole), np.array_split(np.arange(len(whole.b)), 2), [0, 8]))
    return parts if parts[1].out.size and not np.isin(parts[0].out, parts[1].out).any() else []


def _at_positions(whole: Product, part: Integers, shift: int) -> Product:
    """The sum in its `then` goes `shift` slots further on, so that each half has its own."""
    out, then = whole.out[part], whole.then
    sums = then and then.writes[0]
    then = then and then.reindexed(lambda index: out if index is whole.out else index[part] + shift * (index is sums))
    return replace(whole, out=out, b=whole.b[part], then=then)


class _ProductWriter:
    def __init__(self, kernel: Kernel, instruction: Product) -> None:
        self.kernel, self.b, self.math, self.product = kernel, kernel.b, kernel.math, instruction
        self.out, self.left, self.right = (Address(kernel, x) for x in (instruction.out, instruction.a, instruction.b))
        over_rows = self.left.is_varying or self.right.is_varying
        self.width = kernel.layout.target.width if over_rows else 1
        self.lanes = kernel.layout.lanes if over_rows else 1
        self.adds_rows = over_rows and not self.out.is_varying  # as for the gradient of weights
        then = instruction.then
        self.others = {id(index): Address(kernel, index) for index in ([*then.reads, *then.writes] if then else ())}

    def write(self) -> None:
        b, product, (rows, depth) = self.b, self.product, self.product.a.shape
        base, start, stop = (
            (0, 0, len(product.b)) if product.bounds is None else self.kernel.span(product.bounds, ROUND)
        )
        positions = stop if isinstance(stop, int) else 1
        tile = _best_tile(
            self.kernel.layout.target, positions, rows, depth, self.lanes // self.width,
            self.left.is_varying, self.right.is_varying, self.adds_rows,
        )  # fmt: skip
        # The operand of which a tile reads more stays in the first-level cache, while the other goes past.
        if self.adds_rows:
            for m, tall in self._tiles(0, rows, tile.rows):
                for p, wide in self._tiles(start, stop, tile.positions):
                    self._tile(b.add(base, p), m, 0, _Tile(wide, tall, 1))
            return
        for p, wide in self._tiles(start, stop, tile.positions):
            with b.loop(0, self.lanes, tile.vectors * self.width) as lanes:
                for m, tall in self._tiles(0, rows, tile.rows):
                    self._tile(b.add(base, p), m, lanes.counter, _Tile(wide, tall, tile.vectors))

    def _tiles(self, start: Integer, stop: Integer, size: int) -> Iterator[tuple[Integer, int]]:
        """A loop over the whole tiles along one axis, and then what is left over."""
        rest = stop % size if isinstance(stop, int) else 0
        whole = self.b.add(stop, -rest)
        if whole != start:
            with self.b.loop(start, whole, size) as loop:
                yield loop.counter, size
        if rest:
            yield whole, rest

    def _tile(self, p: Integer, m: Integer, first_lane: Integer, tile: _Tile) -> None:
        b, width = self.b, self.width
        cells = list(combinations(range(tile.rows), range(tile.positions), range(tile.vectors)))
        with b.loop(0, self.product.a.shape[1], 1, [literal(0.0, width)] * len(cells)) as depth:
            with b.loop(0, self.lanes if self.adds_rows else width, width, depth.carried) as lanes:
                lane = b.add(first_lane, lanes.counter)

                @cache
                def operand(address: Address, row: Integer, further: int, v: int) -> Register:
                    pointer = address.pointer((row, further), (depth.counter, 0), lane=(lane, v * width))
                    return self.math.spread(b.load(pointer, vector(width if address.is_varying else 1)), width)

                for place, (i, j, v) in enumerate(cells):
                    x = operand(self.right, p, j, v * self.right.is_varying)
                    y = operand(self.left, m, i, v * self.left.is_varying)
                    lanes.carried[place] = self._add_product(x, y, lanes.carried[place])
            depth.carried = lanes.carried

        sums = dict(zip(cells, depth.carried, strict=True))
        if self.adds_rows:
            for j in range(tile.positions):
                self._store_totals([sums[i, j, 0] for i in range(tile.rows)], (p, j), m)
            return
        for (i, j, v), total in sums.items():
            store(
                self.kernel, total, self.out.pointer((p, j), (m, i), lane=(first_lane, v * width)), self.product.combine
            )

    def _add_product(self, x: Register, y: Register, total: Register) -> Register:
        if self.product.times is rules.mul:
            return self.math.combine(fma, x, y, total)
        return self.math.combine(rules.add, self.math.combine(self.product.times, x, y), total)

    def _store_totals(self, sums: list[Register], p: tuple[Integer, int], m: Integer) -> None:
        """Add up the lanes of each vector. Doing so in pairs leaves the totals side by side in one."""
        math, width, count = self.math, self.width, len(sums)
        sums = sums + [sums[-1]] * (width - count)
        step, low = 1, [lane + (width - 1) * (lane % 2) for lane in range(width)]
        while len(sums) > 1:
            high, pairs = [lane + step for lane in low], zip(sums[::2], sums[1::2], strict=True)
            sums = [math.combine(rules.add, math.shuffle(x, y, low), math.shuffle(x, y, high)) for x, y in pairs]
            step, low = 2, [2 * lane - lane % 2 for lane in range(width)]  # from now on, the lanes move in twos
        totals = sums if count == width and self.out.stride == 1 else math.lanes(sums[0])[:count]
        for i, total in enumerate(totals):
            if self.product.then:
                self._finish(self.product.then, total, p, (m, i))
            else:
                store(self.kernel, total, self.out.pointer(p, (m, i)), self.product.combine)

    def _finish(self, then: Map, total: Register, *at: Coordinate) -> None:
        """Each index of `then` runs along with the result's, or stays put. A sum goes to a vector's worth of slots."""

        def load(term: Load) -> Register:
            if term.index is self.product.out:
                return total
            address = self.others[id(term.index)]
            return self.b.load(address.pointer(*at), total.type if address.stride else "", stable=not address.stride)

        def write(statement: Statement, value: Any) -> None:
            pointer = self.others[id(statement.target)].pointer(*at)
            store(self.kernel, self.math.number(value, width_of(total)), pointer, statement.combine)

        run_statements(self.kernel, then, load, write)


@cache
def _best_tile(
    target: Target, positions: int, rows: int, depth: int, vectors: int, a_varies: bool, b_varies: bool, adds_rows: bool
) -> _Tile:
    """The tile that takes the fewest cycles, on a core that does two loads and two multiplications in each."""

    def pieces(total: int, size: int) -> list[tuple[int, int]]:
        return [(size, total // size)] + [(total % size, 1)] * bool(total % size)

    def cost(tile: _Tile) -> float:
        total = 0.0
        for (wide, across), (tall, down) in combinations(pieces(positions, tile.positions), pieces(rows, tile.rows)):
            cells, loads = wide * tall * tile.vectors, wide * tile.vectors**b_varies + tall * tile.vectors**a_varies
            step = max(cells, 1.2 * loads, 9) / 2 + 0.1 * loads
            total += across * down * vectors / tile.vectors * (depth * step + 5) + 10 * cells  # code has its cost too
        return total

    tallest = [min(rows, target.width)] if adds_rows else range(1, min(rows, 12) + 1)
    splits = [1] if adds_rows else [v for v in range(1, 5) if vectors % v == 0]
    tiles = map(_Tile._make, combinations(range(1, min(positions, 6) + 1), tallest, splits))
    return min((t for t in tiles if t.positions * t.vectors * (t.rows + 1) + 2 <= target.registers), key=cost)


def emit_lookup(kernel: Kernel, instruction: Lookup) -> None:
    """All of a Lookup; or in a loop, one round of it. Each row has its own key, so it goes one number at a time."""
    b, math = kernel.b, kernel.math
    rows, table, key = addresses = [Address(kernel, x) for x in (instruction.rows, instruction.table, instruction.key)]
    bounds, (entries, columns) = instruction.bounds, instruction.table.shape
    base, start, stop = (0, 0, len(instruction.key)) if bounds is None else kernel.span(bounds, ROUND)
    lanes = kernel.layout.lanes if any(address.is_varying for address in addresses) else 1
    with b.loop(start, stop) as positions, b.loop(0, lanes) as row:
        p, lane = (b.add(base, positions.counter), 0), (row.counter, 0)
        number = b.load(key.pointer(p, lane=lane))
        clamped = math.combine(lambda k: rules.where(k > 0, rules.minimum(k, entries - 1), 0.0), number)
        entry = b.cast("fptosi", clamped, "i64"), 0
        with b.loop(0, columns) as column:
            source, target = (x.pointer(at, (column.counter, 0), lane=lane) for x, at in [(table, entry), (rows, p)])
            source, target = (target, source) if instruction.transposed else (source, target)
            store(kernel, b.load(source), target, instruction.combine)
