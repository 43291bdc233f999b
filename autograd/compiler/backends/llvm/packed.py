"""The gradient of a matrix that each row uses only a few times, as in a dense layer.

With rows in the lanes, adding up the lanes of each result would take a third of the time. So one operand is first
transposed, and a vector then holds neighbouring results.
"""

import math
from itertools import product as combinations
from typing import Any

from autograd.compiler.backends.llvm.arithmetic import literal, vector
from autograd.compiler.backends.llvm.builder import Integer, Iteration, Register
from autograd.compiler.backends.llvm.kernel import SCRATCH_SIZE
from autograd.compiler.backends.llvm.products import ProductWriter

_MOST_TERMS, _FEWEST_POSITIONS = 128, 8


class PackedWriter(ProductWriter):
    """With neighbouring results in the lanes, where that suits the product."""

    @property
    def can_pack(self) -> bool:
        product, is_regular = self.product, self.left.is_varying and self.right.is_varying and self.out.stride == 1
        is_short = product.a.shape[1] * self.lanes <= _MOST_TERMS and len(product.b) >= _FEWEST_POSITIONS
        return self.adds_rows and is_regular and is_short and product.bounds is None

    @property
    def overlaps(self) -> bool:
        """With few registers, an optimizer's numbers would push the sums out of them."""
        return self.kernel.layout.target.registers > 16

    def write(self, rows: range) -> None:
        """What does not fill a vector is left to the plain writer."""
        width, terms = self.width, self.product.a.shape[1] * self.lanes
        whole = len(rows) // width * width * self.can_pack
        size = math.gcd(8, self.lanes) if self.overlaps else 6 if terms > 32 else 4
        for m, tall in self._tiles(rows.start, rows.start + whole, 2 * width):
            assert (terms + size) * 2 * width <= SCRATCH_SIZE
            self._transpose(m, tall, packed := self.kernel.scratch, 2 * width)
            (self._overlapped_tiles if self.overlaps else self._plain_tiles)(m, tall, packed, size)
        super().write(rows[whole:])

    def _plain_tiles(self, m: Integer, tall: int, packed: Register, size: int) -> None:
        for p, wide in self._tiles(0, len(self.product.b), size):
            cells = list(combinations(range(wide), range(0, tall, self.width)))
            sums = self._add_terms(p, cells, packed, Iteration(0, [literal(0.0, self.width)] * len(cells)), self.lanes)
            self._store([(total, (p, j), (m, i)) for (j, i), total in zip(cells, sums, strict=True)])

    def _overlapped_tiles(self, m: Integer, tall: int, packed: Register, size: int) -> None:
        """Each tile is stored bit by bit during the next, so that an optimizer's divisions overlap the sums."""
        b, width, depth, positions = self.b, self.width, self.product.a.shape[1], len(self.product.b)
        finished = b.offset(packed, depth * self.lanes * 2 * width)
        for p, wide in self._tiles(0, positions, size):
            cells = list(combinations(range(wide), range(0, tall, width)))
            with b.loop(0, size, 1, [literal(0.0, width)] * len(cells)) as part:
                part.carried = self._add_terms(p, cells, packed, part, self.lanes // size)
                with b.loop(0, b.smaller(p, 1)):
                    self._store_row(finished, b.add(p, -size), part.counter, m, tall)
            for (j, i), total in zip(cells, part.carried, strict=True):
                b.store(total, b.offset(finished, j * tall + i))
        with b.loop(0, (positions - 1) % size + 1) as last:
            self._store_row(finished, (positions - 1) // size * size, last.counter, m, tall)

    def _transpose(self, m: Integer, tall: int, packed: Register, stride: int) -> None:
        """Copy `tall` rows of `a` into the columns of `packed`, whose rows are `stride` apart."""
        b, width, depth = self.b, self.width, self.product.a.shape[1]
        with b.loop(0, depth) as k, b.loop(0, self.lanes, width) as lanes, b.loop(0, tall, width) as i:
            first, lane = b.add(m, i.counter), (lanes.counter, 0)
            pointers = [self.left.pointer((first, j), (k.counter, 0), lane=lane) for j in range(width)]
            row = b.offset(packed, b.scale(k.counter, self.lanes * stride), b.scale(lanes.counter, stride))
            for j, column in enumerate(self.math.transposed([b.load(pointer, vector(width)) for pointer in pointers])):
                b.store(column, b.offset(row, i.counter, j * stride))

    def _add_terms(self, p: Integer, cells: Any, packed: Register, part: Iteration, count: int) -> list[Register]:
        b, width = self.b, self.width
        with b.loop(0, self.product.a.shape[1], 1, part.carried) as k:
            with b.loop(0, count, 1, k.carried) as lanes:
                lane = b.add(b.scale(part.counter, count), lanes.counter)
                row = b.offset(packed, b.scale(k.counter, self.lanes * 2 * width), b.scale(lane, 2 * width))
                ys = {i: b.load(b.offset(row, i), vector(width)) for j, i in cells if not j}
                for place, (j, i) in enumerate(cells):
                    if not i:
                        x = b.load(self.right.pointer((p, j), (k.counter, 0), lane=(lane, 0)))
                    lanes.carried[place] = self._add_product(x, ys[i], lanes.carried[place])
            k.carried = lanes.carried
        return k.carried

    def _store_row(self, finished: Register, p: Integer, j: Integer, m: Integer, tall: int) -> None:
        b, starts = self.b, range(0, tall, self.width)
        totals = [b.load(b.offset(finished, b.scale(j, tall), i), vector(self.width)) for i in starts]
        self._store([(total, (b.add(p, j), 0), (m, i)) for i, total in zip(starts, totals, strict=True)])
