"""What each kind of instruction does, forward and backward.

These are templates: `jit` fills in the names in capitals below from an op's row in the calculus table. All take
the same arguments: the instruction, the pool, the bank that it works on, the `u` bank, the distance from any
number to its gradient, and the number of lanes in a slot.
"""

from typing import Any

from autograd.compiler.native.intrinsics import Address, gemm, read, shift, slots
from autograd.compiler.native.matmul import add_product, add_product_transposed
from autograd.compiler.tape import CAREFUL, COUNT, FAULT_INDEX, FAULT_LANE, FAULT_SIZE, OUT, WANTS, A, B, C, D
from autograd.rules import times

VALUE: Any = None
PARTIAL: Any = None
INPUTS: Any = None  # a tuple with one item for each input of the op
FIRST: Any = None  # `pass_back` for each input in turn
SECOND: Any = None
THIRD: Any = None
SINGLE: Any = None  # whether there is only one number to compute, which spares a vector loop its slow start
BLAS: Any = None  # whether a product is large enough for it

_PLAIN, _TRANSPOSED = ord("N"), ord("T")


def forward(ins: Address, pool: Address, v: Address, u: Address, gap: int, lanes: int) -> None:
    lanes, count = (1, 1) if SINGLE else (lanes, ins[COUNT] * lanes)
    inputs, out = slots(v, shift(ins, A), lanes, INPUTS), shift(v, ins[OUT] * lanes)
    for i in range(count):
        out[i] = VALUE(*read(inputs, i))


def backward(ins: Address, pool: Address, v: Address, u: Address, gap: int, lanes: int) -> None:
    lanes, count = (1, 1) if SINGLE else (lanes, ins[COUNT] * lanes)
    inputs, out, wants = slots(v, shift(ins, A), lanes, INPUTS), shift(v, ins[OUT] * lanes), ins[WANTS]
    if wants & 1:
        FIRST(inputs, out, inputs[0], gap, count)
    if wants & 2:
        SECOND(inputs, out, inputs[1 % len(inputs)], gap, count)
    if wants & 4:
        THIRD(inputs, out, inputs[2 % len(inputs)], gap, count)


def pass_back(inputs: Any, out: Address, target: Address, gap: int, count: int) -> None:
    for i in range(count):
        target[gap + i] += times(out[gap + i], PARTIAL(*(read(inputs, i) + (out[i],))))  # noqa: RUF005


def pass_nothing(inputs: Any, out: Address, target: Address, gap: int, count: int) -> None:
    pass


def custom_forward(ins: Address, pool: Address, v: Address, u: Address, gap: int, lanes: int) -> None:
    inputs, out = slots(v, shift(pool, ins[A]), lanes, INPUTS), shift(v, ins[OUT] * lanes)
    for i in range(lanes):
        try:
            out[i] = VALUE(*read(inputs, i))
        except Exception:
            u[FAULT_SIZE], u[FAULT_LANE] = -1, i


def spread_forward(ins: Address, pool: Address, v: Address, u: Address, gap: int, lanes: int) -> None:
    for k in range(ins[COUNT]):
        number, out = u[ins[A] + k], shift(v, (ins[OUT] + k) * lanes)
        for i in range(lanes):
            out[i] = number


def spread_backward(ins: Address, pool: Address, v: Address, u: Address, gap: int, lanes: int) -> None:
    _add_lanes(shift(u, gap + ins[A]), shift(v, gap + ins[OUT] * lanes), ins[COUNT], lanes)


def dot_forward(ins: Address, pool: Address, v: Address, u: Address, gap: int, lanes: int) -> None:
    listed, half, out = shift(pool, ins[A]), ins[COUNT] // 2, shift(v, ins[OUT] * lanes)
    for i in range(lanes):
        out[i] = 0.0
    for k in range(half):
        a, b = shift(v, listed[k] * lanes), shift(v, listed[half + k] * lanes)
        for i in range(lanes):
            out[i] += a[i] * b[i]


def dot_backward(ins: Address, pool: Address, v: Address, u: Address, gap: int, lanes: int) -> None:
    listed, half, upstream = shift(pool, ins[A]), ins[COUNT] // 2, shift(v, gap + ins[OUT] * lanes)
    for k in range(0 if ins[WANTS] & 1 else half, 2 * half if ins[WANTS] & 2 else half):
        target = shift(v, gap + listed[k] * lanes)
        opposite = shift(v, listed[k + half if k < half else k - half] * lanes)
        for i in range(lanes):
            target[i] += times(upstream[i], opposite[i])


def take_forward(ins: Address, pool: Address, v: Address, u: Address, gap: int, lanes: int) -> None:
    for i in range(lanes):
        v[ins[OUT] * lanes + i] = _taken(ins, pool, v, u, lanes, i)[0]


def take_backward(ins: Address, pool: Address, v: Address, u: Address, gap: int, lanes: int) -> None:
    for i in range(lanes):
        _taken(ins, pool, v, u, lanes, i)[gap] += v[gap + ins[OUT] * lanes + i]


def _taken(ins: Address, pool: Address, v: Address, u: Address, lanes: int, lane: int) -> Address:
    listed, size = shift(pool, ins[A]), ins[COUNT] - 1
    index = v[listed[size] * lanes + lane]
    if not (0 <= index < size and index == int(index)):
        if u[FAULT_SIZE] == 0:
            u[FAULT_SIZE], u[FAULT_INDEX], u[FAULT_LANE] = size, index, lane
        index = 0.0
    return shift(u, listed[int(index)]) if ins[B] else shift(v, listed[int(index)] * lanes + lane)


def product_forward(ins: Address, pool: Address, v: Address, u: Address, gap: int, lanes: int) -> None:
    m, n = ins[COUNT], ins[D]
    x, w, out = shift(v, ins[A] * lanes), shift(u, ins[B]), shift(v, ins[OUT] * lanes)
    for row in range(m):
        bias = u[ins[C] + row] if ins[C] else 0.0
        for i in range(lanes):
            out[row * lanes + i] = bias
    if BLAS:
        gemm((_PLAIN, _PLAIN, lanes, m, n, 1.0, x, lanes, w, n, 1.0, out, lanes))
    else:
        add_product(out, w, n, 1, x, m, n, lanes, lanes, lanes)


def product_backward(ins: Address, pool: Address, v: Address, u: Address, gap: int, lanes: int) -> None:
    m, n, by_x, by_w = ins[COUNT], ins[D], ins[WANTS] & 1, ins[WANTS] & 2
    x, w, upstream = shift(v, ins[A] * lanes), shift(u, ins[B]), shift(v, gap + ins[OUT] * lanes)
    if ins[WANTS] & 4:
        _add_lanes(shift(u, gap + ins[C]), upstream, m, lanes)
    if u[CAREFUL]:  # the fast ways make NaN of zero times NaN; on meeting one, the kernel goes again this way
        for weight in range(m * n):
            row, column = shift(upstream, weight // n * lanes), shift(x, weight % n * lanes)
            for i in range(lanes):
                column[gap + i] += times(row[i], w[weight])
                w[gap + weight] += times(row[i], column[i])
    elif BLAS:
        if by_x:
            gemm((_PLAIN, _TRANSPOSED, lanes, n, m, 1.0, upstream, lanes, w, n, 1.0, shift(x, gap), lanes))
        if by_w:
            gemm((_TRANSPOSED, _PLAIN, n, m, lanes, 1.0, x, lanes, upstream, lanes, 1.0, shift(w, gap), n))
    else:
        if by_x:
            add_product(shift(x, gap), w, 1, n, upstream, n, m, lanes, lanes, lanes)
        if by_w:
            add_product_transposed(shift(w, gap), upstream, x, m, n, lanes)


def _add_lanes(totals: Address, numbers: Address, count: int, lanes: int) -> None:
    for k in range(count):
        total = 0.0
        for i in range(lanes):
            total += numbers[k * lanes + i]
        totals[k] += total


SUMS_OVER_LANES = (_add_lanes,)  # may add in any order, which lets them use vector lanes
