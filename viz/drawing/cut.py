"""Choosing a cut through the tree: opened until the slide is full, or as `depth` and `focus` ask."""

import ast
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Any, Literal

from autograd import Value
from nn import LayerNorm
from viz import text
from viz.drawing.view import Box, View
from viz.graph import describe
from viz.graph.graph import NumberedGraph
from viz.graph.names import indexed
from viz.graph.tree import Part

# How a box opens: into each of its parts; into one box for the repeats of each; or into its first and last few.
Way = Literal["each", "repeats", "ends"]

ON_A_SLIDE, USUAL, MOST = (48, 90), (60, 120), (400, 800)  # boxes and links; the last is what Graphviz lays out quickly
_COLUMNS, _ROWS = 13, 12  # more than a slide holds, even of small boxes
_KEPT_AT_EACH_END, _MOST_SIDE_BY_SIDE, _NEIGHBOURS, _FEW_OPS = 2, 4, 12, 12


def candidates(graph: NumberedGraph, start: list[Box]) -> list[View]:
    """Cuts that may fit on a slide, from least detail to most. Repeats open together, and larger boxes first."""
    views = [View(graph, start, 0)]
    boxes, waiting = start, [[box] for box in start]
    while waiting:
        group = waiting.pop(0)
        for way in _ways(graph, group[0], is_first=len(boxes) == 1):
            opened = {box: _opened(box, way) for box in group}
            cut = [inner for box in boxes for inner in opened.get(box, [box])]
            if len(cut) > ON_A_SLIDE[0]:
                continue
            fitting = [view for view in (View(graph, cut, spread) for spread in (1, 8)) if _may_fit(view)]
            if fitting or (way == "ends" and len(boxes) == 1):
                if len(boxes) == 1:  # something to fall back on, if it cannot be wrapped into rows after all
                    is_long = way == "each" and len(cut) > _COLUMNS // 2
                    views += [View(graph, _opened(boxes[0], "ends"), 1)] * is_long + [View(graph, cut, 0)]
                views += fitting
                boxes, waiting = cut, waiting + _by_key([inner for each in opened.values() for inner in each])
                break
    return (
        views if len(views) > 1 else [*views, *filter(_may_fit, (View(graph, start, spread) for spread in (1, 8, 60)))]
    )


def _ways(graph: NumberedGraph, box: Box, is_first: bool) -> Iterator[Way]:
    chain = box.parts[0].chain() if box.parts else []
    if box.kind != "call" or any(_stays_closed(part) for part in chain if part is not box.focus):
        return
    children = chain[-1].children
    most = max(Counter(child.key for child in children).values(), default=0)
    is_sequence = any(graph.tree.is_sequence(x) for x in children if x.ordinal == 1)
    if len(box.parts) == 1 and (most <= _MOST_SIDE_BY_SIDE or is_sequence or len(box.nodes) < 8 * most):
        yield "each"
    # A layer, or a function such as `linear`, says more by its name than its many ops would.
    is_innermost = not any(x.is_call for x in chain[-1].walk() if x is not chain[-1])
    is_layer = is_innermost and any(x.kind == "module" or (x.is_call and len(x.nodes()) > _FEW_OPS) for x in chain)
    is_layer |= len(box.parts) > 1 and any(x.kind == "module" and hasattr(x.subject, "neurons") for x in chain)
    if (len(box.parts) > 1 or (most > 1 and not is_sequence)) and (is_first or not is_layer):
        yield "repeats"
    if len(box.parts) == 1 and (is_first or (is_sequence and children[0].kind != "op")):
        yield "ends"


def _stays_closed(part: Part) -> bool:
    """So for our own composites, and for Python's sum."""
    is_sum = isinstance(part.subject, ast.Call) and part.parent is not None and len(part.parent.children) > 1
    return part.kind == "composite" or isinstance(part.subject, LayerNorm) or is_sum


def _opened(box: Box, way: Way) -> list[Box]:
    children = [child for part in box.parts for child in part.chain()[-1].children or part.chain()[-1:]]
    frames = (*box.frames, box)
    if way == "repeats":
        alike: dict[Hashable, list[Part]] = {}
        for child in children:
            alike.setdefault(child.key, []).append(child)
        return [Box.of(parts, frames) for parts in alike.values()]
    kept = _KEPT_AT_EACH_END
    if way == "each" or len(children) <= 2 * kept + 1:
        return [Box.of([child], frames) for child in children[: MOST[0] + 1]]
    ends = [Box.of([child], frames) for child in children[:kept] + children[-kept:]]
    return [*ends[:kept], Box.of(children[kept:-kept], frames, is_stretch=True), *ends[kept:]]


def _by_key(boxes: list[Box]) -> list[list[Box]]:
    groups: dict[Hashable, list[Box]] = {}
    for box in boxes:
        if box.kind == "call":
            first = box.parts[0]
            kind: Any = type(first.subject) if first.kind == "module" else first.key
            groups.setdefault((kind, len(box.parts) > 1), []).append(box)
    return sorted(groups.values(), key=lambda group: -sum(len(box.nodes) for box in group))


def _may_fit(view: View) -> bool:
    if not view.is_within(*ON_A_SLIDE):
        return False
    columns, rows = max(view.rank.values()) + 1, max(Counter(view.rank.values()).values())
    large = sum(
        1
        for column in range(columns)
        if any(box.kind != "op" and box.parts and view.rank[box] == column for box in view.boxes)
    )
    lines = -(-(columns + 0.5 * large) // _COLUMNS)  # that it would wrap into
    return (lines <= 3 and lines * rows <= _ROWS - 3 * bool(large)) or (columns <= 8 and rows <= _COLUMNS)


def at_depth(graph: NumberedGraph, start: list[Box], depth: int) -> View | None:
    """The cut in which `depth` levels of calls are open, if it can be laid out."""
    for limit in USUAL, MOST:
        for way in "each", "repeats":
            boxes, is_whole = _down_to(start, depth, way, limit[0], set(graph.tree.root.chain()))
            if boxes is not None and not (is_whole and way == "repeats"):
                view = View(graph, boxes, MOST[0] if is_whole else 4 if way == "each" else 1)
                if view.is_within(*limit):
                    return view
    if depth:
        raise ValueError(
            f"depth={depth} is too much to lay out (the limit is {MOST[0]} boxes and {MOST[1]} short edges) for these "
            f"{text.count(sum(len(box.nodes) for box in start), 'op')}. Lower depth, or give focus= a call or a Value."
        )
    return None


def _down_to(start: list[Box], depth: int, way: Way, limit: int, top: set[Part]) -> tuple[list[Box] | None, bool]:
    boxes, stack = [], [(box, depth) for box in reversed(start)]
    while stack:
        box, left = stack.pop()
        calls = [
            x
            for x in box.parts[0].chain()
            if x.is_call and x is not box.focus and (x.kind != "function" or x not in top)
        ]
        if box.kind != "call" or len(calls) > left:
            boxes.append(
                Box.of([x for part in box.parts for x in _within_calls(part, calls, left)], box.frames)
                if left and box.kind == "call"
                else box
            )
        else:
            stack += [(inner, left - len(calls)) for inner in reversed(_opened(box, way))]
        if len(boxes) + len(stack) > limit:
            return None, False
    return boxes, all(box.kind == "op" for box in boxes)


def _within_calls(part: Part, calls: list[Part], levels: int) -> list[Part]:
    """The part at which a chain of only children has used up so many levels."""
    return [x for x in part.chain() if x.key == calls[levels].key][:1] or [part]


def focused(graph: NumberedGraph, focus: Any, sample: int) -> list[Box]:
    """The boxes to start from."""
    if focus is None:
        return [Box.of([graph.tree.root])] if graph.tree.ops else []
    if isinstance(focus, str):
        found = [x for x in graph.tree.calls if describe.name(graph, x) == indexed(focus)]
        named = [node for node in range(len(graph.nodes)) if graph.names.of(node) == focus] if not found else []
        focus = graph.nodes[named[-1]] if named else focus
    else:
        code = getattr(getattr(focus, "fn", focus), "__code__", None)
        found = [x for x in graph.tree.calls if x.subject is focus or x.subject is code]
    if isinstance(focus, Value) and id(focus) in graph.index:
        return [Box.of([graph.tree.ops[node]]) for node in _around(graph, graph.index[id(focus)])]
    if not found:
        raise ValueError(
            f"focus must be a module, a function or a Value in this graph, or its name, but is {focus!r:.80}"
        )
    if not isinstance(sample, int) or not 0 <= sample < len(found):
        raise ValueError(f"sample must be from 0 to {len(found) - 1}, but is {sample}")
    box = Box.of([found[sample]])
    box.focus = found[sample]
    return [box]


def _around(graph: NumberedGraph, centre: int) -> list[int]:
    near = {centre}
    for start, end in (graph.targets, graph.sources), (graph.sources, graph.targets):
        queue = [centre]
        for node in queue:
            neighbours = dict.fromkeys(end[start == node].tolist())
            queue += [x for x in neighbours if x >= graph.leaves and x not in near][: _NEIGHBOURS // 2 + 1 - len(queue)]
            near.update(queue)
    return sorted(node for node in near if node >= graph.leaves)
