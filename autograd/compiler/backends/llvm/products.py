"""The code of a Product.

A product works on a tile of its result at a time, which stays in registers while k runs. BLAS would first copy its
operands into a layout of its own, and at these sizes that takes a third of its time.
"""

from collections.abc import Iterator
from functools import cache
from itertools import product as combinations
from typing import Any

from autograd import rules
from autograd.compiler.backends.decompositions import fma
from autograd.compiler.backends.llvm.arithmetic import literal, vector, width_of
from autograd.compiler.backends.llvm.builder import Integer, Register
from autograd.compiler.backends.llvm.kernel import ROUND, Address, Coordinate, Kernel
from autograd.compiler.backends.llvm.maps import run_statements, store
from autograd.compiler.backends.llvm.tiles import Tile, best_tile
from autograd.compiler.ir.program import Product, Statement
from autograd.compiler.ir.terms import Load


class ProductWriter:
    """With rows of the batch in the lanes."""

    def __init__(self, kernel: Kernel, instruction: Product) -> None:
        self.kernel, self.b, self.math, self.product = kernel, kernel.b, kernel.math, instruction
        self.out, self.left, self.right = (Address(kernel, x) for x in (instruction.out, instruction.a, instruction.b))
        over_rows = self.left.is_varying or self.right.is_varying
        self.width = kernel.layout.target.width if over_rows else 1
        self.lanes = kernel.layout.lanes if over_rows else 1
        self.adds_rows = over_rows and not self.out.is_varying  # as for the gradient of weights
        then = instruction.then
        self.others = {id(index): Address(kernel, index) for index in ([*then.reads, *then.writes] if then else ())}

    def write(self, rows: range) -> None:
        """The results for some rows of `a`."""
        if not rows:
            return
        b, product, depth = self.b, self.product, self.product.a.shape[1]
        base, start, stop = (
            (0, 0, len(product.b)) if product.bounds is None else self.kernel.span(product.bounds, ROUND)
        )
        positions = stop if isinstance(stop, int) else 1
        tile = best_tile(
            self.kernel.layout.target, positions, len(rows), depth, self.lanes // self.width,
            self.left.is_varying, self.right.is_varying, self.adds_rows,
        )  # fmt: skip
        # A tile's rows of `a` stay in the first-level cache, while `b` goes past.
        if self.adds_rows:
            for m, tall in self._tiles(rows.start, rows.stop, tile.rows):
                for p, wide in self._tiles(start, stop, tile.positions):
                    self._tile(b.add(base, p), m, 0, Tile(wide, tall, 1))
            return
        for p, wide in self._tiles(start, stop, tile.positions):
            for m, tall in self._tiles(rows.start, rows.stop, tile.rows):
                with b.loop(0, self.lanes, tile.vectors * self.width) as lanes:
                    self._tile(b.add(base, p), m, lanes.counter, Tile(wide, tall, tile.vectors))

    def _tiles(self, start: Integer, stop: Integer, size: int) -> Iterator[tuple[Integer, int]]:
        """A loop over the whole tiles along one axis, and then what is left over."""
        rest = (stop - start) % size if isinstance(stop, int) and isinstance(start, int) else 0
        whole = self.b.add(stop, -rest)
        if whole != start:
            with self.b.loop(start, whole, size) as loop:
                yield loop.counter, size
        if rest:
            yield whole, rest

    def _tile(self, p: Integer, m: Integer, first_lane: Integer, tile: Tile) -> None:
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
            totals = [self._totals([sums[i, j, 0] for i in range(tile.rows)]) for j in range(tile.positions)]
            self._store([(x, (p, j), (m, i)) for j, parts in enumerate(totals) for i, x in enumerate(parts)])
            return
        for (i, j, v), total in sums.items():
            store(
                self.kernel, total, self.out.pointer((p, j), (m, i), lane=(first_lane, v * width)), self.product.combine
            )

    def _add_product(self, x: Register, y: Register, total: Register) -> Register:
        if self.product.times is rules.mul:
            return self.math.combine(fma, x, y, total)
        return self.math.combine(rules.add, self.math.combine(self.product.times, x, y), total)

    def _totals(self, sums: list[Register]) -> list[Register]:
        """Add up the lanes of each vector. Doing so in pairs leaves the totals side by side in one."""
        math, width, count = self.math, self.width, len(sums)
        sums = sums + [sums[-1]] * (width - count)
        step, low = 1, [lane + (width - 1) * (lane % 2) for lane in range(width)]
        while len(sums) > 1:
            high, pairs = [lane + step for lane in low], zip(sums[::2], sums[1::2], strict=True)
            sums = [math.combine(rules.add, math.shuffle(x, y, low), math.shuffle(x, y, high)) for x, y in pairs]
            step, low = 2, [2 * lane - lane % 2 for lane in range(width)]  # from now on, the lanes move in twos
        if self.out.stride != 1:
            return math.lanes(sums[0])[:count]
        return sums if count == width else [math.shuffle(sums[0], sums[0], list(range(count)))]

    def _store(self, results: list[tuple[Register, Coordinate, Coordinate]]) -> None:
        """Each index of `then` runs along with the result's, or stays put. A sum goes to a vector's worth of slots."""
        sums: dict[tuple[Statement, Register], Register] = {}

        def load(term: Load) -> Register:
            if term.index is self.product.out:
                return total
            address = self.others[id(term.index)]
            return self.b.load(address.pointer(*at), total.type if address.stride else "", stable=not address.stride)

        def write(statement: Statement, value: Any) -> None:
            number, address = self.math.number(value, width_of(total)), self.others[id(statement.target)]
            if address.stride:
                store(self.kernel, number, address.pointer(*at), statement.combine)
            else:
                key = statement, address.pointer(*at)
                sums[key] = self.math.combine(statement.combine, sums[key], number) if key in sums else number

        for total, *at in results:
            if self.product.then:
                run_statements(self.kernel, self.product.then, load, write)
            else:
                store(self.kernel, total, self.out.pointer(*at), self.product.combine)
        for (statement, pointer), number in sums.items():
            store(self.kernel, number, pointer, statement.combine)
