"""Somewhere to keep what has been worked out about a model or a function."""

from types import FunctionType
from typing import Any

from autograd.context import Bookkeeping


class Holder:
    """What the walk knows of Module. The slot keeps what is cached out of `vars(self)`."""

    __slots__ = ("__dict__", "__weakref__", "_traces")


class _Cache(dict[object, Any], Bookkeeping):
    def __init__(self, owner: object) -> None:
        self.owner = owner

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(None), ()


def cache_of(model: object) -> dict[object, Any]:
    """It is not copied or pickled."""
    cache = getattr(model, "_traces", None)
    if not isinstance(cache, _Cache) or cache.owner is not model:
        cache = _Cache(model)
        if isinstance(model, (Holder, FunctionType)):
            model._traces = cache  # type: ignore[union-attr]
    return cache
