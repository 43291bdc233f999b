"""Fusing Maps over the same elements into one, so that what one gives the next need not go through memory."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from autograd import rules
from autograd.compiler.ir.program import Instruction, Loop, Map, Program, Statement, round_of_each
from autograd.compiler.ir.terms import Term, fold, rebuilt
from autograd.interop.dtypes import Integers

_LOOK_BACK = 8  # instructions that a Map may be moved past
_MOST_STATEMENTS = 1000


def fuse(program: Program) -> Program:
    """The same program with fewer Maps."""
    return replace(program, code=tuple(each for stage in program.stages() for each in fused(program, stage)))


class _Access:
    """An index array, ready to be compared with many others."""

    def __init__(self, index: Integers, writes: bool, combine: Any = None) -> None:
        self.index, self.writes, self.combine = index, writes, combine
        self.low, self.high = index.min(), index.max()

    def meets(self, other: _Access) -> bool:
        """Whether their order matters. Sums can be added to in any order."""
        if self.low > other.high or other.low > self.high or not (self.writes or other.writes):
            return False
        return not (self.combine is other.combine is rules.add) and bool(np.isin(self.index, other.index).any())


class _Kernel:
    """An instruction that may still gain statements."""

    def __init__(self, program: Program, instruction: Instruction) -> None:
        self.instruction = instruction
        self.statements = list(instruction.statements) if isinstance(instruction, Map) else []
        self.accesses = [_Access(index, False) for index in instruction.reads]
        self.accesses += [_Access(s.target, True, s.combine) for s in self.statements]
        self.accesses += [] if self.statements else [_Access(index, True) for index in instruction.writes]
        self.from_rows = any(program.is_varying(access.index) for access in self.accesses)

    def clashes(self, later: _Kernel) -> list[tuple[_Access, _Access]]:
        return [(mine, theirs) for theirs in later.accesses for mine in self.accesses if mine.meets(theirs)]

    def can_take(self, later: _Kernel) -> bool:
        mine, theirs = self.instruction, later.instruction
        if not isinstance(mine, Map) or not isinstance(theirs, Map) or len(self.statements) >= _MOST_STATEMENTS:
            return False
        if mine.size != theirs.size or self.from_rows != later.from_rows:
            return False
        if not np.array_equal(mine.bounds, theirs.bounds):  # type: ignore[arg-type]
            return False
        if mine.size == 1 or (mine.bounds is not None and np.diff(mine.bounds).max() == 1):
            return True  # with one element at a time, nothing changes places
        return all(self._keeps_order(a, b) for a, b in self.clashes(later))

    def _keeps_order(self, mine: _Access, theirs: _Access) -> bool:
        """Whether each slot that both touch is touched by one element of each, or in different rounds."""
        a, b, bounds = mine.index, theirs.index, self.instruction.bounds  # type: ignore[union-attr]
        if bounds is not None:
            rounds = round_of_each(bounds) << 32
            a, b = a + rounds, b + rounds
            if not np.isin(a, b).any():
                return True
        return bool(np.array_equal(a, b)) and len(np.unique(a)) == len(a)

    def finished(self) -> Instruction:
        whole = self.instruction
        return replace(whole, statements=_forwarded(self.statements)) if isinstance(whole, Map) else whole


def fused(program: Program, code: Sequence[Instruction]) -> list[Any]:
    """Some instructions of one stage, or the body of a loop, with fewer Maps."""
    kernels: list[_Kernel] = []
    for instruction in code:
        if isinstance(instruction, Loop):
            instruction = Loop(tuple(fused(program, instruction.body)))
        new = _Kernel(program, instruction)
        host = None
        for kernel in kernels[: -_LOOK_BACK - 1 : -1]:
            if kernel.can_take(new):
                host = kernel
            if host or kernel.clashes(new):
                break
        if host:
            host.statements += new.statements
            host.accesses += new.accesses
        else:
            kernels.append(new)
    return [kernel.finished() for kernel in kernels]


def _forwarded(statements: list[Statement]) -> tuple[Statement, ...]:
    """Use each value in place of loading it back, join the sums into one target, and load nothing twice."""
    done: list[Statement | None] = []
    known: dict[bytes, Term] = {}  # what some slots hold
    latest: dict[bytes, int] = {}  # the statement that last wrote them
    writes: dict[bytes, _Access] = {}

    for statement in statements:
        (value,) = fold([statement.value], lambda load: known.setdefault(load.index.tobytes(), load), rebuilt)
        key, combine = statement.target.tobytes(), statement.combine
        access = writes[key] = _Access(statement.target, True)
        for other in [other for other in latest if other != key and _collide(writes[other], access)]:
            del latest[other]
            known.pop(other, None)
        if (
            combine is rules.add
            and key in latest
            and (earlier := done[latest[key]])
            and earlier.combine in (None, combine)
        ):
            done[latest[key]], value, combine = None, rules.add(earlier.value, value), earlier.combine
        latest[key] = len(done)
        done.append(Statement(statement.target, value, combine))
        if combine is None:
            known[key] = value
        else:
            known.pop(key, None)
    return tuple(filter(None, done))


def _collide(a: _Access, b: _Access) -> bool:
    """Whether some element writes one slot through both."""
    return bool(a.low <= b.high and b.low <= a.high and (a.index == b.index).any())
