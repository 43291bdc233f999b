"""Python's own `max` and `min`, with no branch. Otherwise every window of a max pool would multiply the paths.

They return one of the objects that they are given, so no proxy can change what they do. During a trace, `builtins`
holds versions that choose with `where`. To all other callers those act as the originals.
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
from autograd.arrays.entries import NUMBERS, kind_of, retyped
from autograd.compiler.trace.proxies import MAY_RAISE, proxy_observer
from autograd.compiler.trace.tracer import Tracer
from autograd.interop.dtypes import REAL
from autograd.observer import observer
from autograd.op import Op
from autograd.source import is_library
from autograd.value import Value


class _Choice(Value):
    """Whatever could tell it from the item that Python would have chosen takes the branches after all."""

    __slots__ = ("chosen", "may_be_plain")
    chosen: Callable[[], Any]
    may_be_plain: bool

    def __eq__(self, other: object) -> Any:
        return super().__eq__(other) if isinstance(other, REAL) else self.chosen() == other

    def __ne__(self, other: object) -> Any:
        return super().__ne__(other) if isinstance(other, REAL) else self.chosen() != other

    def __hash__(self) -> int:
        return hash(self.chosen())

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """For `isinstance(choice, int)`. Our own code may ask too, but gains nothing by a branch."""
        is_users = self.may_be_plain and not is_library(sys._getframe(1).f_code.co_filename)
        return self.chosen().__class__ if is_users else _Choice

    def _reflected(self, op: Op, number: float) -> Value:
        if self.may_be_plain and op in MAY_RAISE and proxy_observer().catches_errors:  # as in 1 / max(x, 0)
            return MAY_RAISE[op](number, self.chosen())  # type: ignore[no-any-return]
        return super()._reflected(op, number)


class _Extreme:
    def __init__(self, original: Callable[..., Any], beats: Callable[[Any, Any], Any]) -> None:
        self.original = original
        self.__name__ = original.__name__
        self._beats = beats

    def __call__(self, *args: Any, **options: Any) -> Any:
        tracer = observer.get()
        is_wanted = isinstance(tracer, Tracer) and tracer.chooses_with_ops and args and not options
        if not is_wanted or is_library(sys._getframe(1).f_code.co_filename):
            return self.original(*args, **options)
        assert isinstance(tracer, Tracer)
        items = tuple(args[0]) if len(args) == 1 else args
        if not (kind := _kind_of_winner(items, tests_types=tracer.run.type_test is not None)):
            return self.original(items)

        tracer.has_chosen = True
        best = items[0]
        for x in items[1:]:  # as in Python, a tie or a NaN changes nothing
            best = rules.where(self._beats(x, best), x, best)
        if kind is not Value:
            return retyped(best, kind)
        choice = _Choice(best._out, None, best._op, best._inputs, best._numbers)
        choice.chosen = partial(self.original, items)
        choice.may_be_plain = any(kind_of(x) is not Value for x in items)
        return choice


def _kind_of_winner(items: tuple[Any, ...], tests_types: bool) -> type | None:
    """The type to give the result, whichever item wins; or None, if the code might tell that it is the wrong one."""
    if len(items) < 2 or not all(map(_is_ordinary, items)) or not any(isinstance(x, Value) for x in items):
        return None
    kinds: set[type] = set(map(kind_of, items))
    if len(kinds) == 1:
        return kinds.pop()
    return Value if kinds - {int, float} == {Value} and not tests_types else None  # as in max(0, x)


def _is_ordinary(x: object) -> bool:
    """A subclass of the user's, or the result of a comparison, can do more than a Value."""
    if not isinstance(x, Value):
        return type(x) in NUMBERS
    return type(x).__module__.startswith("autograd.") and x._op not in rules.COMPARISONS


_EXTREMES = _Extreme(max, operator.gt), _Extreme(min, operator.lt)
_traces: list[None] = []  # an item for each that is under way, in any thread
_changing = threading.Lock()


@contextmanager
def choosing_with_ops() -> Iterator[None]:
    """For the length of one trace."""
    with _changing:
        _traces.append(None)
        vars(builtins).update({each.__name__: each for each in _EXTREMES})
    try:
        yield
    finally:
        with _changing:
            _traces.pop()
            if not _traces:
                vars(builtins).update({each.__name__: each.original for each in _EXTREMES})
