"""`exp` and `tanh` in plain arithmetic. A loop over the C library's cannot use vector lanes; one over these can."""

import math

import numpy as np

from autograd.compiler.native.intrinsics import power_of_two

# ln 2 in two parts. The first ends in zero bits, so that its product with a small whole number is exact.
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_TAYLOR = tuple(1 / math.factorial(n) for n in range(13, 1, -1))


def _split(x: float) -> tuple[float, float]:
    """A whole k and a small q such that exp(x) = 2**k (1 + q)."""
    k = np.rint(x * (1 / math.log(2)))
    r = x - k * _LN2_HIGH - k * _LN2_LOW
    series = 0.0
    for n in range(len(_TAYLOR)):
        series = series * r + _TAYLOR[n]
    return k, r + r * r * series


def exp(x: float) -> float:
    """e to the x, to about one unit in the last place."""
    k, q = _split(-746.0 if x < -746 else 710.0 if x > 710 else x)
    half = np.rint(k / 2)  # in two factors, since 2**k itself may be out of range
    return (1 + q) * power_of_two(half) * power_of_two(k - half)  # type: ignore[no-any-return]


def tanh(x: float) -> float:
    """The hyperbolic tangent, to a few units in the last place."""
    k, q = _split(40.0 if abs(x) > 20 else 2 * abs(x))
    growth = power_of_two(k) * q + (power_of_two(k) - 1)  # exp(2|x|) - 1, without cancellation
    return math.copysign(growth / (growth + 2), x)


REPLACEMENTS = {math.exp: exp, math.tanh: tanh}
