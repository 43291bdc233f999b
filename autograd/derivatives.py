"""The chain rule with a record of each step, in both directions; and derivatives that are Values themselves.

`reverse_sweep` is the loop of `backprop`, and `forward_sweep` is its mirror image. Given the local derivatives as
floats, they make tables. Given them as Values, they build a graph that can be drawn and differentiated again.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, overload

from autograd.arrays import Array, array
from autograd.arrays.nests import Nest
from autograd.backprop import topological_order
from autograd.graph import local_derivatives
from autograd.interop.collector import collector_paused
from autograd.observer import observer
from autograd.op import real
from autograd.rules import attach, times
from autograd.value import Scalar, Value, as_value

type Nested = Scalar | Iterable[Any]  # a number, an array, or lists or dicts of those
type Totals = dict[int, Any]  # by serial number
type Derivatives = Callable[[Value], list[tuple[Value, Any]]]


class Step(NamedTuple):
    """The chain rule on the edge from `input` to `node`: `upstream × local = contribution`."""

    node: Value
    input: Value
    upstream: float  # in reverse mode, the gradient of `node`; in forward mode, the tangent of `input`
    local: float  # the partial derivative of `node` with respect to `input`
    contribution: float
    total: float  # what the other end of the edge has received so far, this included


def reverse_sweep(order: Sequence[Value], gradients: Totals, derivatives: Derivatives) -> Iterator[Step]:
    """Carry `gradients` from each node to its inputs."""
    for node in reversed(order):
        if node._serial in gradients:
            upstream = gradients[node._serial]
            for x, local in derivatives(node):
                yield Step(node, x, upstream, local, *_pass_on(upstream, local, gradients, x))


def forward_sweep(order: Sequence[Value], tangents: Totals, derivatives: Derivatives) -> Iterator[Step]:
    """Carry `tangents` to each node from its inputs."""
    for node in order:
        for x, local in derivatives(node):
            if x._serial in tangents:
                yield Step(node, x, tangents[x._serial], local, *_pass_on(tangents[x._serial], local, tangents, node))


def _pass_on(upstream: Any, local: Any, totals: Totals, receiver: Value) -> tuple[Any, Any]:
    contribution = upstream if type(local) is float and local == 1 else times(upstream, local)
    key = receiver._serial
    totals[key] = totals[key] + contribution if key in totals else contribution
    return contribution, totals[key]


def steps(root: Value) -> list[Step]:
    """The backward pass from `root` as records, one for each edge, in order. Leaves `.grad` alone."""
    observer.get().left_graph("steps()", "Use autograd.grad.")
    return list(reverse_sweep(topological_order(root), {root._serial: 1.0}, local_derivatives))


def forward_steps(root: Value, x: Value) -> list[Step]:
    """Forward mode as records, one for each edge between `x` and `root`. The last total is ∂root/∂x."""
    observer.get().left_graph("forward_steps()", "Use autograd.jvp.")
    return list(forward_sweep(topological_order(root), {_values(x)[0]._serial: 1.0}, local_derivatives))


@overload
def grad(y: Scalar, xs: Value) -> Value: ...
@overload
def grad(y: Scalar, xs: Array) -> Array: ...
@overload
def grad(y: Scalar, xs: Iterable[Value]) -> list[Value]: ...
@overload
def grad(y: Scalar, xs: Nested) -> Any: ...
def grad(y: Scalar, xs: Nested) -> Any:
    """The derivative of `y` with respect to each of `xs`, in their shape. Leaves `.grad` alone."""
    if len((outputs := Nest(y)).items) != 1:
        raise ValueError(f"grad takes one number, but got {len(outputs.items)}: use jacobian or vjp, or their sum")
    return vjp(outputs.items[0], xs, 1.0)


def vjp(ys: Nested, xs: Nested, cotangents: Nested) -> Any:
    """Reverse mode: the gradient of a loss with respect to `xs`, if `cotangents` is that with respect to `ys`."""
    outputs, inputs = Nest(ys), Nest(xs)
    roots, targets = list(map(as_value, outputs.items)), _values(inputs.items)
    seeds = _seeds(roots, outputs, Nest(cotangents), "vjp takes a cotangent for each of the {} ys")
    return inputs.filled(_sweep(reverse_sweep, *_between(targets, roots), seeds, targets))


def jvp(ys: Nested, xs: Nested, tangents: Nested) -> Any:
    """Forward mode: how fast `ys` change when `xs` change at the rates `tangents`."""
    outputs, inputs = Nest(ys), Nest(xs)
    roots, sources = list(map(as_value, outputs.items)), _values(inputs.items)
    seeds = _seeds(sources, inputs, Nest(tangents), "jvp takes a tangent for each of the {} xs")
    return outputs.filled(_sweep(forward_sweep, *_between(sources, roots), seeds, roots))


def _seeds(values: list[Value], form: Nest, given: Nest, rule: str) -> Totals:
    if len(given.items) != len(values):
        raise ValueError(f"{rule.format(len(values))}, but got {len(given.items)}")
    if form.shape and given.shape and form.shape != given.shape:
        raise ValueError(f"{rule.format(len(values))}, in their shape {form.shape}, but got {given.shape}")
    seeds: Totals = {}
    for x, seed in zip(values, given.items, strict=True):
        _pass_on(seed if isinstance(seed, Value) else real(seed), 1.0, seeds, x)
    return seeds


def jacobian(ys: Nested, xs: Nested) -> Any:
    """The derivative of each of `ys` with respect to each of `xs`. It has the axes of `ys`, and then those of `xs`."""
    outputs, inputs = Nest(ys), Nest(xs)
    roots, targets = list(map(as_value, outputs.items)), _values(inputs.items)
    graph = _between(targets, roots)
    if len(roots) <= len(targets):  # a pass for each of the fewer
        rows = [_sweep(reverse_sweep, *graph, {y._serial: 1.0}, targets) for y in roots]
    else:
        columns = [_sweep(forward_sweep, *graph, {x._serial: 1.0}, roots) for x in targets]
        rows = [[column[i] for column in columns] for i in range(len(roots))]
    if (outputs.is_array or inputs.is_array) and outputs.shape is not None and inputs.shape is not None:
        return array(rows).reshape(outputs.shape + inputs.shape)
    return outputs.filled(map(inputs.filled, rows))


def hessian(y: Scalar, xs: Nested) -> Any:
    """The second derivatives of `y` with respect to each pair of `xs`. It has the axes of `xs` twice over."""
    xs = list(xs) if isinstance(xs, Iterator) else xs
    return jacobian(grad(y, xs), xs)


def _values(xs: Any) -> list[Value]:
    values = list(xs) if isinstance(xs, Iterable) else [xs]
    for x in values:
        if not isinstance(x, Value):
            raise TypeError(
                f"a derivative is taken with respect to a Value, but got {type(x).__name__}: "
                "wrap it in Value() or autograd.array()"
            )
    return values


@collector_paused()
def _sweep(
    sweep: Any, order: list[Value], derivatives: Derivatives, totals: Totals, wanted: list[Value]
) -> list[Value]:
    for _ in sweep(order, totals, derivatives):
        pass
    return [as_value(totals.get(x._serial, 0.0)) for x in wanted]


def _between(xs: list[Value], ys: list[Value]) -> tuple[list[Value], Derivatives]:
    """The nodes on the paths from `xs` to `ys`, and their local derivatives as Values, each built once."""
    reached, order = {x._serial for x in xs}, []
    for node in topological_order(*ys):
        if any(x is not None and x._serial in reached for x in node._inputs):
            reached.add(node._serial)
            order.append(node)
    if order:
        observer.get().differentiated(order[0])
    built: dict[int, list[tuple[Value, Any]]] = {}

    def derivatives(node: Value) -> list[tuple[Value, Any]]:
        if node._serial not in built:
            wanted = [x if x is not None and x._serial in reached else None for x in node._inputs]
            then = tuple(map(_as_it_was, node._inputs, node._numbers))
            partials = node._op.partials_at(wanted, then, _as_it_was(node, node._out))
            built[node._serial] = [
                (x, derivative) for x, derivative in zip(wanted, partials, strict=True) if x is not None
            ]
        return built[node._serial]

    return order, derivatives


def _as_it_was(x: Value | None, number: float) -> Any:
    """Stands for `x` with the number that the forward pass saw, even if its `.data` has changed."""
    if x is None:
        return number
    return x if x._data == number or (math.isnan(x._data) and math.isnan(number)) else attach(number, x, 1.0)
