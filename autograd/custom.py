"""Ops that users define."""

from collections.abc import Callable

from autograd.op import Op, Partial, function_of
from autograd.signatures import Nary


def define_op(name: str, value: Callable[..., float], *partials: Partial) -> Nary:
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
    return function_of(Op(name, value, partials, is_custom=True))
