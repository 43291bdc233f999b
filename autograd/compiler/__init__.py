"""Scalar code at the speed of machine code. In reading order:

- `trace` runs a function on Values and writes down its ops; `watch` notices when that record goes stale.
- `products` finds the matrix products in the record, and `tape` lays it out as a list of instructions.
- `machine` runs a tape on batches of rows, through the Numba code in `native`.
- `compiled` is what users call, and `descent` is what `nn.fit` calls.
"""

from autograd.compiler.compiled import Compiled, compile
from autograd.compiler.errors import TraceError

__all__ = ["Compiled", "TraceError", "compile"]
