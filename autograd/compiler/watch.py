"""Noticing when a trace has gone stale.

A trace has the function's surroundings baked in: the global `k` that it multiplied by, the length of a list,
which Values a model held. A Watch finds everything that the function can reach, and remembers what was there.
"""

import gc
import sys
from collections import deque
from functools import partial
from operator import is_
from types import FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from autograd import hooks
from autograd.compiler.chance import GENERATORS
from autograd.compiler.errors import is_library
from autograd.functions import names_in
from autograd.ieee import REAL
from autograd.op import Op
from autograd.value import Value

_PLAIN = (Value, str, bytes, type(None), *REAL)  # nothing inside these matters


class Watch:
    """What `roots` could reach at one moment."""

    def __init__(self, *roots: object) -> None:
        self.generators: list[Any] = []
        self._holders: list[Any] = []  # containers, whose contents are compared by identity
        self._names: list[tuple[dict[str, Any], str]] = []  # single entries of namespaces
        self._weights: list[list[Value]] = []  # lists of Values: long, so left to Python's own fast ==
        self._arrays: list[Any] = []
        self._modules: list[ModuleType] = []
        self._words: dict[str, None] = {}  # every name in the code found
        self._explore(list(roots))
        self._contents = self._read_contents()
        self._weight_copies = [list(weights) for weights in self._weights]
        self._all_weights = gc.get_referents(*self._weights)
        self._bytes, self._version = self._read_bytes(), hooks.data_version

    def changed(self) -> bool:
        """Whether anything within reach has been rebound or edited since."""
        version = hooks.data_version
        if version is self._version:
            # Much the quickest test. It misses a Value replaced by its own number, which is all one until it moves.
            same_weights = self._weights == self._weight_copies
        else:
            same_weights = _identical(gc.get_referents(*self._weights), self._all_weights)
        if same_weights and _identical(self._read_contents(), self._contents) and self._read_bytes() == self._bytes:
            self._version = version
            return False
        return True

    def _read_contents(self) -> list[object]:
        return gc.get_referents(*self._holders) + [namespace.get(name) for namespace, name in self._names]

    def _read_bytes(self) -> list[object]:
        return [(array.shape, array.tobytes()) for array in map(np.asarray, self._arrays)]

    def _explore(self, queue: list[Any]) -> None:
        seen: dict[int, object] = {}
        looked_up: set[tuple[int, str]] = set()
        while queue:
            thing = queue.pop()
            if not isinstance(thing, _PLAIN) and id(thing) not in seen:
                seen[id(thing)] = thing
                queue += self._visit(thing)
            if not queue:  # last, once all the code is known: `config.rate` and the like
                for module in self._modules:
                    fresh = [word for word in self._words if (id(module), word) not in looked_up]
                    looked_up.update((id(module), word) for word in fresh)
                    queue += self._look_up(vars(module), fresh)

    def _visit(self, thing: Any) -> list[Any]:
        """Start watching `thing`, and return what it leads to."""
        if isinstance(thing, FunctionType):
            return self._visit_function(thing)
        if isinstance(thing, ModuleType):
            if not is_library(getattr(thing, "__file__", None) or "<frozen >") or thing.__spec__ is None:
                self._modules.append(thing)
            return []
        if isinstance(thing, type):
            if _is_foreign(thing) or thing.__module__.startswith("nn."):
                return []
            return [*self._look_up(vars(thing), list(vars(thing))), *thing.__bases__]
        if isinstance(thing, GENERATORS):
            self.generators.append(thing)
            return []
        if isinstance(thing, hooks.Cache):
            return [thing.fn]
        if isinstance(thing, Op):
            return [thing.value, *thing.partials]
        if type(thing) is list and thing and set(map(type, thing)) == {Value}:
            self._weights.append(thing)
            return []
        if hasattr(type(thing), "__array__"):
            self._arrays.append(thing)
            return list(np.asarray(thing).flat) if np.asarray(thing).dtype == object else []
        if hasattr(thing, "__dict__"):
            vars(thing)  # makes Python keep the attributes in a dict, where they stay put
        if isinstance(thing, (tuple, MethodType, partial, property, staticmethod, classmethod)):
            return gc.get_referents(thing)
        inside = gc.get_referents(thing)
        if type(thing).__module__ != "nn.layers":  # there are many, and they keep everything in their __dict__
            self._holders.append(thing)
        if isinstance(thing, (list, dict, set, deque)) or not _is_foreign(type(thing)):
            return inside
        # Another library's object may lead anywhere, so take its attributes and go no further into that library.
        attributes = getattr(thing, "__dict__", {})
        self._holders.append(attributes)
        return [x for x in attributes.values() if _is_simple(x)]

    def _visit_function(self, function: FunctionType) -> list[Any]:
        cells = function.__closure__ or ()
        self._holders += cells
        found = [*gc.get_referents(*cells), function.__defaults__, function.__kwdefaults__]
        if not is_library(function.__code__.co_filename):
            names = names_in(function.__code__)
            self._words.update(dict.fromkeys(names))
            found += [*self._look_up(function.__globals__, names), vars(function)]
        return found

    def _look_up(self, namespace: Any, names: list[str]) -> list[Any]:
        present = [name for name in names if name in namespace]
        self._names += [(namespace, name) for name in present]
        return [namespace[name] for name in present]


def _is_foreign(kind: type) -> bool:
    """Whether a class comes from some library other than `nn`."""
    module = sys.modules.get(kind.__module__)
    if kind.__module__.startswith("nn.") or kind.__module__ == "__main__" or module is None:
        return False
    return is_library(getattr(module, "__file__", None) or "<frozen >")


def _is_simple(thing: object) -> bool:
    return isinstance(
        thing, (list, tuple, dict, np.ndarray, SimpleNamespace, FunctionType, *GENERATORS)
    ) or not _is_foreign(type(thing))


def _identical(now: list[object], then: list[object]) -> bool:
    return len(now) == len(then) and all(map(is_, now, then))
