"""Packing the slots. A varying block takes the place of one that is finished with, so that more stays in the cache."""

from dataclasses import replace

import numpy as np

from autograd.compiler.ir import Program

_ALIGNMENT = 8  # slots: a cache line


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

    place, uniform_size = np.zeros(len(starts), np.int64), 0
    used, varying = np.flatnonzero(last >= 0), program.varying[starts]
    for block in used[~varying[used]]:
        place[block] = uniform_size + (-uniform_size % _ALIGNMENT if sizes[block] >= _ALIGNMENT else 0)
        uniform_size = place[block] + sizes[block]
    end = uniform_size = uniform_size + -uniform_size % _ALIGNMENT

    taken: list[tuple[int, int, int]] = []  # start, stop, and the time of the last use
    for block in sorted(used[varying[used]].tolist(), key=first.__getitem__):
        taken, start = sorted(span for span in taken if span[2] >= first[block]), uniform_size
        for low, high, _ in taken:
            if low - start >= sizes[block]:
                break
            start = high
        place[block], end = start, max(end, start + sizes[block])
        taken.append((start, start + sizes[block], last[block]))

    new = np.arange(len(block_of)) + (place - starts)[block_of]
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
