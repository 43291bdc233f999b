"""The order of the rows, and the masks of Dropout. Both follow from the seed and the steps so far, so a run resumes."""

import random
from collections.abc import Sequence

import numpy as np

from autograd.interop.dtypes import Integers
from nn.layers import Dropout
from nn.samples import whole_number


class Batches:
    """Hands out the batches of one epoch after another."""

    def __init__(
        self, rows: int, size: int, shuffle: bool, seed: int | None, steps: int, modules: Sequence[object]
    ) -> None:
        self.rows, self.per_epoch = rows, -(-rows // size)
        self._starts, self._shuffle = np.arange(0, rows, size), shuffle and size < rows
        self._epoch = -(-steps // self.per_epoch)
        if seed is None:
            self._seed = random.getrandbits(64) if self._shuffle else 0  # the model may be drawing from `random` too
        else:
            self._seed = whole_number("seed", seed, least=0)
        self._generator = np.random.Generator(np.random.PCG64(self._seed).advance(self._epoch * rows))
        self.dropouts = [] if seed is None else [module for module in modules if isinstance(module, Dropout)]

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
        return order, np.append(np.arange(epochs)[:, None] * self.rows + self._starts, len(order))
