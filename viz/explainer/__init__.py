"""`explain`: backpropagation on any graph, one step at a time, as a page or as a table.

`levels` folds the graph into screens, `story` works out every number and formula, and the files in `page`
only show them.
"""

import html
import json
import os
from functools import cached_property
from importlib.resources import files
from pathlib import Path

from autograd import Value
from viz.explainer.story import Story
from viz.graph import Graph
from viz.names import Overrides

MAX_EDGES = 50_000
_SCRIPTS = ("model.js", "stage.js", "panel.js", "why.js", "main.js")


class Explanation:
    """The passes through one graph, as they were when it was made. A notebook shows the page; `str` is a table."""

    def __init__(self, story: Story) -> None:
        self._story = story

    @cached_property
    def html(self) -> str:
        """The page: one file that needs no network."""

        def read(name: str) -> str:
            return (files(__name__) / "page" / name).read_text(encoding="utf-8")

        # With no "<" in the data, no label can end the script element.
        data = json.dumps(self._story.page_data(), separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
        page = read("page.html").replace("/*STYLE*/", read("page.css"))
        return page.replace("/*SCRIPT*/", "\n".join(map(read, _SCRIPTS))).replace("/*DATA*/", data)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the page. Returns the path."""
        target = Path(path)
        if target.suffix.lower() not in (".html", ".htm"):
            raise ValueError(f"an explanation is a web page, so end {target.name!r} in .html; draw() makes pictures")
        target.write_text(self.html, encoding="utf-8")
        return target

    def _repr_html_(self) -> str:
        # A frame keeps each page's styles, ids and keys to itself.
        return (
            '<div><iframe title="Backpropagation, step by step" sandbox="allow-scripts" '
            f'style="width:100%;height:680px;border:0" srcdoc="{html.escape(self.html)}"></iframe></div>'
        )

    def __str__(self) -> str:
        return self._story.table()

    def __repr__(self) -> str:
        return "<Explanation: print it, call .save('page.html'), or show it in a notebook>"


def explain(root: Value, *, names: Overrides | None = None) -> Explanation:
    """Step through the forward and backward passes of `root`. Changes no `.data` or `.grad`.

    `names` maps Values to names, or names to Values, as in `draw`.
    """
    if not isinstance(root, Value):
        raise TypeError(f"explain takes one Value, such as a loss, but got {root!r:.60}")
    return Explanation(Story(Graph([root], names, "Explain the loss of fewer samples, or a smaller model.", MAX_EDGES)))
