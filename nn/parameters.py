"""The one walk through a model, which finds its parameters, submodules and arrays for every purpose.

It only reads attributes. The one method that it calls is a Module's own `parameters`.
"""

import dataclasses
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from types import FunctionType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from autograd import Value
from autograd.graph import origin, topological_order
from autograd.interface import Snapshot, Transparent, Watch, is_proxy, slots_of
from autograd.storage import Vector, same_items


class Holder:
    """What the walk knows of Module. The slot keeps what is cached out of `vars(self)`."""

    __slots__ = ("__dict__", "__weakref__", "_traces")


def cache_of(model: Any) -> dict[Any, Any]:
    """Somewhere to keep what has been worked out about a model or a function. It is not copied or pickled."""
    cache = getattr(model, "_traces", None)
    if not isinstance(cache, _Cache) or cache.owner is not model:
        cache = _Cache()
        cache.owner = model
        if isinstance(model, (Holder, FunctionType)):
            model._traces = cache  # type: ignore[union-attr]
    return cache


class _Cache(dict[Any, Any], Transparent):
    owner: Any

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()


def is_module(thing: object) -> bool:
    """Anything with a `parameters` method counts, whether or not it is a Module."""
    return isinstance(getattr(type(thing), "parameters", None), FunctionType)


def is_parameter(thing: object) -> bool:
    """Parameters are the leaves."""
    return isinstance(thing, Value) and thing.op is None and not is_proxy(thing)


def contents(thing: Any) -> Iterable[tuple[Any, Any]]:
    """The keys and items of a container, or the attributes of a module or a record."""
    if isinstance(thing, Value):
        return ()
    if is_module(thing) or isinstance(thing, SimpleNamespace) or dataclasses.is_dataclass(type(thing)):
        own = {name: getattr(thing, name, None) for name in _slots(type(thing))} | getattr(thing, "__dict__", {})
        shared = {name: x for base in _users_classes(type(thing))[::-1] for name, x in vars(base).items()}
        return [*own.items(), *((name, x) for name, x in shared.items() if name not in own and name[:2] != "__")]
    if isinstance(thing, Mapping):
        return thing.items()
    if isinstance(thing, (list, tuple, deque)) or (
        isinstance(thing, np.ndarray) and thing.dtype == object and thing.ndim
    ):
        return enumerate(thing)
    return ()


def _slots(kind: type) -> list[str]:
    return [name for name in slots_of(kind) if name != "_traces"]


def _users_classes(kind: type) -> list[type]:
    return [base for base in kind.__mro__ if not str(base.__module__).startswith(("nn.", "builtins"))]


class Place(NamedTuple):
    """Something that the walk came to, as the item `key` of the thing at `outer`."""

    thing: Any
    key: Any = ""
    outer: Place | None = None

    @property
    def name(self) -> str:
        """Such as `layers.0.neurons.1.b`."""
        return ".".join(str(place.key) for place in self.route())

    def route(self) -> list[Place]:
        """The places from the model down to here, without the model's own."""
        return [*self.outer.route(), self] if self.outer else []


class Walk:
    """Everything within a model, in order. What is held in two places is visited at both, but entered once."""

    def __init__(self, model: Any) -> None:
        self.model, self.places = model, list[Place]()
        self._snapshot, self._entered = Snapshot(), dict[int, Any]()
        self._visit(Place(model))
        self._snapshot.seal({})

    def _visit(self, place: Place) -> None:
        thing = place.thing
        self.places.append(place)
        if isinstance(thing, (Value, float, int, str)) or id(thing) in self._entered:
            return
        self._entered[id(thing)] = thing
        if isinstance(thing, (list, dict, deque)):
            self._snapshot.container(thing, None)
            if isinstance(thing, list) and is_flat(thing):  # the weights are many, and so are not given places
                return
        items = list(contents(thing))
        if not isinstance(thing, np.ndarray):
            self._watch_attributes(thing, bool(items))
        elif items and not (place.outer and _is_matrix(place.outer.thing)):  # a row is watched with its matrix
            self._snapshot.array(thing, None)
        for key, item in items:
            self._visit(Place(item, key, place))
        if place.outer and isinstance(thing, Holder) and lists_its_own(thing):
            listed = list(thing.parameters())  # type: ignore[attr-defined]
            self._snapshot.reading(lambda: same_items(list(thing.parameters()), listed), None, None)  # type: ignore[attr-defined]
            self._visit(Place(listed, "parameters", place))

    def _watch_attributes(self, thing: Any, has_items: bool) -> None:
        if (has_items or is_module(thing)) and not isinstance(thing, (list, tuple, dict, deque)):
            for namespace in [getattr(thing, "__dict__", {}), *map(vars, _users_classes(type(thing)))]:
                if id(namespace) not in self._entered:
                    self._snapshot.namespace(namespace)
            for name in _slots(type(thing)):
                self._snapshot.attribute(thing, name, None)

    def values(self) -> Iterator[tuple[Value, Place, int | None]]:
        """Each Value, with its place; or with that of its list, and its position there."""
        for place in self.places:
            if isinstance(place.thing, Value):
                yield place.thing, place, None
            elif isinstance(place.thing, list) and is_flat(place.thing):
                yield from ((x, place, i) for i, x in enumerate(place.thing) if isinstance(x, Value))

    @cached_property
    def parameters(self) -> list[Value]:
        """The leaves, each once."""
        return list({id(x): x for x, _, _ in self.values() if is_parameter(x)}.values())

    @cached_property
    def vector(self) -> Vector:
        return Vector(self.parameters)

    @cached_property
    def names(self) -> dict[int, str]:
        """The first name of each Value, by its id."""
        prefixes = {id(place): place.name for place in self.places if isinstance(place.thing, (list, Value))}
        found = ((id(x), prefixes[id(place)] + ("" if i is None else f".{i}")) for x, place, i in self.values())
        return dict(reversed(list(found)))

    @cached_property
    def modules(self) -> list[Place]:
        """The model, if it is a module, and its submodules, each once."""
        firsts: dict[int, Place] = {}
        for place in self.places:
            if is_module(place.thing):
                firsts.setdefault(id(place.thing), place)
        return list(firsts.values())

    @cached_property
    def frozen(self) -> Value | None:
        """A Value that a constructor computed and stored. It looks like a weight, but no optimizer can move it."""
        found = {id(x) for x in self.parameters}
        for value, place, _ in self.values():
            if value.op and any(
                each.call.code.co_name in ("__init__", "__post_init__") for each in origin(value).chain()
            ):
                leaves = [x for node in topological_order(value) for x in node.inputs if x.op is None]
                holders = [type(x.thing) for x in [self.places[0], *place.route()] if is_module(x.thing)]
                runs = any(
                    name in vars(base)
                    for kind in holders
                    for base in _users_classes(kind)
                    for name in ("forward", "__call__")
                )
                if runs or not found.issuperset(map(id, leaves)):
                    return value
        return None

    def refuse_computed(self, value: Value | None) -> None:
        """Raise the error for a computed Value that is stored as if it were a weight."""
        if value is not None:
            raise ValueError(
                f"{self.names[id(value)]} would never be trained or saved: it was computed once, by {value.op}.\n"
                f"  {value.source}\n"
                "Make each weight a leaf, as in Value(v * 0.01), and compute whatever depends on weights in forward."
            )

    def refuse_hidden(self) -> None:
        """Raise if a function in the model, such as a lambda in a Sequential, is all that holds some module."""
        known = {id(x) for x in self.model.parameters()}
        for place in filter(_is_stored_function, self.places):
            for module in filter(is_module, Watch(place.thing).reached.values()):
                if not known.issuperset(map(id, walk(module).parameters)):
                    raise ValueError(
                        f"the function at {place.name} holds a {type(module).__name__} that is in none of the model's "
                        "attributes, so it would not be trained or saved. Make it an attribute or a stage of its own."
                    )


def _is_matrix(thing: Any) -> bool:
    return isinstance(thing, np.ndarray) and thing.ndim > 1


def _is_stored_function(place: Place) -> bool:
    """A function that an object or a container holds, as opposed to a method or an op."""
    if not callable(place.thing) or is_module(place.thing) or hasattr(place.thing, "partials") or not place.outer:
        return False
    return not hasattr(place.outer.thing, "__dict__") or vars(place.outer.thing).get(place.key) is place.thing


def is_flat(items: list[Any]) -> bool:
    """Whether a list holds nothing but numbers and Values."""
    return all(issubclass(kind, (Value, float, int)) for kind in set(map(type, items)))


def walk(model: Any) -> Walk:
    """The walk through a model as it is now. It is taken again only if something in the model has changed."""
    cache = cache_of(model)
    latest: Walk | None = cache.get("walk")
    if latest is None or not latest._snapshot.is_current():
        latest = cache["walk"] = Walk(model)
    return latest


def lists_its_own(module: Any) -> bool:
    """Whether a module has its own `parameters` method, which may know of more than its attributes show."""
    return bool(type(module).parameters.__module__ != "nn.module")


def children(model: object) -> list[tuple[str, Any]]:
    """The submodules that are in no other submodule, with their names."""
    inner = [place for place in walk(model).modules if place.outer]
    return [(place.name, place.thing) for place in inner if not any(is_module(x.thing) for x in place.route()[:-1])]


def by_layer(module: Any, name: str = "") -> dict[str, list[Value]]:
    """The parameters of each innermost module, by its name. A layer of neurons counts as one."""
    found: dict[str, list[Value]] = {}
    for place, child in [] if hasattr(module, "neurons") else children(module):
        found |= by_layer(child, f"{name}.{place}" if name else place)
    placed = {value for values in found.values() for value in values}
    own = [value for value in module.parameters() if value not in placed]
    return found | ({name or ("the rest" if found else type(module).__name__): own} if own else {})
