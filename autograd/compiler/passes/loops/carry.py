"""Differentiating a scalar recurrence while it runs, by carrying a tangent for each variable along with it.

Each step of a simulation waits for the last, so the processor is mostly idle, and a backward pass would wait as long
again. Tangents fill that idle time, side by side in one vector. For them not to wait longer than a small step does, it
is first written as one formula for each number that it hands on. The partials of those do not depend on the tangents.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from autograd import rules
from autograd.compiler.ir.program import Instruction, Loop, Map, Program, Simple, assign, work
from autograd.compiler.ir.terms import Apply, fold, walk
from autograd.compiler.passes.dead_code import eliminate_dead_code
from autograd.compiler.passes.differentiate import tangents
from autograd.compiler.passes.fuse import fused
from autograd.interop.dtypes import Integers

_MOST_VARIABLES = 8
_IDLE_OPS = 6  # that a core could do in the time for which one op keeps the next waiting


def carry_tangents(program: Program) -> Program | None:
    """Add the output "gradient", of each result with respect to the "variables". None if that is no quicker."""
    variables, results = program.inputs["variables"], program.outputs["results"]
    loops = [each for each in program.code if isinstance(each, Loop)]
    if not 0 < len(variables) <= _MOST_VARIABLES or not loops or not all(map(_is_scalar, loops)):
        return None
    if len(variables) * (work(program.code) - work(loops)) > _MOST_VARIABLES * work(loops):
        return None
    formulas = eliminate_dead_code(replace(program, code=tuple(_as_formulas(program, each) for each in program.code)))
    program = (
        formulas
        if all(_has_room(each) for each in formulas.code if isinstance(each, Loop))
        else eliminate_dead_code(program)
    )

    grown, found = tangents(program, variables)
    size, start, width = len(program.block), len(grown.block), 1 << (len(variables) - 1).bit_length()
    blocks = np.append(grown.block, (program.block + grown.block.max() + 1).repeat(width))

    def towards(direction: Any, index: Integers) -> Integers:
        """In place of each slot's one twin, it has `width` of them in a row."""
        is_twin = (size <= index) & (index < 2 * size)
        return np.where(is_twin, start + (index - size) * width + direction, index)

    def in_lanes(each: Simple) -> Simple:
        wide = each.reindexed(lambda index: towards(np.arange(width), index[:, None]).ravel())
        return replace(wide, bounds=np.arange(0, wide.writes[0].size + 1, width))

    directions = np.arange(len(variables))
    code: list[Instruction] = [assign(towards(directions, variables + size), 1.0)]
    for instruction, (tie_counts, more) in zip(program.code, found, strict=True):
        if isinstance(instruction, Loop):
            code.append(Loop((*instruction.body, *map(in_lanes, more))))
        else:
            code += [instruction, *tie_counts, *(x.reindexed(partial(towards, i)) for x in more for i in directions)]
    outputs = program.outputs | {"gradient": towards(directions, results[:, None] + size).ravel()}
    return replace(grown, code=tuple(code), varying=np.zeros(len(blocks), bool), block=blocks, outputs=outputs)


def _is_scalar(loop: Loop) -> bool:
    return all(
        isinstance(each, Map) and each.statements[0].combine in (None, rules.add)
        and np.array_equal(each.bounds, np.arange(loop.rounds + 1))  # type: ignore[arg-type]
        for each in loop.body
    )  # fmt: skip


def _as_formulas(program: Program, instruction: Instruction) -> Instruction:
    """A loop in which no statement reads what another wrote in the same round."""
    if not isinstance(instruction, Loop) or any(each.statements[0].combine for each in instruction.body):  # type: ignore[union-attr]
        return instruction
    maps = fused(program, instruction.body)
    return Loop(tuple(Map((statement,), each.bounds) for each in maps for statement in each.statements))


def _has_room(loop: Loop) -> bool:
    formulas = [each.statements[0].value for each in loop.body if isinstance(each, Map)]
    ops = sum(isinstance(term, Apply) for formula in formulas for term in walk([formula]))
    chains = fold(formulas, lambda load: 0, lambda op, *args: 1 + max(x for x in args if type(x) is int))
    return bool(ops + len(formulas) ** 2 <= _IDLE_OPS * max(chains))
