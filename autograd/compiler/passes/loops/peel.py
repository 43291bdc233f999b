"""Making a scalar recurrence regular, so that a back end can keep it in registers.

Its first and last rounds differ from the rest, since they begin from constants or feed nothing. They are peeled off,
and what remains is split until each instruction does one element in a round, at slots that advance evenly.
"""

from dataclasses import replace

import numpy as np

from autograd import rules
from autograd.compiler.ir.program import Instruction, Loop, Map, Program, Simple, elements, unrolled

_MOST_PEELED, _FEWEST_ROUNDS, _MOST_ELEMENTS = 3, 16, 400  # rounds at each end; rounds; elements in a round


def peel_loops(program: Program) -> Program:
    """The same program, with its small uniform loops made regular."""
    code: list[Instruction] = []
    for instruction in program.code:
        is_uniform = not any(map(program.is_varying, instruction.writes))
        code += _peeled(instruction) if isinstance(instruction, Loop) and is_uniform else [instruction]
    return replace(program, code=tuple(code))


def _peeled(loop: Loop) -> list[Instruction]:
    if loop.rounds < _FEWEST_ROUNDS or not all(map(_can_split, loop.body)):
        return [loop]
    counts = np.diff([each.bounds for each in loop.body], axis=1)
    middle = loop.rounds // 2
    usual = counts[:, middle]
    if usual.sum() > _MOST_ELEMENTS or usual.max() > 12:
        return [loop]
    start, stop = _run_around(middle, (counts == usual[:, None]).all(axis=0))
    if stop - start < _FEWEST_ROUNDS - 2 * _MOST_PEELED:
        return [loop]

    even = np.ones(stop - start - 1, bool)  # whether each round leads to the next as the middle one does
    centre = min(middle - start, len(even) - 1)
    for each in loop.body:
        assert each.bounds is not None
        for index in [*each.reads, *each.writes]:
            steps = np.diff(index[each.bounds[start] : each.bounds[stop]].reshape(stop - start, -1), axis=0)
            even &= (steps == steps[centre]).all(axis=1)
    first, last = _run_around(centre, even)
    if max(start + first, loop.rounds - (start + last + 1)) <= _MOST_PEELED:
        start, stop = start + first, start + last + 1
    if max(start, loop.rounds - stop) > _MOST_PEELED:
        return [loop]

    body = [
        elements(each, each.bounds[start:stop] + i, np.arange(stop - start + 1))  # type: ignore[index]
        for each, count in zip(loop.body, usual, strict=True)
        for i in range(count)
    ]
    return [*unrolled(loop, range(start)), Loop(tuple(body)), *unrolled(loop, range(stop, loop.rounds))]


def _can_split(instruction: Simple) -> bool:
    """The terms of a max must stay together, since its derivative counts the ties among them."""
    return isinstance(instruction, Map) and all(each.combine in (None, rules.add) for each in instruction.statements)


def _run_around(place: int, flags: np.ndarray) -> tuple[int, int]:
    """The bounds of the run of true flags that includes `place`."""
    breaks = np.flatnonzero(~flags)
    return int(breaks[breaks < place].max(initial=-1)) + 1, int(breaks[breaks > place].min(initial=len(flags)))
