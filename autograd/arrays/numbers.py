"""What `.data` and `.grad` of an Array give: floats that write themselves back to their Values."""

from typing import Any, Self

import numpy as np

from autograd.arrays.entries import Objects
from autograd.interop.dtypes import Floats
from autograd.observer import NOBODY, observer
from autograd.value import Value


def read(entries: Objects, field: str) -> Floats:
    """The "data" or the "grad" of each entry. A plain number has a gradient of 0."""
    field_read = field if observer.get() is not NOBODY else f"_{field}"  # the property is for an observer to hear
    numbers = [getattr(x, field_read) if isinstance(x, Value) else x if field == "data" else 0 for x in entries.flat]
    return np.array(numbers, np.float64).reshape(entries.shape)


def write(entries: Objects, field: str, numbers: object) -> None:
    """Set the "data" or the "grad" of each entry; or, if the numbers do not fit, of none."""
    given = np.asarray(numbers)
    if given.dtype.kind not in "fiub":
        hint = ": take .data of an array of Values" if given.dtype == object else ""
        hint = ": assign 0 to clear it" if numbers is None else hint
        raise TypeError(f".{field} holds real numbers, but was given {given.dtype}{hint}")
    try:
        given = np.broadcast_to(given, entries.shape)
    except ValueError:
        raise ValueError(f".{field} has the shape {entries.shape}, but was given {given.shape}") from None
    pairs = list(zip(entries.flat, given.astype(np.float64).ravel().tolist(), strict=True))
    if any(not isinstance(x, Value) and number != (x if field == "data" else 0) for x, number in pairs):
        raise TypeError(f"an entry is a plain number, which has no .{field}: make it a Value with autograd.array")
    observer.get().mutated(f"assigning .{field}")
    for x, number in pairs:
        if isinstance(x, Value):
            setattr(x, f"_{field}", number)


class Numbers(np.ndarray):
    """Its memory is a copy, and is locked. So an edit that is not passed on here raises, and cannot be lost."""

    _entries: Objects | None = None
    _field = ""
    _own: Floats  # the same memory, unlocked

    @classmethod
    def of(cls, entries: Objects, field: str, numbers: Floats) -> Self:
        linked = numbers.view(cls)
        linked.flags.writeable = False
        linked._entries, linked._field, linked._own = entries, field, numbers
        return linked

    def __getitem__(self, key: Any) -> Any:
        if self._entries is None:
            return np.asarray(self)[key]
        part = self._own[key]
        is_view = isinstance(part, np.ndarray) and np.may_share_memory(part, self._own)
        return Numbers.of(self._entries[key], self._field, part) if is_view else part

    def __setitem__(self, key: Any, numbers: Any) -> None:
        if self._entries is None:
            np.asarray(self)[key] = numbers
            return
        places = np.arange(self.size).reshape(self.shape)[key]
        entries = self._entries.ravel()[np.ravel(places)].reshape(np.shape(places))
        if not np.array_equal(read(entries, self._field), self._own[key], equal_nan=True):
            raise ValueError(
                f"the Values have changed since this .{self._field} was read, and editing it would undo that. "
                f"Keep the array itself, and read its .{self._field} again."
            )
        write(entries, self._field, numbers)
        self._own[key] = numbers

    def fill(self, number: Any) -> None:
        self[...] = number

    def __array_ufunc__(self, ufunc: Any, method: Any, /, *inputs: Any, **options: Any) -> Any:
        operands = [np.asarray(x) if isinstance(x, Numbers) else x for x in inputs]
        target = inputs[0] if method == "at" else options.get("out", [None])[0]
        if not isinstance(target, Numbers):
            return getattr(ufunc, method)(*operands, **options)
        result = np.array(target)
        if method == "at":
            ufunc.at(result, *operands[1:])
        else:
            getattr(ufunc, method)(*operands, **options | {"out": result})
        target[...] = result
        return target

    def copy(self, order: Any = "C") -> Any:
        return np.array(self, order=order)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.array(self).__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return repr(np.asarray(self))
