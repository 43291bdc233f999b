"""Choosing, for each call, between replaying a function and running it in Python.

The first signature is compiled at once. Any other runs in Python until that has cost about as much as compiling would.
So a shape that is used once is never compiled, and the total is at most twice what foresight would have paid. Costs are
counted and not timed, so that a program always takes the same course.
"""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np

from autograd.compiler.backends.llvm import jit
from autograd.compiler.backends.llvm.machine import CallbackError
from autograd.compiler.data import shapes
from autograd.compiler.data.rows import Rows
from autograd.compiler.errors import TraceError, Unsupported, warn
from autograd.compiler.executable import Executable, Missed
from autograd.compiler.fallback import Eager
from autograd.compiler.specialization import Specialization
from autograd.compiler.trace.kinds import Transparent
from autograd.compiler.trace.paths import Failed, Surroundings
from autograd.compiler.trace.watch import Watch
from autograd.interop.dtypes import Floats
from autograd.observer import observer
from autograd.reductions import dot

MAX_KEPT, MAX_KEPT_SIZE = 32, 4_000_000  # signatures; and their nodes and slots, all told

# Whatever a function reads from its thread's context, such as the mode of a model. It is part of each signature.
ambient: ContextVar[Any] = ContextVar("ambient", default=None)

_BYTES_CHECKED = 10_000  # in a microsecond
_TOO_LARGE = Unsupported("a whole number of more than 53 bits does not fit in a float", "", "Subtract an offset first.")
T = TypeVar("T")


class Runner(Transparent):
    """A function, with what has been compiled of it. A `strict` one raises the refusals that are errors."""

    def __init__(self, fn: Callable[..., Any], strict: bool = False) -> None:
        self.fn, self.eager, self._strict = fn, Eager(fn), strict
        self.refusal: str | None = None  # why it runs in Python from now on
        self.is_quiet = False
        self.surroundings: Surroundings | None = None
        self._replays: dict[Hashable, Specialization] = {}
        self._python_costs: dict[Hashable, float] = {}
        self._row_cost = self._build_cost = 0  # of the latest build
        self._lock = threading.RLock()

    def replay(self, rows: Rows, uses: float | None = None) -> Specialization | None:
        """What is up to date for such rows, if there is or should be anything. They will be run `uses` times in all."""
        observer.get().left_graph("calling map, backward or a derivative of a compiled function")
        key, uses = (rows.signature, ambient.get()), uses or rows.count
        with self._lock:
            if not self.refusal and not rows.fit_in_floats():
                self._refuse(_TOO_LARGE)
            if self.refusal:
                return None
            if self.surroundings:
                snapshot = self.surroundings.watch.snapshot
                if snapshot.bytes > _BYTES_CHECKED * (50 + uses * self._row_cost):
                    return None
                if not snapshot.is_current():
                    self.surroundings, self._replays = None, {}
            if replay := self._replays.pop(key, None):
                self._replays[key] = replay  # the oldest stay at the front
                return replay
            python_cost = self._python_costs.pop(key, 0) + uses * self._row_cost
            if python_cost < self._build_cost:
                self._python_costs = dict([*self._python_costs.items(), (key, python_cost)][-1000:])
                return None
            replay = Specialization(rows)
            if not self._learn(replay, rows, np.arange(rows.count)):
                return None
            self._replays[key] = replay
            while len(self._replays) > MAX_KEPT or (
                len(self._replays) > 1 and sum(x.size for x in self._replays.values()) > MAX_KEPT_SIZE
            ):
                del self._replays[next(iter(self._replays))]
            return replay

    def is_current(self) -> bool:
        """Whether the function has been traced, and nothing that it depends on has changed since."""
        return bool(self.surroundings and self.surroundings.watch.snapshot.is_current())

    @contextmanager
    def leaving_no_mark(self) -> Iterator[None]:
        """Afterwards, put back whatever a function that runs in Python has changed."""
        watch = None if self.surroundings else Watch(self.fn)
        with watch.keeping_generators() if watch else nullcontext():
            try:
                yield
            finally:
                if watch and self.refusal:
                    watch.snapshot.restore()

    def portable(self, rows: Rows) -> Executable:
        """The program, for a back end that can neither call Python nor fall back on it; or a TraceError."""
        if not rows.fit_in_floats():
            raise TraceError(f"this cannot be exported: {_TOO_LARGE}")
        replay, candidates = Specialization(rows), np.arange(rows.count)
        try:
            surroundings = Surroundings(self.fn)
            while len(candidates) and replay.learn(surroundings, rows, candidates):
                candidates = replay.missed_by_reference(rows)
            replay.require_portable()
        except Failed as failure:
            self.eager.row(rows, failure.row)
            raise TraceError(f"this cannot be exported: {failure.refusal}") from None
        except Unsupported as refusal:
            raise TraceError(f"this cannot be exported: {refusal}") from None
        return replay.executable

    def _learn(self, replay: Specialization, rows: Rows, candidates: Any) -> bool:
        try:
            if not jit.is_available():
                raise Unsupported(
                    "llvmlite is not installed, so nothing can be compiled", "", "Install it, where it exists."
                )
            self.surroundings = self.surroundings or Surroundings(self.fn)
            is_new = replay.learn(self.surroundings, rows, candidates)
        except Failed as failure:
            row, refusal = failure.row, failure.refusal
        except Unsupported as error:
            if error.is_error and self._strict:
                raise TraceError(str(error)) from None
            return self._refuse(error)
        else:
            self._row_cost, self._build_cost = replay.row_cost, replay.build_cost
            return is_new
        assert self.surroundings
        try:
            with self.surroundings.watch.keeping_generators():
                self.eager.row(rows, row)  # if the fault is in the function or the row, this raises it, on its own
        finally:
            self.surroundings.watch.snapshot.restore()
        return self._refuse(refusal)

    def _refuse(self, refusal: Unsupported) -> bool:
        self.surroundings, self._replays = None, {}
        if not self.is_quiet:
            warn(f"this runs in Python, which is much slower: {refusal}")
        self.refusal = str(refusal)
        return False

    def attempt(self, rows: Rows, action: Callable[[Executable], T], uses: float | None = None) -> T | None:
        """Do something with the compiled function; or return None, if it is to be done in Python."""
        replay = self.replay(rows, uses)
        while replay:
            executable = replay.executable
            try:
                if not executable.layout.most_draws:
                    return action(executable)
                with executable.layout.rewinding():
                    return action(executable)
            except CallbackError:
                break
            except Missed:
                if not self._extend(replay, executable, rows, uses or rows.count):
                    break
        return None

    def _extend(self, replay: Specialization, executable: Executable, rows: Rows, uses: float) -> bool:
        with self._lock:
            if self.refusal or not self.surroundings or replay.executable is not executable:
                return replay.executable is not executable
            replay.python_cost += uses * replay.row_cost  # type: ignore[assignment]
            if replay.python_cost < replay.build_cost:
                return False
            with executable.layout.rewinding(always=True):
                missed = np.flatnonzero(executable.evaluate(rows)[1]) if rows.count > 1 else np.arange(1)
            replay.python_cost = 0
            return self._learn(replay, rows, missed)

    def map(self, rows: Rows, uses: float | None = None) -> Any:
        """The results for all rows, as arrays with a row for each; or as a list, if they differ in shape."""

        def evaluate(executable: Executable) -> Any:
            results, missed = executable.evaluate(rows)
            if missed.any():
                raise Missed
            which = results[:, -1].astype(int) if len(executable.shapes) > 1 else None
            if which is None or (which == which[0]).all():
                shape = executable.shapes[0 if which is None else which[0]]
                return [shapes.arranged(shape, np.ascontiguousarray(results[:, : len(shapes.kinds_in(shape))]))]
            return [_listed([(executable.shapes[i], row) for i, row in zip(which, results, strict=True)])]

        if found := self.attempt(rows, evaluate, uses):
            return found[0]
        results = self.eager.evaluate(rows)
        if len({shape for shape, _ in results}) > 1:
            return _listed(results)
        return shapes.arranged(results[0][0], np.array([numbers for _, numbers in results]))

    def backward(self, rows: Rows, check: Callable[[int], None], uses: float | None = None) -> Floats:
        """The mean of each result over the rows. Adds the gradient of the first to the leaves behind it."""

        def backward(executable: Executable) -> Floats:
            check(executable.results)
            totals, gradient = executable.mean_gradient(rows)
            if executable.weights.are_leaves:
                executable.weights.add_to_grad(gradient)
            elif executable.weights.values:  # some were computed, so the gradient flows on through their own graphs
                dot(executable.weights.values, gradient.tolist()).backward()
            return totals

        totals = self.attempt(rows, backward, uses)
        return self.eager.backward(rows, check) if totals is None else totals


def _listed(results: list[tuple[shapes.Shape, Floats]]) -> list[Any]:
    return [shapes.arranged(shape, numbers[: len(shapes.kinds_in(shape))]) for shape, numbers in results]
