"""Moving numbers between the caller's arrays, which have a row for each sample, and the lanes of some slots."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from autograd.compiler.backends.llvm.arithmetic import literal, vector
from autograd.compiler.backends.llvm.builder import Integer, Register, integer
from autograd.compiler.backends.llvm.kernel import Address, Kernel
from autograd.compiler.ir.program import LINE
from autograd.interop.dtypes import Integers

ROWS, RESULTS, ORDER = Register("double*", "%rows"), Register("double*", "%results"), Register("i64*", "%order")
COUNT, TOTAL = Register("i64", "%count"), Register("i64", "%total")  # the rows of this call, and of the whole batch


class Ports(NamedTuple):
    """The varying slots that the driver fills from each row, gives 1 / rows, and copies out for each row."""

    row: Integers = np.zeros(0, int)
    share: Integers = np.zeros(0, int)
    results: Integers = np.zeros(0, int)


def feed(kernel: Kernel, ports: Ports, first: Integer, spans: Iterable[range]) -> None:
    """Some spans of columns of the rows `rows[order[first:]]`. Spare lanes repeat the last row, with no share."""
    b, width = kernel.b, kernel.layout.target.width
    tall = math.gcd(LINE, kernel.layout.lanes)  # rows at a time: enough to fill each cache line that is written
    with b.loop(0, kernel.layout.lanes, tall) as lanes:
        starts, shares = [], []
        share = b.binary("fdiv", literal(1.0), b.cast("sitofp", TOTAL, "double"))
        for i in range(tall):
            place = integer(b.add(b.add(first, lanes.counter), i))
            is_real = b.binary("icmp slt", place, COUNT, "i1")
            row = b.load(b.offset(ORDER, b.select(is_real, place, integer(b.add(COUNT, -1)))))
            starts.append(b.offset(ROWS, b.scale(row, len(ports.row))))
            shares += [b.select(is_real, share, literal(0.0))] * len(ports.share)
        if shares:
            b.store(kernel.math.joined(shares), Address(kernel, ports.share).pointer((0, 0), lane=(lanes.counter, 0)))
        for span in spans:
            whole = span.stop - len(span) % width
            for columns in filter(None, [range(span.start, whole, width), range(whole, span.stop)]):
                _transpose(kernel, starts, columns, Address(kernel, ports.row), lanes.counter)


def _transpose(kernel: Kernel, starts: list[Register], columns: range, slots: Address, lane: Integer) -> None:
    b, width = kernel.b, kernel.layout.target.width
    with b.loop(columns.start, columns.stop, columns.step) as column:
        for top in range(0, len(starts), width):
            rows = [b.load(b.offset(x, column.counter), vector(columns.step)) for x in starts[top : top + width]]
            by_column = kernel.math.transposed(rows) if columns.step > 1 else [kernel.math.joined(rows)]
            for i, numbers in enumerate(by_column):
                b.store(numbers, slots.pointer((column.counter, i), lane=(lane, top)))


def collect(kernel: Kernel, slots: Integers, first: Integer) -> None:
    """Copy out the results of the block of rows that begins at `first`."""
    b = kernel.b
    with b.loop(0, b.smaller(b.binary("sub", COUNT, integer(first)), kernel.layout.lanes)) as rows:
        copy_out(kernel, slots, b.add(first, rows.counter), rows.counter)


def copy_out(kernel: Kernel, slots: Integers, row: Integer, lane: Integer = 0) -> None:
    """Fill one row of the results."""
    b, address = kernel.b, Address(kernel, slots)
    start = b.offset(RESULTS, b.scale(row, len(slots)))
    with b.loop(0, len(slots)) as each:
        b.store(b.load(address.pointer((each.counter, 0), lane=(lane, 0))), b.offset(start, each.counter))
