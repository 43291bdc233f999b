"""Floats that never raise.

Python raises on log(0), 1 / 0 and exp(1000), where IEEE arithmetic, NumPy and machine code all answer with
an infinity or a NaN. So a function that raises is run again on NumPy's floats, with NumPy standing in for `math`.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

REAL = (float, int, np.floating, np.integer, np.bool_, Fraction)
FAULTS = (ArithmeticError, ValueError)


def call(function: Callable[..., Any], *numbers: Any) -> Any:
    """`function(*numbers)`; or, if that raises, the IEEE answer."""
    try:
        return function(*numbers)
    except FAULTS:
        return evaluate(function, *numbers)


def evaluate(function: Callable[..., Any], *numbers: float) -> float:
    """Call a function of floats under IEEE rules."""
    with np.errstate(all="ignore"):
        return float(_stand_in(function)(*map(np.float64, numbers)))


def _log(x: float, base: float | None = None) -> Any:
    return np.log(x) if base is None else np.log(x) / np.log(base)


def _lgamma(x: float) -> float:
    try:
        return math.lgamma(x)
    except FAULTS:  # a pole, or an overflow
        return math.inf


_MATH = ModuleType("math")
vars(_MATH).update({name: getattr(np, name, thing) for name, thing in vars(math).items() if not name.startswith("_")})
vars(_MATH).update(log=_log, lgamma=_lgamma, remainder=math.remainder, prod=math.prod, isclose=math.isclose)


def _stand_in(thing: Any) -> Any:
    if thing is math:
        return _MATH
    if isinstance(thing, BuiltinFunctionType) and thing.__self__ is math:
        return getattr(_MATH, thing.__name__)
    if isinstance(thing, FunctionType) and not str(thing.__module__).startswith("numpy"):
        return partial(_call_with_stand_ins, thing)
    return thing


def _call_with_stand_ins(function: FunctionType, *args: Any, **kwargs: Any) -> Any:
    home = function.__globals__
    seen = home | {name: _stand_in(home[name]) for name in _names(function.__code__) if name in home}
    cells = tuple(CellType(_stand_in(cell.cell_contents)) for cell in function.__closure__ or ())
    twin = FunctionType(function.__code__, seen, function.__name__, function.__defaults__, cells)
    twin.__kwdefaults__ = function.__kwdefaults__
    return twin(*args, **kwargs)


def _names(code: CodeType) -> list[str]:
    return [
        *code.co_names,
        *(name for inner in code.co_consts if isinstance(inner, CodeType) for name in _names(inner)),
    ]
