"""How type checkers see the ops: floats in, float out; any Value in, Value out."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol, overload

if TYPE_CHECKING:
    from autograd.op import Op
    from autograd.value import Scalar, Value


class Unary(Protocol):
    """An op of one input, which also serves as a method."""

    op: Op

    @overload
    def __call__(self, x: Value, /) -> Value: ...
    @overload
    def __call__(self, x: float, /) -> float: ...
    def __get__(self, instance: Value, owner: object = None, /) -> Callable[[], Value]: ...


class Operator(Protocol):
    """A method such as `__add__`."""

    def __call__(self, value: Value, other: Scalar, /) -> Value: ...
    def __get__(self, instance: Value, owner: object = None, /) -> Callable[[Scalar], Value]: ...


class Binary(Protocol):
    """An op of two inputs."""

    op: Op

    @overload
    def __call__(self, a: Value, b: Scalar, /) -> Value: ...
    @overload
    def __call__(self, a: Scalar, b: Value, /) -> Value: ...
    @overload
    def __call__(self, a: float, b: float, /) -> float: ...


class Nary(Protocol):
    """An op of any fixed number of inputs."""

    op: Op

    def __call__(self, *operands: Scalar) -> Any: ...
