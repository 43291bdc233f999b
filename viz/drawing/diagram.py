"""A view as DOT."""

import math
import textwrap
from collections.abc import Callable
from typing import Any, NamedTuple

import graphviz

from viz import style
from viz.drawing.labels import Labels, Line
from viz.drawing.layout import Edge, Layout
from viz.drawing.view import Box, Link
from viz.style import markup

_WRAP, _MOMENT_CAPTION = 16, (760, 60)
_LINE = 1.25 * style.SIZE


class Moment(NamedTuple):
    """One frame of a sequence: whether each line is known yet, what is lit, and what is said."""

    knows: Callable[[Box | Link, str], bool]
    lit: tuple[Box | Link, ...]
    caption: list[str]


class Diagram(NamedTuple):
    """A `compact` one wraps its titles. Graphviz lays it out, unless its layout is `fixed`."""

    labels: Labels
    direction: str
    compact: bool = False
    fixed: Layout | None = None

    def _caption(self) -> list[str]:
        return self.labels.caption(self.fixed and max(60, int(self.fixed.size[0] / 7)))

    def caption_size(self, moment: Moment | None) -> tuple[float, float]:
        """About the room that the caption takes."""
        lines = self._caption()
        width, height = _MOMENT_CAPTION if moment else (max(map(style.width, lines), default=0), _LINE * len(lines))
        return width, height + _LINE

    def source(self, moment: Moment | None = None) -> str:
        """The DOT. For a moment, every label takes the room of its final words, so that all have one layout."""
        view, labels = self.labels.view, self.labels
        caption = [markup(line, style.GREY) for line in self._caption()]
        if moment:
            caption = [markup(line, size=style.SIZE + 2) for line in moment.caption]
        footer = style.stacked(markup(" ", size=6), *caption, size=_MOMENT_CAPTION if moment else None)
        dot = graphviz.Digraph(
            graph_attr=style.PAGE | {"rankdir": self.direction, "nodesep": "0.16", "ranksep": "0.2", "label": footer},
            node_attr=style.NODE | {"shape": "box", "margin": "0.08,0.05", "height": "0.4"},
            edge_attr=style.EDGE,
        )
        ids = {
            box: f"n{i}" for i, box in enumerate(sorted(view.boxes, key=lambda box: (bool(box.parts), box.nodes[0])))
        }
        dot.graph_attr |= {"layout": "nop2"} if self.fixed else {}
        self._add_boxes(dot, list(ids), 0, ids, moment)
        partials = {link: labels.derivative(link) for link in labels.of_link}
        largest = max((abs(x) for x in partials.values() if x is not None and math.isfinite(x)), default=0)
        for number, (link, derivative) in enumerate(partials.items()):
            is_told = (
                derivative is not None and not labels.options.blank and (not moment or moment.knows(link, "backward"))
            )
            look = style.signed_edge(derivative or 0, largest) if is_told else {"color": style.GREY}
            if moment and link in moment.lit:  # a gradient is going along it
                look |= style.LIT | ({"arrowhead": "inv"} if self.fixed else {"dir": "back"})
            look |= {"weight": "8"} if link.source.parts and link.target.kind != "op" else {}
            look |= {"id": f"e{number}"} | (_route(self.fixed.edges[f"e{number}"]) if self.fixed else {})
            dot.edge(
                ids[link.source], ids[link.target], self._label(link, labels.of_link[link], moment) or None, **look
            )
        if view.shared and not self.fixed:  # they have no edges, so say where they go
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
                place = {"pos": _at(self.fixed.boxes[ids[box]].centre)} if self.fixed else {}
                dot.node(ids[box], self._label(box, lines, moment), **self._look(box, moment), **place)
        for opened, inside in frames.items():
            name, heading = f"cluster_{depth}_{ids[inside[0]]}", self.labels.frame(opened)
            if heading and not self.fixed:
                with dot.subgraph(name=name) as frame:
                    frame.attr(
                        label=style.stacked(markup(heading, style.GREY)), labeljust="l", margin="6", **style.FRAME
                    )
                    self._add_boxes(frame, inside, depth + 1, ids, moment)
            else:
                self._add_pieces_of_frame(dot, name, heading)
                self._add_boxes(dot, inside, depth + 1, ids, moment)

    def _add_pieces_of_frame(self, dot: Any, name: str, heading: str) -> None:
        pieces = (
            [(key, x) for key, x in self.fixed.frames.items() if key.partition("/")[0] == name] if self.fixed else []
        )
        for number, (key, (outline, heading_width)) in enumerate(pieces):
            width, height = outline.size
            words = "… " * bool(number) + heading if heading_width else " "
            cell = f'<td align="left" width="{width - 16:.0f}">{markup(words, style.GREY)}</td>'
            label = f'<<table border="0" cellspacing="0" cellpadding="0"><tr>{cell}</tr></table>>'
            look = style.FRAME | {"class": "frame", "width": f"{width / 72:.3f}", "height": f"{height / 72:.3f}"}
            dot.node(key.removeprefix("cluster_"), label, pos=_at(outline.centre), labelloc="t", **look)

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


def _at(point: Any) -> str:
    return "{:.1f},{:.1f}".format(*point)


def _route(edge: Edge) -> dict[str, str]:
    """Straight pieces, written as a spline."""
    first, *others = map(_at, edge.points)
    spline = " ".join(f"{a} {b} {b}" for a, b in zip([first, *others], others, strict=False))
    return {"pos": f"e,{_at(edge.tip)} {first} {spline}"} | (
        {"lp": _at(edge.label.centre + edge.anchor)} if edge.label else {}
    )
