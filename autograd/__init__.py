"""Scalar automatic differentiation. Read `value`, then `rules`, then `backprop`."""

from autograd.arrays import Array, array, log_softmax, logsumexp, softmax
from autograd.checks.gradients import GradientReport, gradcheck
from autograd.checks.nonfinite import NonFinite, find_nonfinite
from autograd.compiler.api import Compiled, compile
from autograd.compiler.errors import EagerWarning, TraceError
from autograd.custom import define_op
from autograd.derivatives import Step, forward_steps, grad, hessian, jacobian, jvp, steps, vjp
from autograd.noise import normal, uniform
from autograd.reductions import dot, mean, std, sum, take, var
from autograd.reductions import max as max
from autograd.reductions import min as min
from autograd.rules import (
    acos,
    acosh,
    asin,
    asinh,
    atan,
    atan2,
    atanh,
    ceil,
    clip,
    cos,
    cosh,
    equal,
    exp,
    expm1,
    floor,
    hypot,
    leaky_relu,
    log,
    log1p,
    log2,
    log10,
    logaddexp,
    maximum,
    minimum,
    relu,
    sigmoid,
    sign,
    silu,
    sin,
    sinh,
    softplus,
    sqrt,
    tan,
    tanh,
    where,
)  # fmt: skip
from autograd.source import Source
from autograd.special import erf, gelu, lgamma
from autograd.value import Scalar, Value

# `max` and `min` are left out, so that `from autograd import *` does not hide Python's, which take other arguments.
__all__ = [
    "Array", "Compiled", "EagerWarning", "GradientReport", "NonFinite", "Scalar", "Source", "Step", "TraceError",
    "Value", "acos", "acosh", "array", "asin", "asinh", "atan", "atan2", "atanh", "ceil", "clip", "compile", "cos",
    "cosh", "define_op", "dot", "equal", "erf", "exp", "expm1", "find_nonfinite", "floor", "forward_steps", "gelu",
    "grad", "gradcheck", "hessian", "hypot", "jacobian", "jvp", "leaky_relu", "lgamma", "log", "log1p", "log2", "log10",
    "log_softmax", "logaddexp", "logsumexp", "maximum", "mean", "minimum", "normal", "relu", "sigmoid", "sign", "silu",
    "sin", "sinh", "softmax", "softplus", "sqrt", "std", "steps", "sum", "take", "tan", "tanh", "uniform", "var", "vjp",
    "where",
]  # fmt: skip
