"""The two passes through a program, statement by statement, with each equation and its numbers."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from autograd.graph import local_derivatives
from autograd.interop.dtypes import Floats
from viz import text
from viz.variables.equations import equations, passed_back
from viz.variables.program import Program, Variable

_MOST_SHOWN, _LONGEST_ROW = 150, 16  # entries: of a larger array, only the shape and the range are given


class Line(NamedTuple):
    """An equation about a variable, and the numbers that it comes to."""

    equation: str
    numbers: Floats
    about: Variable
    through: Variable | None = None  # in the backward pass, the statement that the gradient comes from
    is_final: bool = True  # whether these numbers are the whole value or the whole gradient

    @property
    def cells(self) -> list[list[str]]:
        """A vector is written along one row, to save room."""
        numbers = self.numbers
        if numbers.size > _MOST_SHOWN or numbers.shape[-1:] > (_LONGEST_ROW,):
            return [[f"{' × '.join(map(str, numbers.shape))} numbers, {text.span(numbers.ravel().tolist())}"]]
        return [list(map(text.number, row)) for row in np.atleast_2d(numbers).reshape(-1, (numbers.shape or [1])[-1])]


def statement(x: Variable) -> str:
    return text.label(f"{x.name} = {x.code}" if x.code else x.name, 200)


def forward(program: Program) -> Iterator[Line]:
    for x in program.variables:
        yield Line(statement(x), x.values, x)


def backward(program: Program) -> Iterator[Line]:
    """A variable with several uses gets a share of its gradient from each, and then their total."""
    root, name = program.variables[-1], program.gradient_name
    yield Line(name(root), program.gradient(root), root)
    uses = Counter(x for made in program.variables for x in made.inputs)
    waiting = uses.copy()
    for made in (x for x in reversed(program.variables) if x.body):
        totals = passed_back(program.graph, made, program.gradient(made), local_derivatives)
        for x, formula in equations(program, made).items():
            if made is program.loss:  # whose own gradient is 1
                formula = _times_one(formula, name(made)) if formula else f"what the statement for {made.name} gives"
            elif formula is None:
                jacobian = f"∂{made.name}/∂{x.name}"
                if made.values.size * x.values.size <= _MOST_SHOWN:
                    yield Line(f"the Jacobian {jacobian}", _jacobian(program, made, x), x, made, is_final=False)
                formula = f"({jacobian})ᵀ · {name(made)}"
            if uses[x] == 1:
                yield Line(f"{name(x)} = {formula}", program.gradient(x), x, made)
                continue
            yield Line(f"{name(x)} += {formula}", x.pick(totals), x, made, is_final=False)
            waiting[x] -= 1
            if not waiting[x]:
                yield Line(f"{name(x)}, the total of {uses[x]} uses", program.gradient(x), x)


def _times_one(formula: str, one: str) -> str:
    """A formula without a factor that is 1, and without the brackets that only it needed."""
    if formula.startswith(f"{one} · ("):
        return formula.removeprefix(f"{one} · (").removesuffix(")")
    return formula.replace(f"{one} · ", "").replace(one, "1")


def _jacobian(program: Program, made: Variable, x: Variable) -> Floats:
    """A row for each entry of `made`, and a column for each entry of `x`."""
    rows = [passed_back(program.graph, made, unit, local_derivatives) for unit in np.eye(made.values.size)]
    return np.array([x.pick(row).ravel() for row in rows])
