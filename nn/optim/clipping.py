"""Limiting the size of a gradient."""

import math
from collections.abc import Iterable, Iterator

from autograd import Value
from autograd.interop.dtypes import Floats
from autograd.storage import Vector, sum_of_squares
from nn.optim.groups import distinct_leaves


def clip_grad_norm(parameters: Iterable[Value], max_norm: float) -> float:
    """Scale the gradients down so that their Euclidean norm is at most `max_norm`. Returns the norm before."""
    parameters = list(parameters) if isinstance(parameters, Iterator) else parameters
    return clip(Vector.of_list(parameters) or Vector(distinct_leaves(parameters)), max_norm)


def clip(vector: Vector, max_norm: float) -> float:
    """The same, for parameters that have been checked."""
    if not max_norm >= 0:
        raise ValueError(f"max_norm must be at least 0, but is {max_norm}")
    return vector.edit(_scale, max_norm)


def _scale(_: Floats, gradient: Floats, max_norm: float) -> float:
    norm = math.sqrt(sum_of_squares(gradient))
    if not 1e-150 < norm < 1e150:  # the squares may have left the range of floats
        norm = math.hypot(*gradient.tolist())
    if math.isfinite(norm) and (scale := max_norm / (norm + 1e-6)) < 1:
        gradient *= scale
    return norm
