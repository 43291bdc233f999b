"""Taking in users' data: one sample of any nesting, or a table of rows."""

import sys
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from autograd import Scalar, Value, hooks
from autograd.arrays import Floats
from autograd.compiler.errors import is_ours
from autograd.ieee import REAL
from autograd.rules import equal, not_equal

Sample: TypeAlias = Scalar | Iterable[Any]
_COMPARABLE: Any = (Value, *REAL)


class Datum(Value):
    """A number from the user's data, on its way through a model. It is no parameter, and has no identity."""

    __slots__ = ()

    def __eq__(self, other: Any) -> Any:
        return equal(self, other) if isinstance(other, _COMPARABLE) else NotImplemented

    def __ne__(self, other: Any) -> Any:
        return not_equal(self, other) if isinstance(other, _COMPARABLE) else NotImplemented

    def __hash__(self) -> int:
        if not is_ours(sys._getframe(1).f_code.co_filename):  # as in `weights.get(label)`, which would find nothing
            hooks.peeked(self, "looking data up in a dict or a set")
            raise TypeError("a key must be a plain number")
        return object.__hash__(self)


_SCALARS = {Value, Datum, float, int}


def flatten(sample: Any) -> tuple[Scalar, ...]:
    """The numbers and Values of a sample, in order."""
    if type(sample) is not list:
        if isinstance(sample, np.ndarray):
            return tuple(sample.ravel().tolist())
        if isinstance(sample, str) or not hasattr(sample, "__iter__"):
            return (sample,)
    items = tuple(sample)
    if _SCALARS.issuperset(map(type, items)):
        return items
    return tuple(number for item in items for number in flatten(item))


def as_values(sample: Any, leaf: type[Value] = Value) -> Any:
    """A sample as nested lists of Values."""
    if isinstance(sample, Iterable) and not isinstance(sample, str):
        return [as_values(item, leaf) for item in sample]
    return sample if isinstance(sample, Value) else leaf(sample)


def whole_number(name: str, number: object, least: int = 1) -> int:
    """`number`, if it is an integer of at least `least`."""
    if not isinstance(number, (int, np.integer)) or number < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, but is {number!r}")
    return int(number)


def features(X: ArrayLike, name: str = "X") -> Floats:
    """X as finite floats with a row for each sample. A flat X is one feature."""
    table = _table(X, name)
    return table[:, None] if table.ndim == 1 else table


def dataset(X: ArrayLike, y: ArrayLike, prefix: str = "") -> tuple[Floats, Floats]:
    """X and y as finite floats with equally many rows. A single column of targets is made flat."""
    inputs, targets = features(X, f"{prefix}X"), _table(y, f"{prefix}y")
    if len(inputs) != len(targets):
        raise ValueError(f"{prefix}X has {len(inputs)} rows, but {prefix}y has {len(targets)}")
    return inputs, targets[:, 0] if targets.shape[1:] == (1,) else targets


def _table(data: Any, name: str) -> Floats:
    try:
        table = np.asarray(data)
    except ValueError:
        sizes = [len(flatten(row)) for row in data]
        odd = next((i for i, size in enumerate(sizes) if size != sizes[0]), 0)
        raise ValueError(f"{name} is ragged: row {odd} has {sizes[odd]} numbers, and row 0 has {sizes[0]}") from None
    if not table.ndim:
        raise ValueError(f"{name} must be a sequence of rows, but is a {type(data).__name__}")
    if not table.size:
        raise ValueError(f"{name} has no {'columns' if len(table) else 'rows'}")
    if table.dtype.kind not in "fiub":
        cells = table if table.dtype.kind in "mM" else np.array(data, dtype=object)
        table = np.empty(cells.shape)
        for index, cell in np.ndenumerate(cells):
            if not isinstance(cell, (Value, Decimal, *REAL)):
                raise ValueError(f"{name} has {cell!r:.40} at {_place(index)}, where a number should be")
            number = cell.data if isinstance(cell, Value) else cell
            table[index] = np.inf if isinstance(number, int) and abs(number) > sys.float_info.max else number
    if isinstance(data, np.ma.MaskedArray):
        table = np.where(data.mask, np.nan, table)
    if not np.isfinite(table).all():
        index = tuple(np.argwhere(~np.isfinite(table))[0])
        raise ValueError(f"{name} has {'NaN' if np.isnan(table[index]) else table[index]} at {_place(index)}")
    return np.asarray(table, np.float64)


def _place(index: tuple[int, ...]) -> str:
    return f"row {index[0]}, column {', '.join(map(str, index[1:])) or 0}"
