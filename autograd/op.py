"""An op is a name, a function on floats, and a partial derivative for each input.

Calling one on plain numbers gives a float. If any operand is a Value, the op hands that Value the job of making
a node. So this file and `rules` know nothing of graphs, and the same rules serve floats and Values alike.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autograd.interop import ieee
from autograd.interop.ieee import FAULTS, REAL
from autograd.interop.signatures import Binary, Nary, Operand, Unary
from autograd.interop.ufuncs import elementwise

type Partial = Callable[..., Any]

OPS: dict[str, Any] = {}  # the built-in ops, by name
_WHOLE: dict[Any, float] = {n: float(n) for n in range(-256, 257)}  # so that `x + 1` need not allocate a 1.0


class Op:
    """An operation of a fixed number of inputs. A partial takes those inputs, and then the output."""

    def __init__(self, name: str, value: Callable[..., float], *partials: Partial) -> None:
        self.name = self.__name__ = name
        self.value, self.partials = value, partials
        self.__doc__ = f"The op `{name}`: gives a Value if any input is one, and else a float."

    def __call__(self, *operands: Any) -> Any:
        if len(operands) != len(self.partials):
            raise TypeError(f"{self.name} takes {len(self.partials)} inputs, but got {len(operands)}")
        recorder = None
        for x in operands:
            if type(x) is float:
                continue
            if isinstance(x, Operand):
                recorder = x if recorder is None else recorder
            elif isinstance(x, np.ndarray):
                return elementwise(self, *operands)
        return self.compute(*map(real, operands)) if recorder is None else recorder._apply(self, operands)

    def compute(self, *numbers: float) -> float:
        """The result for some floats. Where Python would raise, as for log(0), it is the IEEE answer."""
        try:
            return float(self.value(*numbers))
        except (*FAULTS, TypeError):  # the last is a complex result
            return ieee.evaluate(self.value, *numbers)

    def partials_at(self, inputs: Sequence[object], numbers: Sequence[Any], out: Any) -> Sequence[Any]:
        """The local derivatives at `numbers`, with respect to each of `inputs` that is not None."""
        pairs = zip(inputs, self.partials, strict=True)
        return [None if x is None else ieee.call(partial, *numbers, out) for x, partial in pairs]

    def __deepcopy__(self, memo: object) -> Op:
        return self

    def __repr__(self) -> str:
        return f"<op {self.name}>"

    def __reduce__(self) -> Any:
        return _built_in, (self.name,)


# Ops of one or two inputs are nearly all of a graph, and take a third of the time when they need not loop.


class UnaryOp(Op):
    """An op of one input."""

    def __call__(self, x: Any) -> Any:
        if type(x) is float:
            return self.compute(x)
        return x._apply(self, (x,)) if isinstance(x, Operand) else super().__call__(x)

    def partials_at(self, inputs: Sequence[object], numbers: Sequence[Any], out: Any) -> Sequence[Any]:
        try:
            return (self.partials[0](numbers[0], out),)
        except FAULTS:
            return super().partials_at(inputs, numbers, out)


class BinaryOp(Op):
    """An op of two inputs."""

    def __call__(self, a: Any, b: Any) -> Any:
        return self.compute(a, b) if type(a) is type(b) is float else super().__call__(a, b)

    def partials_at(self, inputs: Sequence[object], numbers: Sequence[Any], out: Any) -> Sequence[Any]:
        (by_a, by_b), (a, b) = self.partials, numbers
        try:
            return None if inputs[0] is None else by_a(a, b, out), None if inputs[1] is None else by_b(a, b, out)
        except FAULTS:
            return super().partials_at(inputs, numbers, out)


class Reduction(Op):
    """An op of any number of inputs. One function, of the inputs and the output, gives all of its partials."""

    def __init__(self, name: str, value: Callable[..., float], gradient: Partial) -> None:
        super().__init__(name, value)
        self.gradient = gradient

    def __call__(self, *operands: Any) -> Any:
        for x in operands:
            if isinstance(x, Operand):
                return x._apply(self, operands)
        return self.compute(*map(real, operands))

    def partials_at(self, inputs: Sequence[object], numbers: Sequence[Any], out: Any) -> Sequence[Any]:
        """The local derivatives at `numbers`."""
        return self.gradient(numbers, out)  # type: ignore[no-any-return]


def unary(name: str, value: Callable[[float], float], partial: Partial) -> Unary:
    """Add an op of one input to the table."""
    return OPS.setdefault(name, UnaryOp(name, value, partial))  # type: ignore[no-any-return]


def binary(name: str, value: Callable[[float, float], float], *partials: Partial) -> Binary:
    """Add an op of two inputs to the table."""
    return OPS.setdefault(name, BinaryOp(name, value, *partials))  # type: ignore[no-any-return]


def nary(name: str, value: Callable[..., float], *partials: Partial) -> Nary:
    """Add an op of any fixed number of inputs to the table."""
    return OPS.setdefault(name, Op(name, value, *partials))  # type: ignore[no-any-return]


def real(number: object) -> float:
    """`number` as a float, if it is a real number."""
    if type(number) is float:
        return number
    if isinstance(number, REAL):
        return number._data if isinstance(number, Operand) else _WHOLE.get(number) or float(number)
    raise TypeError(f"expected a real number, but got {type(number).__name__} {number!r:.60}")


def _built_in(name: str) -> Op:
    return OPS[name]  # type: ignore[no-any-return]
