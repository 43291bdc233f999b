"""Single calls of a compiled function: its result for one row, with a derivative or without.

A solver makes thousands of them, all alike, and finding the program would take longer than running it. So the way
that the last call of each kind took is tried first.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from autograd.compiler.backends.llvm.machine import CallbackError
from autograd.compiler.data import shapes
from autograd.compiler.data.results import Result, floats
from autograd.compiler.data.rows import Rows, joined, shape_of_call
from autograd.compiler.data.shapes import Shape
from autograd.compiler.executable import Executable, Missed
from autograd.compiler.fallback import derivative
from autograd.compiler.passes import pipeline
from autograd.compiler.runner import Runner
from autograd.compiler.trace.guards import Guards
from autograd.context import Bookkeeping, ambient
from autograd.interop.dtypes import Floats
from autograd.observer import NOBODY, observer

# The shape of the result, its numbers, their derivatives, and the shape of the arguments that are varied.
type Found = tuple[Shape, Floats, Floats, Shape]
VALUE = "value"


class _Way(NamedTuple):
    key: tuple[Shape, object]  # of the arguments, and the ambient context
    guards: Guards
    executable: Executable
    run: Callable[[Any], Found]


class Calls(Bookkeeping):
    """A call's `kind` is VALUE, or the name of a derivative."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._ways: dict[str, _Way] = {}

    def repeat(self, kind: str, args: Any, kwargs: Any) -> Found | None:
        """What `run` would give; or None, if the last way does not serve."""
        pieces: list[Any] = []
        way, cache = self._ways.get(kind), self._runner.cache
        if not way or observer.get() is not NOBODY or way.key != (shape_of_call(args, kwargs, pieces), ambient.get()):
            return None
        if way.guards is not cache.guards or way.guards.opaque or not way.guards.hold():
            return None
        cache.latest = way.executable
        try:
            return way.run(pieces[0] if len(pieces) == 1 else joined(pieces))
        except Missed, CallbackError:
            return None

    def run(self, kind: str, call: Rows, count: int) -> Found:
        """A derivative is with respect to the first `count` arguments."""
        runner, shape = self._runner, call.columns[0].shapes[0]
        self._ways.pop(kind, None)
        by, variables = _variables(shape, count)
        guards = runner.cache.guards  # if this changes meanwhile, another thread may have traced something else

        def compiled(executable: Executable, call: Rows) -> Found:
            _check_outputs(kind, executable.results)
            run = partial(_one_row, kind, by, variables, executable)
            found = run(executable.layout.table(call)[0])
            needs_checking = executable.layout.most_draws or not {int, np.int64}.isdisjoint(shapes.kinds_in(shape))
            if guards and guards is runner.cache.guards and not needs_checking:
                self._ways[kind] = _Way((shape, ambient.get()), guards, executable, run)
            return found

        first = None if kind is VALUE else partial(runner.python.for_derivative, variables)
        (result,) = runner.run(call, compiled, first=first)
        if not isinstance(result, Result):
            return result
        numbers = floats(result.scalars)
        if kind is VALUE:
            return result.shape, numbers, numbers[:0], by
        _check_outputs(kind, len(numbers))
        table = derivative(result, order=2 if kind == "hessian" else 1)
        return result.shape, numbers, table if kind == "jacobian" else table.ravel(), by


@lru_cache(maxsize=1024)
def _variables(call: Any, count: int) -> tuple[Shape, int]:
    """The shape of the gradient with respect to the first `count` arguments of a call, and its size."""
    by = tuple, tuple(map(shapes.rectangular, call[1][0][1][:count]))
    return by, len(shapes.kinds_in(by))


def _one_row(kind: str, by: Shape, variables: int, executable: Executable, numbers: Any) -> Found:
    passes = None if kind is VALUE else pipeline.hessian_columns if kind == "hessian" else pipeline.jacobian
    results, table = executable.one_row(numbers, passes, variables)
    if kind == "jacobian":
        table = table.reshape(len(results), variables)
    if len(executable.shapes) == 1:
        return executable.shapes[0], results, table, by
    size = len(shapes.kinds_in(shape := executable.shapes[int(results[-1])]))
    return shape, results[:size], table[:size], by


def _check_outputs(kind: str, count: int) -> None:
    if kind not in (VALUE, "jacobian"):
        require_one_output(kind, count)


def require_one_output(name: str, count: int) -> None:
    """Raise unless `count` is 1."""
    if count != 1:
        raise ValueError(f"{name} needs a function with one output, but this one has {count}")
