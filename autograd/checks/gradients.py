"""Checking gradients against finite differences, and finding the op to blame when they differ."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from autograd.arrays import Array
from autograd.arrays.nests import Nest
from autograd.backprop import topological_order
from autograd.custom import CustomOp
from autograd.derivatives import Nested, steps
from autograd.value import Scalar, Value, as_value

_ROUNDING = 2.0**-50  # a few units in the last place of a float
_USES_TRIED = 20  # of each custom op


class Comparison(NamedTuple):
    """One derivative, found both ways."""

    at: float
    backprop: float
    numeric: float
    agrees: bool


class WrongRule(NamedTuple):
    """A custom op whose partial with respect to the input at `position` is not the slope of its value."""

    node: Value
    position: int
    comparison: Comparison

    def __str__(self) -> str:
        at, rule, numeric, _ = self.comparison
        return (
            f"the rule of the op {self.node.op!r} is wrong: with respect to input {self.position}, at {at:.6g}, "
            f"it gives {rule:.6g}, but the op's value has slope {numeric:.6g}"
        )


@dataclass(frozen=True)
class GradientReport:
    """Truthy when backpropagation and finite differences agree on every input. Prints as a table."""

    rows: list[Comparison]
    wrong_rules: list[WrongRule]
    point: Nest

    @property
    def backprop(self) -> Any:
        """The gradient by backpropagation, in the shape of the point."""
        return self.point.filled(row.backprop for row in self.rows)

    @property
    def numeric(self) -> Any:
        """The gradient by finite differences, in the shape of the point."""
        return self.point.filled(row.numeric for row in self.rows)

    def __bool__(self) -> bool:
        return all(row.agrees for row in self.rows)

    def __repr__(self) -> str:
        is_flat = self.point.shape is not None and len(self.point.shape) < 2
        places = list(map(str, range(len(self.rows)))) if is_flat else self.point.places()
        width = max(5, *map(len, places))
        lines = [f"{'input':>{width}} {'at':>12} {'backprop':>16} {'difference':>16}"]
        for place, (at, backprop, numeric, agrees) in zip(places, self.rows, strict=True):
            lines.append(
                f"{place:>{width}} {at:>12.6g} {backprop:>16.9g} {numeric:>16.9g}  {'ok' if agrees else 'WRONG'}"
            )
        return "\n".join(lines + [f"{wrong}\n  {wrong.node.source}" for wrong in self.wrong_rules])


def gradcheck(f: Callable[..., Scalar], point: Nested, rtol: float = 1e-5) -> GradientReport:
    """Compare the gradient of `f(*point)` with central differences. An Array or a matrix on its own is one argument.

    A leaf in `point`, such as a model's parameter, is itself nudged and then put back. `.grad` is left alone.
    """
    form = Nest(point)
    values = [x if x.op is None else x.detach() for x in map(as_value, form.items)]
    if not values:
        raise ValueError("gradcheck needs a point with at least one number")
    is_one_argument = isinstance(point, (Array, Mapping)) or (form.parts is None and len(form.shape or ()) != 1)

    def run() -> Value:
        arguments = form.filled(values)
        results = Nest(f(arguments) if is_one_argument else f(*arguments)).items
        if len(results) != 1:
            raise ValueError(f"gradcheck needs a function that gives one number, but got {len(results)}: sum them")
        return as_value(results[0])

    root = run()
    gradient = {root: 1.0} | {step.input: step.total for step in steps(root)}

    def check(value: Value) -> Comparison:
        def moved(number: float) -> float:
            try:
                value.data = number
                return run().data
            finally:
                value.data = at

        at = value.data
        return compare(moved, at, gradient.get(value, 0.0), rtol)

    rows = [check(value) for value in values]
    return GradientReport(rows, [] if all(row.agrees for row in rows) else wrong_rules(root, rtol), form)


def wrong_rules(root: Value, rtol: float = 1e-5) -> list[WrongRule]:
    """The custom ops behind `root` whose partials differ from the slopes of their values, each once."""
    uses: dict[CustomOp, list[Value]] = {}
    for node in topological_order(root):
        if isinstance(node._op, CustomOp) and math.isfinite(node._out):
            uses.setdefault(node._op, []).append(node)
    found = []
    for nodes in uses.values():
        wrong = [rule for node in nodes[:: -(-len(nodes) // _USES_TRIED)] for rule in _check_rule(node, rtol)]
        found += wrong[:1]
    return found


def _check_rule(node: Value, rtol: float) -> Iterable[WrongRule]:
    op, numbers = node._op, node._numbers
    for i, derivative in enumerate(op.partials_at(node._inputs, numbers, node._out)):

        def moved(number: float, i: int = i) -> float:
            return op.compute(*numbers[:i], number, *numbers[i + 1 :])

        if derivative is not None and not (found := compare(moved, numbers[i], derivative, rtol)).agrees:
            step = 1e-6 * max(abs(found.at), 1)
            left, right = (node._out - moved(found.at - step)) / step, (moved(found.at + step) - node._out) / step
            if math.isclose(left, right, rel_tol=0.01, abs_tol=1e-4):  # at a kink, no one slope is right
                yield WrongRule(node, i, found)


def compare(f: Callable[[float], float], at: float, claimed: float, rtol: float) -> Comparison:
    """Whether `claimed` is the slope of `f` at a point."""
    estimates, noises = [], []
    # No one step suits every function: a long one meets curvature, a short one rounding.
    for length in 1e-5 * max(abs(at), 1), 1e-5, 1e-7, 1e-5 * abs(at) or 1e-9:
        if width := (at + length) - (at - length):
            high, low = f(at + length), f(at - length)
            if math.isfinite(derivative := (high - low) / width):
                if abs(derivative - claimed) <= rtol * abs(derivative):
                    return Comparison(at, claimed, derivative, True)
                estimates.append(derivative)
                noises.append(_ROUNDING * (abs(high) + abs(low)) / width)
    if not estimates:
        return Comparison(at, claimed, math.nan, False)
    best = min(estimates, key=lambda derivative: abs(derivative - claimed))
    # Rounding inside f shows as estimates that disagree, or as no change at all.
    hidden_noise = min(10 * (max(estimates) - min(estimates)), 1e-10) if best else 1e-10
    return Comparison(at, claimed, best, abs(best - claimed) <= rtol * abs(best) + min(noises) + hidden_noise)
