"""The reference interpreter: what a program means, in plain NumPy. The passes and back ends are tested against it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from autograd import rules
from autograd.compiler.ir.program import Lookup, Loop, Map, Product, Program, Simple, unrolled
from autograd.compiler.ir.terms import fold
from autograd.interop.dtypes import Floats, Integers
from autograd.op import Op

# Any other op runs its own value function on each number.
_ARRAY_FUNCTIONS: dict[Any, Any] = {
    rules.add: np.add, rules.sub: np.subtract, rules.mul: np.multiply, rules.div: np.divide, rules.neg: np.negative,
    rules.power: np.power, rules.sqrt: np.sqrt, rules.absolute: np.abs, rules.exp: np.exp, rules.tanh: np.tanh,
    rules.maximum: np.maximum, rules.minimum: np.minimum, rules.where: np.where, rules.floor: np.floor,
    rules.less: np.less, rules.less_equal: np.less_equal, rules.greater: np.greater, rules.equal: np.equal,
    rules.greater_equal: np.greater_equal, rules.not_equal: np.not_equal, rules.both: np.logical_and,
    rules.negation: np.logical_not, rules.relu: lambda x: np.maximum(x, 0),
}  # fmt: skip


def on_arrays(op: Op, *arrays: Any) -> Floats:
    """An op on each element."""
    function = _ARRAY_FUNCTIONS.get(op) or np.frompyfunc(op.compute, len(arrays), 1)
    return np.asarray(function(*arrays), np.float64)


def evaluate(program: Program, inputs: Mapping[str, Any], rows: int = 1) -> dict[str, Floats]:
    """Run a program. A varying input or output has the shape (rows, slots), and a uniform one (slots,)."""
    memory = _Memory(program, rows)
    memory.numbers[program.constant_slots] = program.constants[:, None]
    for name, index in program.inputs.items():
        memory.numbers[index] = np.atleast_2d(inputs[name]).T
    with np.errstate(all="ignore"):
        for instruction in (each for stage in program.stages() for each in stage):
            is_loop = isinstance(instruction, Loop)
            for simple in unrolled(instruction, range(instruction.rounds)) if is_loop else [instruction]:  # type: ignore[arg-type, union-attr]
                memory.run(simple)  # type: ignore[arg-type]
    outputs = {name: (memory.numbers[index], program.is_varying(index)) for name, index in program.outputs.items()}
    return {name: numbers.T if varying else numbers[:, 0] for name, (numbers, varying) in outputs.items()}


class _Memory:
    """Every slot has a number for each row. Those of a uniform slot are all the same."""

    def __init__(self, program: Program, rows: int) -> None:
        self.program, self.numbers = program, np.full((len(program.block), rows), np.nan)

    def run(self, instruction: Simple) -> None:
        numbers = self.numbers
        from_rows = any(map(self.program.is_varying, instruction.reads))
        match instruction:
            case Map(statements):
                done: dict[int, Any] = {}
                for each in statements:
                    (value,) = fold([each.value], lambda load: numbers[load.index], on_arrays, done)
                    self._write(each.target, value, each.combine, from_rows)
            case Product(out, a, b, combine) if instruction.times is rules.mul:
                self._write(out, np.einsum("mkr,pkr->pmr", numbers[a], numbers[b]), combine, from_rows)
            case Product(out, a, b, combine):
                terms = on_arrays(instruction.times, numbers[a][None], numbers[b][:, None])
                self._write(out, terms.sum(axis=2), combine, from_rows)
            case Lookup(rows, table, key, combine):
                keys = np.nan_to_num(numbers[key]).clip(0, len(table) - 1).astype(int)
                entries, row = table[keys].transpose(0, 2, 1), np.arange(numbers.shape[1])
                if not instruction.transposed:
                    self._write(rows, numbers[entries, row], combine, False)
                elif from_rows and not self.program.is_varying(table):
                    np.add.at(numbers, entries, numbers[rows][..., None])
                else:
                    np.add.at(numbers, (entries, row), numbers[rows])

    def _write(self, target: Integers, value: Any, combine: Any, from_rows: bool) -> None:
        value = np.broadcast_to(value, (*target.shape, self.numbers.shape[1]))
        if from_rows and not self.program.is_varying(target):
            value = value.sum(axis=-1, keepdims=True)
        if combine is None:
            self.numbers[target] = value
        else:
            _ARRAY_FUNCTIONS[combine].at(self.numbers, target, value)
