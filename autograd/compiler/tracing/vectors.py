"""Knowing a sequence that `dot` has had before. A layer's input, and each neuron's weights, come again and again."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from autograd.value import Value, serials


@dataclass(slots=True)
class _Vector:
    inputs: tuple[Any, ...]
    numbers: tuple[float, ...]
    node: int


class _Halves:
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
        self._seen: dict[Hashable, _Vector] = {}
        self.is_comparing = False  # if `==` meets a stand-in, it makes nodes that are no part of the trace

    def of_dot(self, dot: Value, new_node: Callable[[Any, Any], int]) -> tuple[int, int]:
        """The nodes of its two sequences, from `new_node(inputs, numbers)` for one that is new."""
        inputs, numbers, half = dot._inputs, dot._numbers, len(dot._inputs) // 2
        a, b = self._find(inputs[:half], numbers[:half], new_node), self._find(inputs[half:], numbers[half:], new_node)
        dot._inputs, dot._numbers = _Halves(a.inputs, b.inputs), _Halves(a.numbers, b.numbers)  # type: ignore[assignment]
        return a.node, b.node

    def _find(self, inputs: tuple[Any, ...], numbers: tuple[float, ...], new_node: Any) -> _Vector:
        if known := self._seen.get(key := (id(inputs[0]), id(inputs[-1]), len(inputs))):
            self.is_comparing, before = True, next(serials)
            is_same = known.numbers == numbers and known.inputs == inputs and next(serials) == before + 1
            self.is_comparing = False
            if is_same:
                return known
        self._seen[key] = vector = _Vector(inputs, numbers, new_node(inputs, numbers))
        return vector
