"""`exp`, `tanh` and `sech` in plain arithmetic. Loops over these can use vector lanes, unlike the C library's."""

import math

import numpy as np

from autograd import rules
from autograd.compiler.native.intrinsics import power_of_two

# ln 2 in two parts. The first ends in zero bits, so that its product with a small whole number is exact.
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10


def _split(x: float) -> tuple[float, float, float]:
    """A whole k, and p and q such that exp(x) = 2**k (p + q) / (p - q): the Padé approximant of degree 6."""
    k = np.rint(x * (1 / math.log(2)))
    r = x - k * _LN2_HIGH - k * _LN2_LOW
    s = r * r
    return k, 1 + s * (5 / 44) + s * s * (1 / 792 + s * (1 / 665280)), r * (1 / 2 + s * (1 / 66 + s * (1 / 15840)))


def exp(x: float) -> float:
    """e to the x, to about one unit in the last place."""
    k, p, q = _split(-746.0 if x < -746 else 710.0 if x > 710 else x)
    half = np.rint(k / 2)  # in two factors, since 2**k itself may be out of range
    return (1 + 2 * q / (p - q)) * power_of_two(half) * power_of_two(k - half)  # type: ignore[no-any-return]


def tanh(x: float) -> float:
    """(exp(2x) - 1) / (exp(2x) + 1), arranged so that nothing cancels: to a few units in the last place."""
    k, p, q = _split(40.0 if abs(x) > 20 else 2 * abs(x))
    less, more = power_of_two(k) - 1, power_of_two(k) + 1
    ratio = (less * p + more * q) / (more * p + less * q)
    return math.copysign(1.0 if ratio > 1 else ratio, x)


def sech(x: float) -> float:
    """2 / (exp(x) + exp(-x)), with a single division."""
    k, p, q = _split(-746.0 if abs(x) > 746 else -abs(x))
    half = np.rint(k / 2)
    top, bottom = (p + q) * power_of_two(half) * power_of_two(k - half), p - q
    return 2 * top * bottom / (top * top + bottom * bottom)  # type: ignore[no-any-return]


REPLACEMENTS = {math.exp: exp, math.tanh: tanh, rules.sech.op.value: sech}
