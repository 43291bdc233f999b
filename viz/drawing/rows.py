"""Wrapping a long picture into rows, as text wraps. An edge that passes a break runs back under its row."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from autograd.interop.dtypes import Floats
from viz.drawing.layout import Edge, Frame, Layout, Rectangle

_MOST_EDGES = 2  # across a break
_LANE, _GAP, _ARROW = 9, 18, 8  # points
_MARGIN, _HEADING = 6, 24  # within a frame
_BEND = np.linspace(0, 1, 5)[:, None]


def wrapped(layout: Layout, rows: int) -> Layout | None:
    """The layout in so many rows, if it has places to break. The pieces of a frame are named `name/row`."""
    things = [*layout.boxes.values(), *(frame.outline for frame in layout.frames.values())]
    left, right, costs = min(x.left for x in things), max(x.right for x in things), _breaks(layout)
    if not costs:
        return None
    ideals = np.linspace(left, right, rows + 1)[1:-1]
    bounds = [left, *(min(costs, key=lambda x: abs(x - ideal) + costs[x]) for ideal in ideals), right]
    return _Rows(layout, bounds).layout() if min(np.diff(bounds)) > max(np.diff(bounds)) / 3 else None


def _breaks(layout: Layout) -> dict[float, float]:
    """The places where nothing but a few edges and frames would be cut, and how much a reader would mind."""
    taken = [(x.left - _ARROW, x.right) for x in layout.boxes.values()]
    taken += [(x.label.left, x.label.right) for x in layout.edges.values() if x.label]
    for outline, heading_width in layout.frames.values():
        taken += [(outline.left - 1, outline.left + heading_width + 8), (outline.right - 12, outline.right)]
    costs = {}
    for x in sorted(stop + 1 for _, stop in taken):
        crossings = [np.count_nonzero(np.diff(edge.points[:, 0] > x)) for edge in layout.edges.values()]
        if 0 < sum(crossings) <= _MOST_EDGES and max(crossings) == 1 and not any(a < x < b for a, b in taken):
            frames = sum(frame.outline.left < x < frame.outline.right for frame in layout.frames.values())
            costs[x] = 90 * sum(crossings) + 70.0 * frames
    return costs


class _Rows:
    def __init__(self, layout: Layout, bounds: list[float]) -> None:
        self._old, self._bounds = layout, bounds
        # The edges across each break, lowest first. In that order they nest, and so do not cross.
        self._crossing = [
            sorted(
                (name for name, edge in layout.edges.items() if _passes(edge, x)),
                key=lambda name: self._height(name, x),
            )
            for x in bounds[1:-1]
        ]
        self._pieces = [self._pieces_between(*each) for each in pairwise(bounds)]
        self._shifts, self._floors, top = list[Floats](), list[float](), 0.0
        for row, (start, stop) in enumerate(pairwise(bounds)):
            around = Rectangle(start, -np.inf, stop, np.inf)
            low, high = self._extent(around, self._pieces[row].values())
            self._shifts.append(np.array([-start, top - high]))
            self._floors.append(top - (high - low))
            top = self._floors[-1] - (2 * _GAP + _LANE * (len(self._crossing[row]) - 1) if stop < bounds[-1] else 0)

    def _height(self, name: str, x: float) -> float:
        points = self._old.edges[name].points
        after = int(np.argmax(points[:, 0] > x))
        return float(np.interp(x, *points[after - 1 : after + 1].T))

    def _extent(self, area: Rectangle, frames: Iterable[Rectangle]) -> tuple[float, float]:
        """The lowest and the highest of what is in an area."""
        edges = self._old.edges.values()
        things = [*self._old.boxes.values(), *frames, *(edge.label for edge in edges if edge.label)]
        ys = [y for x in things if area.holds(x.centre) for y in (x.bottom, x.top)]
        ys += [y for edge in edges for y in edge.along()[area.holds(edge.along()), 1]]
        return min(ys, default=area.bottom), max(ys, default=area.top)

    def _pieces_between(self, start: float, stop: float) -> dict[str, Rectangle]:
        """What a row has of each frame, drawn close around what it holds there. The innermost come first."""
        pieces: dict[str, Rectangle] = {}
        for name, (outline, _) in sorted(self._old.frames.items(), key=lambda item: item[1].outline.size[1]):
            if outline.left < stop and start < outline.right:
                area = outline._replace(left=max(outline.left, start), right=min(outline.right, stop))
                inner = [x for x in pieces.values() if area.holds(x.centre)]
                low, high = self._extent(area, inner)
                pieces[name] = Rectangle(
                    max(outline.left, min([start, *(x.left for x in inner)]) - 3),
                    max(outline.bottom, low - _MARGIN),
                    min(outline.right, max([stop, *(x.right for x in inner)]) + 3),
                    min(outline.top, high + _HEADING),
                )
        return pieces

    def _row(self, x: Any) -> Any:
        return np.searchsorted(self._bounds[1:-1], x)

    def _moved(self, rectangle: Rectangle) -> Rectangle:
        return Rectangle.around(rectangle.centre + self._shifts[self._row(rectangle.centre[0])], *rectangle.size)

    def layout(self) -> Layout:
        edges, frames = {name: self._edge(name) for name in self._old.edges}, {}
        for row, pieces in enumerate(self._pieces):
            for name, piece in pieces.items():
                (outline, width), moved = self._old.frames[name], self._moved(piece)
                heading = Rectangle(moved.left + _MARGIN, moved.top - 20, moved.left + width + 30, moved.top)
                has_room = heading.right < moved.right and not any(
                    heading.holds(x.along()).any() for x in edges.values()
                )
                frames[f"{name}/{row}"] = Frame(moved, width * (piece.left == outline.left or has_room))
        margins = 2 * (_GAP + _LANE * max(map(len, self._crossing)))
        return Layout(
            (max(np.diff(self._bounds)) + margins, -self._floors[-1]),
            {name: self._moved(box) for name, box in self._old.boxes.items()},
            frames,
            edges,
        )

    def _edge(self, name: str) -> Edge:
        points, tip, label, anchor = self._old.edges[name]
        rows, parts = self._row(points[:, 0]), []
        for row in range(rows[0], rows[-1] + 1):
            parts.append(points[rows == row] + self._shifts[row])
            parts += [self._return(name, row)] if row < rows[-1] else []
        return Edge(np.vstack(parts), tip + self._shifts[rows[-1]], label and self._moved(label), anchor)

    def _return(self, name: str, row: int) -> Floats:
        """From the end of a row to the start of the next."""
        x, lane, lanes = self._bounds[row + 1], self._crossing[row].index(name), len(self._crossing[row])
        out, back = (np.array([x, self._height(name, x)]) + shift for shift in self._shifts[row : row + 2])
        right, left = out[0] + _GAP + _LANE * lane, -_GAP - _LANE * (lanes - 1 - lane)
        level = self._floors[row] - _GAP - _LANE * lane
        return _rounded(np.array([out, (right, out[1]), (right, level), (left, level), (left, back[1]), back]))


def _passes(edge: Edge, x: float) -> bool:
    return bool(edge.points[0, 0] <= x < edge.points[-1, 0])


def _rounded(corners: Floats) -> Floats:
    bends = [corners[:1]]
    for before, corner, after in zip(corners, corners[1:], corners[2:], strict=False):
        start, end = (np.sign(other - corner) * _ARROW for other in (before, after))
        bends.append(corner + (1 - _BEND) ** 2 * start + _BEND**2 * end)
    return np.vstack([*bends, corners[-1:]])
