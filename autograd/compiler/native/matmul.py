"""Products of small matrices. BLAS first copies its operands into a layout of its own, which at these sizes
takes a third of its time; this works on them where they are, a tile of 4 × 8 numbers at a time in registers.
"""

from typing import Any

from autograd.compiler.native.intrinsics import Address, shift
from autograd.compiler.native.vectors import WIDTH, fma, load, scratch, store, zeros
from autograd.compiler.tape import MAX_LANES

_VECTORS = 2 * MAX_LANES  # of room for a part of Bᵀ: half of a first-level cache


def add_product(
    c: Address, a: Address, row_step: int, a_step: int, b: Address, rows: int, depth: int, columns: int, c_step: int,
    b_step: int,
) -> None:  # fmt: skip
    """C += A B, where A[i, k] is `a[i * row_step + k * a_step]`.

    It reads whole vectors of B, and so a little beyond B's end.
    """
    if depth == 1:  # nothing to keep in registers
        for row in range(rows):
            number, out = a[row * row_step], shift(c, row * c_step)
            for i in range(columns):
                out[i] += number * b[i]
        return
    for row in range(0, rows - 3, 4):
        a0 = shift(a, row * row_step)
        a1, a2, a3 = shift(a0, row_step), shift(a0, 2 * row_step), shift(a0, 3 * row_step)
        for start in range(0, columns, WIDTH):
            s0 = s1 = s2 = s3 = zeros()
            for k in range(depth):
                x, at = load(shift(b, k * b_step + start)), k * a_step
                s0, s1, s2, s3 = fma(a0[at], x, s0), fma(a1[at], x, s1), fma(a2[at], x, s2), fma(a3[at], x, s3)
            c0 = shift(c, row * c_step + start)
            _add(c0, s0, columns - start)
            _add(shift(c0, c_step), s1, columns - start)
            _add(shift(c0, 2 * c_step), s2, columns - start)
            _add(shift(c0, 3 * c_step), s3, columns - start)
    for row in range(rows - rows % 4, rows):
        for start in range(0, columns, WIDTH):
            total = zeros()
            for k in range(depth):
                total = fma(a[row * row_step + k * a_step], load(shift(b, k * b_step + start)), total)
            _add(shift(c, row * c_step + start), total, columns - start)


def add_product_transposed(c: Address, a: Address, b: Address, rows: int, columns: int, lanes: int) -> None:
    """C += A Bᵀ, where A and B have `lanes` columns."""
    if rows == 1:  # too little work to repay turning B round
        for column in range(columns):
            c[column] += _dot(a, shift(b, column * lanes), lanes)
        return
    turned, most = scratch(_VECTORS), _VECTORS // lanes * WIDTH
    for start in range(0, columns, most):
        width = min(most, columns - start)
        step = -(-width // WIDTH) * WIDTH
        for j in range(0, step, 4):
            b0, b1 = shift(b, (start + min(j, width - 1)) * lanes), shift(b, (start + min(j + 1, width - 1)) * lanes)
            b2, b3 = (
                shift(b, (start + min(j + 2, width - 1)) * lanes),
                shift(b, (start + min(j + 3, width - 1)) * lanes),
            )
            for i in range(lanes):
                at = shift(turned, i * step + j)
                at[0], at[1], at[2], at[3] = b0[i], b1[i], b2[i], b3[i]
        add_product(shift(c, start), a, lanes, 1, turned, rows, lanes, width, columns, step)


def _dot(a: Address, b: Address, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += a[i] * b[i]
    return total


def _add(c: Address, numbers: Any, width: int) -> None:
    if width >= WIDTH:
        store(c, fma(1.0, numbers, load(c)))
    else:
        spilled = scratch(1)
        store(spilled, numbers)
        for i in range(WIDTH - 1):
            if i < width:
                c[i] += spilled[i]


SUMS_OVER_LANES = (_dot,)
