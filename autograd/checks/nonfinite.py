"""Finding where a NaN or an infinity began."""

import math
from dataclasses import dataclass

from autograd import rules
from autograd.backprop import topological_order
from autograd.derivatives import steps
from autograd.reductions import TAKE
from autograd.source import Source
from autograd.value import Value

_POSITIVE = "a positive number"
_DOMAINS = {
    "log": _POSITIVE, "log2": _POSITIVE, "log10": _POSITIVE, "sqrt": _POSITIVE, "log1p": "a number above -1",
    "asin": "a number between -1 and 1", "acos": "a number between -1 and 1", "atanh": "a number between -1 and 1",
    "acosh": "a number above 1", "lgamma": "a number that is not 0, -1, -2, …",
    "div": "a divisor that is not 0", "mod": "a divisor that is not 0", "floordiv": "a divisor that is not 0",
    "pow": "a positive base, unless the power is a positive whole number",
}  # fmt: skip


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

    @property
    def source(self) -> Source:
        """The code that made the node."""
        return self.node.source

    @property
    def domain(self) -> str | None:
        """What the op needs, if it was given something else; None if a number simply grew too large."""
        if not all(map(math.isfinite, self.inputs)) or not self.inputs:
            return None
        if self.kind == "derivative" and all(math.isfinite(step.local) for step in steps(self.node)[:2]):
            return None
        if self.op in ("div", "pow", "lgamma") and math.isinf(self.number) and min(map(abs, self.inputs)) > 0:
            return None
        return _DOMAINS.get(str(self.op), "other inputs" if math.isnan(self.number) else None)

    def __str__(self) -> str:
        shown = [f"{x:.6g}" for x in self.inputs[:6]] + ["…"] * (len(self.inputs) > 6)
        return f"the {self.kind} of {self.op or 'the leaf'}({', '.join(shown)}) is {self.number}\n  {self.source}"


def find_nonfinite(root: Value) -> NonFinite | None:
    """The first op whose value, or else whose part in the backward pass, is NaN or infinite.

    What reaches the root or a gradient comes before what was discarded, as by `where`.
    """
    if root.op is None:
        return None if math.isfinite(root.data) else NonFinite(root, "value", root.data, ())
    spoiled = [node for node in topological_order(root) if not math.isfinite(node._out)]
    reaching = {root._serial}
    for node in reversed(spoiled):
        if node._serial in reaching:
            reaching.update(x._serial for x in _used(node) if x is not None)
    if not math.isfinite(root._out):
        spoiled = [node for node in spoiled if node._serial in reaching]
    elif step := next((step for step in steps(root) if not math.isfinite(step.total)), None):
        return NonFinite(step.node, "derivative", step.total, step.node._numbers)
    return NonFinite(spoiled[0], "value", spoiled[0]._out, spoiled[0]._numbers) if spoiled else None


def _used(node: Value) -> tuple[Value | None, ...]:
    if node._op is rules.where:
        return (node._inputs[1 if node._numbers[0] else 2],)
    return (node._inputs[int(node._numbers[-1])],) if node._op is TAKE else node._inputs
