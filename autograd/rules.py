"""The calculus table: every op, with its value and its partial derivatives.

A value function takes floats, and may branch and use `math`. A partial takes the op's inputs and then its
output. It is written with other ops and never branches, so the same line runs on floats (`backward`), on
Values (`grad`) and as machine code (`compile`).

Where Python would raise, as for log(0), the op gives the IEEE answer: see `interop/ieee`.
"""

import math
import operator
from typing import overload

import numpy as np

from autograd.interop.operand import Operand
from autograd.op import BinaryOp, Number, Op, UnaryOp, binary, nary, unary

# Arithmetic

add: BinaryOp = binary("add", operator.add, lambda a, b, out: 1.0, lambda a, b, out: 1.0)
sub: BinaryOp = binary("sub", operator.sub, lambda a, b, out: 1.0, lambda a, b, out: -1.0)
mul: BinaryOp = binary("mul", operator.mul, lambda a, b, out: b, lambda a, b, out: a)
div: BinaryOp = binary("div", operator.truediv, lambda a, b, out: 1 / b, lambda a, b, out: -out / b)
neg: UnaryOp = unary("neg", operator.neg, lambda x, out: -1.0)
mod: BinaryOp = binary("mod", operator.mod, lambda a, b, out: 1.0, lambda a, b, out: -floordiv(a, b))

# a ** 0 has slope 0 for every a, and 0 ** b has slope 0 from b = 0 upwards.
power: BinaryOp = binary(
    "pow",
    math.pow,
    lambda a, b, out: times(b, power(a, b - 1.0)),
    lambda a, b, out: times(out, log(a + equal(a, 0.0) * equal(b, 0.0))),
)

# The product of the chain rule. Zero wins over infinity and NaN, so an unused branch cannot leak either.
times: BinaryOp = binary("times", lambda a, b: 0.0 if a == 0 or b == 0 else a * b, *mul.partials)

# Exponentials

exp: UnaryOp = unary("exp", math.exp, lambda x, out: out)
expm1: UnaryOp = unary("expm1", math.expm1, lambda x, out: exp(x))
log: UnaryOp = unary("log", math.log, lambda x, out: 1 / x)
log2: UnaryOp = unary("log2", math.log2, lambda x, out: 1 / x / math.log(2))
log10: UnaryOp = unary("log10", math.log10, lambda x, out: 1 / x / math.log(10))
log1p: UnaryOp = unary("log1p", math.log1p, lambda x, out: 1 / (1 + x))
sqrt: UnaryOp = unary("sqrt", math.sqrt, lambda x, out: 0.5 / out)

# Circles

sin: UnaryOp = unary("sin", math.sin, lambda x, out: cos(x))
cos: UnaryOp = unary("cos", math.cos, lambda x, out: -sin(x))
tan: UnaryOp = unary("tan", math.tan, lambda x, out: 1 + out * out)
asin: UnaryOp = unary("asin", math.asin, lambda x, out: div(1.0, sqrt((1 - x) * (1 + x))))
acos: UnaryOp = unary("acos", math.acos, lambda x, out: div(-1.0, sqrt((1 - x) * (1 + x))))
atan: UnaryOp = unary("atan", math.atan, lambda x, out: 1 / (1 + x * x))

# At the origin, a length and an angle have slope 0: there they divide 0 by 1.
nonzero: UnaryOp = unary("nonzero", lambda x: x or 1.0, lambda x, out: 1.0)
hypot: BinaryOp = binary("hypot", math.hypot, lambda a, b, out: a / nonzero(out), lambda a, b, out: b / nonzero(out))
atan2: BinaryOp = binary(
    "atan2",
    math.atan2,
    lambda a, b, out: b / nonzero(hypot(a, b)) / nonzero(hypot(a, b)),
    lambda a, b, out: -a / nonzero(hypot(a, b)) / nonzero(hypot(a, b)),
)

# Hyperbolas

sinh: UnaryOp = unary("sinh", math.sinh, lambda x, out: cosh(x))
cosh: UnaryOp = unary("cosh", math.cosh, lambda x, out: sinh(x))
asinh: UnaryOp = unary("asinh", math.asinh, lambda x, out: 1 / hypot(x, 1.0))
acosh: UnaryOp = unary("acosh", math.acosh, lambda x, out: div(1.0, sqrt(x - 1) * sqrt(x + 1)))
atanh: UnaryOp = unary("atanh", math.atanh, lambda x, out: 1 / ((1 - x) * (1 + x)))


# S-curves. The textbook slopes 1 - out² and out (1 - out) round to zero in the tails; these do not.


def _sech(x: float) -> float:
    small = math.exp(-abs(x))
    return 2 * small / (1 + small * small)


def _sigmoid(x: float) -> float:
    small = math.exp(-abs(x))
    return (1.0 if x >= 0 else small) / (1 + small)


sech: UnaryOp = unary("sech", _sech, lambda x, out: -out * tanh(x))
tanh: UnaryOp = unary("tanh", math.tanh, lambda x, out: sech(x) ** 2)
sigmoid: UnaryOp = unary("sigmoid", _sigmoid, lambda x, out: out * sigmoid(-x))

# Smooth ramps

softplus: UnaryOp = unary("softplus", lambda x: relu(x) + math.log1p(math.exp(-abs(x))), lambda x, out: sigmoid(x))
silu: UnaryOp = unary(
    "silu",
    lambda x: times(x, _sigmoid(x)),
    lambda x, out: sigmoid(x) + times(out, sigmoid(-x)),
)
logaddexp: BinaryOp = binary(
    "logaddexp",
    lambda a, b: a + math.log(2) if a == b else maximum(a, b) + softplus(-abs(a - b)),
    lambda a, b, out: sigmoid(a - b),
    lambda a, b, out: sigmoid(b - a),
)


# Comparisons give 1 or 0, and are flat.


def flat(*operands: Operand | float) -> float:
    """The partial of an output that does not move with that input."""
    return 0.0


less: BinaryOp = binary("lt", lambda a, b: 1.0 if a < b else 0.0, flat, flat)
less_equal: BinaryOp = binary("le", lambda a, b: 1.0 if a <= b else 0.0, flat, flat)
greater: BinaryOp = binary("gt", lambda a, b: 1.0 if a > b else 0.0, flat, flat)
greater_equal: BinaryOp = binary("ge", lambda a, b: 1.0 if a >= b else 0.0, flat, flat)
equal: BinaryOp = binary("equal", lambda a, b: 1.0 if a == b else 0.0, flat, flat)
not_equal: BinaryOp = binary("ne", lambda a, b: 1.0 if a != b else 0.0, flat, flat)
both: BinaryOp = binary("and", lambda a, b: 1.0 if a and b else 0.0, flat, flat)
either: BinaryOp = binary("or", lambda a, b: 1.0 if a or b else 0.0, flat, flat)
negation: UnaryOp = unary("not", lambda x: 0.0 if x else 1.0, flat)
COMPARISONS = {less, less_equal, greater, greater_equal, equal, not_equal, both, either, negation}

# Staircases are flat too.

floor: UnaryOp = unary("floor", lambda x: math.copysign(math.floor(x), x), flat, twin=np.floor)
ceil: UnaryOp = unary("ceil", lambda x: math.copysign(math.ceil(x), x), flat, twin=np.ceil)
sign: UnaryOp = unary("sign", lambda x: step(x) - step(-x), flat)
floordiv: BinaryOp = binary("floordiv", operator.floordiv, flat, flat)

# Kinks. Each passes a NaN on, in its value and in its slope.

# At 0, relu and abs have slope 0, and leaky_relu has its leak.
step: UnaryOp = unary("step", lambda x: 1.0 if x > 0 else 0.0 if x <= 0 else x, flat)
relu: UnaryOp = unary("relu", lambda x: 0.0 if x <= 0 else x, lambda x, out: step(x))
absolute: UnaryOp = unary("abs", math.fabs, lambda x, out: sign(x))
leaky: BinaryOp = binary(
    "leaky_relu",
    lambda a, b: a if a > 0 else a * b,
    lambda a, b, out: step(a) + (1 - step(a)) * b,
    lambda a, b, out: -relu(-a),
)

# A tie splits the gradient evenly.
half_step: BinaryOp = binary(
    "half_step", lambda a, b: 1.0 if a > b else 0.0 if a < b else 0.5 if a == b else a + b, flat, flat
)
maximum: BinaryOp = binary(
    "maximum",
    lambda a, b: a if a > b or a != a else b,
    lambda a, b, out: half_step(a, b),
    lambda a, b, out: half_step(b, a),
)
minimum: BinaryOp = binary(
    "minimum",
    lambda a, b: a if a < b or a != a else b,
    lambda a, b, out: half_step(b, a),
    lambda a, b, out: half_step(a, b),
)

# Here a tie gives all of it to the first, as pooling does in PyTorch.
first_maximum: BinaryOp = binary(
    "first_maximum",
    lambda a, b: a if a >= b or a != a else b,
    lambda a, b, out: greater_equal(a, b),
    lambda a, b, out: less(a, b),
)

# Selection

where: Op = nary(
    "where",
    lambda cond, a, b: a if cond != 0 else b,
    flat,
    lambda cond, a, b, out: not_equal(cond, 0.0),
    lambda cond, a, b, out: equal(cond, 0.0),
)

# The number x, with no gradient through it.
stop_gradient: UnaryOp = unary("detach", lambda x: x, flat)

# A number, with the given slope with respect to x: how a number from elsewhere joins the graph.
attach: Op = nary(
    "attach",
    lambda number, x, slope: number,
    lambda number, x, slope, out: 1.0,
    lambda number, x, slope, out: slope,
    flat,
)


@overload
def leaky_relu[V: Operand](x: V, slope: Operand | float = 0.01) -> V: ...
@overload
def leaky_relu(x: float, slope: float = 0.01) -> float: ...
def leaky_relu(x: Number, slope: Number = 0.01) -> Number:
    """x where it is positive, else `slope * x`."""
    return leaky(x, slope)


@overload
def clip[V: Operand](x: V, lo: Operand | float, hi: Operand | float) -> V: ...
@overload
def clip(x: float, lo: float, hi: float) -> float: ...
@overload
def clip[V: Operand](x: V | float, lo: V | float, hi: V | float) -> V | float: ...
def clip(x: Number, lo: Number, hi: Number) -> Number:
    """x, held between `lo` and `hi`."""
    return minimum(maximum(x, lo), hi)
