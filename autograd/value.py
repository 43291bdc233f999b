"""A Value is a number that remembers how it was made.

Read this file first, then `rules` (the derivative of each op), then `backprop` (the chain rule).

Arithmetic on Values gives new Values, each pointing at the op and the inputs that made it. Those pointers
are the computation graph. They only point backwards, so the graph has no cycles.
"""

from __future__ import annotations

from typing import Any, NoReturn, TypeAlias

import numpy as np

from autograd import backprop, fast_backward, hooks, rules, ufuncs
from autograd.ieee import REAL, real
from autograd.op import OPS, Op, Reduction, operators


class Value:
    """A float with a gradient.

    >>> x = Value(3.0)
    >>> (x * x + 1).backward()
    >>> x.grad
    6.0
    """

    __slots__ = ("_a", "_b", "_data", "_grad", "_label", "_op", "_out", "_scope", "_x", "_y")

    _op: Op | Reduction | None  # None for a leaf; the fields below belong to computed Values
    _a: Any  # the first input, or None where that was a plain number; for a wide op, a tuple of them
    _b: Any  # the second input
    _x: Any  # the number that `_a` held in the forward pass
    _y: Any  # the number that `_b` held; None for an op of one input
    _out: float  # the number that the op gave
    _scope: hooks.Scope | None  # the module call that this was computed in

    def __init__(self, data: float | np.floating | np.integer, label: str | None = None) -> None:
        self._data = data if type(data) is float else real(data)
        self._grad = 0.0
        self._label = label
        self._op = None
        if hooks.tracers:
            hooks.made(self)

    @property
    def data(self) -> float:
        """The number itself."""
        if hooks.tracers:
            hooks.peeked(self, "reading .data")
        return self._data

    @data.setter
    def data(self, number: float) -> None:
        if hooks.tracers:
            hooks.forbid("assigning .data")
        self._data = number if type(number) is float else real(number)
        hooks.data_version = object()

    @property
    def grad(self) -> float:
        """The derivative, by this Value, of whatever `backward` was called on."""
        if hooks.tracers:
            hooks.peeked(self, "reading .grad")
        return self._grad

    @grad.setter
    def grad(self, number: float) -> None:
        hooks.forbid("assigning .grad")
        self._grad = real(number)

    @property
    def label(self) -> str | None:
        """The name to show in drawings."""
        return getattr(self, "_label", None)

    @label.setter
    def label(self, text: str | None) -> None:
        self._label = text

    @property
    def op(self) -> str | None:
        """The name of the op that made this Value, or None for a leaf."""
        return self._op.name if self._op else None

    @property
    def inputs(self) -> tuple[Value, ...]:
        """The Values that the op took, once for each use. Plain numbers are left out."""
        return tuple(source for source in backprop.operands(self)[0] if source is not None)

    def backward(self) -> None:
        """Find this Value's derivative by every Value behind it.

        Adds to the `.grad` of leaves, and overwrites that of computed Values.
        """
        if hooks.tracers:
            hooks.forbid("calling backward()")
        fast_backward.backward(self)

    def detach(self) -> Value:
        """The same number, with no gradient through it."""
        return rules.hold(self) if hooks.tracer() else Value(self._data)

    __add__, __radd__ = operators(rules.add)
    __sub__, __rsub__ = operators(rules.sub)
    __mul__, __rmul__ = operators(rules.mul)
    __truediv__, __rtruediv__ = operators(rules.div)
    __pow__, __rpow__ = operators(rules.power)
    __neg__, __abs__ = rules.neg, rules.absolute
    __lt__, __le__ = operators(rules.less)[0], operators(rules.less_equal)[0]
    __gt__, __ge__ = operators(rules.greater)[0], operators(rules.greater_equal)[0]

    exp, log, log1p, expm1, sqrt = rules.exp, rules.log, rules.log1p, rules.expm1, rules.sqrt
    sin, cos, tan, atan = rules.sin, rules.cos, rules.tan, rules.atan
    sinh, cosh, tanh, erf = rules.sinh, rules.cosh, rules.tanh, rules.erf
    sigmoid, softplus, relu, gelu, silu = rules.sigmoid, rules.softplus, rules.relu, rules.gelu, rules.silu
    leaky_relu = rules.leaky_relu

    def __pos__(self) -> Value:
        return self

    # Between two Values, equality is identity, so that they can be keys and members of sets.
    __hash__ = object.__hash__

    def __eq__(self, other: Any) -> Any:
        if not isinstance(other, REAL):
            return NotImplemented
        hooks.latest_equality = object()
        return rules.equal(self, float(other))

    def __ne__(self, other: Any) -> Any:
        return rules.not_equal(self, float(other)) if isinstance(other, REAL) else NotImplemented

    def __bool__(self) -> bool:
        if hooks.tracers:
            hooks.peeked(self, "branching (if, while, and, or, max, min, sorted)")
        return self._data != 0

    def __float__(self) -> NoReturn:
        hooks.peeked(self, "float() or a math function, in place of autograd.exp and its kin,")
        raise TypeError(
            "a Value does not turn into a float, because that would silently cut it from the graph. "
            "Use autograd.exp and its kin in place of math.exp, or read .data for the bare number."
        )

    def __format__(self, spec: str) -> str:
        return format(self.data, spec) if spec else repr(self)

    def __repr__(self) -> str:
        label = "" if self.label is None else f", label={self.label!r}"
        return f"Value(data={self._data!r}, grad={self._grad!r}{label})"

    def __getstate__(self) -> object:
        if self._op is not None:
            raise TypeError(
                f"only a leaf can be pickled or copied, and this Value was computed by {self.op}. "
                "Keep value.detach() or value.data in its place."
            )
        return object.__getstate__(self)

    # NumPy finds these by name.
    arctan, arctan2 = rules.atan, rules.atan2

    def __array_ufunc__(self, *call: Any, **options: Any) -> Any:
        return ufuncs.dispatch(OPS, *call, **options)

    def clip(self, lo: Scalar, hi: Scalar, out: None = None) -> Value:
        """This Value, held between `lo` and `hi`. NumPy passes `out`."""
        return rules.clip(self, lo, hi)


Scalar: TypeAlias = Value | float


def as_value(x: Scalar) -> Value:
    """`x` if it is a Value, and else a new leaf that holds it."""
    return x if isinstance(x, Value) else Value(x)
