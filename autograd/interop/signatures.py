"""How ops see a Value without importing it, and how type checkers see the ops: any Value in, Value out."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar, overload


class Operand:
    """A number that makes a node of each op that is applied to it."""

    __slots__ = ()
    _data: float

    def _apply(self, op: Any, operands: tuple[Any, ...]) -> Any:
        raise NotImplementedError


V = TypeVar("V", bound=Operand)


class Rule(Protocol):
    """What every op has."""

    name: str
    value: Callable[..., float]
    partials: tuple[Callable[..., Any], ...]

    def compute(self, *numbers: float) -> float: ...


class Unary(Rule, Protocol):
    """An op of one input."""

    @overload
    def __call__(self, x: V, /) -> V: ...
    @overload
    def __call__(self, x: float, /) -> float: ...


class Binary(Rule, Protocol):
    """An op of two inputs."""

    @overload
    def __call__(self, a: V, b: V | float, /) -> V: ...
    @overload
    def __call__(self, a: V | float, b: V, /) -> V: ...
    @overload
    def __call__(self, a: float, b: float, /) -> float: ...


class Nary(Rule, Protocol):
    """An op of any fixed number of inputs."""

    def __call__(self, *operands: Operand | float) -> Any: ...


class Method(Protocol):
    """A method such as `tanh`."""

    def __get__(self, instance: V, owner: object = None, /) -> Callable[[], V]: ...


class Operator(Protocol):
    """A method such as `__add__`."""

    def __call__(self, value: V, other: V | float, /) -> V: ...
    def __get__(self, instance: V, owner: object = None, /) -> Callable[[V | float], V]: ...
