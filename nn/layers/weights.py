"""First weights."""

import random
from typing import Any

import numpy as np

from autograd import Value
from autograd.observer import observer
from nn.samples import each

type Seed = int | np.random.Generator | None


def generator_for(seed: Seed) -> np.random.Generator:
    """With no seed, it follows from Python's `random`."""
    if seed is None:
        observer.get().left_graph("making a layer with no seed", "Make the layer once, in __init__.")
    return np.random.default_rng(random.getrandbits(64) if seed is None else seed)


def uniform_weights(generator: np.random.Generator, fan_in: int, *shape: int) -> Any:
    """Nested lists of Values within ±1 / √fan_in, as PyTorch has them."""
    return each(Value, generator.uniform(-1, 1, shape) / fan_in**0.5)
