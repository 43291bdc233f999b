"""`fit`: the training loop, from epochs and batches to what happens when it goes wrong."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from autograd import Value, find_nonfinite
from autograd.interface import Rows
from autograd.interop.dtypes import Floats, Integers
from nn.io import columns
from nn.losses import mse
from nn.module import refuse_class
from nn.optim import Adam, DivergenceError, Optimizer
from nn.parameters import is_module, walk
from nn.parameters.mistakes import refuse_hidden
from nn.samples import whole_number
from nn.training.batches import Batches
from nn.training.data import dataset, fingerprint
from nn.training.engine import Engine
from nn.training.history import History, progress_bar
from nn.training.running import Loss, Task


def fit(
    model: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    loss: Loss = mse,
    optimizer: Optimizer | None = None,
    epochs: int = 100,
    batch_size: int | None = 32,
    shuffle: bool = True,
    seed: int | None = None,
    validation: tuple[ArrayLike, ArrayLike] | None = None,
    sample_weight: ArrayLike | None = None,
    clip_norm: float | None = None,
    metrics: Iterable[Loss] | Mapping[str, Loss] | Loss = (),
    keep_best: bool = False,
    on_epoch: Callable[[History], object] | None = None,
    progress: bool | None = None,
) -> History:
    """Train the parameters that `optimizer` holds (by default all, with Adam) on the mean loss of each batch.

    `batch_size=None` is all rows. `seed` fixes the order of the rows and the masks of Dropout. After each epoch
    `on_epoch(history)` may change weights, settings, the model or the data, and stops the run by returning True.
    """
    names = columns.remembered(model) or columns.names_in(X)

    def read() -> tuple[Rows, Rows | None]:
        return dataset(columns.aligned(X, names), y, sample_weight), held_out_rows(
            validation, names, columns.names_in(y)
        )

    rows, held_out = read()
    data = fingerprint(X, y, sample_weight, validation) if on_epoch else None
    scores = _scores(loss, metrics)
    epochs = whole_number("epochs", epochs, least=0)
    size = rows.count if batch_size is None else min(whole_number("batch_size", batch_size), rows.count)
    if clip_norm is not None and not clip_norm > 0:
        raise ValueError(f"clip_norm must be positive, but is {clip_norm}")
    if keep_best and held_out is None:
        raise ValueError("keep_best keeps the weights with the lowest validation loss, so it needs validation=(X, y)")
    optimizer = optimizer_for(model, optimizer)

    trainer, validator = (Task(model, training, list(scores.values())) for training in (True, False))
    engine, history = Engine(trainer, optimizer, rows, size, clip_norm), History()
    batches, best = Batches(rows.count, size, shuffle, seed, optimizer.steps, trainer.modules), None

    with progress_bar(epochs, progress) as show:
        try:
            while (left := epochs - len(history.loss)) > 0:
                at_once = 1 if on_epoch or held_out or batches.dropouts else engine.steps_per_run // batches.per_epoch
                _train(engine, batches, max(1, min(at_once, left)), history, list(scores))
                columns.remember(model, names)
                if held_out or on_epoch:
                    engine.store()
                if held_out:
                    validator.runner.cache.is_quiet |= trainer.runner.cache.is_quiet  # one warning serves for both
                    with np.errstate(all="ignore"):
                        _record(history, [f"val_{name}" for name in scores], validator.map(held_out).mean(axis=0)[None])
                if keep_best and history.val_loss[-1] < min(history.val_loss[:-1], default=math.inf):
                    best, history.best_epoch = optimizer.vector.data, len(history.loss)
                show(history)
                if on_epoch and isinstance(stop := on_epoch(history), (bool, np.bool_)) and stop:
                    break
                if on_epoch and data != (data := fingerprint(X, y, sample_weight, validation)):
                    engine.rows, held_out = read()
                    if engine.rows.count != rows.count:
                        raise ValueError(
                            f"on_epoch has changed the number of rows from {rows.count} to {engine.rows.count}"
                        )
        except ValueError, IndexError:
            if not (history.val_loss if held_out else history.loss):  # the first pass over the data has met a bad row
                engine.undo()
            raise
        finally:
            engine.store()
    if best is not None:
        optimizer.vector.data = best
    return history


def optimizer_for(model: Any, optimizer: Optimizer | None) -> Optimizer:
    """The given one, or Adam on all of the model's parameters."""
    refuse_class("the model", model)
    if optimizer is None:
        if not is_module(model):
            raise TypeError("a function has no parameters of its own, so give an optimizer, such as nn.Adam(weights)")
        refuse_hidden(walk(model))
        return Adam(model.parameters())
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"optimizer must be one such as nn.Adam(model.parameters()), but is {optimizer!r}")
    return optimizer


def held_out_rows(validation: Any, features: list[str] | None, targets: list[str] | None) -> Rows | None:
    """The validation data, with its columns in the order of the training data's."""
    if validation is None:
        return None
    if not isinstance(validation, (tuple, list)) or len(validation) != 2:
        raise ValueError("validation must be a pair (X, y)")
    X = columns.aligned(validation[0], features, "the validation X")
    y = columns.aligned(validation[1], targets if len(targets or ()) > 1 else None, "the validation y")
    return dataset(X, y, prefix="the validation ")


def _scores(loss: Loss, metrics: Any) -> dict[str, Loss]:
    if not isinstance(metrics, Mapping):
        listed = [metrics] if callable(metrics) or isinstance(metrics, str) else list(metrics)
        metrics = {getattr(getattr(metric, "func", metric), "__name__", "metric"): metric for metric in listed}
        if len(metrics) < len(listed):
            raise ValueError("two metrics have the same name: give a dict of them, by name")
    if "loss" in metrics:
        raise ValueError('a metric cannot be called "loss": give a dict of them, by name')
    for name, score in [("loss", loss), *(("a metric", metric) for metric in metrics.values())]:
        if not callable(score):
            raise TypeError(
                f"{name} must be a function such as nn.{'mse' if name == 'loss' else 'accuracy'}, but is {score!r}"
            )
    return {"loss": loss, **metrics}


def _train(engine: Engine, batches: Batches, epochs: int, history: History, names: list[str]) -> None:
    order, bounds = batches.next(epochs)
    totals = engine.run(order, bounds)
    whole = len(totals) - len(totals) % batches.per_epoch
    shares = totals[:whole] * (np.diff(bounds)[:whole, None] / batches.rows)
    _record(history, names, shares.reshape(-1, batches.per_epoch, len(names)).sum(axis=1))
    if len(totals) < len(bounds) - 1:
        engine.store()
        _report_divergence(engine, order[bounds[len(totals)] : bounds[len(totals) + 1]], len(history.loss) + 1)


def _record(history: History, names: list[str], table: Floats) -> None:
    for name, numbers in zip(names, table.T.tolist(), strict=True):
        (getattr(history, name) if name in ("loss", "val_loss") else history.metrics.setdefault(name, [])).extend(
            numbers
        )


def _report_divergence(engine: Engine, batch: Integers, epoch: int) -> NoReturn:
    """Go over the batch in Python, to name the op."""
    worst_first = batch[np.argsort(np.isfinite(engine.task.map(engine.rows[batch])[:, 0]), kind="stable")]
    cause, advice = (
        "the gradient or the update of the weights overflowed",
        "Try a smaller learning rate, or standardise the data.",
    )
    with engine.task.in_its_mode():
        for row in worst_first.tolist():
            loss = engine.task.runner.python.row(engine.rows, row).scalars[0]
            if found := find_nonfinite(loss if isinstance(loss, Value) else Value(loss)):
                cause = f"on row {row}, {found}"
                if found.domain:
                    advice = f"That is outside the domain of {found.op}, which needs {found.domain}."
                break
    raise DivergenceError(
        f"training diverged in epoch {epoch}: {cause}\n{advice} The weights are the last finite ones."
    )
