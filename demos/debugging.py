"""A homework with one planted fault after another, and what `nn.diagnose` says of each."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from common import save

import autograd
import nn
import viz
from autograd import Value

X = np.random.default_rng(0).normal(size=(200, 2))
Y = X[:, 0] * X[:, 1]
CLASSES = (Y > 0).astype(int)


class Network(nn.Module):
    """Two layers, with any function between them."""

    def __init__(self, between: Callable[[Value], Any]) -> None:
        self.hidden, self.between = nn.Layer(2, 8, None, seed=0), between
        self.last = nn.Neuron(8, None, seed=1)

    def forward(self, x: Any) -> Any:
        return self.last([self.between(h) for h in self.hidden(x)])


def rewired(change: Callable[[float], float], activation: str = "tanh", depth: int = 1) -> nn.MLP:
    model = nn.MLP(2, [8] * depth + [1], activation, seed=0)
    for weight in model.parameters():
        weight.data = change(weight.data)
    return model


def with_rate(rate: float) -> nn.Diagnosis:
    model = nn.MLP(2, [16, 1], seed=0)
    return nn.diagnose(model, X, Y, optimizer=nn.SGD(model.parameters(), lr=rate))


wave = autograd.define_op("wave", math.sin, lambda x, out: -autograd.cos(x))

FAULTS: dict[str, Callable[[], nn.Diagnosis]] = {
    "no gradient": lambda: nn.diagnose(Network(lambda h: Value(h.data).tanh()), X, Y),
    "not finite": lambda: nn.diagnose(Network(lambda h: h.log()), X, Y),
    "wrong derivative": lambda: nn.diagnose(Network(wave), X, Y),
    "no nonlinearity": lambda: nn.diagnose(Network(lambda h: h), X, Y),
    "squashed logits": lambda: nn.diagnose(
        nn.MLP(2, [8, 1], output="sigmoid", seed=0), X, CLASSES, loss=nn.bce_with_logits
    ),
    "output range": lambda: nn.diagnose(nn.MLP(2, [8, 1], output="tanh", seed=0), X, 10 * Y),
    "identical units": lambda: nn.diagnose(rewired(lambda w: 0.5), X, Y),
    "dead units": lambda: nn.diagnose(rewired(lambda w: w or -10, "relu"), X, Y),
    "saturated units": lambda: nn.diagnose(rewired(lambda w: w or 10), X, Y),
    "gradients vanish": lambda: nn.diagnose(rewired(lambda w: w, "sigmoid", depth=10), X, Y),
    "gradients explode": lambda: nn.diagnose(rewired(lambda w: 5 * w, "relu", depth=10), X, Y),
    "feature scales": lambda: nn.diagnose(nn.MLP(2, [8, 1], seed=0), X * [1, 5000], Y),
    "learning rate too high": lambda: with_rate(5),
    "learning rate too low": lambda: with_rate(1e-6),
}


def main() -> None:
    for fault, diagnose in FAULTS.items():
        print(f"--- Planted: {fault}\n{diagnose()}\n")
    save(viz.draw(rewired(lambda w: w or -10, "relu"), X[0], target=Y[0]), "dead.svg")


if __name__ == "__main__":
    main()
