"""Every op in terms of a few simple ones, so that a back end needs a form of its own for only about twenty.

Those are + − × ÷, negation, `abs`, `sqrt`, `floor`, the comparisons, `and`, `or`, `not`, `where`, `exp`, `log`, `sin`,
`cos`, `pow` and `fmod`. A back end may have more, where its target has them.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from autograd import rules, special
from autograd.compiler.ir.terms import Symbol, written_out
from autograd.op import Op, Reduction, real
from autograd.rules import cos, exp, flat, floor, log, sin, sqrt, times, where


def primitive(name: str, value: Callable[..., float], inputs: int) -> Any:
    """An op that only back ends see, and that is therefore never differentiated."""
    return Op(name, value, *[flat] * inputs)


fma = primitive("fma", lambda a, b, c: a * b + c, 3)
fmod = primitive("fmod", math.fmod, 2)
copysign = primitive("copysign", math.copysign, 2)
erfc = primitive("erfc", math.erfc, 1)


class Emitted(Symbol):
    """A number in a back end's output. Applying an op to it emits that op."""

    __slots__ = ("emitter", "handle")

    def __init__(self, emitter: Emitter, handle: Any) -> None:
        self.emitter, self.handle = emitter, handle

    def _apply(self, op: Op, operands: tuple[Any, ...]) -> Any:
        if isinstance(op, Reduction):
            return written_out(op, operands)
        return self.emitter.apply(op, *(x if isinstance(x, Emitted) else real(x) for x in operands))


class Emitter:
    """The part of a back end that writes arithmetic."""

    def apply(self, op: Any, *args: Any) -> Any:
        """Emit an op on some Emitted numbers and floats."""
        if op is rules.power and type(args[1]) is float and args[1] in _POWERS:
            return _POWERS[args[1]](args[0])
        if op is rules.div and type(args[1]) is float and abs(math.frexp(args[1])[0]) == 0.5 and abs(args[1]) > 1e-300:
            return args[0] * (1 / args[1])  # exact, for a power of two
        if op is times and any(type(x) is float and x and math.isfinite(x) for x in args):
            return args[0] * args[1]
        found = self.emit(op, *args)
        if found is not None:
            return found
        if isinstance(op, special.Polygamma):
            return op.value(*args)
        return DECOMPOSITIONS[op](*(x if isinstance(x, Emitted) else self.constant(x) for x in args))

    def constant(self, number: float) -> Emitted:
        """A float in the target's terms."""
        raise NotImplementedError

    def emit(self, op: Any, *args: Any) -> Any:
        """The target's own form of an op, or None if it has none."""
        raise NotImplementedError


_POWERS: dict[float, Callable[[Any], Any]] = {
    0.0: lambda x: 1.0, 1.0: lambda x: x, 2.0: lambda x: x * x, -1.0: lambda x: 1 / x, 3.0: lambda x: x * x * x,
    4.0: lambda x: (x * x) * (x * x), 0.5: lambda x: where(x == -math.inf, math.inf, sqrt(x) + 0.0),
}  # fmt: skip


def polynomial(coefficients: Any, x: Any) -> Any:
    """Horner's rule. The constant term comes first."""
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = fma(total, x, coefficient)
    return total


def _mod(a: Any, b: Any) -> Any:
    rest = fmod(a, b)
    return where(rest == 0, copysign(0.0, b), where((rest < 0) != (b < 0), rest + b, rest))


def _floordiv(a: Any, b: Any) -> Any:
    rest = fmod(a, b)
    quotient = floor((a - rest) / b + 0.5) - ((rest != 0) & ((rest < 0) != (b < 0)))
    return where(b == 0, a / b, where(quotient == 0, copysign(0.0, a / b), quotient))


def _expm1(x: Any) -> Any:
    return where(abs(x) < 0.5, x * polynomial([1 / math.factorial(n) for n in range(1, 17)], x), exp(x) - 1)


def _log1p(x: Any) -> Any:
    rounded = 1 + x  # the quotient below makes up for this rounding
    return where((rounded == 1) | (x == math.inf), x, log(rounded) * (x / (rounded - 1)))


def _sech(x: Any) -> Any:
    small = exp(-abs(x))
    return 2 * small / (1 + small * small)


def _sigmoid(x: Any) -> Any:
    small = exp(-abs(x))
    return where(x >= 0, 1.0, small) / (1 + small)


def _tanh(x: Any) -> Any:
    less = rules.expm1(-2 * abs(x))
    return copysign(less / (2 + less), x)


def _sinh(x: Any) -> Any:
    grown, half = rules.expm1(abs(x)), exp(abs(x) / 2)
    return copysign(where(abs(x) > 40, half / 2 * half, (grown + grown / (grown + 1)) / 2), x)


def _cosh(x: Any) -> Any:
    half = exp(abs(x) / 2)
    return half / 2 * half + 0.5 / half / half


def _hypot(a: Any, b: Any) -> Any:
    large, small = rules.maximum(abs(a), abs(b)), rules.minimum(abs(a), abs(b))
    length = large * sqrt(1 + (small / rules.nonzero(large)) ** 2)
    return where((abs(a) == math.inf) | (abs(b) == math.inf), math.inf, length)


def _atan(x: Any) -> Any:
    small = where(abs(x) > 1, 1 / abs(x), abs(x))
    for _ in range(2):  # halve the angle
        small = small / (1 + sqrt(1 + small * small))
    angle = 4 * small * polynomial([(-1) ** n / (2 * n + 1) for n in range(12)], small * small)
    return copysign(where(abs(x) > 1, math.pi / 2 - angle, angle), x)


def _atan2(a: Any, b: Any) -> Any:
    angle = rules.atan(where(a == 0, 0.0, where(abs(a) == abs(b), 1.0, abs(a / b))) + 0 * rules.step(b))
    return copysign(where(copysign(1.0, b) < 0, math.pi - angle, angle), a)


def _asinh(x: Any) -> Any:
    size = abs(x)
    return copysign(where(size > 1e9, log(size) + math.log(2), rules.log1p(size + x * x / (1 + sqrt(1 + x * x)))), x)


def _acosh(x: Any) -> Any:
    return where(x > 1e9, log(x) + math.log(2), rules.log1p((x - 1) + sqrt(x - 1) * sqrt(x + 1)))


@cache
def _erfc_series() -> list[float]:
    """(1 + 2x)·exp(x²)·erfc(x) is nearly flat in (x − 4) / (x + 4). This is its interpolating polynomial."""

    def scaled(t: float) -> float:
        x = 4 * (1 + t) / (1 - t)
        if x < 3:
            return (1 + 2 * x) * math.exp(x * x) * math.erfc(x)
        fraction = x
        for n in range(80, 0, -1):
            fraction = x + n / 2 / fraction
        return (1 + 2 * x) / fraction / math.sqrt(math.pi)

    chebyshev = np.polynomial.chebyshev
    return chebyshev.cheb2poly(chebyshev.chebinterpolate(np.vectorize(scaled), 22)).tolist()


def _erfc(x: Any) -> Any:
    size = where(abs(x) > 30, 30.0, abs(x))
    tail = polynomial(_erfc_series(), (size - 4) / (size + 4)) / (1 + 2 * size) * exp(-size * size)
    return where(x < 0, 2 - tail, tail)


def _erf(x: Any) -> Any:
    series = polynomial([(-1) ** n / math.factorial(n) / (2 * n + 1) for n in range(14)], x * x)
    return where(abs(x) < 0.5, 2 / math.sqrt(math.pi) * x * series, 1 - erfc(x))


def _lgamma(x: Any) -> Any:
    z, product = where(x < 0, 1 - x, x), 1.0
    for _ in range(10):  # Γ(z + 1) = z·Γ(z), up to where Stirling's series is exact
        product, z = product * where(z < 10, z, 1.0), where(z < 10, z + 1, z)
    series = polynomial([b / (k * (k - 1)) for k, b in special.BERNOULLI.items()], 1 / (z * z)) / z
    positive = (z - 0.5) * (log(z) - 1) + (math.log(math.tau) - 1) / 2 + series - log(product)
    reflected = math.log(math.pi) - log(abs(sin(math.pi * (x - floor(x + 0.5))))) - positive
    return where(abs(x) == math.inf, math.inf, where(x < 0, reflected, positive))


DECOMPOSITIONS: dict[Any, Callable[..., Any]] = {
    fma: lambda a, b, c: a * b + c,
    copysign: lambda a, b: where((b < 0) | (1 / b < 0), -abs(a), abs(a)),
    times: lambda a, b: where((a == 0) | (b == 0), 0.0, a * b),
    rules.stop_gradient: lambda x: x,
    rules.attach: lambda number, x, derivative: number,
    rules.nonzero: lambda x: where(x == 0, 1.0, x),
    rules.ceil: lambda x: -floor(-x),
    rules.mod: _mod,
    rules.floordiv: _floordiv,
    # Kinks
    rules.step: lambda x: where(x > 0, 1.0, where(x <= 0, 0.0, x)),
    rules.sign: lambda x: rules.step(x) - rules.step(-x),
    rules.half_step: lambda a, b: where(a > b, 1.0, where(a < b, 0.0, where(a == b, 0.5, a + b))),
    rules.relu: lambda x: where(x <= 0, 0.0, x),
    rules.leaky: lambda a, b: where(a > 0, a, a * b),
    rules.maximum: lambda a, b: where((a > b) | (a != a), a, b),
    rules.first_maximum: lambda a, b: where((a >= b) | (a != a), a, b),
    rules.minimum: lambda a, b: where((a < b) | (a != a), a, b),
    # Exponentials
    rules.expm1: _expm1,
    rules.log1p: _log1p,
    rules.log2: lambda x: log(x) / math.log(2),
    rules.log10: lambda x: log(x) / math.log(10),
    rules.sigmoid: _sigmoid,
    rules.softplus: lambda x: rules.relu(x) + rules.log1p(exp(-abs(x))),
    rules.silu: lambda x: times(x, rules.sigmoid(x)),
    rules.logaddexp: lambda a, b: where(a == b, a + math.log(2), rules.maximum(a, b) + rules.softplus(-abs(a - b))),
    # Circles and hyperbolas
    rules.tan: lambda x: sin(x) / cos(x),
    rules.atan: _atan,
    rules.atan2: _atan2,
    rules.asin: lambda x: rules.atan(x / sqrt((1 - x) * (1 + x))),
    rules.acos: lambda x: 2 * rules.atan(sqrt((1 - x) / (1 + x))),
    rules.hypot: _hypot,
    rules.sinh: _sinh,
    rules.cosh: _cosh,
    rules.tanh: _tanh,
    rules.sech: _sech,
    rules.asinh: _asinh,
    rules.acosh: _acosh,
    rules.atanh: lambda x: copysign(rules.log1p(2 * abs(x) / (1 - abs(x))) / 2, x),
    # Special functions
    erfc: _erfc,
    special.erf: _erf,
    special.normal_pdf: lambda x: exp(-x * x / 2) * (1 / math.sqrt(math.tau)),
    special.normal_cdf: lambda x: erfc(-x / math.sqrt(2)) / 2,
    special.gelu: lambda x: times(x, special.normal_cdf(x)),
    special.lgamma: _lgamma,
}
