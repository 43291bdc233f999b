"""The tape: a flat list of instructions over numbered slots.

There are two banks of slots. A `u` slot holds one uniform number, such as a weight. A `v` slot holds one
number for each row of the batch, side by side. The `setup` instructions work on `u`, once for a batch, and
the `body` works on `v`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autograd.arrays import Floats, Integers
from autograd.compiler.trace import is_custom
from autograd.op import Op
from autograd.reductions import DOT, TAKE
from autograd.value import Value

# An instruction is a row of integers. It fills COUNT slots from OUT, reading as many from each of A, B, C.
# WANTS has a bit for each operand that needs a gradient by the arguments, then three more for the live Values.
KIND, WANTS, COUNT, OUT, A, B, C, D = range(8)
COLUMNS = 8

# The kinds that are not ops of the calculus table. These and the wide ops use their operands differently:
SPREAD = "spread"  # copies u slots from A into every lane
PRODUCT = "product"  # the matrix at u slot B (COUNT × D) times the v slots from A, plus the u slots from C
LARGE_PRODUCT = "large product"  # the same, by BLAS
LOOKUP = "lookup"  # `take` from u slots; B is 1
# `dot`, `take`, `lookup` and custom ops fill one slot, from the COUNT slots that are listed in the pool from A.
COPY = Op("copy", lambda x: x, (lambda x, out: 1.0,))

# The first u slots report a failure: the size of a sequence (or -1 for a custom op), the bad index, the lane.
FAULT_SIZE, FAULT_INDEX, FAULT_LANE = range(3)
CAREFUL = 3  # the u slot that tells products to let zero win over NaN
FIRST_LEAF = 8

MAX_LANES = 128

Code = NDArray[np.int32]


def is_pooled(kind: object) -> bool:
    """Whether an instruction of this kind lists its operands in the pool."""
    return kind in (DOT, TAKE, LOOKUP) or is_custom(kind)


@dataclass(frozen=True, eq=False, repr=False)
class Tape:
    """A traced function, ready to run."""

    kinds: list[Any]
    setup: Code
    body: Code
    pool: Code
    u_leaves: int  # the u slots below this are weights and constants
    u_size: int
    v_size: int
    width: int  # the arguments fill this many of the first v slots,
    noise: list[np.random.Generator]  # and a draw from each of these fills the next
    live: list[Value]
    live_slots: Integers
    constants: Floats
    constant_slots: Integers
    outputs: Integers  # v slots
    shape: tuple[int, ...]
    work: int  # roughly, the nanoseconds that the gradient of one row takes

    def __str__(self) -> str:
        lines = [f"{_span('v', 0, self.width)} = arguments"] if self.width else []
        if self.noise:
            lines.append(f"{_span('v', self.width, len(self.noise))} = random draws")
        if len(self.live) > 8:
            lines.append(f"{len(self.live)} u slots = closed-over Values")
        else:
            lines += [f"u{slot} = {x!r}" for slot, x in zip(self.live_slots, self.live, strict=True)]
        lines += [f"u{slot} = {x}" for slot, x in zip(self.constant_slots, self.constants, strict=True)]
        lines += [self._describe(row, "u") for row in self.setup.tolist()]
        lines += [self._describe(row, "v") for row in self.body.tolist()]
        return "\n".join([*lines, f"return {_listed('v', self.outputs.tolist())}"])

    __repr__ = __str__

    def _describe(self, row: list[int], bank: str) -> str:
        kind, count = self.kinds[row[KIND]], row[COUNT]
        if is_pooled(kind):
            slots = self.pool[row[A] : row[A] + count].tolist()
            split = {DOT: count // 2, TAKE: count - 1, LOOKUP: count - 1}.get(kind)
            if split is None:
                return f"{bank}{row[OUT]} = {kind.name}({', '.join(f'{bank}{slot}' for slot in slots)})"
            first, second = _listed("u" if kind is LOOKUP else bank, slots[:split]), _listed(bank, slots[split:])
            return f"{bank}{row[OUT]} = {'dot' if kind is DOT else 'take'}({first}, {second})"
        if kind is SPREAD:
            text = _span("u", row[A], count)
        elif kind in (PRODUCT, LARGE_PRODUCT):
            bias = f" + {_span('u', row[C], count)}" if row[C] else ""
            text = f"{_span('u', row[B], count * row[D])} as {count}×{row[D]} @ {_span('v', row[A], row[D])}{bias}"
        else:
            text = f"{kind.name}({', '.join(_span(bank, at, count) for at in row[A : A + len(kind.partials)])})"
        return f"{_span(bank, row[OUT], count)} = {text}"


def _span(bank: str, start: int, count: int) -> str:
    return f"{bank}{start}" if count == 1 else f"{bank}[{start}:{start + count}]"


def _listed(bank: str, slots: list[int]) -> str:
    if slots and slots == list(range(slots[0], slots[0] + len(slots))):
        return _span(bank, slots[0], len(slots))
    return f"[{', '.join(f'{bank}{slot}' for slot in slots)}]"
