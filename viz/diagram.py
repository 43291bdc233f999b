"""A view of a computation graph, as DOT."""

import math
from collections.abc import Hashable
from typing import Any

import graphviz

from autograd import Value
from autograd.graph import local_derivatives
from autograd.rules import times
from viz import describe, style, text
from viz.fold import Box, Link, View
from viz.graph import Call
from viz.style import markup

MAX_WIDTH = 2400  # points; a wider picture is drawn from the top down


def diagram(view: View, direction: str | None, reads_grad: bool) -> str:
    """The DOT source of a view. Edges show the graph's own gradients; boxes show those, or else `.grad`."""
    return _Diagram(view, reads_grad).source(direction)


class _Diagram:
    def __init__(self, view: View, reads_grad: bool) -> None:
        self.view, self.graph, self.reads_grad = view, view.graph, reads_grad
        self.has_gradients = bool(self.graph.gradients)
        self.ids = {box: f"n{i}" for i, box in enumerate(view.boxes)}
        self.merged = any(len(box.calls) > 1 or (box.kind == "op" and not box.is_single) for box in view.boxes)
        self._locals: dict[Value, list[tuple[Value, float]]] = {}
        self.lines = {box: self._lines(box) for box in view.boxes}

    def source(self, direction: str | None) -> str:
        direction = direction or self._direction()
        dot = graphviz.Digraph(
            graph_attr=style.PAGE
            | {"rankdir": direction, "nodesep": "0.22", "ranksep": "0.3", "label": self._caption()},
            node_attr=style.NODE | {"shape": "box", "margin": "0.1,0.05", "height": "0.4"},
            edge_attr=style.EDGE,
        )
        self._add_boxes(dot, self.view.boxes, 0)
        flows = [self._flow(link) for link in self.view.links]
        largest = max((abs(flow) for flow in flows if math.isfinite(flow)), default=0)
        for link, flow in zip(self.view.links, flows, strict=True):
            dot.edge(self.ids[link.source], self.ids[link.target], **self._edge(link, flow, largest))
        return str(dot.source)

    def _add_boxes(self, dot: Any, boxes: list[Box], depth: int) -> None:
        frames: dict[Hashable, list[Box]] = {}
        for box in boxes:
            if len(box.within) > depth:
                frames.setdefault(box.within[depth].route if self.merged else box.within[depth], []).append(box)
            else:
                dot.node(self.ids[box], style.stacked(*(markup(*line) for line in self.lines[box])), **self._look(box))
        for inside in frames.values():
            outer: Call | None = inside[0].within[depth - 1] if depth else None
            heading = describe.frame_title(self.graph, inside[0].within[depth], outer, self.merged)
            with dot.subgraph(name=f"cluster_{depth}_{self.ids[inside[0]]}") as frame:
                frame.attr(
                    label=style.stacked(markup(heading, style.GREY, 11)),
                    labeljust="l",
                    style="rounded",
                    color=style.FAINT,
                )
                self._add_boxes(frame, inside, depth + 1)

    def _lines(self, box: Box) -> list[tuple[str, str, int, bool]]:
        graph, outputs = self.graph, self.view.outputs(box)
        title, subtitle = describe.title(graph, box), describe.subtitle(box)
        lines = [(title, style.INK, 13, True), (subtitle, style.INK, 13 if box.is_single else 11, not title)]
        lines.append((f"value {text.span([graph.value[node] for node in outputs])}", style.INK, 12, False))
        if self.has_gradients:
            lines.append((self._gradient(outputs), style.BLUE, 12, False))
            if box.is_single:
                lines.append((self._this_pass(box.nodes[0]), style.GREY, 10, False))
        if box.parameters:
            summary = f", {self._gradient(box.parameters)}" if self.has_gradients else ""
            lines.append((text.count(len(box.parameters), "parameter") + summary, style.GREY, 10, False))
        return [*lines, (describe.marks(graph, box), style.VERMILLION, 11, True)]

    def _this_pass(self, node: Value) -> str:
        """Says so if `.grad` holds more, or less, than the drawn graph gives."""
        own = self.graph.gradients.get(node, 0.0)
        differs = self.reads_grad and abs(own - node.grad) > 1e-9 * abs(own) + 1e-15 * (own == 0)
        return f"{text.number(own)} from this graph" if differs else ""

    def _look(self, box: Box) -> dict[str, str]:
        look, marks = style.BOXES[box.kind], describe.marks(self.graph, box)
        if "first" in marks:
            return look | style.FAULT
        if not set(self.graph.roots).isdisjoint(box.nodes):
            return look | style.ROOT
        return look | style.IDLE if marks in ("dead", "saturated") else look

    def _local(self, node: Value) -> list[tuple[Value, float]]:
        if node not in self._locals:
            self._locals[node] = local_derivatives(node)
        return self._locals[node]

    def _flow(self, link: Link) -> float:
        """The gradient that goes back along a link; if it reaches several Values, its typical size."""
        if not self.has_gradients:
            return 0.0
        received: dict[Value, float] = {}
        for node, position in link.edges:
            source, local = self._local(node)[position]
            received[source] = received.get(source, 0.0) + times(self.graph.gradients.get(node, 0.0), local)
        return text.rms(list(received.values())) if self._width_of(link) > 1 else sum(received.values())

    def _width_of(self, link: Link) -> int:
        return len({self.graph.inputs[node][position] for node, position in link.edges})

    def _edge(self, link: Link, flow: float, largest: float) -> dict[str, str]:
        values = self._width_of(link)
        if not self.has_gradients:
            look = {"color": style.GREY}
        elif values > 1 and flow > 0:
            look = {"color": style.GREY, "penwidth": style.thickness(flow, largest)}
        else:
            look = style.signed_edge(flow, largest)
        if link.target.is_single and len(link.edges) == 1:
            node, position = link.edges[0]
            return look | {"label": f" ∂ = {text.number(self._local(node)[position][1], 3)} "}
        if link.source.is_single and link.target.is_single:
            return look | {"label": f" {len(link.edges):,} uses "}
        return look | {"label": f" {values:,} ", "fontcolor": style.GREY} if values > 1 else look

    def _caption(self) -> str:
        view, graph = self.view, self.graph
        notes, ways = [], "depth= or focus=" if graph.repeats else "focus= a Value"
        if any(link.target.is_single for link in view.links):
            notes.append("∂ on an edge: the local derivative.")
        if self.has_gradients and view.links:
            notes.append("Gradient flow: solid +, dashed −, dotted 0; thicker is larger.")
        shown = [box for box in view.boxes if box.kind in ("op", "call", "stretch")]
        folded = sum(len(box.nodes) for box in shown if not box.is_single)
        outside = len(graph.computed) - sum(len(box.nodes) for box in shown)
        hidden = [f"{folded:,} of {text.count(len(graph.computed), 'op')} folded; {ways} opens them."] * bool(folded)
        hidden += [f"{text.count(outside, 'op')} outside the focus hidden."] * bool(outside)
        if any(self._width_of(link) > 1 for link in view.links):
            hidden.append("A grey edge carries as many values as it says.")
        lines = [notes, hidden] if len(view.boxes) > 7 else [[note] for note in notes + hidden]
        return style.stacked(markup(" ", size=6), *(markup(" ".join(line), style.GREY, 10) for line in lines))

    def _direction(self) -> str:
        """Left to right, unless that is too wide and top down is less so."""
        ranks: dict[int, list[float]] = {}
        for box, lines in self.lines.items():
            width = max(len(words) * size * 0.58 for words, _, size, _ in lines) + 20 + 8 * len(box.within)
            ranks.setdefault(self.view.rank[box], []).append(width)
        across, down = sum(max(rank) + 78 for rank in ranks.values()), max(map(sum, ranks.values())) * 1.2
        return "LR" if across <= max(MAX_WIDTH, down) else "TB"

    def _gradient(self, values: list[Value]) -> str:
        gradients = [value.grad if self.reads_grad else self.graph.gradients.get(value, 0.0) for value in values]
        if len(values) == 1:
            return f"grad {text.number(gradients[0])}"
        return f"grad rms {text.number(text.rms(gradients), 3)}"
