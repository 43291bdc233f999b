"""All the paths that are known for rows of one signature, and how more are found."""

from dataclasses import replace
from typing import Any

import numpy as np

from autograd import rules
from autograd.compiler.data.rows import Rows
from autograd.compiler.data.table import SHAPE, RowLayout
from autograd.compiler.errors import Unsupported
from autograd.compiler.executable import Executable
from autograd.compiler.ir.graph import CONSTANT, INPUT, Graph
from autograd.compiler.ir.interpreter import evaluate
from autograd.compiler.ir.program import flattened
from autograd.compiler.passes.dead_code import eliminate_dead_code
from autograd.compiler.passes.initialise import initialise
from autograd.compiler.passes.schedule import schedule
from autograd.compiler.trace.merge import merge
from autograd.compiler.trace.paths import Failed, Path, Surroundings
from autograd.compiler.trace.tracer import MAX_NODES
from autograd.custom import CustomOp
from autograd.interop.collector import collector_paused
from autograd.interop.dtypes import Integers

MAX_PATHS = 128
_ROWS_AT_ONCE, _CELLS_AT_ONCE = 4096, 1 << 22  # that are sorted into paths before anything is compiled


class Specialization:
    """Starts with no paths. Each `learn` that finds some makes a new `executable`."""

    executable: Executable

    def __init__(self, rows: Rows) -> None:
        self.graph, self.paths, self._layout = Graph(), list[Path](), RowLayout.for_rows(rows)
        self.row_cost = self.build_cost = self.size = 0  # the costs are rough microseconds
        self.python_cost = 0  # spent in Python on rows that missed, since the last build

    def learn(self, surroundings: Surroundings, rows: Rows, candidates: Integers) -> bool:
        """Trace the paths that some rows take. Returns whether any was new."""
        known = len(self.paths)
        if self._layout.is_ragged:  # one of each shape first
            firsts = np.unique(
                RowLayout(True, dict.fromkeys(map(rows.shapes_of, candidates), ())).shape_numbers(rows[candidates]),
                return_index=True,
            )[1]
            candidates = np.append(candidates[firsts], np.delete(candidates, firsts))
        waiting = candidates[:_ROWS_AT_ONCE]
        try:
            with collector_paused():
                while len(waiting):
                    path = self._trace(surroundings, rows, int(waiting[0]))
                    waiting = self._off_path(path, rows, waiting[1:])
        finally:
            if len(self.paths) > known:
                with collector_paused():
                    self._build()
        return len(self.paths) > known

    def _noise(self, rows: Rows, which: Any) -> Any:
        """What some rows would draw, if all were run now."""
        if not self._layout.most_draws:
            return np.zeros((len(which), 0))
        with self._layout.rewinding(always=True):
            return self._layout.noise(self._layout.shape_numbers(rows[: max(which) + 1]))[which]

    def _trace(self, surroundings: Surroundings, rows: Rows, row: int) -> Path:
        graph, shapes, layout = self.graph, rows.shapes_of(row), self._layout
        try:
            path = surroundings.trace(graph, rows, row, self._noise(rows, [row])[0].tolist())
        except Failed as failure:
            failure.row = row
            raise
        place = next(iter(path.places.values()), ("", ""))[1]
        if layout.draws.get(shapes, path.draws) != path.draws:
            raise Unsupported("the random draws depend on a branch", place, "Draw before the branch, on every path.")
        self._layout = RowLayout(layout.is_ragged, layout.draws | {shapes: path.draws})
        if layout.is_ragged:
            number = graph.leaf(CONSTANT, float(list(self._layout.draws).index(shapes)))
            path.guards.insert(0, (graph.node(rules.equal, (graph.leaf(INPUT, SHAPE), number)), True))
        if all(path.guards != other.guards for other in self.paths):
            if len(self.paths) == MAX_PATHS:
                raise self._over_budget(path, f"the rows take more than {MAX_PATHS} paths")
            if self.paths and len(graph) > MAX_NODES:
                raise self._over_budget(path, f"the rows take paths of more than {MAX_NODES:,} nodes in all")
            self.paths.append(path)
        return path

    def _over_budget(self, path: Path, problem: str) -> Unsupported:
        """Blames the guard at which this path leaves the others."""
        seen = {guard for other in self.paths for guard in other.guards}
        node, _ = next((guard for guard in path.guards if guard not in seen), path.guards[-1])
        if node not in path.places:
            return Unsupported(f"{problem}, one for each length", "", "Pad them to fewer lengths.")
        action, place = path.places[node]
        if action == "branching":
            return Unsupported(problem, place, "Choose with autograd.where, max, min or clip, which need no branch.")
        return Unsupported(
            f"{problem}, one for each key", place, "Look it up with autograd.take or nn.Embedding.", is_error=True
        )

    def _off_path(self, path: Path, rows: Rows, which: Integers) -> Integers:
        """Those of some rows that do not take a path, by the reference interpreter, which needs no compiling."""
        if not path.guards or not len(which):
            return which[:0]
        conditions, outcomes = zip(*path.guards, strict=True)
        program, weights = schedule(self.graph, self._layout.keys, {"guards": conditions})
        which = which[: max(MAX_PATHS, _CELLS_AT_ONCE // len(program.block))]
        table = np.hstack([self._layout.table(rows[which], draw=False), self._noise(rows, which)])
        try:
            found = evaluate(initialise(program), {"row": table, "weights": [x._data for x in weights]}, len(which))
        except Exception:  # from a custom op, on a row that would not have reached it
            return which[:0]
        return which[((found["guards"] != 0) != outcomes).any(axis=1)]  # type: ignore[no-any-return]

    def missed_by_reference(self, rows: Rows) -> Integers:
        """The rows that take no known path, found without machine code."""
        executable, step = self.executable, max(1, _CELLS_AT_ONCE // len(self.executable.program.block))
        if not self.paths[0].guards:
            return np.arange(0)
        program = initialise(
            eliminate_dead_code(replace(executable.program, outputs={"missed": executable.program.outputs["missed"]}))
        )
        with self._layout.rewinding(always=True):
            tables = [self._layout.table(rows[start : start + step]) for start in range(0, rows.count, step)]
        found = [
            evaluate(program, {"row": table, "weights": executable.weights.data}, len(table))["missed"]
            for table in tables
        ]
        return np.flatnonzero(np.concatenate(found))

    def require_portable(self) -> None:
        """Raise a Unsupported if the program calls Python, or if some row might take a path that it lacks."""
        graph, outputs = self.graph, [node for path in self.paths for node in [*path.outputs, *dict(path.guards)]]
        for node, uses in enumerate(graph.uses(outputs)):
            if uses and isinstance(op := graph.ops[node], CustomOp):
                raise Unsupported(
                    f"the op {op.name!r} is Python", graph.sites.describe(graph.site[node]), "Write it with ops."
                )
        seen = {tuple(path.guards[: depth + 1]) for path in self.paths for depth in range(len(path.guards))}
        for path in self.paths:
            for depth, (node, outcome) in enumerate(path.guards):
                action, place = path.places[node]
                if (
                    action != "checking"
                    and graph.varying[node]
                    and (*path.guards[:depth], (node, not outcome)) not in seen
                ):
                    remedy = "Use autograd.where or take; or, for an `if`, give rows that take both of its sides."
                    raise Unsupported("other rows might take a path that these do not", place, remedy)

    def _build(self) -> None:
        graph, paths = self.graph, self.paths
        shapes, most = list(dict.fromkeys(path.shape for path in paths)), max(len(path.outputs) for path in paths)
        outputs = [path.outputs + [graph.leaf(CONSTANT, 0.0)] * (most - len(path.outputs)) for path in paths]
        if len(shapes) > 1:
            outputs = [
                [*each, graph.leaf(CONSTANT, float(shapes.index(path.shape)))]
                for each, path in zip(outputs, paths, strict=True)
            ]
        results, missed = merge(graph, paths, outputs)
        can_miss = graph.ops[missed] is not CONSTANT
        program, weights = schedule(graph, self._layout.keys, {"results": results, "missed": [missed] * can_miss})
        self.executable = Executable(program, weights, self._layout, shapes)
        self.executable.blame = str(next((place for path in paths for _, place in path.places.values()), ""))
        self.row_cost, self.python_cost, self.size = (
            max(path.cost for path in paths),
            0,
            len(graph) + len(program.block),
        )
        self.build_cost = 3 * self.row_cost + 2 * len(graph) + 3000 * (3 + len(list(flattened(program.code))))
