"""The code of a Map.

Its elements are cut into segments: the rounds of a loop, and within those the terms of each reduction. A vector holds
rows if the Map has any varying slot, and else neighbouring elements.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from autograd.compiler.backends.decompositions import Emitted
from autograd.compiler.backends.llvm.arithmetic import literal, vector, width_of
from autograd.compiler.backends.llvm.builder import Integer, Register
from autograd.compiler.backends.llvm.kernel import ROUND, Address, Kernel
from autograd.compiler.ir.program import IDENTITY, Map, Statement
from autograd.compiler.ir.terms import Load, fold
from autograd.interop.dtypes import Integers


def emit_map(kernel: Kernel, instruction: Map) -> None:
    """All of a Map; or in a loop, one round of it."""
    _MapWriter(kernel, instruction).write()


def run_statements(
    kernel: Kernel, instruction: Map, load: Callable[[Load], Register], write: Callable[[Statement, Any], None]
) -> None:
    """The statements of a Map for one element, or one vector of them."""
    done: dict[int, Any] = {}
    for statement in instruction.statements:
        (value,) = fold([statement.value], lambda x: Emitted(kernel.math, load(x)), lambda op, *xs: op(*xs), done)
        write(statement, value)


class _MapWriter:
    def __init__(self, kernel: Kernel, instruction: Map) -> None:
        self.kernel, self.b, self.math, self.map = kernel, kernel.b, kernel.math, instruction
        self.starts = _segments(instruction)
        lengths = np.diff(self.starts)
        self.length = int(lengths[0]) if (lengths == lengths[0]).all() else None
        self.addresses: dict[int, Address] = {}
        self.fixed: set[int] = set()  # the index arrays that do not change within a segment
        for index in [*instruction.reads, *instruction.writes]:
            firsts = index[self.starts[:-1]]
            if (index == firsts.repeat(lengths)).all():
                self.fixed.add(id(index))
            shaped = firsts if id(index) in self.fixed else index.reshape(-1, self.length) if self.length else index
            self.addresses[id(index)] = Address(kernel, shaped)
        self.over_rows = any(address.is_varying for address in self.addresses.values())
        self.written = [(index.min(), index.max()) for index in instruction.writes]

        # The present coordinates.
        self.segment: Integer = 0
        self.term: Integer = 0
        self.lane: Integer = 0
        self.width = 1

    def write(self) -> None:
        b, layout, statements = self.b, self.kernel.layout, self.map.statements
        width = layout.target.width
        sums = [s for s in statements if s.combine and id(s.target) in self.fixed and self.length != 1]
        base, first, last = 0, 0, len(self.starts) - 1
        if self.map.bounds is not None:
            base, first, last = self.kernel.span(np.searchsorted(self.starts, self.map.bounds), ROUND)  # type: ignore[assignment]
        with b.loop(first, last) as segments:
            self.segment = b.add(base, segments.counter)
            start, stop = (0, self.length) if self.length else self.kernel.span(self.starts, self.segment)[1:]
            if self.over_rows and sums:
                with b.loop(0, layout.lanes, width) as lanes, self._innermost(start, stop, 1, width, sums) as self.term:
                    self.lane = lanes.counter
            elif self.over_rows:
                totals = [s for s in statements if not self.addresses[id(s.target)].is_varying]
                with b.loop(start, stop) as terms, self._innermost(0, layout.lanes, width, width, totals) as self.lane:
                    self.term = terms.counter
            else:
                if whole := (self.length or 0) // width * width:
                    with self._innermost(0, whole, width, width, sums) as self.term:
                        start = whole
                if start != stop:
                    with self._innermost(start, stop, 1, 1, sums) as self.term:
                        pass

    @contextmanager
    def _innermost(
        self, start: Integer, stop: Integer, step: int, width: int, sums: list[Statement]
    ) -> Iterator[Integer]:
        """The loop around the statements. `sums` have one target throughout, and so can stay in registers."""
        self.width = width
        with self.b.loop(start, stop, step, [literal(IDENTITY[s.combine], width) for s in sums]) as loop:
            yield loop.counter

            def write(statement: Statement, value: Any) -> None:
                number = self.math.number(value, width)
                if statement in sums:
                    place = sums.index(statement)
                    loop.carried[place] = self.math.combine(statement.combine, loop.carried[place], number)
                else:
                    self._store(statement, number)

            run_statements(self.kernel, self.map, self._load, write)
        for statement, total in zip(sums, loop.carried, strict=True):
            self._store(statement, total)

    def _pointers(self, index: Integers) -> tuple[list[Register], int]:
        """Where the present element or vector is, and how many doubles lie at each of those places."""
        address, is_fixed = self.addresses[id(index)], id(index) in self.fixed

        def pointer(further: int = 0) -> Register:
            segment, term = (self.segment, 0), (self.term, further)
            coordinates = [segment] if is_fixed else [segment, term] if self.length else [term]
            return address.pointer(*coordinates, lane=(self.lane, 0))

        if self.over_rows or is_fixed:
            return [pointer()], self.width if address.is_varying else 1
        return ([pointer()], self.width) if address.stride == 1 else ([pointer(i) for i in range(self.width)], 1)

    def _load(self, load: Load) -> Register:
        pointers, width = self._pointers(load.index)
        least, most = load.index.min(), load.index.max()
        stable = not any(low <= most and least <= high for low, high in self.written)
        return self.math.joined([self.b.load(pointer, vector(width), stable) for pointer in pointers])

    def _store(self, statement: Statement, value: Register) -> None:
        pointers, width = self._pointers(statement.target)
        if len(pointers) == 1 and width < width_of(value):
            value = self.math.across_lanes(statement.combine, value)
        for pointer, part in zip(pointers, self.math.lanes(value) if len(pointers) > 1 else [value], strict=True):
            store(self.kernel, part, pointer, statement.combine)


def store(kernel: Kernel, value: Register, pointer: Register, combine: Any) -> None:
    """Write to memory, or combine with what is there."""
    kernel.b.store(
        kernel.math.combine(combine, kernel.b.load(pointer, value.type), value) if combine else value, pointer
    )


def _segments(instruction: Map) -> Integers:
    cuts = [np.array([0, instruction.size]), *([] if instruction.bounds is None else [instruction.bounds])]
    for statement in instruction.statements:
        changes = np.flatnonzero(np.diff(statement.target)) + 1
        if statement.combine and 2 * (len(changes) + 1) <= instruction.size:
            cuts.append(changes)
            break
    return np.unique(np.concatenate(cuts))
