"""Floats that never raise.

Python raises on log(0), 1 / 0 and exp(1000), where IEEE arithmetic, NumPy and machine code all answer with an
infinity or a NaN. So each op has a twin that works on NumPy's floats, and that is asked whenever Python raises.
"""

import math
from collections.abc import Callable

import numpy as np

FAULTS = (ArithmeticError, ValueError)


def twin_of(function: Callable[..., float]) -> Callable[..., float]:
    """NumPy's version of a function of `math`. Any other function, such as `1 / x`, is its own twin."""
    name = getattr(function, "__name__", "")
    return getattr(np, name, function) if getattr(math, name, None) is function else function


def evaluate(function: Callable[..., float], *numbers: float) -> float:
    """Call a function on NumPy's floats."""
    with np.errstate(all="ignore"):
        return float(function(*map(np.float64, numbers)))


def call(function: Callable[..., float], *numbers: float) -> float:
    """`function(*numbers)`; or, if that raises, the IEEE answer."""
    try:
        return function(*numbers)
    except FAULTS:
        return evaluate(function, *numbers)
