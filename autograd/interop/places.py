"""Copying between one array and scattered places in another.

The weights of a layer lie in rows at even steps. NumPy copies such a grid three times as fast as it follows an index.
"""

from typing import Any, NamedTuple

import numpy as np

_SMALLEST_GRID = 1000  # items, on average, for a grid to be worth a call


class _Grid(NamedTuple):
    span: slice  # of the packed array
    shape: tuple[int, int]
    first: int
    step: int  # from one row to the next

    def within(self, array: Any) -> Any:
        return np.ndarray(self.shape, array.dtype, array, 8 * self.first, (8 * self.step, 8))


class Places:
    """An index of distinct places, in contiguous arrays of floats."""

    def __init__(self, index: Any) -> None:
        starts = np.flatnonzero(np.diff(index, prepend=-2) != 1)
        self.index: Any = slice(index[0], index[-1] + 1) if len(starts) == 1 else index
        self._grids = _grids(index, starts) if len(starts) > 1 else None

    def gather(self, source: Any, out: Any) -> None:
        """`out[:] = source[index]`."""
        if not self._grids:
            out[:] = source[self.index]
        for grid in self._grids or ():
            out[grid.span].reshape(grid.shape)[...] = grid.within(source)

    def scatter(self, numbers: Any, target: Any, operation: np.ufunc | None = None) -> None:
        """`target[index] = numbers`, or `operation(target[index], numbers)`."""
        if self._grids:
            numbers = np.broadcast_to(numbers, len(self.index)) if np.ndim(numbers) == 0 else np.asarray(numbers)
            parts = [(grid.within(target), numbers[grid.span].reshape(grid.shape)) for grid in self._grids]
        else:
            parts = [(target[self.index], numbers)]
        for view, part in parts:
            operation(view, part, out=view) if operation else np.copyto(view, part)
        if not self._grids and type(self.index) is not slice:
            target[self.index] = view


def _grids(index: Any, starts: Any) -> list[_Grid] | None:
    """Join runs of one length that begin at even steps."""
    firsts, lengths = index[starts], np.diff(starts, append=len(index))
    steps, grids, run = np.diff(firsts), list[_Grid](), 0
    while run < len(starts):
        if len(grids) >= len(index) // _SMALLEST_GRID:
            return None
        step = int(steps[run]) if run < len(steps) else 0
        follows = (steps[run:] == step) & (lengths[run + 1 :] == lengths[run])
        rows, length, start = 1 + int(np.append(follows, False).argmin()), int(lengths[run]), int(starts[run])
        grids.append(_Grid(slice(start, start + rows * length), (rows, length), int(firsts[run]), step))
        run += rows
    return grids
