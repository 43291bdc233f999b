"""Pictures, through Graphviz. Read `drawing`, `cut`, `view`, then `diagram`."""

from viz.drawing.drawing import Drawing, draw

__all__ = ["Drawing", "draw"]
