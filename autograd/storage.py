"""Weights that share one array.

A Value keeps its number in a Python float. A training step reads and writes every weight, and copying thousands of
floats to and from an array would be nearly all of its cost. So leaves that are handled in bulk move their numbers into
one array, a Store. Such a leaf becomes a _Stored, a Value whose `_data` and `_grad` are properties that look there.
That makes it slower on its own, so if the leaves are then used one by one for long enough, they move back.
"""

import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex

import numpy as np

from autograd.interop.dtypes import Floats, Integers
from autograd.observer import Observer, observer
from autograd.value import Value

DATA, GRAD = 0, 1  # the rows of a Store
_OWN_FIELDS = vars(Value)["_data"], vars(Value)["_grad"]  # where an ordinary Value keeps the same two numbers
_MOST_FOR_BLAS = 8192
_moving = threading.RLock()


class _NoArithmetic(Observer):
    def made(self, value: Value, number: object) -> None:
        raise ValueError("a Value was compared with a number")


_NO_ARITHMETIC = _NoArithmetic()


def same_items(a: object, b: object) -> bool:
    """`a == b` for lists of Values, except that a Value does not pass for the number that it holds.

    Lists compare their items by identity first, so this is many times quicker than a loop.
    """
    with _NO_ARITHMETIC.observing():
        try:
            return bool(a == b)
        except Exception:  # or an array has met something else
            return False


def sum_of_squares(numbers: Floats) -> float:
    """In pieces, since on many numbers `vdot` would wake the threads of BLAS."""
    total = 0.0
    for start in range(0, len(numbers), _MOST_FOR_BLAS):
        piece = numbers[start : start + _MOST_FOR_BLAS]
        total += float(np.vdot(piece, piece))
    return total


class _Store:
    def __init__(self, values: list[Value]) -> None:
        self.values = values
        self.numbers = np.array([[x._data for x in values], [x._grad for x in values]])
        self.rows = self.numbers[DATA].data, self.numbers[GRAD].data  # these give Python's floats, not NumPy's
        self.single_uses = 0
        self.patience = 8 * len(values)  # by so many single uses, moving back would have been cheaper
        self.is_open = True
        self.vectors: list[weakref.ref[Vector]] = []
        for place, value in enumerate(values):
            value._out = self, place  # type: ignore[assignment]  # a leaf has no other use for this field
            value.__class__ = _Stored

    def close(self) -> None:
        """Move the numbers back into their Values."""
        with _moving:
            if self.is_open:
                for value, data, grad in zip(self.values, *self.numbers.tolist(), strict=True):
                    _OWN_FIELDS[DATA].__set__(value, data)
                    _OWN_FIELDS[GRAD].__set__(value, grad)
                    value.__class__ = Value
                    value._out = data
                self.is_open = False
                self.values = []


def _home(value: Value) -> tuple[_Store, int]:
    return value._out  # type: ignore[return-value]


def _in_store(row: int) -> Any:
    def read(value: Value) -> float:
        with _moving:
            if type(value) is Value:  # another thread has just moved it back
                return float(_OWN_FIELDS[row].__get__(value))
            store, place = _home(value)
            store.single_uses += 1
            if store.single_uses > store.patience:
                store.close()
            return store.rows[row][place]

    def write(value: Value, number: float) -> None:
        with _moving:
            if type(value) is Value:
                _OWN_FIELDS[row].__set__(value, number)
            else:
                store, place = _home(value)
                store.numbers[row, place] = number

    return property(read, write)


class _Stored(Value):
    __slots__ = ()
    _data = _in_store(DATA)
    _grad = _in_store(GRAD)

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        _home(self)[0].close()  # so that it is pickled as the ordinary Value that it then is
        return self.__reduce_ex__(protocol)


_Stored.__name__ = "Value"  # for error messages


class Vector:
    """Some distinct Values, whose `.data` and `.grad` are read and written all at once."""

    def __init__(self, values: Sequence[Value]) -> None:
        self.values = list(values)
        self.are_leaves = not any(x._inputs for x in self.values)
        kinds = set(map(type, self.values))
        self._can_move = self.are_leaves and bool(kinds) and kinds <= {Value, _Stored}  # a subclass must stay one
        self._store: _Store | None = None
        self._places: slice | Integers = slice(0)
        self._views: tuple[Floats, Floats] | None = None  # of the store, if the places are side by side

    @classmethod
    def of_list(cls, values: object) -> Vector | None:
        """A Vector of just those Values, if one is in use."""
        with _moving:
            if isinstance(values, list) and values and type(values[0]) is _Stored:
                for reference in _home(values[0])[0].vectors:
                    if (vector := reference()) and same_items(vector.values, values):
                        return vector
            return None

    def __len__(self) -> int:
        return len(self.values)

    def __reduce__(self) -> tuple[type[Vector], tuple[list[Value]]]:
        return Vector, (self.values,)

    @property
    def data(self) -> Floats:
        """A copy of each `.data`."""
        return self.read(DATA).copy()

    @data.setter
    def data(self, numbers: Floats) -> None:
        self._write(DATA, numbers)

    @property
    def grad(self) -> Floats:
        """A copy of each `.grad`."""
        return self.read(GRAD).copy()

    @grad.setter
    def grad(self, numbers: Floats | float) -> None:
        self._write(GRAD, numbers)

    def read(self, row: int) -> Floats:
        """Each DATA or GRAD. It may be a view of the store, so use it at once."""
        observer.get().left_graph("reading all the weights as numbers", "Do that outside the function.")
        if not self._can_move:
            return np.array([x._grad if row == GRAD else x._data for x in self.values])
        with _moving:
            numbers: Floats = self._numbers()[row][self._places]
            return numbers

    @np.errstate(all="ignore")
    def add_to_grad(self, numbers: Floats) -> None:
        """Add to each `.grad`, even while other threads do."""
        with _moving:
            self._write(GRAD, self.read(GRAD) + numbers)

    def edit[T](self, change: Callable[..., T], *args: object) -> T:
        """`change(data, grad, *args)`, on two contiguous arrays that it may write to."""
        observer.get().mutated("assigning .data")
        with _moving:
            if self._can_move:
                self._numbers()
            if self._views:
                return change(*self._views, *args)
            data, grad = self.data, self.grad
            result = change(data, grad, *args)
            self.data, self.grad = data, grad
            return result

    def _write(self, row: int, numbers: Floats | float) -> None:
        observer.get().mutated("assigning .grad" if row == GRAD else "assigning .data")
        with _moving:
            if self._can_move:
                self._numbers()[row][self._places] = numbers
                return
            for value, number in zip(self.values, np.broadcast_to(numbers, len(self)).tolist(), strict=True):
                setattr(value, "_grad" if row == GRAD else "_data", number)

    def _numbers(self) -> Floats:
        """Those of the store that has all of these Values."""
        if self._store is None or not self._store.is_open:
            self._store = self._move_in()
        self._store.single_uses //= 2
        return self._store.numbers

    def _move_in(self) -> _Store:
        homes = [_home(x) for x in self.values if type(x) is _Stored]
        stores = {store for store, _ in homes}
        if len(stores) != 1 or len(homes) < len(self.values):
            # Join the stores that overlap, or two Vectors would take Values from each other for ever.
            members = {x._serial: x for values in [*(store.values for store in stores), self.values] for x in values}
            for store in stores:
                store.close()
            _Store([members[serial] for serial in sorted(members)])
            homes = [_home(x) for x in self.values]
        store = homes[0][0]
        store.vectors = [weakref.ref(self), *(each for each in store.vectors if each())]
        self._places, self._views = np.array([place for _, place in homes]), None
        if (np.diff(self._places) == 1).all():
            self._places = slice(homes[0][1], homes[-1][1] + 1)
            self._views = store.numbers[DATA, self._places], store.numbers[GRAD, self._places]
        return store
