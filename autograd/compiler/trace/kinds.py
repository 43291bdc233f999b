"""Looking inside the kinds of object that a Watch knows."""

import functools
import gc
import sys
from collections.abc import Iterable
from itertools import chain
from types import BuiltinFunctionType, MappingProxyType, MemberDescriptorType, MethodType, MethodWrapperType, ModuleType
from typing import Any

import numpy as np

from autograd.compiler.trace import trust
from autograd.compiler.trace.mentions import ITEM
from autograd.custom import CustomOp
from autograd.op import Op

_WRAPPERS: dict[type, tuple[str, ...]] = {
    MethodType: ("__func__", "__self__"),
    functools.partial: ("func", "args", "keywords"),
    functools.cached_property: ("func",),
    property: ("fget", "fset"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    np.vectorize: ("pyfunc",),
}


class Transparent:
    """An object whose results are those of its `fn`, whatever else it holds."""

    fn: Any = None


def wrapped_by(thing: Any) -> Iterable[Any] | None:
    """All that a thing stands for, if it holds nothing that can change."""
    if type(thing) in _WRAPPERS:
        return [getattr(thing, name) for name in _WRAPPERS[type(thing)]]
    if isinstance(thing, Transparent):
        return [thing.fn]
    if isinstance(thing, Op):  # a value function that is native is called afresh for each row
        functions = (thing.value, *thing.partials) if isinstance(thing, CustomOp) else ()
        return [function for function in functions if hasattr(function, "__code__")]
    if isinstance(thing, (BuiltinFunctionType, MethodWrapperType)):
        return None if isinstance(thing.__self__, (ModuleType, type(None))) else [thing.__self__]
    return gc.get_referents(thing) if type(thing) is MappingProxyType else None


def items_of(thing: Any) -> Iterable[Any]:
    """What a container or an array holds, unless that is all inert."""
    if isinstance(thing, np.ndarray):
        items = list(thing.view(np.ndarray).flat) if thing.dtype == object else []
    elif isinstance(thing, dict):
        items = [*thing, *thing.values(), getattr(thing, "default_factory", None)]
    else:
        items = list(thing) if isinstance(thing, (*trust.CONTAINERS, tuple, frozenset)) else []
    types = set(map(type, items))
    types = set(map(type, chain.from_iterable(items))) if types == {tuple} else types
    return () if all(issubclass(kind, trust.INERT) for kind in types) else items


@functools.lru_cache(maxsize=1024)
def slots_of(kind: type) -> list[str]:
    """The names in the `__slots__` of a class and of its bases."""
    members = (item for base in kind.__mro__[::-1] if hasattr(base, "__slots__") for item in vars(base).items())
    return [name for name, x in members if isinstance(x, MemberDescriptorType)]


def subscripted(array: Any, steps: tuple[tuple[str, Any], ...]) -> Any:
    """A view of just the cells of a numeric array that some constant subscripts pick, or None."""
    part = None
    for kind, key in steps if type(array) is np.ndarray and array.dtype != object else ():
        keys = key if isinstance(key, tuple) else (key,)
        if kind is not ITEM or not all(type(x) is int for x in keys):
            break
        try:
            part = array = array[(*keys, ...)]
        except IndexError:
            return None
    return part


def may_hold_values(thing: Any) -> bool:
    """False for a plain number, a numeric array or a method."""
    is_numeric = type(thing) in (int, float, bool) or (isinstance(thing, np.ndarray) and thing.dtype != object)
    return not is_numeric and not hasattr(type(thing), "__get__")


def is_installed(thing: Any) -> bool:
    """Whether a thing comes from an installed package. That only decides which line a message blames."""
    return "-packages" in str(getattr(sys.modules.get(str(getattr(thing, "__module__", ""))), "__file__", ""))


def is_table(thing: Any) -> bool:
    """Whether it is a DataFrame, a Series or an Index."""
    return str(type(thing).__module__).startswith("pandas") and hasattr(thing, "to_numpy")


def table_contents(table: Any) -> list[Any]:
    """The cells and the labels of a table, in a form that can be compared."""
    parts = [table.to_numpy(), *(np.asarray(axis) for axis in getattr(table, "axes", ()))]
    return [(x.shape, x.tolist() if x.dtype == object else x.tobytes()) for x in parts]
