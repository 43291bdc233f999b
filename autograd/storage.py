"""Many Values read or written as arrays.

Copying thousands of floats in and out of Python objects would be nearly all the cost of a training step. So the
leaves that are handled in bulk move their numbers into a shared Store, and read and write them there. If they are
then used one by one for long enough, they move back.
"""

import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from autograd.interop.places import Places
from autograd.value import Value, notify, serials

type Floats = NDArray[np.float64]
type Integers = NDArray[np.int64]

DATA, GRAD = 0, 1
_MOST_FOR_BLAS = 8192
_SLOTS: tuple[Any, Any] = vars(Value)["_data"], vars(Value)["_grad"]
_moving = threading.RLock()
T = TypeVar("T")


def are_same(a: Any, b: Any) -> bool:
    """`a == b` for containers, the quickest test there is; but a Value does not pass for the number that it holds."""
    before = next(serials)  # comparing a Value with a number makes a node
    try:
        return bool(a == b) and next(serials) == before + 1
    except ValueError:  # an array has met something else
        return False


def sum_of_squares(numbers: Floats) -> float:
    """In pieces, since on many numbers `vdot` would wake the threads of BLAS."""
    total = 0.0
    for start in range(0, len(numbers), _MOST_FOR_BLAS):
        total += float(np.vdot(piece := numbers[start : start + _MOST_FOR_BLAS], piece))
    return total


class _Store:
    def __init__(self, values: list[Value]) -> None:
        self.values = values
        self.numbers = np.array([[x._data for x in values], [x._grad for x in values]])
        self.rows = self.numbers[DATA].data, self.numbers[GRAD].data
        self.single_uses, self.patience = 0, 8 * len(values)  # by then, moving back would have been cheaper
        self.is_open, self.vectors = True, list[weakref.ref["Vector"]]()
        for place, value in enumerate(values):
            value._out = self, place  # type: ignore[assignment]  # a leaf has no other use for this field
            value.__class__ = _Stored

    def close(self) -> None:
        with _moving:
            if self.is_open:
                for value, data, grad in zip(self.values, *self.numbers.tolist(), strict=True):
                    _SLOTS[DATA].__set__(value, data)
                    _SLOTS[GRAD].__set__(value, grad)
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
    _data, _grad = _stored(DATA), _stored(GRAD)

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
        self._listed: list[Value] = []

    def listed(self) -> list[Value]:
        """A list of the Values, for the caller to keep. Making one visits each, so a dropped one serves again."""
        listed = self._listed
        if sys.getrefcount(self._listed) > 3 or not are_same(listed, self.values):  # attribute, variable and argument
            listed = self._listed = list(self.values)
        return listed

    @classmethod
    def of_list(cls, values: Any) -> Vector | None:
        """A Vector of just those Values, if one is in use."""
        with _moving:
            is_stored = isinstance(values, list) and values and type(values[0]) is _Stored
            for each in values[0]._out[0].vectors if is_stored else ():
                if (vector := each()) and are_same(vector.values, values):
                    return vector  # type: ignore[no-any-return]
            return None

    def __len__(self) -> int:
        return len(self.values)

    def __reduce__(self) -> tuple[Any, ...]:
        return Vector, (self.values,)

    @property
    def data(self) -> Floats:
        """A copy of each `.data`."""
        return self.read(DATA, np.empty(len(self.values)))

    @data.setter
    def data(self, numbers: Floats) -> None:
        self._write(DATA, numbers)

    @property
    def grad(self) -> Floats:
        """A copy of each `.grad`."""
        return self.read(GRAD, np.empty(len(self.values)))

    @grad.setter
    def grad(self, numbers: Floats | float) -> None:
        self._write(GRAD, numbers)

    def read(self, field: int, out: Floats) -> Floats:
        """Copy each DATA or GRAD into a contiguous array."""
        notify(("reading many Values as an array", "reading .grad")[field])
        if not self._can_move:
            out[:] = [x._grad if field else x._data for x in self.values]
            return out
        with _moving:
            self._in_store()[field].gather(out)
        return out

    @np.errstate(all="ignore")
    def add_to_grad(self, numbers: Floats) -> None:
        """Add to each `.grad`, even while other threads do."""
        notify("assigning .grad")
        with _moving:
            if self._can_move:
                self._in_store()[GRAD].add(numbers)
            else:
                self.grad += numbers

    def edit(self, change: Callable[..., T], *args: Any) -> T:
        """`change(data, grad, *args)`, on two contiguous arrays that it may write to."""
        notify("assigning .data or .grad")
        with _moving:
            if self._can_move and (places := self._in_store())[DATA].view is not None:
                return change(places[DATA].view, places[GRAD].view, *args)
            result = change(data := self.data, grad := self.grad, *args)
            self.data, self.grad = data, grad
            return result

    def _write(self, field: int, numbers: Floats | float) -> None:
        notify(("assigning .data", "assigning .grad")[field])
        with _moving:
            if self._can_move:
                self._in_store()[field].scatter(numbers)
                return
            for value, number in zip(self.values, np.broadcast_to(numbers, len(self)).tolist(), strict=True):
                setattr(value, "_grad" if field else "_data", number)

    def _in_store(self) -> list[Places]:
        if self._store is None or not self._store.is_open:
            self._move_in()
        assert self._store is not None
        self._store.single_uses //= 2
        return self._places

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
        self._store, index = homes[0][0], np.array([place for _, place in homes])
        self._places = [Places(row, index) for row in self._store.numbers]
        self._store.vectors = [weakref.ref(self), *(each for each in self._store.vectors if each())]
