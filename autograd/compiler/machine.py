"""Running a tape: linking it to machine code, giving it memory, and feeding it rows."""

import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from autograd import hooks
from autograd.arrays import Floats, add_grads, read_data
from autograd.compiler.tape import FAULT_INDEX, FAULT_LANE, FAULT_SIZE, KIND, WANTS, Code, Tape
from autograd.reductions import BadIndexError, dot

# What to differentiate by, as the shift that finds its bits in an instruction's WANTS.
BY_ARGUMENTS, BY_LIVE, FORWARD_ONLY = 0, 3, 6

_CACHE_BYTES = 1 << 19  # more lanes than fit in about a core's cache run slower
_MAX_BYTES = 1 << 27
CALL_NANOSECONDS = 50_000_000  # Python can act on Ctrl-C only between calls of the kernel
CALL_CELLS = 1 << 20  # numbers handed over in one call


class Machine:
    """A tape that is ready to run. Threads can share one, as each gets its own memory."""

    def __init__(self, tape: Tape) -> None:
        from autograd.compiler.native import jit  # Numba takes half a second to import

        self.tape = tape
        self._jit = jit
        lane_bytes = 16 * max(tape.v_size, 1)
        self._lanes = max(1, min(max(_CACHE_BYTES // lane_bytes // 32, 1) * 32, 128, _MAX_BYTES // lane_bytes))
        self.u_size = -(-tape.u_size // 8) * 8
        self.rows_per_call = max(
            self._lanes, min(CALL_NANOSECONDS // (tape.work + 1), CALL_CELLS // (tape.width + len(tape.noise) + 1))
        )
        self.all_leaves = all(value._op is None for value in tape.live)
        self._programs: dict[int, Any] = {}
        self._functions: list[Any] = []  # kept alive, since programs hold only their addresses
        self._threads = threading.local()
        self._noise_columns: dict[np.random.Generator, list[int]] = {}
        for column, generator in enumerate(tape.noise):
            self._noise_columns.setdefault(generator, []).append(column)
        self.program(FORWARD_ONLY)

    def evaluate(self, *columns: Floats) -> Floats:
        """The outputs for each row. A row's arguments are `columns` side by side."""
        results = np.empty((len(columns[0]), len(self.tape.outputs)))
        memory = self._loaded_memory()
        for start, rows in self._chunks(columns):
            self.run(FORWARD_ONLY, memory, rows, start, results[start : start + len(rows)])
        return results.reshape(len(results), *self.tape.shape)

    def value_and_gradient(self, row: Floats) -> tuple[float, Floats]:
        """The output for one row, and its gradient by the arguments."""
        memory = self._loaded_memory()
        value = self.run(BY_ARGUMENTS, memory, row[None], 0)
        return value, memory[len(memory) // 2 + self.u_size :][: len(row)].copy()

    def backward(self, *columns: Floats) -> float:
        """The mean output over the rows. Adds its gradient to the closed-over Values."""
        tape, memory = self.tape, self._loaded_memory()
        mean, gradient = 0.0, np.zeros(len(tape.live))
        for start, rows in self._chunks(columns):
            share = len(rows) / len(columns[0])
            mean += share * self.run(BY_LIVE, memory, rows, start)
            with np.errstate(invalid="ignore"):
                gradient += share * memory[len(memory) // 2 :][tape.live_slots]
        if self.all_leaves:
            add_grads(tape.live, gradient)
        else:  # some were computed, so the gradient flows on through their own graphs
            dot(tape.live, gradient.tolist()).backward()
        return mean

    def run(self, by: int, memory: Floats, rows: Floats, first_row: int, results: Floats | None = None) -> float:
        """One call of the kernel: the mean of the first output."""
        noise = self.draw_noise(len(rows))
        wanted = noise[:0] if results is None else results
        mean: float = self._jit.run()(self.program(by), memory, rows, np.arange(len(rows)), noise, wanted)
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
        block = np.zeros(2 * half + 8)
        memory = block[-block.ctypes.data % 64 // 8 :][: 2 * half]
        memory[self.tape.constant_slots] = self.tape.constants
        return memory

    def program(self, by: int) -> Any:
        """The tape as `kernel.run` takes it, with the backward instructions that `by` needs."""
        if by not in self._programs:
            tape = self.tape
            back = [self._reversed(code, by) for code in (tape.body, tape.setup)]
            addresses = np.zeros(2 * len(tape.kinds), np.int64)
            for index in np.unique(np.concatenate([code[:, KIND] for code in (tape.setup, tape.body, *back)])):
                backward, kind = divmod(int(index), len(tape.kinds))
                self._functions.append(self._jit.instruction(tape.kinds[kind], bool(backward)))
                addresses[index] = self._functions[-1].address
            careful = {FORWARD_ONLY: -1, BY_LIVE: 0, BY_ARGUMENTS: 1}[by]
            sizes = self.u_size, tape.v_size, self._lanes, careful
            self._programs[by] = (tape.setup, tape.body, *back, tape.pool, addresses, tape.outputs, *sizes)
        return self._programs[by]

    def _reversed(self, code: Code, by: int) -> Code:
        wanted = code[(code[:, WANTS] >> by & 7) != 0][::-1].copy()
        wanted[:, WANTS] >>= by
        wanted[:, KIND] += len(self.tape.kinds)
        return wanted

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


def side_by_side(columns: list[Floats]) -> Floats:
    """One new float64 matrix whose rows are the rows of `columns`, flattened and joined."""
    flat = [column.reshape(len(column), column.size // len(column)) for column in columns]
    return np.concatenate(flat, axis=1, out=np.empty((len(flat[0]), sum(part.shape[1] for part in flat))))
