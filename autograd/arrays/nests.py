"""Numbers in any nesting, such as a list of Arrays: taken out in order, and put back in the same form."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from autograd.arrays.entries import flat, objects
from autograd.arrays.ndarray import Array
from autograd.value import Value


class Nest:
    """A lone number, an array, or a list or a dict of nests."""

    def __init__(self, thing: object) -> None:
        self.is_array = hasattr(thing, "__array__") and not isinstance(thing, np.generic)
        self.keys = list(thing) if isinstance(thing, Mapping) else None
        self.parts: list[Nest] | None = None
        self.shape: tuple[int, ...] | None = ()  # None if it is not rectangular
        self.items: list[Any] = [thing]
        if self.is_array:
            entries = objects(thing)
            self.items, self.shape = entries.ravel().tolist(), entries.shape
        elif isinstance(thing, Iterable) and not isinstance(thing, str):
            self.parts = list(map(Nest, thing.values() if isinstance(thing, Mapping) else thing))
            self.items = [item for part in self.parts for item in part.items]
            inner, *others = {part.shape for part in self.parts} or {()}
            self.shape = None if others or inner is None or self.keys is not None else (len(self.parts), *inner)

    def filled(self, items: Iterable[Any]) -> Any:
        """The same nest with other items: Values, floats, or further nests."""
        return self._filled(iter(items))

    def _filled(self, items: Iterator[Any]) -> Any:
        if self.parts is not None:
            parts = [part._filled(items) for part in self.parts]
            return parts if self.keys is None else dict(zip(self.keys, parts, strict=True))
        if not self.is_array:
            return next(items)
        entries = flat(next(items) for _ in self.items).reshape(self.shape or ())
        if all(isinstance(x, Value) for x in entries.flat):
            return entries.view(Array)
        return entries.astype(np.float64) if all(isinstance(x, float) for x in entries.flat) else entries.tolist()

    def places(self) -> list[str]:
        """How each item would be picked out, such as `[1][0, 2]`."""
        if self.parts is not None:
            keys = self.keys or range(len(self.parts))
            return [f"[{key!r}]{place}" for key, part in zip(keys, self.parts, strict=True) for place in part.places()]
        return [str(list(place)) if place else "" for place in np.ndindex(self.shape or ())]
