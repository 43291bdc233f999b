"""The backward pass of a dense layer, leaving out each neuron's gradient in the rows where that is zero.

After a ReLU or a dropout, that is half of them or more. Each term that is left needs a load of its own, so the code
counts the zeros as it runs, and skips them only if they are many. The sums are the same either way.
"""

from collections.abc import Callable

from autograd.compiler.backends.llvm.arithmetic import literal, vector
from autograd.compiler.backends.llvm.builder import Integer, Register, integer
from autograd.compiler.backends.llvm.kernel import SCRATCH_SIZE, Kernel
from autograd.compiler.backends.llvm.maps import store
from autograd.compiler.backends.llvm.packed import PackedWriter
from autograd.compiler.ir import Product

_VECTORS = 8  # of sums, which keep two multipliers busy
_BITS = 64  # of a mask
_MOST_DENSE = {"weights": 0.8, "inputs": 0.5}  # the share of terms above which skipping is slower


def emit_product(kernel: Kernel, instruction: Product) -> None:
    """All of a Product; or in a loop, one round of it. Each writer does the rows that it suits, and leaves the rest."""
    _SparseWriter(kernel, instruction).write(0)


class _SparseWriter(PackedWriter):
    def write(self, first_row: Integer) -> None:
        product, (rows, depth) = self.product, self.product.a.shape
        self.tall = _VECTORS * self.width
        if product.is_gradient and not self.overlaps and self.lanes >= 16 and rows >= self.tall:
            room = SCRATCH_SIZE - self.lanes * self.tall  # for masks
            if self.can_pack and depth == 1 and len(product.b) <= room:
                first_row = self._by_weights()
            is_dense_layer = len(product.b) == 1 and product.bounds is None and not self.left.is_varying
            if is_dense_layer and self.left.strides[0] == 1 and depth >= 32 and self.lanes * -(-depth // _BITS) <= room:
                first_row = self._by_inputs()
        super().write(first_row)

    def _by_weights(self) -> Integer:
        """Each neuron has a mask of rows of the batch. Returns how many rows of `a` that has done."""
        b, width, lanes, positions = self.b, self.width, self.lanes, len(self.product.b)
        packed, masks = self._scratch()
        with b.loop(0, positions) as p:
            truths = self._are_nonzero(self.right.pointer((p.counter, 0), (0, 0)), lanes)
            b.store(b.cast("zext", b.cast("bitcast", truths, f"i{lanes}"), "i64"), b.offset(masks, p.counter))
        with b.loop(0, stop := self._stop(masks, positions, "weights"), self.tall) as m:
            self._transpose(m.counter, self.tall, packed, self.tall)
            with b.loop(0, positions) as p:
                sums = self._add_terms_in(
                    b.load(b.offset(masks, p.counter)),
                    lambda lane: self.right.pointer((p.counter, 0), (0, 0), lane=(lane, 0)),
                    lambda lane: b.offset(packed, b.scale(lane, self.tall)),
                    [literal(0.0, width)] * _VECTORS,
                )
                self._store([(total, (p.counter, 0), (m.counter, i * width)) for i, total in enumerate(sums)])
        return stop

    def _by_inputs(self) -> Integer:
        """Each row of the batch has masks of neurons. Its results come side by side, and are then transposed."""
        b, width, lanes, words = self.b, self.width, self.lanes, -(-self.product.a.shape[1] // _BITS)
        results, masks = self._scratch()
        with b.loop(0, words) as word, b.loop(0, lanes, width) as lane:
            found = self._neurons(b.scale(word.counter, _BITS), lane.counter)
            b.store(found, b.offset(masks, b.scale(word.counter, lanes), lane.counter))
        with b.loop(0, stop := self._stop(masks, words * lanes, "inputs"), self.tall) as m:
            with b.loop(0, lanes) as lane:
                with b.loop(0, words, 1, [literal(0.0, width)] * _VECTORS) as word:
                    first = b.scale(word.counter, _BITS)
                    word.carried = self._add_terms_in(
                        b.load(b.offset(masks, b.scale(word.counter, lanes), lane.counter)),
                        lambda k: self.right.pointer((0, 0), (b.add(first, k), 0), lane=(lane.counter, 0)),
                        lambda k: self.left.pointer((m.counter, 0), (b.add(first, k), 0)),
                        word.carried,
                    )
                for i, total in enumerate(word.carried):
                    b.store(total, b.offset(results, b.scale(lane.counter, self.tall), i * width))
            with b.loop(0, self.tall, width) as rows, b.loop(0, lanes, width) as lane:
                corner = b.offset(results, b.scale(lane.counter, self.tall), rows.counter)
                square = [b.load(b.offset(corner, j * self.tall), vector(width)) for j in range(width)]
                for j, total in enumerate(self.math.transposed(square)):
                    pointer = self.out.pointer((0, 0), (b.add(m.counter, rows.counter), j), lane=(lane.counter, 0))
                    store(self.kernel, total, pointer, self.product.combine)
        return stop

    def _scratch(self) -> tuple[Register, Register]:
        """Room for `tall` numbers for each lane, and then for masks."""
        numbers = self.kernel.scratch()
        return numbers, self.b.cast("bitcast", self.b.offset(numbers, self.lanes * self.tall), "i64*")

    def _are_nonzero(self, pointer: Register, count: int) -> Register:
        numbers = self.b.load(pointer, vector(count))
        return self.b.binary("fcmp une", numbers, literal(0.0, count), vector(count, "i1"))

    def _neurons(self, first: Integer, lane: Integer) -> Register:
        """For each lane of one vector, a mask of the next neurons. The last goes in first, and is shifted up."""
        b, count = self.b, self.b.smaller(self.b.binary("sub", integer(self.product.a.shape[1]), integer(first)), _BITS)
        with b.loop(0, count, 1, [literal(0, self.width, "i64")]) as each:
            k = b.add(b.add(first, count), b.binary("xor", integer(each.counter), integer(-1)))
            truths, (mask,) = (
                self._are_nonzero(self.right.pointer((0, 0), (k, 0), lane=(lane, 0)), self.width),
                each.carried,
            )
            each.carried = [b.binary("sub", b.binary("add", mask, mask), b.cast("sext", truths, mask.type))]
        return each.carried[0]

    def _stop(self, masks: Register, count: int, kind: str) -> Register:
        """The rows of `a` that fill whole tiles; or 0, if the masks are too full."""
        b, most = self.b, int(_MOST_DENSE[kind] * self.product.b.size * self.lanes)
        with b.loop(0, count, 1, [integer(0)]) as each:
            each.carried = [b.binary("add", each.carried[0], self._count(b.load(b.offset(masks, each.counter))))]
        is_sparse = b.binary("icmp slt", each.carried[0], integer(most), "i1")
        return b.select(is_sparse, integer(len(self.product.a) // self.tall * self.tall), integer(0))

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
