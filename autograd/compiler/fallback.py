"""Running a function in Python: when it cannot be compiled, and when compiling would not pay."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

import numpy as np

from autograd import derivatives, reductions
from autograd.compiler.data import shapes
from autograd.compiler.data.results import Result, floats
from autograd.compiler.data.rows import Rows
from autograd.compiler.errors import TraceError
from autograd.compiler.trace import monitor
from autograd.compiler.trace.blame import users_line
from autograd.compiler.trace.guards import Guards
from autograd.compiler.trace.observed import ObservedRun
from autograd.compiler.trace.proxies import ProxyObserver, with_proxies
from autograd.compiler.trace.tidying import remove_proxies
from autograd.interop.dtypes import Floats
from autograd.observer import observer
from autograd.op import Op
from autograd.source import here
from autograd.value import Scalar, Value, as_value


class Fallback:
    """Gives the function plain numbers; or, if it turns out to need Values, as for `x.tanh()`, proxies."""

    def __init__(self, fn: Callable[..., object]) -> None:
        self.fn = fn
        self.needs_values = False
        self.has_effects = False

    def row(self, rows: Rows, row: int) -> Result:
        """Call the function on one row."""
        with _naming_the_row(rows, row), np.errstate(all="ignore"):
            if self.needs_values:
                return self._on_proxies(rows, row)
            try:
                with rows.plain_arguments(row) as (args, kwargs):
                    return self._on_plain(args, kwargs)
            except (AttributeError, TypeError, ArithmeticError) as error:
                if not self._may_try_again(error):
                    raise
                failure = error
            try:
                result = self._on_proxies(rows, row)
            except (AttributeError, TypeError) as error:
                raise (error if isinstance(failure, AttributeError) else failure) from None
            self.needs_values = not isinstance(failure, ArithmeticError)  # on Values, 1 / 0 is infinity
            return result

    def _may_try_again(self, error: Exception) -> bool:
        """A second try would repeat any effects of the first, so it needs to be plain that Values are wanted."""
        run = observer.get()
        has_effects = self.has_effects
        if isinstance(run, ObservedRun):
            has_effects = run.effect is not None or not run.guards.hold()
            run.put_back_draws()
            run.draws.clear()
        lacks_method = isinstance(error, AttributeError) and hasattr(Value, error.name or "")
        return not has_effects or lacks_method or "wrap it in Value()" in str(error)

    def _on_plain(self, args: Sequence[object], kwargs: dict[str, object]) -> Result:
        run = observer.get()
        if not isinstance(run, ObservedRun):
            return self._call(args, kwargs)
        with run.watching_arguments(args, kwargs):
            return self._call(args, kwargs)

    def _on_proxies(self, rows: Rows, row: int) -> Result:
        args, kwargs = rows.arguments(row, lambda column, shape, numbers: with_proxies(shape, numbers))
        return self._call(args, kwargs)._replace(needed_values=True)

    def _call(self, args: Sequence[object], kwargs: dict[str, object]) -> Result:
        scalars: list[Scalar] = []
        return Result(shapes.result_shape(self.fn(*args, **kwargs), scalars), scalars)

    def for_derivative(self, variables: int, call: Rows, row: int) -> Result:
        """Call the function with Values for the first numbers of its arguments."""
        try:
            return self._for_derivative(variables, call, raises_as_python=True)
        except (AttributeError, ArithmeticError) as error:
            if not self._may_try_again(error):
                raise
            self.needs_values |= isinstance(error, AttributeError)
        return self._for_derivative(variables, call, raises_as_python=False)

    def _for_derivative(self, variables: int, call: Rows, raises_as_python: bool) -> Result:
        leaves: list[Value] = []

        def collect(x: Value) -> Value:
            leaves.append(x)
            return x

        args, kwargs = call.arguments(0, lambda column, shape, numbers: with_proxies(shape, numbers, collect))
        with call.plain_arguments(0) as (others, keywords):
            if variables < len(leaves) and not self.needs_values:
                args, kwargs = (args[0], *others[1:]), keywords
            with _Cuts(leaves[:variables], raises_as_python).observing(), np.errstate(all="ignore"):
                return self._call(args, kwargs)._replace(variables=leaves[:variables])

    @contextmanager
    def tidily(self, on_proxies: bool = True) -> Iterator[None]:
        """Around runs of a function that may store its arguments, so that no proxy is left behind."""
        if not on_proxies and not self.needs_values:
            yield
            return
        run = ObservedRun(Guards(self.fn))
        try:
            with monitor.listening(run):
                yield
        finally:
            if not run.guards.hold():
                remove_proxies(run.guards)


def derivative(result: Result, order: int) -> Floats:
    """The Jacobian or the Hessian, from the graph of a run `for_derivative`."""
    xs = list(result.variables)
    table = derivatives.hessian(result.scalars[0], xs) if order == 2 else _jacobian(result.scalars, xs)
    return np.array([floats(row) for row in table]).reshape(len(table), len(xs))


def _jacobian(ys: Sequence[Scalar], xs: list[Value]) -> Sequence[Sequence[Scalar]]:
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

    def __init__(self, variables: list[Value], catches_errors: bool) -> None:
        self._variables = {x._serial for x in variables}
        self._outer = observer.get()  # which may be observing this very run
        self.catches_errors = catches_errors

    def made(self, value: Value, number: object) -> None:
        if type(number) is not float and isinstance(number, Value):
            self.converted(number)

    def converted(self, number: Value) -> None:
        steps = derivatives.steps(number) if number._inputs else []
        if number._serial in self._variables or any(x.input._serial in self._variables and x.local for x in steps):
            raise TraceError(
                f"a number leaves the graph here, so its derivative is lost.\n  {users_line(here())}\n"
                "Use autograd.exp and related functions in place of those of math, and leave out float()."
            )

    def mutated(self, what: str) -> None:
        self._outer.mutated(what)

    def draw(self, generator: np.random.Generator, method: str) -> Scalar:
        return self._outer.draw(generator, method)

    def calling_out(self, op: Op) -> AbstractContextManager[None]:
        return self._outer.calling_out(op)


@contextmanager
def _naming_the_row(rows: Rows, row: int) -> Iterator[None]:
    try:
        yield
    except (ValueError, IndexError) as error:
        if not rows.is_call and len(error.args) == 1 and isinstance(error.args[0], str):
            error.args = (f"row {rows.number(row)}: {error}",)
        raise
