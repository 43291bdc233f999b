"""Random numbers that stay random under `compile`."""

import numpy as np

from autograd.observer import observer
from autograd.value import Scalar


def uniform(generator: np.random.Generator) -> Scalar:
    """The next number in [0, 1) from `generator`. Compiled code draws it afresh for each row of each call."""
    return _draw(generator, "random")


def normal(generator: np.random.Generator) -> Scalar:
    """The next standard normal number from `generator`. Compiled code draws it afresh for each row of each call."""
    return _draw(generator, "standard_normal")


def _draw(generator: np.random.Generator, method: str) -> Scalar:
    if not isinstance(generator, np.random.Generator):
        raise TypeError(f"expected a generator from np.random.default_rng(), but got {type(generator).__name__}")
    return observer.get().draw(generator, method)
