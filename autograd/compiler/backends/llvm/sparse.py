"""The gradient of a dense layer's weights, leaving out the rows in which a neuron's gradient is zero.

After a ReLU or a dropout, that is half of them or more. Each number that is left needs a load of its own, so the code
counts the zeros as it runs, and skips them only if they are many. The sums are the same either way.
"""

from autograd.compiler.backends.llvm.arithmetic import literal, vector
from autograd.compiler.backends.llvm.builder import Integer, Register, integer
from autograd.compiler.backends.llvm.kernel import SCRATCH_SIZE, Kernel
from autograd.compiler.backends.llvm.packed import PackedWriter
from autograd.compiler.ir import Product

_VECTORS = 8  # of sums, which keep two multipliers busy
_MOST_DENSE = 0.8


def emit_product(kernel: Kernel, instruction: Product) -> None:
    """All of a Product; or in a loop, one round of it. Each writer does the rows that it suits, and leaves the rest."""
    _SparseWriter(kernel, instruction).write(0)


class _SparseWriter(PackedWriter):
    def write(self, first_row: Integer) -> None:
        (rows, depth), tall = self.product.a.shape, _VECTORS * self.width
        fits = self.lanes * tall + len(self.product.b) <= SCRATCH_SIZE
        is_large = depth == 1 and self.lanes >= 16 and rows >= tall
        if self.can_pack and not self.overlaps and fits and is_large:
            first_row = self._write_if_sparse(tall)
        super().write(first_row)

    def _write_if_sparse(self, tall: int) -> Integer:
        """Returns how many rows of the matrix that has done."""
        b, positions, packed = self.b, len(self.product.b), self.kernel.scratch()
        masks = b.cast("bitcast", b.offset(packed, self.lanes * tall), "i64*")
        with b.loop(0, positions, 1, [integer(0)]) as p:
            b.store(mask := self._nonzero_lanes(p.counter), b.offset(masks, p.counter))
            p.carried = [b.binary("add", p.carried[0], self._count(mask))]
        is_sparse = b.binary("icmp slt", p.carried[0], integer(int(_MOST_DENSE * positions * self.lanes)), "i1")
        stop = b.select(is_sparse, integer(len(self.product.a) // tall * tall), integer(0))
        with b.loop(0, stop, tall) as m:
            self._transpose(m.counter, tall, packed, tall)
            with b.loop(0, positions) as p:
                sums = self._add_lanes(p.counter, b.load(b.offset(masks, p.counter)), packed)
                self._store([(total, (p.counter, 0), (m.counter, i * self.width)) for i, total in enumerate(sums)])
        return stop

    def _nonzero_lanes(self, p: Integer) -> Register:
        """A bit for each."""
        b, lanes = self.b, self.lanes
        numbers = b.load(self.right.pointer((p, 0), (0, 0)), vector(lanes))
        truths = b.binary("fcmp une", numbers, literal(0.0, lanes), vector(lanes, "i1"))
        return b.cast("zext", b.cast("bitcast", truths, f"i{lanes}"), "i64")

    def _count(self, mask: Register) -> Register:
        return self.math.call("llvm.ctpop.i64", [mask])

    def _add_lanes(self, p: Integer, mask: Register, packed: Register) -> list[Register]:
        b, width = self.b, self.width
        with b.loop(0, self._count(mask), 1, [mask, *[literal(0.0, width)] * _VECTORS]) as terms:
            left, *sums = terms.carried
            lane = self.math.call("llvm.cttz.i64", [left, Register("i1", "true")])
            x = b.load(self.right.pointer((p, 0), (0, 0), lane=(lane, 0)))
            row = b.offset(packed, b.scale(lane, _VECTORS * width))
            sums = [self._add_product(x, b.load(b.offset(row, i * width), y.type), y) for i, y in enumerate(sums)]
            terms.carried = [b.binary("and", left, b.binary("sub", left, integer(1))), *sums]
        return terms.carried[1:]
