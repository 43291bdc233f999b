"""Taking arguments and results apart into a shape and some numbers, and putting them together again.

A shape is a hashable tree. Its leaves are the types of numbers, so that each comes back as what it was.
"""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from autograd.arrays.entries import NUMBERS, WIDEST, kind_of
from autograd.compiler.errors import TraceError
from autograd.interop.dtypes import REAL
from autograd.value import Value

type Shape = Any

ARRAY, FIXED = "array", "fixed"  # (ARRAY, type, sizes); (FIXED, type, a string or None); else (type, parts[, keys])


def as_array(data: Any) -> Any:
    """Anything that NumPy can read, as an array of numbers or of other objects."""
    if type(data) is not np.ndarray and isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        place = ", ".join(map(str, np.argwhere(data.mask)[0]))
        raise ValueError(f"the array has a masked cell at [{place}], where a number should be: fill it or drop its row")
    array = np.asarray(data)
    if array.dtype.kind in "mM":
        raise TypeError("expected numbers, but got dates or times")
    if array.dtype.kind == "O" and all(isinstance(x, REAL) and not isinstance(x, Value) for x in array.flat):
        return array.astype(np.float64)
    return array


def take_apart(thing: Any, pieces: list[Any]) -> Shape:
    """The shape of an argument. Its numbers are added to `pieces`, in runs."""
    kind = type(thing)
    if kind in NUMBERS:
        pieces.append((thing,))
        return kind
    if kind is np.ndarray and (widest := WIDEST.get(thing.dtype.kind)):
        pieces.append(thing.ravel())
        return (ARRAY, widest, thing.shape) if thing.ndim else widest
    if isinstance(thing, (Value, *REAL)) and kind is not np.timedelta64:
        pieces.append((thing._data if isinstance(thing, Value) else thing,))
        return Value if isinstance(thing, Value) else kind_of(thing)
    if isinstance(thing, (list, tuple, range)):
        sequence = kind if hasattr(kind, "_make") else tuple if isinstance(thing, tuple) else list
        if NUMBERS.issuperset(kinds := tuple(map(type, thing))):
            pieces.append(thing)
            return sequence, kinds
        return sequence, tuple([take_apart(item, pieces) for item in thing])
    if isinstance(thing, Mapping):
        return dict, tuple([take_apart(item, pieces) for item in thing.values()]), tuple(thing)
    if thing is None or isinstance(thing, str):
        return FIXED, kind, thing
    if hasattr(thing, "__array__"):
        array = as_array(thing)
        if array.dtype.kind in WIDEST:
            return take_apart(array, pieces)
        odd = [x for x in array.ravel().tolist() if not isinstance(x, (Value, *REAL))]
        if not odd:
            pieces.append([x._data if isinstance(x, Value) else x for x in array.flat])
            return ARRAY, Value, array.shape
        kind = type(odd[0])
    raise TypeError(f"expected numbers, or lists, dicts or arrays of them, but got {kind.__name__}")


def put_together(shape: Shape, numbers: Iterator[Any], leaf: Callable[..., Any], array: Callable[..., Any]) -> Any:
    """The reverse of `take_apart`, with `leaf(type, number)` for each number and `array(type, items)` for an array."""
    if isinstance(shape, type):
        return leaf(shape, next(numbers))
    if shape[0] is FIXED:
        return shape[2]
    if shape[0] is ARRAY:
        return array(shape[1], [next(numbers) for _ in range(math.prod(shape[2]))]).reshape(shape[2])
    return container(shape, [put_together(part, numbers, leaf, array) for part in shape[1]])


def container(shape: Shape, parts: list[Any]) -> Any:
    """The list, tuple or dict that a shape begins with, holding `parts`."""
    if shape[0] is dict:
        return dict(zip(shape[2], parts, strict=True))
    return getattr(shape[0], "_make", shape[0])(parts)


@lru_cache(maxsize=1024)
def kinds_in(shape: Hashable) -> tuple[type, ...]:
    """The type of each number in a shape."""
    tree: Shape = shape
    if isinstance(tree, type):
        return (tree,)
    if tree[0] is ARRAY or tree[0] is FIXED:
        return (tree[1],) * math.prod(tree[2]) if tree[0] is ARRAY else ()
    return tuple(kind for part in tree[1] for kind in kinds_in(part))


@lru_cache(maxsize=1024)
def has_values(shape: Hashable) -> bool:
    """Whether there is a Value anywhere in a shape."""
    tree: Shape = shape
    if isinstance(tree, type) or tree[0] is ARRAY or tree[0] is FIXED:
        return (tree if isinstance(tree, type) else tree[1]) is Value
    return any(map(has_values, set(tree[1])))


def sizes_of(shape: Shape) -> tuple[int, ...]:
    """The size along each axis, going by the first item."""
    if isinstance(shape, type) or shape[0] is FIXED:
        return ()
    return shape[2] if shape[0] is ARRAY else (len(shape[1]), *(sizes_of(shape[1][0]) if shape[1] else ()))


def named_arrays(shape: Shape, name: str) -> dict[str, tuple[int, ...]]:
    """The sizes of each array in a result, under names such as `name.0` or `name.key`."""
    if shape[0] is ARRAY:
        return {name: shape[2]}
    keys = shape[2] if shape[0] is dict else getattr(shape[0], "_fields", range(len(shape[1])))
    parts = (named_arrays(part, f"{name}.{key}") for key, part in zip(keys, shape[1], strict=True))
    return {key: sizes for part in parts for key, sizes in part.items()}


def fixed_in(shape: Shape) -> Shape | None:
    """The first part of a shape that is not a number, if there is one."""
    if isinstance(shape, type) or shape[0] is ARRAY:
        return None
    return shape if shape[0] is FIXED else next(filter(None, map(fixed_in, set(shape[1]))), None)


def common(shapes: list[Shape]) -> Shape | None:
    """One shape for several that differ only in the types of their numbers; or None, if they differ in more."""
    first = shapes[0]
    if all(isinstance(shape, type) for shape in shapes):
        return first if len(set(shapes)) == 1 else int if {int, bool, np.int64}.issuperset(shapes) else float
    if any(isinstance(shape, type) or shape[0] is not first[0] or shape[2:] != first[2:] for shape in shapes):
        return None
    if first[0] is ARRAY or first[0] is FIXED:
        return first if len(set(shapes)) == 1 else (ARRAY, np.float64, first[2])
    if len({len(shape[1]) for shape in shapes}) > 1:
        return None
    parts = tuple(common(list(set(column))) for column in zip(*(shape[1] for shape in shapes), strict=True))
    return None if None in parts else (first[0], parts, *first[2:])


def result_shape(result: Any, scalars: list[Any]) -> Shape:
    """The shape of a result, in which each rectangular nest is an array. Its numbers go to `scalars`."""
    if isinstance(result, (Value, *REAL)):
        scalars.append(result)
        return ARRAY, float, ()
    if isinstance(result, Mapping):
        return dict, tuple(result_shape(item, scalars) for item in result.values()), tuple(result)
    if hasattr(result, "__array__") and not (result := np.asarray(result)).ndim:
        return result_shape(result.item(), scalars)
    if not isinstance(result, (list, tuple, np.ndarray)):
        raise TraceError(
            f"a compiled function returns numbers, or lists, tuples or dicts of them, not {type(result).__name__}"
        )
    parts = tuple([result_shape(item, scalars) for item in result])
    inner = parts[0] if parts else (ARRAY, float, ())
    is_record = isinstance(result, tuple) and (hasattr(result, "_make") or inner[2:] != ((),))
    if len(set(parts)) <= 1 and inner[0] is ARRAY and not is_record:
        return ARRAY, float, (len(parts), *inner[2])
    return type(result) if hasattr(result, "_make") else tuple if isinstance(result, tuple) else list, parts


def arranged(shape: Shape, numbers: Any) -> Any:
    """The last axis of `numbers` as the arrays of a shape. An array with no axes is a lone number."""
    if isinstance(shape, type) or shape[0] is ARRAY:
        sizes = numbers.shape[:-1] + (() if isinstance(shape, type) else shape[2])
        return numbers.reshape(sizes) if sizes else numbers.item()
    if shape[0] is FIXED:
        return None
    if shape[0] is tuple and len(shape[1]) == 1:  # the usual gradient
        return (arranged(shape[1][0], numbers),)
    return container(shape, [arranged(part, numbers[..., span]) for part, span in _parts(shape)])


def mapped(shape: Shape, numbers: Any, function: Callable[[Shape, Any], Any]) -> Any:
    """A container of `function(part, rows)`, for each part of a shape and its share of the rows of `numbers`."""
    return container(shape, [function(part, numbers[span]) for part, span in _parts(shape)])


@lru_cache(maxsize=1024)
def _parts(container: Any) -> list[tuple[Shape, slice]]:
    ends = accumulate((len(kinds_in(part)) for part in container[1]), initial=0)
    return [(part, slice(*span)) for part, span in zip(container[1], pairwise(ends), strict=True)]


def rectangular(shape: Hashable) -> Shape:
    """An argument's shape with each rectangular nest as an array, as its gradient has it."""
    tree: Shape = shape
    if isinstance(tree, type) or tree[0] is ARRAY or tree[0] is FIXED:
        return (ARRAY, float, ()) if isinstance(tree, type) else (ARRAY, float, tree[2]) if tree[0] is ARRAY else tree
    parts = tuple(map(rectangular, tree[1]))
    if tree[0] in (list, tuple) and len(set(parts)) == 1 and parts[0][0] is ARRAY:
        return ARRAY, float, (len(parts), *parts[0][2])
    return tree[0], parts, *tree[2:]
