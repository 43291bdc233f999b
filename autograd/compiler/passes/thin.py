"""Writing thin products as Maps, for a single row.

With no rows to fill a vector's lanes, a Product works on one number at a time. A Map fills them with neighbouring
elements, and fuses with the Maps around it.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from autograd import rules
from autograd.compiler.ir.program import Instruction, Product, Program, assign, mask
from autograd.compiler.ir.terms import Load
from autograd.interop.dtypes import Integers

_THIN, _LONG = 8, 64


def thin_products_as_maps(program: Program) -> Program:
    """The same uniform program. Its products have few results and many terms, or the reverse."""
    is_constant, numbers = mask(len(program.block), [program.constant_slots]), np.zeros(len(program.block))
    numbers[program.constant_slots] = program.constants

    def in_a_row(index: Integers) -> Load:
        nonlocal program
        if not is_constant[index].all():
            return Load(index)
        program, copies = program.with_block(len(index), False)
        slots, constants = np.append(program.constant_slots, copies), np.append(program.constants, numbers[index])
        program = replace(program, constant_slots=slots, constants=constants)
        return Load(copies)

    def as_maps(product: Product) -> Iterator[Instruction]:
        out, depth = product.out.ravel(), product.a.shape[1]
        a, b = (x.reshape(-1, depth) for x in np.broadcast_arrays(product.a[None], product.b[:, None]))
        if len(out) >= _LONG:
            first, *others = [in_a_row(x) * in_a_row(y) for x, y in zip(a.T.copy(), b.T.copy(), strict=True)]
            yield assign(out, sum(others, first))
        else:
            for target, x, y in zip(out, a, b, strict=True):
                yield assign(target.repeat(depth), in_a_row(x) * in_a_row(y), rules.add)

    code = [part for each in program.code for part in (as_maps(each) if _is_thin(each) else [each])]  # type: ignore[arg-type]
    return replace(program, code=tuple(code))


def _is_thin(instruction: Instruction) -> bool:
    if not isinstance(instruction, Product):
        return False
    short, long = sorted([instruction.out.size, instruction.a.shape[1]])
    return short <= _THIN and long >= _LONG
