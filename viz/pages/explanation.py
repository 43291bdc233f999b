"""`explain`: backpropagation on any graph, one step at a time: as a page, a table or slides."""

import os
from functools import cached_property
from pathlib import Path

from autograd import Value
from nn.io.files import write_safely
from viz import text
from viz.drawing.slides import slides
from viz.graph.graph import NumberedGraph
from viz.graph.names import Overrides
from viz.pages import bundle
from viz.pages.lesson import Lesson
from viz.pages.table import MatrixTables, Tables
from viz.variables.program import program_of

MAX_EDGES = 1_500_000
FORMATS = ("html", "htm", "pdf", "gif", "tex")
_TITLE = "Backpropagation, step by step"


class Explanation:
    """The passes through one graph, as they were when it was made. A notebook shows the page; `str` is a table."""

    def __init__(self, graph: NumberedGraph, code: bool, forward: Value | None) -> None:
        self._graph, self._code, self._forward = graph, code, forward
        self._program = program_of(graph, code) if forward is None else None  # now, before its variables change

    @cached_property
    def html(self) -> str:
        """The page: one file that needs no network."""
        lesson = Lesson(self._graph, self._code)
        by = None if self._forward is None else self._graph.index[id(self._forward)]
        return bundle.page(_TITLE, ["lesson"], "explain", lesson.data | {"by": by}, lesson.functions)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the page (.html), a slide for each step (.pdf), an animation (.gif) or the tables (.tex)."""
        form = Path(path).suffix.lower().removeprefix(".")
        if form not in FORMATS:
            raise ValueError(f"end {Path(path).name!r} in .html, .pdf, .gif or .tex; draw() makes single pictures")
        if form in ("pdf", "gif"):
            return write_safely(path, slides(self._with_gradients(), self._program, self._code, form))
        return write_safely(path, (self._tables().latex() if form == "tex" else self.html).encode())

    def _with_gradients(self) -> NumberedGraph:
        if not self._graph.gradients:
            self._graph.backpropagate({self._graph.roots[0]: 1.0})
        return self._graph

    def _tables(self) -> Tables | MatrixTables:
        graph = self._with_gradients()
        return MatrixTables(self._program) if self._program else Tables(graph, self._forward)

    def _repr_html_(self) -> str:
        return bundle.in_a_notebook(
            _TITLE, self.html, self._tables().plain() if len(self._graph.sources) < 200 else repr(self)
        )

    def __str__(self) -> str:
        return text.printable(self._tables().plain())

    def __repr__(self) -> str:
        return "<Explanation: print it, call .save('page.html'), or show it in a notebook>"


def explain(
    root: Value, *, names: Overrides | None = None, code: bool = True, forward: Value | None = None
) -> Explanation:
    """Step through the forward and backward passes of `root`. Changes no `.data` or `.grad`.

    `names` maps Values to names, or names to Values, as in `draw`. With `code=False` no form of it has your
    statements. With `forward=x`, it begins in forward mode, with respect to the input `x`, and so does the table.
    """
    if not isinstance(root, Value):
        raise TypeError(f"explain takes one Value, such as a loss, but got {root!r:.60}")
    graph = NumberedGraph([root], names, "Explain the loss of fewer samples, or a smaller model.", MAX_EDGES)
    if forward is not None and id(forward) not in graph.index:
        raise ValueError(f"forward must be a Value that the root depends on, but is {forward!r:.60}")
    return Explanation(graph, code, forward)
