"""Two things that the compiler must know about the code that it runs, and that `nn` tells it."""

from collections.abc import Hashable
from contextvars import ContextVar

# Whatever a function reads from its thread's context, such as the mode of a model. Each setting is compiled apart.
ambient: ContextVar[Hashable] = ContextVar("ambient", default=None)


class Bookkeeping:
    """An object of ours, such as a cache, that no model's result depends on. So it may change unnoticed."""

    __slots__ = ()
