"""The work that every contender does: the same data, the same first weights, the same arithmetic."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from recurrent import Recurrent
from recurrent import examples as sequences
from transformer import Transformer
from transformer import examples as sortings

import nn

BATCHES = 50  # in an epoch
SIMULATION_STEPS, SIMULATION_POINT = 2500, [9.8, 0.1]  # of eight ops each


@dataclass
class Entry:
    """A contender, ready to go. `run` does the work `repeats` times; `result` must equal the others'."""

    result: list[float]
    run: Callable[[], object]
    repeats: int = 1


@dataclass
class Training:
    """A model and its data. The rows are taken in order, `batch` at a time, with Adam at its defaults."""

    kind: str  # "relu", "tanh", "rnn" or "transformer"
    model: nn.Module
    X: Any
    y: Any
    batch: int

    @property
    def classifies(self) -> bool:
        return bool(self.y.dtype.kind == "i")


def training(name: str) -> Training:
    """`name` is `rnn`, `transformer`, or like `9-64-64-1/32/tanh`: sizes, rows in a batch, activation."""
    random = np.random.default_rng(0)
    if name == "rnn":
        return Training(name, Recurrent(), *sequences(32 * BATCHES, 0), 32)
    if name == "transformer":
        return Training(name, Transformer(), *sortings(random.integers(0, 10, (32 * BATCHES, 6))), 32)
    shape, batch, activation = name.split("/")
    n_in, *sizes = map(int, shape.split("-"))
    rows = int(batch) * BATCHES
    y = random.integers(0, sizes[-1], rows) if sizes[-1] > 1 else random.normal(size=rows)
    return Training(
        activation, nn.MLP(n_in, sizes, activation, seed=0), random.normal(size=(rows, n_in)), y, int(batch)
    )


def expression(value: Any) -> list[float]:
    """Twenty ops, built and backpropagated."""
    a, b, c = value(1.5), value(-0.5), value(2.0)
    d = (a * b + c).relu() + a * a
    e = (d - b) * (c + 0.5) + d / c
    f = (e * 0.1 + a) ** 2 - b * c
    out = (f + d * e).relu() + f * c
    out.backward()
    return [out.data, a.grad, b.grad, c.grad]


def chain(value: Any) -> list[float]:
    """20,000 ops, each on the last."""
    x = y = value(1.0)
    for _ in range(10_000):
        y = y * 0.9999 + 0.001
    y.backward()
    return [y.data, x.grad]


def eager_step(model: Any, work: Training) -> list[float]:
    """One step of plain gradient descent, as micrograd's users write it."""
    rows = zip(work.X[: work.batch].tolist(), work.y[: work.batch].tolist(), strict=True)
    loss: Any = sum((model(x) - y) ** 2 for x, y in rows) * (1 / work.batch)
    model.zero_grad()
    loss.backward()
    for p in model.parameters():
        p.data -= 0.01 * p.grad
    return [loss.data, p.data]


def swing(state: tuple[Any, Any], stiffness: Any, damping: Any, sin: Any) -> tuple[Any, Any]:
    """One time step of a pendulum."""
    angle, speed = state
    speed = speed - 0.01 * (stiffness * sin(angle) + damping * speed)
    return angle + 0.01 * speed, speed


def simulation(stiffness: Any, damping: Any, sin: Any, steps: int = SIMULATION_STEPS) -> Any:
    """The pendulum's last angle."""
    state = (1.0, 0.0)
    for _ in range(steps):
        state = swing(state, stiffness, damping, sin)
    return state[0]
