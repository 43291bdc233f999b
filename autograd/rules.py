"""The calculus table: every op, with its value and its partial derivatives.

A value function takes floats, and may branch and use `math`. A partial takes the op's inputs and then its
output. It is written with other ops and never branches, so the same line runs on floats (`backward`), on
Values (`grad`) and as machine code (`compile`).

Where Python would raise, as for log(0), the op gives the IEEE answer: see `ieee`.
"""

from __future__ import annotations

import math
import operator
from typing import Any, overload

import autograd.value as core
from autograd.op import binary, nary, unary
from autograd.signatures import Binary, Nary, Unary

# Arithmetic

add: Binary = binary("add", operator.add, lambda a, b, out: 1.0, lambda a, b, out: 1.0)
sub: Binary = binary("sub", operator.sub, lambda a, b, out: 1.0, lambda a, b, out: -1.0)
mul: Binary = binary("mul", operator.mul, lambda a, b, out: b, lambda a, b, out: a)
div: Binary = binary("div", operator.truediv, lambda a, b, out: 1 / b, lambda a, b, out: -out / b)
neg: Unary = unary("neg", operator.neg, lambda x, out: -1.0)

# a ** 0 has slope 0 for every a, and 0 ** b has slope 0 from b = 0 upwards.
power: Binary = binary(
    "pow",
    math.pow,
    lambda a, b, out: times(b, power(a, b - 1)),
    lambda a, b, out: times(out, log(a + equal(a, 0.0) * equal(b, 0.0))),
)

# The product of the chain rule. Zero wins over infinity and NaN, so an unused branch cannot leak either.
times: Binary = binary("times", lambda a, b: 0.0 if a == 0 or b == 0 else a * b, *mul.op.partials)

# Exponentials

exp: Unary = unary("exp", math.exp, lambda x, out: out)
expm1: Unary = unary("expm1", math.expm1, lambda x, out: exp(x))
log: Unary = unary("log", math.log, lambda x, out: 1 / x)
log1p: Unary = unary("log1p", math.log1p, lambda x, out: 1 / (1 + x))
sqrt: Unary = unary("sqrt", math.sqrt, lambda x, out: 0.5 / out)

# Circles

sin: Unary = unary("sin", math.sin, lambda x, out: cos(x))
cos: Unary = unary("cos", math.cos, lambda x, out: -sin(x))
tan: Unary = unary("tan", math.tan, lambda x, out: 1 + out * out)
atan: Unary = unary("atan", math.atan, lambda x, out: 1 / (1 + x * x))
hypot: Binary = binary("hypot", math.hypot, lambda a, b, out: a / out, lambda a, b, out: b / out)
atan2: Binary = binary(
    "atan2",
    math.atan2,
    lambda a, b, out: b / hypot(a, b) / hypot(a, b),
    lambda a, b, out: -a / hypot(a, b) / hypot(a, b),
)


# S-curves. The textbook slopes 1 - out² and out (1 - out) round to zero in the tails; these do not.


def _sech(x: float) -> float:
    small = math.exp(-abs(x))
    return 2 * small / (1 + small * small)


def _sigmoid(x: float) -> float:
    small = math.exp(-abs(x))
    return (1.0 if x >= 0 else small) / (1 + small)


sinh: Unary = unary("sinh", math.sinh, lambda x, out: cosh(x))
cosh: Unary = unary("cosh", math.cosh, lambda x, out: sinh(x))
sech: Unary = unary("sech", _sech, lambda x, out: -out * tanh(x))
tanh: Unary = unary("tanh", math.tanh, lambda x, out: sech(x) ** 2)
sigmoid: Unary = unary("sigmoid", _sigmoid, lambda x, out: out * sigmoid(-x))
erf: Unary = unary("erf", math.erf, lambda x, out: 2 / math.sqrt(math.pi) * exp(-x * x))

# The standard normal distribution's density, and its area up to x.
bell: Unary = unary("bell", lambda x: math.exp(-x * x / 2) / math.sqrt(math.tau), lambda x, out: -times(x, out))
phi: Unary = unary("phi", lambda x: math.erfc(-x / math.sqrt(2)) / 2, lambda x, out: bell(x))

# Smooth ramps

softplus: Unary = unary("softplus", lambda x: relu(x) + math.log1p(math.exp(-abs(x))), lambda x, out: sigmoid(x))
gelu: Unary = unary("gelu", lambda x: times(x, phi(x)), lambda x, out: phi(x) + times(x, bell(x)))
silu: Unary = unary(
    "silu",
    lambda x: times(x, _sigmoid(x)),
    lambda x, out: sigmoid(x) + times(out, sigmoid(-x)),
)


# Comparisons give 1 or 0, and are flat.


def flat(*operands: core.Scalar) -> float:
    """The partial of an output that does not move with that input."""
    return 0.0


less: Binary = binary("lt", lambda a, b: 1.0 if a < b else 0.0, flat, flat)
less_equal: Binary = binary("le", lambda a, b: 1.0 if a <= b else 0.0, flat, flat)
greater: Binary = binary("gt", lambda a, b: 1.0 if a > b else 0.0, flat, flat)
greater_equal: Binary = binary("ge", lambda a, b: 1.0 if a >= b else 0.0, flat, flat)
equal: Binary = binary("equal", lambda a, b: 1.0 if a == b else 0.0, flat, flat)
not_equal: Binary = binary("ne", lambda a, b: 1.0 if a != b else 0.0, flat, flat)

# Kinks. Each passes a NaN on, in its value and in its slope.

# At 0, relu and abs have slope 0, and leaky_relu has its leak.
step: Unary = unary("step", lambda x: 1.0 if x > 0 else 0.0 if x <= 0 else x, flat)
relu: Unary = unary("relu", lambda x: 0.0 if x <= 0 else x, lambda x, out: step(x))
absolute: Unary = unary("abs", math.fabs, lambda x, out: step(x) - step(-x))
leaky: Binary = binary(
    "leaky_relu",
    lambda a, b: a if a > 0 else a * b,
    lambda a, b, out: step(a) + (1 - step(a)) * b,
    lambda a, b, out: -relu(-a),
)

# A tie splits the gradient evenly.
wins: Binary = binary("wins", lambda a, b: 1.0 if a > b else 0.0 if a < b else 0.5 if a == b else a + b, flat, flat)
maximum: Binary = binary(
    "maximum",
    lambda a, b: a if a > b or a != a else b,
    lambda a, b, out: wins(a, b),
    lambda a, b, out: wins(b, a),
)
minimum: Binary = binary(
    "minimum",
    lambda a, b: a if a < b or a != a else b,
    lambda a, b, out: wins(b, a),
    lambda a, b, out: wins(a, b),
)

# Selection

where: Nary = nary(
    "where",
    lambda cond, a, b: a if cond != 0 else b,
    flat,
    lambda cond, a, b, out: not_equal(cond, 0.0),
    lambda cond, a, b, out: equal(cond, 0.0),
)

# The number x, with no gradient through it.
hold: Unary = unary("detach", lambda x: x, flat)

# The number `out`, with the given slope by x: how a number from elsewhere joins the graph.
attach: Nary = nary(
    "attach",
    lambda number, x, slope: number,
    lambda number, x, slope, out: 1.0,
    lambda number, x, slope, out: slope,
    flat,
)


@overload
def leaky_relu(x: core.Value, slope: core.Scalar = 0.01) -> core.Value: ...
@overload
def leaky_relu(x: float, slope: float = 0.01) -> float: ...
def leaky_relu(x: Any, slope: Any = 0.01) -> Any:
    """x where it is positive, else `slope * x`."""
    return leaky(x, slope)


@overload
def clip(x: core.Value, lo: core.Scalar, hi: core.Scalar) -> core.Value: ...
@overload
def clip(x: float, lo: float, hi: float) -> float: ...
@overload
def clip(x: core.Scalar, lo: core.Scalar, hi: core.Scalar) -> core.Scalar: ...
def clip(x: Any, lo: Any, hi: Any) -> Any:
    """x, held between `lo` and `hi`."""
    return minimum(maximum(x, lo), hi)
