"""Our entries."""

from functools import partial

import numpy as np
import work
from simulations import MIXTURE, SAMPLE, SIMULATIONS, surprise
from work import Entry

import autograd
import nn
from autograd import Value


def eager(name: str) -> Entry:
    if name in ("expression", "chain"):
        run = partial(getattr(work, name), Value)
    else:
        task = work.training(name)
        run = partial(work.eager_step, task.model, task)
    return Entry(run(), run)


def product(name: str, is_array: bool = True) -> Entry:
    rows, inner, columns = map(int, name.split("-"))
    generator = np.random.default_rng(0)
    arrays = [autograd.array(generator.normal(size=shape)) for shape in [(rows, inner), (inner, columns)]]
    A, B = arrays if is_array else map(np.asarray, arrays)

    def run() -> list[float]:
        (A @ B).sum().backward()
        return [x.grad for x in A[0]]

    return Entry(run(), run)


product_of_objects = partial(product, is_array=False)


def fit(name: str) -> Entry:
    task = work.training(name)
    run = partial(
        nn.fit, task.model, task.X, task.y, loss=nn.cross_entropy if task.classifies else nn.mse,
        optimizer=nn.Adam(task.model.parameters()), batch_size=task.batch, shuffle=False,
    )  # fmt: skip
    epochs = 10 if task.kind in ("cnn", "lstm", "gpt") else 100
    return Entry(run(epochs=2).loss, partial(run, epochs=epochs), epochs * work.BATCHES)


def first_step(name: str) -> Entry:
    task = work.training(name)
    X, y = task.X[: task.batch], task.y[: task.batch]
    return work.once(lambda: nn.fit(task.model, X, y, loss=nn.cross_entropy, batch_size=task.batch, epochs=1).loss)


def own_loop(name: str, clips: bool = False) -> Entry:
    task = work.training(name)
    f = autograd.compile(lambda x, y: nn.mse(model(x), y))
    model, optimizer = task.model, nn.Adam(task.model.parameters())
    batches = list(zip(np.split(task.X, work.BATCHES), np.split(task.y, work.BATCHES), strict=True))

    def epoch() -> float:
        total = 0.0
        for X, y in batches:
            (model if clips else optimizer).zero_grad()
            total += f.backward(X, y)
            if clips:
                nn.clip_grad_norm(model.parameters(), work.CLIP_NORM)
            optimizer.step()
        return total / work.BATCHES

    return Entry([epoch(), epoch()], epoch, work.BATCHES)


clipping_loop = partial(own_loop, clips=True)


def _gradient(f: autograd.Compiled, point: list[float]) -> Entry:
    run = partial(f.value_and_grad, np.array(point))
    value, (slopes,) = run()
    return Entry([value, *slopes], run)


def gradient(name: str) -> Entry:
    return _gradient(autograd.compile(partial(SIMULATIONS[name].run, ops=autograd)), SIMULATIONS[name].point)


def building(name: str) -> Entry:
    return work.once(lambda: gradient(name).result)


def jacobian(name: str) -> Entry:
    f = autograd.compile(partial(SIMULATIONS[name].run, ops=autograd))
    run = partial(f.jacobian, np.array(SIMULATIONS[name].point))
    return Entry(run().ravel().tolist(), run)


def likelihood(name: str) -> Entry:
    return _gradient(autograd.compile(lambda point: sum(surprise(x, point, autograd) for x in SAMPLE)), MIXTURE)
