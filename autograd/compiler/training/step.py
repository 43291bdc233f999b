"""One step of an optimizer, on Values and in place."""

from collections.abc import Sequence
from dataclasses import replace
from operator import is_
from typing import Any

import numpy as np

from autograd.compiler.backends.llvm import jit
from autograd.compiler.backends.llvm.machine import CallbackError, Machine, Memory
from autograd.compiler.ir import interpreter
from autograd.compiler.ir.program import Map, Program, Statement, mask
from autograd.compiler.ir.terms import Load
from autograd.compiler.training.update import CHECK, STEPS, UpdateGroup, Updater
from autograd.interop.dtypes import Floats, Integers
from autograd.storage import Vector


class Stepper:
    """As it goes, it keeps each number that it overwrites, to go back to."""

    def __init__(self, count: int, groups: Sequence[UpdateGroup]) -> None:
        nothing = np.zeros(0, int)
        program, w = Program((), nothing > 0, nothing, nothing, np.zeros(0)).with_block(count, False)
        program, grad = program.with_block(count, False)
        updater = Updater(program, w, grad, groups, clips=False)
        self._slots = [w, grad, *updater.state]
        program, self._kept = updater.program.aligned().with_block(len(updater.program.block), False)
        maps: Any = updater.by_thread[0]
        self._is_written = mask(len(self._kept), (index for each in maps for index in each.writes))
        code = (*updater.before, *(_keeping(each, self._kept) for each in maps), *updater.after)
        named: dict[Any, Integers] = {"shared": updater.shared, **dict(enumerate(self._slots))}
        self._program = replace(program, code=code, inputs=named, outputs=named)
        self._machine = Machine(self._program, outside=self._slots) if jit.is_available() else None
        self._memory = self._machine and Memory(self._machine.layout)
        self._shared = slice(updater.shared[0], updater.shared[-1] + 1)
        self._attached: tuple[Any, ...] = None, None, None

    def step(self, weights: Vector, state: Floats, groups: Sequence[UpdateGroup], steps: int) -> bool:
        """Update the weights and `state`; or change neither and return False, if anything would not be finite."""
        if state.dtype != np.float64 or state.shape[1:] != (len(weights),) or not state.flags.carray:
            return False
        return weights.edit(self._run if self._machine else self._evaluate, state, Updater.numbers(groups, steps))

    def _run(self, w: Floats, grad: Floats, state: Floats, shared: list[float]) -> bool:
        assert self._machine and self._memory
        if not all(map(is_, self._attached, (w, grad, state))):
            self._memory.attach([w, grad, *state][: len(self._slots)])
            self._attached = w, grad, state
        numbers, is_good = self._memory.numbers, False  # every slot is uniform, and so is its own address
        (found := numbers[self._shared])[:] = shared
        try:
            self._machine.run(self._memory)
            is_good = bool(found[CHECK] == 0)
        except CallbackError:
            pass  # the step in Python will raise it
        finally:
            if not is_good and found[STEPS] > shared[STEPS]:
                for array, slots in zip([w, grad, *state], self._slots, strict=False):
                    np.copyto(array, numbers[self._kept[slots]], where=self._is_written[slots])
        return is_good

    def _evaluate(self, w: Floats, grad: Floats, state: Floats, shared: list[float]) -> bool:
        arrays: dict[Any, Any] = dict(enumerate([w, grad, *state][: len(self._slots)]))
        found: Any = interpreter.evaluate(self._program, {"shared": shared, **arrays})
        if found["shared"][CHECK] != 0:
            return False
        for number, array in arrays.items():
            array[:] = found[number]
        return True


def _keeping(update: Map, kept: Integers) -> Map:
    check, *changes = update.statements
    return Map((check, *(Statement(kept[each.target], Load(each.target)) for each in changes), *changes))
