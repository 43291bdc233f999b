"""How rows become the table that a program reads: their numbers, which shape each has, and their random draws."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from autograd.compiler.data.rows import Rows
from autograd.compiler.data.shapes import Shape, kinds_in
from autograd.interop.dtypes import Floats

type Draws = tuple[tuple[np.random.Generator, str], ...]
SHAPE = "shape"  # the key of the input that says which shapes a row has


@dataclass(frozen=True)
class RowLayout:
    """The shapes that rows have been seen to have, each with the random draws that such a row makes."""

    is_ragged: bool
    draws: dict[tuple[Shape, ...], Draws] = field(default_factory=dict)

    @cached_property
    def widths(self) -> list[int]:
        """The most numbers that each argument has."""
        return [max(len(kinds_in(shape)) for shape in column) for column in zip(*self.draws, strict=True)]

    @cached_property
    def most_draws(self) -> int:
        return max(map(len, self.draws.values()), default=0)

    @cached_property
    def keys(self) -> list[Hashable]:
        """The input in each column of the table."""
        numbers = [(column, i) for column, width in enumerate(self.widths) for i in range(width)]
        return [*numbers, *[SHAPE] * self.is_ragged, *(("noise", i) for i in range(self.most_draws))]

    def table(self, rows: Rows, draw: bool = True) -> Floats:
        """One new matrix with a row for each. Without `draw`, it stops short of the random draws."""
        parts = [column.numbers for column in rows.columns]
        if self.is_ragged:
            parts = [
                np.pad(x[:, :width], [(0, 0), (0, max(width - x.shape[1], 0))])
                for x, width in zip(parts, self.widths, strict=True)
            ]
            parts.append(self.shape_numbers(rows)[:, None])
        if self.most_draws and draw:
            parts.append(self.noise(rows) if rows.noise is None else rows.noise)
        if len(parts) == 1:
            return np.ascontiguousarray(parts[0], np.float64)
        return np.concatenate(parts, axis=1, out=np.empty((rows.count, sum([x.shape[1] for x in parts]))))

    def shape_numbers(self, rows: Rows) -> Floats:
        """For each row, the place of its shapes among the known ones, or -1."""
        codes = np.zeros(rows.count, np.int64)
        for column in rows.columns:
            codes = codes * len(column.shapes) + (0 if column.which is None else column.which)
        _, firsts, which = np.unique(codes, return_index=True, return_inverse=True)
        known = {shapes: place for place, shapes in enumerate(self.draws)}
        places: Floats = np.array([known.get(rows.shapes_of(row), -1) for row in firsts.tolist()], np.float64)
        return places[which]

    def noise(self, rows: Rows) -> Floats:
        """The draws of some rows, in the order that Python would make them."""
        return self.noise_for(self.shape_numbers(rows) if self.is_ragged else np.zeros(rows.count))

    def noise_for(self, shape_numbers: Floats) -> Floats:
        """The same, from each row's place among the known shapes."""
        noise, each_shape = np.zeros((len(shape_numbers), self.most_draws)), list(self.draws.values())
        if self._columns is not None:
            for (generator, method), columns in self._columns.items():
                noise[:, columns] = getattr(generator, method)((len(noise), len(columns)))
            return noise
        runs = [[(*draw, len(list(same))) for draw, same in groupby(draws)] for draws in each_shape] + [[]]
        for row, number in zip(noise, shape_numbers.astype(int).tolist(), strict=True):
            start = 0
            for generator, method, count in runs[number]:
                getattr(generator, method)(out=row[start : (start := start + count)])
        return noise

    @cached_property
    def _columns(self) -> dict[Any, list[int]] | None:
        """The columns of each generator, if all of its draws can be made at once."""
        columns: dict[Any, list[int]] = {}
        for place, draw in enumerate(next(iter(self.draws.values()))):
            columns.setdefault(draw, []).append(place)
        return None if self.is_ragged or len({generator for generator, _ in columns}) < len(columns) else columns

    @contextmanager
    def rewinding(self, always: bool = False) -> Iterator[Callable[[], None]]:
        """Put the generators back if the block raises, or `always`; unless it calls what it is given."""
        states = [(generator, generator.bit_generator.state) for generator in self._generators]
        try:
            yield states.clear
        except Exception:
            always = True
            raise
        finally:
            for generator, state in states if always else ():
                generator.bit_generator.state = state

    @cached_property
    def _generators(self) -> set[np.random.Generator]:
        return {generator for draws in self.draws.values() for generator, _ in draws}
