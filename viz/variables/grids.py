"""The named vectors and matrices that the caller holds: of Values, of a layer's weights, or of plain numbers."""

from collections.abc import Iterator, Mapping

import numpy as np

from autograd import Value
from autograd.arrays.entries import Objects
from autograd.interop.dtypes import REAL, Floats
from nn.io import state
from viz.graph.names import indexed

_MOST_AXES = 4
_MOST_ENTRIES = 200_000  # a larger one is a data set, and no part of a picture


def as_grid(thing: object) -> Objects | None:
    """A number, or a rectangular nest of numbers and Values, as an array of objects."""
    first, size = thing, 1
    for _ in range(_MOST_AXES):
        if isinstance(first, (list, tuple)) and first:
            first, size = first[0], size * len(first)
    size *= first.size if isinstance(first, np.ndarray) else 1
    if not isinstance(first, (Value, np.ndarray, *REAL)) or not 0 < size <= _MOST_ENTRIES:
        return None
    try:
        grid = np.array(thing, dtype=object)
    except ValueError:  # it is ragged
        return None
    return grid if all(issubclass(kind, (Value, *REAL)) for kind in set(map(type, grid.flat))) else None


def weights_of_layers(layers: Mapping[str, object]) -> Iterator[tuple[str, Objects]]:
    """Such as `layer.weight`, laid out as in a checkpoint."""
    for name, layer in layers.items():
        for key, grid in state.grids(layer).items():
            yield indexed(f"{name}.{key}"), np.array(grid.values, dtype=object).reshape(grid.shape)


def is_read_from(data: Floats, seen: Floats) -> bool:
    """Whether some numbers are those of an array in order, with such repeats as broadcasting and `@` make."""
    if not seen.size or seen.size % data.size:
        return False
    uses, matrix = seen.size // data.size, data.reshape(-1, data.shape[-1] if data.ndim else 1)
    for lines in matrix.reshape(-1, 1), matrix, matrix.T:
        for repeats in (n for n in range(1, uses + 1) if uses % n == 0):
            if (seen.reshape(-1, len(lines), repeats, lines.shape[1]) == lines[:, None]).all():
                return True
    return False
