"""A whole program as one LLVM module: a function for each instruction, and the drivers that call them."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from autograd.compiler.backends.llvm import helper
from autograd.compiler.backends.llvm.arithmetic import literal
from autograd.compiler.backends.llvm.builder import Integer, Register, integer
from autograd.compiler.backends.llvm.kernel import MEMORY, ROUND, TABLES, Kernel, MemoryLayout
from autograd.compiler.backends.llvm.lookups import emit_lookup
from autograd.compiler.backends.llvm.maps import emit_map
from autograd.compiler.backends.llvm.ports import COUNT, ORDER, RESULTS, ROWS, TOTAL, Ports, collect, copy_out, feed
from autograd.compiler.backends.llvm.scans import emit_scan, is_scan
from autograd.compiler.backends.llvm.sparse import SparseWriter
from autograd.compiler.ir.program import Instruction, Lookup, Loop, Map, Product
from autograd.interop.dtypes import Integers

_BOUNDS = Register("i64*", "%bounds")
_FEW = 6  # addresses, which fit in registers, and so cost nothing as arguments
_RUN = (MEMORY, TABLES, ROWS, ORDER, COUNT, TOTAL, RESULTS)


class Update(NamedTuple):
    """An optimizer's step: the code before each batch and after it."""

    before: Sequence[Instruction]
    by_thread: Sequence[Sequence[Instruction]]
    after: Sequence[Instruction]
    totals: Integers  # the loss, any metrics, and the misses
    check: int  # the slot that the code leaves at NaN if it has made anything that is not finite
    helped: frozenset[Instruction]  # of the program: each may run beside the next, if a batch is one block


class ModuleWriter:
    """Writes `run(memory, tables, rows, order, count, total, results)`; and, given an update, `descend`."""

    def __init__(self, layout: MemoryLayout, helped: frozenset[Instruction]) -> None:
        self._layout, self._helped = layout, helped
        self._functions: dict[str, str] = {}  # the name of each distinct text
        self.has_jobs = layout.copies > 1 or bool(helped)  # for a helper

    def text(self, ports: Ports, update: Update | None) -> str:
        drivers = [self._run(ports), *([self._descend(update)] if update else [])]
        functions = [f"define internal void @{name}{text}" for text, name in self._functions.items()]
        return "\n\n".join([*sorted(self._layout.declarations), *functions, *drivers, helper.FUNCTIONS * self.has_jobs])

    def _define(self, parameters: Iterable[object], kernel: Kernel) -> str:
        text = f"({', '.join(map(str, parameters))}) nounwind {{\n{kernel.b.text()}\nret void\n}}"
        return self._functions.setdefault(text, f"f{len(self._functions)}")

    def _call(self, caller: Kernel, code: Iterable[Instruction], at: Integer = 0) -> None:
        for instruction in code:
            is_shared = not isinstance(instruction, Loop) and len(instruction.reads + instruction.writes) <= _FEW
            kernel = Kernel(self._layout, is_shared, caller.thread)
            match instruction:
                case Map():
                    emit_map(kernel, instruction)
                case Product():
                    SparseWriter(kernel, instruction).write(range(len(instruction.a)))  # or its bases do
                case Lookup():
                    emit_lookup(kernel, instruction)
                case Loop() if is_scan(self._layout.program, instruction):
                    emit_scan(kernel, instruction)
                case Loop():
                    with kernel.b.loop(0, instruction.rounds) as rounds:
                        self._call(kernel, instruction.body, rounds.counter)
            name = self._define([MEMORY, TABLES, ROUND, *(f"i64 %a{i}" for i in range(len(kernel.arguments)))], kernel)
            arguments = ", ".join(str(integer(x)) for x in [at, *kernel.arguments])
            caller.b.here("void", f"call void @{name}({MEMORY}, {TABLES}, {arguments})")

    def _call_helped(self, caller: Kernel, code: Iterable[Instruction]) -> None:
        """As `_call`, with some instructions offered to the helper."""
        for instruction in (rest := iter(code)):
            if instruction in self._helped:
                self._call(job := Kernel(self._layout, thread=1), [instruction])
                helper.side_by_side(caller, self._define(_RUN, job), _RUN, partial(self._call, caller, [next(rest)]))
            else:
                self._call(caller, [instruction])

    def _feed_helped(self, kernel: Kernel, ports: Ports, first: Integer, code: Iterable[Instruction]) -> None:
        """A helper feeds the numbers that it will read, from the batch's one block."""
        if not (helped := next((each for each in code if each in self._helped), None)):
            return feed(kernel, ports, first, [range(len(ports.row))])
        places = np.flatnonzero(np.isin(ports.row, np.concatenate(helped.reads, axis=None)))
        start, stop = int(places[0]), int(places[-1]) + 1
        feed(job := Kernel(self._layout), Ports(ports.row), 0, [range(start, stop)])
        own_job = partial(feed, kernel, ports, 0, [range(start), range(stop, len(ports.row))])
        return helper.side_by_side(kernel, self._define(_RUN, job), _RUN, own_job)

    def _run(self, ports: Ports) -> str:
        """The rows `rows[order[i]]`, a block of lanes at a time."""
        kernel = Kernel(self._layout)
        before, for_rows, after = self._layout.program.stages()
        self._call(kernel, before)
        if for_rows or ports.results.size:
            # A thread may be left with none of a batch. It still does a block, to overwrite its gradients.
            with kernel.b.loop(0, kernel.b.larger(COUNT, self._layout.copies - 1), self._layout.lanes) as blocks:
                self._feed_helped(kernel, ports, blocks.counter, for_rows)
                self._call_helped(kernel, for_rows)
                if ports.results.size:
                    collect(kernel, ports.results, blocks.counter)
        self._call(kernel, after)
        return f"define void @run({', '.join(map(str, _RUN))}) nounwind {{\n{kernel.b.text()}\nret void\n}}"

    def _run_batch(self, kernel: Kernel, order: Register, count: Register, update: Update) -> None:
        """With two copies of the slots, the second takes the later half of the blocks."""
        b, layout = kernel.b, self._layout

        def run(caller: Kernel, memory: Register, *more: Register) -> None:
            caller.b.here("void", f"call void @run({', '.join(map(str, [memory, TABLES, ROWS, *more, RESULTS]))})")

        if layout.copies == 1:
            run(kernel, MEMORY, order, count, count)
            return self._call(kernel, update.by_thread[0])
        run(job := Kernel(layout), job.b.offset(MEMORY, layout.size), ORDER, COUNT, TOTAL)
        pairs = b.binary("udiv", integer(b.add(count, 2 * layout.lanes - 1)), integer(2 * layout.lanes))
        half = integer(b.scale(pairs, layout.lanes))
        first = b.smaller(half, count)
        later = [MEMORY, TABLES, ROWS, b.offset(order, first), b.binary("sub", count, first), count, RESULTS]
        helper.side_by_side(kernel, self._define(_RUN, job), later, partial(run, kernel, MEMORY, order, first, count))
        self._call(job := Kernel(layout), update.by_thread[1])
        return helper.side_by_side(
            kernel, self._define(_RUN, job), [], partial(self._call, kernel, update.by_thread[0])
        )

    def _descend(self, update: Update) -> str:
        """Step on `count` batches. Returns how many went well. If fewer, the next has spoiled the weights."""
        kernel = Kernel(self._layout)
        b = kernel.b

        def slot(number: int) -> Register:
            return b.load(b.offset(MEMORY, int(self._layout.address[number])))

        with b.loop(0, COUNT) as steps:
            start, stop = (b.load(b.offset(_BOUNDS, steps.counter, i)) for i in (0, 1))
            self._call(kernel, update.before)
            self._run_batch(kernel, b.offset(ORDER, start), b.binary("sub", stop, start), update)
            self._call(kernel, update.after)
            copy_out(kernel, update.totals, steps.counter)
            signs = map(slot, [update.totals[0], update.totals[-1], update.check])
            trouble = kernel.math.combine(lambda loss, missed, check: loss * 0.0 + missed + check, *signs)
            b.return_if(b.binary("fcmp une", trouble, literal(0.0), "i1"), steps.counter)
        header = f"define i64 @descend({MEMORY}, {TABLES}, {ROWS}, {ORDER}, {_BOUNDS}, {COUNT}, {RESULTS}) nounwind"
        return f"{header} {{\n{b.text()}\nret {COUNT}\n}}"
