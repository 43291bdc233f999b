"""Tracing one row: running the function under a Tracer, and making sure that it has no secrets."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from traceback import walk_stack
from types import FrameType
from typing import Any

import numpy as np

from autograd.compiler.data import shapes
from autograd.compiler.data.rows import Rows, plain
from autograd.compiler.data.shapes import Shape
from autograd.compiler.errors import Unsupported
from autograd.compiler.ir.graph import Graph
from autograd.compiler.trace.extremes import choosing_with_ops
from autograd.compiler.trace.mentions import Mention
from autograd.compiler.trace.ndarrays import Array, array_of
from autograd.compiler.trace.proxies import proxy
from autograd.compiler.trace.tracer import KEEPS_STATE, STAY_WITH_VALUES, Tracer
from autograd.compiler.trace.watch import Watch
from autograd.interop.dtypes import Floats
from autograd.source import describe, is_library, locate
from autograd.value import Value, serials

_ALWAYS_CONFIRMED = 2000  # nodes: a smaller path is also run on plain numbers, at no cost worth counting
_RANDOM = "Pass it as an argument. For random numbers, use autograd.uniform, autograd.normal or nn.Dropout."


@dataclass
class Path:
    """One run. It stands for every row on which its guards come out the same."""

    guards: list[tuple[int, bool]]
    places: dict[int, Any]
    outputs: list[int]
    shape: Shape  # of the result
    numbers: Floats  # the outputs for the row that was traced
    draws: tuple[tuple[np.random.Generator, str], ...]
    nodes: list[int]  # in the order that the run made them
    cost: int  # roughly, the microseconds that Python takes


class Failed(Exception):
    """The function raised on proxies. Running the row in Python will show whether the fault is in the row."""

    def __init__(self, refusal: Unsupported) -> None:
        self.refusal, self.row = refusal, 0


def with_proxies(shape: Shape, numbers: Floats, each: Callable[[Value], Any] = lambda x: x) -> Any:
    """An argument whose numbers are proxies, passed through `each` in order."""

    def leaf(kind: type, number: float) -> Any:
        return each(proxy(kind, number))

    return shapes.put_together(
        shape, iter(numbers.tolist()), leaf, lambda kind, xs: array_of([leaf(kind, x) for x in xs])
    )


def floats(scalars: Sequence[Any]) -> Floats:
    """The numbers of some Values and plain numbers."""
    return np.array([x._data if isinstance(x, Value) else x for x in scalars], np.float64)


class Surroundings:
    """What a function depends on. All the paths that are traced with one of these hold for as long as it does."""

    def __init__(self, fn: Callable[..., Any]) -> None:
        self.fn, self.watch, self._since, self._is_fresh = fn, Watch(fn), next(serials), True

    def trace(self, graph: Graph, rows: Rows, row: int, noise: Sequence[float] = ()) -> Path:
        """Add the path of one row to `graph`; or undo what the function did, and raise Unsupported or Failed."""
        watches, states = [self.watch], [generator.bit_generator.state for generator, _ in self.watch.generators]
        try:
            path = self._run(self.watch, graph, rows, row, noise)
            for (generator, mention), state in zip(self.watch.generators, states, strict=True):
                if repr(generator.bit_generator.state) != repr(state):
                    raise Unsupported("a random draw would be frozen", _place(mention), _RANDOM)
            if not self.watch.snapshot.is_current():
                path = self._settled(watches, path, graph, rows, row, noise)
            elif not path.draws and len(path.nodes) < _ALWAYS_CONFIRMED:
                self._confirm(path, rows, row)
        except BaseException:
            for watch in reversed(watches):
                watch.snapshot.restore()
            for (generator, _), state in zip(watches[0].generators, states, strict=True):
                generator.bit_generator.state = state
            raise
        self.watch, self._is_fresh = watches[-1], False
        return path

    def _settled(self, watches: list[Watch], first: Path, *where: Any) -> Path:
        """The function wrote to something that it reads. That is harmless if a second run changes nothing more."""
        blamed = next(self.watch.snapshot.changes(), None)
        state = Unsupported("the function keeps state: it changes what a later call reads", _place(blamed), KEEPS_STATE)
        if not self._is_fresh and any(True for _ in self.watch.snapshot.changes(self._since)):
            raise state
        watches.append(Watch(self.fn))
        second = self._run(watches[-1], *where)
        if any(True for _ in watches[-1].snapshot.changes(self._since)):
            raise state
        if not np.array_equal(first.numbers, second.numbers, equal_nan=True) or len(first.guards) != len(second.guards):
            raise state
        watches.append(Watch(self.fn))
        return second

    def _confirm(self, path: Path, rows: Rows, row: int) -> None:
        """As a last defence against native code that is not deceived, see that plain numbers give the same."""
        args, kwargs = rows.arguments(row, plain)
        scalars: list[Any] = []
        with suppress(Exception), np.errstate(all="ignore"):  # it need not run on plain numbers at all
            shape = shapes.result_shape(self.fn(*args, **kwargs), scalars)
            if shape != path.shape or not np.allclose(floats(scalars), path.numbers, 1e-4, 1e-9, equal_nan=True):
                code = getattr(self.fn, "__code__", None)
                place = _place(code and Mention(code, code.co_firstlineno, "", ""))
                raise Unsupported(
                    "the function tells plain numbers from Values", place, "Write it with ops and plain Python."
                )

    def _run(self, watch: Watch, graph: Graph, rows: Rows, row: int, noise: Sequence[float]) -> Path:
        if watch.unwatchable:
            problem = f"the function depends on {watch.unwatchable}, which may change unseen"
            raise Unsupported(problem, _place(watch.first_library_use), _RANDOM)
        tracer = Tracer(graph, self._since, noise)
        tracer.catches_errors, tracer.callers[locate()[0]] = watch.catches_errors, 0

        def traced(column: int, shape: Shape, numbers: Floats) -> Any:
            places = count()
            return with_proxies(shape, numbers, lambda x: tracer.as_input(x, (column, next(places))))

        scalars: list[Any] = []
        try:
            with (
                tracer.observing(),
                _forbidding(watch, tracer),
                choosing_with_ops(watch, tracer),
                np.errstate(all="ignore"),
            ):
                args, kwargs = rows.arguments(row, traced)
                shape = shapes.result_shape(self.fn(*args, **kwargs), scalars)
                outputs = [tracer.node(x) for x in scalars]
        except (Exception, Unsupported) as error:
            if not tracer.refusal:
                raise Failed(Unsupported(f"tracing met {error!r:.200}", _raised_at(error), STAY_WITH_VALUES)) from None
        if tracer.refusal:  # even if the function caught it, or NumPy turned it into another error
            raise Failed(tracer.refusal) if tracer.may_be_raising else tracer.refusal
        nodes, guards = list(tracer.nodes.values()), list(tracer.guards.items())
        cost = 5 + len(tracer.values) + tracer.operands // 12
        return Path(guards, tracer.places, outputs, shape, floats(scalars), tuple(tracer.draws), nodes, cost)


@contextmanager
def _forbidding(watch: Watch, tracer: Tracer) -> Iterator[None]:
    """Stop before any forbidden line, so that what it would have read or changed is still as it was."""
    lines, is_needed = watch.forbidden, watch.forbidden or watch.uses_pandas
    codes, debugger = {code for code, _ in lines}, sys.gettrace()

    def at_line(frame: FrameType, event: str, argument: object) -> Any:
        thing = lines.get((id(frame.f_code), frame.f_lineno)) if event == "line" else None
        # A custom op's value function is called afresh for each row, so it may use anything.
        if thing and all(outer.f_code is not Value._apply.__code__ for outer, _ in walk_stack(frame)):
            tracer.refuse(f"the function depends on {thing}, which a trace cannot follow", _RANDOM)
        is_pandas = event == "call" and str(frame.f_globals.get("__name__")).startswith("pandas")
        if is_pandas and any(map(_is_traced, frame.f_locals.values())):
            tracer.refuse("pandas does not take a traced number for a number", "Look it up in a dict or an array.")
        return sys.gettrace() if id(frame.f_code) in codes else None  # to name itself would keep the trace in a cycle

    try:
        if is_needed:
            sys.settrace(at_line)
        yield
    finally:
        if is_needed:
            sys.settrace(debugger)


def _is_traced(thing: Any) -> bool:
    return isinstance(thing, (Value, Array)) or (type(thing) in (list, tuple) and any(map(_is_traced, thing)))


def _place(mention: Mention | None) -> str:
    return describe(mention.code.co_filename, max(mention.line, mention.code.co_firstlineno)) if mention else ""


def _raised_at(error: BaseException) -> str:
    place, traceback = "", error.__traceback__
    while traceback:
        if not is_library(file := traceback.tb_frame.f_code.co_filename):
            place = describe(file, traceback.tb_lineno)
        traceback = traceback.tb_next
    return place
