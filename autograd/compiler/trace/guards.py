"""A record of all that a function could read, and a check that none of it has changed.

The record starts from the function, and from the globals that are named by code which has run. From there it follows
every reference, so no attribute has to be chosen by name. It stops at plain Values, whose numbers are inputs of the
compiled program, and at most classes of glassgrad and NumPy. Of a module it has only the names that code has used.
"""

import abc
import gc
import io
import sys
import threading
import types
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from itertools import chain, repeat
from operator import attrgetter, is_
from types import CellType, CodeType, FunctionType, ModuleType

import numpy as np

from autograd.compiler.trace import purity
from autograd.compiler.trace.hidden import Reading, reader_for
from autograd.context import Bookkeeping
from autograd.op import Op
from autograd.source import is_library
from autograd.storage import same_items
from autograd.value import Value

type Namespace = dict[str, object]

MISSING = object()
_END = (MISSING,)  # after a container, so that an item cannot pass unseen from its end to the start of the next
_IMMUTABLE_TYPE = 1 << 8  # in a class's __flags__
_SHORTEST_FLAT = 8
_parts_of = attrgetter("__code__", "__defaults__", "__kwdefaults__")

# Nothing in these can change. A subclass may have attributes, so the type must be exactly one of them.
_ATOMS = {bool, int, float, complex, str, bytes, type(None), range, CodeType, *np.sctypeDict.values()} - {np.void}
_ATOMS.add(getattr(types, "LazyImportType", range))
_ATOMS.add(type(vars(abc.ABC)["_abc_impl"]))  # what `isinstance` remembers


class Guards:
    """It grows as more of the function's code runs."""

    def __init__(self, *roots: object) -> None:
        self.roots = roots
        self.reached: dict[int, object] = {}
        self.parent: dict[int, object] = {}  # what first led to each object
        self.codes: dict[tuple[int, int], tuple[CodeType, Namespace]] = {}
        self.opaque: dict[int, object] = {}  # objects that may hold something which cannot be compared
        self.iterators: list[object] = []  # a `for` can advance these unseen
        self.settings: set[int] = set()  # the ids of the floats that variables, attributes and dicts hold
        self.partials: Guards | None = None  # what the partials of custom ops could read
        self.cost = 0.0  # of a check, in rough microseconds

        # Each kind of record is a few long lists, so that a check takes few steps of Python.
        self._holders: list[object] = []
        self._held: list[object] = []
        self._key_views: list[Iterable[object]] = []
        self._keys: list[object] = []
        self._flat: list[list[object]] = []  # lists of weights or numbers, which are most of a model
        self._flat_copies: list[list[object]] = []
        self._functions: list[FunctionType] = []
        self._function_parts: list[object] = []
        self._namespaces: list[Namespace] = []
        self._names: list[str] = []
        self._entries: list[object] = []
        self._readings: list[tuple[object, Callable[..., Reading], Reading]] = []

        self._watched: set[tuple[int, str]] = set()
        self._used_names: set[str] = set()
        self._modules: list[ModuleType] = []
        self._waiting: list[tuple[object, object]] = []
        self.add(*roots)

    # Recording

    def add(self, *things: object) -> None:
        """Record some objects, and all that they lead to."""
        self._waiting += zip(things, repeat(None))
        while self._waiting:
            thing, parent = self._waiting.pop()
            if type(thing) not in _ATOMS and id(thing) not in self.reached:
                self.reached[id(thing)] = thing
                self.parent[id(thing)] = parent
                self._waiting += zip(self._record(thing), repeat(thing))

    def add_code(self, code: CodeType, namespace: Namespace) -> None:
        """Record what some code names: its globals, the modules that it may import, and their attributes."""
        if (id(code), id(namespace)) in self.codes:
            return
        self.codes[id(code), id(namespace)] = code, namespace
        new_names = set(code.co_names) - self._used_names
        self._used_names |= new_names
        self._watch(namespace, code.co_names)
        for module in self._modules:
            self._watch_module(module, new_names)
        if "label" in new_names:
            self._read(self, _read_labels)
        package = namespace.get("__package__")
        imports = [*code.co_names, *(f"{package}.{name}".rstrip(".") for name in code.co_names)]
        self.add(*filter(None, map(sys.modules.get, imports)))
        for named in map(namespace.get, code.co_names if "__dict__" in code.co_names else ()):
            if isinstance(named, ModuleType) and not purity.is_standard(code.co_filename):
                self.add_module(named)

    def add_module(self, module: ModuleType) -> None:
        """Record all of a module, since a name is being looked up in it by `getattr` or the like."""
        if not _is_trusted_module(module):
            self.add(vars(module))

    def add_partials(self, op: Op) -> None:
        """A custom op's partials run only when it is compiled, so follow all the code that they could call."""
        partials = self.partials = self.partials or Guards()
        if id(op) not in partials.reached:
            partials.add(op, *op.partials)
            while codes := [key for key in _codes_in(partials.reached) if tuple(map(id, key)) not in partials.codes]:
                for code, namespace in codes:
                    partials.add_code(code, namespace)
            self.cost += partials.cost

    def _record(self, thing: object) -> Iterable[object]:
        """Returns what it leads to."""
        kind = type(thing)
        if issubclass(kind, Value) and kind.__module__.startswith("autograd."):
            return ()
        if issubclass(kind, (Op, Bookkeeping, np.dtype, np.ufunc)):
            return ()
        if issubclass(kind, ModuleType):
            return self._record_module(thing)  # type: ignore[arg-type]
        if isinstance(thing, type) and (thing.__flags__ & _IMMUTABLE_TYPE or _is_trusted_class(thing)):
            return ()
        if type(thing) is FunctionType:
            return self._record_function(thing)
        if type(thing) is list and len(thing) >= _SHORTEST_FLAT and _is_flat(thing):
            self._flat.append(thing)
            self._flat_copies.append(thing.copy())
            self.cost += len(thing) / 500
            return ()
        if read := reader_for(thing):
            within = self._read(thing, read)
            # A subclass of the user's may have attributes too.
            return chain(within, self._hold(thing)) if issubclass(kind, np.ndarray) else within
        if natives := [name for name in purity.native_bases(kind) if not purity.is_pure(name)]:
            if issubclass(kind, io.IOBase) and not thing.closed and thing.readable():  # type: ignore[attr-defined]
                self.iterators.append(thing)
            if all(map(purity.reaches_outside, natives)):  # as for a generator, any use of it is a call that is heard
                return ()
            self.opaque[id(thing)] = thing
        if isinstance(getattr(kind, "__next__", None), types.WrapperDescriptorType):
            self.iterators.append(thing)
            return ()
        return self._hold(thing)

    def _hold(self, thing: object) -> Iterable[object]:
        """Record the objects that a thing refers to."""
        attributes_of(thing)  # Python makes an object's dict only once it is asked for
        within = gc.get_referents(thing)
        if not isinstance(thing, (tuple, frozenset)) or type(thing) not in (tuple, frozenset):
            is_container = hasattr(type(thing), "__len__")
            self._holders += [thing, _END] if is_container else [thing]
            self._held += [*within, MISSING] if is_container else within
            self.cost += len(within) / 50
        if issubclass(type(thing), dict):
            keys: Iterable[object] = dict.keys(thing)  # type: ignore[arg-type]
            self._key_views += [keys] if keys else []  # any new key brings a new value
            self._keys += list(keys)
        if issubclass(type(thing), (dict, CellType)):
            self.settings.update(id(x) for x in within if type(x) is float)
        return [*within, type(thing)]

    def _record_function(self, function: FunctionType) -> Iterable[object]:
        """Its globals count only when its code runs. And nobody edits the functions of a library."""
        parts = _parts_of(function)
        if not is_library(function.__code__.co_filename):
            self._functions.append(function)
            self._function_parts += parts
            self.cost += 0.1
            return *parts, function.__closure__, vars(function)
        return function.__closure__, *vars(function).values()

    def _read(self, thing: object, read: Callable[..., Reading]) -> list[object]:
        try:
            reading = read(thing)
        except Exception:
            self.opaque[id(thing)] = thing
            return []
        self._readings.append((thing, read, reading))
        self.cost += 1 + reading.size / 2000
        return [] if _is_flat(reading.within) else reading.within

    def _record_module(self, module: ModuleType) -> Iterable[object]:
        if not _is_trusted_module(module):
            self._modules.append(module)
            self._watch_module(module, self._used_names)
        return ()

    def _watch_module(self, module: ModuleType, names: set[str]) -> None:
        namespace = vars(module)
        # Only the user's own modules are likely to gain a name.
        file = str(namespace.get("__file__"))
        is_complete = purity.is_standard(file) or module.__name__ in sys.builtin_module_names
        self._watch(namespace, names & namespace.keys() if is_complete else names)

    def _watch(self, namespace: Namespace, names: Iterable[str]) -> None:
        for name in names:
            if (id(namespace), name) not in self._watched:
                self._watched.add((id(namespace), name))
                self._namespaces.append(namespace)
                self._names.append(name)
                self._entries.append(entry := namespace.get(name, MISSING))
                self._waiting.append((entry, namespace))
                if type(entry) is float:
                    self.settings.add(id(entry))
                self.cost += 0.04

    # Checking

    def hold(self) -> bool:
        """Whether everything is as it was recorded."""
        try:
            return (
                _are_identical(gc.get_referents(*self._holders), self._held)
                and _are_identical(list(chain.from_iterable(self._key_views)), self._keys)
                and all(map(is_, chain.from_iterable(map(_parts_of, self._functions)), self._function_parts))
                and all(map(is_, map(dict.get, self._namespaces, self._names, repeat(MISSING)), self._entries))
                and (not self._flat or same_items(self._flat, self._flat_copies))
                and (not self._readings or all(read(x).state == saved.state for x, read, saved in self._readings))
                and (self.partials is None or self.partials.hold())
            )
        except Exception:  # a table can no longer be read, or another thread is editing a dict
            return False

    def changed(self) -> tuple[object, object]:
        """Something that has changed: what holds it, and its key there. Either may be MISSING."""
        for namespace, name, entry in zip(self._namespaces, self._names, self._entries, strict=True):
            if namespace.get(name, MISSING) is not entry:
                return namespace, name
        for live, copy in zip(self._flat, self._flat_copies, strict=True):
            if not same_items(live, copy):
                return live, MISSING
        for thing, read, saved in self._readings:
            if read(thing).state != saved.state:
                return thing, MISSING
        start = 0
        for holder in self._holders:
            within = gc.get_referents(holder)
            before = self._held[start : start + len(within) + 1]
            if not _are_identical(within, before[: len(within)]) or (
                hasattr(type(holder), "__len__") and holder is not _END and before[-1] is not MISSING
            ):
                new = next((x for x, old in zip(within, before, strict=False) if x is not old), MISSING)
                return holder, key_of(new, holder)
            start += len(within)
        return MISSING, MISSING

    def largest(self) -> object:
        """What takes longest to check."""
        return max(self._readings, key=lambda each: each[2].size)[0] if self._readings else MISSING

    def may_read_data(self) -> bool:
        """Whether the code could take the number out of some Value that it did not make."""
        return "data" in self._used_names and next(self.values(), None) is not None

    def differs_by_thread(self) -> bool:
        """Whether another thread could find other things here."""
        return any(isinstance(thing, (threading.local, ContextVar)) for thing, *_ in self._readings)

    def values(self) -> Iterator[Value]:
        """Every Value that was reached."""
        listed = chain(self.reached.values(), *self._flat_copies, *(saved.within for *_, saved in self._readings))
        return (x for x in listed if issubclass(type(x), Value))  # type: ignore[misc]


def attributes_of(thing: object) -> object:
    """An object's dict, if it has one, without running any of its code."""
    try:
        return object.__getattribute__(thing, "__dict__")
    except AttributeError:
        return None


def key_of(item: object, holder: object) -> object:
    """The key under which a dict holds something, or MISSING."""
    pairs = list(dict.items(holder)) if isinstance(holder, dict) else []
    return next((key for key, x in pairs if x is item), MISSING)


def _read_labels(guards: Guards) -> Reading:
    return Reading({id(x): x.label for x in guards.values() if x.label is not None}, [])


def _are_identical(these: list[object], those: list[object]) -> bool:
    return len(these) == len(those) and all(map(is_, these, those))


def _is_flat(items: list[object]) -> bool:
    """Whether there is nothing but numbers, strings and plain Values."""
    kinds = set(map(type, items)) - _ATOMS
    return all(issubclass(kind, Value) and kind.__module__.startswith("autograd.") for kind in kinds)


def _is_trusted_module(module: ModuleType) -> bool:
    return purity.is_trusted(str(vars(module).get("__file__")))


def _is_trusted_class(kind: type) -> bool:
    module = sys.modules.get(kind.__module__) if isinstance(kind.__module__, str) else None
    is_layer = str(kind.__module__).startswith("nn.layers.")  # people patch these, to watch a network
    return module is not None and _is_trusted_module(module) and not is_layer


def _codes_in(things: dict[int, object]) -> Iterator[tuple[CodeType, Namespace]]:
    """The code of the user's functions among some things, and the code within that."""
    for function in list(things.values()):
        if type(function) is FunctionType and not purity.is_trusted(function.__code__.co_filename):
            codes = [function.__code__]
            for code in codes:
                codes += [x for x in code.co_consts if isinstance(x, CodeType)]
                yield code, function.__globals__
