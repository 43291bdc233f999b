"""The code of a Lookup."""

from autograd import rules
from autograd.compiler.backends.llvm.kernel import ROUND, Address, Kernel
from autograd.compiler.backends.llvm.maps import store
from autograd.compiler.ir.program import Lookup


def emit_lookup(kernel: Kernel, instruction: Lookup) -> None:
    """All of a Lookup; or in a loop, one round of it. Each row has its own key, so it goes one number at a time."""
    b, math = kernel.b, kernel.math
    rows, table, key = addresses = [Address(kernel, x) for x in (instruction.rows, instruction.table, instruction.key)]
    bounds, (entries, columns) = instruction.bounds, instruction.table.shape
    base, start, stop = (0, 0, len(instruction.key)) if bounds is None else kernel.span(bounds, ROUND)
    lanes = kernel.layout.lanes if any(address.is_varying for address in addresses) else 1
    with b.loop(start, stop) as positions, b.loop(0, lanes) as row:
        p, lane = (b.add(base, positions.counter), 0), (row.counter, 0)
        number = b.load(key.pointer(p, lane=lane))
        clamped = math.combine(lambda k: rules.where(k > 0, rules.minimum(k, entries - 1), 0.0), number)
        entry = b.cast("fptosi", clamped, "i64"), 0
        with b.loop(0, columns) as column:
            source, target = (x.pointer(at, (column.counter, 0), lane=lane) for x, at in [(table, entry), (rows, p)])
            source, target = (target, source) if instruction.transposed else (source, target)
            store(kernel, b.load(source), target, instruction.combine)
