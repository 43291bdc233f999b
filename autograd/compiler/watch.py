"""Noticing when a trace has gone stale.

A trace has the function's surroundings baked in: the global `k` that it multiplied by, the length of a list,
which Values a model held. A Watch finds everything that the function can reach, and remembers what was there.
"""

import array
import copy
import gc
import sys
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from operator import is_
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from autograd import hooks
from autograd.compiler.chance import GENERATORS
from autograd.compiler.errors import is_library, is_ours
from autograd.functions import globals_in, words_in
from autograd.ieee import REAL
from autograd.op import Op
from autograd.value import Value

_PLAIN = (str, bytes, type(None), CodeType, FrameType, *REAL)  # nothing inside these matters
_CONTAINERS = (list, dict, set, deque, bytearray, array.array)


class Watch:
    """What `root` could reach at one moment."""

    def __init__(self, root: object) -> None:
        self.generators: list[Any] = []
        self.words: dict[str, None] = {}  # every name in the user's code that was found
        self._holders: list[Any] = []  # must go on holding the very same objects,
        self._containers: list[Any] = []  # and these under the same keys
        self._weights: list[list[Value]] = []
        self._names: list[tuple[dict[str, Any], str]] = []  # single entries of namespaces
        self._arrays: list[Any] = []
        self._namespaces: list[dict[str, Any]] = []
        self._module_attributes: list[tuple[dict[str, Any], dict[str, Any]]] = []
        self._explore(root)
        self._copies = [copy.copy(container) for container in self._containers]
        self._contents, self._bytes = self._read_contents(), self._read_bytes()
        self._all_weights = gc.get_referents(*self._weights)

    def changed(self) -> bool:
        """Whether anything within reach has been rebound or edited since."""
        if not _identical(self._read_contents(), self._contents) or self._read_bytes() != self._bytes:
            return True
        # The weights are many, and == is much the quickest test of them. Only a number in a Value's place can fool it.
        before = hooks.latest_equality
        try:
            if self._containers != self._copies:
                return True
        except ValueError:  # an array has met something other than itself
            return True
        return hooks.latest_equality is not before and not _identical(
            gc.get_referents(*self._weights), self._all_weights
        )

    def restore_modules(self) -> None:
        """Put back the attributes of the user's modules."""
        for attributes, old in self._module_attributes:
            for name in attributes.keys() - old.keys():
                del attributes[name]
            attributes.update(old)

    def _read_contents(self) -> list[object]:
        return gc.get_referents(*self._holders) + [namespace.get(name) for namespace, name in self._names]

    def _read_bytes(self) -> list[object]:
        return [(x.shape, np.asarray(x).tobytes(), list(getattr(x, "columns", ()))) for x in self._arrays]

    def _explore(self, root: object) -> None:
        queue, seen = [root], {}
        looked_up: set[tuple[int, str]] = set()
        while queue:
            thing = queue.pop()
            if type(thing) is not Value and not isinstance(thing, _PLAIN) and id(thing) not in seen:
                seen[id(thing)] = thing
                queue += self._visit(thing)
            if not queue:  # last, once all the code is known: `config.rate` and the like
                queue += [module for word in self.words if id(module := sys.modules.get(word)) not in seen and module]
                for namespace in self._namespaces:
                    fresh = [word for word in self.words if (id(namespace), word) not in looked_up]
                    looked_up.update((id(namespace), word) for word in fresh)
                    queue += self._look_up(namespace, fresh)

    def _visit(self, thing: Any) -> list[Any]:
        """Start watching `thing`, and return what it leads to."""
        match thing:
            case FunctionType():
                return self._visit_function(thing)
            case BuiltinFunctionType():
                return [thing.__self__]
            case ModuleType():
                self._namespaces += [] if _is_installed(thing) else [vars(thing)]
                return []
            case type():
                return [vars(thing), *thing.__bases__] if _is_open(thing) and not _is_our_class(thing) else []
            case hooks.Cache():
                return [thing.fn]
            case Op():
                return [thing.value, *thing.partials]
            case _ if isinstance(thing, GENERATORS):
                self.generators.append(thing)
                return []
            case _ if hasattr(type(thing), "__array__") and not _is_open(type(thing)):
                return self._visit_array(thing)
        return self._visit_holder(thing)

    def _visit_holder(self, thing: Any) -> list[Any]:
        if isinstance(thing, _CONTAINERS):
            self._containers.append(thing)
            if type(thing) is list and set(map(type, thing)) == {Value}:
                self._weights.append(thing)
                return []
        attributes = getattr(thing, "__dict__", None)  # also makes Python keep them in a dict, where they stay put
        if not isinstance(thing, tuple) and not _is_our_class(type(thing)):
            self._holders.append(thing)
            if attributes is not None and any(map(_is_our_class, type(thing).__mro__)):
                self._module_attributes.append((attributes, dict(attributes)))
        if type(attributes) is not dict or isinstance(thing, _CONTAINERS) or _is_open(type(thing)):
            return [*gc.get_referents(thing), attributes, *(thing.values() if type(thing) is dict else ())]
        # Another library's object may lead anywhere, so go no further into that library.
        self._holders.append(attributes)
        self._containers.append(attributes)
        inside = [*attributes.values(), *gc.get_referents(thing)]
        return [x for x in inside if x is not attributes and (type(x) is type(thing) or _is_simple(x))]

    def _visit_array(self, thing: Any) -> list[Any]:
        with suppress(Exception):  # then the function cannot read it as an array either
            numbers, _ = np.asarray(thing), thing.shape
            self._arrays.append(thing)
            return list(numbers.flat) if numbers.dtype == object else []
        return []

    def _visit_function(self, function: FunctionType) -> list[Any]:
        code, cells = function.__code__, function.__closure__ or ()
        self._holders += cells
        found = [*gc.get_referents(*cells), function.__defaults__, function.__kwdefaults__]
        if is_ours(code.co_filename):
            return found
        found.append(vars(function))
        self._holders.append(function)
        named = self._look_up(function.__globals__, globals_in(code))
        if is_library(code.co_filename):  # stay within its own module
            home = function.__globals__
            return found + [x for x in named if _is_simple(x) and getattr(x, "__globals__", home) is home]
        self.words.update(dict.fromkeys(words_in(code)))
        if "globals" in code.co_names:
            self._namespaces.append(function.__globals__)
        return found + named

    def _look_up(self, namespace: dict[str, Any], names: Iterable[str]) -> list[Any]:
        """Names that are absent are watched too, since they may appear."""
        entries = [(namespace, name) for name in names]
        self._names += entries
        return [namespace.get(name) for _, name in entries]


def _file(module: ModuleType | None) -> str:
    if module is None or module.__spec__ is None or module.__name__ == "__main__":
        return ""
    return getattr(module, "__file__", None) or "<frozen >"


def _is_installed(module: ModuleType | None) -> bool:
    return is_library(_file(module))


def _is_our_class(kind: type) -> bool:
    return is_ours(_file(sys.modules.get(kind.__module__)))


def _is_open(kind: type) -> bool:
    """Whether to look all through a class and its instances: so for the user's, and for those built on ours."""
    return any(_is_our_class(base) or not _is_installed(sys.modules.get(base.__module__)) for base in kind.__mro__)


def _is_simple(thing: object) -> bool:
    kinds = (*_CONTAINERS, tuple, np.ndarray, SimpleNamespace, FunctionType, *GENERATORS)
    return isinstance(thing, kinds) or _is_open(type(thing))


def _identical(now: list[object], then: list[object]) -> bool:
    return len(now) == len(then) and all(map(is_, now, then))
