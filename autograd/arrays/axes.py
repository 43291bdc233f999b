"""`softmax`, `log_softmax` and `logsumexp`, on a sequence or along an axis of an array."""

from collections.abc import Callable, Iterable
from typing import Any, overload

import numpy as np

from autograd import reductions
from autograd.arrays.elementwise import over_axes
from autograd.arrays.entries import flat, objects, retyped
from autograd.arrays.ndarray import Array, wrapped
from autograd.value import Scalar, Value

type Axis = int | tuple[int, ...] | None


@overload
def softmax(values: np.ndarray, axis: int | None = None) -> Array: ...
@overload
def softmax(values: Iterable[Scalar]) -> list[Value]: ...
@overload
def softmax(values: Iterable[Any], axis: int) -> Array: ...
def softmax(values: Any, axis: int | None = None) -> Any:
    """Probabilities in proportion to exp(value). For an array, they sum to 1 along `axis`, by default the last."""
    return _along(reductions.softmax, values, axis)


@overload
def log_softmax(values: np.ndarray, axis: int | None = None) -> Array: ...
@overload
def log_softmax(values: Iterable[Scalar]) -> list[Value]: ...
@overload
def log_softmax(values: Iterable[Any], axis: int) -> Array: ...
def log_softmax(values: Any, axis: int | None = None) -> Any:
    """The logarithms of `softmax(values, axis)`, accurate where those underflow."""
    return _along(reductions.log_softmax, values, axis)


def logsumexp(values: Iterable[Any], axis: Axis = None, keepdims: bool = False) -> Any:
    """log(Σ exp(value)), without overflow: over all the values, or along `axis`."""
    if axis is None and not keepdims:
        return reductions.logsumexp(values)
    result = over_axes(lambda xs: retyped(reductions.logsumexp(xs), np.float64), values, axis, keepdims)
    return _as_floats_if_plain(result)


def _along(function: Callable[[list[Scalar]], list[Value]], values: Any, axis: int | None) -> Any:
    if axis is None and not hasattr(values, "__array__"):
        return function(values)
    axis = -1 if axis is None else axis
    lines = np.moveaxis(objects(values), axis, -1)
    results = flat(
        retyped(x, np.float64) for place in np.ndindex(lines.shape[:-1]) for x in function(lines[place].tolist())
    )
    return _as_floats_if_plain(wrapped(np.moveaxis(results.reshape(lines.shape), -1, axis)))


def _as_floats_if_plain(result: Any) -> Any:
    if isinstance(result, Array) and not any(isinstance(x, Value) for x in objects(result).flat):
        return objects(result).astype(np.float64)
    return result
