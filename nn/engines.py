"""Two ways to take optimizer steps on a run of batches: all inside the kernel, or one by one in Python."""

import math
from itertools import pairwise

import numpy as np

from autograd.arrays import Floats, Integers, add_grads, read_data, read_grads, write_data, zero_grads
from autograd.compiler.descent import Descent
from autograd.compiler.machine import Machine, side_by_side
from autograd.reductions import BadIndexError
from nn.optim import DivergenceError, Optimizer, adam, rmsprop, sgd
from nn.running import Runner

_KERNEL_RULES = (sgd, adam, rmsprop)
_LONGEST_STEP = 300_000_000  # nanoseconds: the kernel cannot hear Ctrl-C in the middle of one


class LoopEngine:
    """The ordinary training loop. It serves any model and any optimizer."""

    steps_per_run = 1

    def __init__(self, runner: Runner, machine: Machine | None, optimizer: Optimizer, X: Floats, y: Floats) -> None:
        self._runner, self._machine, self._optimizer, self._data = runner, machine, optimizer, (X, y)
        self._start = read_data(optimizer.parameters), optimizer.state_dict()
        # The loop leaves `.grad` as it found it, as the kernel does.
        self._leaves = list(
            dict.fromkeys([*optimizer.parameters, *(machine.tape.live if machine else runner.parameters())])
        )
        self._gradients: Floats | None = None

    def run(self, order: Integers, bounds: Integers) -> Floats:
        """Step on each batch `order[bounds[i]:bounds[i + 1]]` until one diverges. Returns the sound losses."""
        if self._gradients is None:
            self._gradients = read_grads(self._leaves)
        losses = []
        for start, stop in pairwise(bounds):
            self._optimizer.zero_grad()
            if not math.isfinite(loss := self._backward(order[start:stop])):
                break
            try:
                self._optimizer.step()
            except DivergenceError:
                break
            losses.append(loss)
        return np.array(losses)

    def _backward(self, batch: Integers) -> float:
        if self._machine:
            try:
                return self._machine.backward(*(column[batch] for column in self._data))
            except BadIndexError:
                self._machine.evaluate(*self._data)  # raises it again, with the row's number in all the data
                raise
        mean = 0.0
        for row in batch:  # one graph at a time, however large the batch
            share = self._runner.on_row(self._data, row) / len(batch)
            share.backward()
            mean += share.data
        return mean

    def store(self) -> None:
        """Hand the model and the optimizer back, up to date."""
        if self._gradients is not None:
            zero_grads(self._leaves)
            add_grads(self._leaves, self._gradients)
            self._gradients = None

    def undo(self) -> None:
        """Take back every step. For use before the first `store`."""
        write_data(self._optimizer.parameters, self._start[0])
        self._optimizer.load_state_dict(self._start[1])


class KernelEngine:
    """The same loop as machine code, on a copy of the weights."""

    def __init__(self, machine: Machine, optimizer: Optimizer, rows: Floats, batch_size: int) -> None:
        self._optimizer, self._rows, self._memories = optimizer, rows, optimizer.memories()
        self._descent = Descent(
            machine, optimizer.parameters, type(optimizer).rule, self._memories, len(optimizer.settings())
        )
        self.steps_per_run = self._descent.steps_per_call(batch_size)
        self._is_ahead = False

    def run(self, order: Integers, bounds: Integers) -> Floats:
        """As `LoopEngine.run`."""
        if not self._is_ahead:
            optimizer = self._optimizer
            self._descent.load(optimizer.state[: self._memories], optimizer.settings(), optimizer.steps)
            self._is_ahead = True
        return self._descent.run(self._rows, order, bounds)

    def store(self) -> None:
        """As `LoopEngine.store`. The next run starts from whatever they then hold."""
        if self._is_ahead:
            self._optimizer.state[: self._memories], self._optimizer.steps = self._descent.store()
            self._is_ahead = False

    def undo(self) -> None:
        """As `LoopEngine.undo`."""
        self._is_ahead = False


class Engines:
    """Picks the engine that suits the model and the optimizer as they are now."""

    def __init__(self, runner: Runner, optimizer: Optimizer, X: Floats, y: Floats, batch_size: int) -> None:
        self._runner, self._optimizer, self._data, self._batch_size = runner, optimizer, (X, y), batch_size
        self._made_for: object = None

    def current(self) -> LoopEngine | KernelEngine:
        """The last engine, unless the model has had to be traced again."""
        machine, optimizer = self._runner.machine(*self._data), self._optimizer
        if self._made_for != (machine, optimizer.memories(), optimizer.parameters):
            self._made_for = (machine, optimizer.memories(), list(optimizer.parameters))
            if machine and machine.all_leaves and machine.slot_of.keys().isdisjoint(optimizer.parameters):
                raise ValueError("the loss depends on none of the optimizer's parameters: are they another model's?")
            self._engine = self._make(machine)
        return self._engine

    def _make(self, machine: Machine | None) -> LoopEngine | KernelEngine:
        optimizer = self._optimizer
        is_stock = getattr(optimizer.step, "__func__", None) is Optimizer.step and type(optimizer).rule in _KERNEL_RULES
        if machine and is_stock and machine.all_leaves and machine.tape.work * self._batch_size < _LONGEST_STEP:
            return KernelEngine(machine, optimizer, side_by_side(list(self._data)), self._batch_size)
        return LoopEngine(self._runner, machine, optimizer, *self._data)
