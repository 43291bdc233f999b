"""Splitting a wide first layer between two threads.

Each thread takes half of the inputs. It reads those numbers of the rows, multiplies them by their weights, and later
updates the same weights. So only the layer's outputs and their gradients pass between the cores.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from autograd import rules
from autograd.compiler.ir.program import LINE, Instruction, Product, Program, Reindex, assign, halves, mask
from autograd.compiler.ir.terms import Load
from autograd.interop.dtypes import Integers

_WORTH_SPLITTING = 1 << 20  # multiplications
_FEWEST_INPUTS = 64
_READ_AHEAD = 16  # rows that a core may fetch beyond the end of a matrix, and so take from the other core


class Split(NamedTuple):
    program: Program
    helped: frozenset[Instruction]  # each may run beside the instruction after it
    renamed: Reindex  # what some slots have become


def wide_layers(program: Program, rows: int) -> list[Product]:
    """The large products on numbers of the row, whose slots have not yet been reused."""
    is_row, found = mask(len(program.block), [program.inputs["row"]]), []
    for each in program.stages()[1]:
        if isinstance(each, Product) and each.out.size * each.a.shape[1] * rows >= _WORTH_SPLITTING:
            if program.is_varying(each.out):
                (outputs, inputs), is_first = each.a.shape, is_row[each.b].all() and not program.is_varying(each.a)
            else:
                outputs, inputs = each.out.shape
                is_first = is_row[each.a].all() and len(np.unique(each.out)) == each.out.size
            if is_first and inputs >= max(outputs, _FEWEST_INPUTS):
                found.append(each)
        for index in each.writes:
            is_row[index] = False
    return found


def split(program: Program, wide: list[Product], others: Iterable[Instruction]) -> Split:
    """Make two of each `wide` product. `others` is whatever other code uses the same slots."""
    if not wide:
        return Split(program, frozenset(), lambda index: index)
    code, pairs = list[Instruction](), list[tuple[Product, Product]]()
    for each in program.code:
        if not isinstance(each, Product) or each not in wide:
            code.append(each)
        elif program.is_varying(each.out):
            program, sums = program.aligned().with_block(each.out.size, True)
            mine, theirs = (replace(each, a=each.a[:, half], b=each.b[:, half]) for half in halves(each.a.shape[1]))
            pairs.append((mine, theirs := replace(theirs, out=sums.reshape(each.out.shape), combine=None)))
            code += [theirs, mine, assign(each.out.ravel(), Load(sums), rules.add)]
        else:
            mine, theirs = map(partial(_columns, each), halves(len(each.a)), [0, 1])
            pairs.append((mine, theirs))
            code += [theirs, mine]

    # What only one thread updates moves to a block of its own.
    renamed = np.arange(len(program.block))
    for own in zip(*pairs, strict=True):
        is_common = mask(len(renamed), (x for each in [*code, *others] if each not in own for x in _indexes(each)))
        for matrix in (x for each in own for x in _matrices(each)):
            if not is_common[matrix].any() and (renamed[matrix] == matrix).all():
                height, width = len(matrix), matrix.shape[1] + -matrix.shape[1] % LINE
                program, block = program.aligned().with_block((height + _READ_AHEAD) * width, False)
                renamed[matrix] = block.reshape(-1, width)[:height, : matrix.shape[1]]
    moved = {each: each.reindexed(renamed.__getitem__) for pair in pairs for each in pair}
    program = replace(program, code=tuple(moved.get(each, each) for each in code))  # type: ignore[arg-type]
    return Split(program, frozenset(moved[theirs] for _, theirs in pairs), renamed.__getitem__)


def _columns(whole: Product, part: slice, thread: int) -> Product:
    """Some columns of a gradient. Its `then` adds to the thread's own check, of those that `Updater` makes."""
    out, then = whole.out[:, part], whole.then
    checks = then and then.writes[0]
    then = then and then.reindexed(
        lambda x: out if x is whole.out else x[:, part] + (LINE * thread if x is checks else 0)
    )
    return replace(whole, out=out, a=whole.a[part], then=then)


def _indexes(each: Instruction) -> list[Integers]:
    then = each.then if isinstance(each, Product) else None
    return [*each.reads, *each.writes, *(_indexes(then) if then else ())]


def _matrices(product: Product) -> list[Integers]:
    """The weights that it updates, and their state."""
    return product.then.writes[1:] if product.then else []
