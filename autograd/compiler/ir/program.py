"""The intermediate representation that every pass and back end shares.

A program works on numbered slots. A *uniform* slot holds one number, as for a weight; a *varying* slot holds one for
each row of the batch. An instruction does the same thing to many slots, which it names in arrays of slot numbers, so
a layer or a convolution is one instruction that reads its inputs where they are.

A slot is read only after its last write. Writing a varying number to a uniform slot adds up the rows.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autograd import rules
from autograd.compiler.ir.terms import Load, Term, fold, loads, rebuilt
from autograd.interop.dtypes import Floats, Integers

type Reindex = Callable[[Integers], Integers]

LINE = 8  # uniform slots in a cache line

# How a write meets what the slot holds, and what the slot must start from.
IDENTITY: dict[Any, float] = {rules.add: 0.0, rules.maximum: -np.inf, rules.minimum: np.inf}


@dataclass(frozen=True, eq=False)
class Statement:
    """`target = value`; or, with `combine`, `target = combine(target, value)`."""

    target: Integers
    value: Term
    combine: Any = None


@dataclass(frozen=True, eq=False)
class Map:
    """Statements that run for each element in turn. Elements may share a target, which makes a reduction."""

    statements: tuple[Statement, ...]
    bounds: Integers | None = None  # in a Loop: the elements of round t run from bounds[t] up to bounds[t + 1]

    @property
    def size(self) -> int:
        """The number of elements."""
        return len(self.statements[0].target)

    @cached_property
    def reads(self) -> list[Integers]:
        return [load.index for load in loads(statement.value for statement in self.statements)]

    @property
    def writes(self) -> list[Integers]:
        return [statement.target for statement in self.statements]

    def reindexed(self, change: Reindex) -> Map:
        values = fold([s.value for s in self.statements], lambda load: Load(change(load.index)), rebuilt)
        pairs = zip(self.statements, values, strict=True)
        return replace(self, statements=tuple(Statement(change(s.target), value, s.combine) for s, value in pairs))


@dataclass(frozen=True, eq=False)
class Product:
    """`out[p, m] = Σ a[m, k] · b[p, k]` over k: the matrix `a`, applied at each position p."""

    out: Integers
    a: Integers
    b: Integers
    combine: Any = None
    bounds: Integers | None = None  # of p
    times: Any = rules.mul  # or `rules.times`, in which zero wins over NaN
    is_gradient: bool = False  # whether `b` is a gradient, whose zeros may win even under `rules.mul`

    # Runs on each result in place of storing it, and so overlaps the multiplications. Its indexes are shaped as `out`.
    then: Map | None = None

    @property
    def reads(self) -> list[Integers]:
        return [self.a, self.b]

    @property
    def writes(self) -> list[Integers]:
        return [self.out]

    def reindexed(self, change: Reindex) -> Product:
        out = change(self.out)
        then = self.then and self.then.reindexed(lambda index: out if index is self.out else change(index))
        return replace(self, out=out, a=change(self.a), b=change(self.b), then=then)


@dataclass(frozen=True, eq=False)
class Lookup:
    """`rows[p, c] = table[the number in key[p], c]`; or, `transposed`, the table's entry gains that of `rows`.

    A key out of range is clamped. A guard has rejected that row, or it is on a path that was not taken.
    """

    rows: Integers
    table: Integers
    key: Integers
    combine: Any = None
    bounds: Integers | None = None  # of p
    transposed: bool = False

    @property
    def reads(self) -> list[Integers]:
        return [self.rows if self.transposed else self.table, self.key]

    @property
    def writes(self) -> list[Integers]:
        return [self.table if self.transposed else self.rows]

    def reindexed(self, change: Reindex) -> Lookup:
        return replace(self, rows=change(self.rows), table=change(self.table), key=change(self.key))


type Simple = Map | Product | Lookup


@dataclass(frozen=True, eq=False)
class Loop:
    """Instructions that depend on each other's earlier results. In each round, each does its next elements."""

    body: tuple[Simple, ...]

    @property
    def rounds(self) -> int:
        assert self.body[0].bounds is not None
        return len(self.body[0].bounds) - 1

    @property
    def reads(self) -> list[Integers]:
        return [index for instruction in self.body for index in instruction.reads]

    @property
    def writes(self) -> list[Integers]:
        return [index for instruction in self.body for index in instruction.writes]

    def reindexed(self, change: Reindex) -> Loop:
        return Loop(tuple(instruction.reindexed(change) for instruction in self.body))


type Instruction = Simple | Loop


@dataclass(frozen=True, eq=False, repr=False)
class Program:
    """Instructions, the type of each slot, and the slots through which numbers come and go."""

    code: tuple[Instruction, ...]
    varying: NDArray[np.bool_]  # for each slot
    block: Integers  # for each slot. The slots of a block are consecutive, and stay so in memory
    constant_slots: Integers
    constants: Floats
    inputs: dict[str, Integers] = field(default_factory=dict)  # such as "row" and "weights"
    outputs: dict[str, Integers] = field(default_factory=dict)

    def is_varying(self, index: Integers) -> bool:
        """The slots of one index array are all of one type."""
        return bool(index.size and self.varying[index.flat[0]])

    def with_block(self, size: int, varying: bool) -> tuple[Program, Integers]:
        """This program with some more slots, and those slots."""
        block = np.full(size, self.block.max(initial=0) + 1)
        grown = replace(
            self, varying=np.append(self.varying, np.full(size, varying)), block=np.append(self.block, block)
        )
        return grown, len(self.block) + np.arange(size)

    def aligned(self) -> Program:
        """This program, padded so that its next block begins on a cache line."""
        return self.with_block(-int((~self.varying).sum()) % LINE, False)[0]

    def stages(self) -> tuple[list[Instruction], list[Instruction], list[Instruction]]:
        """The code that runs once before the rows, for the rows, and once after them."""
        before, rows, after = stages = [], [], []  # type: ignore[var-annotated]
        follows_rows = np.zeros(len(self.block), bool)
        for instruction in self.code:
            indexes = [*instruction.reads, *instruction.writes]
            if any(map(self.is_varying, indexes)):
                rows.append(instruction)
            elif any(follows_rows[index].any() for index in instruction.reads):
                after.append(instruction)
            else:
                before.append(instruction)
                continue
            for index in instruction.writes:
                follows_rows[index] = True
        return stages


def flattened(code: Iterable[Instruction]) -> Iterator[Simple]:
    """The instructions of `code`, with each loop replaced by its body."""
    for instruction in code:
        yield from instruction.body if isinstance(instruction, Loop) else [instruction]


def elements(instruction: Simple, which: Any, bounds: Integers | None = None) -> Simple:
    """An instruction that does only the elements, or positions, `which`."""
    match instruction:
        case Map():
            return replace(instruction.reindexed(lambda index: index[which]), bounds=bounds)
        case Product():
            return replace(instruction, out=instruction.out[which], b=instruction.b[which], bounds=bounds)
        case Lookup():
            return replace(instruction, rows=instruction.rows[which], key=instruction.key[which], bounds=bounds)


def unrolled(loop: Loop, rounds: Iterable[int]) -> Iterator[Simple]:
    """Some rounds of a loop as plain instructions."""
    for t in rounds:
        for instruction in loop.body:
            assert instruction.bounds is not None
            start, stop = instruction.bounds[t : t + 2]
            if start < stop:
                yield elements(instruction, slice(start, stop))


def round_of_each(bounds: Integers) -> Integers:
    """The round in which each element runs."""
    return np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))


def assign(target: Integers, value: Term, combine: Any = None, bounds: Integers | None = None) -> Map:
    """A Map of one statement."""
    return Map((Statement(target, value, combine),), bounds)


def mask(size: int, indexes: Iterable[Integers]) -> NDArray[np.bool_]:
    """For each of `size` slots, whether it is among `indexes`."""
    found = np.zeros(size, bool)
    for index in indexes:
        found[index] = True
    return found


def halves(count: int) -> tuple[slice, slice]:
    """Some slots in two parts, for two threads, that have no cache line in common."""
    middle = count // (2 * LINE) * LINE
    return slice(middle), slice(middle, None)


def work(code: Sequence[Instruction]) -> int:
    """Roughly, the arithmetic of one row, in multiplications."""
    total = 0
    for instruction in flattened(code):
        if isinstance(instruction, Product):
            total += instruction.out.size * instruction.a.shape[1]
        else:
            total += 8 * sum(index.size for index in [*instruction.reads[-1:], *instruction.writes])
    return total
