"""The entries of an Array: Values, plain numbers, and the compiler's proxies, which pass for plain numbers."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autograd import rules
from autograd.arrays.limits import require_size
from autograd.interop.dtypes import REAL
from autograd.value import Value

type Objects = NDArray[np.object_]

NUMBERS = {float, int, bool, np.float64, np.int64, np.bool_}
WIDEST: dict[str, type] = {"f": np.float64, "i": np.int64, "u": np.int64, "b": np.bool_}


def objects(operand: object) -> Objects:
    """Anything that NumPy can read, as an ordinary array of objects. On that, NumPy does not call us back."""
    if isinstance(operand, Value):
        return flat([operand]).reshape(())
    if isinstance(operand, np.ma.MaskedArray) and np.ma.is_masked(operand):
        raise ValueError("the array has a masked cell, where a number should be")
    if isinstance(operand, np.ndarray):
        require_size("this array", operand.size)
    return np.asarray(operand, dtype=object)


def flat(items: Iterable[object]) -> Objects:
    """Some items along one axis."""
    return np.fromiter(items, object)


def kind_of(number: object) -> type:
    """The type of a plain number, widened to 64 bits; the type that a proxy passes for; or Value."""
    if type(number) in NUMBERS:
        return type(number)
    if isinstance(number, Value):
        return getattr(type(number), "plain", Value)
    return WIDEST[number.dtype.kind] if isinstance(number, np.generic) else int if isinstance(number, int) else float


def is_proxy(x: object) -> bool:
    return isinstance(x, Value) and isinstance(x, REAL)


def are_all_values(entries: Objects) -> bool:
    """Whether there is no plain number, and no proxy for one."""
    return all(issubclass(kind, Value) and not hasattr(kind, "plain") for kind in set(map(type, entries.flat)))


def is_truth(x: object) -> bool:
    """Whether it is a bool, or the result of a comparison."""
    return kind_of(x) in (bool, np.bool_) or (kind_of(x) is Value and getattr(x, "_op", None) in rules.COMPARISONS)


@cache
def result_kind(function: Callable[..., Any], *kinds: type) -> type:
    """The type that a function gives for numbers of these types."""
    if Value in kinds:
        return Value
    try:
        with np.errstate(all="ignore"):
            return kind_of(function(*(kind(1) for kind in kinds)))
    except TypeError:
        return float


def apart(entries: Objects) -> Objects:
    """A new node for each Value. Where one entry of a result feeds another, its `.grad` would count that use."""
    return flat(x * 1.0 if kind_of(x) is Value else x for x in entries.flat).reshape(entries.shape)


def retyped(x: Any, kind: type) -> Any:
    """A result that has just been made, as the type of number that NumPy would have given."""
    if kind is Value:
        return x
    if not isinstance(x, Value):
        return kind(x)
    return x.pass_for(kind) if is_proxy(x) else x  # type: ignore[attr-defined]
