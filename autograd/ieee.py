"""Floats that never raise.

Python raises on log(0), 1 / 0 and exp(1000), where IEEE arithmetic, NumPy and machine code all answer with
an infinity or a NaN. So a value function that raises is run again with NumPy standing in for `math`.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from types import BuiltinFunctionType, FunctionType
from typing import Any

import numpy as np

from autograd.functions import rebind

REAL = (float, int, np.floating, np.integer, np.bool_, Fraction)
FAULTS = (ArithmeticError, ValueError)


def real(number: object) -> float:
    """`number` as a float, if it is a real number."""
    if isinstance(number, REAL):
        return float(number)
    raise TypeError(f"expected a real number, but got {type(number).__name__} {number!r:.60}")


def evaluate(function: Callable[..., Any], *numbers: float) -> float:
    """Call a value function under IEEE rules."""
    with np.errstate(all="ignore"):
        return real(_call(function, *map(np.float64, numbers)))


def _call(function: Callable[..., Any], *numbers: Any) -> Any:
    return (rebind(function, _stand_in) if isinstance(function, FunctionType) else _stand_in(function))(*numbers)


def _stand_in(thing: Any) -> Any:
    if isinstance(thing, BuiltinFunctionType) and thing.__self__ is math:
        return getattr(np, thing.__name__, thing)
    if isinstance(thing, FunctionType) and not thing.__module__.startswith(("autograd", "numpy")):
        return partial(_call, thing)
    return thing
