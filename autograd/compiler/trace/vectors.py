"""Knowing a sequence that `dot` has had before. A layer's input, and each neuron's weights, come again and again."""

from collections.abc import Callable, Hashable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from autograd.storage import are_same
from autograd.value import Value


class Known(NamedTuple):
    """Some Values, their numbers, and their node in the graph."""

    values: tuple[Value, ...]
    numbers: tuple[float, ...]
    node: int
    are_plain: bool  # whether all stand for plain numbers


class Halves:
    """Stands for `left + right`. Tuples of their own for each dot would be half of the memory of a trace."""

    __slots__ = ("_left", "_right")

    def __init__(self, left: tuple[Any, ...], right: tuple[Any, ...]) -> None:
        self._left, self._right = left, right

    def __len__(self) -> int:
        return 2 * len(self._left)

    def __iter__(self) -> Iterator[Any]:
        return chain(self._left, self._right)

    def __getitem__(self, place: Any) -> Any:
        return (self._left + self._right)[place]

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (self._left + self._right,)


class Vectors:
    """The sequences of one trace."""

    def __init__(self) -> None:
        self._seen: dict[Hashable, Known] = {}
        self.is_comparing = False  # if `==` meets a proxy, it makes nodes that are no part of the trace

    def find(self, items: tuple[Any, ...], new_node: Callable[[Any, Any], int]) -> Known | None:
        """None, unless all the items are Values. `new_node(values, numbers)` is asked only for a new sequence."""
        if known := self._seen.get(key := (id(items[0]), id(items[-1]), len(items))):
            self.is_comparing = True
            try:
                if are_same(known.values, items):
                    return known
            finally:
                self.is_comparing = False
        kinds = set(map(type, items))
        if not all(issubclass(kind, Value) for kind in kinds):
            return None
        numbers, are_plain = tuple([x._data for x in items]), all(hasattr(kind, "plain") for kind in kinds)
        self._seen[key] = known = Known(items, numbers, new_node(items, numbers), are_plain)
        return known
