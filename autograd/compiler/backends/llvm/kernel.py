"""What the code of every instruction needs: a function to write in, and the addresses of slots."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from autograd.compiler.backends.llvm.arithmetic import Arithmetic
from autograd.compiler.backends.llvm.builder import Builder, Integer, Register
from autograd.compiler.ir.program import LINE, Program
from autograd.custom import CustomOp
from autograd.interop.dtypes import Integers

MEMORY, TABLES, ROUND = Register("double*", "%memory"), Register("i32*", "%tables"), Register("i64", "%round")

# Doubles, for each thread. So many on the stack would need a routine of Windows that a JIT may not find.
SCRATCH_SIZE = 4096


class Target(NamedTuple):
    """A kind of processor."""

    cpu: str
    features: str
    width: int  # doubles in a vector
    registers: int


@dataclass
class MemoryLayout:
    """What the functions of one module share. A varying slot is `lanes` doubles side by side, one for each row."""

    program: Program
    target: Target
    lanes: int
    callback: Callable[[CustomOp], int]
    mirror: Integers  # if each thread takes half of a batch: names for the first slots of a second copy of the memory
    outside: Sequence[Integers] = ()  # runs of slots that are in the caller's arrays. The memory says how far off

    def __post_init__(self) -> None:
        ends = np.cumsum(np.where(self.program.varying, self.lanes, 1))
        self.address, self.size = np.append(0, ends[:-1]), int(ends[-1]) if len(ends) else 0
        self.scratch = self.size + -self.size % LINE
        self.size = self.scratch + 2 * SCRATCH_SIZE * bool(self.program.varying.any())
        self.copies = 1 + bool(self.mirror.size)
        self.address[self.mirror] = self.address[: self.mirror.size] + self.size
        self.distances = self.size * self.copies
        self.mailbox = self.distances + len(self.outside)
        self.declarations: set[str] = set()
        self.tables: dict[bytes, int] = {}
        self._table_size = 0

    def table(self, numbers: Integers) -> int:
        """Where some whole numbers are among the tables."""
        key = numbers.astype(np.int32).tobytes()
        if key not in self.tables:
            self.tables[key] = self._table_size
            self._table_size += numbers.size
        return self.tables[key]


class Kernel:
    """One function. A `shared` one takes its addresses as arguments, so that all of one shape are the same code."""

    def __init__(self, layout: MemoryLayout, shared: bool = False, thread: int = 0) -> None:
        self.layout, self.b, self._shared, self.thread = layout, Builder(), shared, thread
        self.math = Arithmetic(self.b, layout.declarations, layout.callback)
        self.arguments: list[int] = []

    def place(self, offset: int) -> Integer:
        """A position in memory or among the tables."""
        if not self._shared:
            return offset
        self.arguments.append(offset)
        return Register("i64", f"%a{len(self.arguments) - 1}")

    @cached_property
    def scratch(self) -> Register:
        """Memory for this function's own use."""
        return self.b.offset(MEMORY, self.place(self.layout.scratch + self.thread * SCRATCH_SIZE))

    def series(self, numbers: Integers) -> Series:
        """Some whole numbers, to be indexed at run time."""
        return Series(self, numbers)

    def span(self, bounds: Integers, i: Integer) -> tuple[Integer, Integer, Integer]:
        """A base, and a range of offsets from it, that together run from `bounds[i]` up to `bounds[i + 1]`."""
        series = self.series(bounds - bounds[0])
        if series.stride is not None:
            return self.b.add(self.b.scale(i, series.stride), int(bounds[0])), 0, series.stride
        return int(bounds[0]), series.at(i)[0], series.at(i, 1)[0]


class Series:
    """Numbers that begin with 0. If they go up evenly they are a multiplication, and else a table."""

    def __init__(self, kernel: Kernel, numbers: Integers) -> None:
        self._b, self._numbers, steps = kernel.b, numbers, np.diff(numbers)
        self.stride = 0 if not len(steps) else int(steps[0]) if (steps == steps[0]).all() else None
        if self.stride is None:
            self._table = self._b.offset(TABLES, kernel.place(kernel.layout.table(numbers)))

    def at(self, i: Integer, further: int = 0) -> list[Integer]:
        """Item `i + further`, as parts to add up."""
        if self.stride is not None:
            return [self._b.scale(i, self.stride), further * self.stride]
        entry = self._b.load(self._b.offset(self._table, i, further), stable=True)
        return [self._b.cast("sext", entry, "i64")]


Coordinate = tuple[Integer, int]  # a counter, and a fixed amount more


class Address:
    """The places in memory of an array of slots. Where it can be, a place is a sum of one part for each axis."""

    def __init__(self, kernel: Kernel, index: Integers) -> None:
        self._b, self._shape = kernel.b, index.shape
        self.is_varying = kernel.layout.program.is_varying(index)
        places = kernel.layout.address[index]
        self._base = kernel.place(int(places.flat[0]))
        for number, slots in enumerate(kernel.layout.outside):
            if slots[0] <= index.flat[0] <= slots[-1]:
                distance = self._b.offset(MEMORY, kernel.layout.distances + number)
                self._base = self._b.add(self._base, self._b.load(distance, "i64", stable=True))
        places = places - places.flat[0]
        self._is_split = index.ndim == 1 or bool((places == places[:, :1] + places[:1]).all())
        axes = [places[:, 0], places[0]] if index.ndim == 2 and self._is_split else [places.ravel()]
        self._axes = [kernel.series(axis) for axis in axes]
        self.strides = [axis.stride if self._is_split else None for axis in self._axes]
        self.stride = self.strides[-1]

    def pointer(self, *coordinates: Coordinate, lane: Coordinate = (0, 0)) -> Register:
        """To one slot; in a varying one, to one of its lanes."""
        b = self._b
        if not self._is_split:
            (row, down), (column, across) = coordinates
            coordinates = ((b.add(b.scale(row, self._shape[1]), column), down * self._shape[1] + across),)
        parts = [part for axis, at in zip(self._axes, coordinates, strict=True) for part in axis.at(*at)]
        return b.offset(MEMORY, self._base, *parts, *(lane if self.is_varying else ()))
