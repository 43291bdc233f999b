"""Ops that users define."""

import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

from autograd.interop import ieee
from autograd.interop.ieee import FAULTS
from autograd.observer import observer
from autograd.op import Number, Op, Partial, real
from autograd.value import Value, as_value


class CustomOp(Op):
    """An op whose functions may be any Python."""

    home = ""  # the module that defined it

    def compute(self, *numbers: float) -> float:
        with observer.get().calling_out(self):
            try:
                return super().compute(*numbers)
            except TypeError:  # the result is complex, as for a negative number to a fractional power
                return ieee.evaluate(self.twin, *numbers)

    def partials_at(self, inputs: Sequence[object], numbers: Sequence[Number], out: Number) -> Sequence[Number]:
        pairs = zip(inputs, self.partials, strict=True)
        return [None if x is None else self.partial_at(partial, *numbers, out) for x, partial in pairs]

    def partial_at(self, partial: Partial, *numbers: Number) -> Number:
        """One partial: a Value if any of `numbers` is one, and else a float."""
        if any(isinstance(x, Value) for x in numbers):
            try:
                return partial(*map(as_value, numbers))
            except TypeError as error:
                raise TypeError(
                    f"a partial of the op {self.name!r} runs only on floats, so it cannot be shown as a formula or "
                    "differentiated again. Write it with ops, such as autograd.cos in place of math.cos."
                ) from error
        try:
            found = ieee.call(partial, *numbers)
            return found.data if isinstance(found, Value) else real(found)
        except (*FAULTS, TypeError, AttributeError):  # floats go complex, and have no .exp()
            return as_value(partial(*map(Value, numbers)))._data

    def __reduce__(self) -> Any:
        """By name, as a function is pickled, since its lambdas cannot be."""
        names = [name for name, thing in getattr(sys.modules.get(self.home), "__dict__", {}).items() if thing is self]
        return (_defined_in, (self.home, names[0])) if names else (CustomOp, (self.name, self.value, *self.partials))


def _defined_in(module: str, name: str) -> Any:
    return getattr(import_module(module), name)


def define_op(name: str, value: Callable[..., float], *partials: Partial) -> Op:
    """A new op that works in `backward`, `grad`, `steps`, drawings and `compile`.

    `value` takes floats. There is one partial for each input; it takes `(*inputs, output)`, is written with
    ops, and does not branch.

    >>> cube = define_op("cube", lambda x: x**3, lambda x, out: 3 * x**2)
    >>> cube(2.0)
    8.0
    """
    if not isinstance(name, str):
        raise TypeError(f"an op's name comes first and is a string, but got {type(name).__name__}")
    if not partials or not all(map(callable, (value, *partials))):
        raise TypeError(f"{name} needs a value function, and then one function for each input's partial")
    op = CustomOp(name, value, *partials)
    op.home = sys._getframe(1).f_globals.get("__name__", "")
    return op
