"""Where Graphviz has put everything in a picture, in points, with y upwards."""

import json
import math
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from autograd.interop.dtypes import Floats
from viz.drawing import engine

_STEPS = np.linspace(0, 1, 9)[1:, None]  # along each piece of a spline
_NUDGES = sorted(product(range(-36, 37, 4), range(-20, 21, 4)), key=lambda nudge: math.hypot(*nudge))


class Rectangle(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @classmethod
    def around(cls, centre: Any, width: float, height: float) -> Rectangle:
        x, y = centre
        return cls(x - width / 2, y - height / 2, x + width / 2, y + height / 2)

    def holds(self, points: Floats) -> Any:
        """For a point, or for each of several, whether it is inside."""
        return ((self[:2] < points) & (points < self[2:])).all(axis=-1)

    def overlaps(self, other: Rectangle) -> bool:
        return (
            self.left < other.right and other.left < self.right and self.bottom < other.top and other.bottom < self.top
        )

    @property
    def centre(self) -> Floats:
        return np.array([(self.left + self.right) / 2, (self.bottom + self.top) / 2])

    @property
    def size(self) -> tuple[float, float]:
        return self.right - self.left, self.top - self.bottom


class Frame(NamedTuple):
    """The outline around an opened box."""

    outline: Rectangle
    heading_width: float


class Edge(NamedTuple):
    """`points` lie close together along it, and its arrow goes on to `tip`."""

    points: Floats
    tip: Floats
    label: Rectangle | None  # around its words
    anchor: Any = 0  # from the centre of those to the point by which Graphviz places them

    def along(self) -> Floats:
        """Points so close together that no label fits between them."""
        return np.linspace(self.points[:-1], self.points[1:], 8).reshape(-1, 2)


class Layout(NamedTuple):
    """Each thing is under its name in the DOT; an edge, under its `id`."""

    size: tuple[float, float]
    boxes: dict[str, Rectangle]
    frames: dict[str, Frame]
    edges: dict[str, Edge]

    def with_clear_labels(self) -> Layout | None:
        """Graphviz can run an edge through a label. If it has, this moves each such label to a free place nearby."""
        edges = dict(self.edges)
        along = np.vstack([np.empty((0, 2)), *(edge.along() for edge in edges.values())])
        for name, edge in edges.items():
            if edge.label and edge.label.holds(along).any():
                others = [*self.boxes.values(), *(x.label for x in edges.values() if x.label and x is not edge)]
                moved = (Rectangle.around(edge.label.centre + nudge, *edge.label.size) for nudge in _NUDGES)
                free = (x for x in moved if not x.holds(along).any() and not any(map(x.overlaps, others)))
                edges[name] = edge._replace(label=next(free, edge.label))
        return (
            self._replace(edges=edges) if any(edges[name].label != x.label for name, x in self.edges.items()) else None
        )


def laid_out(sources: list[str]) -> list[Layout]:
    """The layout of each of some DOT sources."""
    return [_layout(json.loads(text, strict=False)) for text in engine.render(sources, "json")]


def _layout(graph: Any) -> Layout:
    things = graph.get("objects", [])
    boxes = {
        x["name"]: Rectangle.around(_numbers(x["pos"]), 72 * float(x["width"]), 72 * float(x["height"]))
        for x in things
        if "pos" in x
    }
    frames = {x["name"]: Frame(Rectangle(*_numbers(x["bb"])), 72 * float(x["lwidth"])) for x in things if "bb" in x}
    edges = {x["id"]: _edge(x) for x in graph.get("edges", []) if x.get("id") and x.get("pos")}
    return Layout(Rectangle(*_numbers(graph["bb"])).size, boxes, frames, edges)


def _edge(edge: Any) -> Edge:
    tip, *controls = np.reshape(_numbers(edge["pos"].removeprefix("e,")), (-1, 2))
    t, pieces = _STEPS, zip(*(controls[i::3] for i in range(4)), strict=False)
    curves = [(1 - t) ** 3 * a + 3 * (1 - t) ** 2 * t * b + 3 * (1 - t) * t**2 * c + t**3 * d for a, b, c, d in pieces]
    lines = [x for x in edge.get("_ldraw_", []) if x["op"] == "T" and x["text"].strip()]
    label = None
    if lines:  # each is given by the left end of its baseline, and has a space at each end
        xs, ys = (
            [at for x in lines for at in (x["pt"][0] + 4, x["pt"][0] + x["width"] - 4)],
            [x["pt"][1] for x in lines],
        )
        label = Rectangle(min(xs), min(ys) - 3, max(xs), max(ys) + 11)
    return Edge(np.vstack([controls[0], *curves]), tip, label, label and np.array(_numbers(edge["lp"])) - label.centre)


def _numbers(text: str) -> list[float]:
    return [float(word) for word in text.replace(",", " ").split()]
