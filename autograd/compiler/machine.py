"""Running a tape: linking it to machine code, giving it memory, and feeding it rows."""

import math
import threading
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from autograd import hooks
from autograd.arrays import Floats, add_grads, read_data
from autograd.compiler.tape import (
    CAREFUL,
    COUNT,
    FAULT_INDEX,
    FAULT_LANE,
    FAULT_SIZE,
    KIND,
    MAX_LANES,
    WANTS,
    Code,
    Tape,
)
from autograd.compiler.trace import is_custom
from autograd.reductions import BadIndexError, dot
from autograd.value import Value

# Where gradients are to flow, as the shift that finds those bits in an instruction's WANTS.
TO_ARGUMENTS, TO_LIVE, FORWARD_ONLY = 0, 3, 6

_CACHE_BYTES = 1 << 19  # more lanes than fit in about a core's cache run slower
_MANY_SINGLES = 256  # one-number instructions, which earn compiled versions of their own
_MAX_BYTES = 1 << 27
CALL_NANOSECONDS = 50_000_000  # Python can act on Ctrl-C only between calls of the kernel
CALL_CELLS = 1 << 17  # numbers handed over in one call: few enough to stay in the cache


class Machine:
    """A tape that is ready to run. Threads can share one, as each gets its own memory."""

    def __init__(self, tape: Tape) -> None:
        from autograd.compiler.native import jit  # Numba takes half a second to import

        self.tape = tape
        self._jit = jit
        lane_bytes = 16 * max(tape.v_size, 1)
        # Large matrices overflow the cache anyway, and then more lanes mean fewer passes over them.
        fitting = max(_CACHE_BYTES, 64 * tape.u_size) // lane_bytes
        self._lanes = max(1, min(max(fitting // 32, 1) * 32, MAX_LANES, _MAX_BYTES // lane_bytes))
        self.u_size = -(-tape.u_size // 8) * 8
        self.rows_per_call = max(
            self._lanes, min(CALL_NANOSECONDS // (tape.work + 1), CALL_CELLS // (tape.width + len(tape.noise) + 1))
        )
        self.all_leaves = all(value._op is None for value in tape.live)
        self._programs: dict[tuple[int, bool], Any] = {}
        self._functions: list[Any] = []  # kept alive, since programs hold only their addresses
        self._threads = threading.local()
        self._noise_columns: dict[np.random.Generator, list[int]] = {}
        for column, generator in enumerate(tape.noise):
            self._noise_columns.setdefault(generator, []).append(column)
        for kind in filter(is_custom, tape.kinds):  # so that one which Numba cannot compile fails now
            self._functions.append(jit.instruction(kind, backward=False, single=False))

    @cached_property
    def slot_of(self) -> dict[Value, int]:
        """The u slot of each closed-over Value."""
        return dict(zip(self.tape.live, self.tape.live_slots.tolist(), strict=True))

    def evaluate(self, *columns: Floats) -> Floats:
        """The outputs for each row. A row's arguments are `columns` side by side."""
        results = np.empty((len(columns[0]), len(self.tape.outputs)))
        memory = self._loaded_memory()
        for start, rows in self._chunks(columns):
            self._run(FORWARD_ONLY, memory, rows, self.draw_noise(len(rows)), start, results[start:])
        return results.reshape(len(results), *self.tape.shape)

    def value_and_gradient(self, row: Floats) -> tuple[float, Floats]:
        """The output for one row, and its gradient by the arguments."""
        memory = self._loaded_memory()
        first = len(memory) // 2 + self.u_size
        gradient = memory[first : first + len(row)]
        return self._differentiate(TO_ARGUMENTS, memory, row[None], 0, gradient), gradient.copy()

    def backward(self, *columns: Floats) -> float:
        """The mean output over the rows. Adds its gradient to the closed-over Values."""
        tape, memory = self.tape, self._loaded_memory()
        leaves = memory[len(memory) // 2 :][: tape.u_leaves]
        mean = 0.0
        for start, rows in self._chunks(columns):
            share = len(rows) / len(columns[0])
            mean += share * self._differentiate(TO_LIVE, memory, rows, start, leaves)
            if start == 0:
                gradient = share * leaves[tape.live_slots]
            else:
                with np.errstate(invalid="ignore"):
                    gradient += share * leaves[tape.live_slots]
        if self.all_leaves:
            add_grads(tape.live, gradient)
        else:  # some were computed, so the gradient flows on through their own graphs
            dot(tape.live, gradient.tolist()).backward()
        return mean

    def _differentiate(self, by: int, memory: Floats, rows: Floats, first_row: int, gradient: Floats) -> float:
        """The mean output, with its gradient left in that part of `memory`."""
        noise = self.draw_noise(len(rows))
        for careful in False, True:
            memory[CAREFUL], gradient[:] = careful, 0
            mean = self._run(by, memory, rows, noise, first_row, noise[:0])
            if not math.isnan(np.vdot(gradient, gradient)):
                break
        return mean

    def _run(self, by: int, memory: Floats, rows: Floats, noise: Floats, first_row: int, results: Floats) -> float:
        mean: float = self._jit.run()(
            self.program(by, len(rows) == 1), memory, rows, np.arange(len(rows)), noise, results
        )
        self.raise_fault(memory, first_row)
        return mean

    def raise_fault(self, memory: Floats, first_row: int = 0) -> None:
        """Raise what eager code would have raised, if the kernel has met it."""
        if size := int(memory[FAULT_SIZE]):
            row = first_row + int(memory[FAULT_LANE])
            if size < 0:
                raise ValueError(f"row {row}: the value function of a custom op raised an exception")
            raise BadIndexError(f"row {row}: {BadIndexError.of(memory[FAULT_INDEX], size)}")

    def draw_noise(self, count: int) -> Floats:
        """The random draws of `count` rows, in the order that eager code would make them."""
        noise = np.empty((count, len(self.tape.noise)))
        for generator, columns in self._noise_columns.items():
            noise[:, columns] = generator.random((count, len(columns)))
        return noise

    def new_memory(self) -> Floats:
        """Both banks and then their gradients, with the constants in place."""
        # The odd number of cache lines keeps a number and its gradient out of each other's cache set.
        half = (self.u_size + self.tape.v_size * self._lanes) // 512 * 512 + 512 + 264
        memory = aligned_zeros(2 * half)
        memory[self.tape.constant_slots] = self.tape.constants
        return memory

    def program(self, by: int, one_row: bool = False) -> Any:
        """The tape as `kernel.run` takes it, with the backward instructions that `by` needs."""
        if (by, one_row) not in self._programs:
            tape = self.tape
            parts = [(tape.setup, True, False), (tape.body, one_row, False)]
            parts += [(_reversed(tape.body, by), one_row, True), (_reversed(tape.setup, by), True, True)]
            addresses: list[int] = []
            codes = [self._linked(*part, addresses) for part in parts]
            sizes = tape.u_leaves, self.u_size, tape.v_size, self._lanes
            self._programs[by, one_row] = (*codes, tape.pool, np.array(addresses, np.int64), tape.outputs, *sizes)
        return self._programs[by, one_row]

    def _linked(self, code: Code, one_lane: bool, backward: bool, addresses: list[int]) -> Code:
        """A copy of `code` whose kinds are places in `addresses`, which grows."""
        single = code[:, COUNT] == 1
        single &= one_lane and single.sum() > _MANY_SINGLES
        variants, places = np.unique(2 * code[:, KIND] + single, return_inverse=True)
        linked = code.copy()
        linked[:, KIND] = len(addresses) + places
        for variant in variants.tolist():
            self._functions.append(self._jit.instruction(self.tape.kinds[variant // 2], backward, variant % 2 == 1))
            addresses.append(self._functions[-1].address)
        return linked

    def _loaded_memory(self) -> Floats:
        """This thread's memory, with the current `.data` of the closed-over Values."""
        mine, version = self._threads, hooks.data_version
        if not hasattr(mine, "memory"):
            mine.memory, mine.version = self.new_memory(), None
        if mine.version is not version:
            mine.memory[self.tape.live_slots] = read_data(self.tape.live)
            mine.version = version
        return mine.memory  # type: ignore[no-any-return]

    def _chunks(self, columns: tuple[Floats, ...]) -> Iterator[tuple[int, Floats]]:
        for start in range(0, len(columns[0]), self.rows_per_call):
            yield start, side_by_side([column[start : start + self.rows_per_call] for column in columns])


def _reversed(code: Code, by: int) -> Code:
    wanted: Code = code[(code[:, WANTS] >> by & 7) != 0][::-1]
    wanted[:, WANTS] >>= by
    return wanted


def aligned_zeros(count: int) -> Floats:
    """Zeros that start on a cache line, so that no vector straddles two."""
    block = np.zeros(count + 8)
    return block[-block.ctypes.data % 64 // 8 :][:count]


def side_by_side(columns: list[Floats]) -> Floats:
    """One new float64 matrix whose rows are the rows of `columns`, flattened and joined."""
    flat = [column.reshape(len(column), column.size // len(column)) for column in columns]
    return np.ascontiguousarray(np.concatenate(flat, axis=1, dtype=np.float64))
