"""Proxies for plain numbers. They are Values, so the graph sees them; but Python sees a float, an int or a bool.

Whatever would be a plain number if the function ran on plain numbers is one of these, of that number's type.
"""

import ast
import math
import operator
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ClassVar

import numpy as np

from autograd import rules
from autograd.arrays import Array
from autograd.arrays.entries import NUMBERS, WIDEST, flat, kind_of, result_kind, retyped
from autograd.compiler.data import shapes
from autograd.compiler.data.rows import EXACT
from autograd.compiler.trace import remedies
from autograd.interop.dtypes import REAL, Floats
from autograd.observer import Observer, observer
from autograd.op import Op, real
from autograd.reductions import holds
from autograd.source import Source, is_library, locate
from autograd.value import Value

_WHOLE, _TRUTHS = (int, np.int64), (bool, np.bool_)
MAY_RAISE: dict[Op, Callable[[Any, Any], Any]] = {
    rules.div: operator.truediv,
    rules.mod: operator.mod,
    rules.floordiv: operator.floordiv,
    rules.power: operator.pow,
}
_IN_PYTHON: dict[Op, Callable[[Any, Any], Any]] = MAY_RAISE | {
    rules.add: operator.add,
    rules.sub: operator.sub,
    rules.mul: operator.mul,
    rules.less: operator.lt,
    rules.less_equal: operator.le,
    rules.greater: operator.gt,
    rules.greater_equal: operator.ge,
    rules.equal: operator.eq,
    rules.not_equal: operator.ne,
}
_ORDERINGS = {rules.less, rules.less_equal, rules.greater, rules.greater_equal}


class ProxyObserver(Observer):
    """Also hears what Python does with proxies."""

    catches_errors = False  # whether the function may have an `except`, and so tell 1 / 0 from infinity

    def looked_up(self, key: Proxy) -> None:
        """A proxy has served as an index or a key."""

    def converted(self, number: Proxy) -> None:
        """A proxy has been turned into a float, as by `math.exp`."""

    def formatted(self, number: Proxy) -> None:
        """A proxy has been turned into text."""


_NOBODY = ProxyObserver()


def proxy_observer() -> ProxyObserver:
    """This thread's observer, if it has an interest in proxies."""
    return found if isinstance(found := observer.get(), ProxyObserver) else _NOBODY


def proxy(kind: type, number: float) -> Value:
    """A new leaf."""
    return _CLASSES.get(kind, Value)(float(number))


def with_proxies(shape: shapes.Shape, numbers: Floats, each: Callable[[Value], Value] = lambda x: x) -> Any:
    """An argument whose numbers are proxies, passed through `each` in order."""

    def leaf(kind: type, number: float) -> Value:
        return each(proxy(kind, number))

    def array(kind: type, items: list[float]) -> Array:
        return flat([leaf(kind, x) for x in items]).view(Array)

    return shapes.put_together(shape, iter(numbers.tolist()), leaf, array)


def _op_and_class(op: Op, left: type, right: type) -> tuple[Op, type[Value]]:
    """What an operator does to two kinds of number, and the class of its result."""
    kind = result_kind(_IN_PYTHON[op], left, right)
    if kind is np.bool_ and op is rules.add:
        # NumPy's `+` on two truths is `or`, but its sums and means count them.
        if _is_within_a_sum(Source(*locate(calls_up=3))):
            return op, _CLASSES[np.int64]
        op = rules.either
    return op, _CLASSES.get(kind, Value)


def _is_within_a_sum(place: Source) -> bool:
    """Whether a `+` was done by a function such as `np.sum` or `array.sum()`, and is not written out."""
    if is_library(place.file):
        return True
    expression = f"({place.text})".replace("+=", "+", 1)
    with suppress(SyntaxError):
        return isinstance(ast.parse(expression, mode="eval").body, ast.Call)
    return False


def _checked(result: Any, op: Op, a: Any, b: Any) -> Any:
    """Where Python's arithmetic is not that of floats, make sure of the difference."""
    kind = getattr(result, "plain", Value)
    if kind in _WHOLE and op not in (rules.add, rules.sub) and not holds(abs(result) < EXACT):
        what = "a whole number of more than 53 bits, or an integer division by zero,"
        observer.get().left_graph(what, remedies.LARGE_INTEGER)
    if op is rules.power and kind is float and kind_of(b) is float:
        may_be_complex = isinstance(b, Value) or b % 1
        if may_be_complex and not holds((result == result) | (a != a) | (b != b)):
            observer.get().left_graph("a negative number to a fractional power, which is complex,", "Use abs(x) ** p.")
    if op in MAY_RAISE and kind in (float, int) and proxy_observer().catches_errors:
        is_safe = op is not rules.power and not isinstance(b, Value) and b != 0
        if not is_safe and not holds(abs(result) < math.inf):
            MAY_RAISE[op](*(x.plain(x._data) if isinstance(x, Proxy) else x for x in (a, b)))
    return result


def _require_no_nan_for_numpy(a: Value, b: object) -> None:
    """NumPy orders objects by asking them, as in `np.max([a, b])`; but among floats it has its own rules for NaN."""
    is_numpys = sys._getframe(3).f_globals.get("__name__", "").startswith("numpy.")
    if is_numpys and not (holds(a == a) and holds(b == b)):
        observer.get().left_graph("NumPy ordering a NaN", "Use autograd.max or autograd.min.")


def _on_plain_numbers(python: Callable[..., Any], reflected: bool = False) -> Any:
    def method(*operands: Any) -> Any:
        if not all(isinstance(x, REAL) for x in operands):
            return NotImplemented
        return python(
            *(x.looked_up() if isinstance(x, Proxy) else x for x in (operands[::-1] if reflected else operands))
        )

    return method


def _bitwise(op: Any, python: Callable[..., Any], reflected: bool = False) -> Any:
    def method(a: Any, b: Any) -> Any:
        if a.plain in _TRUTHS and isinstance(b, (Value, *_TRUTHS)) and kind_of(b) in (*_TRUTHS, Value):
            return retyped(op(a, b), result_kind(python, a.plain, kind_of(b)))
        return _on_plain_numbers(python, reflected)(a, b)

    return method


class Proxy(Value):
    """A proxy. Each type of plain number has its subclass."""

    __slots__ = ()
    plain: ClassVar[Any]

    @property  # type: ignore[misc]
    def __class__(self) -> Any:  # for isinstance(x, float)
        return self.plain

    def pass_for(self, kind: type) -> Proxy:
        """Change the type that a proxy passes for, just after it has been made."""
        vars(object)["__class__"].__set__(self, _CLASSES[kind])
        return self

    def looked_up(self) -> Any:
        """The plain number. The path then holds only for rows in which it is the same."""
        if self.plain in _TRUTHS:
            return self.plain(bool(self))
        proxy_observer().looked_up(self)
        return self.plain(self._data)

    def _apply(self, op: Any, operands: tuple[Any, ...]) -> Any:
        result = Value._apply(self, op, operands)
        if all(x is None or isinstance(x, Proxy) for x in result._inputs):
            result.__class__ = _CLASSES[float]
        return result

    def _binary(self, op: Op, other: Any) -> Any:
        if isinstance(other, Value):
            inputs, numbers = (self, other), (self._data, other._data)
        elif isinstance(other, REAL):
            inputs, numbers = (self, None), (self._data, real(other))  # type: ignore[assignment]
        else:
            return NotImplemented
        if op in _ORDERINGS:
            _require_no_nan_for_numpy(self, other)
        applied, result_class = _op_and_class(op, self.plain, kind_of(other))
        return _checked(result_class(applied.compute(*numbers), None, applied, inputs, numbers), op, self, other)

    def _reflected(self, op: Op, number: Any) -> Any:
        if not isinstance(number, REAL):
            return NotImplemented
        numbers = real(number), self._data
        applied, result_class = _op_and_class(op, kind_of(number), self.plain)
        return _checked(result_class(applied.compute(*numbers), None, applied, (None, self), numbers), op, number, self)

    def __eq__(self, other: Any) -> Any:
        return self._binary(rules.equal, other)

    def __ne__(self, other: Any) -> Any:
        return self._binary(rules.not_equal, other)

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
        return retyped(super().__trunc__() + 0.0, int)

    def __round__(self, digits: int | None = None) -> Any:
        if digits is not None:
            return round(float(self), digits)
        return retyped(super().__round__(), int)

    def __int__(self) -> int:
        return int((self if self.plain not in (float, np.float64) else self.__trunc__()).looked_up())

    def __hash__(self) -> int:
        return hash(self.looked_up())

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

    def __reduce_ex__(self, protocol: object) -> tuple[type, tuple[float]]:
        return self.plain, (self._data,)

    def is_integer(self) -> Any:
        return self - rules.floor(self) == 0

    @property
    def real(self) -> Proxy:
        return self

    def item(self) -> Any:
        return retyped(self * 1, {np.float64: float, np.int64: int, np.bool_: bool}.get(self.plain, self.plain))

    def astype(self, dtype: Any) -> Any:
        kind = WIDEST[np.dtype(dtype).kind]
        if kind is np.float64 and np.dtype(dtype) != kind:
            observer.get().left_graph(
                f"rounding to {np.dtype(dtype)}", "Leave out astype, or round the data beforehand."
            )
            return np.dtype(dtype).type(float(self))
        if kind is np.int64 and np.dtype(dtype) != kind:  # it may wrap round
            return np.array(self.looked_up()).astype(dtype)[()]
        return retyped(self != 0 if kind is np.bool_ else self.__trunc__() if kind is np.int64 else self * 1.0, kind)


class _Whole(Proxy):
    __slots__ = ()

    def __index__(self) -> int:
        return int(self.looked_up())


_CLASSES: dict[type, type[Value]] = {
    kind: type(kind.__name__, (_Whole if kind in (*_WHOLE, bool) else Proxy,), {"__slots__": (), "plain": kind})
    for kind in NUMBERS
}
