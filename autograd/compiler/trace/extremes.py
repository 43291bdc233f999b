"""Python's own `max` and `min`, with no branch. Otherwise every window of a max pool would multiply the paths.

They return one of the objects that they are given, so no proxy can change what they do. While a function that uses
them is traced, `builtins` holds versions that choose with `where`. To all other callers those act as the originals.
"""

import builtins
import operator
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from autograd import rules
from autograd.compiler.data import shapes
from autograd.compiler.trace.proxies import retyped
from autograd.compiler.trace.tracer import Tracer, current_tracer
from autograd.compiler.trace.watch import Watch
from autograd.interop.dtypes import REAL
from autograd.source import is_library
from autograd.value import Value

# With these, code can tell a choice from the very Value that it chose; and with the last, from a plain number.
_TELLING_CALLS, _TELLING_ATTRIBUTES = {"grad", "jvp", "jacobian", "hessian"}, {"label", "op", "inputs", "source"}
_TYPE_TESTS = {"isinstance", "hasattr", "getattr", "match"}

_watches, _changing = dict[Tracer, Watch](), threading.Lock()


class _Choice(Value):
    """Values are equal only to themselves, so `==` and `hash` take the branches after all."""

    __slots__ = ("chosen",)
    chosen: Callable[[], Any]

    def __eq__(self, other: object) -> Any:
        return super().__eq__(other) if isinstance(other, REAL) else self.chosen() == other

    def __ne__(self, other: object) -> Any:
        return super().__ne__(other) if isinstance(other, REAL) else self.chosen() != other

    def __hash__(self) -> int:
        return hash(self.chosen())


class _Extreme:
    def __init__(self, original: Callable[..., Any], beats: Callable[[Any, Any], Any]) -> None:
        self.original, self._beats, self.__name__ = original, beats, original.__name__

    def __call__(self, *args: Any, **options: Any) -> Any:
        watch = _watches.get(current_tracer())  # type: ignore[arg-type]
        if not watch or options or not args or is_library(sys._getframe(1).f_code.co_filename):
            return self.original(*args, **options)
        items = tuple(args[0]) if len(args) == 1 else args
        if not (kind := _kind_of_winner(items, watch)):
            return self.original(items)

        best = items[0]
        for x in items[1:]:  # as in Python, a tie or a NaN changes nothing
            best = rules.where(self._beats(x, best), x, best)
        if kind is not Value:
            return retyped(best, kind)
        choice: Any = _Choice(best._out, None, best._op, best._inputs, best._numbers)
        choice.chosen = partial(self.original, items)
        return choice


def _kind_of_winner(items: tuple[Any, ...], watch: Watch) -> Any:
    """The type to give the result, whichever item wins; or None, if the code might tell that it is the wrong one."""
    if len(items) < 2 or not all(map(_is_ordinary, items)) or not any(isinstance(x, Value) for x in items):
        return None
    kinds = set(map(shapes.kind_of, items))
    if len(kinds) == 1:
        return kinds.pop()
    can_tell = watch.catches_errors or watch.calls & _TYPE_TESTS
    return Value if kinds - {int, float} == {Value} and not can_tell else None  # as in max(0, x)


def _is_ordinary(x: Any) -> bool:
    """A subclass of the user's, or the result of a comparison, can do more than a Value."""
    if not isinstance(x, Value):
        return type(x) in shapes.NUMBERS
    return type(x).__module__.startswith("autograd.") and x._op not in rules.COMPARISONS


_EXTREMES = _Extreme(max, operator.gt), _Extreme(min, operator.lt)


@contextmanager
def choosing_with_ops(watch: Watch, tracer: Tracer) -> Iterator[None]:
    """For the length of one trace, if its code has a use for that and cannot tell."""
    can_tell = watch.calls & {"is", *_TELLING_CALLS} or watch.words.keys() & _TELLING_ATTRIBUTES
    if can_tell or not watch.calls & {"max", "min"}:
        yield
        return
    with _changing:
        _watches[tracer] = watch
        vars(builtins).update({each.__name__: each for each in _EXTREMES})
    try:
        yield
    finally:
        with _changing:
            del _watches[tracer]
            vars(builtins).update({each.__name__: each if _watches else each.original for each in _EXTREMES})
