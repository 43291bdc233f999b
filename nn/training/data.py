"""Taking in users' tables. A row keeps the type that `X[i]` has, with its numbers widened to 64 bits."""

import pickle
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from itertools import chain, combinations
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
    _require_one_order({f"{prefix}X": X, f"{prefix}y": y, "sample_weight": sample_weight})
    return Rows(list(columns.values()))


def _require_one_order(tables: dict[str, Any]) -> None:
    """Rows are paired by position, which is likely to be wrong if pandas has the same labels in two orders."""
    indices = [(name, table.index) for name, table in tables.items() if hasattr(table, "iloc")]
    for (first, index), (second, other) in combinations(indices, 2):
        if not index.equals(other) and set(index) == set(other):
            raise ValueError(
                f"{first} and {second} have the same index in different orders, so it is unclear which rows belong "
                "together. If the labels say so, pass y.loc[X.index]. If the positions do, pass y.to_numpy()."
            )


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
    if hasattr(data, "batch_size") or hasattr(data, "get_chunk"):
        raise ValueError(
            f"{name} is a {type(data).__name__}, which gives many rows at a time. Join them into one table"
        )
    if np.ma.is_masked(data):
        data = np.ma.filled(data.astype(np.float64), np.nan)
    data = list(data) if isinstance(data, Iterator) else data.toarray() if hasattr(data, "toarray") else data
    _require_table(data, name)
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


def _require_table(data: Any, name: str) -> None:
    """Raise for what NumPy would turn into numbers that are not the user's rows."""
    if getattr(getattr(data, "dtype", None), "names", None):
        raise ValueError(f"{name} is an array of records. Give a DataFrame, or a plain array of its numeric fields")
    kinds = data.dtypes if hasattr(data, "columns") else [getattr(data, "dtype", "")]
    if any(str(kind).lower().startswith(("date", "time", "duration")) for kind in kinds):
        raise ValueError(f"{name} holds dates or times, where numbers should be")


def _cells(data: Any, place: tuple[int, ...] = ()) -> Iterator[tuple[Any, tuple[int, ...]]]:
    if (items := items_of(data)) is None:
        yield data.data if isinstance(data, Value) else data, place
    for i, item in enumerate(items or ()):
        yield from _cells(item, (*place, i))


def _require_numbers(data: Any, name: str) -> None:
    """Raise an error that says where a cell that is not a finite number is."""
    faults = ((cell, place) for cell, place in _cells(data) if not (_is_number(cell) and _is_finite(cell)))
    if first := next(faults, None):
        # One cell such as "?" makes pandas read its whole column as text, and that cell is the one to name.
        cell, place = next((fault for fault in chain([first], faults) if not _is_numeral(fault[0])), first)
        where = f"row {place[0]}, column {', '.join(map(str, place[1:])) or 0}"
        if not _is_number(cell):
            raise ValueError(f"{name} has {cell!r:.40} at {where}, where a number should be")
        raise ValueError(f"{name} has {'NaN' if cell != cell else 'inf' if cell > 0 else '-inf'} at {where}")


def _is_number(cell: Any) -> bool:
    return isinstance(cell, (Decimal, *REAL)) and not isinstance(cell, np.timedelta64)


def _is_finite(number: Any) -> bool:
    return bool(number == number and -sys.float_info.max <= number <= sys.float_info.max)


def _is_numeral(cell: Any) -> bool:
    return isinstance(cell, str) and bool(re.fullmatch(r"\s*[-+]?[\d.]+([eE][-+]?\d+)?\s*", cell))
