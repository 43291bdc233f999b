"""The one walk through a model, which finds its parameters, submodules and arrays for every purpose.

It only reads attributes. The one method that it calls is a Module's own `parameters`.
"""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from autograd import Value
from autograd.storage import Vector, same_items
from nn.parameters.cache import Holder, cache_of
from nn.parameters.contents import (
    contents,
    flat_items,
    is_module,
    is_parameter,
    is_record,
    lists_its_own,
    slots_of,
    users_classes,
)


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
        self.model = model
        self.places: list[Place] = []
        self.notes: dict[str, Any] = {}  # what others have worked out from this walk
        self._entered: dict[int, object] = {}

        # To tell whether the model has been edited since: its containers, and what else there is to read, with copies.
        self._containers: list[object] = []
        self._copies: list[object] = []
        self._readings: list[tuple[Callable[[], object], object]] = []
        self._visit(Place(model))

    def _visit(self, place: Place) -> None:
        thing = place.thing
        self.places.append(place)
        if isinstance(thing, (Value, float, int, str)) or id(thing) in self._entered:
            return
        self._entered[id(thing)] = thing
        self._keep_a_copy(thing)
        if flat_items(thing) is not None:  # the weights are many, and so are not given places
            return
        for key, item in list(contents(thing)):
            self._visit(Place(item, key, place))
        if place.outer and isinstance(thing, Holder) and lists_its_own(thing):
            listed = self._read(lambda: list(thing.parameters()))  # type: ignore[attr-defined]
            self._visit(Place(listed, "parameters", place))

    def _keep_a_copy(self, thing: Any) -> None:
        if is_record(thing):
            for namespace in [getattr(thing, "__dict__", {}), *map(vars, users_classes(type(thing)))]:
                self._containers.append(namespace)
                self._copies.append(dict(namespace))
            for name in slots_of(type(thing)):
                self._read(partial(getattr, thing, name, None))
        elif type(thing) in (list, dict, deque):
            self._containers.append(thing)
            self._copies.append(thing.copy())
        elif isinstance(thing, (list, deque, Mapping)):
            self._read(lambda: list(contents(thing)))
        elif isinstance(thing, np.ndarray) and np.asarray(thing).dtype == object:
            self._read(thing.tobytes)  # the addresses of its entries, which are therefore kept alive
            entries = np.array(thing)
            self._entered[id(entries)] = entries

    def _read(self, read: Callable[[], object]) -> object:
        self._readings.append((read, found := read()))
        return found

    def is_current(self) -> bool:
        """Whether the model holds just what it did."""
        return same_items(self._containers, self._copies) and all(
            same_items([read()], [was]) for read, was in self._readings
        )

    def values(self) -> Iterator[tuple[Value, Place, int | None]]:
        """Each Value, with its place; or with that of its list or array, and its position there."""
        for place in self.places:
            if isinstance(place.thing, Value):
                yield place.thing, place, None
            elif items := flat_items(place.thing):
                yield from ((x, place, i) for i, x in enumerate(items) if isinstance(x, Value))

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
        prefixes = {id(place): place.name for place in self.places}

        def name(place: Place, position: int | None) -> str:
            index = [] if position is None else [position]
            if isinstance(place.thing, np.ndarray):
                index = list(map(int, np.unravel_index(index[0], place.thing.shape)))
            return ".".join([prefixes[id(place)], *map(str, index)])

        found = ((id(x), name(place, position)) for x, place, position in self.values())
        return dict(reversed(list(found)))

    @cached_property
    def modules(self) -> list[Place]:
        """The model, if it is a module, and its submodules, each once."""
        firsts: dict[int, Place] = {}
        for place in self.places:
            if is_module(place.thing):
                firsts.setdefault(id(place.thing), place)
        return list(firsts.values())


def walk(model: Any) -> Walk:
    """The walk through a model as it is now. It is taken again only if something in the model has changed."""
    cache = cache_of(model)
    latest: Walk | None = cache.get("walk")
    if latest is None or not latest.is_current():
        latest = cache["walk"] = Walk(model)
    return latest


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
