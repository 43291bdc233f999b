"""One step of an optimizer, on Values and in place."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from autograd import rules
from autograd.arrays import Floats, Integers, Vector
from autograd.compiler import evaluator
from autograd.compiler.backends.llvm import jit
from autograd.compiler.backends.llvm.machine import Machine
from autograd.compiler.ir import Map, Program, Statement
from autograd.compiler.terms import Load
from autograd.compiler.update import Group, Updater


class Stepper:
    """It works the step out twice, first only to check it. That is quicker than keeping a copy to go back to."""

    def __init__(self, count: int, groups: Sequence[Group]) -> None:
        nothing = np.zeros(0, int)
        program, w = Program((), nothing > 0, nothing, nothing, np.zeros(0)).with_block(count, False)
        program, grad = program.with_block(count, False)
        updater = Updater(program, w, grad, groups, clips=False)
        maps: Any = updater.shares[0][1]
        trials = [Map(each.statements[:1]) for each in maps]
        code = (*updater.before, *trials, *updater.after, *(_unless(updater.check, each) for each in maps))
        arrays: list[Integers] = [w, grad, *updater.state]
        slots: dict[Any, Integers] = {"shared": updater.shared, **dict(enumerate(arrays))}
        self._program = replace(updater.program, code=code, inputs=slots, outputs=slots)
        self._machine = Machine(self._program, outside=arrays) if jit.is_available() else None
        self._shared, self._fields = slice(updater.shared[0], updater.shared[-1] + 1), len(updater.state)

    def step(self, weights: Vector, state: Floats, groups: Sequence[Group], steps: int) -> bool:
        """Update the weights and `state`; or change neither and return False, if anything would not be finite."""
        if state.dtype != np.float64 or state.shape[1:] != (len(weights),) or not state.flags.carray:
            return False
        with weights.arrays() as (w, grad):
            arrays = [w, grad, *state[: self._fields]]
            if self._machine:
                (memory := self._machine.memory()).attach(arrays)
                (shared := memory.numbers[self._shared])[:] = Updater.numbers(groups, steps)
                self._machine.run(memory)
                return bool(shared[2] == 0)
            given: Any = {"shared": Updater.numbers(groups, steps), **dict(enumerate(arrays))}
            found: Any = evaluator.evaluate(self._program, given)
            for number, array in enumerate(arrays):
                array[:] = found[number]
            return bool(found["shared"][2] == 0)


def _unless(check: int, update: Map) -> Map:
    first, *changes = update.statements
    is_finite = rules.equal(Load(np.full(update.size, check)), 0.0)
    return Map((first, *(Statement(s.target, rules.where(is_finite, s.value, Load(s.target))) for s in changes)))
