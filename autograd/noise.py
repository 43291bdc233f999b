"""Random numbers that stay random under `compile`."""

import numpy as np

from autograd import hooks
from autograd.value import Scalar


def uniform(generator: np.random.Generator) -> Scalar:
    """The next number in [0, 1) from `generator`. Compiled code draws it afresh for each row of each call."""
    tracing = hooks.tracer()
    return tracing.draw(generator) if tracing else generator.random()
