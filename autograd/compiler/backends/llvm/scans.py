"""The code of a scalar recurrence: a loop of one uniform Map, with one element to a round.

Its speed is that of its longest chain of dependent ops, so what one round hands to the next stays in registers.
"""

from typing import Any

import numpy as np

from autograd.compiler.backends.llvm.builder import Register
from autograd.compiler.backends.llvm.kernel import Address, Kernel
from autograd.compiler.backends.llvm.maps import run_statements
from autograd.compiler.ir import Loop, Map, Program, Statement, mask
from autograd.compiler.terms import Load


def is_scan(program: Program, loop: Loop) -> bool:
    """Whether a loop is such a recurrence, in which two index arrays never meet unless they always do."""
    (first, *others) = loop.body
    if others or not isinstance(first, Map) or first.bounds is None or np.any(np.diff(first.bounds) != 1):
        return False
    indexes = [*first.reads, *first.writes]
    if any(map(program.is_varying, indexes)) or loop.rounds < 3:
        return False
    spans = [(index.min(), index.max(), index) for index in indexes]
    for low, high, written in spans[len(first.reads) :]:
        for least, most, other in spans:
            if least <= high and low <= most:
                for same in written == other, written[:-1] == other[1:]:
                    if same.any() and not same.all():
                        return False
    return True


def emit_scan(kernel: Kernel, loop: Loop) -> None:
    """The whole of a loop for which `is_scan` holds."""
    b, (instruction,) = kernel.b, loop.body
    assert isinstance(instruction, Map)
    indexes = {index.tobytes(): index for index in [*instruction.reads, *instruction.writes]}
    addresses = {key: Address(kernel, index) for key, index in indexes.items()}
    written = {index[:-1].tobytes(): index.tobytes() for index in instruction.writes}
    handed_on = {key: written[index[1:].tobytes()] for key, index in indexes.items() if index[1:].tobytes() in written}

    changes = mask(len(kernel.layout.address), instruction.writes)
    firsts = [b.load(addresses[key].pointer((0, 0))) for key in handed_on]
    with b.loop(0, loop.rounds, 1, firsts) as rounds:
        held = dict(zip(handed_on, rounds.carried, strict=True))

        def read(key: bytes) -> Register:
            if key not in held:
                held[key] = b.load(addresses[key].pointer((rounds.counter, 0)), stable=not changes[indexes[key]].any())
            return held[key]

        def load(term: Load) -> Register:
            return read(term.index.tobytes())

        def write(statement: Statement, value: Any) -> None:
            key, number = statement.target.tobytes(), kernel.math.number(value)
            held[key] = kernel.math.combine(statement.combine, read(key), number) if statement.combine else number
            b.store(held[key], addresses[key].pointer((rounds.counter, 0)))

        run_statements(kernel, instruction, load, write)
        rounds.carried = [held[source] for source in handed_on.values()]
