"""Scalar automatic differentiation. Read `value`, then `rules`, then `backprop`."""

from autograd.value import Scalar, Value  # first, because the ops and the class refer to each other

# isort: split
from autograd.backprop import Step, steps
from autograd.check import GradientReport, NonFinite, find_nonfinite, gradcheck
from autograd.compiler import Compiled, TraceError, compile
from autograd.custom import define_op
from autograd.derivatives import grad, hessian, jacobian
from autograd.noise import uniform
from autograd.reductions import dot, log_softmax, logsumexp, mean, softmax, sum, take
from autograd.rules import (
    atan,
    atan2,
    clip,
    cos,
    cosh,
    equal,
    erf,
    exp,
    expm1,
    gelu,
    leaky_relu,
    log,
    log1p,
    maximum,
    minimum,
    relu,
    sigmoid,
    silu,
    sin,
    sinh,
    softplus,
    sqrt,
    tan,
    tanh,
    where,
)

__all__ = [
    "Compiled", "GradientReport", "NonFinite", "Scalar", "Step", "TraceError", "Value", "atan", "atan2",
    "clip", "compile", "cos", "cosh", "define_op", "dot", "equal", "erf", "exp", "expm1", "find_nonfinite",
    "gelu", "grad", "gradcheck", "hessian", "jacobian", "leaky_relu", "log", "log1p", "log_softmax",
    "logsumexp", "maximum", "mean", "minimum", "relu", "sigmoid", "silu", "sin", "sinh", "softmax",
    "softplus", "sqrt", "steps", "sum", "take", "tan", "tanh", "uniform", "where",
]  # fmt: skip
