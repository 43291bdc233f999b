"""Running a function on many rows, in their order: as a program where there is one, and else in Python."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from autograd import reductions
from autograd.compiler.backends.llvm.machine import CallbackError
from autograd.compiler.cache import Cache, Plan
from autograd.compiler.data import shapes
from autograd.compiler.data.results import Result, floats
from autograd.compiler.data.rows import Rows
from autograd.compiler.data.shapes import Shape
from autograd.compiler.executable import Executable, Missed
from autograd.compiler.fallback import Fallback
from autograd.compiler.portable import portable
from autograd.compiler.specialization import RowRunner
from autograd.context import Bookkeeping
from autograd.interop.dtypes import Floats
from autograd.value import Scalar, as_value, serials

_NODES_AT_ONCE = 200_000  # of the graph of rows that run in Python

type Check = Callable[[int], None]  # raises, if the function should not have so many outputs


class Runner(Bookkeeping):
    """A function, with what has been compiled of it."""

    def __init__(self, fn: Callable[..., object]) -> None:
        self.fn = fn
        self.python = Fallback(fn)
        self.cache = Cache(self.python)
        self.plan = self.cache.plan

    def portable(self, rows: Rows) -> Executable:
        """The program, for a back end that has no Python to fall back on; or a TraceError."""
        return portable(self.fn, rows)

    def run[T](
        self,
        rows: Rows,
        compiled: Callable[[Executable, Rows], T],
        plan: Plan | None = None,
        first: RowRunner | None = None,
    ) -> Iterator[T | Result]:
        """What `compiled` gives for each stretch of rows that has a program, and the Result of each other row.

        With `first`, that is what runs a row in Python.
        """
        plan, has_missed = plan or self.plan(rows, first=first), False
        while plan.effect or plan.executable:
            if effect := plan.effect:
                if effect.earlier:
                    yield compiled(*effect.earlier)
                yield effect.result
                rows = rows[effect.row + 1 :]
                if not rows.count:
                    return
                plan = self.plan(rows)
            elif executable := plan.executable:
                try:
                    found = _attempt(compiled, executable, rows)
                except CallbackError:
                    break
                except Missed:
                    plan = self.plan(rows, missed=True, first=first)
                    if plan.executable is executable and has_missed:  # by a tie that rounds the other way in Python
                        break
                    has_missed = plan.executable is executable
                else:
                    yield found
                    return
        with self.cache.slowness.caused_by(self.cache.cause), self.python.tidily(on_proxies=first is not None):
            for row in range(rows.count):
                yield (first or self.python.row)(rows, row)

    def map(self, rows: Rows) -> Any:
        """The results for all rows, as arrays with a row for each; or as a list, if they differ in shape."""
        stretches: list[tuple[Shape, Floats]] = []
        for part in self.run(rows, _evaluate):
            stretches += [(part.shape, floats(part.scalars)[None])] if isinstance(part, Result) else part
        if len({shape for shape, _ in stretches}) > 1:
            return [shapes.arranged(shape, numbers) for shape, table in stretches for numbers in table]
        tables = [table for _, table in stretches]
        return shapes.arranged(stretches[0][0], np.concatenate(tables) if len(tables) > 1 else tables[0])

    def backward(self, rows: Rows, check: Check, plan: Plan | None = None) -> Floats:
        """The mean of each result over the rows. Adds the gradient of the first to the leaves behind it."""
        shares: list[Floats] = []
        losses: list[Scalar] = []  # of rows that ran in Python, and whose graphs are still to be gone through
        since = next(serials)
        for part in self.run(rows, partial(_backward, check, rows.count), plan):
            if isinstance(part, Result):
                check(len(part.scalars))
                losses.append(part.scalars[0])
                part = floats(part.scalars) / rows.count
            shares.append(part)
            if losses and next(serials) - since > _NODES_AT_ONCE:
                as_value(reductions.sum(losses) / rows.count).backward()
                losses, since = [], next(serials)
        if losses:
            as_value(reductions.sum(losses) / rows.count).backward()
        if len(shares) == 1:
            return shares[0]
        with np.errstate(all="ignore"):
            total: Floats = np.sum(shares, axis=0)
            return total


def _attempt[T](compiled: Callable[[Executable, Rows], T], executable: Executable, rows: Rows) -> T:
    if not executable.layout.most_draws:
        return compiled(executable, rows)
    with executable.layout.rewinding():  # if a row misses, no row has really drawn
        return compiled(executable, rows)


def _evaluate(executable: Executable, rows: Rows) -> list[tuple[Shape, Floats]]:
    """Stretches of rows whose results have one shape."""
    results, missed = executable.evaluate(rows)
    if missed.any():
        raise Missed
    if len(executable.shapes) == 1:
        return [(executable.shapes[0], np.ascontiguousarray(results))]
    stretches = np.split(results, np.flatnonzero(np.diff(results[:, -1])) + 1)
    kinds = [executable.shapes[int(table[0, -1])] for table in stretches]
    return [(shape, table[:, : len(shapes.kinds_in(shape))]) for shape, table in zip(kinds, stretches, strict=True)]


def _backward(check: Check, total_rows: int, executable: Executable, rows: Rows) -> Floats:
    check(executable.results)
    means, gradient = executable.mean_gradient(rows)
    if rows.count < total_rows:
        means, gradient = means * (rows.count / total_rows), gradient * (rows.count / total_rows)
    if executable.weights.are_leaves:
        executable.weights.add_to_grad(gradient)
    else:  # some were computed, so the gradient flows on through their own graphs
        reductions.dot(executable.weights.values, gradient.tolist()).backward()
    return means
