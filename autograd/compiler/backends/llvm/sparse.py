"""The backward pass of a dense layer, leaving out each neuron's gradient in the rows where that is zero.

After a ReLU or a dropout, that is half of them or more. Each term that is left needs a load of its own, so the code
counts the zeros as it runs, and skips them only if they are many. The sums are the same either way.
"""

from collections.abc import Callable
from functools import partial

from autograd.compiler.backends.llvm.arithmetic import literal, vector
from autograd.compiler.backends.llvm.builder import Integer, Register, integer
from autograd.compiler.backends.llvm.kernel import SCRATCH_SIZE
from autograd.compiler.backends.llvm.maps import store
from autograd.compiler.backends.llvm.packed import PackedWriter

_VECTORS = 8  # of sums, which keep two multipliers busy
_BITS = 64  # of a mask
_FEWEST_LANES, _FEWEST_NEURONS = 16, 32  # with fewer, a tile has too few terms to repay its masks
_MOST_DENSE = {"weights": 0.8, "inputs": 0.5}  # the share of terms above which skipping is slower


class SparseWriter(PackedWriter):
    """Without the zeros, where that suits the product."""

    @property
    def tall(self) -> int:
        """The rows of `a` in a tile."""
        return _VECTORS * self.width

    def write(self, rows: range) -> None:
        """What does not fill a tile is left to the other writers."""
        product, tiled = self.product, rows[: len(rows) // self.tall * self.tall]
        (positions, depth), room = product.b.shape, SCRATCH_SIZE - self.lanes * self.tall  # for masks
        words, is_layer = -(-depth // _BITS), positions == 1 and product.bounds is None and not self.left.is_varying
        if not (tiled and product.is_gradient and self.lanes >= _FEWEST_LANES) or self.overlaps:
            return super().write(rows)
        if self.can_pack and depth == 1 and positions <= room:
            is_sparse, write = self._mask_lanes(), self._by_weights
        elif is_layer and self.left.strides[0] == 1 and depth >= _FEWEST_NEURONS and words * self.lanes <= room:
            is_sparse, write = self._mask_neurons(words), partial(self._by_inputs, words)
        else:
            return super().write(rows)
        with self.b.when(is_sparse), self.b.loop(tiled.start, tiled.stop, self.tall) as m:
            write(m.counter)
        with self.b.when(self.b.binary("xor", is_sparse, literal(1, 1, "i1"))):
            super().write(tiled)
        return super().write(rows[len(tiled) :])

    # The gradient of the weights

    def _mask_lanes(self) -> Register:
        """Give each neuron a mask of the rows of the batch. Returns whether those are sparse."""
        b, lanes, positions, (_, masks) = self.b, self.lanes, len(self.product.b), self._scratch()
        with b.loop(0, positions) as p:
            truths = self._are_nonzero(self.right.pointer((p.counter, 0), (0, 0)), lanes)
            b.store(b.cast("zext", b.cast("bitcast", truths, f"i{lanes}"), "i64"), b.offset(masks, p.counter))
        return self._are_sparse(positions, _MOST_DENSE["weights"])

    def _by_weights(self, m: Integer) -> None:
        b, width, (packed, masks) = self.b, self.width, self._scratch()
        self._transpose(m, self.tall, packed, self.tall)
        with b.loop(0, len(self.product.b)) as p:
            sums = self._add_terms_in(
                b.load(b.offset(masks, p.counter)),
                lambda lane: self.right.pointer((p.counter, 0), (0, 0), lane=(lane, 0)),
                lambda lane: b.offset(packed, b.scale(lane, self.tall)),
                [literal(0.0, width)] * _VECTORS,
            )
            self._store([(total, (p.counter, 0), (m, i * width)) for i, total in enumerate(sums)])

    # The gradient of the inputs

    def _mask_neurons(self, words: int) -> Register:
        """Give each row of the batch some masks of the neurons. Returns whether those are sparse."""
        b, width, (_, masks) = self.b, self.width, self._scratch()
        with b.loop(0, words) as word, b.loop(0, self.lanes, width) as lane:
            first = b.scale(word.counter, _BITS)
            stop = b.smaller(b.add(first, _BITS), self.product.a.shape[1])
            with b.loop(first, stop, 1, [literal(0, width, "i64"), literal(1, width, "i64")]) as k:
                truths = self._are_nonzero(self.right.pointer((0, 0), (k.counter, 0), lane=(lane.counter, 0)), width)
                mask, bit = k.carried
                found = b.binary("and", bit, b.cast("sext", truths, bit.type))
                k.carried = [b.binary("or", mask, found), b.binary("add", bit, bit)]
            b.store(k.carried[0], b.offset(masks, b.scale(word.counter, self.lanes), lane.counter))
        return self._are_sparse(words * self.lanes, _MOST_DENSE["inputs"])

    def _by_inputs(self, words: int, m: Integer) -> None:
        """The results for each row of the batch come side by side, and are then transposed."""
        b, width, lanes, (results, masks) = self.b, self.width, self.lanes, self._scratch()
        with b.loop(0, lanes) as lane:
            with b.loop(0, words, 1, [literal(0.0, width)] * _VECTORS) as word:
                first = b.scale(word.counter, _BITS)
                word.carried = self._add_terms_in(
                    b.load(b.offset(masks, b.scale(word.counter, lanes), lane.counter)),
                    lambda k: self.right.pointer((0, 0), (b.add(first, k), 0), lane=(lane.counter, 0)),
                    lambda k: self.left.pointer((m, 0), (b.add(first, k), 0)),
                    word.carried,
                )
            for i, total in enumerate(word.carried):
                b.store(total, b.offset(results, b.scale(lane.counter, self.tall), i * width))
        with b.loop(0, self.tall, width) as rows, b.loop(0, lanes, width) as lane:
            corner = b.offset(results, b.scale(lane.counter, self.tall), rows.counter)
            square = [b.load(b.offset(corner, j * self.tall), vector(width)) for j in range(width)]
            for j, total in enumerate(self.math.transposed(square)):
                pointer = self.out.pointer((0, 0), (b.add(m, rows.counter), j), lane=(lane.counter, 0))
                store(self.kernel, total, pointer, self.product.combine)

    # Both

    def _scratch(self) -> tuple[Register, Register]:
        """Room for `tall` numbers for each lane, and then for masks."""
        numbers = self.kernel.scratch
        return numbers, self.b.cast("bitcast", self.b.offset(numbers, self.lanes * self.tall), "i64*")

    def _are_nonzero(self, pointer: Register, count: int) -> Register:
        numbers = self.b.load(pointer, vector(count))
        return self.b.binary("fcmp une", numbers, literal(0.0, count), vector(count, "i1"))

    def _are_sparse(self, masks: int, most_dense: float) -> Register:
        b, (_, first) = self.b, self._scratch()
        with b.loop(0, masks, 1, [integer(0)]) as each:
            each.carried = [b.binary("add", each.carried[0], self._count(b.load(b.offset(first, each.counter))))]
        return b.binary("icmp slt", each.carried[0], integer(int(most_dense * self.product.b.size * self.lanes)), "i1")

    def _count(self, mask: Register) -> Register:
        return self.math.call("llvm.ctpop.i64", [mask])

    def _add_terms_in(
        self, mask: Register, factor: Callable[[Register], Register], row: Callable[[Register], Register],
        sums: list[Register],
    ) -> list[Register]:  # fmt: skip
        """For each bit of the mask, add the number at `factor(bit)` times the vectors at `row(bit)`."""
        b = self.b
        with b.loop(0, self._count(mask), 1, [mask, *sums]) as terms:
            left, *sums = terms.carried
            bit = self.math.call("llvm.cttz.i64", [left, Register("i1", "true")])
            x, ys = b.load(factor(bit)), [b.offset(row(bit), i * self.width) for i in range(_VECTORS)]
            sums = [self._add_product(x, b.load(y, total.type), total) for y, total in zip(ys, sums, strict=True)]
            terms.carried = [b.binary("and", left, b.binary("sub", left, integer(1))), *sums]
        return terms.carried[1:]
