"""Starting the sums. The first `+=` on a slot becomes `=` where it can, and elsewhere the slot is cleared first.

Until this pass, a slot that nothing has written counts as cleared.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from autograd import rules
from autograd.compiler.ir.program import (
    IDENTITY,
    Instruction,
    Lookup,
    Loop,
    Map,
    Program,
    Simple,
    assign,
    flattened,
    mask,
    round_of_each,
)
from autograd.interop.dtypes import Integers


def initialise(program: Program) -> Program:
    """The same program, which now needs no slot to start from any number. Each Map has one statement."""
    size = len(program.block)
    ready = mask(size, [program.constant_slots, *program.inputs.values()])
    first_write = np.zeros(size, np.int64)
    code: list[Instruction] = []

    def clear(index: Integers, number: float) -> None:
        if (slots := np.unique(index[~ready[index]])).size:
            code.append(assign(slots, number))
            ready[slots] = True

    for instruction in (each for stage in program.stages() for each in stage):
        body = list(flattened([instruction]))
        times = [_times(each, turn, len(body)) for turn, each in enumerate(body)]
        for each in body:
            first_write[each.writes[0]] = np.iinfo(np.int64).max
        for each, time in zip(body, times, strict=True):
            np.minimum.at(first_write, each.writes[0].ravel(), time.ravel())

        for place, (each, time) in enumerate(zip(body, times, strict=True)):
            target = each.writes[0]
            adds_rows = any(map(program.is_varying, each.reads)) and not program.is_varying(target)
            is_first = (first_write[target] == time).all() and not ready[target].any()
            if is_first and not adds_rows and not (isinstance(each, Lookup) and each.transposed):
                body[place] = _as_assignment(each)
        for each in body:
            ready[each.writes[0]] |= _combine(each) is None
        for each in body:
            clear(each.writes[0], IDENTITY.get(_combine(each), 0.0))
        for index in instruction.reads:
            clear(index, 0.0)
        code += [Loop(tuple(body))] if isinstance(instruction, Loop) else body
    for index in program.outputs.values():
        clear(index, IDENTITY[rules.add])
    return replace(program, code=tuple(code))


def _times(instruction: Simple, turn: int, turns: int) -> Integers:
    """For each write, a number that is larger for each later one."""
    target = instruction.writes[0]
    order = np.arange(target.size).reshape(target.shape)
    if instruction.bounds is None:
        return order
    return ((round_of_each(instruction.bounds) * turns + turn) << 32).reshape(-1, *[1] * (target.ndim - 1)) + order


def _combine(instruction: Simple) -> Any:
    return instruction.statements[0].combine if isinstance(instruction, Map) else instruction.combine


def _as_assignment(instruction: Simple) -> Simple:
    if isinstance(instruction, Map):
        return replace(instruction, statements=(replace(instruction.statements[0], combine=None),))
    return replace(instruction, combine=None)
