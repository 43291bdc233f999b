"""A model's parameters as named arrays, laid out as PyTorch lays out the same model."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from autograd import Value
from autograd.arrays import Floats, read_data, write_data
from nn import tree


def state_dict(model: object) -> dict[str, Floats]:
    """The numbers of a model's parameters."""
    return {name: read_data(grid.ravel().tolist()).reshape(grid.shape).copy() for name, grid in _grids(model).items()}


def load_state_dict(model: object, arrays: Mapping[str, ArrayLike]) -> None:
    """Set all of a model's parameters, or none."""
    grids = _grids(model)
    given = {value for name in arrays if name in grids for value in grids[name].flat}
    # A layer that is used twice has two names, and one of them is enough.
    shapes = {name: grid.shape for name, grid in grids.items() if name in arrays or not given.issuperset(grid.flat)}
    new: dict[Value, float] = {}
    for name, numbers in checked(arrays, shapes).items():
        for value, number in zip(grids[name].ravel().tolist(), numbers.ravel().tolist(), strict=True):
            if new.setdefault(value, number) != number and not math.isnan(number):
                raise ValueError(
                    f"the state does not fit: {name} is tied to another parameter here, but differs from it"
                )
    write_data(list(new), np.array(list(new.values())))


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


def _grids(model: Any) -> dict[str, NDArray[np.object_]]:
    grids: dict[str, NDArray[np.object_]] = {}
    for name, grid in _find(model, "", (), set()):
        if grids.setdefault(name, grid) is not grid:
            raise ValueError(f"two groups of parameters are both called {name}: rename one")
    return grids


def _find(thing: Any, name: str, path: tuple[int, ...], covered: set[Value]) -> Iterator[tuple[str, NDArray[Any]]]:
    """Each rectangular nest of parameters within `thing`, apart from those `covered` by an enclosing module."""
    if id(thing) in path:
        return
    if (shape := _shape(thing)) is not None:
        grid = _grid(thing, shape)
        if not covered.issuperset(grid.flat):
            yield name, grid
        return
    prefix = f"{name}." if name else ""
    found = [(prefix + key, _grid(nest, _shape(nest))) for key, nest in getattr(thing, "_as_tensors", dict)().items()]
    if found:
        covered = covered.union(*(grid.ravel().tolist() for _, grid in found))
    for key, item in tree.contents(thing):
        found += _find(item, f"{prefix}{key}", (*path, id(thing)), covered)
    if tree.is_module(thing) and tree.lists_its_own(thing):
        known = covered.union(*(grid.ravel().tolist() for _, grid in found))
        if hidden := [p for p in dict.fromkeys(thing.parameters()) if p not in known]:
            found.append((f"{prefix}parameters", _grid(hidden, (len(hidden),))))
    yield from found


def _shape(thing: Any, depth: int = 0) -> tuple[int, ...] | None:
    """The shape of a rectangular nest of parameters, or None if `thing` is anything else."""
    if tree.is_parameter(thing):
        return ()
    if isinstance(thing, dict) or tree.is_module(thing) or depth > 8:
        return None
    shapes = {
        () if type(item) is Value and item.op is None else _shape(item, depth + 1) for _, item in tree.contents(thing)
    }
    return (len(thing), *inner) if len(shapes) == 1 and (inner := shapes.pop()) is not None else None


def _grid(nest: Any, shape: tuple[int, ...] | None) -> NDArray[np.object_]:
    assert shape is not None
    flat = [nest]
    for _ in shape:
        flat = [item for row in flat for item in row]
    return np.fromiter(flat, object, len(flat)).reshape(shape)
