"""Some merged paths, ready to run. Each kind of result is compiled when it is first asked for."""

import copy
import math
import threading
from collections.abc import Callable, Hashable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from autograd.compiler.backends.llvm import jit
from autograd.compiler.backends.llvm.machine import Machine, Memory, lanes_for
from autograd.compiler.backends.llvm.ports import Ports
from autograd.compiler.data.rows import Rows
from autograd.compiler.data.shapes import Shape
from autograd.compiler.data.table import RowLayout
from autograd.compiler.ir.printer import Listing
from autograd.compiler.ir.program import Program, mask
from autograd.compiler.passes import pipeline
from autograd.compiler.passes.loops.peel import peel_loops
from autograd.interop.dtypes import Floats
from autograd.storage import DATA, Vector, sum_of_squares
from autograd.value import Value

_NOWHERE = slice(0)


class Missed(Exception):
    """Some row took none of the known paths."""


class _Ready(NamedTuple):
    machine: Machine
    places: dict[str, Any]  # of the uniform inputs and outputs, in memory


class Executable:
    """Its results are flat. If the paths return different shapes, the last result says which."""

    def __init__(self, program: Program, weights: list[Value], layout: RowLayout, shapes: list[Shape]) -> None:
        self.program, self.weights, self.layout, self.shapes = program, Vector(weights), layout, shapes
        self.results, self.may_miss = len(program.outputs["results"]), program.outputs["missed"].size > 0
        self._ready: dict[Hashable, _Ready] = {}
        self._for_sizes: dict[tuple[int, bool], _Ready] = {}
        self._programs: dict[Hashable, Program] = {}
        self.needed_care = False  # whether a NaN has had to be kept out of a gradient
        self.blame = ""  # the line of the first random draw or branch
        self._lock = threading.RLock()
        self._fixed_weights: Floats | None = None

    def with_weights(self, numbers: dict[int, float]) -> Executable:
        """The same program, but on numbers that its weights held earlier, which are given by the weights' ids."""
        earlier = copy.copy(self)
        earlier._fixed_weights = np.array([numbers.get(id(x), x._data) for x in self.weights.values])
        return earlier

    def _machine(self, key: Hashable, make: Callable[[], Machine]) -> _Ready:
        if key not in self._ready:
            with self._lock:
                if key not in self._ready:
                    program = (machine := make()).program
                    slots = program.inputs | program.outputs
                    self._ready[key] = _Ready(machine, {name: machine.places(index) for name, index in slots.items()})
        return self._ready[key]

    def _loaded(self, ready: _Ready) -> Memory:
        memory = ready.machine.memory()
        if self._fixed_weights is not None:
            memory.numbers[ready.places["weights"]] = self._fixed_weights
        elif self.weights.values:
            memory.numbers[ready.places["weights"]] = self.weights.read(DATA)
        return memory

    def _chunks(self, rows: Rows, size: int) -> Iterator[tuple[int, Floats]]:
        for start in range(0, rows.count, size):
            yield start, self.layout.table(rows if rows.count <= size else rows[start : start + size])

    def evaluate(self, rows: Rows) -> tuple[Floats, Floats]:
        """The results for each row, and a number that is 0 unless the row missed every path."""

        def make() -> Machine:
            program = pipeline.optimise(peel_loops(self.program))
            return Machine(
                program, Ports(program.inputs["row"], results=np.concatenate(list(program.outputs.values())))
            )

        ready = self._machine("rows", make)
        memory, results = self._loaded(ready), np.empty((rows.count, self.results + self.may_miss))
        for start, table in self._chunks(rows, ready.machine.rows_per_call):
            ready.machine.run(memory, table, results[start:])
        return results[:, : self.results], results[:, self.results :]

    def gradient_program(self, careful: bool) -> Program:
        """The program for the mean gradient of a batch."""
        if careful not in self._programs:
            self._programs[careful] = pipeline.optimise(pipeline.mean_gradient(self.program, careful))
        return self._programs[careful]

    @cached_property
    def listing(self) -> Listing:
        return Listing(self.program)

    @cached_property
    def has_gradient(self) -> Any:
        """For each weight, whether any gradient can reach it from the first result."""
        program = pipeline.mean_gradient(self.program, careful=False)
        return mask(len(program.block), (index for each in program.code for index in each.writes))[
            program.outputs["gradient"]
        ]

    def mean_gradient(self, rows: Rows) -> tuple[Floats, Floats]:
        """The mean of each result over the rows, and the gradient of the first, which lasts until the next call."""
        size = self._for_batches(rows.count, False).machine.rows_per_call
        if rows.count <= size:
            return self._mean_gradient(self.layout.table(rows), rows.count)
        totals, gradient = np.zeros(self.results), np.zeros(len(self.weights))
        for _, table in self._chunks(rows, size):
            means, part = self._mean_gradient(table, rows.count)
            with np.errstate(all="ignore"):
                totals += len(table) / rows.count * means
                gradient += len(table) / rows.count * part
        return totals, gradient

    def _mean_gradient(self, table: Floats, batch: int) -> tuple[Floats, Floats]:
        for careful in False, True:
            machine, places = ready = self._for_batches(batch, careful)
            machine.run(memory := self._loaded(ready), table)
            gradient = memory.numbers[places["gradient"]]
            if not math.isnan(sum_of_squares(gradient)):
                self.needed_care |= careful
                break
        totals = memory.numbers[places["totals"]]
        if totals[-1]:
            raise Missed
        return totals[:-1].copy(), gradient

    def _for_batches(self, size: int, careful: bool) -> _Ready:
        if (size, careful) not in self._for_sizes:
            program = self.gradient_program(careful)
            lanes, ports = lanes_for(program, size, jit.host()), Ports(program.inputs["row"], program.inputs["seed"])
            # A machine for a few more rows serves nearly as well, as for the last batch of an epoch.
            lanes = next((more for more in range(lanes, 4 * lanes + 1) if (more, careful) in self._ready), lanes)
            self._for_sizes[size, careful] = self._machine((lanes, careful), partial(Machine, program, ports, lanes))
        return self._for_sizes[size, careful]

    def one_row(self, table: Floats, derivative: Any = None, variables: int = 0) -> tuple[Floats, Floats]:
        """The results for a single row, and the `derivative` (from `pipeline`) with respect to its first numbers."""
        for careful in False, True:
            key = derivative, variables, careful
            machine, places = ready = self._ready.get(key) or self._machine(key, partial(self._for_one_row, *key))
            numbers = (memory := self._loaded(ready)).numbers
            numbers[places["row"]] = table
            if "seed" in places or "direction" in places:
                found = _for_unit_vectors(machine, memory)
                found = (found.T if "tangent" in places else found).ravel()
            else:
                machine.run(memory)
                found = numbers[places.get("gradient", _NOWHERE)].copy()
            if self.may_miss and numbers[places["missed"]][0]:
                raise Missed
            # A carried tangent may overflow where a gradient would not.
            if derivative is None or np.count_nonzero(np.isfinite(found)) == found.size:
                break
        return numbers[places["results"]].copy(), found

    def _for_one_row(self, derivative: Any, variables: int, careful: bool) -> Machine:
        program = pipeline.for_one_row(self.program, variables)
        program = pipeline.optimise(derivative(program, careful) if derivative else program)
        fed, taken = ("direction", "tangent") if "tangent" in program.outputs else ("seed", "gradient")
        if fed not in program.inputs:
            return Machine(program)
        lanes = lanes_for(program, len(program.inputs[fed]), jit.host())
        return Machine(program, Ports(program.inputs[fed], results=program.outputs[taken]), lanes)


def _for_unit_vectors(machine: Machine, memory: Memory) -> Floats:
    count, size = len(machine.ports.row), machine.rows_per_call
    results = np.empty((count, len(machine.ports.results)))
    for start in range(0, max(count, 1), size):
        machine.run(memory, np.eye(min(size, count - start), count, start), results[start:])
    return results
