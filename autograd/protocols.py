"""What Python and NumPy expect of a number, besides arithmetic. Value inherits all of it."""

from typing import Any, Self

import numpy as np

from autograd import rules
from autograd.interop import ufuncs
from autograd.interop.ieee import REAL
from autograd.interop.signatures import Operand
from autograd.op import OPS


def _is_truth(x: Any) -> bool:
    return isinstance(x, (bool, np.bool_)) or getattr(x, "_op", None) in rules.COMPARISONS


def _compares_as_a_number(a: Operand, b: object) -> bool:
    return isinstance(b, REAL) or (isinstance(b, Operand) and (_is_truth(a) or _is_truth(b)))


def _logical(op: Any) -> Any:
    def method(*operands: Any) -> Any:
        if any(isinstance(x, np.ndarray) for x in operands):
            return NotImplemented
        if not all(map(_is_truth, operands)):
            raise TypeError("&, | and ~ take the results of comparisons. Put each in brackets, as in (x > 0) & (x < 1)")
        return op(*operands)

    return method


def _alias(op: Any) -> Any:
    return lambda *operands: op(*operands)


class Protocols(Operand):
    """Equality, logic, formatting, pickling, and the names by which NumPy finds the ops."""

    __slots__ = ()

    # Between two Values, equality is identity, so that they can be keys and members of sets.
    __hash__ = object.__hash__

    def __eq__(self, other: Any) -> Any:
        return rules.equal(self, other) if _compares_as_a_number(self, other) else NotImplemented

    def __ne__(self, other: Any) -> Any:
        return rules.not_equal(self, other) if _compares_as_a_number(self, other) else NotImplemented

    __and__ = __rand__ = _logical(rules.both)
    __or__ = __ror__ = _logical(rules.either)
    __invert__ = _logical(rules.negation)

    def __pos__(self) -> Self:
        return self

    def __divmod__(self: Any, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __format__(self: Any, spec: str) -> str:
        return format(self.data, spec) if spec else repr(self)

    def __getstate__(self: Any) -> object:
        if self._op is not None:
            raise TypeError(
                f"only a leaf can be pickled or copied, and this Value was computed by {self.op}. "
                "Keep value.detach() or value.data in its place."
            )
        return getattr(self, "__dict__", None), {"_data": self.data, "_grad": self._grad, "_label": self.label}

    def __setstate__(self: Any, state: Any) -> None:
        attributes, fields = state
        self._record(None, (), (), fields["_data"])
        self._grad, self.label = fields["_grad"], fields["_label"]
        if attributes:
            vars(self).update(attributes)

    def __array_ufunc__(self, *call: Any, **options: Any) -> Any:
        return ufuncs.dispatch(OPS, *call, **options)

    # On an array of objects, NumPy calls a method of each by one of these names.
    arcsin, arccos, arctan, arctan2 = map(_alias, (rules.asin, rules.acos, rules.atan, rules.atan2))
    arcsinh, arccosh, arctanh, hypot = map(_alias, (rules.asinh, rules.acosh, rules.atanh, rules.hypot))
    __floor__, __ceil__, fabs = map(_alias, (rules.floor, rules.ceil, rules.absolute))
    conjugate = __pos__

    def clip(self, lo: Self | float, hi: Self | float, out: None = None) -> Self:
        """This Value, held between `lo` and `hi`. NumPy passes `out`."""
        return rules.minimum(rules.maximum(self, lo), hi)
