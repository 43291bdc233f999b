"""Many Values read or written as arrays.

Copying thousands of floats in and out of Python objects would be nearly all the cost of a training step. So the
leaves that are handled in bulk move their numbers into a shared Store, and read and write them there. If they are
then used one by one for long enough, they move back.
"""

import threading
import weakref
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from autograd.value import Value, notify

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]

_DATA, _GRAD = 0, 1
_SLOTS: tuple[Any, Any] = vars(Value)["_data"], vars(Value)["_grad"]
_moving = threading.RLock()


class _Store:
    def __init__(self, values: list[Value]) -> None:
        self.values = values
        self.numbers = np.array([[x._data for x in values], [x._grad for x in values]])
        self.rows = self.numbers[_DATA].data, self.numbers[_GRAD].data
        self.single_uses, self.patience = 0, 8 * len(values)  # by then, moving back would have been cheaper
        self.is_open, self.vectors = True, weakref.WeakSet[Vector]()
        for place, value in enumerate(values):
            value._out = self, place  # type: ignore[assignment]  # a leaf has no other use for this field
            value.__class__ = _Stored

    def close(self) -> None:
        with _moving:
            if self.is_open:
                for value, data, grad in zip(self.values, *self.numbers.tolist(), strict=True):
                    _SLOTS[_DATA].__set__(value, data)
                    _SLOTS[_GRAD].__set__(value, grad)
                    value.__class__, value._out = Value, data
                self.is_open, self.values = False, []


def _stored(row: int) -> Any:
    def read(value: Any) -> float:
        with _moving:
            if type(value) is Value:  # another thread has just moved it back
                return _SLOTS[row].__get__(value)  # type: ignore[no-any-return]
            store, place = value._out
            store.single_uses += 1
            if store.single_uses > store.patience:
                store.close()
            return store.rows[row][place]  # type: ignore[no-any-return]

    def write(value: Any, number: float) -> None:
        with _moving:
            if type(value) is Value:
                _SLOTS[row].__set__(value, number)
            else:
                value._out[0].rows[row][value._out[1]] = number

    return property(read, write)


class _Stored(Value):
    __slots__ = ()
    _data, _grad = _stored(_DATA), _stored(_GRAD)

    def __reduce_ex__(self: Any, protocol: Any) -> Any:
        self._out[0].close()
        return self.__reduce_ex__(protocol)


_Stored.__name__ = "Value"  # for error messages


class Vector:
    """Some distinct Values, whose `.data` and `.grad` are read and written all at once."""

    def __init__(self, values: Sequence[Value]) -> None:
        self.values = list(values)
        self.are_leaves = all(x._op is None for x in self.values)
        self._can_move = self.are_leaves and {Value, _Stored} >= set(map(type, self.values)) > set()
        self._store: _Store | None = None
        self._places: Any = None

    @classmethod
    def holding(cls, values: Any) -> "Vector | None":
        """A Vector that is in use for just these Values, if there is one. It is much quicker than making another."""
        if type(values) is list and values and type(values[0]) is _Stored:
            for vector in values[0]._out[0].vectors:  # type: ignore[index]
                if vector.values == values:
                    return vector  # type: ignore[no-any-return]
        return None

    def __len__(self) -> int:
        return len(self.values)

    def __reduce__(self) -> tuple[Any, ...]:
        return Vector, (self.values,)

    @property
    def data(self) -> Floats:
        """A copy of each `.data`."""
        notify("reading many Values as an array")
        return self._read(_DATA)

    @data.setter
    def data(self, numbers: Floats) -> None:
        notify("assigning .data")
        self._write(_DATA, numbers)

    @property
    def grad(self) -> Floats:
        """A copy of each `.grad`."""
        notify("reading .grad")
        return self._read(_GRAD)

    @grad.setter
    def grad(self, numbers: Floats | float) -> None:
        notify("assigning .grad")
        self._write(_GRAD, numbers)

    def add_to_grad(self, numbers: Floats) -> None:
        """Add to each `.grad`, even while other threads do."""
        with _moving, np.errstate(all="ignore"):
            self.grad = self.grad + numbers

    def _read(self, row: int) -> Floats:
        if not self._can_move:
            return np.array([x._grad if row else x._data for x in self.values], np.float64)
        with _moving:
            numbers: Floats = self._numbers()[row]
            return numbers[self._places].copy() if type(self._places) is slice else numbers.take(self._places)

    def _write(self, row: int, numbers: Floats | float) -> None:
        if not self._can_move:
            for value, number in zip(self.values, np.broadcast_to(numbers, len(self)).tolist(), strict=True):
                setattr(value, "_grad" if row else "_data", number)
            return
        with _moving:
            self._numbers()[row][self._places] = numbers

    def _numbers(self) -> Floats:
        if self._store is None or not self._store.is_open:
            self._move_in()
        assert self._store is not None
        self._store.single_uses //= 2
        return self._store.numbers

    def _move_in(self) -> None:
        homes: list[Any] = [x._out for x in self.values if type(x) is _Stored]
        stores = list({id(store): store for store, _ in homes}.values())
        if len(stores) != 1 or len(homes) < len(self.values):
            # Join the stores that overlap, or two Vectors would take Values from each other for ever.
            members = {x._serial: x for values in [*(store.values for store in stores), self.values] for x in values}
            for store in stores:
                store.close()
            _Store([members[serial] for serial in sorted(members)])
            homes = [x._out for x in self.values]
        places = np.array([place for _, place in homes])
        is_run = (np.diff(places) == 1).all()
        self._places = slice(places[0], places[-1] + 1) if is_run else places
        self._store = homes[0][0]
        homes[0][0].vectors.add(self)
