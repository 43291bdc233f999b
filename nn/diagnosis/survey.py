"""The graphs and gradients of a sample of rows, which each check then reads."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from autograd import EagerWarning, Source, Value, mean
from autograd.graph import operands, origin, serial, topological_order
from autograd.interface import Rows, Runner
from autograd.source import here, is_library
from autograd.storage import Vector
from autograd.value import as_value
from nn.diagnosis.keeping import kept_as_it_is
from nn.optim import Optimizer
from nn.parameters import walk
from nn.samples import flatten
from nn.training.cuts import Cut, find_cuts
from nn.training.running import Loss, Task

_FEWEST_GRAPHS, _MOST_GRAPHS, _EDGE_BUDGET = 4, 64, 500_000
_MOST_ROWS = 512  # for a trial of training


class RowRun(NamedTuple):
    """One row, run in Python."""

    row: int
    outputs: Sequence[Any]
    targets: Sequence[Any]
    loss: Value
    nodes: list[Value]
    loss_begins: int  # the serial number after the model's last node


class Survey:
    """A model on rows that are drawn at random, but alike each time."""

    def __init__(self, model: Any, loss: Loss, optimizer: Optimizer, rows: Rows, features: list[str] | None) -> None:
        self.model, self.loss, self.optimizer, self.features = model, loss, optimizer, features
        self.rows = Rows([column._replace(source=()) for column in rows.columns])  # the model may edit its row
        self.parameters = dict.fromkeys([*optimizer.parameters, *walk(model).parameters])
        self._task = Task(model, False, [loss], is_private=True)
        self.trainer = Task(model, True, [loss], is_private=True)
        self._order = np.random.default_rng(0).permutation(rows.count)
        self._modules = self._task.modules
        self._caller, self._python = here(), Runner(_marked(model, loss)).python
        self.runs, self.reached, self.cuts, self.edges = list[RowRun](), set[int](), list[Cut](), 0
        with self.undoing():
            for row in self._order[:_MOST_GRAPHS].tolist():
                if len(self.runs) >= _FEWEST_GRAPHS and self.edges > _EDGE_BUDGET:
                    break
                if self.runs:
                    self._add(row)
                else:
                    _, self.reached, self.cuts = find_cuts(partial(self._add, row), list(self.parameters))
            self.gradients = self._backward()

    def run(self, row: int) -> RowRun:
        """The graph of any row. Use it within `undoing`."""
        with self._task.in_its_mode():
            loss, mark, *outputs = self._python.row(self.rows, row).scalars
        assert isinstance(loss, Value) and isinstance(mark, Value)
        return RowRun(
            row, outputs, self.rows.columns[1].numbers[row].tolist(), loss, topological_order(loss), serial(mark)
        )

    def _add(self, row: int) -> Value:
        self.runs.append(self.run(row))
        self.edges += sum(len(operands(node)[0]) for node in self.runs[-1].nodes)
        return self.runs[-1].loss

    def _backward(self) -> dict[Value, float]:
        """The gradient of each Value that the losses were made from."""
        nodes = [node for run in self.runs for node in run.nodes]
        used = {x for node in nodes for x in operands(node)[0] if x is not None} | {run.loss for run in self.runs}
        everything = Vector(list(used))
        before = everything.grad
        try:
            everything.grad = 0.0
            mean(run.loss for run in self.runs).backward()
            return dict(zip(everything.values, everything.grad.tolist(), strict=True))
        finally:
            everything.grad = before

    @contextmanager
    def undoing(self) -> Iterator[None]:
        """Afterwards, put back the weights, and any state or generator that running the model has moved."""
        weights = Vector(list(self.parameters))
        before = weights.data, weights.grad
        try:
            with kept_as_it_is(self._modules), np.errstate(all="ignore"), warnings.catch_warnings():
                warnings.simplefilter("ignore", EagerWarning)
                yield
        finally:
            weights.data, weights.grad = before

    @cached_property
    def sample(self) -> Rows:
        """As many rows as can be afforded: few, if the model cannot be compiled."""
        return self.rows[self._order[: _MOST_ROWS if self.is_compiled else len(self.runs)]]

    @cached_property
    def is_compiled(self) -> bool:
        rows = self.rows[self._order[:_MOST_ROWS]]
        with self.undoing(), self._task.in_its_mode():
            return any(self._task.runner.plan(rows, np.inf).executable for _ in range(2))  # the first may fill a cache

    def losses(self, rows: Rows) -> Any:
        """The loss of each row, at the present weights."""
        return self._task.map(rows)[:, 0]

    def scores(self) -> tuple[float, float]:
        """The mean loss; and the same with the targets shuffled, which is what knowing nothing would score."""
        rows = self.sample
        shuffled = Rows([rows.columns[0], rows[np.roll(np.arange(rows.count), 1)].columns[1]])
        try:
            return float(self.losses(rows).mean()), float(self.losses(shuffled).mean())
        except ValueError:  # each target fits only its own row, as when lengths differ
            return (float(self.losses(rows).mean()),) * 2

    @cached_property
    def has_learned(self) -> bool:
        with self.undoing():
            loss, ignorant = self.scores()
        return loss < ignorant / 4

    def weighted_inputs(self, node: Value) -> list[Value | None] | None:
        """What a product multiplies by weights (None for a plain number); or None if it is no such product."""
        inputs = list(operands(node)[0])
        first, second = inputs[: len(inputs) // 2], inputs[len(inputs) // 2 :]
        if node.op in ("dot", "mul") and inputs:
            return second if first[0] in self.parameters else first if second[0] in self.parameters else None
        return None

    def place_of(self, node: Value) -> Source:
        """The user's code that made a node; or, in a model that is all ours, the code that made its first weight."""
        while node.source == self._caller and node.inputs:
            node = next((x for x in node.inputs if x in self.parameters), node.inputs[0])
        return node.source

    def name_of(self, thing: object) -> str | None:
        """The place of a module or a parameter in the model."""
        found = walk(self.model)
        return found.names.get(id(thing)) or next((place.name for place in found.modules if place.thing is thing), None)


def _marked(model: Any, loss: Loss) -> Callable[[Any, Any], list[Any]]:
    """A function of a row that gives its loss, a Value made between the model and the loss, and the outputs."""

    def on_row(x: Any, y: Any) -> list[Any]:
        prediction, mark = model(x), Value(0)
        return [as_value(flatten(loss(prediction, y))[0]), mark, *flatten(prediction)]

    return on_row


def library_calls(node: Value) -> set[str]:
    """The names of the functions of ours that were running when a node was made."""
    return {place.call.code.co_name for place in origin(node).chain() if is_library(place.file)}
