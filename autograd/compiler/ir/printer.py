"""A program as text, for people."""

from collections import Counter

import numpy as np

from autograd import rules
from autograd.compiler.ir.program import Instruction, Lookup, Loop, Map, Product, Program
from autograd.compiler.ir.terms import Apply, fold, walk
from autograd.interop.dtypes import Integers


class Listing:
    """The instructions of a compiled function. Print it to read them."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._number = np.where(program.varying, np.cumsum(program.varying), np.cumsum(~program.varying)) - 1

    def __repr__(self) -> str:
        program = self.program
        lines = [f"{self._slots(index)} = {name}" for name, index in program.inputs.items() if index.size]
        if 0 < len(program.constants) <= 8:
            pairs = zip(program.constant_slots[:, None], program.constants, strict=True)
            lines += [f"{self._slots(slot)} = {number:g}" for slot, number in pairs]
        elif len(program.constants):
            lines.append(f"{self._slots(program.constant_slots)} = constants")
        lines += [line for instruction in program.code for line in self._lines(instruction)]
        words = {"results": "return", "missed": "run in Python if"}
        lines += [
            f"{words.get(name, name)} {self._slots(index)}" for name, index in program.outputs.items() if index.size
        ]
        return "\n".join(lines)

    def _lines(self, instruction: Instruction) -> list[str]:
        slots = self._slots
        match instruction:
            case Loop(body):
                inside = [f"    {line}" for each in body for line in self._lines(each)]
                return [f"in {instruction.rounds:,} rounds:", *inside]
            case Product(out, a, b, combine):
                positions = f" at {len(b):,} positions" * (len(b) > 1)
                return [f"{slots(out)} {_sign(combine)} {slots(a)} as {len(a)}×{a.shape[1]} @ {slots(b)}{positions}"]
            case Lookup(rows, table, key, combine):
                entry = f"take({slots(table)} as {len(table)}×{table.shape[1]}, {slots(key)})"
                return [
                    f"{entry} += {slots(rows)}" if instruction.transposed else f"{slots(rows)} {_sign(combine)} {entry}"
                ]
            case Map(statements):
                return self._statements(instruction, [statement.value for statement in statements])

    def _statements(self, instruction: Map, values: list) -> list[str]:  # type: ignore[type-arg]
        uses = Counter(id(x) for term in walk(values) if isinstance(term, Apply) for x in term.args)
        lines: list[str] = []
        words: dict[int, str] = {}
        for term in walk(values):
            fold([term], lambda x: self._slots(x.index), lambda op, *xs: f"{op.name}({', '.join(map(str, xs))})", words)
            if isinstance(term, Apply) and (uses[id(term)] > 1 or len(words[id(term)]) > 80):
                lines.append(f"t{len(lines)} = {words[id(term)]}")
                words[id(term)] = f"t{len(lines) - 1}"
        return lines + [
            f"{self._slots(s.target)} {_sign(s.combine)} {words.get(id(s.value), s.value)}"
            for s in instruction.statements
        ]

    def _slots(self, index: Integers) -> str:
        bank, numbers = "v" if self.program.is_varying(index) else "u", self._number[index.ravel()]
        if (numbers == numbers[0]).all():
            return f"{bank}{numbers[0]}"
        if (np.diff(numbers) == 1).all():
            return f"{bank}[{numbers[0]}:{numbers[-1] + 1}]"
        shown = numbers if len(numbers) <= 4 else [*numbers[:3], "...", numbers[-1]]
        return f"{bank}[{', '.join(map(str, shown))}]"


def _sign(combine: object) -> str:
    return {None: "=", rules.add: "+=", rules.maximum: "max=", rules.minimum: "min="}[combine]  # type: ignore[index]
