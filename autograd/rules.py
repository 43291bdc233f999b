"""The calculus table: every op, with its value and its partial derivatives.

A value function takes floats, and may branch and use `math`. A partial takes the op's inputs and then its
output. It is written with other ops and never branches, so the same line runs on floats (`backward`), on
Values (`grad`) and as machine code (`compile`).

Where Python would raise, as for log(0), the op gives the IEEE answer: see `interop/ieee`.
"""

import math
import operator
from typing import Any, overload

from autograd.interop.signatures import Binary, Nary, Operand, Unary, V
from autograd.op import binary, nary, unary

# Arithmetic

add: Binary = binary("add", operator.add, lambda a, b, out: 1.0, lambda a, b, out: 1.0)
sub: Binary = binary("sub", operator.sub, lambda a, b, out: 1.0, lambda a, b, out: -1.0)
mul: Binary = binary("mul", operator.mul, lambda a, b, out: b, lambda a, b, out: a)
div: Binary = binary("div", operator.truediv, lambda a, b, out: 1 / b, lambda a, b, out: -out / b)
neg: Unary = unary("neg", operator.neg, lambda x, out: -1.0)
mod: Binary = binary("mod", operator.mod, lambda a, b, out: 1.0, lambda a, b, out: -floordiv(a, b))

# a ** 0 has slope 0 for every a, and 0 ** b has slope 0 from b = 0 upwards.
power: Binary = binary(
    "pow",
    math.pow,
    lambda a, b, out: times(b, power(a, b - 1.0)),
    lambda a, b, out: times(out, log(a + equal(a, 0.0) * equal(b, 0.0))),
)

# The product of the chain rule. Zero wins over infinity and NaN, so an unused branch cannot leak either.
times: Binary = binary("times", lambda a, b: 0.0 if a == 0 or b == 0 else a * b, *mul.partials)

# Exponentials

exp: Unary = unary("exp", math.exp, lambda x, out: out)
expm1: Unary = unary("expm1", math.expm1, lambda x, out: exp(x))
log: Unary = unary("log", math.log, lambda x, out: 1 / x)
log2: Unary = unary("log2", math.log2, lambda x, out: 1 / x / math.log(2))
log10: Unary = unary("log10", math.log10, lambda x, out: 1 / x / math.log(10))
log1p: Unary = unary("log1p", math.log1p, lambda x, out: 1 / (1 + x))
sqrt: Unary = unary("sqrt", math.sqrt, lambda x, out: 0.5 / out)

# Circles

sin: Unary = unary("sin", math.sin, lambda x, out: cos(x))
cos: Unary = unary("cos", math.cos, lambda x, out: -sin(x))
tan: Unary = unary("tan", math.tan, lambda x, out: 1 + out * out)
asin: Unary = unary("asin", math.asin, lambda x, out: 1 / sqrt((1 - x) * (1 + x)))
acos: Unary = unary("acos", math.acos, lambda x, out: -1 / sqrt((1 - x) * (1 + x)))
atan: Unary = unary("atan", math.atan, lambda x, out: 1 / (1 + x * x))

# At the origin, a length and an angle have slope 0: there they divide 0 by 1.
nonzero: Unary = unary("nonzero", lambda x: x or 1.0, lambda x, out: 1.0)
hypot: Binary = binary("hypot", math.hypot, lambda a, b, out: a / nonzero(out), lambda a, b, out: b / nonzero(out))
atan2: Binary = binary(
    "atan2",
    math.atan2,
    lambda a, b, out: b / nonzero(hypot(a, b)) / nonzero(hypot(a, b)),
    lambda a, b, out: -a / nonzero(hypot(a, b)) / nonzero(hypot(a, b)),
)

# Hyperbolas

sinh: Unary = unary("sinh", math.sinh, lambda x, out: cosh(x))
cosh: Unary = unary("cosh", math.cosh, lambda x, out: sinh(x))
asinh: Unary = unary("asinh", math.asinh, lambda x, out: 1 / hypot(x, 1.0))
acosh: Unary = unary("acosh", math.acosh, lambda x, out: 1 / (sqrt(x - 1) * sqrt(x + 1)))
atanh: Unary = unary("atanh", math.atanh, lambda x, out: 1 / ((1 - x) * (1 + x)))


# S-curves. The textbook slopes 1 - out² and out (1 - out) round to zero in the tails; these do not.


def _sech(x: float) -> float:
    small = math.exp(-abs(x))
    return 2 * small / (1 + small * small)


def _sigmoid(x: float) -> float:
    small = math.exp(-abs(x))
    return (1.0 if x >= 0 else small) / (1 + small)


sech: Unary = unary("sech", _sech, lambda x, out: -out * tanh(x))
tanh: Unary = unary("tanh", math.tanh, lambda x, out: sech(x) ** 2)
sigmoid: Unary = unary("sigmoid", _sigmoid, lambda x, out: out * sigmoid(-x))

# Smooth ramps

softplus: Unary = unary("softplus", lambda x: relu(x) + math.log1p(math.exp(-abs(x))), lambda x, out: sigmoid(x))
silu: Unary = unary(
    "silu",
    lambda x: times(x, _sigmoid(x)),
    lambda x, out: sigmoid(x) + times(out, sigmoid(-x)),
)
logaddexp: Binary = binary(
    "logaddexp",
    lambda a, b: a + math.log(2) if a == b else maximum(a, b) + softplus(-abs(a - b)),
    lambda a, b, out: sigmoid(a - b),
    lambda a, b, out: sigmoid(b - a),
)


# Comparisons give 1 or 0, and are flat.


def flat(*operands: Operand | float) -> float:
    """The partial of an output that does not move with that input."""
    return 0.0


less: Binary = binary("lt", lambda a, b: 1.0 if a < b else 0.0, flat, flat)
less_equal: Binary = binary("le", lambda a, b: 1.0 if a <= b else 0.0, flat, flat)
greater: Binary = binary("gt", lambda a, b: 1.0 if a > b else 0.0, flat, flat)
greater_equal: Binary = binary("ge", lambda a, b: 1.0 if a >= b else 0.0, flat, flat)
equal: Binary = binary("equal", lambda a, b: 1.0 if a == b else 0.0, flat, flat)
not_equal: Binary = binary("ne", lambda a, b: 1.0 if a != b else 0.0, flat, flat)
both: Binary = binary("and", lambda a, b: 1.0 if a and b else 0.0, flat, flat)
either: Binary = binary("or", lambda a, b: 1.0 if a or b else 0.0, flat, flat)
negation: Unary = unary("not", lambda x: 0.0 if x else 1.0, flat)
COMPARISONS = {less, less_equal, greater, greater_equal, equal, not_equal, both, either, negation}

# Staircases are flat too.

floor: Unary = unary("floor", lambda x: math.copysign(math.floor(x), x), flat)
ceil: Unary = unary("ceil", lambda x: math.copysign(math.ceil(x), x), flat)
sign: Unary = unary("sign", lambda x: step(x) - step(-x), flat)
floordiv: Binary = binary("floordiv", operator.floordiv, flat, flat)

# Kinks. Each passes a NaN on, in its value and in its slope.

# At 0, relu and abs have slope 0, and leaky_relu has its leak.
step: Unary = unary("step", lambda x: 1.0 if x > 0 else 0.0 if x <= 0 else x, flat)
relu: Unary = unary("relu", lambda x: 0.0 if x <= 0 else x, lambda x, out: step(x))
absolute: Unary = unary("abs", math.fabs, lambda x, out: sign(x))
leaky: Binary = binary(
    "leaky_relu",
    lambda a, b: a if a > 0 else a * b,
    lambda a, b, out: step(a) + (1 - step(a)) * b,
    lambda a, b, out: -relu(-a),
)

# A tie splits the gradient evenly.
half_step: Binary = binary(
    "half_step", lambda a, b: 1.0 if a > b else 0.0 if a < b else 0.5 if a == b else a + b, flat, flat
)
maximum: Binary = binary(
    "maximum",
    lambda a, b: a if a > b or a != a else b,
    lambda a, b, out: half_step(a, b),
    lambda a, b, out: half_step(b, a),
)
minimum: Binary = binary(
    "minimum",
    lambda a, b: a if a < b or a != a else b,
    lambda a, b, out: half_step(b, a),
    lambda a, b, out: half_step(a, b),
)

# Here a tie gives all of it to the first, as pooling does in PyTorch.
first_maximum: Binary = binary(
    "first_maximum",
    lambda a, b: a if a >= b or a != a else b,
    lambda a, b, out: greater_equal(a, b),
    lambda a, b, out: less(a, b),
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
stop_gradient: Unary = unary("detach", lambda x: x, flat)

# A number, with the given slope with respect to x: how a number from elsewhere joins the graph.
attach: Nary = nary(
    "attach",
    lambda number, x, slope: number,
    lambda number, x, slope, out: 1.0,
    lambda number, x, slope, out: slope,
    flat,
)


@overload
def leaky_relu(x: V, slope: Operand | float = 0.01) -> V: ...
@overload
def leaky_relu(x: float, slope: float = 0.01) -> float: ...
def leaky_relu(x: Any, slope: Any = 0.01) -> Any:
    """x where it is positive, else `slope * x`."""
    return leaky(x, slope)


@overload
def clip(x: V, lo: Operand | float, hi: Operand | float) -> V: ...
@overload
def clip(x: float, lo: float, hi: float) -> float: ...
@overload
def clip(x: V | float, lo: V | float, hi: V | float) -> V | float: ...
def clip(x: Any, lo: Any, hi: Any) -> Any:
    """x, held between `lo` and `hi`."""
    return minimum(maximum(x, lo), hi)
