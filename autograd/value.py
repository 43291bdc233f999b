"""A Value is a number that remembers how it was made.

Arithmetic on Values gives new Values, each pointing at the op and the inputs that made it. Those pointers are the
computation graph. `rules` has the derivative of each op, and `backprop` has the chain rule.
"""

from collections.abc import Callable
from itertools import count
from sys import _getframe
from typing import Any

import numpy as np

from autograd import backprop, branches, rules, special
from autograd.interop.ieee import FAULTS, REAL
from autograd.interop.signatures import Method, Operator, Rule
from autograd.op import real
from autograd.protocols import Protocols
from autograd.source import Call, Source, call_of

serials = count()
# Told when a Value is made, and when Python reads or writes its numbers. Usually there are none.
observers: list[Callable[..., None]] = []

_new = object.__new__
_OFFSETS = list(range(8192))  # so that the nodes from one place in the code share one integer


def notify(action: str, *values: object) -> None:
    """Tell the observers."""
    for observer in observers:
        observer(action, values)


def _method(op: Rule) -> Method:
    """An op of one input, as a method."""

    def method(a: Value) -> Value:
        return _new(Value)._record(op, (a,), (a._data,), op.compute(a._data))

    return method  # type: ignore[return-value]


def _operator(op: Rule, reflected: bool = False) -> Operator:
    """An op of two inputs, as a method such as `__mul__`; or, reflected, `__rmul__`."""
    value = op.value

    def operator(a: Any, b: Any) -> Any:
        if isinstance(b, Value):
            x, y = a._data, b._data
        elif isinstance(b, REAL):
            x, y, b = a._data, b if type(b) is float else real(b), None
        else:
            return NotImplemented  # an array, say, which knows what to do
        if reflected:
            a, b, x, y = b, a, y, x
        try:
            out = value(x, y)
        except FAULTS:  # as for 1 / 0, where `compute` answers inf
            out = op.compute(x, y)
        return _new(Value)._record(op, (a, b), (x, y), out)

    return operator  # type: ignore[return-value]


class Value(Protocols):
    """A float with a gradient.

    >>> x = Value(3.0)
    >>> (x * x + 1).backward()
    >>> x.grad
    6.0
    """

    __slots__ = ("_call", "_data", "_grad", "_inputs", "_numbers", "_offset", "_op", "_out", "_serial", "label")

    _grad: float
    label: str | None  # the name to show in drawings

    def __init__(self, data: float | np.floating | np.integer, label: str | None = None) -> None:
        self._record(None, (), (), data if type(data) is float else real(data))
        self.label = label
        if observers:
            notify("copying", data, self)

    def _record(self, op: Any, inputs: tuple[Value | None, ...], numbers: tuple[float, ...], out: float) -> Value:
        """Fill in a new node. Every Value comes through here."""
        self._op = op  # None for a leaf
        self._inputs = inputs  # with None for each plain number
        self._numbers = numbers  # what the inputs held then, since their `.data` may change before `backward`
        self._data = self._out = out
        self._grad = 0.0
        self.label = None
        self._serial = next(serials)  # the order in which nodes were made

        frame: Any = _getframe(2)  # of the code that asked for this Value
        call, offset = frame.f_trace, frame.f_lasti
        self._call = call if type(call) is Call else call_of(frame)
        self._offset = _OFFSETS[offset] if offset < 8192 else offset
        if observers:
            notify("making", self)
        return self

    def _apply(self, op: Any, operands: tuple[Any, ...]) -> Any:
        """The node for a call such as `dot(w, x)`, in which this Value is one of the operands."""
        inputs = tuple([x if isinstance(x, Value) else None for x in operands])
        numbers = tuple([x._data if isinstance(x, Value) else x if type(x) is float else real(x) for x in operands])
        return _new(Value)._record(op, inputs, numbers, op.compute(*numbers))

    def backward(self) -> None:
        """Find this Value's derivative with respect to every Value behind it.

        Adds to the `.grad` of leaves, and overwrites that of computed Values.
        """
        notify("calling backward()", self)
        backprop.backward(self)

    def detach(self) -> Value:
        """The same number, with no gradient through it."""
        copy = Value(self._data)
        notify("detaching", self, copy)
        return copy

    @property
    def data(self) -> float:
        """The number itself."""
        notify("reading .data", self)
        return self._data

    @data.setter
    def data(self, number: float) -> None:
        notify("assigning .data", self)
        self._data = real(number)

    @property
    def grad(self) -> float:
        """The derivative, with respect to this Value, of whatever `backward` was called on."""
        notify("reading .grad", self)
        return self._grad

    @grad.setter
    def grad(self, number: float) -> None:
        notify("assigning .grad", self)
        self._grad = real(number)

    @property
    def op(self) -> str | None:
        """The name of the op that made this Value, or None for a leaf."""
        return self._op.name if self._op else None

    @property
    def inputs(self) -> tuple[Value, ...]:
        """The Values that the op took, once for each use. Plain numbers are left out."""
        return tuple(x for x in self._inputs if x is not None)

    @property
    def source(self) -> Source:
        """The expression in your code that made this Value: its `.file`, `.line` and `.text`."""
        return Source(self._call, self._offset).in_user_code()

    __add__, __radd__ = _operator(rules.add), _operator(rules.add, reflected=True)
    __sub__, __rsub__ = _operator(rules.sub), _operator(rules.sub, reflected=True)
    __mul__, __rmul__ = _operator(rules.mul), _operator(rules.mul, reflected=True)
    __truediv__, __rtruediv__ = _operator(rules.div), _operator(rules.div, reflected=True)
    __floordiv__, __rfloordiv__ = _operator(rules.floordiv), _operator(rules.floordiv, reflected=True)
    __mod__, __rmod__ = _operator(rules.mod), _operator(rules.mod, reflected=True)
    __pow__, __rpow__ = _operator(rules.power), _operator(rules.power, reflected=True)
    __lt__, __le__ = _operator(rules.less), _operator(rules.less_equal)
    __gt__, __ge__ = _operator(rules.greater), _operator(rules.greater_equal)
    __neg__, __abs__ = _method(rules.neg), _method(rules.absolute)

    exp, expm1, sqrt, log, log1p = map(_method, (rules.exp, rules.expm1, rules.sqrt, rules.log, rules.log1p))
    log2, log10, floor, ceil, sign = map(_method, (rules.log2, rules.log10, rules.floor, rules.ceil, rules.sign))
    sin, cos, tan, asin, acos = map(_method, (rules.sin, rules.cos, rules.tan, rules.asin, rules.acos))
    atan, sinh, cosh, tanh, asinh = map(_method, (rules.atan, rules.sinh, rules.cosh, rules.tanh, rules.asinh))
    acosh, atanh, erf, lgamma = map(_method, (rules.acosh, rules.atanh, special.erf, special.lgamma))
    sigmoid, softplus, relu, silu = map(_method, (rules.sigmoid, rules.softplus, rules.relu, rules.silu))
    gelu, leaky_relu = _method(special.gelu), rules.leaky_relu

    def __bool__(self) -> bool:
        notify("branching", self)
        branches.note(self)
        return self._data != 0

    def __float__(self) -> float:
        raise TypeError(
            "a Value does not turn into a float, because that would silently cut it from the graph. "
            "Use autograd.exp and related functions in place of math.exp, or read .data for the bare number."
        )

    def __repr__(self) -> str:
        label = "" if self.label is None else f", label={self.label!r}"
        return f"Value(data={self._data!r}, grad={self._grad!r}{label})"


type Scalar = Value | float


def as_value(x: Scalar) -> Value:
    """`x` if it is a Value, and else a new leaf that holds it."""
    return x if isinstance(x, Value) else Value(x)
