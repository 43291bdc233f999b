"""A short memory of the conditions that Python has branched on, which a graph does not show.

It lets the step-through page tell when other numbers would take a program another way. It holds no Value.
"""

from collections import deque
from typing import Any, NamedTuple

_DEPTH = 3  # ops of a condition that are remembered


class Sketch(NamedTuple):
    """A node, and the ops just behind it. A plain number is a Sketch with no serial number."""

    serial: int | None
    number: float
    op: Any = None
    inputs: tuple[Sketch, ...] = ()


latest: deque[tuple[Sketch, Any, int]] = deque(maxlen=2000)  # each with its code and its offset


def note(condition: Any) -> None:
    """Remember a condition."""
    latest.append((_sketch(condition, condition._data, _DEPTH), condition._call.code, condition._offset))


def _sketch(node: Any, number: float, depth: int) -> Sketch:
    if node is None or not depth or not 0 < len(node._inputs) <= 3:
        return Sketch(None if node is None else node._serial, number)
    pairs = zip(node._inputs, node._numbers, strict=True)
    return Sketch(node._serial, number, node._op, tuple([_sketch(x, seen, depth - 1) for x, seen in pairs]))
