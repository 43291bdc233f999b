"""NumPy's elementwise functions and their reductions, as ops. So `>`, `maximum` and `max` do not branch."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autograd import reductions, rules
from autograd.arrays.entries import apart, are_all_values, flat, kind_of, objects, result_kind, retyped
from autograd.arrays.indexing import settled
from autograd.arrays.limits import require_size
from autograd.arrays.ndarray import FUNCTIONS, implements, unsupported, wrapped
from autograd.interop import ufuncs
from autograd.interop.dtypes import REAL
from autograd.op import OPS
from autograd.value import Value

type Function = Callable[..., Any]

_ONE_NODE: dict[np.ufunc, Callable[[Sequence[Any]], Any]] = {
    np.add: reductions.sum,
    np.maximum: reductions.max,
    np.minimum: reductions.min,
    np.logical_or: lambda xs: reductions.max([x != 0 for x in xs]) != 0,
    np.logical_and: lambda xs: reductions.min([x != 0 for x in xs]) != 0,
}


@implements(np.ufunc)
def dispatch(ufunc: np.ufunc, method: str, *inputs: Any, out: tuple[Any, ...] = (), **options: Any) -> Any:
    """Answer a call such as `np.exp(x)` or `np.add.reduce(x)`."""
    if ufunc in FUNCTIONS and method == "__call__":  # such as np.matmul
        result = wrapped(FUNCTIONS[ufunc](*inputs, **options))
    elif ufunc.types == ["O" * ufunc.nin + "->O"]:  # a Python function, such as one of our ops
        result = wrapped(getattr(ufunc, method)(*map(objects, inputs), **options))
    elif (function := ufuncs.scalar_function(OPS, ufunc)) is None:
        result = unsupported(f"np.{ufunc.__name__}", getattr(ufunc, method), *inputs, **options)
    elif method == "__call__":
        result = each(ufunc, function, *inputs)
        if (mask := options.get("where", True)) is not True:
            result = np.where(mask, result, out[0] if out else 0.0)
    elif method == "reduce":
        result = _reduce(ufunc, function, *inputs, **options)
    elif method == "at":
        array, key, *others = inputs
        key = tuple(map(settled, key)) if type(key) is tuple else settled(key)
        return _on_objects(ufunc, function).at(objects(array), key, *map(objects, others))
    elif method == "outer":
        a, b = map(objects, inputs)
        result = each(ufunc, function, a.reshape(a.shape + (1,) * b.ndim), b)
    else:
        entries = objects(inputs[0].astype(int) if ufunc is np.add and _has_truths(inputs[0]) else inputs[0])
        run = getattr(_on_objects(ufunc, function), method)
        result = wrapped(apart(run(entries, *inputs[1:], axis=options.get("axis", 0))))
    if out:
        out[0][...] = result
        return out[0]
    return result


def _on_objects(ufunc: np.ufunc, function: Function) -> np.ufunc:
    on_objects: np.ufunc = np.frompyfunc(functools.partial(_typed, ufunc, function), ufunc.nin, 1)
    return on_objects


def _has_truths(array: Any) -> bool:
    """A running sum counts those, where `+` would take their `or`."""
    return set(map(kind_of, objects(array).flat)) == {np.bool_}


def each(model: Function, function: Function, *operands: Any) -> Any:
    """`function` on each entry, with broadcasting. On plain numbers, NumPy's `model` gives the result or its type."""
    if all(isinstance(x, (Value, *REAL)) for x in operands):
        return _typed(model, function, *operands)
    arrays = list(map(objects, operands))
    require_size("broadcasting", np.broadcast(*arrays).size)
    if not any(map(are_all_values, arrays)):
        function = functools.partial(_typed, model, function)
    else:
        arrays = [x if are_all_values(x) else _python_numbers(x) for x in arrays]
    with np.errstate(all="ignore"):
        return wrapped(np.frompyfunc(function, len(arrays), 1)(*arrays))


def _python_numbers(entries: Any) -> Any:
    return flat(map(_python_number, entries.flat)).reshape(entries.shape)


def _python_number(x: Any) -> Any:
    """A NumPy number on the left of an operator would only come back here."""
    return x.item() if issubclass(type(x), np.generic) else x


def _typed(model: Function, function: Function, *xs: Any) -> Any:
    if not any(isinstance(x, Value) for x in xs):
        return model(*xs)
    kind = result_kind(model, *map(kind_of, xs))
    result = (rules.either if kind is np.bool_ and model is np.add else function)(*map(_python_number, xs))
    return result if any(result is x for x in xs) else retyped(result, kind)


def _reduce(
    ufunc: np.ufunc, function: Function, array: Any, axis: Any = 0, dtype: Any = None, keepdims: bool = False,
    initial: Any = None, where: Any = True,
) -> Any:  # fmt: skip
    if where is not True:
        if initial is None and ufunc.identity is None:
            raise ValueError(f"np.{ufunc.__name__}.reduce needs `initial` if it is given `where`")
        array = np.where(where, array, ufunc.identity if ufunc.identity is not None else initial)
    if dtype is not None:
        array = wrapped(objects(array)).astype(dtype) if np.ndim(array) else array
    start = [] if initial is None else [initial]

    def reduced(xs: list[Any]) -> Any:
        if not any(isinstance(x, Value) for x in xs):
            return ufunc.reduce(np.array(start + xs))
        kinds = {kind_of(x) for x in start + xs}
        kind = Value if Value in kinds else type(ufunc.reduce(np.array([each(1) for each in kinds])))
        if ufunc in _ONE_NODE:
            return retyped(_ONE_NODE[ufunc](start + xs), kind)
        return functools.reduce(functools.partial(_typed, ufunc, function), start + xs)

    return over_axes(reduced, array, axis, keepdims)


def over_axes(reduced: Callable[[list[Any]], Any], array: Any, axis: Any, keepdims: bool) -> Any:
    """Reduce each run of entries along some axes (None for all) to one."""
    entries = objects(array)
    axes = np.lib.array_utils.normalize_axis_tuple(range(entries.ndim) if axis is None else axis, entries.ndim)
    kept = [size for i, size in enumerate(entries.shape) if i not in axes]
    runs = np.moveaxis(entries, axes, range(-len(axes), 0)).reshape(
        math.prod(kept), math.prod(entries.shape[i] for i in axes)
    )
    shape = [1 if i in axes else size for i, size in enumerate(entries.shape)] if keepdims else kept
    return wrapped(flat(map(reduced, runs.tolist())).reshape(shape))
