"""Ops over sequences. `dot`, `sum` and `take` are one node however long the sequence is."""

import builtins
import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any

from autograd import hooks
from autograd.op import Operands, Reduction, apply_wide, wide_node
from autograd.rules import equal, exp, hold, log, maximum, where
from autograd.value import Scalar, Value


class BadIndexError(IndexError, ValueError):
    """An index that is not a whole number within the sequence."""

    @classmethod
    def of(cls, index: float, size: int) -> "BadIndexError":
        """The error for `index` into `size` items."""
        return cls(f"class or lookup index {index:g} is out of range: expected a whole number from 0 to {size - 1}")


def position(index: float, size: int) -> int:
    """`index` as an integer, if it points at one of `size` items."""
    if not (0 <= index < size and index % 1 == 0):
        raise BadIndexError.of(index, size)
    return int(index)


def _pick(*numbers: float) -> float:
    return numbers[position(numbers[-1], len(numbers) - 1)]


def _sum_of_products(*numbers: float) -> float:
    return float(builtins.sum(map(operator.mul, numbers, numbers[len(numbers) // 2 :])))


def _swap_halves(xs: Any) -> Any:
    half = len(xs) // 2
    return xs[half:] + xs[:half]


# The inputs of `dot` are one sequence and then the other, so the partial by each is its opposite number.
DOT = Reduction("dot", _sum_of_products, _swap_halves)
SUM = Reduction("sum", lambda *numbers: builtins.sum(numbers), lambda xs: [1.0] * len(xs))
TAKE = Reduction("take", _pick, lambda xs: [*(equal(xs[-1], float(i)) for i in range(len(xs) - 1)), 0.0])


def dot(a: Iterable[Scalar], b: Iterable[Scalar]) -> Value:
    """The sum of the products of two sequences of one length."""
    left, right = tuple(a), tuple(b)
    if len(left) != len(right):
        raise ValueError(f"dot needs two sequences of one length, but got {len(left)} and {len(right)}")
    return apply_wide(DOT, left + right)  # type: ignore[no-any-return]


def dot_gathered(a: Operands, b: Operands) -> Value:
    """`dot` of sequences that have been through `gather`, which a layer need do only once for its input."""
    return wide_node(DOT, builtins.sum(map(operator.mul, a[1], b[1])), a, b)


def sum(values: Iterable[Scalar]) -> Value:
    """The sum of a sequence."""
    return apply_wide(SUM, tuple(values))  # type: ignore[no-any-return]


def mean(values: Iterable[Scalar]) -> Value:
    """The mean of a sequence."""
    items = _some("mean", values)
    return sum(items) / len(items)


def take(values: Iterable[Scalar], index: Scalar) -> Value:
    """`values[index]`, where the index may be a Value. It must be a whole number from 0."""
    return apply_wide(TAKE, (*_some("take", values), index))  # type: ignore[no-any-return]


def logsumexp(values: Iterable[Scalar]) -> Value:
    """log(Σ exp(value)), without overflow."""
    shifted, peak = _below_peak(_some("logsumexp", values))
    return log(sum(map(exp, shifted))) + peak


def softmax(values: Iterable[Scalar]) -> list[Value]:
    """Probabilities in proportion to exp(value)."""
    weights = [exp(x) for x in _below_peak(_some("softmax", values))[0]]
    total = sum(weights)
    return [weight / total for weight in weights]


def log_softmax(values: Iterable[Scalar]) -> list[Value]:
    """The logarithms of `softmax(values)`, accurate where those underflow."""
    shifted, _ = _below_peak(_some("log_softmax", values))
    log_total = log(sum(map(exp, shifted)))
    return [x - log_total for x in shifted]


def _below_peak(values: Sequence[Any]) -> tuple[list[Value], Scalar]:
    """Shift the largest to 0, so that exp cannot overflow. The shift cancels, so it needs no gradient."""
    tracing = hooks.tracer()
    peak, *others = [x if tracing or not isinstance(x, Value) else x.data for x in values]
    for other in others:
        peak = maximum(peak, other)
    peak = hold(where(abs(peak) < math.inf, peak, 0.0))
    return [x - peak for x in values], peak


def _some(name: str, values: Iterable[Scalar]) -> tuple[Scalar, ...]:
    if items := tuple(values):
        return items
    raise ValueError(f"{name} needs at least one value, but the sequence is empty")
