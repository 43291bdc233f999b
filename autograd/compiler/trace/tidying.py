"""Where a function has stored one of our proxies, putting the plain number that it stood for."""

from collections import deque
from contextlib import suppress
from contextvars import ContextVar
from types import CellType, MemberDescriptorType, ModuleType

import numpy as np

from autograd.arrays import Array
from autograd.compiler.trace.guards import Guards
from autograd.compiler.trace.proxies import Proxy
from autograd.value import Value


def remove_proxies(earlier: Guards) -> None:
    """Go through all that the function can reach now, which may be more than it could before."""
    guards = Guards(*earlier.roots)
    for code, namespace in earlier.codes.values():
        guards.add_code(code, namespace)
    for namespace in {id(namespace): namespace for _, namespace in guards.codes.values()}.values():
        _tidy(namespace)
    for holder in guards.reached.values():
        _tidy(holder)


def _tidy(holder: object) -> None:
    if isinstance(holder, Value):  # its inputs are its graph
        return
    if isinstance(holder, dict) and any(_plain(key) is not key for key in holder):
        pairs = [(_plain(key), item) for key, item in holder.items()]
        holder.clear()
        holder.update(dict(pairs))
    if isinstance(holder, (dict, list, deque)):
        for key, item in list(dict.items(holder) if isinstance(holder, dict) else enumerate(holder)):
            if (plain := _plain(item)) is not item:
                holder[key] = plain
    elif isinstance(holder, set):
        stored = [item for item in holder if _plain(item) is not item]
        holder.difference_update(stored)
        holder.update(map(_plain, stored))
    elif isinstance(holder, ModuleType):
        _tidy(vars(holder))
    elif isinstance(holder, ContextVar):
        if (plain := _plain(item := holder.get(None))) is not item:
            holder.set(plain)
    elif isinstance(holder, CellType):
        with suppress(ValueError):  # it is empty
            holder.cell_contents = _plain(holder.cell_contents)
    elif hasattr(type(holder), "__slots__") and not isinstance(holder, type):
        slots = [x for base in type(holder).__mro__ for x in vars(base).values() if type(x) is MemberDescriptorType]
        for slot in slots:
            with suppress(AttributeError):  # it is empty
                if (plain := _plain(item := slot.__get__(holder))) is not item:
                    slot.__set__(holder, plain)


def _plain(thing: object) -> object:
    """The very same thing, unless it is a proxy, or an array or a tuple that has one."""
    if isinstance(thing, Proxy):
        return thing.plain(thing._data)
    if type(thing) in (Array, np.ndarray) and np.asarray(thing).dtype == object:
        items = list(np.asarray(thing).flat)
        if any(isinstance(x, Proxy) for x in items):
            return np.array([_plain(x) for x in items]).reshape(np.asarray(thing).shape)
    if isinstance(thing, tuple):
        items = [_plain(x) for x in thing]
        if any(x is not y for x, y in zip(items, thing, strict=True)):
            return tuple.__new__(type(thing), items)  # it may be a named tuple
    return thing
