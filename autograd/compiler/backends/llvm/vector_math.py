"""`exp`, `log`, `tanh` and `sech` in plain arithmetic, which unlike the C library's can fill a vector's lanes."""

import math
from typing import Any

from autograd import rules
from autograd.compiler.backends.decompositions import copysign, fma, polynomial, primitive
from autograd.rules import where

# ln 2 in two parts. The first ends in zero bits, so that its product with a small whole number is exact.
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10

# Adding this rounds a float to a whole number, which is then in the lowest bits of the sum.
_ROUNDER = 1.5 * 2.0**52
_ROOT_HALF, _ONE, _TWO_TO_52 = 0x3FE6A09E << 32, 0x3FF << 52, 0x433 << 52  # the bits of about √½, of 1 and of 2⁵²

_power_of_two = primitive("power_of_two", lambda k: 2.0 ** (k - _ROUNDER), 1)
_exponent = primitive("exponent", lambda x: 2.0**52 + 1022 + math.frexp(x * math.sqrt(2))[1], 1)
_mantissa = primitive("mantissa", lambda x: math.ldexp(x, 1 - math.frexp(x * math.sqrt(2))[1]), 1)
ON_BITS = {
    _power_of_two: [("add", 1023), ("shl", 52)],
    _exponent: [("add", _ONE - _ROOT_HALF), ("lshr", 52), ("or", _TWO_TO_52)],
    _mantissa: [("add", _ONE - _ROOT_HALF), ("and", (1 << 52) - 1), ("add", _ROOT_HALF)],
}


def _split(x: Any) -> tuple[Any, Any, Any]:
    """A whole k, and p and q such that exp(x) = 2**k (p + q) / (p - q): the Padé approximant of degree 6."""
    k = fma(x, 1 / math.log(2), _ROUNDER) - _ROUNDER
    r = fma(k, -_LN2_LOW, fma(k, -_LN2_HIGH, x))
    return k, polynomial([1, 5 / 44, 1 / 792, 1 / 665280], r * r), r * polynomial([1 / 2, 1 / 66, 1 / 15840], r * r)


def _two_to(k: Any) -> tuple[Any, Any]:
    """2**k in two factors, since it may itself be out of range."""
    half = fma(k, 0.5, _ROUNDER)
    return _power_of_two(half), _power_of_two(k - (half - _ROUNDER) + _ROUNDER)


def _exp(x: Any) -> Any:
    k, p, q = _split(where(x < -746, -746.0, where(x > 710, 710.0, x)))
    first, second = _two_to(k)
    return (1 + 2 * q / (p - q)) * first * second


def _decay(x: Any) -> tuple[Any, Any, Any]:
    """exp(-|x|) as a fraction: its top, its bottom, and their difference, arranged so that nothing cancels."""
    k, p, q = _split(-where(abs(x) > 746, 746.0, abs(x)))
    scale = _power_of_two(k + (_ROUNDER + 64)) * 2.0**-64  # 2**k, which may be subnormal
    return (p + q) * scale, p - q, fma(1 - scale, p, (-1 - scale) * q)


def _tanh(x: Any) -> Any:
    top, bottom, difference = _decay(x)
    ratio = difference * (bottom + top) / fma(top, top, bottom * bottom)
    return copysign(where(ratio > 1, 1.0, ratio), x)


def _sech(x: Any) -> Any:
    top, bottom, _ = _decay(x)
    return 2 * top * bottom / fma(top, top, bottom * bottom)


def _log(x: Any) -> Any:
    """With x = 2**k (1 + f) and s = f / (2 + f), this is k ln 2 + 2 atanh s."""
    is_tiny = x < 2.0**-1000
    normal = where(is_tiny, x * 2.0**100, x)
    k, f = _exponent(normal) - where(is_tiny, 2.0**52 + 1123, 2.0**52 + 1023), _mantissa(normal) - 1
    s, half_square = f / (2 + f), 0.5 * f * f
    series = s * s * polynomial([2 / n for n in range(3, 25, 2)], s * s)
    result = fma(k, _LN2_HIGH, f - (half_square - fma(s, half_square + series, k * _LN2_LOW)))
    return where(x > 0, where(x == math.inf, x, result), where(x == 0, -math.inf, math.nan))


DECOMPOSITIONS = {rules.exp: _exp, rules.log: _log, rules.tanh: _tanh, rules.sech: _sech}
