"""Backpropagation: the chain rule, applied along every edge of the graph from the root to the leaves.

    gradient of an input += gradient of the node × the node's partial derivative by that input

A node may pass its gradient on only when all of its uses have reported, so nodes are taken in the reverse of
an order in which they could have been computed. `sweep` says this plainly. `Value.backward` takes the same
walk by a quicker road, in `fast_backward`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import autograd.value as core
from autograd import hooks
from autograd.rules import times


class Step(NamedTuple):
    """The chain rule on one edge: `upstream × local = contribution`."""

    node: core.Value  # passes its gradient on
    input: core.Value  # receives it
    upstream: float  # the gradient of `node`
    local: float  # the partial derivative of `node` by `input`
    contribution: float
    total: float  # what `input` has received so far, this included


def operands(node: core.Value) -> tuple[Sequence[core.Value | None], Sequence[float]]:
    """A node's inputs (None for a plain number), and the numbers that the forward pass saw."""
    if node._op is None:
        return (), ()
    if type(node._a) is tuple:
        return node._a + node._b, node._x + node._y
    if node._y is None:
        return (node._a,), (node._x,)
    return (node._a, node._b), (node._x, node._y)


def forward_order(*roots: core.Value) -> list[core.Value]:
    """The computed Values behind `roots`, each after all of its inputs."""
    done: dict[core.Value, None] = {}
    opened: set[core.Value] = set()
    stack = [root for root in reversed(roots) if root._op]  # not recursion, which a deep graph would overflow
    while stack:
        node = stack[-1]
        if node in opened:  # so its inputs, which were stacked above it, are done
            done[stack.pop()] = None
        else:
            opened.add(node)
            stack += [x for x in reversed(operands(node)[0]) if x is not None and x._op and x not in opened]
    return list(done)


def local_derivatives(node: core.Value) -> list[tuple[core.Value, float]]:
    """Each input of a computed Value, with the partial derivative by it."""
    assert node._op is not None
    inputs, numbers = operands(node)
    slopes = node._op.slopes(inputs, numbers, node._out)
    return [(source, slope) for source, slope in zip(inputs, slopes, strict=True) if source is not None]


def sweep(
    root: core.Value, order: list[core.Value], derivatives: Callable[[core.Value], list[tuple[core.Value, Any]]]
) -> Iterator[Step]:
    """The chain rule, edge by edge. It works on floats or on Values, whichever `derivatives` gives."""
    totals: dict[core.Value, Any] = {root: 1.0}
    for node in reversed(order):
        if node in totals:
            upstream = totals.pop(node)
            for source, local in derivatives(node):
                contribution = upstream if type(local) is float and local == 1 else times(upstream, local)
                totals[source] = totals[source] + contribution if source in totals else contribution
                yield Step(node, source, upstream, local, contribution, totals[source])


def steps(root: core.Value) -> list[Step]:
    """The backward pass from `root` as records, one for each edge, in order. Leaves `.grad` alone."""
    hooks.forbid("calling steps()")
    return list(sweep(root, forward_order(root), local_derivatives))
