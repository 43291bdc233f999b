"""`playground`: a page in which a model trains on its data."""

import base64
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import nn
from autograd.interface import Executable, Rows, Runner, javascript, with_proxies
from autograd.storage import Vector
from autograd.value import as_value
from nn.io import checkpoint, columns, state
from nn.io.files import write_safely
from nn.modes import mode, modules_of, switched_by_hand
from nn.parameters import by_layer, is_module
from nn.samples import flatten, whole_number
from nn.training.data import dataset
from nn.training.fitting import held_out_rows, optimizer_for
from nn.training.running import Loss, Task
from viz import text
from viz.graph.graph import NumberedGraph
from viz.graph.names import indexed
from viz.pages import bundle
from viz.pages.bundle import JavaScript, number
from viz.pages.lesson import Lesson

MAX_WEIGHTS, MAX_NUMBERS, MAX_EDGES = 10_000, 200_000, 200_000
_TITLE = "Training playground"


@dataclass(frozen=True, repr=False)
class Playground:
    """One offline page, which holds the model and the data. It shows by itself in a notebook."""

    html: str

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the page. Returns the path."""
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise ValueError(f"a playground is a web page, so end {Path(path).name!r} in .html")
        return write_safely(path, self.html.encode())

    def _repr_html_(self) -> str:
        return bundle.in_a_notebook(_TITLE, self.html, repr(self))

    def __repr__(self) -> str:
        return "<Playground: call .save('page.html'), or show it in a notebook>"


def playground(
    model: Any, X: ArrayLike, y: ArrayLike, *, loss: Loss = nn.mse, optimizer: nn.Optimizer | None = None,
    validation: tuple[ArrayLike, ArrayLike] | None = None, batch_size: int = 32, shuffle: bool = True,
    code: bool = True,
) -> Playground:  # fmt: skip
    """A page in which the model trains from its present weights, as `fit` would train it. Changes nothing here."""
    names = columns.remembered(model) or columns.names_in(X)
    rows, held_out = dataset(columns.aligned(X, names), y), held_out_rows(validation, names, columns.names_in(y))
    names = names if columns.are_names(names) else None
    optimizer = optimizer_for(model, optimizer)
    weights = list(dict.fromkeys([*optimizer.parameters, *(model.parameters() if is_module(model) else ())]))
    _check_size(len(weights), [each for each in (rows, held_out) if each])
    lesson, graph, inputs = _lesson(model, loss, rows, code)

    place = {id(x): i for i, x in enumerate(weights)}
    functions = list(lesson.functions)

    def add(source: str) -> int:
        functions.append(JavaScript(source))
        return len(functions) - 1

    def compiled(executable: Executable, source: str) -> dict[str, Any]:
        weights.extend(x for x in executable.weights.values if place.setdefault(id(x), len(weights)) == len(weights))
        draws = [method for each in executable.layout.draws.values() for _, method in each]
        return {"program": add(source), "weights": [place[id(x)] for x in executable.weights.values], "draws": draws}

    trainer, scorer = (Task(model, training, [loss]).portable(rows) for training in (True, False))
    predictor = Task(model, False).portable(Rows(rows.columns[:1]))
    programs = {
        "train": compiled(
            trainer, javascript.program_object(trainer.gradient_program(careful=True), is_optimised=True)
        ),
        "score": compiled(scorer, javascript.program_object(scorer.program)),
        "predict": compiled(predictor, javascript.program_object(predictor.program)),
    }
    layers = by_layer(model) if is_module(model) else {"weights": optimizer.parameters}
    data = programs | {
        "weights": list(map(number, Vector(weights).data.tolist())),
        "features": rows.columns[0].numbers.shape[1],
        "columns": list(map(text.label, names or ())),
        "rows": _table(rows),
        "heldOut": _table(held_out) if held_out else [],
        "batch": min(whole_number("batch_size", batch_size), rows.count),
        "shuffle": shuffle,
        "takesLogits": any(part.key in ("bce_with_logits", "hinge") for part in graph.tree.calls),
        "optimizers": [_optimizer(title, each, add) for title, each in _choices(optimizer).items()],
        "layers": [[text.label(indexed(name)), [place[id(x)] for x in values]] for name, values in layers.items()],
        "leafOfWeight": [graph.index.get(id(x), -1) for x in weights],
        "leafOfColumn": [graph.index.get(id(x), -1) for x in inputs],
        "neurons": _neurons(graph, place),
        "checkpoint": _checkpoint(model, names, place) if is_module(model) else None,
    }
    return Playground(
        bundle.page(_TITLE, ["playground", "lesson"], "playground", lesson.data | {"training": data}, functions)
    )


def _check_size(weights: int, tables: list[Rows]) -> None:
    if weights > MAX_WEIGHTS:
        raise ValueError(f"the model has {weights:,} weights, and a playground takes {MAX_WEIGHTS:,}: make it narrower")
    if (numbers := sum(column.numbers.size for rows in tables for column in rows.columns)) > MAX_NUMBERS:
        raise ValueError(
            f"the data has {numbers:,} numbers, and a playground takes {MAX_NUMBERS:,}: give a sample, as in X[::10]"
        )
    if any(column.which is not None for rows in tables for column in rows.columns):
        raise ValueError("a playground takes rows of one shape, but these differ: pad them")


def _table(rows: Rows) -> list[list[float]]:
    return np.hstack([column.numbers for column in rows.columns], dtype=np.float64).tolist()  # type: ignore[no-any-return]


def _lesson(model: Any, loss: Loss, rows: Rows, code: bool) -> tuple[Lesson, NumberedGraph, list[Any]]:
    """The graph of the first row, whose leaves the page then sets for any other."""
    x, y = (with_proxies(column.shapes[0], column.numbers[0]) for column in rows.columns)
    with mode(False, switched_by_hand(modules_of(model))), Runner(model).python.tidily():
        root = as_value(loss(model(x), y))
    graph = NumberedGraph(
        [root], {"x": x, "target": y, "loss": root}, "Give the playground a smaller model.", MAX_EDGES
    )
    return Lesson(graph, code), graph, [*flatten(x), *flatten(y)]


def _choices(given: nn.Optimizer) -> dict[str, nn.Optimizer]:
    stock = {"SGD": nn.SGD(given.parameters), "SGD with momentum": nn.SGD(given.parameters, momentum=0.9)}
    others = {"Adam": nn.Adam(given.parameters), "RMSprop": nn.RMSprop(given.parameters)}
    return {f"Yours: {text.label(type(given).__name__)}": given, **stock, **others}


def _optimizer(title: str, optimizer: nn.Optimizer, add: Any) -> dict[str, Any]:
    if (
        type(optimizer).step is not nn.Optimizer.step
        or optimizer.has_computed_settings
        or not (groups := optimizer.compiled_groups())
    ):
        raise ValueError(
            f"a page cannot run {type(optimizer).__name__}: give one that has only an `update` rule, written with ops"
        )
    if "lr" not in optimizer.setting_names:
        raise ValueError(
            f"a playground needs an optimizer with a setting called lr, and {type(optimizer).__name__} has none"
        )
    return {
        "title": title,
        "groups": [
            [
                add(javascript.rule_function(rule.results, 3 + rule.fields + len(rule.settings))),
                rule.settings,
                len(places),
            ]
            for places, rule in groups
        ],
        "rateAt": optimizer.setting_names.index("lr"),
        "fields": len(optimizer.remembers),
        "state": optimizer.state[: len(optimizer.remembers)].tolist() if optimizer.steps else [],
        "steps": optimizer.steps,
    }


def _neurons(graph: NumberedGraph, place: dict[int, int]) -> list[list[Any]]:
    """Layer by layer: each neuron's node, and for each of its inputs, that node and the place of its weight."""
    layers: dict[object, list[Any]] = {}
    for part in graph.tree.calls:
        if isinstance(part.subject, nn.Neuron):
            dot = graph.inputs[part.nodes()[0]]
            weights = [place.get(id(w), -1) for w in part.subject.w] if len(dot) == 2 * len(part.subject.w) else []
            layers.setdefault(part.parent, []).append(
                [part.node, list(zip(dot[len(weights) :], weights, strict=False))]
            )
    return list(layers.values())[:8]


def _checkpoint(model: Any, names: list[str] | None, place: dict[int, int]) -> dict[str, Any] | None:
    """The file as it would be saved now, and where in it each weight is."""
    arrays, grids = checkpoint.arrays_of(model), state.grids(model)
    if any(
        name not in arrays or arrays[name].ravel().tolist() != [x.data for x in grid.values]
        for name, grid in grids.items()
    ):
        return None  # its own state_dict lays the weights out in some other way
    content = checkpoint.content(arrays, names)
    start = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:start])
    places = [
        [start + header[name]["data_offsets"][0], [place.get(id(x), -1) for x in grid.values]]
        for name, grid in grids.items()
    ]
    return {"bytes": base64.b64encode(content).decode(), "places": places}
