"""NumPy arrays of Values. Read `ndarray`, then `elementwise`, `products` and `linalg`.

An Array answers NumPy's functions from a table in `ndarray`, which the other files fill as they are imported.
"""

from autograd.arrays import elementwise, functions, linalg, products
from autograd.arrays.axes import log_softmax, logsumexp, softmax
from autograd.arrays.ndarray import Array, array

__all__ = ["Array", "array", "elementwise", "functions", "linalg", "log_softmax", "logsumexp", "products", "softmax"]
