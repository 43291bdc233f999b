"""Derivatives of a program, in reverse mode and in forward mode, from the same rules as `backward`.

Each slot gets a twin, `size` slots further on, for its gradient or its tangent.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from autograd import rules
from autograd.compiler.errors import TraceError
from autograd.compiler.ir.program import (
    Instruction,
    Lookup,
    Loop,
    Map,
    Product,
    Program,
    Simple,
    Statement,
    assign,
    elements,
    flattened,
    mask,
    round_of_each,
)
from autograd.compiler.ir.terms import Apply, Load, Symbol, Term, walk
from autograd.custom import CustomOp
from autograd.interop.dtypes import Integers
from autograd.op import Op, real


class _OnFloats(CustomOp):
    """A custom op's partial that cannot run on terms, and so is called back like a value function."""


def reverse(program: Program, of: str, by: str, *, careful: bool, seeds_vary: bool = False) -> Program:
    """Add the input "seed", a gradient for the output `of`, and the output "gradient", with respect to the input `by`.

    `careful` lets zero win over NaN, as `backward` does. That is slower, and matters only if the result has a NaN.
    With `seeds_vary`, the rows are so many seeds for one uniform computation.
    """
    twins = _Twins(program, program.inputs[by], careful, seeds_vary)
    result = program.outputs[of]
    twins.program, seed = twins.program.with_block(len(result), seeds_vary or program.is_varying(result))
    code: list[Instruction] = [assign(result + twins.size, Load(seed), rules.add)] if len(result) else []
    wanted = mask(twins.size, [result])
    for instruction in reversed(program.code):
        code += twins.backwards(instruction, wanted)
    return replace(
        twins.program,
        code=(*program.code, *twins.tie_counts, *code),
        inputs=program.inputs | {"seed": seed},
        outputs=program.outputs | {"gradient": program.inputs[by] + twins.size},
    )


def forward(program: Program, of: str, by: str, *, careful: bool) -> Program:
    """Add the input "direction", a tangent for the input `by`, and the output "tangent", of the output `of`.

    The program is uniform, and the rows are so many directions.
    """
    twins = _Twins(program, program.inputs[by], careful, True)
    code: list[Instruction] = []
    for instruction in program.code:
        found = twins.forwards(instruction)
        code += [Loop(tuple(found))] if isinstance(instruction, Loop) and found else found
    return replace(
        twins.program,
        code=(*program.code, *twins.tie_counts, *code),
        inputs=program.inputs | {"direction": program.inputs[by] + twins.size},
        outputs=program.outputs | {"tangent": program.outputs[of] + twins.size},
    )


def tangents(program: Program, by: Integers) -> tuple[Program, list[tuple[list[Simple], list[Simple]]]]:
    """A uniform program with twins. For each instruction, the code that counts its ties, and that of its tangents."""
    twins, code = _Twins(program, by, False, False), []
    for instruction in program.code:
        twins.tie_counts = []
        code.append((twins.tie_counts, twins.forwards(instruction)))
    return twins.program, code


class _Twins:
    def __init__(self, program: Program, by: Integers, careful: bool, all_vary: bool) -> None:
        self.size, self.times = len(program.block), rules.times if careful else rules.mul
        self.program = replace(
            program,
            varying=np.append(program.varying, program.varying | all_vary),
            block=np.append(program.block, program.block + program.block.max(initial=0) + 1),
        )
        self.tie_counts: list[Simple] = []

        self.active = mask(self.size, [by])  # the slots that move when those do
        for instruction in program.code:
            count = -1
            while count != (count := int(self.active.sum())):
                for simple in flattened([instruction]):
                    self._spread(simple, whole=isinstance(instruction, Loop))
                if not isinstance(instruction, Loop):
                    break

    def _spread(self, instruction: Simple, whole: bool) -> None:
        if isinstance(instruction, Map):
            for statement in instruction.statements:
                for index, _ in self.partials_at(statement):
                    self.active[statement.target if whole else statement.target[self.active[index]]] = True
        elif any(self.active[index].any() for index in instruction.reads[: 1 + isinstance(instruction, Product)]):
            self.active[instruction.writes[0]] = True

    def partials_at(self, statement: Statement) -> list[tuple[Integers, Term]]:
        """The derivative of a statement's value with respect to each active load within it."""
        terms = walk([statement.value])
        moving = {id(term) for term in terms if isinstance(term, Load) and self.active[term.index].any()}
        for term in terms:
            if isinstance(term, Apply) and any(id(arg) in moving for arg in term.args):
                moving.add(id(term))
        totals: dict[int, Any] = {id(statement.value): 1.0}
        for term in reversed(terms):
            if isinstance(term, Apply) and id(term) in totals:
                # The result is in its slot already, unless others were combined with it.
                out = Load(statement.target) if term is statement.value and statement.combine is None else term
                for place, arg in enumerate(term.args):
                    if id(arg) in moving and not _is(derivative := _gradient(term.op, place, *term.args, out), 0):
                        part = self._product(totals[id(term)], derivative)
                        totals[id(arg)] = totals[id(arg)] + part if id(arg) in totals else part
        reached = totals.keys() & moving
        return [(term.index, totals[id(term)]) for term in terms if isinstance(term, Load) and id(term) in reached]

    def _product(self, a: Any, b: Any) -> Any:
        return b if _is(a, 1) else a if _is(b, 1) else -a if _is(b, -1) else self.times(a, b)

    def _share(self, statement: Statement) -> Any:
        """The part of a reduction's result that is due to each term: for a max, the ties share it."""
        if statement.combine in (None, rules.add):
            return 1.0
        results, places = np.unique(statement.target, return_inverse=True)
        self.program, ties = self.program.with_block(len(results), self.program.is_varying(results))
        chosen = rules.equal(statement.value, Load(statement.target))
        self.tie_counts.append(assign(ties[places], chosen, rules.add))
        return chosen / Load(ties[places])

    def forwards(self, instruction: Instruction) -> list[Simple]:
        """The instructions that give the tangents of what `instruction` writes; for a loop, in one round."""
        return [each for simple in flattened([instruction]) for each in self._tangents(simple)]

    def _tangents(self, instruction: Simple) -> Iterator[Simple]:
        size, add = self.size, rules.add
        match instruction:
            case Map(statements, bounds):
                for statement in statements:
                    if parts := [
                        self._product(Load(index + size), derivative)
                        for index, derivative in self.partials_at(statement)
                    ]:
                        tangent = self._product(sum(parts[1:], parts[0]), self._share(statement))
                        yield assign(statement.target + size, tangent, add, bounds)
            case Product(out, a, b, _, bounds):
                if self.active[a].any():
                    yield Product(out + size, a + size, b, add, bounds, self.times)
                if self.active[b].any():
                    yield Product(out + size, a, b + size, add, bounds, self.times)
            case Lookup(rows, table) if self.active[instruction.reads[0]].any():
                yield replace(instruction, rows=rows + size, table=table + size, combine=add)

    def backwards(self, instruction: Instruction, wanted: Any) -> list[Instruction]:
        """The instructions that pass gradients back through `instruction`, if it writes any `wanted` slot."""
        if not isinstance(instruction, Loop):
            return list(self._adjoints(instruction, wanted))
        inside = mask(self.size, instruction.writes)
        if not (wanted & inside).any():
            return []
        wanted |= inside
        body, after = [], []
        for each in reversed(instruction.body):
            assert each.bounds is not None
            for adjoint in self._adjoints(each, wanted):
                # What no later round reads, such as a weight's gradient, is found for all rounds at once.
                if adjoint.bounds is None or not inside[adjoint.writes[0] - self.size].any():
                    after.append(replace(adjoint, bounds=None))
                else:
                    last_round_first = np.argsort(-round_of_each(each.bounds), kind="stable")
                    body.append(elements(adjoint, last_round_first, each.bounds[-1] - each.bounds[::-1]))
        return [Loop(tuple(body)), *after] if body else list(after)

    def _adjoints(self, instruction: Simple, wanted: Any) -> Iterator[Simple]:
        size, add = self.size, rules.add
        if not any((wanted[index] & self.active[index]).any() for index in instruction.writes):
            return
        match instruction:
            case Map((statement,), bounds):
                upstream = self._product(Load(statement.target + size), self._share(statement))
                for index, derivative in self.partials_at(statement):
                    wanted[index] = True
                    yield assign(index + size, self._product(upstream, derivative), add, bounds)
            case Product(out, a, b, _, bounds):
                wanted[a] = wanted[b] = True
                if (moving := self.active[b].any(axis=0)).any():
                    yield Product(b[:, moving] + size, a[:, moving].T, out + size, add, bounds, self.times, True)
                if self.active[a].any():
                    yield Product(a + size, b.T, out.T + size, add, None, self.times, True)
            case Lookup(rows, table, key):
                wanted[table] = True
                yield Lookup(rows + size, table + size, key, add, transposed=True)


def _is(term: Any, number: float) -> bool:
    return not isinstance(term, Symbol) and term == number


def _gradient(op: Op, place: int, *terms: Any) -> Any:
    if isinstance(op, _OnFloats):
        raise TraceError(
            f"a partial of the op {op.name!r} runs only on floats, so it cannot be differentiated again. "
            "Write it with ops, and with autograd.where in place of a branch."
        )
    if op is rules.relu:  # its slope is the same at its result, so its input need not be kept
        return rules.step(terms[-1])
    try:
        derivative = op.partials[place](*terms)
        return derivative if isinstance(derivative, Symbol) else real(derivative)
    except Exception:
        if not isinstance(op, CustomOp):
            raise
        return _OnFloats(
            op.name, lambda *numbers: op.partial_at(op.partials[place], *numbers), *[rules.flat] * len(terms)
        )(*terms)
