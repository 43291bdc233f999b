"""What one object holds, as far as a model is concerned."""

import dataclasses
from collections import deque
from collections.abc import Iterable, Mapping
from types import FunctionType, MemberDescriptorType, SimpleNamespace
from typing import Any

import numpy as np

from autograd import Value
from autograd.interop.dtypes import REAL


def is_module(thing: object) -> bool:
    """Anything with a `parameters` method counts, whether or not it is a Module."""
    return isinstance(getattr(type(thing), "parameters", None), FunctionType)


def lists_its_own(module: Any) -> bool:
    """Whether a module has its own `parameters` method, which may know of more than its attributes show."""
    return bool(type(module).parameters.__module__ != "nn.module")


def is_parameter(thing: object) -> bool:
    """Parameters are the leaves, apart from the compiler's proxies, which pass for plain numbers."""
    return isinstance(thing, Value) and thing.op is None and not isinstance(thing, REAL)


def is_record(thing: object) -> bool:
    """Whether its attributes are looked into."""
    return is_module(thing) or isinstance(thing, SimpleNamespace) or dataclasses.is_dataclass(type(thing))


def flat_items(thing: object) -> list[object] | None:
    """The entries of a list or of an array of objects, if they are nothing but numbers and Values."""
    if isinstance(thing, np.ndarray) and np.asarray(thing).dtype == object:
        thing = np.asarray(thing).ravel().tolist()
    if isinstance(thing, list) and all(issubclass(kind, (Value, float, int)) for kind in set(map(type, thing))):
        return thing
    return None


def contents(thing: Any) -> Iterable[tuple[Any, Any]]:
    """The keys and items of a container, or the attributes of a module or a record."""
    if isinstance(thing, Value):
        return ()
    if is_record(thing):
        own = {name: getattr(thing, name, None) for name in slots_of(type(thing))} | getattr(thing, "__dict__", {})
        shared = {name: x for base in users_classes(type(thing))[::-1] for name, x in vars(base).items()}
        return [*own.items(), *((name, x) for name, x in shared.items() if name not in own and name[:2] != "__")]
    if isinstance(thing, Mapping):
        return thing.items()
    if isinstance(thing, (list, tuple, deque)):
        return enumerate(thing)
    if isinstance(thing, np.ndarray) and thing.dtype == object and thing.ndim:
        return enumerate(thing)
    return ()


def slots_of(kind: type) -> list[str]:
    """The names in the `__slots__` of the user's classes."""
    members = (item for base in users_classes(kind)[::-1] if hasattr(base, "__slots__") for item in vars(base).items())
    return [name for name, x in members if isinstance(x, MemberDescriptorType)]


def users_classes(kind: type) -> list[type]:
    """A class and its bases, without ours and Python's."""
    return [base for base in kind.__mro__ if not str(base.__module__).startswith(("nn.", "builtins"))]
