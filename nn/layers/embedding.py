"""A learned vector for each token or category."""

from typing import Any

import autograd
from autograd import Value
from nn.layers.weights import Seed, generator_for
from nn.module import Module
from nn.samples import Sample, each, whole_number


class Embedding(Module):
    """A table of `count` learned vectors. Gives the vector for an index, or a list of them for a list."""

    def __init__(self, count: int, size: int, seed: Seed = None) -> None:
        shape = whole_number("count", count), whole_number("size", size)
        self.weight: list[list[Value]] = each(Value, generator_for(seed).normal(size=shape))

    def forward(self, index: Sample) -> Any:
        """The row of the table at `index`."""
        return each(lambda i: list(autograd.take(self.weight, i)), index)

    def __repr__(self) -> str:
        return f"Embedding({len(self.weight)}, {len(self.weight[0])})"
