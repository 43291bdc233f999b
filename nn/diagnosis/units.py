"""Checks on what the units do over the data, and on how the gradient fares on its way back through them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from autograd import Value
from autograd.graph import local_derivatives, operands, origin, serial
from nn.diagnosis.findings import Finding
from nn.diagnosis.survey import Survey
from nn.layers.dense import SATURATED_BELOW, Neuron

_IDLE_BELOW = SATURATED_BELOW | {"relu": 1}  # whose slope is 0 or 1


class _Group(NamedTuple):
    """The units of a layer, or of one place in the code, each with the nodes that it made over the sample."""

    name: str
    units: list[list[Value]]
    is_layer: bool

    def has_many(self, count: int) -> bool:
        """Half of a healthy ReLU layer can be dead; and code may apply one unit at many blank positions."""
        return count > len(self.units) * (0.7 if self.is_layer else 0.9)


def _groups(survey: Survey) -> Iterator[_Group]:
    found: dict[Any, dict[int, list[Value]]] = defaultdict(lambda: defaultdict(list))
    names = {}
    for run in survey.runs:
        seen, outputs = Counter[Any](), set(map(id, run.outputs))
        for node in run.nodes:
            if node.op in _IDLE_BELOW and id(node) not in outputs and serial(node) < run.loss_begins:
                modules = [place.call.module for place in origin(node).chain() if place.call.module is not None]
                if len(modules) > 1 and isinstance(modules[0], Neuron):
                    key, unit = id(modules[1]), id(modules[0])
                    names[key] = modules[1]
                else:
                    key = hash(tuple((place.call.code, place.offset) for place in origin(node).chain()))
                    unit = seen[key] = seen[key] + 1
                found[key][unit].append(node)
    for key, units in found.items():
        name = survey.name_of(names[key]) if key in names else None
        yield _Group(name or "one layer", list(units.values()), key in names)


def idle_units(survey: Survey) -> Iterator[Finding]:
    """Only the first such layer is named, since it starves those after it."""
    for group in _groups(survey):
        op = str(group.units[0][0].op)
        count = sum(all(local_derivatives(node)[0][1] < _IDLE_BELOW[op] for node in unit) for unit in group.units)
        if group.has_many(count) and not survey.has_learned:
            kind, slope = ("dead", "0") if op == "relu" else ("saturated", "under 2% of its steepest")
            yield Finding(
                f"{kind} units", f"{count} of the {len(group.units)} {op} units of {group.name} are {kind}.",
                f"On all {len(survey.runs)} rows tried, the slope is {slope}, so the weights before them cannot learn.",
                "start again with smaller weights, zero biases, standardised data or a lower learning rate.",
            ).at(survey.place_of(group.units[0][0]))  # fmt: skip
            return


def identical_units(survey: Survey) -> Iterator[Finding]:
    for group in _groups(survey):
        lives = Counter(tuple((*operands(node)[1], survey.gradients[node]) for node in unit) for unit in group.units)
        if (count := max(lives.values())) > 1 and (group.is_layer or group.has_many(count)):
            yield Finding(
                "identical units", f"{count} of the {len(group.units)} units of {group.name} are identical.",
                "They have the same value and the same gradient on every row, so training cannot tell them apart.",
                "start each weight at its own random number.",
            ).at(survey.place_of(group.units[0][0]))  # fmt: skip
            return


def gradients_by_depth(survey: Survey) -> Iterator[Finding]:
    """A weight that is used at several depths, as in a recurrent cell, counts where its gradient is freshest."""
    squares, example = Counter[int](), dict[int, Value]()
    for run in survey.runs[:8]:
        depth, last_use = dict[Value | None, int](), dict[Value, list[Value]]()
        for node in run.nodes:
            is_weighted = survey.weighted_inputs(node) is not None
            depth[node] = max(depth.get(x, 0) for x in operands(node)[0]) + is_weighted
            if is_weighted:
                last_use.setdefault(next(x for x in node.inputs if x in survey.parameters), []).append(node)
        for uses in last_use.values():
            squares[depth[uses[-1]]] += sum(survey.gradients[x] * survey.gradients[x] for x in uses)  # type: ignore[assignment]
            example[depth[uses[-1]]] = uses[-1]
    if len(squares) < 4:
        return
    first, last = math.sqrt(squares[min(squares)]), math.sqrt(squares[max(squares)])
    if first and last and not 1e-3 < first / last < 1e3 and not survey.has_learned:
        verb, advice = (
            ("vanish", "use relu, fewer layers or skip connections.")
            if first < last
            else ("explode", "start with smaller weights.")
        )
        yield Finding(
            f"gradients {verb}", f"Gradients {verb} on their way back through {len(squares)} layers.",
            f"Their size is {last:.2g} at the last layer, and {first:.2g} at the first.", advice,
        ).at(survey.place_of(example[min(squares)]))  # fmt: skip
