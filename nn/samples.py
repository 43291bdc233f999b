"""One sample, of any nesting."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from autograd import Scalar, Value

type Sample = Scalar | Iterable[Any]
_SCALARS = {Value, float, int}


def items_of(sample: Any) -> Sequence[Any] | None:
    """The outermost parts of a sample; None if it is a single number."""
    if type(sample) is list:
        return sample
    if isinstance(sample, (Value, str, np.generic)):
        return None
    if hasattr(sample, "__array__"):  # a DataFrame would iterate over its labels
        if np.ma.is_masked(sample):
            raise ValueError("the sample has a masked cell, where a number should be")
        return np.atleast_1d(np.asarray(sample)).tolist()  # type: ignore[no-any-return]
    return list(sample.values() if isinstance(sample, Mapping) else sample) if isinstance(sample, Iterable) else None


def flatten(sample: Any) -> Sequence[Scalar]:
    """The numbers and Values of a sample, in order."""
    if (items := items_of(sample)) is None:
        return [sample]
    kinds = set(map(type, items))
    if kinds <= _SCALARS or all(issubclass(kind, (Value, float, int)) for kind in kinds):
        return items
    return [number for item in items for number in flatten(item)]


def nested(sample: Any) -> Any:
    """A sample as nested lists."""
    return each(lambda x: x, sample)


def each(function: Callable[[Any], Any], sample: Any) -> Any:
    """A function of each number of a sample, in nested lists."""
    return function(sample) if (items := items_of(sample)) is None else [each(function, item) for item in items]


def sizes(nest: Any) -> list[int]:
    """The length of nested lists at each depth, going by the first item."""
    return [len(nest), *sizes(nest[0] if nest else 0)] if isinstance(nest, list) else []


def inputs_of(module: object, x: Sample, width: int) -> Sequence[Scalar]:
    """The numbers of a sample, if they are as many as a module takes."""
    inputs = flatten(x)
    if len(inputs) != width:
        hint = " (a flat X is one feature: for a single row, pass [row])" * (len(inputs) == 1)
        raise ValueError(f"{module!r} takes {width} inputs for each sample, but got {len(inputs)}{hint}")
    return inputs


def whole_number(name: str, number: object, least: int = 1) -> int:
    """`number`, if it is an integer of at least `least`."""
    if not isinstance(number, (int, np.integer)) or number < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, but is {number!r}")
    return int(number)
