"""Random numbers that stay random under `compile`, which draws them afresh for each row of each call."""

from typing import overload

import numpy as np

from autograd.arrays import Array
from autograd.arrays.entries import flat, is_proxy, retyped
from autograd.observer import NOBODY, observer
from autograd.value import Scalar

type Size = int | tuple[int, ...]


@overload
def uniform(generator: np.random.Generator) -> Scalar: ...
@overload
def uniform(generator: np.random.Generator, size: Size) -> np.ndarray: ...
def uniform(generator: np.random.Generator, size: Size | None = None) -> Scalar | np.ndarray:
    """The next number in [0, 1) from `generator`. With `size`, an array of them."""
    return _draw(generator, "random", size)


@overload
def normal(generator: np.random.Generator) -> Scalar: ...
@overload
def normal(generator: np.random.Generator, size: Size) -> np.ndarray: ...
def normal(generator: np.random.Generator, size: Size | None = None) -> Scalar | np.ndarray:
    """The next standard normal number from `generator`. With `size`, an array of them."""
    return _draw(generator, "standard_normal", size)


def _draw(generator: np.random.Generator, method: str, size: Size | None) -> Scalar | np.ndarray:
    if not isinstance(generator, np.random.Generator):
        raise TypeError(f"expected a generator from np.random.default_rng(), but got {type(generator).__name__}")
    if size is None:
        return observer.get().draw(generator, method)
    numbers = np.empty(size)
    if observer.get() is NOBODY:
        getattr(generator, method)(out=numbers)
        return numbers
    draws = flat(retyped(observer.get().draw(generator, method), np.float64) for _ in numbers.flat).reshape(size)
    return draws.view(Array) if any(map(is_proxy, draws.flat)) else draws.astype(np.float64)
