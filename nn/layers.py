"""The building blocks, each for one sample at a time."""

import math
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

import autograd
from autograd import Scalar, Value, hooks
from autograd.op import Operands, gather
from autograd.reductions import dot_gathered, position
from nn.data import Sample, flatten, whole_number
from nn.module import Module

Activation: TypeAlias = str | Callable[[Value], Value] | None
Seed: TypeAlias = int | np.random.Generator | None

RAMPS = ("relu", "leaky_relu", "gelu", "silu", "softplus")
ACTIVATIONS = (*RAMPS, "tanh", "sigmoid", "sin")


class _Snapshot(hooks.Cache):
    """A neuron's weights and bias, gathered once and then shared by its nodes until one of them changes."""

    last: tuple[Any, ...] = (None,) * 4

    def of(self, w: list[Value], b: Value | None) -> Operands:
        version, old_w, old_b, gathered = self.last
        if version is not hooks.data_version or hooks.tracers or type(w) is not list or w != old_w or b is not old_b:
            version, gathered = hooks.data_version, gather(tuple(w) if b is None else (*w, b))
            self.last = version, list(gathered[0][: len(w)]), b, gathered
        return gathered  # type: ignore[no-any-return]

    def __getstate__(self) -> None:
        return None


class Neuron(Module):
    """`activation(w · x + b)`, a single Value."""

    def __init__(
        self, n_in: int, activation: Activation = "relu", bias: bool = True, seed: Seed = None, *, n_out: int = 1
    ) -> None:
        """`n_out` is the width of the layer that the neuron is in, which scales its first weights."""
        self.activation = _function(activation)
        size, generator = whole_number("n_in", n_in), _generator(seed)
        if activation_name(self.activation) in RAMPS:  # He: a ramp silences half of its inputs
            weights = generator.normal(0, math.sqrt(2 / size), size)
        else:  # Glorot
            weights = generator.uniform(-1, 1, size) * math.sqrt(6 / (size + n_out))
        self.w = [Value(weight) for weight in weights.tolist()]
        self.b = Value(0.0) if bias else None
        self._weights = _Snapshot()

    def forward(self, x: Sample) -> Value:
        """The neuron's output for the inputs `x`."""
        return self._fire(gather((*_inputs(self, x, len(self.w)), 1.0)))

    def _fire(self, inputs: Operands) -> Value:
        # The bias is the weight of one more input, which is always 1.
        if self.b is None:
            inputs = inputs[0][:-1], inputs[1][:-1]
        total = dot_gathered(self._weights.of(self.w, self.b), inputs)
        return total if self.activation is None else self.activation(total)

    def __repr__(self) -> str:
        return f"Neuron({len(self.w)}, {activation_name(self.activation)})"


class Layer(Module):
    """Neurons side by side on the same inputs. Always gives a list."""

    def __init__(
        self, n_in: int, n_out: int, activation: Activation = "relu", bias: bool = True, seed: Seed = None
    ) -> None:
        generator, count = _generator(seed), whole_number("n_out", n_out)
        self.neurons = [Neuron(n_in, activation, bias, generator, n_out=count) for _ in range(count)]

    def forward(self, x: Sample) -> list[Value]:
        """Each neuron's output."""
        inputs = _inputs(self, x, len(self.neurons[0].w))
        shared, width = gather((*inputs, 1.0)), len(inputs)
        # This is `neuron(inputs)` for each, with the work that they have in common done once.
        return [n._fire(shared) if type(n) is Neuron and len(n.w) == width else n(inputs) for n in self.neurons]

    def _as_tensors(self) -> dict[str, Any]:
        """In a state dict, a layer looks like PyTorch's Linear."""
        tensors: dict[str, Any] = {"weight": [n.w for n in self.neurons], "bias": [n.b for n in self.neurons]}
        return {name: nest for name, nest in tensors.items() if None not in nest}

    def __repr__(self) -> str:
        first = self.neurons[0]
        return f"Layer({len(first.w)} → {len(self.neurons)}, {activation_name(first.activation)})"


class MLP(Module):
    """Layers of the given sizes, one after another. Gives a Value if it has one output, and else a list.

    The last layer has the activation `output`, and the others have `activation`.
    """

    def __init__(
        self, n_in: int, sizes: Iterable[int], activation: Activation = "relu", output: Activation = None,
        seed: Seed = None,
    ) -> None:  # fmt: skip
        shapes, generator = list(pairwise([n_in, *sizes])), _generator(seed)
        if not shapes:
            raise ValueError("an MLP needs at least one layer, but sizes is empty")
        self.layers = [Layer(*shape, activation, seed=generator) for shape in shapes[:-1]]
        self.layers.append(Layer(*shapes[-1], output, seed=generator))

    def forward(self, x: Any) -> Any:
        """The last layer's output."""
        for layer in self.layers:
            x = layer(x)
        return x[0] if len(x) == 1 else x


class Sequential(Module):
    """Modules or functions, each fed the last one's output. An op such as `autograd.tanh` acts on each number."""

    def __init__(self, *stages: Callable[[Any], Any]) -> None:
        for place, stage in enumerate(stages):
            if not callable(stage):
                raise TypeError(f"Sequential takes modules or functions one by one, but got {type(stage).__name__}")
            setattr(self, str(place), stage)  # so that the parameters are named as in PyTorch

    def __iter__(self) -> Iterator[Any]:
        return (stage for name, stage in vars(self).items() if name.isdigit())

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, place: int) -> Any:
        return [*self][place]

    def forward(self, x: Any) -> Any:
        """The last stage's output."""
        for stage in self:
            x = _each(stage, x) if hasattr(stage, "op") or stage is autograd.leaky_relu else stage(x)
        return x


class Embedding(Module):
    """A table of `count` learned vectors. Gives the vector for an index, or a list of them for a list."""

    def __init__(self, count: int, size: int, seed: Seed = None) -> None:
        table = _generator(seed).normal(size=(whole_number("count", count), whole_number("size", size)))
        self.weight = [[Value(number) for number in row] for row in table.tolist()]

    def forward(self, index: Sample) -> Any:
        """The row of the table at `index`."""
        return _each(self._row, index)

    def _row(self, index: Scalar) -> list[Value]:
        if hooks.tracer():  # the index is not known yet
            return [autograd.take(column, index) for column in zip(*self.weight, strict=True)]
        return list(self.weight[position(index.data if isinstance(index, Value) else index, len(self.weight))])

    def __repr__(self) -> str:
        return f"Embedding({len(self.weight)}, {len(self.weight[0])})"


class LayerNorm(Module):
    """Shifts and scales a sample to mean 0 and variance 1, then by a learned `weight` and `bias`."""

    def __init__(self, size: int, eps: float = 1e-5) -> None:
        self.weight = [Value(1.0) for _ in range(whole_number("size", size))]
        self.bias = [Value(0.0) for _ in range(size)]
        self.eps = eps

    def forward(self, x: Sample) -> list[Value]:
        """The normalised sample."""
        inputs = _inputs(self, x, len(self.weight))
        centre = autograd.mean(inputs)
        offsets = [number - centre for number in inputs]
        scale = 1 / autograd.sqrt(autograd.dot(offsets, offsets) / len(offsets) + self.eps)
        return [offset * scale * w + b for offset, w, b in zip(offsets, self.weight, self.bias, strict=True)]

    def __repr__(self) -> str:
        return f"LayerNorm({len(self.weight)})"


class Dropout(Module):
    """In training mode, zeroes each number with probability `p` and scales up the rest."""

    def __init__(self, p: float = 0.5, seed: int | None = None) -> None:
        if not 0 <= p <= 1:
            raise ValueError(f"the probability of dropout must be from 0 to 1, but is {p}")
        self.p, self.seed = p, seed
        self.generator = _generator(seed)

    def forward(self, x: Sample) -> Any:
        """`x`, with a fresh mask."""
        return _each(self._drop, x) if self.training and self.p else x

    def _drop(self, x: Scalar) -> Scalar:
        kept = autograd.uniform(self.generator) >= self.p
        return autograd.where(kept, x / (1 - self.p or 1), 0.0)  # type: ignore[no-any-return]

    def __repr__(self) -> str:
        return f"Dropout({self.p})"


def _each(function: Callable[[Any], Any], x: Any) -> Any:
    return [_each(function, item) for item in x] if isinstance(x, Iterable) else function(x)


def _inputs(module: Module, x: Sample, width: int) -> Sequence[Scalar]:
    inputs = flatten(x)
    if len(inputs) != width:
        hint = " (a flat X is one feature: for a single row, pass [row])" * (len(inputs) == 1)
        raise ValueError(f"{module!r} takes {width} inputs for each sample, but got {len(inputs)}{hint}")
    return inputs


def _generator(seed: Seed) -> np.random.Generator:
    return np.random.default_rng(random.getrandbits(64) if seed is None else seed)


def _function(activation: Activation) -> Callable[[Value], Value] | None:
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
