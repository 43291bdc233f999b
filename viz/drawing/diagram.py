"""A view as DOT, and the choice of the view and the direction that fit a slide."""

import math
import textwrap
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import graphviz

from viz import style
from viz.drawing import engine
from viz.drawing.labels import Labels, Line, Options
from viz.drawing.view import Box, Link, View
from viz.style import markup

_TRIED_AT_ONCE, _WRAP = 3, 16
_LINE = 1.25 * style.SIZE


class Moment(NamedTuple):
    """One frame of a sequence: whether each line is known yet, what is lit, and what is said."""

    knows: Callable[[Box | Link, str], bool]
    lit: tuple[Box | Link, ...]
    caption: list[str]


class Diagram(NamedTuple):
    """A `compact` one wraps its titles."""

    labels: Labels
    direction: str
    compact: bool = False

    def source(self, moment: Moment | None = None) -> str:
        """The DOT. For a moment, every label takes the room of its final words, so that all have one layout."""
        view, labels = self.labels.view, self.labels
        caption = [markup(line, style.GREY) for line in labels.caption()]
        if moment:
            caption = [markup(line, size=style.SIZE + 2) for line in moment.caption]
        footer = style.stacked(markup(" ", size=6), *caption, size=(760, 60) if moment else None)
        dot = graphviz.Digraph(
            graph_attr=style.PAGE | {"rankdir": self.direction, "nodesep": "0.16", "ranksep": "0.2", "label": footer},
            node_attr=style.NODE | {"shape": "box", "margin": "0.08,0.05", "height": "0.4"},
            edge_attr=style.EDGE,
        )
        ids = {
            box: f"n{i}" for i, box in enumerate(sorted(view.boxes, key=lambda box: (bool(box.parts), box.nodes[0])))
        }
        self._add_boxes(dot, list(ids), 0, ids, moment)
        slopes = {link: labels.derivative(link) for link in labels.of_link}
        largest = max((abs(x) for x in slopes.values() if x is not None and math.isfinite(x)), default=0)
        for link, slope in slopes.items():
            is_told = slope is not None and not labels.options.blank and (not moment or moment.knows(link, "backward"))
            look = style.signed_edge(slope or 0, largest) if is_told else {"color": style.GREY}
            look |= style.LIT if moment and link in moment.lit else {}
            look |= {"weight": "8"} if link.source.parts and link.target.kind != "op" else {}
            dot.edge(
                ids[link.source], ids[link.target], self._label(link, labels.of_link[link], moment) or None, **look
            )
        if view.shared:  # they have no edges, so say where they go
            first = next(link.target for link in view.links if link.source in view.shared)
            for box in view.shared:
                dot.edge(ids[box], ids[first], style="invis")
        return str(dot.source)

    def _add_boxes(self, dot: Any, boxes: list[Box], depth: int, ids: dict[Box, str], moment: Moment | None) -> None:
        frames: dict[Box, list[Box]] = {}
        for box in boxes:
            if len(box.frames) > depth:
                frames.setdefault(box.frames[depth], []).append(box)
            else:
                lines = [part for line in self.labels.of_box[box] for part in self._wrapped(box, line)]
                dot.node(ids[box], self._label(box, lines, moment), **self._look(box, moment))
        for opened, inside in frames.items():
            if not (heading := self.labels.frame(opened)):
                self._add_boxes(dot, inside, depth + 1, ids, moment)
                continue
            with dot.subgraph(name=f"cluster_{depth}_{ids[inside[0]]}") as frame:
                frame.attr(
                    label=style.stacked(markup(heading, style.GREY)),
                    labeljust="l",
                    style="rounded",
                    color=style.FAINT,
                    margin="6",
                )
                self._add_boxes(frame, inside, depth + 1, ids, moment)

    def _wrapped(self, box: Box, line: Line) -> list[Line]:
        room = _WRAP if self.compact else 44
        if line.role or not box.parts or len(line.words) <= room or line.colour == style.GREY:
            return [line]
        return [line._replace(words=words) for words in textwrap.wrap(line.words, room, break_long_words=False)]

    def _label(self, owner: Box | Link, lines: list[Line], moment: Moment | None) -> str:
        if not moment or not lines:
            written = [markup(x.words, x.colour, bold=x.bold) for x in lines]
            if isinstance(owner, Link) and lines:  # a margin keeps the edge clear of the words
                written = [markup(f" {x.words} ", x.colour) for x in lines] + [markup(" ", size=5)]
            return style.stacked(*written)
        size = max(style.width(x.words, x.bold) for x in lines) + 10, _LINE * len(lines) + 2
        known = [
            markup(x.words if not x.role or moment.knows(owner, x.role) else " ", x.colour, bold=x.bold) for x in lines
        ]
        return style.stacked(*known, size=size)

    def _look(self, box: Box, moment: Moment | None) -> dict[str, str]:
        look, marks = style.BOXES[box.kind], [x.words for x in self.labels.of_box[box] if x.colour == style.VERMILLION]
        if not set(self.labels.graph.roots).isdisjoint(box.nodes) and box.parts:
            look = look | style.ROOT
        if moment:  # a wider pen would move things
            return look | ({"fillcolor": style.GLOW} if box in moment.lit else {})
        return look | (
            style.FAULT if marks and "first" in marks[0] else style.IDLE if marks in (["off"], ["saturated"]) else {}
        )


def best_fit(views: Sequence[View], options: Options, direction: str | None) -> Diagram:
    """The last of some views whose text is readable on a slide; or, failing that, whichever is nearest to it."""
    tried: list[tuple[float, Diagram]] = []
    for stop in range(len(views), 0, -_TRIED_AT_ONCE):
        diagrams = []
        for view in views[max(0, stop - _TRIED_AT_ONCE) : stop][::-1]:
            labels = Labels(view, options)
            diagrams += [Diagram(labels, direction or "LR", compact) for compact in (False, True)]
            diagrams += [Diagram(labels, "TB")] * (direction is None)
        for diagram, size in zip(diagrams, engine.sizes([each.source() for each in diagrams]), strict=True):
            tried.append((max(side / room for side, room in zip(size, style.SLIDE, strict=True)), diagram))
        fitting = [diagram for excess, diagram in tried if excess <= 0.98]
        if fitting:  # a slide is wide, so a little detail is worth giving up for left to right
            is_near = [
                x
                for x in fitting
                if x.direction != "TB" and len(x.labels.view.boxes) >= 0.6 * len(fitting[0].labels.view.boxes)
            ]
            return (is_near or fitting)[0]
    return min(tried, key=lambda pair: pair[0])[1]
