"""Many Values read or written as one array, several times faster than one by one."""

import struct
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from autograd import hooks
from autograd.value import Value

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]


class _Write(NamedTuple):
    values: list[Value]
    numbers: Floats


def read_data(values: Sequence[Value]) -> Floats:
    """The `.data` of many Values, as a read-only array."""
    hooks.forbid("reading many Values as an array")
    latest = hooks.data_version
    if isinstance(latest, _Write) and latest.values == values:  # as after an optimizer's step
        return latest.numbers
    return _array([value._data for value in values])


def read_grads(values: Sequence[Value]) -> Floats:
    """The `.grad` of many Values, as a read-only array."""
    hooks.forbid("reading gradients")
    return _array([value._grad for value in values])


def write_data(values: Sequence[Value], numbers: Floats) -> None:
    """Set the `.data` of many Values, each named once."""
    hooks.forbid("assigning .data")
    hooks.data_version = object()  # in case Ctrl-C comes part of the way through
    for value, number in zip(values, numbers.data, strict=True):
        value._data = number
    hooks.data_version = _Write(list(values), np.frombuffer(numbers.tobytes()))


def add_grads(values: Sequence[Value], numbers: Floats) -> None:
    """Add to the `.grad` of many Values."""
    for value, number in zip(values, numbers.data, strict=True):
        value._grad += number


def zero_grads(values: Sequence[Value]) -> None:
    """Set the `.grad` of many Values to zero."""
    hooks.forbid("assigning .grad")
    for value in values:
        value._grad = 0.0


def _array(numbers: list[float]) -> Floats:
    return np.frombuffer(struct.pack(f"{len(numbers)}d", *numbers))  # a third of the time of np.array
