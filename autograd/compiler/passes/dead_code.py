"""Dead-code elimination: dropping what nothing reads."""

from dataclasses import replace

from autograd.compiler.ir.program import Instruction, Loop, Map, Program, Simple, mask
from autograd.compiler.ir.terms import loads


def eliminate_dead_code(program: Program) -> Program:
    """The same program without the writes that no output needs."""
    needed = mask(len(program.block), program.outputs.values())

    def needed_part(instruction: Simple) -> Simple | None:
        if not isinstance(instruction, Map):
            if not needed[instruction.writes[0]].any():
                return None
            for index in instruction.reads:
                needed[index] = True
            return instruction
        kept = []
        for statement in reversed(instruction.statements):
            if needed[statement.target].any():
                kept.append(statement)
                for load in loads([statement.value]):
                    needed[load.index] = True
        return replace(instruction, statements=tuple(reversed(kept))) if kept else None

    code: list[Instruction] = []
    for instruction in reversed(program.code):
        if not isinstance(instruction, Loop):
            code += filter(None, [needed_part(instruction)])
            continue
        count = -1
        while count != (count := int(needed.sum())):  # a round may need what a later instruction wrote in the last
            body = [*filter(None, map(needed_part, reversed(instruction.body)))]
        code += [Loop(tuple(reversed(body)))] if body else []
    return replace(program, code=tuple(reversed(code)))
