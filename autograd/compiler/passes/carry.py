"""Differentiating a small scalar recurrence while it runs, by carrying a tangent for each variable along with it.

Each step of a simulation waits for the last, so the processor is mostly idle, and a backward pass would wait as long
again. Tangents fill that idle time. For them not to wait longer than the step does, the step is first written as one
formula for each number that it hands on. The slopes of those do not depend on the tangents.
"""

from dataclasses import replace

import numpy as np

from autograd.compiler.ir import Instruction, Loop, Map, Program, assign, flattened, work
from autograd.compiler.passes.differentiate import tangents
from autograd.compiler.passes.fuse import fused
from autograd.compiler.passes.prune import prune
from autograd.compiler.terms import Apply, fold, walk

_MOST_VARIABLES = 8
_IDLE_OPS = 12  # that a core could do in the time for which one op keeps the next waiting


def carry_tangents(program: Program) -> Program | None:
    """Add the output "gradient": the derivatives of each result by the "variables". None if it would not be quicker."""
    variables, results = program.inputs["variables"], program.outputs["results"]
    loops = [each for each in program.code if isinstance(each, Loop)]
    if not 0 < len(variables) <= _MOST_VARIABLES or not loops or not all(map(_is_scalar, loops)):
        return None
    if len(variables) * (work(program.code) - work(loops)) > _MOST_VARIABLES * work(loops):
        return None
    program = prune(replace(program, code=tuple(_as_formulas(program, each) for each in program.code)))
    if not all(_has_room(each, len(variables)) for each in program.code if isinstance(each, Loop)):
        return None

    code = [[each] for each in program.code]
    seeds, columns, grown = list[Instruction](), [], program
    for variable in variables[:, None]:
        grown, twins, found = tangents(program, variable, grown)
        seeds.append(assign(variable + twins, 1.0))
        columns.append(results + twins)
        for together, more in zip(code, found, strict=True):
            together += more
    return replace(
        grown,
        code=(*seeds, *(each for together in code for each in _joined(together))),
        outputs=program.outputs | {"gradient": np.stack(columns, axis=1).ravel()},
    )


def _is_scalar(loop: Loop) -> bool:
    return all(isinstance(each, Map) and each.size == loop.rounds and _is_assignment(each) for each in loop.body)


def _is_assignment(instruction: Map) -> bool:
    assert instruction.bounds is not None
    return bool((np.diff(instruction.bounds) == 1).all()) and not instruction.statements[0].combine


def _as_formulas(program: Program, instruction: Instruction) -> Instruction:
    """A loop in which no statement reads what another wrote in the same round."""
    if not isinstance(instruction, Loop):
        return instruction
    maps = fused(program, instruction.body)
    return Loop(tuple(Map((statement,), each.bounds) for each in maps for statement in each.statements))


def _has_room(loop: Loop, variables: int) -> bool:
    formulas = [each.statements[0].value for each in loop.body if isinstance(each, Map)]
    ops = sum(isinstance(term, Apply) for formula in formulas for term in walk([formula]))
    chains = fold(formulas, lambda load: 0, lambda op, *args: 1 + max(x for x in args if type(x) is int))
    return bool(ops + variables * len(formulas) ** 2 <= _IDLE_OPS * max(chains))


def _joined(code: list[Instruction]) -> list[Instruction]:
    return [Loop(tuple(flattened(code)))] if isinstance(code[0], Loop) else code
