"""One sample's pass through a model, for a drawing of that model."""

from functools import cached_property
from typing import Any

from autograd import Value, steps
from nn import tree
from nn.data import as_values, flatten
from nn.running import Loss
from viz.graph import Graph


class Run:
    """Runs the model in evaluation mode, and finds gradients without touching `.grad`."""

    def __init__(self, model: Any, sample: Any, target: Any, loss: Loss) -> None:
        self.input = as_values(sample)
        with tree.mode(model, training=False):
            result = model([self.input] if isinstance(self.input, Value) else self.input)
        self.outputs: list[Value] = as_values(flatten(result))
        if target is None:
            root = max(self.outputs, key=lambda x: x.data)
            self.roots, self.of = self.outputs, "the largest output" if len(self.outputs) > 1 else "the output"
        else:
            root = loss(result, target)
            self.roots, self.of = [root], "the loss"
        self.gradients = {root: 1.0} | {step.input: step.total for step in steps(root)}

    @cached_property
    def activations(self) -> dict[object, Value]:
        """The inputs by position, and each module's last result by its id."""
        calls = Graph(self.outputs, None, "Draw it without an input.").calls
        inputs: dict[object, Any] = dict(enumerate(flatten(self.input)))
        return inputs | {id(stack[-1].module): node for node, stack in calls.items() if stack}
