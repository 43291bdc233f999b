"""Running a function in Python: when it cannot be compiled, and when compiling would not pay."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from autograd import derivatives, reductions
from autograd.compiler.data import shapes
from autograd.compiler.data.rows import Rows, plain
from autograd.compiler.data.shapes import Shape
from autograd.compiler.errors import TraceError
from autograd.compiler.trace.paths import floats, with_proxies
from autograd.compiler.trace.tracer import STAY_WITH_VALUES, ProxyObserver
from autograd.compiler.trace.watch import Watch
from autograd.interop.dtypes import Floats
from autograd.source import here
from autograd.value import Value, as_value, serials

_NODES_AT_ONCE = 200_000


class Eager:
    """Gives the function plain numbers; or, if it turns out to need Values, as for `x.tanh()`, proxies."""

    def __init__(self, fn: Callable[..., Any]) -> None:
        self._fn = fn
        self._needs_values: bool | None = None

    @cached_property
    def _catches_errors(self) -> bool:
        return Watch(self._fn).catches_errors

    def row(self, rows: Rows, row: int) -> tuple[Shape, list[Any]]:
        """The shape of the result for one row, and its numbers or Values."""
        with _naming_the_row(rows, row), np.errstate(all="ignore"):
            if self._needs_values:
                return self._call(rows, row, lambda column, shape, numbers: with_proxies(shape, numbers))
            with self._undoing() as undo:
                try:
                    result = self._call(rows, row, plain)
                    self._needs_values = False
                    return result
                except (AttributeError, TypeError, ArithmeticError) as error:
                    undo()
                    failure = error
            try:
                result = self._call(rows, row, lambda column, shape, numbers: with_proxies(shape, numbers))
            except (AttributeError, TypeError) as error:
                raise (error if isinstance(failure, AttributeError) else failure) from None
            self._needs_values = not isinstance(failure, ArithmeticError)  # on Values, 1 / 0 is infinity
            return result

    @contextmanager
    def _undoing(self) -> Iterator[Callable[[], None]]:
        """The first attempt may get half way. Once one has worked, a snapshot for each row would cost too much."""
        if self._needs_values is not None:
            yield lambda: None
            return
        watch = Watch(self._fn)
        states = [(generator, generator.bit_generator.state) for generator, _ in watch.generators]

        def undo() -> None:
            watch.snapshot.restore()
            for generator, state in states:
                generator.bit_generator.state = state

        yield undo

    def _call(self, rows: Rows, row: int, build: Callable[..., Any]) -> tuple[Shape, list[Any]]:
        args, kwargs = rows.arguments(row, build)
        scalars: list[Any] = []
        return shapes.result_shape(self._fn(*args, **kwargs), scalars), scalars

    def evaluate(self, rows: Rows) -> list[tuple[Shape, Floats]]:
        """The result of each row."""
        return [(shape, floats(scalars)) for shape, scalars in (self.row(rows, row) for row in range(rows.count))]

    def backward(self, rows: Rows, check: Callable[[int], None]) -> Floats:
        """The mean of each result. The gradient of the first is added to the leaves, a bounded graph at a time."""
        results, pending, since = [], list[Any](), next(serials)
        for row in range(rows.count):
            _, scalars = self.row(rows, row)
            check(len(scalars))
            results.append(floats(scalars))
            pending.append(scalars[0])
            if row == rows.count - 1 or next(serials) - since > _NODES_AT_ONCE:
                as_value(reductions.sum(pending) / rows.count).backward()
                pending, since = [], next(serials)
        with np.errstate(all="ignore"):
            return np.mean(results, axis=0)

    def derivative(self, call: Rows, variables: int, order: int) -> tuple[Shape, Floats, Floats]:
        """The result of one call, and its Jacobian or Hessian with respect to the first numbers of the arguments."""
        leaves: list[Value] = []

        def collect(x: Value) -> Any:
            leaves.append(x)
            return x

        def build(column: int, shape: Shape, numbers: Floats) -> Any:
            args, kwargs = with_proxies(shape, numbers, collect)
            if variables < len(leaves):  # the others stay plain, unless they must be Values
                others, keywords = plain(column, shape, numbers)
                return (args, kwargs) if self._needs_values else ((*args[:1], *others[1:]), keywords)
            return args, kwargs

        with _Cuts(leaves, variables, self._catches_errors).observing(), np.errstate(all="ignore"):
            try:
                shape, scalars = self._call(call, 0, build)
            except AttributeError:
                if self._needs_values:
                    raise
                self._needs_values = True
                return self.derivative(call, variables, order)
        xs = leaves[:variables]
        table = derivatives.hessian(scalars[0], xs) if order == 2 else _jacobian(scalars, xs)
        return shape, floats(scalars), np.array([floats(row) for row in table]).reshape(len(table), variables)


def _jacobian(ys: Sequence[Any], xs: list[Value]) -> Sequence[Sequence[Any]]:
    """From the steps, on floats, which is several times quicker than building the derivatives' graphs."""
    roots = list(map(as_value, ys))
    if len(roots) <= len(xs):
        totals = [{y._serial: 1.0} | {step.input._serial: step.total for step in derivatives.steps(y)} for y in roots]
        return [[each.get(x._serial, 0.0) for x in xs] for each in totals]
    top = reductions.sum(roots)
    totals = [
        {x._serial: 1.0} | {step.node._serial: step.total for step in derivatives.forward_steps(top, x)} for x in xs
    ]
    return [[each.get(y._serial, 0.0) for each in totals] for y in roots]


class _Cuts(ProxyObserver):
    """Refuses to let a number that depends on the variables leave the graph, since its gradient would be lost."""

    def __init__(self, leaves: list[Value], variables: int, catches_errors: bool) -> None:
        self._leaves, self._variables, self.catches_errors = leaves, variables, catches_errors

    def made(self, value: Value, number: object) -> None:
        if isinstance(number, Value):
            self.converted(number)

    def converted(self, proxy: Value) -> None:
        wanted = {x._serial for x in self._leaves[: self._variables]}
        if proxy._serial in wanted or any(x.input._serial in wanted and x.local for x in derivatives.steps(proxy)):
            raise TraceError(
                f"a number leaves the graph here, so its derivative is lost.\n  {here()}\n{STAY_WITH_VALUES}"
            )


@contextmanager
def _naming_the_row(rows: Rows, row: int) -> Iterator[None]:
    try:
        yield
    except (ValueError, IndexError) as error:
        if not rows.is_call and len(error.args) == 1 and isinstance(error.args[0], str):
            error.args = (f"row {rows.number(row)}: {error}",)
        raise
