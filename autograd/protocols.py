"""What Python and NumPy expect of a number, besides arithmetic. Value inherits all of it."""

from typing import TYPE_CHECKING, Any, Self, TypedDict

import numpy as np

from autograd import rules
from autograd.interop.dtypes import REAL
from autograd.interop.operand import Operand
from autograd.op import Op

if TYPE_CHECKING:
    from autograd.value import Value


class _Fields(TypedDict):
    _data: float
    _grad: float
    _label: str | None


type Pickled = tuple[dict[str, object] | None, _Fields]


def _is_truth(x: object) -> bool:
    return isinstance(x, (bool, np.bool_)) or getattr(x, "_op", None) in rules.COMPARISONS


def _compares_as_a_number(a: Operand, b: object) -> bool:
    return isinstance(b, REAL) or (isinstance(b, Operand) and (_is_truth(a) or _is_truth(b)))


def _logical(op: Op, *operands: object) -> Any:
    if any(isinstance(x, np.ndarray) for x in operands):
        return NotImplemented
    if not all(map(_is_truth, operands)):
        raise TypeError("&, | and ~ take the results of comparisons. Put each in brackets, as in (x > 0) & (x < 1)")
    return op(*operands)


class Protocols(Operand):
    """Equality, logic, formatting, pickling, and the names by which NumPy finds the ops."""

    __slots__ = ()

    # Between two Values, equality is identity, so that they can be keys and members of sets.
    __hash__ = object.__hash__

    def __eq__(self, other: Any) -> Any:
        return rules.equal(self, other) if _compares_as_a_number(self, other) else NotImplemented

    def __ne__(self, other: Any) -> Any:
        return rules.not_equal(self, other) if _compares_as_a_number(self, other) else NotImplemented

    def __and__(self, other: Self | bool) -> Self:
        return _logical(rules.both, self, other)  # type: ignore[no-any-return]

    def __or__(self, other: Self | bool) -> Self:
        return _logical(rules.either, self, other)  # type: ignore[no-any-return]

    def __invert__(self) -> Self:
        return _logical(rules.negation, self)  # type: ignore[no-any-return]

    __rand__ = __and__
    __ror__ = __or__

    def __pos__(self) -> Self:
        return self

    def __floor__(self) -> Self:
        return rules.floor(self)

    def __ceil__(self) -> Self:
        return rules.ceil(self)

    def __trunc__(self: Value) -> Value:  # type: ignore[misc]
        truncated: Value = rules.where(self < 0, rules.ceil(self), rules.floor(self))
        return truncated

    def __round__(self: Value, digits: int | None = None) -> Value:  # type: ignore[misc]
        """To the nearest whole number, or from halfway to the even one. Its slope is 0."""
        if digits is not None:
            return round(self * 10.0**digits) / 10.0**digits
        below = rules.floor(self)
        rounded: Value = below + rules.where(self - below == 0.5, below % 2, self - below > 0.5)
        return rounded

    def __divmod__(self: Value, other: Value | float) -> tuple[Value, Value]:  # type: ignore[misc]
        return self // other, self % other

    def __float__(self) -> float:
        raise TypeError(
            "a Value does not turn into a float, because that would silently cut it from the graph. "
            "Use autograd.exp and related functions in place of math.exp, and autograd.array for an array that is to "
            "hold Values; or read .data for the bare number."
        )

    def __format__(self: Value, spec: str) -> str:  # type: ignore[misc]
        return format(self.data, spec) if spec else repr(self)

    def __getstate__(self: Value) -> Pickled:  # type: ignore[misc]
        if self.op is not None:
            raise TypeError(
                f"only a leaf can be pickled or copied, and this Value was computed by {self.op}. "
                "Keep value.detach() or value.data in its place."
            )
        return getattr(self, "__dict__", None), {"_data": self.data, "_grad": self._grad, "_label": self.label}

    # On an ordinary array of objects, NumPy calls a method of each by one of these names.

    def arcsin(self) -> Self:
        return rules.asin(self)

    def arccos(self) -> Self:
        return rules.acos(self)

    def arctan(self) -> Self:
        return rules.atan(self)

    def arcsinh(self) -> Self:
        return rules.asinh(self)

    def arccosh(self) -> Self:
        return rules.acosh(self)

    def arctanh(self) -> Self:
        return rules.atanh(self)

    def fabs(self) -> Self:
        return rules.absolute(self)

    def arctan2(self, other: Self | float) -> Self:
        return rules.atan2(self, other)

    def hypot(self, other: Self | float) -> Self:
        return rules.hypot(self, other)

    def conjugate(self) -> Self:
        return self

    def clip(self, lo: Self | float, hi: Self | float, out: None = None) -> Self:
        """This Value, held between `lo` and `hi`. NumPy passes `out`."""
        return rules.minimum(rules.maximum(self, lo), hi)
