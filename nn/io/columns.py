"""The names of the columns that a model was fitted on, so that later tables are matched by name."""

from contextlib import suppress
from typing import Any

_ATTRIBUTE = "_fitted_columns"


def names_in(table: Any) -> list[str] | None:
    """The column names of a DataFrame, unless they are just 0, 1, 2 and so on."""
    labels = list(getattr(table, "columns", ()))
    return None if labels == list(range(len(labels))) else list(map(str, labels))


def remembered(model: Any) -> list[str] | None:
    """Those that a model was fitted on."""
    return getattr(getattr(model, "__self__", model), _ATTRIBUTE, None)


def remember(model: Any, names: list[str] | None) -> None:
    """Give a model its column names, or take them away."""
    if names != remembered(model):
        with suppress(AttributeError):  # it has slots
            setattr(getattr(model, "__self__", model), _ATTRIBUTE, names)


def aligned(table: Any, expected: list[str] | None, name: str = "X") -> Any:
    """A table with its columns in the expected order."""
    given = names_in(table)
    if given is None or expected is None or given == expected:
        return table
    if sorted(given) != sorted(expected) or len(set(given)) < len(given):
        raise ValueError(
            f"{name} has the columns {given!r:.300}, but the model was fitted on {expected!r:.300}. "
            f"Select or rename them; or, to match by position, pass {name.split()[-1]}.to_numpy()."
        )
    return table[[table.columns[given.index(label)] for label in expected]]
