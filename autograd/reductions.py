"""Ops over sequences. `dot`, `sum`, `max`, `min` and `take` are one node however long the sequence is."""

import builtins
import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from autograd.observer import NOBODY, observer
from autograd.op import Number, Reduction
from autograd.rules import div, equal, exp, floor, log, sqrt
from autograd.value import Scalar, Value


class BadIndexError(IndexError, ValueError):
    """An index that is not a whole number within the sequence."""


def _greatest(*numbers: float) -> float:
    return math.nan if any(map(math.isnan, numbers)) else builtins.max(numbers)


def _shared_by_ties(xs: Sequence[Number], out: Number) -> list[Number]:
    chosen = [equal(x, out) for x in xs]
    ties = sum(chosen)
    return [div(share, ties) for share in chosen]


def _sum_of_products(*numbers: float) -> float:
    half = len(numbers) // 2
    return math.sumprod(numbers[:half], numbers[half:])


def _other_halves(xs: tuple[Number, ...], out: Number) -> tuple[Number, ...]:
    """The partial of a·b with respect to each a is its b, and the reverse."""
    half = len(xs) // 2
    return xs[half:] + xs[:half]


def _pick(*numbers: float) -> float:
    return numbers[_position(numbers[-1], len(numbers) - 1)]


# The inputs of `dot` are one sequence and then the other, and those of `take` are the sequence and then the index.
DOT = Reduction("dot", _sum_of_products, _other_halves)
SUM = Reduction("sum", lambda *xs: builtins.sum(xs), lambda xs, out: [1.0] * len(xs))
MAX = Reduction("max", _greatest, _shared_by_ties)
MIN = Reduction("min", lambda *xs: -_greatest(*map(operator.neg, xs)), _shared_by_ties)
TAKE = Reduction("take", _pick, lambda xs, out: [*(equal(xs[-1], float(i)) for i in range(len(xs) - 1)), 0.0])

# What softmax subtracts so that exp cannot overflow: the greatest, if it is finite. It cancels, so it has no slope.
SHIFT = Reduction(
    "shift", lambda *xs: top if math.isfinite(top := _greatest(*xs)) else 0.0, lambda xs, out: [0.0] * len(xs)
)


def dot(a: Iterable[Scalar], b: Iterable[Scalar]) -> Value:
    """The sum of the products of two sequences of one length."""
    left = tuple(a) if type(a) is list else _vector(a)
    right = tuple(b) if type(b) is list else _vector(b)
    if len(left) != len(right):
        raise ValueError(f"dot needs two sequences of one length, but got {len(left)} and {len(right)}")
    operands = left + right
    if operands and type(operands[0]) is Value:
        if all(issubclass(kind, Value) for kind in set(map(type, operands))):
            return _dot_of_values(operands)
        return operands[0]._apply(DOT, operands)
    return DOT(*operands)  # type: ignore[no-any-return]


def _dot_of_values(operands: tuple[Any, ...]) -> Value:
    """Most of a network's time goes here, and this takes half as long as asking each operand what it is."""
    numbers = tuple([x._data for x in operands])
    half = len(numbers) // 2
    return Value(math.sumprod(numbers[:half], numbers[half:]), None, DOT, operands, numbers)


def sum(values: Iterable[Scalar]) -> Value:
    """The sum of a sequence."""
    return SUM(*_entries(values))  # type: ignore[no-any-return]


def mean(values: Iterable[Scalar]) -> Value:
    """The mean of a sequence."""
    items = _some("mean", values)
    return sum(items) / len(items)


def max(values: Iterable[Scalar]) -> Value:
    """The greatest of a sequence. Ties share the gradient evenly."""
    return MAX(*_some("max", values))  # type: ignore[no-any-return]


def min(values: Iterable[Scalar]) -> Value:
    """The least of a sequence. Ties share the gradient evenly."""
    return MIN(*_some("min", values))  # type: ignore[no-any-return]


def var(values: Iterable[Scalar], ddof: int = 0) -> Value:
    """The sum of the squared distances from the mean, divided by their number less `ddof`, as in NumPy."""
    items = _some("var", values)
    if len(items) <= ddof:
        raise ValueError(f"a variance with ddof={ddof} needs more values than that, but got {len(items)}")
    centre = mean(items)
    offsets = [x - centre for x in items]
    return dot(offsets, offsets) / (len(items) - ddof)


def std(values: Iterable[Scalar], ddof: int = 0) -> Value:
    """The square root of `var`."""
    return sqrt(var(values, ddof))


def take(values: Iterable[Any], index: Scalar) -> Any:
    """`values[index]`, of numbers or of rows, where the index may be a Value. It must be a whole number from 0."""
    rows = np.asarray(values).tolist() if hasattr(values, "__array__") else values
    items: tuple[Any, ...] = _some("take", rows)
    if (
        isinstance(index, Value) and observer.get() is not NOBODY
    ):  # so keep the choice in the graph, where it can be made again
        if not holds((index >= 0) & (index < len(items)) & (index - floor(index) == 0)):
            _position(index._data, len(items))
        return _take_each(items, index)
    if isinstance(items[0], Iterable):
        return items[_position(index._data if isinstance(index, Value) else index, len(items))]
    return TAKE(*items, index)


def holds(condition: Any) -> bool:
    """Whether a check of an input passes. Unlike a branch, it leads nowhere but to an error if not."""
    if not isinstance(condition, Value):
        return bool(condition)
    observer.get().checked(condition)
    return condition._data != 0


def _take_each(items: Sequence[Any], index: Value) -> Any:
    if isinstance(items[0], Iterable):
        return [_take_each(column, index) for column in zip(*items, strict=True)]
    return TAKE(*items, index)


def _position(index: float, size: int) -> int:
    if not (0 <= index < size and index % 1 == 0):
        raise BadIndexError(
            f"class or lookup index {index:g} is out of range: expected a whole number from 0 to {size - 1}"
        )
    return int(index)


def logsumexp(values: Iterable[Scalar]) -> Value:
    """log(Σ exp(value)), without overflow."""
    items = _some("logsumexp", values)
    shift = SHIFT(*items)
    return log(sum([exp(x - shift) for x in items])) + shift  # type: ignore[no-any-return]


def softmax(values: Iterable[Scalar]) -> list[Value]:
    """Probabilities in proportion to exp(value)."""
    items = _some("softmax", values)
    shift = SHIFT(*items)
    weights = [exp(x - shift) for x in items]
    total = sum(weights)
    return [weight / total for weight in weights]


def log_softmax(values: Iterable[Scalar]) -> list[Value]:
    """The logarithms of `softmax(values)`, accurate where those underflow."""
    items = _some("log_softmax", values)
    shift = SHIFT(*items)
    shifted = [x - shift for x in items]
    log_total = log(sum([exp(x) for x in shifted]))
    return [x - log_total for x in shifted]


def _entries(values: Iterable[Scalar]) -> tuple[Scalar, ...]:
    """All those of an array or a table, in order. A `for` would give an array's rows, and a table's labels."""
    return tuple(np.asarray(values).ravel().tolist() if hasattr(values, "__array__") else values)


def _vector(values: Iterable[Scalar]) -> tuple[Scalar, ...]:
    entries = _entries(values)
    if len(entries) != builtins.max(shape := getattr(values, "shape", None) or [len(entries)]):
        raise ValueError(f"dot takes two vectors, but one has the shape {shape}: for matrices, use @")
    return entries


def _some(name: str, values: Iterable[Scalar]) -> tuple[Scalar, ...]:
    if not isinstance(values, Iterable):
        raise TypeError(f"{name} takes one sequence, but got a {type(values).__name__}")
    if items := _entries(values):
        return items
    raise ValueError(f"{name} needs at least one value, but the sequence is empty")
