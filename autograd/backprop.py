"""Backpropagation: the chain rule, applied along every edge of the graph from the root to the leaves.

    gradient of an input += gradient of the node × the node's partial derivative by that input

A node may pass its gradient on only when all of its uses have reported, so nodes are taken in the reverse of
an order in which they could have been computed. `sweep` says this plainly. `backward` is the same walk with
the bookkeeping left out, for speed.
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
    looked_at: set[int] = set()  # the tuples of wide ops, which neurons share
    stack: list[Any] = [None, *[root for root in reversed(roots) if root._op]]  # graphs outgrow recursion
    node = stack.pop()
    while node is not None:
        a, b = node._a, node._b
        if type(a) is tuple:
            stack.append(node)
            for inputs in b, a:
                if id(inputs) not in looked_at:
                    looked_at.add(id(inputs))
                    stack += [x for x in reversed(inputs) if x is not None and x._op is not None and x not in done]
            if stack[-1] is node:
                done[stack.pop()] = None
            node = stack.pop()
        elif a is not None and a._op is not None and a not in done:
            stack.append(node)
            node = a
        elif b is not None and b._op is not None and b not in done:
            stack.append(node)
            node = b
        else:
            done[node] = None
            node = stack.pop()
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


def backward(root: core.Value) -> None:
    """Run the backward pass from `root`, into `.grad`."""
    order: list[Any] = forward_order(root)
    for node in order:
        node._grad = 0.0
    root._grad += 1.0
    for node in reversed(order):
        upstream = node._grad
        if upstream == 0.0:  # zero times anything is zero, here and below
            continue
        a = node._a
        if type(a) is not tuple:
            b, partials = node._b, node._op.partials
            try:
                if node._y is None:
                    by_a, by_b = partials[0](node._x, node._out), 0.0
                else:
                    by_a = 0.0 if a is None else partials[0](node._x, node._y, node._out)
                    by_b = 0.0 if b is None else partials[1](node._x, node._y, node._out)
            except ArithmeticError:
                pass  # as in the slope of log at 0: `slopes`, below, finds the IEEE answer
            else:
                if by_a != 0.0:
                    a._grad += upstream * by_a
                if by_b != 0.0:
                    b._grad += upstream * by_b
                continue
        inputs, numbers = operands(node)
        for source, local in zip(inputs, node._op.slopes(inputs, numbers, node._out)):  # noqa: B905 (strict is slow)
            if local != 0.0 and source is not None:
                source._grad += upstream * local
