"""Where the boxes and links of each screen go. Screens of the same shape, such as a layer's neurons, share one."""

from collections import Counter, defaultdict
from typing import Any

import graphviz

from viz import engine
from viz.fold import View

# The sizes of a box, and whether each link has a label: all that a layout depends on.
Shape = tuple[tuple[tuple[int, int], ...], tuple[tuple[int, int, bool], ...]]

_POINTS = 72  # to the inch


def shape_of(view: View) -> Shape:
    """The bare shape of a screen."""
    place = {box: i for i, box in enumerate(view.boxes)}
    sizes = tuple((126, 70) if box.is_single else (168, 88) for box in view.boxes)
    return sizes, tuple((place[link.source], place[link.target], len(link.edges) == 1) for link in view.links)


def lay_out(shapes: list[Shape]) -> list[list[dict[str, Any]]]:
    """For each shape, a layout from left to right and one from the top down."""
    sources = [_source(shape, direction) for shape in shapes for direction in ("LR", "TB")]
    results = iter(engine.render(sources, "plain").decode().split("stop"))
    return [[_parse(next(results), shape), _parse(next(results), shape)] for shape in shapes]


def _source(shape: Shape, direction: str) -> str:
    dot = graphviz.Digraph(
        graph_attr={"rankdir": direction, "nodesep": "0.2", "ranksep": "0.25" if direction == "LR" else "0.3"},
        node_attr={"shape": "box", "fixedsize": "true", "label": ""},
        edge_attr={"arrowhead": "none", "fontsize": "11"},
    )
    fan_in = Counter(target for _, target, _ in shape[1])  # where it is wide, keep samples and weights in order
    for i, (width, height) in enumerate(shape[0]):
        dot.node(str(i), ordering="in" * (fan_in[i] > 2), width=str(width / _POINTS), height=str(height / _POINTS))
    for source, target, labelled in shape[1]:
        dot.edge(str(source), str(target), label="0" * (10 if labelled else 3))
    return str(dot.source)


def _parse(plain: str, shape: Shape) -> dict[str, Any]:
    (_, _, width, height), *lines = (line.split() for line in plain.strip().splitlines())

    def points(words: list[str]) -> list[int]:
        return [
            round(_POINTS * (float(height) - float(word) if i % 2 else float(word))) for i, word in enumerate(words)
        ]

    centres = {int(line[1]): points(line[2:4]) for line in lines if line[0] == "node"}
    curves = defaultdict(list)
    for line in lines:
        if line[0] == "edge":
            end = 4 + 2 * int(line[3])
            curves[int(line[1]), int(line[2])].append(
                {"curve": points(line[4:end]), "label": points(line[end + 1 : end + 3])}
            )
    return {
        "size": [round(_POINTS * float(width)), round(_POINTS * float(height))],
        "boxes": [[*centres[i], *size] for i, size in enumerate(shape[0])],
        "links": [curves[source, target].pop() for source, target, _ in shape[1]],
    }
