"""The rest of NumPy's functions on Arrays. Most need no code here, because they only move or combine entries."""

from functools import partial
from typing import Any

import numpy as np

from autograd import rules
from autograd.arrays.elementwise import each
from autograd.arrays.entries import flat, is_proxy, is_truth, kind_of, objects
from autograd.arrays.indexing import settled
from autograd.arrays.ndarray import FUNCTIONS, Array, implements, unsupported, wrapped
from autograd.value import Value

# NumPy's own code for these is right for any objects. For others, such as `unique`, it would be silently wrong.
_ON_ANY_OBJECTS = """
    all amax amin any append apply_along_axis argmax argmin argpartition argsort argwhere array_split atleast_1d
    atleast_2d atleast_3d average block broadcast_arrays broadcast_to clip column_stack concatenate convolve copyto
    correlate count_nonzero cross cumprod cumsum delete diag diagflat diagonal dsplit dstack empty_like expand_dims
    fill_diagonal flatnonzero flip fliplr flipud hsplit hstack insert kron matrix_transpose max may_share_memory mean
    median meshgrid min moveaxis ndim nonzero outer pad partition polyval prod ptp ravel real repeat reshape roll rot90
    shape shares_memory size sort split squeeze stack std sum swapaxes tile trace transpose trapezoid tril triu unstack
    var vsplit vstack
"""


def _as_numpy_does(function: Any, *args: Any, **kwargs: Any) -> Any:
    result = wrapped(function._implementation(*args, **kwargs))
    if isinstance(result, Array) and len(kinds := set(map(kind_of, objects(result).flat))) > 1 and np.bool_ in kinds:
        numbers = (x * 1.0 if kind_of(x) is np.bool_ else x for x in objects(result).flat)  # an array has one type
        return flat(numbers).reshape(result.shape)
    return result


for _function in [*map(vars(np).get, _ON_ANY_OBJECTS.split()), np.lib.stride_tricks.sliding_window_view]:
    FUNCTIONS[_function] = partial(_as_numpy_does, _function)


def _pick(condition: Any, a: Any, b: Any) -> Any:
    return np.where(condition, a, b)[()]


@implements(np.where)
def where(condition: Any, *choices: Any) -> Any:
    return each(_pick, rules.where, condition, *choices) if choices else np.nonzero(condition)


@implements(np.diff)
def diff(a: Any, *args: Any, **kwargs: Any) -> Any:
    if any(is_proxy(x) and is_truth(x) for x in objects(a).flat):  # NumPy compares truths, and does not subtract them
        return unsupported("np.diff of truths", np.diff, a, *args, **kwargs)
    return _as_numpy_does(np.diff, a, *args, **kwargs)


@implements(np.copy)
def copy(a: Any) -> Any:
    return a.copy() if isinstance(a, Array) else a * 1.0


@implements(np.take)
def take(a: Any, indices: Any, axis: int | None = None) -> Any:
    if axis is None:
        return wrapped(objects(a).ravel())[indices]
    return wrapped(objects(a))[(slice(None),) * range(np.ndim(a))[axis] + (indices,)]


@implements(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: int = -1) -> Any:
    key = list(np.indices(np.shape(arr), sparse=True))
    key[axis] = indices
    return wrapped(objects(arr))[tuple(key)]


@implements(np.zeros_like)
def zeros_like(a: Any, dtype: Any = None, shape: Any = None) -> Any:
    return full_like(a, 0, dtype, shape=shape)


@implements(np.ones_like)
def ones_like(a: Any, dtype: Any = None, shape: Any = None) -> Any:
    return full_like(a, 1, dtype, shape=shape)


@implements(np.full_like)
def full_like(a: Any, fill_value: Any, dtype: Any = None, shape: Any = None) -> Any:
    """An Array, so that Values can be stored in it; unless another type is asked for."""
    entries, shape = objects(a), np.shape(a) if shape is None else shape
    if dtype is not None and np.dtype(dtype).kind not in "fO":
        return np.full(shape, settled(fill_value), dtype)
    kind = kind_of(entries.flat[0]) if entries.size and is_proxy(entries.flat[0]) and dtype is None else float
    filling = objects(fill_value)
    filling = flat(x if isinstance(x, Value) else kind(x) for x in filling.flat).reshape(filling.shape)
    return np.broadcast_to(filling, shape).copy()


@implements(np.round, np.around)
def round_to(a: Any, decimals: int = 0) -> Any:
    scale = 10.0 ** abs(decimals)
    return np.rint(a * scale) / scale if decimals >= 0 else np.rint(a / scale) * scale


@implements(np.nan_to_num)
def nan_to_num(x: Any, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None) -> Any:
    limits = np.nan_to_num([np.nan, np.inf, -np.inf], nan=nan, posinf=posinf, neginf=neginf).tolist()
    return np.where(np.isnan(x), limits[0], np.where(np.isinf(x), np.where(x > 0, *limits[1:]), x))


def _decided(truths: Any) -> Any:
    """A test's answer as NumPy's bools. For plain numbers that are being traced, it can stay in the graph."""
    return truths if all(map(is_proxy, objects(truths).flat)) else settled(truths)


@implements(np.isclose)
def isclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Any:
    is_near = np.less_equal(np.abs(np.subtract(a, b)), atol + rtol * np.abs(b)) & np.isfinite(b)
    return _decided(is_near | np.equal(a, b) | (np.isnan(a) & np.isnan(b) & equal_nan))


@implements(np.allclose)
def allclose(a: Any, b: Any, *args: Any, **kwargs: Any) -> bool:
    return bool(np.all(isclose(a, b, *args, **kwargs)))


@implements(np.array_equal)
def array_equal(a: Any, b: Any, equal_nan: bool = False) -> bool:
    return np.shape(a) == np.shape(b) and allclose(a, b, 0, 0, equal_nan)
