"""One sample's pass through a model, for a drawing of that model."""

from functools import cached_property
from typing import Any

from autograd import Value
from autograd.interface import Column, Runner, with_proxies
from autograd.value import as_value
from nn import Neuron
from nn.modes import mode, modules_of, switched_by_hand
from nn.samples import each, flatten
from nn.training.running import Loss
from viz.graph.graph import NumberedGraph


def as_leaves(sample: Any) -> Any:
    """A sample of the same type, whose numbers are leaves that Python still sees as numbers."""
    if any(isinstance(x, Value) for x in flatten(sample)):
        return each(as_value, sample)
    column = Column.of([sample])
    return with_proxies(column.shapes[0], column.numbers[0])


class ForwardPass:
    """Runs the model in evaluation mode, and finds gradients without touching `.grad`."""

    def __init__(self, model: Any, sample: Any, target: Any, loss: Loss) -> None:
        self.input, self.target = as_leaves(sample), target
        with mode(False, switched_by_hand(modules_of(model))), Runner(model).python.tidily():
            result = model([self.input] if isinstance(self.input, Value) else self.input)
        self.outputs = [as_value(x) for x in flatten(result)]
        if target is None:
            self.root = max(self.outputs, key=lambda x: x.data)
            self.roots, self.of = self.outputs, "the largest output" if len(self.outputs) > 1 else "the output"
        else:
            self.root = as_value(loss(result, target))
            self.roots, self.of = [self.root], "the loss"

    @cached_property
    def graph(self) -> NumberedGraph:
        """The pass, with its gradients."""
        graph = NumberedGraph(self.roots, None, "Draw it without an input.")
        graph.backpropagate({graph.index[id(self.root)]: 1.0})
        return graph

    def gradient(self, value: Value) -> float:
        """That of the root by a Value, which need not be in the graph."""
        return self.graph.gradients[self.graph.index[id(value)]] if id(value) in self.graph.index else 0.0

    @cached_property
    def activations(self) -> dict[object, Value]:
        """The inputs by position, and each neuron's output by the neuron's id."""
        neurons = [part for part in self.graph.tree.calls if isinstance(part.subject, Neuron)]
        found: dict[object, Any] = dict(enumerate(flatten(self.input)))
        return found | {id(part.subject): self.graph.nodes[part.node] for part in neurons}
