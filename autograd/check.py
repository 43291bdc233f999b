"""Two tools for when a gradient looks wrong: compare it with finite differences, or find the first NaN."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from autograd.backprop import forward_order, operands, steps
from autograd.value import Scalar, Value, as_value

_ROUNDING = 2.0**-50  # a few units in the last place of a float


class Comparison(NamedTuple):
    """One input's derivative, found both ways."""

    at: float
    backprop: float
    numeric: float
    agrees: bool


@dataclass(frozen=True)
class GradientReport:
    """Truthy when backpropagation and finite differences agree on every input. Prints as a table."""

    rows: list[Comparison]

    def __bool__(self) -> bool:
        return all(row.agrees for row in self.rows)

    def __repr__(self) -> str:
        lines = [f"{'input':>5} {'at':>12} {'backprop':>16} {'difference':>16}"]
        for i, (at, backprop, numeric, agrees) in enumerate(self.rows):
            lines.append(f"{i:>5} {at:>12.6g} {backprop:>16.9g} {numeric:>16.9g}  {'ok' if agrees else 'WRONG'}")
        return "\n".join(lines)


def gradcheck(f: Callable[..., Scalar], point: Iterable[Scalar] | Scalar, rtol: float = 1e-5) -> GradientReport:
    """Compare the gradient of `f(*values)` at `point` with central differences. Leaves `.grad` alone."""
    given = point if isinstance(point, Iterable) else [point]
    values = [as_value(x).detach() for x in given]
    if not values:
        raise ValueError("gradcheck needs a point with at least one number")
    root = as_value(f(*values))
    gradient = {root: 1.0} | {step.input: step.total for step in steps(root)}

    def compare(value: Value) -> Comparison:
        def moved(number: float) -> float:
            return as_value(f(*(Value(number if x is value else x.data) for x in values))).data

        at, backprop = value.data, gradient.get(value, 0.0)
        # No one step suits every function: a long one meets curvature, a short one rounding.
        lengths = [1e-5 * max(abs(at), 1), 1e-5, 1e-7, 1e-5 * abs(at) or 1e-9]
        slopes = [_difference(moved, at, length) for length in lengths if at + length != at]
        sound = [(slope, noise) for slope, noise in slopes if math.isfinite(slope)]
        if not sound:
            return Comparison(at, backprop, math.nan, False)
        estimates, noises = zip(*sound, strict=True)
        best = min(estimates, key=lambda slope: abs(slope - backprop))
        # Rounding inside f shows as estimates that disagree, or as no change at all.
        hidden_noise = min(10 * (max(estimates) - min(estimates)), 1e-10) if best else 1e-10
        return Comparison(at, backprop, best, abs(best - backprop) <= rtol * abs(best) + min(noises) + hidden_noise)

    return GradientReport([compare(value) for value in values])


def _difference(f: Callable[[float], float], at: float, length: float) -> tuple[float, float]:
    """The slope across `at`, and how much of it may be rounding."""
    high, low = f(at + length), f(at - length)
    width = (at + length) - (at - length)
    return (high - low) / width, _ROUNDING * (abs(high) + abs(low)) / width


@dataclass(frozen=True)
class NonFinite:
    """Where a graph first held a NaN or an infinity."""

    node: Value
    kind: str  # "value" or "derivative"
    number: float
    inputs: tuple[float, ...]

    @property
    def op(self) -> str | None:
        """The name of the op; None if the root is a leaf."""
        return self.node.op

    def __str__(self) -> str:
        shown = [f"{x:.6g}" for x in self.inputs[:6]] + ["…"] * (len(self.inputs) > 6)
        return f"the {self.kind} of {self.op or 'the leaf'}({', '.join(shown)}) is {self.number}"


def find_nonfinite(root: Value) -> NonFinite | None:
    """The first op whose value, or else whose part in the backward pass, is NaN or infinite."""
    if root._op is None and not math.isfinite(root.data):
        return NonFinite(root, "value", root.data, ())
    for node in forward_order(root):
        if not math.isfinite(node._out):
            return NonFinite(node, "value", node._out, tuple(operands(node)[1]))
    for step in steps(root):
        if not math.isfinite(step.total):
            return NonFinite(step.node, "derivative", step.total, tuple(operands(step.node)[1]))
    return None
