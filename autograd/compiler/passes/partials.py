"""Working out an activation's slope together with its value, since both come from the same exponential."""

from collections.abc import Iterator
from dataclasses import replace

from autograd import rules, special
from autograd.compiler.ir.program import Instruction, Loop, Map, Program, Simple, assign, flattened
from autograd.compiler.ir.terms import Apply, Load

_COSTLY = {rules.tanh, rules.sigmoid, rules.softplus, rules.silu, special.gelu}


def keep_partials(program: Program) -> Program:
    """A program with the same results and first derivatives."""

    def with_slope(instruction: Simple) -> Iterator[Simple]:
        nonlocal program
        statement = instruction.statements[0] if isinstance(instruction, Map) else None
        if not statement or not isinstance(value := statement.value, Apply) or value.op not in _COSTLY:
            yield instruction
            return
        (x,), target = value.args, statement.target
        program, derivative = program.with_block(len(target), program.is_varying(target))
        yield assign(derivative, rules.stop_gradient(value.op.partials[0](x, value)), None, instruction.bounds)
        yield assign(target, rules.attach(rules.stop_gradient(value), x, Load(derivative)), None, instruction.bounds)

    code: list[Instruction] = []
    for instruction in program.code:
        body = [each for simple in flattened([instruction]) for each in with_slope(simple)]
        code += [Loop(tuple(body))] if isinstance(instruction, Loop) else body
    return replace(program, code=tuple(code))
