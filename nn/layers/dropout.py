"""Silencing units at random, so that a network cannot lean on any one."""

from typing import Any

import autograd
from autograd import Scalar
from nn.layers.weights import generator_for
from nn.module import Module
from nn.samples import Sample, each


class Dropout(Module):
    """In training mode, zeroes each number with probability `p` and scales up the rest."""

    def __init__(self, p: float = 0.5, seed: int | None = None) -> None:
        if not 0 <= p <= 1:
            raise ValueError(f"the probability of dropout must be from 0 to 1, but is {p}")
        self.p, self.seed = p, seed
        self.generator = generator_for(seed)

    def forward(self, x: Sample) -> Any:
        """`x`, with a fresh mask."""
        return each(self._drop, x) if self.training and self.p else x

    def _drop(self, x: Scalar) -> Scalar:
        kept = autograd.uniform(self.generator) >= self.p
        return autograd.where(kept, x / (1 - self.p or 1), 0.0)  # type: ignore[no-any-return]

    def __repr__(self) -> str:
        return f"Dropout({self.p})"
