"""More rows of the calculus table: the error function, the normal distribution, and the gamma function."""

import math
from functools import cache, partial

from autograd.op import Number, UnaryOp, unary
from autograd.rules import absolute, cos, div, exp, floor, log, sin, times, where

erf: UnaryOp = unary("erf", math.erf, lambda x, out: 2 / math.sqrt(math.pi) * exp(-x * x))

# The standard normal distribution's density, and its area up to x.
normal_pdf: UnaryOp = unary(
    "normal_pdf", lambda x: math.exp(-x * x / 2) / math.sqrt(math.tau), lambda x, out: -times(x, out)
)
normal_cdf: UnaryOp = unary("normal_cdf", lambda x: math.erfc(-x / math.sqrt(2)) / 2, lambda x, out: normal_pdf(x))
gelu: UnaryOp = unary("gelu", lambda x: times(x, normal_cdf(x)), lambda x, out: normal_cdf(x) + times(x, normal_pdf(x)))

BERNOULLI = {2: 1 / 6, 4: -1 / 30, 6: 1 / 42, 8: -1 / 30, 10: 5 / 66, 12: -691 / 2730, 14: 7 / 6, 16: -3617 / 510}


def polygamma_series(order: int, x: Number) -> Number:
    """The derivative of lgamma number `order + 1`. It is written with ops, so it serves every back end too."""
    scale = (-1) ** (order + 1) * math.factorial(order)

    # The series needs a large argument: reflect a negative one, and then step up by ψ(z + 1) = ψ(z) + 1 / z.
    z, total = where(x < 0, 1 - x, x), 0.0
    for _ in range(12 + order):
        total = total + scale * math.prod([div(1.0, z)] * (order + 1))
        z = z + 1
    power = math.prod([1 / z] * order)
    total += (scale / order * power if order else log(z)) + scale / 2 * power / z
    for k, bernoulli in BERNOULLI.items():
        power = power / (z * z)
        total += (-1) ** (order + 1) * bernoulli * math.factorial(k + order - 1) / math.factorial(k) * power

    # Each derivative of the cotangent is a polynomial in the cotangent.
    coefficients = [0.0, 1.0]
    for _ in range(order):
        derivative = [i * c for i, c in enumerate(coefficients)][1:]
        coefficients = [-a - b for a, b in zip([*derivative, 0, 0], [0, 0, *derivative], strict=True)]
    offset = x - floor(x + 0.5)
    cotangent = div(cos(math.pi * offset), sin(math.pi * where(x < 0, offset, 0.5)))
    polynomial = 0.0
    for coefficient in reversed(coefficients):
        polynomial = polynomial * cotangent + coefficient
    reflected = where(absolute(offset) > 0, (-1) ** order * total - math.pi ** (order + 1) * polynomial, math.nan)
    return where(x < 0, reflected, total)


class Polygamma(UnaryOp):
    """The derivative of lgamma number `order + 1`."""

    def __init__(self, order: int) -> None:
        name = ["digamma", "trigamma"][order] if order < 2 else f"polygamma{order}"
        super().__init__(name, partial(polygamma_series, order), lambda x, out: polygamma(order + 1)(x))
        self.order = order


polygamma = cache(Polygamma)
lgamma: UnaryOp = unary("lgamma", math.lgamma, lambda x, out: polygamma(0)(x), twin=lambda x: math.inf)
