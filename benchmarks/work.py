"""The work that every contender does: the same data, the same first weights, the same arithmetic."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from models import CNN, GPT, LSTM
from recurrent import Recurrent
from recurrent import examples as sequences
from transformer import Transformer
from transformer import examples as sortings
from words import LETTERS

import nn

BATCHES = 50  # in an epoch
CLIP_NORM = 0.5


@dataclass
class Entry:
    """A contender, ready to go. `run` does the work `repeats` times; `result` must equal the others'."""

    result: list[float]
    run: Callable[[], object] | None
    repeats: int = 1
    seconds: float = 0.0  # of work that is done only once, and so has no `run`


def once(run: Callable[[], list[float]]) -> Entry:
    """Work such as a first call, which a process cannot repeat."""
    start = time.perf_counter()
    return Entry(run(), None, seconds=time.perf_counter() - start)


@dataclass
class Training:
    """A model and its data. The rows are taken in order, `batch` at a time, with Adam at its defaults."""

    kind: str  # an MLP's activation, or the name of another model
    model: nn.Module
    X: Any
    y: Any
    batch: int

    @property
    def classifies(self) -> bool:
        return bool(self.y.dtype.kind == "i")


def training(name: str) -> Training:
    """`name` is `rnn`, `transformer`, or like `9-64-64-1/32/tanh`: sizes, rows in a batch, kind.

    The sizes of a `cnn` are side and channels; of an `lstm`, inputs, width and length; of a `gpt`, width and length.
    """
    random = np.random.default_rng(0)
    if name == "rnn":
        return Training(name, Recurrent(), *sequences(32 * BATCHES, 0), 32)
    if name == "transformer":
        return Training(name, Transformer(), *sortings(random.integers(0, 10, (32 * BATCHES, 6))), 32)
    shape, size, kind = name.split("/")
    (first, *sizes), batch = map(int, shape.split("-")), int(size)
    rows = batch * BATCHES
    if kind == "cnn":
        images = random.normal(size=(rows, 1, first, first))
        return Training(kind, CNN(first, *sizes), images, random.integers(0, 10, rows), batch)
    if kind == "lstm":
        series = random.normal(size=(rows, sizes[1], first))
        return Training(kind, LSTM(first, sizes[0]), series, random.normal(size=rows), batch)
    if kind == "gpt":
        text = random.integers(0, len(LETTERS), (rows, sizes[0] + 1))
        return Training(kind, GPT(first, *sizes), text[:, :-1], text[:, 1:], batch)
    y = random.integers(0, sizes[-1], rows) if sizes[-1] > 1 else random.normal(size=rows)
    return Training(kind, nn.MLP(first, sizes, kind, seed=0), random.normal(size=(rows, first)), y, batch)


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
