"""What a function gives for one row, when it is run in Python."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from autograd.compiler.data.shapes import Shape
from autograd.interop.dtypes import Floats
from autograd.value import Scalar, Value


class Result(NamedTuple):
    """The result's shape, and its numbers or Values in order."""

    shape: Shape
    scalars: list[Scalar]
    needed_values: bool = False  # whether the function could not run on plain numbers
    variables: Sequence[Value] = ()  # the arguments' numbers, if it was run for a derivative


def floats(scalars: Sequence[Scalar]) -> Floats:
    """The numbers of some Values and plain numbers."""
    return np.array([x._data if isinstance(x, Value) else x for x in scalars], np.float64)
