"""What is written on each box and link of a view."""

import textwrap
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np

import autograd
from autograd.graph import operands
from autograd.rules import times
from viz import style, text
from viz.drawing.view import Box, Link, View
from viz.graph import describe, formula

BLANK = "______"
_ROLES: dict[str, tuple[str, ...]] = {
    "div": ("numerator", "denominator"),
    "pow": ("base", "exponent"),
    "where": ("condition", "if true", "if false"),
    "atan2": ("y", "x"),
    **dict.fromkeys(["sub", "floordiv", "mod", "lt", "le", "gt", "ge"], ("left", "right")),
}


class Line(NamedTuple):
    """A line of a label. Its `role` says when it is known: always, going "forward", or going "backward"."""

    words: str
    colour: str = style.INK
    bold: bool = False
    role: str = ""


@dataclass(frozen=True)
class Options:
    """How numbers are shown. Boxes show `.grad` if `reads_grad`, and else the graph's own gradients."""

    digits: int = 4
    blank: bool | Literal["grad"] = False
    caption: str | bool = True
    reads_grad: bool = True
    with_code: bool = True

    def number(self, x: float, fewer: int = 0) -> str:
        return BLANK if self.blank else text.number(x, max(1, self.digits - fewer * (self.digits == 4)))


def _constants(node: autograd.Value) -> list[float]:
    return [number for x, number in zip(*operands(node), strict=True) if x is None]


class Labels:
    """The lines of each box and each link."""

    def __init__(self, view: View, options: Options) -> None:
        self.view, self.graph, self.options = view, view.graph, options
        self.has_gradients = bool(self.graph.gradients)
        self._uses = Counter(link.source for link in view.links)
        self._holders = Counter(chain.from_iterable(view.parameters.values()))
        self._through: dict[Box, dict[int, float]] = {}
        self.of_box = {box: [line for line in self._box(box) if line.words] for box in view.boxes}
        self.of_link = {link: self._link(link) for link in view.links if link.source not in view.shared}

    def titles(self, box: Box) -> tuple[str, str]:
        """What a box is called, and what it does or holds."""
        graph, inside = self.graph, next((x.parts[0].chain()[-1] for x in box.frames[::-1] if self.frame(x)), None)
        if box.kind == "call":
            title, subtitle = describe.titles(graph, box.parts[0], inside, len(box.parts) == 1, self.options.with_code)
            return title, f"{subtitle} × {len(box.parts):,}".strip() if len(box.parts) > 1 else subtitle
        if box.kind == "stretch":
            first, last = (
                describe.titles(graph, part, inside, with_code=self.options.with_code)[0]
                for part in (box.parts[0], box.parts[-1])
            )
            is_run = box.parts[0].key == box.parts[-1].key and box.parts[0].kind != "op"
            title = (
                f"{first} … {box.parts[-1].ordinal}"
                if is_run
                else f"{first} … {last}"
                if box.parts[0].kind != "op" and box.parts[-1].kind != "op"
                else "⋯"
            )
            return title, text.count(len(box.nodes), "op")
        title = graph.names.of(box.nodes[0]) if box.is_single else graph.names.of_several(box.nodes)
        if box.kind == "op":
            node, *others = (graph.nodes[node] for node in box.nodes)
            is_alike = all(_constants(other) == _constants(node) for other in others)
            sign = formula.sign(node) if is_alike else formula.symbol(node)
            return title, f"{sign} ({len(box.nodes):,} times)" if others else sign
        if module := next((x for x in [inside, *inside.ancestors()] if x.kind == "module"), None) if inside else None:
            title = title.removeprefix(graph.names.of_module(module.subject) + ".")
        if not box.is_single:
            return title, text.count(len(box.nodes), "earlier value" if box.kind == "outside" else box.kind)
        return title, f"from {text.label(graph.nodes[box.nodes[0]].op)}" if box.kind == "outside" else ""

    def frame(self, box: Box) -> str:
        """The heading of an opened box, if it gets a frame."""
        part, graph = box.parts[0], self.graph
        if box.focus:
            trail = [describe.repeat(graph, x) for x in [part, *part.ancestors()][::-1] if x.parent]
            return ", ".join(filter(None, [describe.name(graph, part), *trail]))
        if not part.parent or not any(x.is_call or describe.repeat(graph, x) for x in part.chain()):
            return ""
        if len(box.parts) > 1 and part.kind == "iteration":
            return f"× {text.count(len(box.parts), describe.noun(graph, part))}"
        inside = next((x.parts[0].chain()[-1] for x in box.frames[::-1] if self.frame(x)), None)
        title, subtitle = describe.titles(graph, part, inside, len(box.parts) == 1, self.options.with_code)
        if title == describe.repeat(graph, part) and any(x.is_call for x in part.chain()):
            title += f": {subtitle}"
        is_merged_here = len(box.parts) > (len(box.frames[-1].parts) if box.frames else 1)
        return f"{title} × {text.count(len(box.parts), describe.noun(graph, part))}" if is_merged_here else title

    def _box(self, box: Box) -> list[Line]:
        graph, options, outputs = self.graph, self.options, self.view.outputs(box)
        title, subtitle = self.titles(box)
        values = text.span([graph.value[node] for node in outputs], options.digits)
        lines = [Line(title, bold=True), Line(subtitle, bold=not title), *self._probabilities(box)]
        lines.append(
            Line(f"value {BLANK if options.blank is True and box.parts else values}", role="forward" * bool(box.parts))
        )
        if self.has_gradients:
            lines.append(Line(self._gradient(outputs), style.BLUE, role="backward"))
            if box.is_single and self._is_stale(box.nodes[0]) and not options.blank:
                lines.append(Line(f"{options.number(graph.gradients[box.nodes[0]])} from this graph", style.GREY))
        if box in self.view.shared:
            uses = sum(len(link.edges) for link in self.view.links if link.source is box)
            lines.append(Line(f"total of {uses:,} uses", style.GREY))
        for link in self.view.links if self.view.shared else ():
            if link.target is box and link.source in self.view.shared:
                name = self.titles(link.source)[0] or "input"
                share = (
                    f"adds {options.number(self.share(link), 1)} to {name}" if self.has_gradients else f"uses {name}"
                )
                lines.append(Line(share, style.GREY, role="backward" * self.has_gradients))
        if parameters := self.view.parameters.get(box):
            lines.append(
                Line(
                    text.count(len(parameters), "parameter" if parameters[0] in graph.names.parameters else "number"),
                    style.GREY,
                )
            )
            lines.append(Line(self._weight_gradient(box) if self.has_gradients else "", style.GREY, role="backward"))
        return [
            *lines,
            Line("" if options.blank else describe.marks(graph, box.nodes), style.VERMILLION, True, "forward"),
        ]

    def _probabilities(self, box: Box) -> list[Line]:
        """For the cross-entropy of one sample: the softmax that it hides, and the derivative that it has."""
        if len(box.parts) != 1 or all(part.key != "cross_entropy" for part in box.parts[0].chain()):
            return []
        graph, number = self.graph, self.options.number
        shifts = [node for node in box.nodes if graph.nodes[node].op == "shift"]
        if len(shifts) != 1 or len(logits := graph.inputs[shifts[0]]) > 5:
            return []
        p, partials = autograd.softmax([graph.value[x] for x in logits]), self.through(box)
        y = [
            round(share - partials.get(x, 0.0)) if np.isfinite(share) else 0
            for share, x in zip(map(float, p), logits, strict=True)
        ]
        return [
            Line(f"p = {', '.join(number(float(share), 1) for share in p)}", role="forward"),
            Line(f"y = {', '.join(map(str, y))}"),
            Line("∂/∂logits = p − y", style.GREY),
        ]

    def _gradient(self, nodes: list[int]) -> str:
        graph = self.graph
        gradients = [graph.nodes[x].grad if self.options.reads_grad else graph.gradients[x] for x in nodes]
        if len(nodes) == 1:
            return f"grad {self.options.number(gradients[0])}"
        return f"grad rms {self.options.number(text.rms(gradients), 1)}"

    def _weight_gradient(self, box: Box) -> str:
        """That of a folded box's parameters; or, if other boxes use them too, this box's share of it."""
        graph, parameters = self.graph, self.view.parameters[box]
        if all(self._holders[x] == 1 for x in parameters):
            return self._gradient(parameters)
        shares = dict.fromkeys(parameters, 0.0)
        for node in box.nodes:
            for x, derivative in zip(graph.inputs[node], graph.partials[node], strict=True):
                if x in shares:
                    shares[x] += times(graph.gradients[node], derivative)
        own, total = (text.rms(each) for each in (list(shares.values()), [graph.gradients[x] for x in parameters]))
        return f"adds rms {self.options.number(own, 1)} of {self.options.number(total, 1)}"

    def _is_to_come(self, node: int) -> bool:
        """Whether a gradient has not been filled in yet, as when a student backpropagates by hand."""
        is_read = self.options.reads_grad and not self.options.blank
        return is_read and self.graph.nodes[node].grad == 0 != self.graph.gradients[node]

    def _is_stale(self, node: int) -> bool:
        """Whether `.grad` holds more, or less, than the drawn graph gives."""
        own = self.graph.gradients[node]
        is_read = self.options.reads_grad and not self._is_to_come(node)
        return is_read and abs(own - self.graph.nodes[node].grad) > 1e-9 * abs(own) + 1e-15 * (own == 0)

    def through(self, box: Box) -> dict[int, float]:
        """The derivative of a folded box's one result by each of its inputs."""
        if box not in self._through:
            self._through[box] = self.graph.derivatives({self.view.outputs(box)[0]: 1.0}, box.nodes)
        return self._through[box]

    @cached_property
    def _partials(self) -> list[float]:
        return list(chain.from_iterable(self.graph.partials))

    def _values_on(self, link: Link) -> list[int]:
        return np.unique(self.graph.sources[link.edges]).tolist()  # type: ignore[no-any-return]

    def derivative(self, link: Link) -> float | None:
        """That of the target's result by the one value that a link carries, if there are just those two."""
        if link.target.is_single and len(link.edges) == 1:
            return float(self._partials[link.edges[0]])
        values = self._values_on(link)
        if len(values) > 1 or len(self.view.outputs(link.target)) > 1:
            return None
        return self.through(link.target).get(values[0], 0.0)

    def share(self, link: Link) -> float:
        """The gradient that goes back along a link."""
        graph = self.graph
        return sum(times(graph.gradients[graph.targets[edge]], self._partials[edge]) for edge in link.edges.tolist())

    def _operand_role(self, link: Link) -> str:
        """Which operand an edge is, where the order matters and the box cannot show it."""
        if not link.target.is_single or len(link.edges) > 1:
            return ""
        node = link.target.nodes[0]
        roles = _ROLES.get(self.graph.nodes[node].op or "", ())
        if len(roles) != len(self.graph.inputs[node]):
            return ""
        return roles[int(link.edges[0] - np.searchsorted(self.graph.targets, node))]

    def _link(self, link: Link) -> list[Line]:
        derivative, values, number = self.derivative(link), len(self._values_on(link)), self.options.number
        lines = [] if derivative is None else [Line(f"∂ = {number(derivative, 1)}", role="backward")]
        if role := self._operand_role(link):
            lines.insert(0, Line(role, style.GREY))
        if values > 1:
            lines.append(Line(f"{values:,}", style.GREY))
        elif link.target.is_single and len(link.edges) > 1:
            lines.append(Line(f"{len(link.edges):,} uses", style.GREY))
        if (
            values == 1
            and self.has_gradients
            and self._uses[link.source] > 1
            and not self._is_to_come(self._values_on(link)[0])
            and len(self.view.outputs(link.source)) == 1
        ):
            lines.append(Line(f"adds {number(self.share(link), 1)}", style.BLUE, role="backward"))
        return lines

    def caption(self, room: int | None = None) -> list[str]:
        """The key to the picture, and what it hides, in lines of at most `room` characters."""
        graph, view, options = self.graph, self.view, self.options
        if not isinstance(options.caption, bool):
            return [text.label(line, 1000) for line in str(options.caption).splitlines()]
        firsts = {line.words.split()[0] for lines in self.of_link.values() for line in lines}
        said = {"count" if word[0].isdigit() else word for word in firsts}
        notes = ["∂: the derivative of a box with respect to its input" + "." * bool(options.blank)] * ("∂" in said)
        notes[:1] = [x + " (solid +, dashed −, dotted 0, thicker is larger)." * (not options.blank) for x in notes]
        notes += ["adds: one use's share of a gradient."] * ("adds" in said) + ["A grey number counts values."] * (
            "count" in said
        )
        total, shown = len(graph.nodes) - graph.leaves, sum(len(box.nodes) for box in view.computed)
        if folded := sum(len(box.nodes) for box in view.computed if not box.is_single):
            notes.append(f"{folded:,} of {text.count(total, 'op')} folded.")
        notes += [f"{text.count(total - shown, 'op')} outside the focus hidden."] * (shown < total)
        notes *= options.caption
        in_view = {node for box in view.boxes if box.is_single for node in box.nodes}
        if (
            self.has_gradients
            and not options.blank
            and (stale := sum(map(self._is_stale, set(range(graph.leaves)) - in_view)))
        ):
            notes.append(
                f"The .grad of {text.count(stale, 'value')} holds more than is from this graph: zero it between passes."
            )
        return textwrap.wrap(
            " ".join(notes), room or (190 if len(view.boxes) > 12 else 110 if len(view.boxes) > 5 else 60)
        )
