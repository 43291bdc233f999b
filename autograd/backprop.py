"""Backpropagation: the chain rule, applied along every edge of the graph, from the root back to the leaves.

    gradient of an input += gradient of the node × the node's local derivative with respect to that input

A node may pass its gradient on only when all of its uses have reported. Every use of a node was made later than
the node itself, so it is enough to go through the nodes from the newest to the oldest.
"""

from operator import attrgetter
from typing import Any

type Node = Any  # a Value; `value` imports this file, and not the reverse
_serial = attrgetter("_serial")


def topological_order(*roots: Node) -> list[Node]:
    """The computed Values behind `roots`, in the order that they were made, and so each after its inputs."""
    found = {}
    waiting = list(roots)  # not recursion, which a deep graph would overflow
    for node in waiting:
        if node is not None and node._op is not None and node._serial not in found:
            found[node._serial] = node
            waiting += node._inputs
    return sorted(found.values(), key=_serial)


def backward(root: Node) -> None:
    """Put the derivative of `root` with respect to each Value behind it into that Value's gradient."""
    order = topological_order(root)
    for node in order:
        node._grad = 0.0  # only the leaves keep what an earlier pass gave them
    root._grad += 1.0

    for node in reversed(order):
        upstream = node._grad
        # Zero times anything is zero, even times NaN, so a branch that was not chosen cannot spoil a gradient.
        if upstream != 0.0:
            slopes = node._op.partials_at(node._inputs, node._numbers, node._out)
            i = 0
            for x in node._inputs:
                if x is not None and slopes[i] != 0.0:
                    x._grad += upstream * slopes[i]
                i += 1  # noqa: SIM113 (enumerate would add a fifth to this loop)
