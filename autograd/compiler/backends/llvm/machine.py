"""A program with its machine code and its memory."""

import ctypes
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from autograd.compiler.backends.llvm import helper, jit
from autograd.compiler.backends.llvm.kernel import MemoryLayout, Target
from autograd.compiler.backends.llvm.module import ModuleWriter, Update
from autograd.compiler.backends.llvm.pacing import Pacer
from autograd.compiler.backends.llvm.ports import Ports
from autograd.compiler.ir.program import Program, work
from autograd.custom import CustomOp
from autograd.interop.dtypes import Floats, Integers

_CACHE_BYTES = 1 << 19  # more lanes than fit in about a core's cache run slower
_CALL_WORK = 1 << 28  # some tens of milliseconds: Python can act on Ctrl-C only between calls
_CALL_CELLS = 1 << 17  # numbers handed over in one call: few enough to stay in the cache
_NO_SLOTS = np.zeros(0, int)
_IN_ORDER = np.arange(_CALL_CELLS)
_IN_ORDER_AT = _IN_ORDER.ctypes.data


class CallbackError(Exception):
    """A custom op's value function raised. Perhaps that row would never have reached it, so only Python can tell."""


def address_of(array: Any) -> int:
    """Where a C-contiguous array is. `array.ctypes` takes several times as long."""
    return (
        ctypes.addressof(ctypes.c_char.from_buffer(array))
        if array.flags.writeable and array.size
        else array.ctypes.data
    )


class Memory:
    """The slots of one program. Each thread has its own."""

    def __init__(self, layout: MemoryLayout) -> None:
        block = np.zeros(layout.mailbox + helper.MAILBOX_SIZE + 8)
        self.numbers = block[-block.ctypes.data % 64 // 8 :]  # so that no vector straddles two cache lines
        for copy in range(layout.copies):
            self.numbers[layout.address[layout.program.constant_slots] + copy * layout.size] = layout.program.constants
        self.mailbox = self.numbers[layout.mailbox :].view(np.int64)
        self.pointer = self.numbers.ctypes.data
        self._distances = self.numbers[layout.distances : layout.mailbox].view(np.int64)
        self._firsts = [self.pointer + 8 * int(layout.address[slots[0]]) for slots in layout.outside]

    def attach(self, arrays: Sequence[Floats]) -> None:
        """Let some contiguous arrays be the layout's `outside` slots."""
        self._distances[:] = [(address_of(x) - first) // 8 for x, first in zip(arrays, self._firsts, strict=True)]


class Machine:
    """A program that is ready to run. Threads can share one."""

    def __init__(
        self, program: Program, ports: Ports = Ports(), lanes: int | None = None, update: Update | None = None,  # noqa: B008
        target: Target | None = None, mirror: Integers = _NO_SLOTS, outside: Sequence[Integers] = (),
    ) -> None:  # fmt: skip
        """`lanes` is how many rows it works on at once."""
        target = target or jit.host()
        self.program, self.ports, self._callbacks = program, ports, dict[CustomOp, Any]()
        self.layout = layout = MemoryLayout(
            program, target, lanes or lanes_for(program, None, target), self._callback, mirror, outside
        )
        writer = ModuleWriter(layout, update.helped if update else frozenset())
        self._code = jit.machine_code(writer.text(ports, update), target)
        self._assist: Any = self._code.function("assist") if writer.has_jobs and not self._callbacks else None
        self._tables = np.frombuffer(b"".join(layout.tables), np.int32)
        self._tables_at = self._tables.ctypes.data
        layout.tables.clear()
        self._run = self._code.function("run")
        self._descend: Any = update and self._code.function("descend")
        self._threads = threading.local()

        self.work = work(program.stages()[1]) + 1
        most = min(_CALL_WORK // self.work, _CALL_CELLS // (len(ports.row) + len(ports.results) + 1))
        self.rows_per_call = max(most // layout.lanes, 1) * layout.lanes

    def _callback(self, op: CustomOp) -> int:
        if op not in self._callbacks:
            self._callbacks[op] = jit.callback(op)
        return ctypes.cast(self._callbacks[op], ctypes.c_void_p).value or 0

    def places(self, slots: Integers) -> Any:
        """An index that finds some uniform slots in `Memory.numbers`."""
        places = self.layout.address[slots]
        is_run = places.size and (np.diff(places) == 1).all()
        return slice(int(places[0]), int(places[-1]) + 1) if is_run else places

    def memory(self) -> Memory:
        """This thread's memory."""
        try:
            return self._threads.memory  # type: ignore[no-any-return]
        except AttributeError:
            memory = self._threads.memory = Memory(self.layout)
            return memory

    def run(self, memory: Memory, rows: Floats | None = None, results: Floats | None = None) -> None:
        """Run the program on at most `rows_per_call` rows. Both arrays are C-contiguous."""
        if rows is None:
            self._run(memory.pointer, self._tables_at, None, None, 0, 0, None)
        else:
            out = None if results is None else address_of(results)
            self._run(memory.pointer, self._tables_at, address_of(rows), _IN_ORDER_AT, len(rows), len(rows), out)
        if self._callbacks:
            _raise_failure()

    def descend(
        self, memory: Memory, rows: Floats, order: Integers, bounds: Integers, totals: Floats, pacer: Pacer
    ) -> int:
        """Step on each batch `rows[order[bounds[i]:bounds[i + 1]]]` that `totals` has a row for."""
        given = memory.pointer, self._tables_at, address_of(rows), address_of(order)

        def take(start: int, stop: int) -> int:
            done: int = self._descend(*given, address_of(bounds[start:]), stop - start, address_of(totals[start:]))
            return start + done

        def assist() -> None:
            self._assist(address_of(memory.mailbox))

        def signal(is_wanted: bool) -> None:
            memory.mailbox[helper.STATE] = helper.IDLE if is_wanted else helper.CLOSED

        done = pacer.run(len(totals), take, assist, signal) if self._assist else take(0, len(totals))
        _raise_failure()
        return done


def _raise_failure() -> None:
    error, jit.failures.latest = jit.failures.latest, None
    if error is not None:
        raise CallbackError if isinstance(error, Exception) else error


def lanes_for(program: Program, batch: int | None, target: Target) -> int:
    """How many rows to work on at once: what fits in the cache, and leaves few lanes spare."""
    width, per_lane = target.width, 8 * int(program.varying.sum()) + 1
    # Large matrices overflow the cache anyway, and then more lanes mean fewer passes over them.
    room = max(_CACHE_BYTES, 8 * int((~program.varying).sum()))
    choices = [width * n for n in range(1, 64 // width + 1) if n == 1 or width * n * per_lane <= room]
    if batch is None:
        return max(lanes for lanes in choices if lanes <= 32)
    # A block costs about as much again as a vector and a half of rows.
    return min(
        choices, key=lambda lanes: -(-batch // lanes) * (lanes * (1.1 if lanes // width in (5, 7) else 1) + 1.5 * width)
    )
