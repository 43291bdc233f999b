"""All the paths that are known for rows of one signature, how more are found, and the program that they make."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from autograd import rules
from autograd.compiler import budget
from autograd.compiler.data.results import Result
from autograd.compiler.data.rows import Rows
from autograd.compiler.data.table import SHAPE, RowLayout
from autograd.compiler.errors import Unsupported
from autograd.compiler.executable import Executable
from autograd.compiler.fallback import Fallback
from autograd.compiler.ir.graph import CONSTANT, INPUT, WEIGHT, Graph
from autograd.compiler.ir.interpreter import evaluate
from autograd.compiler.ir.program import flattened
from autograd.compiler.passes.initialise import initialise
from autograd.compiler.passes.schedule import schedule
from autograd.compiler.trace.blame import users_line
from autograd.compiler.trace.constants import Constants
from autograd.compiler.trace.guards import Guards
from autograd.compiler.trace.merge import merge
from autograd.compiler.trace.observed import ObservedRun
from autograd.compiler.trace.paths import Path, trace
from autograd.compiler.trace.tidying import remove_proxies
from autograd.compiler.trace.tracer import Reason
from autograd.interop.collector import collector_paused
from autograd.interop.dtypes import Floats, Integers

_ROWS_AT_ONCE, _CELLS_AT_ONCE = 4096, 1 << 22  # that are sorted into paths before anything is compiled

type RowRunner = Callable[[Rows, int], Result]


class Effect(NamedTuple):
    """An observed run of `row` has had an effect, so that row is done, and must not be run again."""

    row: int
    result: Result
    cause: Unsupported
    may_be_once: bool
    earlier: tuple[Executable, Rows] | None  # for the rows before it, as things stood before the effect


class Specialization:
    """Starts with no paths. `learn` finds them, and `build` makes an executable of them."""

    def __init__(self, rows: Rows, is_portable: bool = False) -> None:
        self._is_ragged = rows.is_ragged
        self._is_portable = is_portable  # then it is built once, and nothing will change
        self._constants = Constants(may_vary=not is_portable)
        self.graph = Graph()
        self.row_cost = self.build_cost = 0  # in rough microseconds
        self.python_cost = 0.0  # spent on such rows in Python, since the last trace or build
        self._restart()

    def _restart(self) -> None:
        self.graph = Graph(self.graph.sites)
        self.paths: list[Path] = []
        self.layout = RowLayout(self._is_ragged)
        self.executable: Executable | None = None
        self.is_built = False  # whether the executable has every path
        self._constants.restart()

    @property
    def current_paths(self) -> list[Path]:
        return [path for path in self.paths if path.is_current._data]

    @property
    def size(self) -> int:
        return len(self.graph) + (len(self.executable.program.block) if self.executable else 0)

    def expire(self) -> None:
        """The function's state has changed. Each path is kept, since a new trace will most likely be the same."""
        for path in self.paths:
            path.is_current._data = 0.0

    # Finding paths

    def learn(self, python: Fallback, guards: Guards, rows: Rows, first: RowRunner | None) -> Effect | None:
        """Trace the paths that some rows take, in the order of the rows. May raise Unsupported.

        Each is observed before it is traced: by `first`, if the caller needs more of a row than its result.
        """
        waiting = self._uncovered(rows)
        with collector_paused():
            while len(waiting):
                row = int(waiting[0])
                for run_row in [first, python.row] if first else [python.row]:
                    run, outcome = self._observe(run_row, guards, rows, row)
                    if isinstance(outcome, Effect):
                        if first and run_row is not first:
                            raise outcome.cause
                        return outcome
                assert isinstance(outcome, Result)
                graph = self.graph
                path = self._add(python, rows, row, run, outcome)
                waiting = self._off_path(path, rows, waiting[1:] if self.graph is graph else np.arange(rows.count))
        return None

    def _uncovered(self, rows: Rows) -> Integers:
        """The first of the rows that take no current path."""
        unknown = self.current_paths
        waiting = np.arange(rows.count)
        if unknown and self.executable and rows.count > 1:
            with self.layout.rewinding(always=True):
                waiting = np.flatnonzero(self.executable.evaluate(rows)[1])
            unknown = [path for path in unknown if not path.is_built]
        for path in unknown:
            waiting = self._off_path(path, rows, waiting)
        return waiting

    def _observe(self, run_row: RowRunner, guards: Guards, rows: Rows, row: int) -> tuple[ObservedRun, Result | Effect]:
        weights = [x for node, x in self.graph.payload.items() if self.graph.ops[node] is WEIGHT] if row else []
        before = {id(x): x._data for x in weights}
        with self.layout.rewinding(always=True) as keep_draws:
            noise = self.layout.noise(rows[:row]) if row else None  # the rows before it draw first
            run = ObservedRun(guards)
            with run.watching():
                result = run_row(rows, row)
            if not run.effect:
                run.put_back_draws()
                return run, result
            keep_draws()
        if result.needed_values or result.variables:
            remove_proxies(guards)
        earlier = (self.build().with_weights(before), rows[:row].with_noise(noise)) if row else None
        return run, Effect(row, result, run.effect, run.may_be_filling_a_cache, earlier)

    def _add(self, python: Fallback, rows: Rows, row: int, run: ObservedRun, plain: Result) -> Path:
        path = self._trace(python, rows, row, run, plain)
        if known := next((other for other in self.paths if other.is_same_as(path)), None):
            known.is_current._data = 1.0
            return known
        current, shapes = self.current_paths, rows.shapes_of(row)
        if len(current) < len(self.paths):  # so it may differ because the state has changed
            has_new_numbers = self._constants.vary_those_that_differ(path.numbers)
            if has_new_numbers or not current or self.layout.draws.get(shapes, path.draws) != path.draws:
                self._restart()
                return self._add(python, rows, row, run, plain)
        if self.layout.draws.setdefault(shapes, path.draws) != path.draws:
            line = path.first_draw or next(other.first_draw for other in self.paths if other.draws)
            raise Unsupported("the random draws depend on a branch", line, "Draw before the branch, on every path.")
        self.layout = RowLayout(self._is_ragged, dict(self.layout.draws))
        budget.check(current, path, len(self.graph), lambda nodes: self._evaluate(nodes, rows.whole[:_ROWS_AT_ONCE]))
        if run.type_test:
            self._try_other_numbers(python, path, rows[[row]], run.guards)
        self.paths.append(path)
        self._constants.remember(path.numbers)
        self.row_cost = max(self.row_cost, path.cost)
        self.is_built = False
        return path

    def _trace(self, python: Fallback, rows: Rows, row: int, run: ObservedRun, plain: Result) -> Path:
        graph = self.graph
        path = trace(python.fn, graph, self._constants, rows, row, run, plain)
        if self._is_ragged:
            known = list(dict.fromkeys([*self.layout.draws, rows.shapes_of(row)]))
            number = graph.leaf(CONSTANT, float(known.index(rows.shapes_of(row))))
            path.conditions.insert(0, (graph.node(rules.equal, (graph.leaf(INPUT, SHAPE), number)), True))
        return path

    def _try_other_numbers(self, python: Fallback, path: Path, row: Rows, guards: Guards) -> None:
        """The code asks about types, so the trace may have gone another way, and agreed by luck, as on a row of 0s."""
        choices = [node for node, origin in path.origins.items() if origin.reason is not Reason.CHECK]
        for conditions in choices, path.origins:  # the numbers behind these stay, so that the path does
            uses = self.graph.uses(conditions)
            fixed = {key for node, key in self.graph.payload.items() if self.graph.ops[node] is INPUT and uses[node]}
            other = row.shifted(but=fixed)
            with suppress(Exception):  # the function does not take such numbers
                run, outcome = self._observe(python.row, guards, other, 0)
                break
        else:
            return
        if isinstance(outcome, Effect):
            raise outcome.cause
        self._trace(python, other, 0, run, outcome)

    def _off_path(self, path: Path, rows: Rows, which: Integers) -> Integers:
        """Those of some rows that do not take a path. Of very many, it looks at the first."""
        if not path.conditions or not len(which):
            return which[:0]
        conditions, outcomes = zip(*path.conditions, strict=True)
        found = self._evaluate(conditions, rows, which[:_ROWS_AT_ONCE])
        differs: Integers = np.flatnonzero(((found != 0) != outcomes).any(axis=1))
        return which[differs]

    def _evaluate(self, nodes: Sequence[int], rows: Rows, which: Integers | None = None) -> Floats:
        """Some nodes for the first of some rows, by the reference interpreter, which needs no compiling."""
        program, weights = schedule(self.graph, self.layout.keys, {"nodes": nodes})
        which = np.arange(rows.count) if which is None else which
        which = which[: max(2 * budget.MAX_PATHS, _CELLS_AT_ONCE // len(program.block))]
        with self.layout.rewinding(always=True):
            noise = self.layout.noise(rows[: which[-1] + 1])[which] if self.layout.most_draws else None
        inputs = {"row": self.layout.table(rows[which].with_noise(noise)), "weights": [x._data for x in weights]}
        try:
            return evaluate(initialise(program), inputs, len(which))["nodes"]
        except Exception:  # from a custom op, on a row that would not have reached it
            return np.zeros((0, len(nodes)))

    def why_new_paths(self) -> Unsupported:
        """Why rows keep taking new paths."""
        return budget.blame("the rows keep taking new paths", self.paths[:-1], self.paths[-1])

    # Building

    def build(self) -> Executable:
        """The program of the current paths."""
        if self.is_built and self.executable:
            return self.executable
        graph = self.graph
        paths = self.paths = self.current_paths
        shapes = list(dict.fromkeys(path.shape for path in paths))
        most = max(len(path.outputs) for path in paths)
        merging = []
        for path in paths:
            outputs = path.outputs + [graph.leaf(CONSTANT, 0.0)] * (most - len(path.outputs))
            if len(shapes) > 1:
                outputs.append(graph.leaf(CONSTANT, float(shapes.index(path.shape))))
            conditions = list(path.conditions)
            if len(paths) > 1 and not self._is_portable:  # a row on an expired path must miss
                conditions.append((graph.leaf(WEIGHT, path.is_current), True))
            merging.append(replace(path, conditions=conditions, outputs=outputs))
            path.is_built = True
        with collector_paused():
            results, missed = merge(graph, merging)
            ends = {"results": results, "missed": [] if graph.ops[missed] is CONSTANT else [missed]}
            program, weights = schedule(graph, self.layout.keys, ends)
        self.executable = Executable(program, weights, self.layout, shapes)
        self.executable.blame = paths[0].first_draw or next(
            (users_line(origin.place) for path in paths for origin in path.origins.values()), ""
        )
        self.is_built = True
        self.python_cost = 0
        self.build_cost = 2 * len(graph) + 3000 * (3 + len(list(flattened(program.code))))
        return self.executable
