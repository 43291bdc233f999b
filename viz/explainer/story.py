"""Everything that an explanation says: the names, the formulas, and the numbers from `autograd.steps`."""

import math
from collections import Counter
from functools import cached_property
from typing import Any

from autograd import Step, Value, steps
from autograd.graph import operands, result
from nn import Neuron
from viz import describe, formula, text
from viz.explainer.levels import Level, open_up
from viz.explainer.nudge import nudges
from viz.explainer.placement import Shape, lay_out, shape_of
from viz.fold import Box, View
from viz.graph import Graph


class Story:
    """The two passes through a graph, in the order in which its screens tell them."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.root = graph, graph.roots[0]
        self.top = open_up(graph, graph.computed)
        self.leaves = [node for node in graph.value if node.op is None]
        self.computed = list(self.top.nodes())
        self.index = {node: i for i, node in enumerate(self.leaves + self.computed)}
        self.name = self._names()

        # Telling one layer at a time can change the order in which contributions arrive, and so the totals on the way.
        self.gradient = graph.gradients = {self.root: 1.0}
        self.steps: list[Step] = []
        self.first_step: dict[Value, int] = {}
        for step in sorted(steps(self.root), key=lambda step: -self.index[step.node]):
            self.gradient[step.input] = self.gradient.get(step.input, 0.0) + step.contribution
            self.first_step.setdefault(step.node, len(self.steps))
            self.steps.append(step._replace(total=self.gradient[step.input]))

    def _names(self) -> dict[Value, str]:
        """Formulas need a different name for every Value."""
        given = {node: self.graph.names.of(node) for node in self.index}
        given[self.root] = given[self.root] or "out"
        last_of_call = {self.graph.calls[node][-1]: node for node in self.computed if self.graph.calls[node]}
        for call, node in last_of_call.items():
            if isinstance(call.module, Neuron) and not given[node]:
                repeat = f"[{call.ordinal}]" * (self.graph.repeats[call.route] > 1)
                given[node] = f"{self.graph.names.of_module(call.module)}.out{repeat}"
        taken, seen = Counter(given.values()), Counter[str]()
        for node, name in given.items():
            if not name or taken[name] > 1:
                stem = f"{name}#" if name else "v" if node.op else "in"
                while True:
                    seen[stem] += 1
                    if f"{stem}{seen[stem]}" not in taken:
                        break
                given[node] = f"{stem}{seen[stem]}"
        return given

    def _terms(self, node: Value) -> tuple[list[str], list[str]]:
        """A node's operands in symbols, and in numbers."""
        sources, seen = operands(node)
        numbers = [text.number(x, 6 if source is None else 4) for source, x in zip(sources, seen, strict=True)]
        return [x if source is None else self.name[source] for source, x in zip(sources, numbers, strict=True)], numbers

    @cached_property
    def _formulas(self) -> dict[Value, tuple[list[str], list[tuple[str, ...]]]]:
        """For each computed node, its expression and its rules: each in symbols and in numbers."""
        found = {}
        for node in self.computed:
            symbols, numbers = self._terms(node)
            spellings = [[*symbols, self.name[node]], [*numbers, text.number(result(node))]]
            found[node] = (
                [formula.expression(node, symbols), formula.expression(node, numbers)],
                formula.partials(node, spellings),
            )
        return found

    def _rule(self, position: int) -> tuple[str, ...]:
        node = self.steps[position].node
        return self._formulas[node][1][position - self.first_step[node]]

    def table(self) -> str:
        """Both passes as aligned text."""
        name, value = self.name, self.graph.value
        forward = [[name[x], "", text.number(value[x])] for x in self.leaves]
        forward += [[name[x], self._formulas[x][0][0], text.number(value[x])] for x in self.computed]
        backward = [
            [name[step.node], name[step.input], self._rule(i)[0], *map(text.number, step[2:])]
            for i, step in enumerate(self.steps)
        ]
        gradients = [[name[x], text.number(self.gradient[x])] for x in self.leaves]
        return "\n\n".join([
            _aligned("Forward", ["name", "is", "value"], forward, 2),
            _aligned("Backward", ["from", "to", "rule", "upstream", "× local", "= contribution", "total"], backward, 3),
            _aligned(f"Gradients of {name[self.root]}", ["by", "gradient"], gradients, 1),
        ])  # fmt: skip

    def page_data(self) -> dict[str, Any]:
        """What the page's script reads."""
        levels = [self.top]
        for level in levels:
            levels += level.inner.values()
        number = {level: i for i, level in enumerate(levels)}
        shapes: dict[Shape, int] = {}
        screens = [
            self._screen(level, number, shapes.setdefault(shape_of(level.view), len(shapes))) for level in levels
        ]
        on_top = [box.nodes[0] for box in self.top.view.boxes if box.is_single]
        nudged = nudges(self.graph, dict.fromkeys([*on_top, *self.leaves, *reversed(self.computed)]))
        return {
            "nodes": [self._node(node, nudged.get(node)) for node in self.index],
            "steps": [
                [self.index[step.node], self.index[step.input], *map(_json, step[2:]), *self._rule(i)]
                for i, step in enumerate(self.steps)
            ],
            "screens": screens,
            "layouts": lay_out(list(shapes)),
        }

    def _node(self, node: Value, nudge: tuple[float, float] | None) -> dict[str, Any]:
        return {
            "name": self.name[node],
            "value": _json(self.graph.value[node]),
            "is": self._formulas[node][0] if node.op else None,
            "mark": self.graph.mark(node),
            "nudge": nudge and [_json(x) for x in nudge],
        }

    def _screen(self, level: Level, number: dict[Level, int], layout: int) -> dict[str, Any]:
        view = level.view
        place = {box: i for i, box in enumerate(view.boxes)}
        return {
            "layout": layout,
            "boxes": [
                self._box(view, box) | {"opens": number[level.inner[box]] if box in level.inner else None}
                for box in view.boxes
            ],
            "order": [place[box] for box in level.order],
            "links": [
                [place[link.source], place[link.target], [self.first_step[node] + at for node, at in link.edges]]
                for link in view.links
            ],
        }

    def _box(self, view: View, box: Box) -> dict[str, Any]:
        graph, indices = self.graph, [self.index[node] for node in box.nodes]
        title = describe.title(graph, box) or (self.name[box.nodes[0]] if box.is_single else "")
        if box.is_single and (box.kind != "parameter" or not box.within):
            title = self.name[box.nodes[0]]
        outermost = (*box.within, *box.calls)[:1] if view is self.top.view else ()
        repeat = [f"{graph.repeat_noun(call)} {call.ordinal}" for call in outermost if graph.repeats[call.route] > 1]
        return {
            "kind": box.kind,
            "title": title,
            "detail": ", ".join(filter(None, [describe.subtitle(box), *repeat])),
            "shows": [self.index[node] for node in view.outputs(box)],
            "span": [min(indices), max(indices) + 1],
            "prefix": graph.names.of_module(box.calls[0].module) + "." if box.calls else "",
            "mark": describe.marks(graph, box),
        }


def _json(x: float) -> float | str:
    """JSON has no NaN or infinity, so those go as the text that JavaScript's `Number` reads."""
    return x if math.isfinite(x) else "NaN" if math.isnan(x) else "Infinity" if x > 0 else "-Infinity"


def _aligned(title: str, header: list[str], rows: list[list[str]], words: int) -> str:
    """A table whose first `words` columns are text, and the rest numbers."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [
        "  ".join(
            cell.ljust(width) if i < words else cell.rjust(width)
            for i, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in [header, ["-" * width for width in widths], *rows]
    ]
    return "\n".join([title, *lines])
