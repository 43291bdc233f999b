"""Many Values read or written as one array, several times faster than one by one."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from autograd import hooks
from autograd.value import Value

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]


def read_data(values: Sequence[Value]) -> Floats:
    """The `.data` of many Values."""
    hooks.forbid("reading many Values as an array")
    return np.fromiter([value._data for value in values], np.float64, len(values))


def read_grads(values: Sequence[Value]) -> Floats:
    """The `.grad` of many Values."""
    hooks.forbid("reading gradients")
    return np.fromiter([value._grad for value in values], np.float64, len(values))


def write_data(values: Sequence[Value], numbers: Floats) -> None:
    """Set the `.data` of many Values."""
    hooks.forbid("assigning .data")
    for value, number in zip(values, numbers.tolist(), strict=True):
        value._data = number
    hooks.data_changed()


def add_grads(values: Sequence[Value], numbers: Floats) -> None:
    """Add to the `.grad` of many Values."""
    for value, number in zip(values, numbers.tolist(), strict=True):
        value._grad += number


def zero_grads(values: Sequence[Value]) -> None:
    """Set the `.grad` of many Values to zero."""
    hooks.forbid("assigning .grad")
    for value in values:
        value._grad = 0.0
