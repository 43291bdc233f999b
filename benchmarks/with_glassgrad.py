"""Our entries."""

from functools import partial

import numpy as np
import work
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


def fit(name: str) -> Entry:
    task = work.training(name)
    run = partial(
        nn.fit, task.model, task.X, task.y, loss=nn.cross_entropy if task.classifies else nn.mse,
        optimizer=nn.Adam(task.model.parameters()), batch_size=task.batch, shuffle=False,
    )  # fmt: skip
    return Entry(run(epochs=2).loss, partial(run, epochs=100), 100 * work.BATCHES)


def own_loop(name: str) -> Entry:
    task = work.training(name)
    f = autograd.compile(lambda x, y: nn.mse(model(x), y))
    model, optimizer = task.model, nn.Adam(task.model.parameters())
    batches = list(zip(np.split(task.X, work.BATCHES), np.split(task.y, work.BATCHES), strict=True))

    def epoch() -> float:
        total = 0.0
        for X, y in batches:
            optimizer.zero_grad()
            total += f.backward(X, y)
            optimizer.step()
        return total / work.BATCHES

    return Entry([epoch(), epoch()], epoch, work.BATCHES)


def simulation(name: str) -> Entry:
    def build() -> autograd.Compiled:
        f = autograd.compile(partial(work.simulation, sin=autograd.sin))
        f.value_and_grad(*work.SIMULATION_POINT)
        return f

    gradient = partial(build().value_and_grad, *work.SIMULATION_POINT)
    return Entry([gradient()[0], *gradient()[1]], build if name == "build" else gradient)
