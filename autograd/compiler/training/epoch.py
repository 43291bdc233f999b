"""Gradient descent in machine code: many optimizer steps for one call from Python."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from autograd.compiler.backends.llvm import jit
from autograd.compiler.backends.llvm.machine import CallbackError, Machine, Memory, lanes_for
from autograd.compiler.backends.llvm.module import Update
from autograd.compiler.backends.llvm.pacing import Pacer
from autograd.compiler.backends.llvm.ports import Ports
from autograd.compiler.data.rows import Rows
from autograd.compiler.executable import Executable
from autograd.compiler.ir.program import Product, Program, mask, work
from autograd.compiler.passes.split import split, wide_layers
from autograd.compiler.training.update import STEPS, UpdateGroup, Updater
from autograd.interop.dtypes import Floats, Integers
from autograd.storage import Vector

_CALL_WORK, _CALL_DRAWS = 1 << 31, 1 << 16  # Python can act on Ctrl-C only between calls
_STINT_WORK = 1 << 25  # about a millisecond


class Descent:
    """A private copy of some weights and of their optimizer's state, which machine code trains.

    The executable's first result is the loss of a row.
    """

    def __init__(
        self,
        executable: Executable,
        trained: Vector,
        groups: Sequence[UpdateGroup],
        batch: int,
        clips: bool,
        careful: bool,
    ) -> None:
        self.executable, self._trained, program = executable, trained, executable.gradient_program(careful)

        copies = 1 + _is_worth_halving(program, batch)
        lanes = lanes_for(program, -(-batch // copies), jit.host())

        program, w, grad = _slots_of(trained, executable.weights, program)
        at_once = batch <= lanes * copies
        updater = Updater(program, w, grad, groups, clips, at_once, copies)
        steps = [*updater.before, *chain(*updater.by_thread), *updater.after]
        wide = wide_layers(updater.program, lanes) if at_once and copies == 1 else []
        program, helped, renamed = split(updater.program, wide, steps)
        update = Update(
            updater.before, updater.by_thread, updater.after, program.outputs["totals"], updater.check, helped
        )
        ports = Ports(program.inputs["row"], program.inputs["seed"])
        self._machine = machine = Machine(program, ports, lanes, update, mirror=updater.mirror)
        self._memory = Memory(machine.layout)
        self._copies = np.split(self._memory.numbers[: machine.layout.distances], copies)
        slots = program.inputs["weights"], w, updater.shared, *updater.state
        self._weights, self._w, self._shared, *self._state = [machine.places(renamed(index)) for index in slots]
        fused = [each.then for each in program.code if isinstance(each, Product) and each.then]
        changing = mask(len(program.block), (index for each in [*steps, *fused] for index in each.writes))
        spans = [self._memory.numbers[span] for span in _spans(machine.layout.address[changing])]
        self._backups = [(span, np.empty_like(span)) for span in spans]

        self.step_work = machine.work * batch + 30 * len(w) + 5000
        self._pacer = Pacer(-(-_STINT_WORK // self.step_work))
        draws = executable.layout.most_draws * batch
        self.steps_per_call = max(1, min(_CALL_WORK // self.step_work, _CALL_DRAWS // draws if draws else _CALL_WORK))

    def load(self, state: Floats, groups: Sequence[UpdateGroup], steps: int, limit: float) -> None:
        """Take up the Values' current `.data`, and this state of the optimizer."""
        numbers, weights, trained = self._memory.numbers, self.executable.weights.data, self._trained.data
        for copy in self._copies:
            copy[self._weights], copy[self._w] = weights, trained
        numbers[self._shared] = Updater.numbers(groups, steps, limit)
        for places, row in zip(self._state, state, strict=False):
            numbers[places] = row

    def store(self, state: Floats) -> int:
        """Write back the weights and the optimizer's state. Returns the count of steps."""
        numbers = self._memory.numbers
        self._trained.data = numbers[self._w]
        for places, row in zip(self._state, state, strict=False):
            row[:] = numbers[places]
        return int(numbers[self._shared][STEPS])

    def table(self, rows: Rows) -> Floats:
        """The data as `run` takes it."""
        return self.executable.layout.table(rows, draw=False)

    def run(self, table: Floats, order: Integers, bounds: Integers) -> Floats:
        """Step on each batch `table[order[bounds[i]:bounds[i + 1]]]`, and return the mean results of each.

        Stops short of the first batch with a row that misses every path, or with anything that is not finite.
        """
        layout = self.executable.layout
        if not layout.most_draws:
            return self._run(table, order, bounds)
        table = table[order]
        shapes = table[:, -1] if layout.is_ragged else np.zeros(len(table))
        with layout.rewinding(always=True) as keep:
            totals = self._run(np.hstack([table, layout.noise_for(shapes)]), np.arange(len(table)), bounds)
            if len(totals) == len(bounds) - 1:
                keep()
                return totals
        layout.noise_for(shapes[: bounds[len(totals)]])  # only the batches that were done have drawn
        return totals

    def _run(self, table: Floats, order: Integers, bounds: Integers) -> Floats:
        totals = np.empty((len(bounds) - 1, self.executable.results + 1))
        for numbers, backup in self._backups:
            backup[:] = numbers
        try:
            done = self._machine.descend(self._memory, table, order, bounds, totals, self._pacer)
        except CallbackError:
            done = 0
        if done < len(totals):  # checking ahead would slow every step, so go back and stop sooner
            for numbers, backup in self._backups:
                numbers[:] = backup
            done = self._machine.descend(self._memory, table, order, bounds, totals[:done], self._pacer)
        return totals[:done, :-1]


def _slots_of(trained: Vector, weights: Vector, program: Program) -> tuple[Program, Integers, Integers]:
    """Of some weights, and of their gradients. One that the function does not use gets new ones, as it may decay."""
    place = {id(x): i for i, x in enumerate(weights.values)}
    places = np.array([place.setdefault(id(x), len(place)) for x in trained.values])
    program, unused = program.with_block(len(place) - len(weights), False)
    program, zeros = program.with_block(len(unused), False)
    w, grad = np.append(program.inputs["weights"], unused), np.append(program.outputs["gradient"], zeros)
    return program, w[places], grad[places]


def _spans(places: Integers) -> list[slice]:
    """A few slices that cover some places."""
    places = np.sort(places)
    return [slice(run[0], run[-1] + 1) for run in np.split(places, np.flatnonzero(np.diff(places) > 512) + 1)]


def _is_worth_halving(program: Program, batch: int) -> bool:
    """Whether two threads should each take half of the rows, and so pass all the weights between them."""
    weights = len(program.inputs["weights"])
    first_layer = sum(each.a.size for each in wide_layers(program, batch) if program.is_varying(each.out))
    if batch <= 64 and first_layer > 0.7 * weights:
        return False  # each would better keep half of that layer
    width = jit.host().width
    return batch > width and weights > 0 and work(program.stages()[1]) * batch / width > 15_000 + 10 * weights
