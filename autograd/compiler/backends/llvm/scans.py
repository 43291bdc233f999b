"""The code of a scalar recurrence: a loop of uniform Maps, each of which does one number or one vector in a round.

Its speed is that of its longest chain of dependent ops, so what one round hands to the next stays in registers.
"""

from typing import Any, NamedTuple

import numpy as np

from autograd.compiler.backends.llvm.arithmetic import vector
from autograd.compiler.backends.llvm.builder import Integer, Register
from autograd.compiler.backends.llvm.kernel import Address, Kernel
from autograd.compiler.backends.llvm.maps import run_statements
from autograd.compiler.ir.program import Loop, Map, Program, Statement, mask
from autograd.compiler.ir.terms import Load
from autograd.interop.dtypes import Integers


class _Track(NamedTuple):
    """What an index array names in each round: `width` neighbouring slots."""

    firsts: Integers
    width: int

    @classmethod
    def of(cls, index: Integers, rounds: int) -> _Track:
        table = index.reshape(rounds, -1)
        return cls(table[:, 0], 1 if table[0, 0] == table[0, -1] else table.shape[1])

    def slots(self) -> Integers:
        return self.firsts[:, None] + np.arange(self.width)


def is_scan(program: Program, loop: Loop) -> bool:
    """Whether a loop is such a recurrence, in which two index arrays never meet unless they always do."""
    if loop.rounds < 3 or not all(_is_regular(program, each, loop.rounds) for each in loop.body):
        return False
    tracks = [_Track.of(index, loop.rounds) for index in [*loop.reads, *loop.writes]]
    spans = [(track.firsts.min(), track.firsts.max() + track.width - 1, track) for track in tracks]
    for low, high, written in spans[len(loop.reads) :]:
        for least, most, other in spans:
            if least <= high and low <= most:
                for gaps in other.firsts - written.firsts, other.firsts[1:] - written.firsts[:-1]:
                    meet = ((-other.width < gaps) & (gaps < written.width)).any()
                    if meet and (gaps.any() or other.width != written.width):
                        return False
    return True


def _is_regular(program: Program, each: Any, rounds: int) -> bool:
    if not isinstance(each, Map) or (width := each.size // rounds) not in (1, 2, 4, 8):
        return False
    indexes = [*each.reads, *each.writes]
    if np.any(each.bounds != np.arange(rounds + 1) * width) or any(map(program.is_varying, indexes)):
        return False
    are_tracks = all((_Track.of(index, rounds).slots() == index.reshape(rounds, -1)).all() for index in indexes)
    return are_tracks and all(_Track.of(index, rounds).width == width for index in each.writes)


def emit_scan(kernel: Kernel, loop: Loop) -> None:
    """The whole of a loop for which `is_scan` holds."""
    b, changes = kernel.b, mask(len(kernel.layout.address), loop.writes)

    def key_of(index: Integers, rounds: slice = slice(None)) -> tuple[bytes, int]:
        firsts, width = _Track.of(index, loop.rounds)
        return firsts[rounds].tobytes(), width

    indexes = {key_of(index): index for index in [*loop.reads, *loop.writes]}
    addresses = {key: Address(kernel, _Track.of(index, loop.rounds).firsts) for key, index in indexes.items()}
    written = {key_of(index, slice(-1)): key_of(index) for index in loop.writes}
    handed_on = {key: source for key, x in indexes.items() if (source := written.get(key_of(x, slice(1, None))))}

    def fetch(key: tuple[bytes, int], at: Integer) -> Register:
        return b.load(addresses[key].pointer((at, 0)), vector(key[1]), stable=not changes[indexes[key]].any())

    with b.loop(0, loop.rounds, 1, [fetch(key, 0) for key in handed_on]) as rounds:
        held = dict(zip(handed_on, rounds.carried, strict=True))

        def read(key: tuple[bytes, int]) -> Register:
            if key not in held:
                held[key] = fetch(key, rounds.counter)
            return held[key]

        def load(term: Load) -> Register:
            return read(key_of(term.index))

        def write(statement: Statement, value: Any) -> None:
            key = key_of(statement.target)
            number = kernel.math.number(value, key[1])
            held[key] = kernel.math.combine(statement.combine, read(key), number) if statement.combine else number
            b.store(held[key], addresses[key].pointer((rounds.counter, 0)))

        for instruction in loop.body:
            assert isinstance(instruction, Map)
            run_statements(kernel, instruction, load, write)
        rounds.carried = [held[source] for source in handed_on.values()]
