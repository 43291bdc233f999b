"""The names of the columns that a model was fitted on, so that later tables are matched by name."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

_ATTRIBUTE = "_fitted_columns"


def names_in(table: Any) -> list[str] | None:
    """The column labels of a DataFrame."""
    return list(map(str, getattr(table, "columns", ()))) or None


def are_names(labels: list[str] | None) -> bool:
    """Whether they are more than the 0, 1, 2 and so on of a table with no header."""
    return labels is not None and labels != list(map(str, range(len(labels))))


def remembered(model: Any) -> list[str] | None:
    """Those that a model was fitted on."""
    return getattr(getattr(model, "__self__", model), _ATTRIBUTE, None)


def remember(model: Any, names: list[str] | None) -> None:
    """Give a model its column names, or take them away."""
    if names != remembered(model):
        with suppress(AttributeError):  # it has slots
            setattr(getattr(model, "__self__", model), _ATTRIBUTE, names)


def aligned(table: Any, expected: list[str] | None, name: str = "X") -> Any:
    """A table, or some rows that name their numbers, with the columns in the expected order."""
    if expected is None:
        return table
    if isinstance(table, (list, tuple, Iterator)) and not hasattr(table, "get_chunk"):
        return [_aligned_row(row, expected, name) for row in table]
    order = _order(names_in(table), expected, name)
    return table if order is None else table[[table.columns[i] for i in order]]


def _labelled(row: Any) -> dict[str, Any]:
    """The items of a dict, a Series or a named tuple."""
    row = row._asdict() if hasattr(row, "_asdict") else row
    return {str(label): number for label, number in row.items()} if hasattr(row, "items") and not names_in(row) else {}


def _aligned_row(row: Any, expected: list[str], name: str) -> Any:
    if not (items := _labelled(row)):
        return row
    numbers, labels = list(items.values()), list(items)
    for i, label in enumerate(labels[: len(expected)]):
        if label == f"_{i}":  # a named tuple's field, for a label that is no Python name
            labels[i] = expected[i]
    return np.array([numbers[i] for i in _order(labels, expected, name) or range(len(numbers))])


def _order(given: list[str] | None, expected: list[str], name: str) -> list[int] | None:
    """Where each expected column is; or None, to go by position."""
    if given is None or given == expected:
        return None
    if sorted(given) == sorted(expected) and len(set(given)) == len(given):
        return list(map(given.index, expected))
    if are_names(given) and are_names(expected):
        raise ValueError(
            f"{name} has the columns {given!r:.300}, but the model was fitted on {expected!r:.300}. "
            f"Select or rename them. To match by position, pass an array, such as {name.split()[-1]}.to_numpy()."
        )
    return None
