"""Taking in users' tables. A row keeps the type that `X[i]` has, with its numbers widened to 64 bits."""

import pickle
import sys
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from autograd import Value
from autograd.interface import Column, Rows
from autograd.interop.dtypes import REAL
from nn.samples import each, items_of


def features(X: ArrayLike, name: str = "X") -> Rows:
    """X as rows of finite numbers. A flat X is one feature."""
    return Rows([_column(X, name).as_lists()])


def dataset(X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, prefix: str = "") -> Rows:
    """X and y with equally many rows, and any weights scaled to mean 1. A single column of targets is made flat."""
    columns = {"X": features(X, f"{prefix}X").columns[0], "y": _column(y, f"{prefix}y").as_numbers()}
    if sample_weight is not None:
        weights = _column(sample_weight, "sample_weight").numbers.astype(np.float64)
        if weights.shape[1] != 1 or weights.min() < 0 or not weights.any():
            raise ValueError("sample_weight must have one number for each row, none negative and not all 0")
        columns["sample_weight"] = Column(weights / weights.mean(), [float])
    for name, column in columns.items():
        if len(column.numbers) != len(columns["X"].numbers):
            raise ValueError(
                f"{prefix}X has {len(columns['X'].numbers)} rows, but {prefix}{name} has {len(column.numbers)}"
            )
    return Rows(list(columns.values()))


def fingerprint(*tables: object) -> int | None:
    """A number that changes when some data is edited."""
    try:
        return hash(pickle.dumps(tables))
    except TypeError, AttributeError, pickle.PicklingError:  # a generator, say, which has been used up anyway
        return None


def _column(data: Any, name: str) -> Column:
    if (
        isinstance(data, (str, Mapping))
        or getattr(data, "ndim", 1) == 0
        or not (isinstance(data, Iterable) or hasattr(data, "__array__"))
    ):
        raise ValueError(f"{name} must be a sequence of rows, but is a {type(data).__name__}")
    if np.ma.is_masked(data):
        data = np.ma.filled(data.astype(np.float64), np.nan)
    data = list(data) if isinstance(data, Iterator) else data
    try:
        column = Column.of(data)
    except TypeError, OverflowError:
        _require_numbers(data, name)
        column = Column.of(np.asarray(data, np.float64) if hasattr(data, "__array__") else each(float, data))
    if not column.numbers.size:
        raise ValueError(f"{name} has no {'columns' if len(column.numbers) else 'rows'}")
    if column.numbers.dtype.kind == "f" and not np.isfinite(column.numbers).all():
        _require_numbers(data, name)
    return column


def _require_numbers(data: Any, name: str, place: tuple[int, ...] = ()) -> None:
    """Raise an error that says where the first cell that is not a finite number is."""
    if getattr(getattr(data, "dtype", None), "kind", "") in ("m", "M"):
        raise ValueError(f"{name} holds dates or times, where numbers should be")
    if (items := items_of(data)) is not None:
        for i, item in enumerate(items):
            _require_numbers(item, name, (*place, i))
        return
    where, number = (
        f"row {place[0]}, column {', '.join(map(str, place[1:])) or 0}",
        data.data if isinstance(data, Value) else data,
    )
    if not isinstance(number, (Decimal, *REAL)):
        raise ValueError(f"{name} has {number!r:.40} at {where}, where a number should be")
    if number != number or not -sys.float_info.max <= number <= sys.float_info.max:
        raise ValueError(f"{name} has {'NaN' if number != number else 'inf' if number > 0 else '-inf'} at {where}")
