"""Backpropagation: the chain rule, applied along every edge of the graph, from the root back to the leaves.

    gradient of an input += gradient of the node × the node's partial derivative with respect to that input

A node may pass its gradient on only when all of its uses have reported. Every use of a node was made later than
the node itself, so it is enough to go through the nodes from the newest to the oldest.
"""

from operator import attrgetter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from autograd.value import Value


def topological_order(*roots: Value) -> list[Value]:
    """The computed Values behind `roots`, in the order that they were made, and so each after its inputs."""
    found: dict[int, Value] = {}
    waiting: list[Value | None] = list(roots)  # a list in place of recursion, which a deep graph would overflow
    for node in waiting:
        if node is not None and node._inputs and node._serial not in found:
            found[node._serial] = node
            waiting.extend(node._inputs)
    return sorted(found.values(), key=attrgetter("_serial"))


def backward(root: Value) -> None:
    """Find the derivative of `root` with respect to each Value behind it, and put it in that Value's gradient."""
    order = topological_order(root)
    for node in order:
        node._grad = 0.0  # only the leaves keep what an earlier pass gave them
    root._grad += 1.0

    for node in reversed(order):
        upstream = node._grad
        # Zero times anything is zero here, even times NaN, so a branch that was not chosen cannot spoil a gradient.
        if upstream == 0.0:
            continue
        partials = node._op.partials_at(node._inputs, node._numbers, node._out)
        for i, x in enumerate(node._inputs):
            if x is not None and partials[i] != 0.0:
                x._grad += upstream * partials[i]
