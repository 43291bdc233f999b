"""Packing the slots. A varying block takes the place of one that is finished with, so that more stays in the cache."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from autograd.compiler.ir.program import LINE, Map, Program
from autograd.compiler.ir.terms import loads
from autograd.interop.dtypes import Integers

_MOST_STATEMENTS = 8  # of a Map, that are looked at


def allocate(program: Program) -> Program:
    """The same program, renumbered: first its uniform slots, and then its varying ones."""
    code = [each for stage in program.stages() for each in stage]
    starts = np.flatnonzero(np.diff(program.block, prepend=-1))
    sizes = np.diff(starts, append=len(program.block))
    block_of = np.repeat(np.arange(len(starts)), sizes)

    first, last = np.full(len(starts), len(code) + 2), np.full(len(starts), -1)
    touched = [[program.constant_slots, *program.inputs.values()], *([*each.reads, *each.writes] for each in code)]
    for time, indexes in enumerate([*touched, list(program.outputs.values())]):
        for index in indexes:
            blocks = block_of[index]
            first[blocks], last[blocks] = np.minimum(first[blocks], time), time

    home = np.arange(len(starts))  # the block whose place each takes
    for time, each in enumerate(code, 1):
        for source, target in _in_place(each) if isinstance(each, Map) and program.is_varying(each.writes[0]) else ():
            old, new = block_of[source[0]], block_of[target[0]]
            is_free = last[home[old]] == time == first[new] < last[new] and home[new] == new
            if is_free and program.varying[source[0]] and program.varying[target[0]] and sizes[old] == sizes[new]:
                is_aligned = (source - starts[old] == target - starts[new]).all() and (block_of[source] == old).all()
                if is_aligned and sum(old in block_of[index] for index in [*each.reads, *each.writes]) == 1:
                    home[new], last[home[old]] = home[old], last[new]

    place, uniform_size = np.zeros(len(starts), np.int64), 0
    used, varying = np.flatnonzero((last >= 0) & (home == np.arange(len(home)))), program.varying[starts]
    for block in used[~varying[used]]:
        place[block] = uniform_size + (-uniform_size % LINE if sizes[block] >= LINE else 0)
        uniform_size = place[block] + sizes[block]
    end = uniform_size = uniform_size + -uniform_size % LINE

    taken: list[tuple[int, int, int]] = []  # start, stop, and the time of the last use
    for block in sorted(used[varying[used]].tolist(), key=first.__getitem__):
        taken, start = sorted(span for span in taken if span[2] >= first[block]), uniform_size
        for low, high, _ in taken:
            if low - start >= sizes[block]:
                break
            start = high
        place[block], end = start, max(end, start + sizes[block])
        taken.append((start, start + sizes[block], last[block]))

    new = np.arange(len(block_of)) + (place[home] - starts)[block_of]
    is_varying = np.arange(end) >= uniform_size
    return replace(
        program,
        code=tuple(each.reindexed(new.__getitem__) for each in code),
        varying=is_varying,
        block=is_varying.astype(np.int64),
        constant_slots=new[program.constant_slots],
        inputs={name: new[index] for name, index in program.inputs.items()},
        outputs={name: new[index] for name, index in program.outputs.items()},
    )


def _in_place(instruction: Map) -> Iterator[tuple[Integers, Integers]]:
    """Slots that a Map has read by the time that it assigns to some others. The result may then overwrite them."""
    values = [statement.value for statement in instruction.statements]
    for count, statement in enumerate(instruction.statements[:_MOST_STATEMENTS], 1):
        if not statement.combine:
            yield from ((load.index, statement.target) for load in loads(values[:count]))
