"""One sample's pass through a model, for a drawing of that model."""

from functools import cached_property
from typing import Any

from autograd import Value
from autograd.value import as_value
from nn import Layer, Neuron
from nn.modes import mode, modules_of, switched_by_hand
from nn.samples import each, flatten
from nn.training.running import Loss
from viz.graph import Call, Graph


class Run:
    """Runs the model in evaluation mode, and finds gradients without touching `.grad`."""

    def __init__(self, model: Any, sample: Any, target: Any, loss: Loss) -> None:
        self.input = each(as_value, sample)
        with mode(False, switched_by_hand(modules_of(model))):
            result = model([self.input] if isinstance(self.input, Value) else self.input)
        self.outputs: list[Value] = each(as_value, flatten(result))
        if target is None:
            root = max(self.outputs, key=lambda x: x.data)
            self.roots, self.of = self.outputs, "the largest output" if len(self.outputs) > 1 else "the output"
        else:
            root = loss(result, target)
            self.roots, self.of = [root], "the loss"
        self.root = root

    @cached_property
    def graph(self) -> Graph:
        """The pass, with its gradients."""
        graph = Graph(self.roots, None, "Draw it without an input.")
        graph.backpropagate({self.root: 1.0})
        return graph

    @cached_property
    def activations(self) -> dict[object, Value]:
        """The inputs by position, and each neuron's output by the neuron's id."""
        found: dict[object, Any] = dict(enumerate(flatten(self.input)))
        owner: dict[Value, tuple[Call, ...]] = {}  # the calls up to that of the neuron
        for node, stack in self.graph.calls.items():
            stacks = [stack[: i + 1] for i, call in enumerate(stack) if isinstance(call.module, Neuron)]
            # An activation that is itself a module is called by the layer, but belongs to the neuron that feeds it.
            feeding = (owner[x] for x in self.graph.inputs[node] if x in owner)
            stacks += [
                calls
                for calls in feeding
                if len(calls) > 1 and isinstance(calls[-2].module, Layer) and calls[-2] in stack
            ]
            if stacks:
                owner[node], found[id(stacks[0][-1].module)] = stacks[0], node
        return found
