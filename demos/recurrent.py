"""A recurrent network of your own. It must remember the first number of a sequence until the last step."""

from collections.abc import Sequence

import numpy as np
from common import panels, save

import autograd
import nn
import viz
from autograd import Scalar, Value
from autograd.interop.dtypes import Floats

LENGTH, MEMORY = 12, 16


class Cell(nn.Module):
    """Mixes one new number into the memory."""

    def __init__(self, seed: int) -> None:
        self.mix = nn.Layer(1 + MEMORY, MEMORY, "tanh", seed=seed)

    def forward(self, x: Scalar, memory: Sequence[Scalar]) -> list[Value]:
        return list(self.mix([x, *memory]))


class Recurrent(nn.Module):
    def __init__(self, seed: int = 0) -> None:
        self.cell = Cell(seed)
        self.readout = nn.Neuron(MEMORY, activation=None, seed=seed + 1)

    def forward(self, sequence: Sequence[Scalar]) -> Value:
        memory: Sequence[Scalar] = [0.0] * MEMORY
        for x in sequence:
            memory = self.cell(x, memory)
        answer: Value = self.readout(memory)
        return answer


def examples(count: int, seed: int) -> tuple[Floats, Floats]:
    """The target is the first number plus the last."""
    X = np.random.default_rng(seed).uniform(-1, 1, (count, LENGTH))
    return X, X[:, 0] + X[:, -1]


def train() -> tuple[Recurrent, nn.History]:
    model = Recurrent()
    optimizer = nn.Adam(model.parameters(), lr=3e-3)
    return model, nn.fit(model, *examples(2048, 0), optimizer=optimizer, epochs=60, seed=0, validation=examples(256, 1))


def main() -> None:
    model, history = train()
    print(f"mean squared error on new sequences: {history.val_loss[-1]:.5f} (always answering 0 gives 0.67)")

    sequence = [Value(x) for x in examples(1, 2)[0][0]]
    answer = model(sequence)
    left, right = panels(2)
    viz.plot_history(history, left)
    right.bar(range(LENGTH), [slope.data for slope in autograd.grad(answer, sequence)])
    right.set(xlabel="time step", ylabel="∂answer / ∂input", title="The gradient, back through time")
    save(right, "recurrent.png")
    answer.backward()
    save(viz.draw(answer), "recurrent.svg")


if __name__ == "__main__":
    main()
