"""Neurons, layers of them, and stacks of layers."""

import math
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

import autograd
from autograd import Value, dot
from nn.layers.weights import Seed, generator_for
from nn.module import Module, refuse_class
from nn.samples import Sample, inputs_of, whole_number

type Activation = str | Callable[[Value], Value] | None

RAMPS = ("relu", "leaky_relu", "gelu", "silu", "softplus")
ACTIVATIONS = (*RAMPS, "tanh", "sigmoid", "sin")
# A unit counts as saturated below a fiftieth of its steepest slope.
SATURATED_BELOW = {"tanh": 1 / 50, "sigmoid": 0.25 / 50}


class Neuron(Module):
    """`activation(w · x + b)`, a single Value."""

    def __init__(
        self, n_in: int, activation: Activation = "relu", bias: bool = True, seed: Seed = None, *, n_out: int = 1
    ) -> None:
        """`n_out` is the width of the layer that the neuron is in, which scales its first weights."""
        self.activation = _function(activation)
        size, generator = whole_number("n_in", n_in), generator_for(seed)
        if activation_name(self.activation) in RAMPS:  # He: a ramp silences half of its inputs
            weights = generator.normal(0, math.sqrt(2 / size), size)
        else:  # Glorot
            weights = generator.uniform(-1, 1, size) * math.sqrt(6 / (size + n_out))
        self.w = [Value(weight) for weight in weights.tolist()]
        self.b = Value(0.0) if bias else None

    def forward(self, x: Sample) -> Value:
        """The neuron's output for the inputs `x`."""
        total = dot(self.w, inputs_of(self, x, len(self.w)))
        if self.b is not None:
            total = total + self.b
        return total if self.activation is None else self.activation(total)

    def __repr__(self) -> str:
        return f"Neuron({len(self.w)}, {activation_name(self.activation)})"


class Layer(Module):
    """Neurons side by side on the same inputs. Always gives a list."""

    def __init__(
        self, n_in: int, n_out: int, activation: Activation = "relu", bias: bool = True, seed: Seed = None
    ) -> None:
        generator, count = generator_for(seed), whole_number("n_out", n_out)
        self.neurons = [Neuron(n_in, activation, bias, generator, n_out=count) for _ in range(count)]

    def forward(self, x: Sample) -> list[Value]:
        """Each neuron's output."""
        inputs = inputs_of(self, x, len(self.neurons[0].w))
        return [neuron(inputs) for neuron in self.neurons]

    def _as_tensors(self) -> dict[str, Any]:
        """In a state dict, a layer looks like PyTorch's Linear."""
        tensors: dict[str, Any] = {"weight": [n.w for n in self.neurons], "bias": [n.b for n in self.neurons]}
        return {name: nest for name, nest in tensors.items() if all(x is not None for x in nest)}

    def __repr__(self) -> str:
        first = self.neurons[0]
        return f"Layer({len(first.w)} -> {len(self.neurons)}, {activation_name(first.activation)})"


class MLP(Module):
    """Layers of the given sizes, one after another. Gives a Value if it has one output, and else a list.

    The last layer has the activation `output`, and the others have `activation`.
    """

    def __init__(
        self, n_in: int, sizes: Iterable[int], activation: Activation = "relu", output: Activation = None,
        seed: Seed = None,
    ) -> None:  # fmt: skip
        shapes, generator = list(pairwise([n_in, *sizes])), generator_for(seed)
        if not shapes:
            raise ValueError("an MLP needs at least one layer, but sizes is empty")
        self.layers = [Layer(*shape, activation, seed=generator) for shape in shapes[:-1]]
        self.layers.append(Layer(*shapes[-1], output, seed=generator))

    def forward(self, x: Any) -> Any:
        """The last layer's output."""
        for layer in self.layers:
            x = layer(x)
        return x[0] if len(x) == 1 else x


def _function(activation: Activation) -> Callable[[Value], Value] | None:
    refuse_class("the activation", activation)
    if activation in ("softmax", "log_softmax", autograd.softmax, autograd.log_softmax):
        raise ValueError("softmax acts on a whole layer: leave the last layer linear, and use nn.cross_entropy")
    if activation is None or callable(activation):
        return activation
    if activation not in ACTIVATIONS:
        raise ValueError(
            f"unknown activation {activation!r}: give a function, None, or one of {', '.join(ACTIVATIONS)}"
        )
    return getattr(autograd, activation)  # type: ignore[no-any-return]


def activation_name(activation: object) -> str:
    """What to call an activation."""
    return "linear" if activation is None else getattr(activation, "__name__", type(activation).__name__)
