"""Every other call, at a usual size and at ten times that, as a Markdown table. None should grow much past 10×."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from compare import duration
from timing import best_seconds

import autograd
import nn
import viz
from autograd import Value

Job = Callable[[], object]
FOLDER = tempfile.TemporaryDirectory()
FILE = Path(FOLDER.name, "model.safetensors")


def model(scale: int = 1) -> nn.MLP:
    """9-64-64-1, or with ten times the weights."""
    return nn.MLP(9, [64, 64, 1] if scale == 1 else [216, 216, 1], seed=0)


def rows(count: int) -> np.ndarray:
    return np.random.default_rng(0).normal(size=(count, 9))


def loss(samples: int) -> Value:
    net = nn.MLP(2, [16, 16, 1], seed=0)
    total = autograd.mean(nn.mse(net([i / samples, 1]), 1) for i in range(samples))
    total.backward()
    return total


def chain(length: int) -> Value:
    y = Value(1)
    for _ in range(length // 2):
        y = (y * 0.999).sin()
    return y


def hessian(scale: int) -> Job:
    xs = [Value(0.1 * i) for i in range(5)]
    y = autograd.sum((xs[i % 5] * xs[(i + 1) % 5] + i).sin() for i in range(50 * scale))
    return partial(autograd.hessian, y, xs)


def tracing(scale: int) -> Job:
    net = model(scale)
    return lambda: autograd.compile(net)([0.0] * 9)


def loading(scale: int) -> Job:
    nn.save(net := model(scale), FILE)
    return partial(nn.load, net, FILE)


def drawing(root: Value) -> Job:
    return lambda: viz.draw(root).save(FILE.with_suffix(".svg"))


def explaining(root: Value) -> Job:
    return lambda: viz.explain(root).html


JOBS: dict[str, Callable[[int], Job]] = {
    "`predict`, one row, 4,865 weights": lambda scale: partial(nn.predict, model(scale), rows(1)),
    "`predict`, 100,000 rows": lambda scale: partial(nn.predict, model(), rows(100_000 * scale)),
    "`map` of tanh(x) · y, 100,000 rows": lambda scale: partial(
        autograd.compile(lambda x, y: x.tanh() * y).map, *np.ones((2, 100_000 * scale))
    ),
    "`hessian`, 5 inputs, 150 ops": hessian,
    "Tracing, 4,865 weights": tracing,
    "`save`, 4,865 weights": lambda scale: partial(nn.save, model(scale), FILE),
    "`load`, 4,865 weights": loading,
    "`draw` to SVG, 2-16-16-1 on 100 samples": lambda scale: drawing(loss(100 * scale)),
    "`draw` to SVG, a chain of 50,000 ops": lambda scale: drawing(chain(50_000 * scale)),
    "`explain`, 2-16-16-1 on 4 samples": lambda scale: explaining(loss(4 * scale)),
}


if __name__ == "__main__":
    print("\n| Call | Time | At ten times the size | Growth |\n|---|--:|--:|--:|")
    for title, make in JOBS.items():
        usual, large = (best_seconds(make(scale), rounds=3) for scale in (1, 10))
        print(f"| {title} | {duration(usual)} | {duration(large)} | {large / usual:.1f}× |", flush=True)
