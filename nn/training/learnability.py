"""Refusing to train a model that no gradient can reach."""

from functools import partial

import numpy as np

from autograd import Scalar, Value
from autograd.graph import serial
from autograd.interface import Executable, Rows
from nn.parameters import walk
from nn.parameters.mistakes import refuse_computed
from nn.training.cuts import Cut, find_cuts
from nn.training.running import Task

_ROWS_EXAMINED = 32


def check_program(task: Task, executable: Executable, rows: Rows, parameters: list[Value]) -> None:
    """Raise if a compiled model cannot learn at all."""
    weights = executable.weights.values
    if not executable.weights.are_leaves:
        found = walk(task.model)
        refuse_computed(found, next((x for x in weights if x.op and id(x) in found.names), None))
    elif task.kept.get("checked") != (executable, parameters):
        if set(parameters).isdisjoint(x for x, moves in zip(weights, executable.has_gradient, strict=True) if moves):
            require_gradient(task, rows, parameters)
        task.kept["checked"] = executable, list(parameters)


def require_gradient(task: Task, rows: Rows, parameters: list[Value]) -> None:
    """Raise if, on every row of a sample, no gradient could reach any parameter."""

    def loss_of(row: int) -> Scalar:
        return task.runner.python.row(rows, row).scalars[0]

    cuts: list[Cut] = []
    for row in np.unique(np.linspace(0, rows.count - 1, _ROWS_EXAMINED).astype(int)).tolist():
        _, reached, found = find_cuts(partial(loss_of, row), parameters)
        if not reached.isdisjoint(map(serial, parameters)):
            return
        cuts += found
    if not cuts:
        raise ValueError("the loss depends on none of the optimizer's parameters: are they another model's?")
    raise ValueError(
        f"no parameter can get a gradient, because all are cut off by {cuts[0].how}.\n  {cuts[0].source}\n"
        "Train on a smooth loss of the Values themselves, such as nn.bce_with_logits, and give a count as a metric."
    )
