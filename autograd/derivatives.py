"""Derivatives that are Values themselves, so that they can be drawn and differentiated again.

This is the sweep of `backprop`, with each partial worked out on Values in place of floats.
"""

from collections.abc import Iterable
from typing import Any, overload

from autograd import hooks
from autograd.backprop import forward_order, operands, sweep
from autograd.rules import attach
from autograd.value import Scalar, Value, as_value


@overload
def grad(y: Scalar, xs: Value) -> Value: ...
@overload
def grad(y: Scalar, xs: Iterable[Value]) -> list[Value]: ...
def grad(y: Scalar, xs: Value | Iterable[Value]) -> Value | list[Value]:
    """The derivative of `y` by one Value, or by each of several. Leaves `.grad` alone."""
    if isinstance(xs, Value):
        return grad(y, [xs])[0]
    targets = _targets(xs)
    root = as_value(y)

    # Only the paths that lead to a target are worth building.
    relevant, order = set(targets), []
    for node in forward_order(root):
        if not relevant.isdisjoint(operands(node)[0]):
            relevant.add(node)
            order.append(node)

    totals: dict[Value, Any] = dict.fromkeys(targets, 0.0) | {root: 1.0}
    for step in sweep(root, order, lambda node: _derivatives(node, relevant)):
        if step.input in totals:
            totals[step.input] = step.total
    return [as_value(totals[x]) for x in targets]


def jacobian(ys: Iterable[Scalar], xs: Iterable[Value]) -> list[list[Value]]:
    """The derivative of each of `ys` (rows) by each of `xs` (columns)."""
    targets = _targets(xs)
    return [grad(y, targets) for y in ys]


def hessian(y: Scalar, xs: Iterable[Value]) -> list[list[Value]]:
    """The second derivatives of `y` by each pair of `xs`."""
    targets = _targets(xs)
    return jacobian(grad(y, targets), targets)


def _targets(xs: Any) -> list[Value]:
    targets = list(xs) if isinstance(xs, Iterable) else [xs]
    for x in targets:
        if not isinstance(x, Value):
            raise TypeError(f"a derivative is taken by a Value, but got {type(x).__name__}: wrap it in Value()")
    return targets


def _derivatives(node: Value, relevant: set[Value]) -> list[tuple[Value, Any]]:
    assert node._op is not None
    if tracing := hooks.tracer():
        tracing.require_traced(node)
    inputs, numbers = operands(node)
    wanted = [source if source in relevant else None for source in inputs]
    then = tuple(map(_as_it_was, inputs, numbers))
    slopes = node._op.slopes(wanted, then, _as_it_was(node, node._out))
    return [(source, slope) for source, slope in zip(wanted, slopes, strict=True) if source is not None]


def _as_it_was(source: Value | None, number: float) -> Any:
    """Stands for `source` with the number that the forward pass saw, even if its `.data` has changed."""
    if source is None:
        return number
    return source if source._data is number else attach(number, source, 1.0)
