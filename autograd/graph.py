"""Reading a graph: all that the other packages need to know of a node, so that its fields stay private."""

from collections.abc import Sequence
from typing import Any

from autograd.backprop import topological_order
from autograd.op import Op
from autograd.source import Source
from autograd.value import Value

__all__ = ["local_derivatives", "operands", "origin", "result", "rule", "serial", "topological_order"]


def rule(node: Value) -> Op:
    """The op that made a computed Value."""
    return node._op


def operands(node: Value) -> tuple[Sequence[Value | None], Sequence[float]]:
    """A node's inputs (None for a plain number), and the numbers that the forward pass saw."""
    return node._inputs, node._numbers


def result(node: Value) -> float:
    """The number that the forward pass gave, whatever has been assigned to `.data` since."""
    return node._out if node._inputs else node._data


def serial(node: Value) -> int:
    """A number that is larger for each Value made later."""
    return node._serial


def origin(node: Value) -> Source:
    """The very place that made a node, even inside glassgrad. Its `chain()` is the calls that led there."""
    return Source(node._call, node._offset)


def local_derivatives(node: Value) -> list[tuple[Value, Any]]:
    """Each input of a computed Value, with the partial derivative with respect to it."""
    partials = node._op.partials_at(node._inputs, node._numbers, node._out)
    return [(x, derivative) for x, derivative in zip(node._inputs, partials, strict=True) if x is not None]
