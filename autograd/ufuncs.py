"""NumPy's elementwise functions on Values, and our ops on NumPy's arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import autograd.value as core
from autograd.ieee import REAL

_OUR_NAMES = {
    "subtract": "sub", "multiply": "mul", "divide": "div", "power": "pow", "negative": "neg",
    "absolute": "abs", "fabs": "abs", "arctan": "atan", "arctan2": "atan2", "not_equal": "ne",
    "less": "lt", "less_equal": "le", "greater": "gt", "greater_equal": "ge",
}  # fmt: skip


def elementwise(function: Callable[..., Any], *operands: Any, **options: Any) -> Any:
    """Apply an op to each element of arrays, giving an array of objects."""
    for operand in operands:
        if not isinstance(operand, (np.ndarray, core.Value, *REAL)):
            raise TypeError(
                f"{function.__name__} takes Values, real numbers or arrays, but got {type(operand).__name__}"
            )
    with np.errstate(all="ignore"):
        return np.frompyfunc(function, len(operands), 1)(*map(_objects, operands), **options)


def dispatch(ops: dict[str, Any], ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
    """Answer a NumPy function such as `np.exp` with the op of that name."""
    function = ops.get(_OUR_NAMES.get(ufunc.__name__, ufunc.__name__))
    if function is None or method != "__call__":
        return getattr(ufunc, method)(*map(_objects, operands), **options)
    if not options and all(isinstance(operand, (core.Value, *REAL)) for operand in operands):
        return function(*operands)
    return elementwise(function, *map(_objects, operands), **options)


def _objects(operand: object) -> NDArray[np.object_]:
    return np.asarray(operand, dtype=object)
