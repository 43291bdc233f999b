"""A Value is a number that remembers how it was made.

Arithmetic on Values gives new Values, each pointing at the op and the inputs that made it. Those pointers are the
computation graph. `rules` has the derivative of each op, and `backprop` has the chain rule.
"""

from itertools import count

from autograd import backprop, branches, rules, special
from autograd.interop.dtypes import REAL, Real
from autograd.observer import observer
from autograd.op import Op, real
from autograd.protocols import Pickled, Protocols
from autograd.source import Source, locate

type Scalar = Value | float

LEAF = Op("leaf", float)  # the op of a Value that was not computed
serials = count()


class Value(Protocols):
    """A float with a gradient.

    >>> x = Value(3.0)
    >>> (x * x + 1).backward()
    >>> x.grad
    6.0
    """

    __slots__ = ("_call", "_data", "_grad", "_inputs", "_numbers", "_offset", "_op", "_out", "_serial", "label")

    def __init__(
        self,
        data: Real,
        label: str | None = None,
        _op: Op = LEAF,
        _inputs: tuple[Value | None, ...] = (),
        _numbers: tuple[float, ...] = (),
    ) -> None:
        self._data = real(data)
        self._grad = 0.0
        self.label = label  # the name to show in drawings
        self._op = _op
        self._inputs = _inputs  # with None for each plain number

        # What the forward pass saw. `backward` needs these, since anyone may assign to `.data` in the meantime.
        self._numbers = _numbers
        self._out = self._data

        self._serial = next(serials)  # the order in which Values were made
        # An expression such as `a * b` is three calls up: it called `__mul__`, which called `_binary`.
        self._call, self._offset = locate(calls_up=3 if _inputs else 1)
        observer.get().made(self, data)

    def _unary(self, op: Op) -> Value:
        """The node for `op(self)`."""
        return Value(op.compute(self._data), None, op, (self,), (self._data,))

    def _binary(self, op: Op, other: Scalar) -> Value:
        """The node for `op(self, other)`."""
        if isinstance(other, Value):
            a, b = self._data, other._data
            return Value(op.compute(a, b), None, op, (self, other), (a, b))
        if isinstance(other, REAL):
            a, b = self._data, real(other)
            return Value(op.compute(a, b), None, op, (self, None), (a, b))
        return NotImplemented  # an array, say, which knows what to do

    def _reflected(self, op: Op, number: float) -> Value:
        """The node for `op(number, self)`."""
        if isinstance(number, REAL):
            a, b = real(number), self._data
            return Value(op.compute(a, b), None, op, (None, self), (a, b))
        return NotImplemented

    def _apply(self, op: Op, operands: tuple[object, ...]) -> Value:
        """The node for a call such as `dot(w, x)`, in which this Value is one of the operands."""
        inputs = tuple([x if isinstance(x, Value) else None for x in operands])
        numbers = tuple([x._data if isinstance(x, Value) else real(x) for x in operands])
        return Value(op.compute(*numbers), None, op, inputs, numbers)

    def backward(self) -> None:
        """Find the derivative of this Value with respect to every Value behind it.

        Adds to the `.grad` of leaves, and overwrites that of computed Values.
        """
        observer.get().mutated("backward()")
        backprop.backward(self)

    def detach(self) -> Value:
        """The same number, with no gradient through it."""
        copy = Value(self._data)
        observer.get().detached(self, copy)
        return copy

    @property
    def data(self) -> float:
        """The number itself."""
        observer.get().read_data(self)
        return self._data

    @data.setter
    def data(self, number: Real) -> None:
        observer.get().mutated("assigning .data")
        self._data = real(number)

    @property
    def grad(self) -> float:
        """The derivative, with respect to this Value, of whatever `backward` was called on."""
        observer.get().read_grad(self)
        return self._grad

    @grad.setter
    def grad(self, number: Real) -> None:
        observer.get().mutated("assigning .grad")
        self._grad = real(number)

    @property
    def op(self) -> str | None:
        """The name of the op that made this Value, or None for a leaf."""
        return None if self._op is LEAF else self._op.name

    @property
    def inputs(self) -> tuple[Value, ...]:
        """The Values that the op took, once for each use. Plain numbers are left out."""
        return tuple(x for x in self._inputs if x is not None)

    @property
    def source(self) -> Source:
        """The expression in your code that made this Value: its `.file`, `.line` and `.text`."""
        return Source(self._call, self._offset).in_user_code()

    # Each operator names its row of `rules`.

    def __add__(self, other: Scalar) -> Value:
        return self._binary(rules.add, other)

    def __sub__(self, other: Scalar) -> Value:
        return self._binary(rules.sub, other)

    def __mul__(self, other: Scalar) -> Value:
        return self._binary(rules.mul, other)

    def __truediv__(self, other: Scalar) -> Value:
        return self._binary(rules.div, other)

    def __floordiv__(self, other: Scalar) -> Value:
        return self._binary(rules.floordiv, other)

    def __mod__(self, other: Scalar) -> Value:
        return self._binary(rules.mod, other)

    def __pow__(self, other: Scalar) -> Value:
        return self._binary(rules.power, other)

    def __neg__(self) -> Value:
        return self._unary(rules.neg)

    def __abs__(self) -> Value:
        return self._unary(rules.absolute)

    # Python calls these when the left operand is a plain number, as in `2 * x`.

    def __radd__(self, other: float) -> Value:
        return self._reflected(rules.add, other)

    def __rsub__(self, other: float) -> Value:
        return self._reflected(rules.sub, other)

    def __rmul__(self, other: float) -> Value:
        return self._reflected(rules.mul, other)

    def __rtruediv__(self, other: float) -> Value:
        return self._reflected(rules.div, other)

    def __rfloordiv__(self, other: float) -> Value:
        return self._reflected(rules.floordiv, other)

    def __rmod__(self, other: float) -> Value:
        return self._reflected(rules.mod, other)

    def __rpow__(self, other: float) -> Value:
        return self._reflected(rules.power, other)

    # A comparison gives a Value of 1 or 0.

    def __lt__(self, other: Scalar) -> Value:
        return self._binary(rules.less, other)

    def __le__(self, other: Scalar) -> Value:
        return self._binary(rules.less_equal, other)

    def __gt__(self, other: Scalar) -> Value:
        return self._binary(rules.greater, other)

    def __ge__(self, other: Scalar) -> Value:
        return self._binary(rules.greater_equal, other)

    # The functions of one input are methods too, as in `x.tanh()`.

    def relu(self) -> Value:
        return self._unary(rules.relu)

    def tanh(self) -> Value:
        return self._unary(rules.tanh)

    def sigmoid(self) -> Value:
        return self._unary(rules.sigmoid)

    def exp(self) -> Value:
        return self._unary(rules.exp)

    def log(self) -> Value:
        return self._unary(rules.log)

    def sqrt(self) -> Value:
        return self._unary(rules.sqrt)

    def sin(self) -> Value:
        return self._unary(rules.sin)

    def cos(self) -> Value:
        return self._unary(rules.cos)

    def tan(self) -> Value:
        return self._unary(rules.tan)

    def asin(self) -> Value:
        return self._unary(rules.asin)

    def acos(self) -> Value:
        return self._unary(rules.acos)

    def atan(self) -> Value:
        return self._unary(rules.atan)

    def sinh(self) -> Value:
        return self._unary(rules.sinh)

    def cosh(self) -> Value:
        return self._unary(rules.cosh)

    def asinh(self) -> Value:
        return self._unary(rules.asinh)

    def acosh(self) -> Value:
        return self._unary(rules.acosh)

    def atanh(self) -> Value:
        return self._unary(rules.atanh)

    def expm1(self) -> Value:
        return self._unary(rules.expm1)

    def log1p(self) -> Value:
        return self._unary(rules.log1p)

    def log2(self) -> Value:
        return self._unary(rules.log2)

    def log10(self) -> Value:
        return self._unary(rules.log10)

    def softplus(self) -> Value:
        return self._unary(rules.softplus)

    def silu(self) -> Value:
        return self._unary(rules.silu)

    def floor(self) -> Value:
        return self._unary(rules.floor)

    def ceil(self) -> Value:
        return self._unary(rules.ceil)

    def sign(self) -> Value:
        return self._unary(rules.sign)

    def gelu(self) -> Value:
        return self._unary(special.gelu)

    def erf(self) -> Value:
        return self._unary(special.erf)

    def lgamma(self) -> Value:
        return self._unary(special.lgamma)

    def leaky_relu(self, slope: Scalar = 0.01) -> Value:
        return rules.leaky(self, slope)

    def __bool__(self) -> bool:
        observer.get().branched(self)
        branches.note(self)
        return self._data != 0

    def __repr__(self) -> str:
        label = "" if self.label is None else f", label={self.label!r}"
        return f"Value(data={self._data!r}, grad={self._grad!r}{label})"

    def __setstate__(self, state: Pickled) -> None:
        attributes, fields = state
        Value.__init__(self, fields["_data"], fields["_label"])
        self._grad = fields["_grad"]
        if attributes:  # of a subclass
            vars(self).update(attributes)


def as_value(x: Scalar) -> Value:
    """`x` if it is a Value, and else a new leaf that holds it."""
    return x if isinstance(x, Value) else Value(x)
