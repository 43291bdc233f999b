"""A program as DOT: a box for each variable, with its values and its gradients as grids."""

import textwrap
from collections.abc import Collection
from itertools import product
from typing import NamedTuple

import graphviz
import numpy as np

from autograd.interop.dtypes import Floats
from viz import style, text
from viz.drawing.labels import Options
from viz.drawing.layout import laid_out
from viz.markup import Markup, html
from viz.style import markup
from viz.variables.program import Program, Variable

_MOST_CELLS = 32  # along a side of a heat map
_HEAT_MAP = 130  # points, along its longer side
_CAPTION = 1000, 110  # points, under a slide
_LINE = "#C9CFD6"


class _Arrangement(NamedTuple):
    most_written: int  # a variable with more entries is a heat map
    direction: str
    is_stacked: bool  # whether the gradients of a matrix go under the values, and not beside them


class Frame(NamedTuple):
    """One of a sequence of slides: whose values and gradients are known so far, what is lit, and what is said."""

    values: Collection[Variable]
    gradients: Collection[Variable]
    lit: tuple[Variable, ...]  # with two, a gradient is going from the second back to the first
    caption: list[str]


def picture(program: Program, options: Options, direction: str | None, frame: Frame | None = None) -> Picture | None:
    """The first arrangement that is readable on a slide, if there is one."""
    ways = product((40, 12), [direction] if direction else ("LR", "TB"), (False, True))
    pictures = [Picture(program, options, _Arrangement(*way)) for way in ways]
    for each, layout in zip(pictures, laid_out([each.source(frame) for each in pictures]), strict=True):
        if all(size <= 0.96 * room for size, room in zip(layout.size, style.SLIDE, strict=True)):
            return each
    return None


class Picture:
    """A program in one arrangement. Its layout is the same whichever numbers are left blank."""

    def __init__(self, program: Program, options: Options, arrangement: _Arrangement) -> None:
        self._program, self._options, self._arrangement = program, options, arrangement

    def source(self, frame: Frame | None = None) -> str:
        variables, blank = self._program.variables, self._options.blank
        if frame:
            lines = [markup(text.label(line, 90), size=style.SIZE + 6) for line in frame.caption]
            footer = style.stacked(*lines, size=_CAPTION)
        else:
            footer = style.stacked(markup(" ", size=6), *(markup(line, style.GREY) for line in self._caption()))
            frame = Frame([] if blank is True else variables, [] if blank else self._with_gradients(), (), [])
        layout = {"rankdir": self._arrangement.direction, "nodesep": "0.2", "ranksep": "0.3", "label": footer}
        dot = graphviz.Digraph(
            graph_attr=style.PAGE | layout,
            node_attr=style.NODE | {"shape": "box", "style": "rounded,filled", "margin": "0.07,0.05"},
            edge_attr=style.EDGE | {"color": style.GREY},
        )
        ids = {variable: f"v{i}" for i, variable in enumerate(variables)}
        for variable, name in ids.items():
            glow = {"fillcolor": style.GLOW} if variable in frame.lit[:1] else {}
            dot.node(name, self._box(variable, frame), **self._look(variable) | glow)
            for source in variable.inputs:
                look = style.LIT | {"dir": "back"} if (source, variable) == frame.lit else {}
                dot.edge(ids[source], name, id=f"{ids[source]}-{name}", **look)
        return str(dot.source)

    def _with_gradients(self) -> list[Variable]:
        """All but those whose `.grad` has not been filled in yet, as when a student backpropagates by hand."""
        program = self._program
        grads = {node: x.grad for node, x in enumerate(program.graph.nodes)} if program.graph.gradients else {}
        return [x for x in program.variables if grads and (x.pick(grads).any() or not program.gradient(x).any())]

    def _caption(self) -> list[str]:
        graph, options = self._program.graph, self._options
        if not isinstance(options.caption, bool):
            return [text.label(line, 1000) for line in str(options.caption).splitlines()]
        notes = []
        if options.caption and any(map(self._is_heat_map, self._program.variables)):
            notes.append("Blue is positive and orange is negative. A stronger colour is a larger number.")
        shown = [] if options.blank else self._with_gradients()
        nodes = [node for x in shown for node in x.in_graph]
        if not np.allclose([graph.nodes[i].grad for i in nodes], [graph.gradients[i] for i in nodes], 1e-9, 1e-12):
            notes.append("These gradients are from this graph alone. Some .grad holds more or less than that.")
        return notes

    def _look(self, variable: Variable) -> dict[str, str]:
        if variable.body:
            is_root = not set(self._program.graph.roots).isdisjoint(variable.in_graph)
            return style.ROOT if is_root else {"fillcolor": style.BOXES["call"]["fillcolor"]}
        look = style.BOXES["op" if variable.is_data else "input"]
        return look | {"style": "rounded,filled"}

    def _is_heat_map(self, variable: Variable) -> bool:
        return variable.values.size > self._arrangement.most_written or max(_as_matrix(variable.values).shape) > 10

    def _box(self, variable: Variable, frame: Frame) -> str:
        program, is_known = self._program, not variable.body or variable in frame.values
        panels = [self._panel(variable, "value", variable.values, not is_known, is_tinted=False)]
        if program.graph.gradients and not variable.is_data:
            heading, gradient = program.gradient_name(variable), program.gradient(variable)
            panels.append(self._panel(variable, heading, gradient, variable not in frame.gradients, is_tinted=True))
        is_stacked = self._arrangement.is_stacked and variable.values.ndim > 1
        rows = [[panel] for panel in panels] if is_stacked else [panels]
        room = 22 if self._arrangement.is_stacked else 34
        code = f"= {text.label(variable.code, 140)}" if variable.code else ""
        first, *others = textwrap.wrap(code, room, break_long_words=False, break_on_hyphens=False) or [""]
        shape = " × ".join(map(str, variable.values.shape))
        has_shape = variable.values.ndim > 1 or self._is_heat_map(variable)
        title = [markup(text.label(variable.name, 40), bold=True) + markup(f"  {first}" if first else "")]
        title += [*map(markup, others), markup(shape if has_shape else "", style.GREY)]
        return style.stacked(*title, _table([[_cell(panel) for panel in row] for row in rows], spacing=7))

    def _panel(self, variable: Variable, heading: str, numbers: Floats, is_blank: bool, is_tinted: bool) -> str:
        """A heading over a grid. A blank one takes the same room, so a worksheet and its key are laid out alike."""
        matrix, digits = _as_matrix(numbers), self._options.digits
        headings = [markup(text.label(heading, 50), style.GREY)]
        if self._is_heat_map(variable):
            extent = text.span(matrix.ravel().tolist(), 2)
            headings.append(markup(" " if is_blank else extent, style.GREY))
            grid = _heat_map(0 * matrix if is_blank else matrix)
        else:
            largest = float(abs(matrix).max()) if is_tinted and not is_blank else 0.0
            digits = 3 if digits == 4 else digits
            grid = _table([[_number(x, digits, largest, is_blank) for x in row] for row in matrix.tolist()], border=1)
        return _table([[_cell(part)] for part in [*headings, grid]])


def _as_matrix(numbers: Floats) -> Floats:
    """A vector is a column, and the planes of a larger array go one under another."""
    return numbers.reshape(-1, numbers.shape[-1] if numbers.ndim > 1 else 1)


def _number(x: float, digits: int, largest: float, is_blank: bool) -> str:
    words = text.number(x, digits).replace("-", "−")
    content, width = Markup("" if is_blank else markup(words)), max(40, round(style.width(words)) + 12)
    return html(t'<td align="right" width="{width}" height="24" bgcolor="{_tint(x, largest)}">{content}</td>')


def _heat_map(matrix: Floats) -> str:
    """Of a large matrix, each cell has the entry of its block that is largest in size."""
    for axis, size in enumerate(matrix.shape):
        starts = np.arange(0, size, -(-size // _MOST_CELLS))
        high, low = np.maximum.reduceat(matrix, starts, axis), np.minimum.reduceat(matrix, starts, axis)
        matrix = np.where(high > -low, high, low)
    side, largest = min(14, max(4, _HEAT_MAP // max(matrix.shape))), float(abs(matrix).max())
    width = 14 if matrix.shape[1] == 1 else side
    size = Markup(f'fixedsize="true" width="{width}" height="{side}"')
    cells = [[html(t'<td {size} bgcolor="{_tint(x, largest)}"></td>') for x in row] for row in matrix.tolist()]
    # Without a size of its own, it would be stretched to the width of its heading.
    whole = f'fixedsize="true" width="{width * matrix.shape[1]}" height="{side * len(matrix)}"'
    return _table(cells).replace("<table ", f"<table {whole} ", 1)


def _tint(x: float, largest: float) -> str:
    """From white towards blue or orange, but never so dark that text is hard to read."""
    colour = bytes.fromhex((style.BLUE if x > 0 else style.VERMILLION)[1:])
    strength = 0.6 * abs(x) / largest if largest else 0.0
    return "#" + bytes(round(255 + strength * (channel - 255)) for channel in colour).hex()


def _cell(content: str) -> str:
    return f"<td>{content}</td>"


def _table(rows: list[list[str]], border: int = 0, spacing: int = 0) -> str:
    look = f'border="0" cellborder="{border}" cellspacing="{spacing}" cellpadding="{2 * border}" color="{_LINE}"'
    return f"<table {look}>{''.join(f'<tr>{"".join(row)}</tr>' for row in rows)}</table>"
