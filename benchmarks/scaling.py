"""Every public call, at a usual size and at ten times that, as a Markdown table. None should grow much past 10×."""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from inspect import isfunction
from operator import truediv
from pathlib import Path
from typing import Any

import numpy as np
from compare import duration
from matplotlib.figure import Figure
from simulations import SIMULATIONS
from timing import best_seconds

import autograd
import nn
import viz
from autograd import Value
from autograd.op import OPS

Job = Callable[[], object]
Maker = Callable[[int], Job]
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


def chain(length: int, y: Value) -> Value:
    for _ in range(length // 2):
        y = (y * 0.999).sin()
    return y


def leaves(count: int) -> list[Value]:
    return [Value(x) for x in np.random.default_rng(0).uniform(0.1, 0.9, count)]


def on_chain(call: Callable[..., object], length: int = 2000) -> Maker:
    """`call(y, x)`, for a chain of ops from x to y."""
    return lambda scale: partial(call, chain(length * scale, x := Value(1)), x)


def on_leaves(call: Callable[..., object], count: int = 1000) -> Maker:
    return lambda scale: partial(call, leaves(count * scale))


def on_model(call: Callable[..., object]) -> Maker:
    return lambda scale: partial(call, model(scale))


def on_rows(call: Callable[..., object], count: int) -> Maker:
    """`call(model, X, y)`."""
    return lambda scale: partial(call, model(), X := rows(count * scale), X[:, 0])


def on_simulation(call: str) -> Maker:
    def make(scale: int) -> Job:
        f = autograd.compile(partial(SIMULATIONS["spring"]._replace(steps=1000 * scale).run, ops=autograd))
        return partial(getattr(f, call), SIMULATIONS["spring"].point)

    return make


def every_op(xs: list[Value]) -> object:
    ops = [op for name, op in OPS.items() if name in autograd.__all__]
    return [[op(*[x] * len(op.partials)) for op in ops] + [autograd.clip(x, 0, 1)] for x in xs]


def every(names: str, xs: Any, *more: Any) -> object:
    return [getattr(nn if more else autograd, name)(xs, *more) for name in names.split()]


def on_arrays(function: Callable[..., Any], *shapes: tuple[int, ...]) -> None:
    generator = np.random.default_rng(0)
    function(*(autograd.array(generator.normal(size=shape)) for shape in shapes)).sum().backward()


def hessian(scale: int) -> Job:
    xs = leaves(5)
    y = autograd.sum((xs[i % 5] * xs[(i + 1) % 5] + i).sin() for i in range(50 * scale))
    return partial(autograd.hessian, y, xs)


def custom_op(scale: int) -> Job:
    cube = autograd.define_op("cube", lambda x: x**3, lambda x, out: 3 * x**2)
    return partial(autograd.compile(cube).map, np.ones(1000 * scale))


def noise(scale: int) -> Job:
    generator = np.random.default_rng(0)
    f = autograd.compile(lambda x: x * autograd.uniform(generator) + autograd.normal(generator))
    return partial(f.map, np.ones(10_000 * scale))


def backward(scale: int) -> Job:
    net, X = model(), rows(1000 * scale)
    return partial(autograd.compile(lambda x, y: nn.mse(net(x), y)).backward, X, X[:, 0])


def images(scale: int) -> Job:
    net = nn.Sequential(nn.Conv2d(1, 4, 3, seed=0), nn.MaxPool2d(2), nn.AvgPool2d(2))
    return partial(net, np.ones((1, 14, 12 * scale + 2)))


def sequences(scale: int) -> Job:
    stages = nn.Sequential(nn.Embedding(5, 8), nn.LayerNorm(8), nn.Dropout())
    gru, lstm = nn.GRUCell(8, 8), nn.LSTMCell(8, 8)

    def run() -> None:
        first = second = None
        for token in range(10 * scale):
            second = lstm(first := gru(stages(token % 5), first), second)

    return run


def steps(scale: int) -> Job:
    optimizers = [kind(model(scale).parameters()) for kind in (nn.SGD, nn.Adam, nn.AdamW, nn.RMSprop)]
    return lambda: [(each.zero_grad(), each.step()) for each in optimizers]


def loading(scale: int) -> Job:
    nn.save(net := model(scale), FILE)
    return partial(nn.load, net, FILE)


def drawing(root: Value) -> Job:
    return lambda: viz.draw(root).save(FILE.with_suffix(".svg"))


def explaining(root: Value) -> Job:
    return lambda: viz.explain(root).html


def plotted(plot: Callable[..., object], *args: Any, **options: Any) -> Job:
    return lambda: plot(*args, ax=Figure().subplots(), **options)


def surface(scale: int) -> Job:
    return plotted(
        viz.plot_surface, lambda a, b: sum((a * i + b - 1) ** 2 for i in range(20 * scale)), (-1, 1), (-1, 1)
    )


def gradients(scale: int) -> Job:
    (net := model(scale))([1.0] * 9).backward()
    return plotted(viz.plot_gradients, net)


def points(scale: int) -> tuple[nn.MLP, Any, Any]:
    return nn.MLP(2, [8, 1], seed=0), (X := rows(200 * scale)[:, :2]), (X[:, 0] > 0) * 1


def playing(scale: int) -> Job:
    given = points(scale)
    return lambda: viz.playground(*given).html


_REDUCTIONS = "sum mean var std max min logsumexp softmax log_softmax"
_LOSSES = "mse mae huber hinge bce_with_logits"

JOBS: dict[str, Maker] = {
    "`Value`, every op and `clip`, 100 times": on_leaves(every_op, 100),
    "`dot`, `take` and " + ", ".join(f"`{name}`" for name in _REDUCTIONS.split()) + ", 1,000 Values": on_leaves(
        lambda xs: (autograd.dot(xs, xs), autograd.take(xs, 1), every(_REDUCTIONS, xs))
    ),
    "`backward`, 2,000 ops": on_chain(lambda y, x: y.backward()),
    "`grad` and `jacobian`, 2,000 ops": on_chain(lambda y, x: (autograd.grad(y, x), autograd.jacobian([y], [x]))),
    "`vjp`, 2,000 ops": on_chain(lambda y, x: autograd.vjp(y, x, 1.0)),
    "`jvp`, 2,000 ops": on_chain(lambda y, x: autograd.jvp([y], [x], [1.0])),
    "`steps` and `forward_steps`, 2,000 ops": on_chain(lambda y, x: (autograd.steps(y), autograd.forward_steps(y, x))),
    "`hessian`, 5 inputs, 150 ops": hessian,
    "`find_nonfinite`, 2,000 ops": on_chain(lambda y, x: autograd.find_nonfinite(y)),
    "`gradcheck`, 200 ops": lambda scale: partial(autograd.gradcheck, partial(chain, 200 * scale), [1.0]),
    "`array`, `np.tanh` and `backward`, 1,000 entries": lambda scale: (
        lambda: np.tanh(autograd.array(np.ones(1000 * scale))).sum().backward()
    ),
    "`@` and `backward`, 10 × 50 by 50 × 50": lambda scale: partial(on_arrays, np.matmul, (10 * scale, 50), (50, 50)),
    "`np.linalg.solve` and `backward`, 30 × 30 (then 65 × 65)": lambda scale: partial(
        on_arrays, np.linalg.solve, (size := round(30 * scale ** (1 / 3)), size), (size,)
    ),
    "`compile` and a first call, 4,865 weights": on_model(lambda net: autograd.compile(net)([0.0] * 9)),
    "A compiled call, 1,000 steps": on_simulation("__call__"),
    "Its `grad` and `value_and_grad`": on_simulation("value_and_grad"),
    "Its `hessian`": on_simulation("hessian"),
    "`map` of tanh(x) · y, 100,000 rows": lambda scale: partial(
        autograd.compile(lambda x, y: x.tanh() * y).map, *np.ones((2, 100_000 * scale))
    ),
    "`map` of an op from `define_op`, 1,000 rows": custom_op,
    "`map` with `uniform` and `normal`, 10,000 rows": noise,
    "A compiled `backward`, 1,000 rows": backward,
    "Making and calling an `MLP`, with each `Layer` and `Neuron`": lambda scale: lambda: model(scale)([1.0] * 9),
    "`Sequential`, `Conv2d`, `MaxPool2d` and `AvgPool2d`, 14 × 14": images,
    "`Embedding`, `LayerNorm`, `Dropout`, `GRUCell` and `LSTMCell`, 10 tokens": sequences,
    ", ".join(f"`{name}`" for name in _LOSSES.split()) + ", 1,000 outputs": on_leaves(
        lambda xs: every(_LOSSES, xs, [1.0] * len(xs))
    ),
    "`cross_entropy` and `accuracy`, 1,000 classes": on_leaves(lambda xs: every("cross_entropy accuracy", xs, 1)),
    "`Module`: `parameters`, `zero_grad` and `clip_grad_norm`": on_model(
        lambda net: (net.zero_grad(), nn.clip_grad_norm(net.parameters(), 1.0))
    ),
    "`named_parameters`, `train` and `repr`": on_model(lambda net: (net.named_parameters(), net.train(), repr(net))),
    "`state_dict` and `load_state_dict`": on_model(lambda net: net.load_state_dict(net.state_dict())),
    "`Optimizer`: a step of `SGD`, `Adam`, `AdamW` and `RMSprop`": steps,
    "`fit`, an epoch of 10,000 rows": on_rows(partial(nn.fit, epochs=1), 10_000),
    "`fit`, an epoch of 1,000 rows, by weights": on_model(lambda net: nn.fit(net, rows(1000), np.ones(1000), epochs=1)),
    "`predict`, one row, by weights": on_model(lambda net: nn.predict(net, np.ones((1, 9)))),
    "`predict`, 100,000 rows": on_rows(lambda net, X, y: nn.predict(net, X), 100_000),
    "`diagnose`, 1,000 rows": on_rows(nn.diagnose, 1000),
    "`diagnose`, by weights": on_model(lambda net: nn.diagnose(net, rows(100), rows(100)[:, 0])),
    "`save`": on_model(lambda net: nn.save(net, FILE)),
    "`load`": loading,
    "`export`": on_model(lambda net: nn.export(net, FILE.with_suffix(".onnx"), rows(2))),
    "`draw` to SVG, 2-16-16-1 on 100 samples": lambda scale: drawing(loss(100 * scale)),
    "`draw` to SVG, a chain of 50,000 ops": lambda scale: drawing(chain(50_000 * scale, Value(1))),
    "`explain`, 2-16-16-1 on 4 samples": lambda scale: explaining(loss(4 * scale)),
    "`playground`, 200 rows": playing,
    "`plot_history`, 1,000 epochs": lambda scale: plotted(viz.plot_history, nn.History(loss=[1.0] * 1000 * scale)),
    "`plot_boundary`, 200 rows": lambda scale: plotted(viz.plot_boundary, *points(scale)),
    "`plot_gradients`": gradients,
    "`plot_surface`, a sum of 20 terms": surface,
}


def times(make: Maker, collects: bool = True) -> list[float]:
    return [best_seconds(make(scale), 3, collects) for scale in (1, 10)]


def untimed() -> set[str]:
    """The public functions and layers that no row names."""
    public = {name: getattr(package, name) for package in (autograd, nn, viz) for name in package.__all__}
    calls = {name for name, x in public.items() if isfunction(x) or hasattr(x, "forward") or hasattr(x, "step")}
    return {name for name in calls - OPS.keys() if not any(f"`{name}`" in title for title in JOBS)}


if __name__ == "__main__":
    assert not untimed(), untimed()
    print("\n| Call | Time | At ten times the size | Growth | With no collector |\n|---|--:|--:|--:|--:|")
    for title, make in JOBS.items():
        if all(word in title for word in sys.argv[1:]):
            usual, large = times(make)
            bare = f"{1 / truediv(*times(make, collects=False)):.1f}×" if large > 11 * usual else ""
            print(f"| {title} | {duration(usual)} | {duration(large)} | {large / usual:.1f}× | {bare} |", flush=True)
