"""Terms: the formulas within the IR's statements. They are operands like Values, so the rules run on them."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from typing import Any

from autograd import rules
from autograd.interop import ufuncs
from autograd.interop.dtypes import Integers
from autograd.interop.operand import Operand
from autograd.op import OPS, Op, Reduction, real


def _operators(op: Any) -> tuple[Any, Any]:
    return (lambda a, b: op(a, b)), (lambda a, b: op(b, a))


class Symbol(Operand):
    """A number that is not known yet."""

    __slots__ = ()

    def _apply(self, op: Op, operands: tuple[Any, ...]) -> Any:
        if isinstance(op, Reduction):
            return written_out(op, operands)
        return Apply(op, tuple([x if isinstance(x, Symbol) else real(x) for x in operands]))  # type: ignore[misc]

    __add__, __radd__ = _operators(rules.add)
    __sub__, __rsub__ = _operators(rules.sub)
    __mul__, __rmul__ = _operators(rules.mul)
    __truediv__, __rtruediv__ = _operators(rules.div)
    __floordiv__, __rfloordiv__ = _operators(rules.floordiv)
    __mod__, __rmod__ = _operators(rules.mod)
    __pow__, __rpow__ = _operators(rules.power)
    __and__, __rand__ = _operators(rules.both)
    __or__, __ror__ = _operators(rules.either)
    __lt__, __gt__ = _operators(rules.less)
    __le__, __ge__ = _operators(rules.less_equal)
    __eq__, __ne__ = _operators(rules.equal)[0], _operators(rules.not_equal)[0]

    def __neg__(self) -> Any:
        return rules.neg(self)

    def __abs__(self) -> Any:
        return rules.absolute(self)

    def __invert__(self) -> Any:
        return rules.negation(self)

    def __bool__(self: Any) -> bool:
        if not isinstance(self, (Load, Apply)) or any(load.number is None for load in loads([self])):
            raise TypeError("a formula cannot branch: use autograd.where")
        return bool(fold([self], lambda load: load.number, rebuilt)[0])

    def __getattr__(self, name: str) -> Any:
        if name not in OPS:
            raise AttributeError(name)
        return partial(OPS[name], self)

    def __array_ufunc__(self, *call: Any, **options: Any) -> Any:
        return ufuncs.dispatch(OPS, *call, **options)


def written_out(op: Op, xs: Sequence[Any]) -> Any:
    """A reduction as ops of one or two inputs."""
    half = len(xs) // 2
    if op.name in ("max", "min"):
        return reduce(rules.maximum if op.name == "max" else rules.minimum, xs)
    if op.name == "shift":
        return rules.stop_gradient(rules.where(abs(top := reduce(rules.maximum, xs)) < math.inf, top, 0.0))
    if op.name == "take":
        return reduce(lambda rest, i: rules.where(rules.equal(xs[-1], i), xs[i], rest), range(len(xs) - 1), math.nan)
    return reduce(rules.add, map(rules.mul, xs[:half], xs[half:]) if op.name == "dot" else xs)


class Load(Symbol):
    """For each element of a Map, the number in the slot `index[element]`. Python may branch on a known `number`."""

    __slots__ = ("index", "number")

    def __init__(self, index: Integers, number: float | None = None) -> None:
        self.index, self.number = index, number


class Apply(Symbol):
    """An op on other terms."""

    __slots__ = ("args", "op")

    def __init__(self, op: Op, args: tuple[Term, ...]) -> None:
        self.op, self.args = op, args


type Term = Load | Apply | float


def walk(terms: Iterable[Term]) -> list[Load | Apply]:
    """The symbols within `terms`, each once and after its arguments."""
    done: dict[int, Load | Apply] = {}
    stack = [term for term in terms if isinstance(term, Symbol)][::-1]
    while stack:
        term = stack[-1]
        missing = [x for x in term.args if isinstance(x, Symbol) and id(x) not in done] if type(term) is Apply else []
        if missing:
            stack += missing[::-1]
        else:
            done[id(term)] = stack.pop()
    return list(done.values())


def loads(terms: Iterable[Term]) -> list[Load]:
    """The loads within `terms`."""
    return [term for term in walk(terms) if isinstance(term, Load)]


def fold(
    terms: list[Term], load: Callable[[Load], Any], apply: Callable[..., Any], done: dict[int, Any] | None = None
) -> list[Any]:
    """Work out `terms` from the bottom up, with `apply(op, *arguments)` for each op. `done` keeps the results."""
    done = {} if done is None else done
    for term in walk(terms):
        if id(term) not in done:
            if isinstance(term, Load):
                done[id(term)] = load(term)
            else:
                done[id(term)] = apply(term.op, *(done[id(x)] if isinstance(x, Symbol) else x for x in term.args))
    return [done[id(term)] if isinstance(term, Symbol) else term for term in terms]


def rebuilt(op: Op, *args: Any) -> Any:
    """The `apply` of a `fold` that changes only the loads."""
    return op(*args)
