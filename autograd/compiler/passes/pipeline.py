"""The passes in order, for each thing that can be asked of a scheduled program."""

from dataclasses import replace

import numpy as np

from autograd import rules
from autograd.compiler.ir.program import Program, assign
from autograd.compiler.ir.terms import Load
from autograd.compiler.passes.allocate import allocate
from autograd.compiler.passes.dead_code import eliminate_dead_code
from autograd.compiler.passes.differentiate import forward, reverse
from autograd.compiler.passes.fuse import fuse
from autograd.compiler.passes.initialise import initialise
from autograd.compiler.passes.loops.carry import carry_tangents
from autograd.compiler.passes.loops.peel import peel_loops
from autograd.compiler.passes.partials import keep_partials
from autograd.compiler.passes.thin import thin_products_as_maps


def optimise(program: Program) -> Program:
    """A program that is ready for a back end."""
    return allocate(eliminate_dead_code(fuse(initialise(eliminate_dead_code(program)))))


def for_one_row(program: Program, variables: int = 0) -> Program:
    """With a single row, every slot is uniform. Its first numbers are the "variables" of any derivative."""
    inputs = program.inputs | {"variables": program.inputs["row"][:variables]}
    return peel_loops(thin_products_as_maps(replace(program, varying=np.zeros_like(program.varying), inputs=inputs)))


def mean_gradient(program: Program, careful: bool) -> Program:
    """For a batch: the "totals" of the results and of "missed", and the "gradient" of the first by the weights.

    Each row counts by its "seed".
    """
    results, missed = program.outputs["results"], program.outputs["missed"]
    program = replace(keep_partials(peel_loops(program)), outputs={"loss": results[:1]})
    program = reverse(program, "loss", "weights", careful=careful)
    program, totals = program.with_block(len(results) + 1, varying=False)
    summed = np.append(results, missed)
    share = Load(program.inputs["seed"].repeat(len(summed)))
    adding = assign(totals[: len(summed)], rules.times(Load(summed), share), rules.add)
    return replace(
        program, code=(*program.code, adding), outputs={"totals": totals, "gradient": program.outputs["gradient"]}
    )


def jacobian(program: Program, careful: bool) -> Program:
    """For one row: the derivatives of each result with respect to each variable, in whichever way is quickest."""
    results, variables = len(program.outputs["results"]), len(program.inputs["variables"])
    if not careful and (carried := carry_tangents(program)):
        return carried
    if results == 1:
        return gradient(program, careful)
    return (jacobian_columns if variables < results else jacobian_rows)(program, careful)


def gradient(program: Program, careful: bool) -> Program:
    """For one row: the "gradient" of the one result."""
    program = reverse(program, "results", "variables", careful=careful)
    inputs = dict(program.inputs)
    return replace(program, code=(assign(inputs.pop("seed"), 1.0), *program.code), inputs=inputs)


def jacobian_rows(program: Program, careful: bool) -> Program:
    """For one row: the "gradient" for each of many "seed"s."""
    return reverse(program, "results", "variables", careful=careful, seeds_vary=True)


def jacobian_columns(program: Program, careful: bool) -> Program:
    """For one row: the "tangent" of the results in each of many "direction"s."""
    return forward(program, "results", "variables", careful=careful)


def hessian_columns(program: Program, careful: bool) -> Program:
    """For one row: the "tangent" of the gradient in each of many "direction"s."""
    return forward(eliminate_dead_code(gradient(program, careful)), "gradient", "variables", careful=careful)
