"""How an op sees a Value without importing it."""

from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from autograd.op import Op


class Operand:
    """A number that records each op that is applied to it: a Value, or a symbol of the compiler."""

    __slots__ = ()
    _data: float

    def _apply(self, op: Op, operands: tuple[object, ...]) -> Self:
        raise NotImplementedError
