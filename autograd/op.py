"""An op is a name, a function on floats, and a partial derivative for each input.

Calling one on plain numbers gives a float. If any operand is a Value, the op hands that Value the job of making
a node. So this file and `rules` know nothing of graphs, and the same rules serve floats and Values alike.
"""

from collections.abc import Callable, Sequence
from typing import Any, overload

import numpy as np

from autograd.interop import ieee
from autograd.interop.dtypes import REAL
from autograd.interop.ieee import FAULTS
from autograd.interop.operand import Operand
from autograd.interop.ufuncs import elementwise

type Function = Callable[..., float]

# A partial gives whatever kind of number it is given: a float, a Value, or a symbol of the compiler.
type Number = Any
type Partial = Callable[..., Number]

OPS: dict[str, Op] = {}  # the built-in ops, by name


class Op:
    """An operation of a fixed number of inputs. A partial takes those inputs, and then the output."""

    def __init__(self, name: str, value: Function, *partials: Partial, twin: Function | None = None) -> None:
        self.name = self.__name__ = name
        self.value = value
        self.partials = partials
        self.twin = twin or ieee.twin_of(value)
        self.__doc__ = f"The op `{name}`: gives a Value if any input is one, and else a float."

    def __call__(self, *operands: Number) -> Number:
        if len(operands) != len(self.partials):
            raise TypeError(f"{self.name} takes {len(self.partials)} inputs, but got {len(operands)}")
        recorder = None
        for x in operands:
            if isinstance(x, np.ndarray):
                return elementwise(self, *operands)
            if recorder is None and isinstance(x, Operand):
                recorder = x
        if recorder is None:
            return self.compute(*map(real, operands))
        return recorder._apply(self, operands)

    def compute(self, *numbers: float) -> float:
        """The result for some floats. Where Python would raise, as for log(0), it is the IEEE answer."""
        try:
            return float(self.value(*numbers))
        except FAULTS:
            return ieee.evaluate(self.twin, *numbers)

    def partials_at(self, inputs: Sequence[object], numbers: Sequence[Number], out: Number) -> Sequence[Number]:
        """The partial derivatives at `numbers`. That of an input which is None is not needed, and may be None."""
        pairs = zip(inputs, self.partials, strict=True)
        return [None if x is None else ieee.call(partial, *numbers, out) for x, partial in pairs]

    def __deepcopy__(self, memo: object) -> Op:
        return self

    def __repr__(self) -> str:
        return f"<op {self.name}>"

    def __reduce__(self) -> tuple[Callable[..., Op], tuple[object, ...]]:
        return _built_in, (self.name,)


# Ops of one or two inputs are nearly all of a graph. The next two classes do just what Op does, without its loops.


class UnaryOp(Op):
    """An op of one input."""

    @overload
    def __call__[V: Operand](self, x: V, /) -> V: ...
    @overload
    def __call__(self, x: float, /) -> float: ...
    def __call__(self, x: Number, /) -> Number:
        if type(x) is float:
            return self.compute(x)
        if isinstance(x, Operand):
            return x._apply(self, (x,))
        return super().__call__(x)

    def partials_at(self, inputs: Sequence[object], numbers: Sequence[Number], out: Number) -> Sequence[Number]:
        try:
            return (self.partials[0](numbers[0], out),)
        except FAULTS:
            return super().partials_at(inputs, numbers, out)


class BinaryOp(Op):
    """An op of two inputs."""

    @overload
    def __call__[V: Operand](self, a: V, b: V | float, /) -> V: ...
    @overload
    def __call__[V: Operand](self, a: V | float, b: V, /) -> V: ...
    @overload
    def __call__(self, a: float, b: float, /) -> float: ...
    def __call__(self, a: Number, b: Number, /) -> Number:
        if type(a) is float and type(b) is float:
            return self.compute(a, b)
        return super().__call__(a, b)

    def partials_at(self, inputs: Sequence[object], numbers: Sequence[Number], out: Number) -> Sequence[Number]:
        a, b = numbers
        try:
            first = None if inputs[0] is None else self.partials[0](a, b, out)
            second = None if inputs[1] is None else self.partials[1](a, b, out)
        except FAULTS:
            return super().partials_at(inputs, numbers, out)
        return first, second


class Reduction(Op):
    """An op of any number of inputs. One function, of the inputs and the output, gives all of its partials."""

    def __init__(self, name: str, value: Function, gradient: Callable[[Number, Number], Sequence[Number]]) -> None:
        super().__init__(name, value)
        self.gradient = gradient

    def __call__(self, *operands: Number) -> Number:
        for x in operands:
            if isinstance(x, Operand):
                return x._apply(self, operands)
        return self.compute(*map(real, operands))

    def partials_at(self, inputs: Sequence[object], numbers: Sequence[Number], out: Number) -> Sequence[Number]:
        return self.gradient(numbers, out)


def unary(name: str, value: Function, partial: Partial, twin: Function | None = None) -> UnaryOp:
    """Add an op of one input to the table."""
    op = OPS[name] = UnaryOp(name, value, partial, twin=twin)
    return op


def binary(name: str, value: Function, *partials: Partial) -> BinaryOp:
    """Add an op of two inputs to the table."""
    op = OPS[name] = BinaryOp(name, value, *partials)
    return op


def nary(name: str, value: Function, *partials: Partial) -> Op:
    """Add an op of any fixed number of inputs to the table."""
    op = OPS[name] = Op(name, value, *partials)
    return op


def real(number: object) -> float:
    """`number` as a float, if it is a real number."""
    if type(number) is float:
        return number
    if not isinstance(number, REAL):
        raise TypeError(f"expected a real number, but got {type(number).__name__} {number!r:.60}")
    if isinstance(number, Operand):  # the compiler's proxy for a plain number
        return number._data
    return float(number)


def _built_in(name: str) -> Op:
    return OPS[name]
