"""The types of plain numbers, and of arrays of them."""

from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

REAL = (float, int, np.floating, np.integer, np.bool_, Fraction)

type Real = float | np.floating | np.integer | np.bool_ | Fraction
type Floats = NDArray[np.float64]
type Integers = NDArray[np.int64]
