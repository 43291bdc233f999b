"""Gradient descent inside the kernel: many optimizer steps for one call from Python."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from autograd.arrays import Floats, Integers, read_data, write_data
from autograd.compiler.machine import CALL_CELLS, CALL_NANOSECONDS, TO_LIVE, Machine, aligned_zeros
from autograd.compiler.tape import CAREFUL, FIRST_LEAF
from autograd.value import Value


class Descent:
    """A private copy of some weights and of their optimizer's state, which the kernel trains.

    The machine's one output is the loss of a row.
    """

    def __init__(
        self, machine: Machine, weights: Sequence[Value], rule: Callable[..., Any], memories: int, settings: int
    ) -> None:
        from autograd.compiler.native import jit

        tape = machine.tape
        is_whole = tape.live == weights  # as is usual, and much quicker to see than to look each one up
        # A weight that is not on the tape has no gradient, but it may still decay.
        if not is_whole and (unused := [weight for weight in weights if weight not in machine.slot_of]):
            slots = np.append(tape.live_slots, tape.u_size + np.arange(len(unused)))
            machine = Machine(
                replace(tape, live=tape.live + unused, live_slots=slots, u_size=tape.u_size + len(unused))
            )
        self.machine, self._weights = machine, weights
        self._descend, self._update = jit.descend(), jit.update(rule, 1 + settings, memories)
        self._slots = tape.live_slots if is_whole else np.array([machine.slot_of[weight] for weight in weights])
        ordered = np.sort(self._slots)
        starts = np.flatnonzero(np.diff(ordered, prepend=-2) != 1)
        self._spans = np.column_stack([ordered[starts], np.diff(starts, append=len(ordered))])
        self._memory = machine.new_memory()
        self._state = aligned_zeros(memories * machine.u_size).reshape(memories, machine.u_size)

    def steps_per_call(self, batch_size: int) -> int:
        """How many batches to give `run` at once."""
        tape = self.machine.tape
        by_time = CALL_NANOSECONDS // (tape.work * batch_size + 4 * tape.u_size + 1000)
        return max(1, min(by_time, CALL_CELLS // (batch_size * (len(tape.noise) + 1))))

    def load(self, state: Floats, settings: Sequence[float], steps: int) -> None:
        """Take up the Values' current `.data`, and this state of the optimizer."""
        self._memory[self.machine.tape.live_slots] = read_data(self.machine.tape.live)
        for mine, given in zip(self._state, state, strict=True):
            mine[self._slots] = given
        self._settings = np.array([steps, *settings], np.float64)

    def store(self) -> tuple[Floats, int]:
        """Write the weights back to their Values. Return the optimizer's state and its count of steps."""
        write_data(self._weights, self._memory[self._slots])
        return self._state.take(self._slots, axis=1), int(self._settings[0])

    def run(self, rows: Floats, order: Integers, bounds: Integers) -> Floats:
        """Step on each batch `rows[order[bounds[i]:bounds[i + 1]]]`, and return their losses.

        Stops short of the first step whose loss, gradient or new weights would not be finite.
        """
        machine, losses = self.machine, np.empty(len(bounds) - 1)
        noise = machine.draw_noise(len(order))
        memory = self._memory
        changing = (memory[: machine.u_size], self._state, self._settings)
        before = [array.copy() for array in changing]

        def descend(count: int, careful: bool) -> int:
            memory[CAREFUL], memory[len(memory) // 2 :][: machine.u_size] = careful, 0
            batches = machine.program(TO_LIVE), memory, rows, order, noise, bounds, losses[:count]
            sound: int = self._descend(*batches, self._update.address, self._spans, self._state, self._settings)
            if sound < count:  # checking ahead would slow every step, so undo the whole run
                fault = memory[:FIRST_LEAF].copy()
                for array, saved in zip(changing, before, strict=True):
                    array[:] = saved
                machine.raise_fault(fault)
            return sound

        count = len(losses)
        if (fast := descend(count, careful=False)) < count and (sound := descend(count, careful=True)) < count:
            count = descend(sound, careful=sound > fast)
        return losses[:count]
