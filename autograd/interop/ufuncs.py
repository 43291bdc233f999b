"""NumPy's elementwise functions on Values, and our ops on NumPy's arrays."""

import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from autograd.interop.dtypes import REAL
from autograd.interop.operand import Operand

# These go through Python's operators, so that `np.add(x, 1)` is whatever `x + 1` is.
_OPERATORS: dict[str, Callable[..., Any]] = {
    "add": operator.add, "subtract": operator.sub, "multiply": operator.mul, "divide": operator.truediv,
    "power": operator.pow, "float_power": operator.pow, "remainder": operator.mod, "floor_divide": operator.floordiv,
    "negative": operator.neg, "positive": operator.pos, "conjugate": operator.pos, "absolute": abs, "fabs": abs,
    "less": operator.lt, "less_equal": operator.le, "greater": operator.gt, "greater_equal": operator.ge,
    "bitwise_and": operator.and_, "bitwise_or": operator.or_, "invert": operator.invert,
    "square": lambda x: x * x, "reciprocal": lambda x: 1 / x, "exp2": lambda x: 2.0**x,
    "logical_and": lambda a, b: (a != 0) & (b != 0), "logical_or": lambda a, b: (a != 0) | (b != 0),
    "logical_not": lambda x: x == 0, "isnan": lambda x: ~(x <= np.inf), "isinf": lambda x: abs(x) == np.inf,
    "bitwise_xor": operator.xor, "trunc": math.trunc, "real": lambda x: x, "imag": lambda x: 0.0,
    "rint": lambda x: round(x) * 1.0, "clip": lambda x, lo, hi: np.minimum(np.maximum(x, lo), hi),
    "logical_xor": lambda a, b: (a != 0) != (b != 0),
    "isfinite": lambda x: abs(x) < np.inf, "deg2rad": lambda x: x * (np.pi / 180),
    "rad2deg": lambda x: x * (180 / np.pi),
    "radians": lambda x: x * (np.pi / 180), "degrees": lambda x: x * (180 / np.pi),
}  # fmt: skip
_OUR_NAMES = {"not_equal": "ne", "gammaln": "lgamma", "expit": "sigmoid"}


def scalar_function(ops: Mapping[str, Any], ufunc: np.ufunc) -> Callable[..., Any] | None:
    """What `ufunc` does to single Values, if it can do anything."""
    name = ufunc.__name__
    return _OPERATORS.get(name) or ops.get(_OUR_NAMES.get(name, name.replace("arc", "a")))


def elementwise(function: Callable[..., Any], *operands: Any) -> Any:
    """Apply an op to each entry of some arrays. An Array or a Value among them makes the result an Array."""
    with np.errstate(all="ignore"):
        result = np.frompyfunc(function, len(operands), 1)(*operands)
    are_plain = all(not isinstance(x, Operand) and np.asarray(x).dtype != object for x in operands)
    return result.astype(np.float64) if are_plain and isinstance(result, np.ndarray) else result


def dispatch(ops: Mapping[str, Any], ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
    """Answer a NumPy function of single numbers, such as `np.exp`, with the op of that name."""
    function = scalar_function(ops, ufunc)
    if (
        function is None
        or method != "__call__"
        or options
        or not all(isinstance(x, (Operand, *REAL)) for x in operands)
    ):
        return NotImplemented
    # A NumPy number on the left of an operator would only come back here.
    return function(*(x.item() if issubclass(type(x), np.generic) else x for x in operands))
