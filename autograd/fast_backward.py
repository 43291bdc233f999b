"""What `Value.backward` runs: the walk of `backprop`, in the same order, with no records and no generality.

It holds no calculus of its own, and the tests hold it to `backprop.steps`.
"""

from __future__ import annotations

from typing import Any

import autograd.value as core
from autograd.backprop import operands
from autograd.functions import rebind
from autograd.ieee import FAULTS
from autograd.op import OPS

# The partials, with each op that they name replaced by its bare value function.
_ON_FLOATS = {
    function.op: [rebind(partial, lambda x: x.op.value if hasattr(x, "op") else x) for partial in function.op.partials]
    for function in OPS.values()
}


def backward(root: core.Value) -> None:
    """Run the backward pass from `root`, into `.grad`."""
    order = _zeroed_in_order(root) if root._op else []
    root._grad += 1.0
    for node in reversed(order):
        upstream, a = node._grad, node._a
        if upstream == 0.0:  # zero times anything is zero, here and below
            continue
        if type(a) is not tuple:
            b, partials = node._b, _ON_FLOATS[node._op]
            try:
                if node._y is None:
                    by_a, by_b = partials[0](node._x, node._out), 0.0
                else:
                    by_a = 0.0 if a is None else partials[0](node._x, node._y, node._out)
                    by_b = 0.0 if b is None else partials[1](node._x, node._y, node._out)
            except FAULTS:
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


def _zeroed_in_order(node: Any) -> list[Any]:
    """`forward_order`, with each node's gradient set to zero. That very zero marks the node as done."""
    zero = float("0")  # a new object, which no node holds yet
    order: list[Any] = []
    stack: list[Any] = [None]
    opened: set[int] = set()  # the tuples of wide ops, which neurons share
    while node is not None:
        a = node._a
        if type(a) is tuple:
            if id(a) not in opened or id(node._b) not in opened:
                stack.append(node)
                for inputs in node._b, a:
                    if id(inputs) not in opened:
                        opened.add(id(inputs))
                        stack += [x for x in reversed(inputs) if x is not None and x._op and x._grad is not zero]
                node = stack.pop()
                continue
        elif a is not None and a._grad is not zero and a._op is not None:
            stack.append(node)
            node = a
            continue
        elif (b := node._b) is not None and b._op is not None and b._grad is not zero:
            stack.append(node)
            node = b
            continue
        if node._grad is not zero:
            node._grad = zero
            order.append(node)
        node = stack.pop()
    return order
