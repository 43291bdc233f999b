"""A model's parameters and arrays by name, laid out as PyTorch lays out the same model."""

import math
from collections.abc import Iterator, Mapping, MutableMapping
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from autograd import Array, Value
from autograd.interop.dtypes import Floats
from autograd.storage import Vector
from nn.parameters import Holder, Place, Walk, contents, is_module, is_parameter, lists_its_own, walk
from nn.parameters.contents import flat_items
from nn.parameters.mistakes import refuse_frozen, refuse_replaced


class Grid(NamedTuple):
    """A rectangular nest of parameters."""

    values: list[Value]
    shape: tuple[int, ...]
    place: Place
    may_be_absent: bool = False


def state_dict(model: object) -> dict[str, Any]:
    """The numbers of a model's parameters, and copies of its arrays."""
    found = grids(model)
    refuse_replaced(walk(model))
    everything = Vector(list(dict.fromkeys(x for grid in found.values() for x in grid.values)))
    number = dict(zip(everything.values, everything.data.tolist(), strict=True))
    weights = {name: np.reshape([number[x] for x in grid.values], grid.shape) for name, grid in found.items()}
    return weights | {name: np.array(_numbers(place.thing)) for name, place in buffers(model).items()}


def load_state_dict(model: object, arrays: Mapping[str, ArrayLike]) -> None:
    """Set all of a model's parameters and whichever arrays are given, or nothing."""
    found, places = grids(model), _places_for_arrays(model, arrays)
    given = {value for name in arrays if name in found for value in found[name].values}
    # A layer that is used twice has two names, and one of them is enough.
    needed = {name for name, grid in found.items() if not (grid.may_be_absent or given.issuperset(grid.values))}
    shapes = {name: grid.shape for name, grid in found.items() if name in arrays or name in needed}
    shapes |= {name: np.shape(arrays[name] if place.thing is None else place.thing) for name, place in places.items()}
    new: dict[Value, float] = {}
    for name, numbers in checked(arrays, shapes).items():
        for value, number in zip(found[name].values, numbers.ravel().tolist(), strict=True) if name in found else ():
            if new.setdefault(value, number) != number and not math.isnan(number):
                raise ValueError(
                    f"the state does not fit: {name} is tied to another parameter here, but differs from it"
                )
    Vector(list(new)).data = np.array(list(new.values()))
    for name, place in places.items():
        _put(place, np.array(arrays[name]))


def checked(arrays: Mapping[str, ArrayLike], shapes: dict[str, tuple[int, ...]]) -> dict[str, Floats]:
    """`arrays` as float64, if they have exactly these names and shapes."""
    missing, unknown = [name for name in shapes if name not in arrays], [name for name in arrays if name not in shapes]
    if missing or unknown:
        problems = [
            f"{what} {', '.join(names[:5])}" for what, names in [("lacks", missing), ("has unknown", unknown)] if names
        ]
        raise ValueError(f"the state does not fit: it {' and '.join(problems)}")
    found = {name: np.asarray(arrays[name]) for name in shapes}
    for name, array in found.items():
        if array.dtype.kind not in "fiub":
            raise ValueError(f"the state does not fit: {name} holds {array.dtype}, not real numbers")
        if array.shape != shapes[name]:
            raise ValueError(f"the state does not fit: {name} has shape {array.shape}, but should have {shapes[name]}")
    return {name: array.astype(np.float64) for name, array in found.items()}


def absent_from_format_1(model: object) -> dict[str, Any]:
    """The present numbers of the parameters that format 1 did not look for, such as those in a dataclass."""

    def was_found(place: Place) -> bool:
        holder = place.outer.thing if place.outer else None
        if is_module(holder):
            return (
                place.key in getattr(holder, "__dict__", ())
                or getattr(type(holder), str(place.key), None) is not place.thing
            )
        return isinstance(holder, (list, tuple, dict, np.ndarray))

    late = [
        name
        for name, grid in grids(model).items()
        if not all(map(was_found, grid.place.route())) or type(grid.place.thing).__name__ == "deque"
    ]
    return {name: array for name, array in state_dict(model).items() if name in late} if late else {}


# Parameters


def grids(model: Any) -> dict[str, Grid]:
    """Each rectangular nest of parameters in a model."""
    found: dict[str, Grid] = {}
    for name, grid in _grids_in(walk(model), ""):
        if found.setdefault(name, grid) is not grid:
            raise ValueError(f"two groups of parameters are both called {name}: rename one")
    return found


def _grids_in(found: Walk, prefix: str, within: tuple[int, ...] = ()) -> Iterator[tuple[str, Grid]]:
    refuse_frozen(found)
    done: set[int] = set()  # the places that a grid stands for, with all below them
    covered: set[Value] = set()  # by a module that has laid out its parameters itself
    seen: set[Value] = set()
    firsts = {id(place.thing): place for place in reversed(found.places)}
    for place in found.places:
        thing = place.thing
        if id(place.outer) in done or (place.key == "parameters" and place.outer and is_module(place.outer.thing)):
            done.add(id(place))
            continue
        name = (prefix + place.name).rstrip(".")
        if (grid := _grid(thing, place)) is not None:
            done.add(id(place))
            nests = [] if covered.issuperset(grid.values) and _is_laid_out(place) else [(name, grid)]
        elif scattered := [x for x in flat_items(thing) or () if isinstance(x, Value) and is_parameter(x)]:
            is_list = isinstance(thing, list)  # of weights among plain numbers, which version 0.2 did not save
            new = [] if covered.issuperset(scattered) and _is_laid_out(place) else scattered
            nests = [(prefix + found.names[id(x)], Grid([x], (), place, is_list)) for x in dict.fromkeys(new)]
            nests = [(name, grid) for name, grid in nests if grid.values[0] not in seen]
        elif firsts[id(thing)] is not place and contents(thing):  # a second name for something, as for a tied layer
            outer = (*within, id(found.model), *(id(x.thing) for x in place.route()[:-1]))
            nests = [] if id(thing) in outer or _is_laid_out(place) else list(_grids_in(walk(thing), f"{name}.", outer))
        elif hasattr(type(thing), "_as_tensors"):
            laid_out = {key: _grid(nest, place) for key, nest in thing._as_tensors().items()}
            nests = [(f"{name}.{key}".lstrip("."), grid) for key, grid in laid_out.items() if grid]
            covered.update(x for _, grid in nests for x in grid.values)
        else:
            continue
        seen.update(x for _, grid in nests for x in grid.values)
        yield from nests
    for place in reversed(found.modules):
        may_ask = lists_its_own(place.thing) and (not place.outer or isinstance(place.thing, Holder))
        if may_ask and (hidden := [x for x in dict.fromkeys(place.thing.parameters()) if x not in seen]):
            seen.update(hidden)
            yield ".".join(filter(None, [prefix[:-1], place.name, "parameters"])), Grid(hidden, (len(hidden),), place)


def _is_laid_out(place: Place) -> bool:
    return any(hasattr(type(outer.outer.thing), "_as_tensors") for outer in place.route() if outer.outer)


def _grid(thing: Any, place: Place, depth: int = 0) -> Grid | None:
    if isinstance(thing, Value):
        return Grid([thing], (), place) if is_parameter(thing) else None
    if isinstance(thing, np.ndarray) and (entries := flat_items(thing)) and all(map(is_parameter, entries)):
        return Grid(cast(list[Value], entries), thing.shape, place)
    items = [item for key, item in contents(thing) if isinstance(key, int)]
    if isinstance(thing, Mapping) or not items or depth > 8:
        return None
    if all(map(is_parameter, items)):
        return Grid(items, (len(items),), place)
    parts = [_grid(item, place, depth + 1) for item in items]
    if None in parts or len({part.shape for part in parts if part}) > 1:
        return None
    return Grid([x for part in parts if part for x in part.values], (len(items), *parts[0].shape), place)  # type: ignore[union-attr]


# Other arrays


def _numbers(array: Any) -> Any:
    return array.data if isinstance(array, Array) else array


def buffers(model: Any) -> dict[str, Place]:
    """The numeric arrays that a model holds, unless under a name with a leading underscore."""

    def is_numeric(thing: Any) -> bool:
        if isinstance(thing, Array):  # of plain numbers alone, as np.zeros_like(W) is
            return not any(isinstance(x, Value) for x in np.asarray(thing).flat)
        is_array = isinstance(thing, (np.ndarray, np.generic)) or str(type(thing).__module__).startswith("pandas")
        return is_array and hasattr(thing, "__array__") and np.asarray(thing).dtype.kind in "fiub"

    return {place.name: place for place in Walk(model).places if is_numeric(place.thing) and _is_public(place)}


def _is_public(place: Place) -> bool:
    return not any(str(each.key).startswith("_") for each in place.route())


def _places_for_arrays(model: Any, arrays: Mapping[str, ArrayLike]) -> dict[str, Place]:
    """Where each array goes. In the user's own class it may still be None or a number, as a mean is before fitting."""

    def is_empty(thing: object) -> bool:
        return thing is None or type(thing) in (int, float) or isinstance(thing, cached_property)

    users = [x for x in Walk(model).places if x.outer and not str(type(x.outer.thing).__module__).startswith("nn.")]
    empty = [place._replace(thing=None) for place in users if is_empty(place.thing)]
    return {name: place for name, place in ({x.name: x for x in empty} | buffers(model)).items() if name in arrays}


def _put(place: Place, array: Any) -> None:
    old = place.thing
    if isinstance(old, np.ndarray) and old.flags.writeable and np.can_cast(array.dtype, old.dtype):
        old[...] = array  # so that whatever shares it sees the change
    elif hasattr(old, "axes"):
        _replace(place, type(old)(array, *old.axes))
    else:
        _replace(place, array if array.ndim or isinstance(old, np.ndarray) else array[()])


def _replace(place: Place, new: Any) -> None:
    assert place.outer
    holder = place.outer.thing
    if isinstance(holder, tuple):
        items = [*holder[: place.key], new, *holder[place.key + 1 :]]
        _replace(place.outer, getattr(holder, "_make", tuple)(items))
    elif isinstance(holder, Mapping) and not isinstance(holder, MutableMapping):
        _replace(place.outer, type(holder)({**holder, place.key: new}))  # type: ignore[call-arg]
    elif hasattr(holder, "__setitem__") and not is_module(holder):
        holder[place.key] = new
    else:
        object.__setattr__(holder, place.key, new)
