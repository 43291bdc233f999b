"""Indexing by Values. A whole number picks with `take` and a mask assigns with `where`, so neither is a branch."""

from functools import cache
from typing import Any

import numpy as np

from autograd import rules
from autograd.arrays.entries import Objects, flat, is_proxy, is_truth, kind_of, objects, retyped
from autograd.observer import NOBODY, observer
from autograd.reductions import TAKE, holds
from autograd.value import Value

type Key = tuple[Any, ...]


def is_traced(part: object) -> bool:
    """Whether one part of a key is a Value, or has one."""
    if isinstance(part, list):
        return any(map(is_traced, part))
    return isinstance(part, Value) or (isinstance(part, np.ndarray) and np.asarray(part).dtype == object)


def settled(part: Any) -> Any:
    """The plain index that a part of a key is now. To a trace, that is a branch."""
    if not is_traced(part):
        return part
    entries = objects(part)
    return np.array([_settled(x) for x in entries.flat] or np.zeros(0, int)).reshape(entries.shape)[()]


def _settled(x: Any) -> Any:
    if not isinstance(x, Value):
        return x
    if is_truth(x):
        return bool(x)
    if is_proxy(x):
        return x.looked_up()  # type: ignore[attr-defined]
    if x.data % 1:
        raise IndexError(f"an index must be a whole number, but is {x.data}")
    return int(x.data)


def _is_mask(part: object) -> bool:
    return is_traced(part) and all(map(is_truth, objects(part).flat))


def get(entries: Objects, key: Key) -> Any:
    """`entries[key]`. A mask decides the shape of the result, and so must branch."""
    key = tuple(settled(part) if observer.get() is NOBODY or _is_mask(part) else part for part in key)
    indices = {place: objects(part) for place, part in enumerate(key) if is_traced(part)}
    if not indices:
        return entries[key]

    # Index an array of positions with 0 for each traced index, to find where each result's choices begin.
    at_zero = tuple(np.zeros(indices[i].shape, int) if i in indices else part for i, part in enumerate(key))
    positions = np.arange(entries.size).reshape(entries.shape)
    firsts = np.asarray(positions[at_zero])
    axes = [_axis_of(key, place, entries.ndim) for place in indices]
    sizes = [entries.shape[axis] for axis in axes]
    offsets = positions[tuple(slice(None) if axis in axes else 0 for axis in range(entries.ndim))].ravel()

    checked = [[_in_range(x, size) for x in index.flat] for index, size in zip(indices.values(), sizes, strict=True)]
    users = [_entry_used(entries.shape, at_zero, place, axis) for place, axis in zip(indices, axes, strict=True)]

    @cache
    def combined(which: tuple[int, ...]) -> Any:
        total = checked[0][which[0]]
        for numbers, i, size in zip(checked[1:], which[1:], sizes[1:], strict=True):
            total = total * size + numbers[i]
        return total

    items = entries.ravel()
    results = [
        _take(items[first + offsets].tolist(), combined(tuple(which)))
        for first, *which in zip(firsts.ravel().tolist(), *users, strict=True)
    ]
    return flat(results).reshape(firsts.shape)[()]


def _axis_of(key: Key, place: int, ndim: int) -> int:
    def axes_taken(part: Any) -> int:
        if part is None or part is ...:
            return 0
        return np.ndim(part) if not is_traced(part) and np.asarray(part).dtype == bool else 1

    if any(part is ... for part in key[:place]):
        return ndim - sum(map(axes_taken, key[place:]))
    return sum(map(axes_taken, key[:place]))


def _entry_used(shape: tuple[int, ...], at_zero: Key, place: int, axis: int) -> list[int]:
    """For each result, which entry of the index at `place` it comes from."""
    count = at_zero[place].size
    numbers = np.arange(count).reshape([count if i == axis else 1 for i in range(len(shape))])
    spread = np.broadcast_to(numbers, [count if i == axis else size for i, size in enumerate(shape)])
    key = (*at_zero[:place], np.arange(count).reshape(at_zero[place].shape), *at_zero[place + 1 :])
    used: list[int] = np.ravel(spread[key]).tolist()
    return used


def _in_range(index: Any, size: int) -> Any:
    """The index as a number from 0. As in NumPy, a negative one counts from the end."""
    if kind_of(index) in (float, np.float64):
        raise IndexError("an index must be a whole number, but this one is a float: use astype(int)")
    is_valid = (index >= -size) & (index < size)
    if kind_of(index) is Value:
        is_valid &= rules.equal(index, rules.floor(index))
    if not holds(is_valid):
        number = index._data if isinstance(index, Value) else index
        raise IndexError(f"index {number:g} is out of bounds for an axis of size {size}")
    return rules.where(index < 0, index + size, index)


def _take(choices: list[Any], index: Any) -> Any:
    kinds = {kind_of(x) for x in choices}
    return retyped(TAKE(*choices, index), kinds.pop() if len(kinds) == 1 else Value if Value in kinds else np.float64)


def put(entries: Objects, key: Key, new: object) -> None:
    """`entries[key] = new`."""
    numbers = objects(new)
    if len(key) == 1 and _is_mask(key[0]) and numbers.size == 1 and observer.get() is not NOBODY:
        mask = objects(key[0])
        if mask.shape == entries.shape[: mask.ndim]:
            spread = np.broadcast_to(mask.reshape(mask.shape + (1,) * (entries.ndim - mask.ndim)), entries.shape)
            for place in np.ndindex(entries.shape):
                old, number = entries[place], numbers.item()
                kind = Value if Value in (kind_of(old), kind_of(number)) else kind_of(old)
                entries[place] = retyped(rules.where(spread[place], number, old), kind)
            return
    entries[tuple(map(settled, key))] = numbers[()]
