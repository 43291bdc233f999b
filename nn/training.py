"""`fit`: the training loop, from epochs and batches to what happens when it goes wrong."""

import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from autograd import find_nonfinite
from autograd.arrays import Floats, Integers
from nn import tree
from nn.data import dataset, whole_number
from nn.engines import Engines, KernelEngine, LoopEngine
from nn.layers import Dropout
from nn.losses import check_targets, mse
from nn.optim import Adam, DivergenceError, Optimizer
from nn.running import Loss, Runner


@dataclass
class History:
    """For each epoch, the mean loss of the training rows as each was met, and of the validation rows after."""

    loss: list[float] = field(default_factory=list)
    val_loss: list[float] = field(default_factory=list)

    def __repr__(self) -> str:
        latest = "".join(f", {name}={losses[-1]:.4g}" for name, losses in vars(self).items() if losses)
        return f"History({len(self.loss)} epochs{latest})"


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
    on_epoch: Callable[[History], object] | None = None,
    progress: bool | None = None,
) -> History:
    """Train the parameters that `optimizer` holds (by default all, with Adam) on the mean loss of each batch.

    `batch_size=None` is all rows. `seed` fixes the order of the rows and the masks of Dropout. After each epoch
    `on_epoch(history)` may change weights, settings or the model, and stops the run by returning True.
    """
    data = dataset(X, y)
    held_out = None if validation is None else dataset(*_pair(validation), prefix="the validation ")
    if not callable(loss):
        raise TypeError(f"loss must be a function such as nn.mse, but is {loss!r}")
    for _, targets in filter(None, [data, held_out]):
        check_targets(loss, targets)
    epochs = whole_number("epochs", epochs, least=0)
    size = len(data[0]) if batch_size is None else min(whole_number("batch_size", batch_size), len(data[0]))
    optimizer = Adam(model.parameters()) if optimizer is None else optimizer
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"optimizer must be one such as nn.Adam(model.parameters()), but is {optimizer!r}")

    runner, history = Runner(model, loss, training=True), History()
    engines = Engines(runner, optimizer, *data, size)
    engine = engines.current()
    validator = Runner(model, loss, training=False, quiet=runner.is_eager)
    if held_out:
        validator.map(*held_out)  # meets any fault in these rows before a weight has changed
    batches = _Batches(model, len(data[0]), size, shuffle, seed, optimizer.steps)

    with _progress_bar(epochs, progress) as show:
        try:
            while (left := epochs - len(history.loss)) > 0:
                at_once = 1 if on_epoch or held_out or batches.dropouts else engine.steps_per_run // batches.per_epoch
                if (bad_batch := _train(engine, batches, max(1, min(at_once, left)), history)) is not None:
                    engine.store()
                    _report_divergence(runner, data, bad_batch, len(history.loss) + 1)
                if held_out or on_epoch:
                    engine.store()
                if held_out:
                    history.val_loss.append(float(validator.map(*held_out).mean()))
                show(history)
                if on_epoch:
                    stop = on_epoch(history)
                    if isinstance(stop, (bool, np.bool_)) and stop:
                        break
                    engine = engines.current()
        except (ValueError, IndexError):
            if not history.loss:  # the first pass over the data has met a bad row
                engine.undo()
            raise
        finally:
            engine.store()
    return history


class _Batches:
    """The order of the rows. It follows from the seed and the steps so far, so a resumed run continues it."""

    def __init__(self, model: object, rows: int, size: int, shuffle: bool, seed: int | None, steps: int) -> None:
        self.rows, self.per_epoch = rows, -(-rows // size)
        self.starts = np.arange(0, rows, size)
        self._shuffle = shuffle and size < rows
        self._epoch = -(-steps // self.per_epoch)
        self._seed = random.getrandbits(64) if seed is None else whole_number("seed", seed, least=0)
        self._generator = np.random.Generator(np.random.PCG64(self._seed).advance(self._epoch * rows))
        self.dropouts = [] if seed is None else [m for m in tree.modules(model) if isinstance(m, Dropout)]

    def next(self, epochs: int) -> tuple[Integers, Integers]:
        """The row numbers of the next epochs end to end, and the bounds of the batches among them."""
        for place, dropout in enumerate(self.dropouts):
            key = [self._seed, self._epoch, place + 1, dropout.seed or 0]
            dropout.generator.bit_generator.state = np.random.PCG64(key).state
        self._epoch += epochs
        if self._shuffle:
            order = self._generator.random((epochs, self.rows)).argsort(axis=1).ravel()
        else:
            order = np.tile(np.arange(self.rows), epochs)
        return order, np.append(np.arange(epochs)[:, None] * self.rows + self.starts, len(order))


def _train(engine: LoopEngine | KernelEngine, batches: _Batches, epochs: int, history: History) -> Integers | None:
    """Run some epochs into `history`. Returns the rows of the batch that diverged, if one did."""
    order, bounds = batches.next(epochs)
    losses, done, bad_batch = np.empty(len(bounds) - 1), 0, None
    while done < len(losses) and bad_batch is None:
        part = bounds[done : done + engine.steps_per_run + 1]
        sound = engine.run(order[part[0] : part[-1]], part - part[0])
        losses[done : done + len(sound)] = sound
        done += len(sound)
        if len(sound) < len(part) - 1:
            bad_batch = order[bounds[done] : bounds[done + 1]]
    whole = done - done % batches.per_epoch
    shares = losses[:whole] * (np.diff(bounds)[:whole] / batches.rows)
    history.loss += shares.reshape(-1, batches.per_epoch).sum(axis=1).tolist()
    return bad_batch


def _report_divergence(runner: Runner, data: tuple[Floats, Floats], batch: Integers, epoch: int) -> NoReturn:
    """Go over the batch eagerly, to name the op."""
    worst_first = batch[np.argsort(np.isfinite(runner.map(data[0][batch], data[1][batch])), kind="stable")]
    cause = "the gradient or the update of the weights overflowed"
    for row in worst_first:
        if found := find_nonfinite(runner.on_row(data, row)):
            cause = f"on row {row}, {found}"
            break
    raise DivergenceError(
        f"training diverged in epoch {epoch}: {cause}. The weights are the last finite ones. "
        "Try a smaller learning rate, or standardise the data."
    )


@contextmanager
def _progress_bar(epochs: int, wanted: bool | None) -> Iterator[Callable[[History], None]]:
    if not (sys.stderr.isatty() or "ipykernel" in sys.modules if wanted is None else wanted):
        yield lambda history: None
        return
    from tqdm import tqdm

    def show(history: History) -> None:
        bar.set_postfix({name: losses[-1] for name, losses in vars(history).items() if losses}, refresh=False)
        bar.update(len(history.loss) - bar.n)

    with tqdm(total=epochs, unit="epoch") as bar:
        yield show


def _pair(validation: Any) -> tuple[ArrayLike, ArrayLike]:
    if not isinstance(validation, (tuple, list)) or len(validation) != 2:
        raise ValueError("validation must be a pair (X, y)")
    return validation[0], validation[1]
