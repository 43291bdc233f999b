"""Proxies for NumPy arrays. A plain array of objects would branch in `>`, `np.where` and `max`; these use ops."""

import operator
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from autograd import reductions, rules
from autograd.compiler.data import shapes
from autograd.compiler.data.shapes import Shape
from autograd.compiler.trace.proxies import Proxy, looked_up, proxy, result_kind, retyped
from autograd.interop import ufuncs
from autograd.interop.dtypes import Floats
from autograd.observer import observer
from autograd.op import OPS
from autograd.source import is_library
from autograd.value import Value

_MORE: dict[str, Any] = {
    "equal": operator.eq, "not_equal": operator.ne, "clip": rules.clip, "rint": round, "bitwise_xor": operator.xor,
    "trunc": lambda x: x.__trunc__(),
}  # fmt: skip
_REDUCTIONS: dict[Any, Callable[[Any], Any]] = {
    np.add: reductions.sum,
    np.maximum: reductions.max,
    np.minimum: reductions.min,
    np.logical_or: lambda xs: reductions.max(x != 0 for x in xs),
    np.logical_and: lambda xs: reductions.min(x != 0 for x in xs),
}

# NumPy's functions that do the same for objects as for numbers. Any other, such as `nan_to_num`, may not.
_ON_ANY_OBJECTS = set(
    """
    all amax amin any append argmax argmin argsort array_split atleast_1d atleast_2d atleast_3d average broadcast_arrays
    broadcast_to clip column_stack concatenate convolve copy copyto correlate cross cumprod cumsum delete diag diagonal
    diff dot dstack einsum empty_like expand_dims flip fliplr flipud full_like hsplit hstack inner insert kron max mean
    meshgrid min moveaxis ndim norm ones_like outer pad polyval prod ptp ravel repeat reshape roll rot90 shape size
    sliding_window_view sort split squeeze stack std sum swapaxes take tensordot tile trace transpose trapezoid tril
    triu var vdot vsplit vstack zeros_like
    """.split()  # noqa: SIM905
)


class Array(np.ndarray):
    """An array of proxies, Values and plain numbers."""

    def __array_ufunc__(self, ufunc: Any, method: Any, /, *inputs: Any, **options: Any) -> Any:
        return _ufunc(ufunc, method, *inputs, **options)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return _function(function, args, kwargs)

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(_plain_key(key))

    def __setitem__(self, key: Any, value: Any) -> None:
        key = _plain_key(key)
        old, new = ({shapes.kind_of(x) for x in np.asarray(_bare(each), object).flat} for each in (self[key], value))
        if old <= {np.int64, np.bool_} and not new <= {*old, int, bool}:
            observer.get().left_graph("storing a float in an array of whole numbers", "Begin with x.astype(float).")
        super().__setitem__(key, value)

    @property
    def dtype(self) -> Any:
        if not is_library(sys._getframe(1).f_code.co_filename):
            observer.get().left_graph("asking for the dtype of a row", "Convert the data before the call.")
        return super().dtype

    def tolist(self) -> Any:
        return _each(lambda x: x.item() if isinstance(x, Proxy) else x, self).view(np.ndarray).tolist()

    def astype(self, dtype: Any, *args: Any, **kwargs: Any) -> Any:
        if np.dtype(dtype).kind not in shapes.WIDEST:
            return super().astype(dtype, *args, **kwargs)
        return _each(lambda x: x.astype(dtype) if isinstance(x, Proxy) else np.dtype(dtype).type(x), self)


def array_of(items: Sequence[Any]) -> Any:
    """A flat Array."""
    return np.fromiter(items, object, len(items)).view(Array)


def with_proxies(shape: Shape, numbers: Floats, each: Callable[[Value], Value] = lambda x: x) -> Any:
    """An argument whose numbers are proxies, passed through `each` in order."""

    def leaf(kind: type, number: float) -> Value:
        return each(proxy(kind, number))

    def array(kind: type, items: list[float]) -> Any:
        return array_of([leaf(kind, x) for x in items])

    return shapes.put_together(shape, iter(numbers.tolist()), leaf, array)


def _plain_key(key: Any) -> Any:
    if isinstance(key, tuple):
        return tuple(map(_plain_key, key))
    return np.array([looked_up(x) for x in key.flat]).reshape(key.shape) if isinstance(key, Array) else key


def _bare(x: Any) -> Any:
    if isinstance(x, Value):
        return np.fromiter([x], object, 1).reshape(())
    return x.view(np.ndarray) if isinstance(x, Array) else x


def _wrapped(x: Any) -> Any:
    if type(x) in (list, tuple):
        return type(x)(map(_wrapped, x))
    return x.view(Array) if isinstance(x, np.ndarray) and x.dtype == object and x.ndim else x


def _each(function: Callable[..., Any], *operands: Any) -> Any:
    return _wrapped(ufuncs.elementwise(function, *map(_bare, operands)))


def _as_numpy_would(model: Callable[..., Any], function: Callable[..., Any], *xs: Any) -> Any:
    """`function(*xs)`, with the type that `model` gives."""
    if not any(isinstance(x, Value) for x in xs):
        return model(*xs)
    kind = result_kind(model, *map(shapes.kind_of, xs))
    result = (rules.either if kind is np.bool_ and model is np.add else function)(*map(_unboxed, xs))
    return result if any(result is x for x in xs) or kind is Value else retyped(result, kind)


def _unboxed(x: Any) -> Any:
    """A NumPy number on the left of an operator would only come back here."""
    return x.item() if issubclass(type(x), np.generic) else x


def _ufunc(ufunc: Any, method: str, *inputs: Any, out: Any = (), **options: Any) -> Any:
    options = {name: x for name, x in options.items() if x is not (True if name == "where" else None) or name == "axis"}
    options = {name: _plain_key(x) for name, x in options.items()}
    function = _MORE.get(ufunc.__name__) or ufuncs.scalar_function(OPS, ufunc)
    if method == "__call__" and function and options.keys() <= {"casting", "subok"}:
        result = _each(partial(_as_numpy_would, ufunc, function), *inputs)
    elif method == "__call__" and ufunc is np.matmul and all(1 <= np.ndim(x) <= 2 for x in inputs):
        result = _matmul(*(np.asarray(_bare(x), dtype=object) for x in inputs))
    elif (
        method == "reduce"
        and ufunc in _REDUCTIONS
        and options.keys() <= {"axis", "keepdims", "dtype"}
        and inputs[0].size
    ):
        result = _reduce(ufunc, _bare(inputs[0]), options.get("axis", 0), options.get("keepdims", False))
    else:
        result = _wrapped(getattr(ufunc, method)(*map(_bare, inputs), **options))
    if out:
        out[0][...] = result
    return out[0] if out else result


def _reduce(ufunc: Any, array: Any, axis: Any, keepdims: bool) -> Any:
    axes = np.lib.array_utils.normalize_axis_tuple(range(array.ndim) if axis is None else axis, array.ndim)
    moved = np.moveaxis(array, axes, range(-len(axes), 0))
    kept = moved.shape[: array.ndim - len(axes)]

    def reduced(xs: Any) -> Any:
        kinds = {shapes.kind_of(x) for x in xs}
        kind = Value if Value in kinds else type(ufunc.reduce(np.array([each(1) for each in kinds])))
        result = _REDUCTIONS[ufunc](xs)
        return result if kind is Value else retyped(result, kind) if isinstance(result, Value) else kind(result)

    results = array_of([reduced(xs) for xs in moved.reshape(-1, array.size // max(1, np.prod(kept, dtype=int)))])
    shape = [1 if i in axes else size for i, size in enumerate(array.shape)] if keepdims else kept
    return results.reshape(shape) if shape else results[0]


def _matmul(a: Any, b: Any) -> Any:
    rows, columns = np.atleast_2d(a).tolist(), np.atleast_2d(b.T).tolist()
    kinds = {shapes.kind_of(x) for x in (*rows[0], *columns[0])} if rows and columns else set()
    kind = np.float64 if kinds & {float, np.float64} else np.int64
    results = array_of([retyped(reductions.dot(row, column), kind) for row in rows for column in columns])
    results = results > 0 if kinds <= {bool, np.bool_} else results
    return results.reshape(shape) if (shape := a.shape[:-1] + b.shape[1:]) else results[0]


def _pick(condition: Any, a: Any, b: Any) -> Any:
    return np.where(condition, a, b)[()]


def _function(function: Any, args: Any, kwargs: Any) -> Any:
    if function is np.where and len(args) == 3:
        return _each(partial(_as_numpy_would, _pick, rules.where), *args)
    if function is np.dot and not kwargs and all(np.ndim(x) in (1, 2) for x in args):
        return _ufunc(np.matmul, "__call__", *args)
    name = function.__name__
    if name not in _ON_ANY_OBJECTS or (name == "diff" and np.bool_ in map(shapes.kind_of, np.ravel(_bare(args[0])))):
        observer.get().left_graph(f"np.{name}", "Write it with ops, such as np.where.")
    result = _wrapped(function._implementation(*args, **kwargs))
    if isinstance(result, Array) and len(kinds := set(map(shapes.kind_of, result.flat))) > 1 and np.bool_ in kinds:
        return _each(lambda x: x * 1.0 if shapes.kind_of(x) is np.bool_ else x, result)  # as an array has one type
    return result


# A lone proxy meets NumPy in the same ways.
Proxy.__array_ufunc__ = Array.__array_ufunc__  # type: ignore[assignment, method-assign]
Proxy.__array_function__ = Array.__array_function__  # type: ignore[attr-defined]
