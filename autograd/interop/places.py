"""Copying between one array and scattered places in another.

The weights of a layer lie in rows at even steps. NumPy copies such a grid three times as fast as it follows an index.
"""

from functools import cached_property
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
    """Some distinct places in a contiguous array of floats. If they are one run, that is their `view`."""

    def __init__(self, array: Any, index: Any) -> None:
        starts = np.flatnonzero(np.diff(index, prepend=-2) != 1)
        self._array, self._index = array, index
        self.view = array[index[0] : index[-1] + 1] if len(starts) == 1 else None
        grids = _grids(index, starts) if self.view is None else []
        self._grids = [(grid.span, grid.within(array)) for grid in grids]

    def gather(self, out: Any) -> None:
        """`out[:] = array[index]`."""
        if not self._grids:
            out[:] = self._array[self._index] if self.view is None else self.view
        for span, grid in self._grids:
            out[span].reshape(grid.shape)[...] = grid

    def scatter(self, numbers: Any) -> None:
        """`array[index] = numbers`."""
        numbers = np.asarray(numbers)
        if self.view is not None:
            self.view[:] = numbers
        elif not self._grids:
            self._array[self._index] = numbers
        for span, grid in self._grids:
            grid[...] = numbers[span].reshape(grid.shape) if numbers.ndim else numbers

    def add(self, numbers: Any) -> None:
        """`array[index] += numbers`, while nothing else writes to any part of the array."""
        if self.view is not None:
            self.view += numbers
        elif self._grids and len(self._array) <= 2 * len(self._index):
            self._terms.scatter(numbers)  # with the sum of whole arrays, this is quicker than adding to a grid
            self._array += self._terms._array
        else:
            self._array[self._index] += numbers

    @cached_property
    def _terms(self) -> Places:
        return Places(np.full_like(self._array, -0.0), self._index)  # adding -0 changes no number


def _grids(index: Any, starts: Any) -> list[_Grid]:
    """Join runs of one length that begin at even steps; or give none, if there would be too many."""
    firsts, lengths = index[starts], np.diff(starts, append=len(index))
    steps, grids, run = np.diff(firsts), list[_Grid](), 0
    while run < len(starts):
        if len(grids) >= len(index) // _SMALLEST_GRID:
            return []
        step = int(steps[run]) if run < len(steps) else 0
        follows = (steps[run:] == step) & (lengths[run + 1 :] == lengths[run])
        rows, length, start = 1 + int(np.append(follows, False).argmin()), int(lengths[run]), int(starts[run])
        grids.append(_Grid(slice(start, start + rows * length), (rows, length), int(firsts[run]), step))
        run += rows
    return grids
