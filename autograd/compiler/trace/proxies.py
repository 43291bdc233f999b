"""Proxies for plain numbers. They are Values, so the graph sees them; but Python sees a float, an int or a bool.

Whatever would be a plain number if the function ran on plain numbers is one of these, of that number's type.
"""

import dis
import math
import operator
import sys
from collections.abc import Callable
from functools import cache
from types import FrameType
from typing import Any, ClassVar

import numpy as np

from autograd import rules
from autograd.compiler.data import shapes
from autograd.compiler.data.rows import EXACT
from autograd.compiler.trace.tracer import proxy_observer
from autograd.interop.dtypes import REAL
from autograd.observer import observer
from autograd.op import Op, real
from autograd.reductions import holds
from autograd.source import is_library
from autograd.value import Value

_WHOLE, _TRUTHS = (int, np.int64), (bool, np.bool_)
_MAY_RAISE = {rules.div, rules.mod, rules.floordiv, rules.power}


def proxy(kind: type, number: float) -> Any:
    """A new leaf."""
    return _CLASSES.get(kind, Value)(float(number))


def is_proxy(x: object) -> bool:
    """Whether something stands for a plain number, and so is no parameter."""
    return isinstance(x, Proxy)


def retyped(x: Any, kind: Any) -> Any:
    """A proxy that has just been made, as one of another type."""
    if isinstance(x, Proxy):
        vars(object)["__class__"].__set__(x, _CLASSES[kind])
    return x


@cache
def result_kind(function: Callable[..., Any], *kinds: type) -> Any:
    """The type that a function gives for numbers of these types."""
    if Value in kinds:
        return Value
    try:
        with np.errstate(all="ignore"):
            return shapes.kind_of(function(*(kind(1) for kind in kinds)))
    except TypeError:
        return float


def _operator(op: Any, python: Callable[[Any, Any], Any], reflected: bool = False) -> Any:
    is_simple = op in rules.COMPARISONS or op in (rules.add, rules.sub)

    def method(a: Any, b: Any) -> Any:
        if isinstance(b, Value):
            x, y, other = a._data, b._data, b
        elif isinstance(b, REAL):
            x, y, other = a._data, real(b), None
        else:
            return NotImplemented
        inputs, mine, theirs = (a, other), a.plain, float if type(b) is float else shapes.kind_of(b)
        if reflected:
            a, b, x, y, inputs, mine, theirs = b, a, y, x, (other, a), theirs, mine
        kind = result_kind(python, mine, theirs)
        applied = op
        if kind is np.bool_ and op is rules.add:
            applied, kind = (rules.either, kind) if _is_written_out(sys._getframe(1)) else (op, np.int64)
        result = _node(kind, applied, inputs, (x, y))
        return result if is_simple else _checked(result, kind, op, python, a, b)

    return method


def _node(kind: type, op: Op, inputs: tuple[Value | None, ...], numbers: tuple[float, ...]) -> Value:
    return _CLASSES.get(kind, Value)(op.compute(*numbers), None, op, inputs, numbers)  # type: ignore[no-any-return]


def _is_written_out(frame: FrameType) -> bool:
    """NumPy's `+` on two truths is `or`, but its sums and means count them."""
    return dis.opname[frame.f_code.co_code[frame.f_lasti]] == "BINARY_OP" and not is_library(frame.f_code.co_filename)


def _checked(result: Any, kind: type, op: Any, python: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    """Where Python's arithmetic is not that of floats, guard against the difference."""
    if kind in _WHOLE and not holds(abs(result) < EXACT):
        observer.get().left_graph("a whole number of more than 53 bits, or an integer division by zero,")
    may_be_complex = (
        op is rules.power and kind is float and shapes.kind_of(b) is float and (isinstance(b, Value) or b % 1)
    )
    if may_be_complex and not holds((result == result) | (a != a) | (b != b)):
        observer.get().left_graph("a negative number to a fractional power, which is complex,")
    may_be_caught = op in _MAY_RAISE and proxy_observer().catches_errors
    if may_be_caught and kind in (float, int) and not abs(result) < math.inf:
        python(*(x.plain(x._data) if isinstance(x, Proxy) else x for x in (a, b)))
    return result


def _ordering(op: Any, python: Callable[[Any, Any], Any]) -> Any:
    """NumPy orders objects by asking them, as in `np.max([a, b])`; but among floats it has its own rules for NaN."""
    compare = _operator(op, python)

    def method(a: Any, b: Any) -> Any:
        is_numpys = sys._getframe(1).f_globals.get("__name__", "").startswith("numpy.")
        if is_numpys and isinstance(b, (Value, *REAL)) and not (holds(a == a) and holds(b == b)):
            observer.get().left_graph("NumPy ordering a NaN")
        return compare(a, b)

    return method


def _operators(op: Any, python: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    return _operator(op, python), _operator(op, python, reflected=True)


def _on_plain_numbers(python: Callable[..., Any], reflected: bool = False) -> Any:
    def method(*operands: Any) -> Any:
        if not all(isinstance(x, REAL) for x in operands):
            return NotImplemented
        return python(*map(looked_up, operands[::-1] if reflected else operands))

    return method


def _bitwise(op: Any, python: Callable[..., Any], reflected: bool = False) -> Any:
    def method(a: Any, b: Any) -> Any:
        if a.plain in _TRUTHS and isinstance(b, (Value, *_TRUTHS)) and shapes.kind_of(b) in (*_TRUTHS, Value):
            return retyped(op(a, b), result_kind(python, a.plain, shapes.kind_of(b)))
        return _on_plain_numbers(python, reflected)(a, b)

    return method


def looked_up(x: Any) -> Any:
    """The plain number that `x` stands for. The path then holds only for rows in which it is the same."""
    if not isinstance(x, Proxy):
        return x
    if type(x).plain in _TRUTHS:
        return x.plain(bool(x))
    proxy_observer().looked_up(rules.equal(x, x._data) if x._data == x._data else rules.not_equal(x, x))
    return x.plain(x._data)


class Proxy(Value):
    """A proxy. Each type of plain number has its subclass."""

    __slots__ = ()
    plain: ClassVar[Any]

    @property  # type: ignore[misc]
    def __class__(self) -> Any:  # for isinstance(x, float)
        return self.plain

    def _apply(self, op: Any, operands: tuple[Any, ...]) -> Any:
        result = Value._apply(self, op, operands)
        if all(x is None or isinstance(x, Proxy) for x in result._inputs):
            result.__class__ = _CLASSES[float]
        return result

    __add__, __radd__ = _operators(rules.add, operator.add)
    __sub__, __rsub__ = _operators(rules.sub, operator.sub)
    __mul__, __rmul__ = _operators(rules.mul, operator.mul)
    __truediv__, __rtruediv__ = _operators(rules.div, operator.truediv)
    __floordiv__, __rfloordiv__ = _operators(rules.floordiv, operator.floordiv)
    __mod__, __rmod__ = _operators(rules.mod, operator.mod)
    __pow__, __rpow__ = _operators(rules.power, operator.pow)
    __lt__, __le__ = _ordering(rules.less, operator.lt), _ordering(rules.less_equal, operator.le)
    __gt__, __ge__ = _ordering(rules.greater, operator.gt), _ordering(rules.greater_equal, operator.ge)
    __eq__, __ne__ = _operator(rules.equal, operator.eq), _operator(rules.not_equal, operator.ne)
    __and__, __rand__ = _bitwise(rules.both, operator.and_), _bitwise(rules.both, operator.and_, reflected=True)
    __or__, __ror__ = _bitwise(rules.either, operator.or_), _bitwise(rules.either, operator.or_, reflected=True)
    __xor__, __rxor__ = _bitwise(rules.not_equal, operator.xor), _bitwise(rules.not_equal, operator.xor, reflected=True)
    __lshift__, __rlshift__ = _on_plain_numbers(operator.lshift), _on_plain_numbers(operator.lshift, reflected=True)
    __rshift__, __rrshift__ = _on_plain_numbers(operator.rshift), _on_plain_numbers(operator.rshift, reflected=True)

    def __neg__(self) -> Any:
        return retyped(rules.neg(self), result_kind(operator.neg, self.plain))

    def __abs__(self) -> Any:
        return retyped(rules.absolute(self), result_kind(abs, self.plain))

    def __invert__(self) -> Any:
        return retyped(rules.negation(self), np.bool_) if self.plain is np.bool_ else -1 - self

    def __floor__(self) -> Any:
        return retyped(rules.floor(self) + 0.0, int)

    def __ceil__(self) -> Any:
        return retyped(rules.ceil(self) + 0.0, int)

    def __trunc__(self) -> Any:
        return retyped(rules.where(self < 0, rules.ceil(self), rules.floor(self)) + 0.0, int)

    def __round__(self, digits: int | None = None) -> Any:
        if digits is not None:
            return round(float(self), digits)
        below = rules.floor(self)
        return retyped(below + rules.where(self - below == 0.5, below % 2, self - below > 0.5), int)

    def __int__(self) -> int:
        return int(looked_up(self if self.plain not in (float, np.float64) else self.__trunc__()))

    def __hash__(self) -> int:
        return hash(looked_up(self))

    def __float__(self) -> float:
        proxy_observer().converted(self)
        return self._data

    def __format__(self, spec: str) -> str:
        proxy_observer().formatted(self)
        return format(self.plain(self._data), spec)

    def __repr__(self) -> str:
        proxy_observer().formatted(self)
        return repr(self.plain(self._data))

    def __str__(self) -> str:
        return format(self)

    def __deepcopy__(self, memo: object = None) -> Proxy:
        return self

    __copy__ = __deepcopy__

    def is_integer(self) -> Any:
        return self - rules.floor(self) == 0

    @property
    def real(self) -> Proxy:
        return self

    def item(self) -> Any:
        return retyped(self * 1, {np.float64: float, np.int64: int, np.bool_: bool}.get(self.plain, self.plain))

    def astype(self, dtype: Any) -> Any:
        kind = shapes.WIDEST[np.dtype(dtype).kind]
        if kind is np.int64 and np.dtype(dtype) != kind:  # it may wrap round
            return np.array(looked_up(self)).astype(dtype)[()]
        return retyped(self != 0 if kind is np.bool_ else self.__trunc__() if kind is np.int64 else self * 1.0, kind)


class _Whole(Proxy):
    __slots__ = ()

    def __index__(self) -> int:
        return int(looked_up(self))


_CLASSES: dict[Any, Any] = {
    kind: type(kind.__name__, (_Whole if kind in (*_WHOLE, bool) else Proxy,), {"__slots__": (), "plain": kind})
    for kind in shapes.NUMBERS
}
