"""From a row of the calculus table to a function that computes it and grows the graph.

Given plain numbers, such a function returns a float. Given any Value, it returns a new Value that records
the op, its inputs and the numbers that they held. One-input and two-input ops have factories of their own,
because they are nearly all of a graph and a generic call takes three times as long.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import autograd.value as core
from autograd import hooks
from autograd.hooks import current_scope, tracers
from autograd.ieee import FAULTS, REAL, evaluate, real
from autograd.signatures import Binary, Nary, Operator, Unary
from autograd.ufuncs import elementwise

Partial: TypeAlias = Callable[..., Any]
Operands: TypeAlias = tuple[tuple[Any, ...], tuple[float, ...]]

OPS: dict[str, Any] = {}  # the function of each built-in op, by name
_new = object.__new__
_SMALL: dict[Any, float] = {n: float(n) for n in range(-256, 257)}  # so that `x + 1` need not allocate a 1.0


@dataclass(frozen=True, eq=False, slots=True)
class Op:
    """A name, a value function on floats, and one partial derivative for each input."""

    name: str
    value: Callable[..., float]
    partials: tuple[Partial, ...]
    is_custom: bool = False  # from `define_op`

    def slopes(self, inputs: Sequence[object], operands: Sequence[Any], out: Any) -> Sequence[Any]:
        """The partials at `operands`, for each of `inputs` that is not None."""
        return [
            None if source is None else _slope(partial, *operands, out)
            for source, partial in zip(inputs, self.partials, strict=True)
        ]


@dataclass(frozen=True, eq=False, slots=True)
class Reduction:
    """An op on any number of inputs. One function gives all of its partials."""

    name: str
    value: Callable[..., float]
    gradient: Callable[[Sequence[Any]], Sequence[Any]]
    is_custom: bool = False

    def slopes(self, inputs: Sequence[object], operands: Sequence[Any], out: Any) -> Sequence[Any]:
        """The partials at `operands`."""
        return self.gradient(operands)


def _slope(partial: Partial, *operands: Any) -> Any:
    try:
        slope = partial(*operands)
        return slope if isinstance(slope, core.Value) else real(slope)
    except (*FAULTS, TypeError, AttributeError):
        # Floats raise on 1 / 0, go complex and have no .exp(). Values have none of these troubles.
        slope = partial(*(x if isinstance(x, core.Value) else core.Value(x) for x in operands))
        if isinstance(slope, core.Value):
            return slope if any(isinstance(x, core.Value) for x in operands) else slope._data
        return real(slope)


def unary(name: str, value: Callable[[float], float], partial: Partial) -> Unary:
    """Add an op of one input to the table."""
    op = Op(name, value, (partial,))

    def apply(a: Any, /) -> Any:
        if type(a) is float:
            x, a = a, None
        elif isinstance(a, core.Value):
            x = a._data
        elif isinstance(a, REAL):
            x, a = float(a), None
        else:
            return elementwise(apply, a)
        try:
            out = value(x)
        except FAULTS:
            out = evaluate(value, x)
        if a is None:
            return out
        node = _new(core.Value)
        node._data = node._out = out
        node._grad = 0.0
        node._op = op
        node._a, node._x = a, x
        node._b = node._y = None
        node._scope = current_scope()
        if tracers:
            hooks.made(node)
        return node

    return OPS.setdefault(name, _named(apply, op))  # type: ignore[no-any-return]


def binary(name: str, value: Callable[[float, float], float], *partials: Partial) -> Binary:
    """Add an op of two inputs to the table."""
    op = Op(name, value, partials)
    left, right = _method(op, on_right=False), _method(op, on_right=True)

    def apply(a: Any, b: Any, /) -> Any:
        if isinstance(a, core.Value):
            result = left(a, b)
        elif isinstance(b, core.Value):
            result = right(b, a)
        elif isinstance(a, REAL) and isinstance(b, REAL):
            result = compute(value, float(a), float(b))
        else:
            result = NotImplemented
        return elementwise(apply, a, b) if result is NotImplemented else result

    return OPS.setdefault(name, _named(apply, op))  # type: ignore[no-any-return]


def operators(function: Binary) -> tuple[Operator, Operator]:
    """A two-input op as methods: for a Value on its left, as in `x * 2`, and for one on its right."""
    return _method(function.op, on_right=False), _method(function.op, on_right=True)


def _method(op: Op, on_right: bool) -> Any:
    value = op.value

    def apply(a: Any, b: Any, /) -> Any:
        x = a._data
        if type(b) is float:
            y, b = b, None
        elif isinstance(b, core.Value):
            y = b._data
        elif isinstance(b, REAL):
            y, b = _SMALL.get(b) or float(b), None
        else:
            return NotImplemented  # an array, say, which knows what to do
        if on_right:
            a, b, x, y = b, a, y, x
        node = _new(core.Value)
        try:
            node._data = node._out = value(x, y)
        except FAULTS:
            node._data = node._out = evaluate(value, x, y)
        node._op = op
        node._a = a
        node._b = b
        node._x = x
        node._y = y
        node._grad = 0.0
        node._scope = current_scope()
        if tracers:
            hooks.made(node)
        return node

    return apply


def compute(value: Callable[..., float], *numbers: float) -> float:
    """A value function's result, under IEEE rules."""
    try:
        return float(value(*numbers))
    except (*FAULTS, TypeError):  # the last is a complex result
        return evaluate(value, *numbers)


def nary(name: str, value: Callable[..., float], *partials: Partial) -> Nary:
    """Add an op of any fixed number of inputs to the table."""
    return OPS.setdefault(name, function_of(Op(name, value, partials)))  # type: ignore[no-any-return]


def function_of(op: Op) -> Nary:
    """The function that applies `op`."""

    def apply(*operands: Any) -> Any:
        if len(operands) != len(op.partials):
            raise TypeError(f"{op.name} takes {len(op.partials)} inputs, but got {len(operands)}")
        if all(isinstance(x, (core.Value, *REAL)) for x in operands):
            return apply_wide(op, operands)
        return elementwise(apply, *operands)

    return _named(apply, op)  # type: ignore[no-any-return]


def gather(operands: tuple[Any, ...]) -> Operands:
    """Split Values and numbers into a node's inputs (None for a plain number) and what they hold now."""
    kind = core.Value
    inputs: list[core.Value | None] = []
    numbers: list[float] = []
    for x in operands:
        if type(x) is not float and isinstance(x, kind):
            inputs.append(x)
            numbers.append(x._data)
        else:
            inputs.append(None)
            numbers.append(x if type(x) is float else real(x))
    return tuple(inputs), tuple(numbers)


def apply_wide(op: Op | Reduction, operands: tuple[Any, ...]) -> Any:
    """Apply an op to a tuple of Values and numbers."""
    inputs, numbers = gathered = gather(operands)
    out = compute(op.value, *numbers)
    for source in inputs:
        if source is not None:
            return wide_node(op, out, gathered, ((), ()))
    return out


def wide_node(op: Op | Reduction, out: float, first: Operands, second: Operands) -> core.Value:
    """A node of many operands. They come in two parts, so that the neurons of a layer can share one."""
    node = _new(core.Value)
    node._data = node._out = out
    node._grad = 0.0
    node._op = op
    node._a, node._x = first
    node._b, node._y = second
    node._scope = current_scope()
    if tracers:
        hooks.made(node)
    return node


def _named(function: Any, op: Op) -> Any:
    function.op = op
    function.__name__ = function.__qualname__ = op.name
    function.__module__ = "autograd"
    function.__doc__ = f"The op `{op.name}`: gives a Value if any input is one, and else a float."
    return function
