"""Backpropagation as a sequence of pictures on one layout: a PDF with a page for each step, or a GIF."""

import io
from collections.abc import Iterator

from viz import text
from viz.drawing import cut, engine
from viz.drawing.autosize import best_fit
from viz.drawing.diagram import Moment
from viz.drawing.labels import Labels, Options
from viz.drawing.view import Box, Link
from viz.graph.graph import NumberedGraph

_MILLISECONDS = 1400  # for each frame of a GIF


def slides(graph: NumberedGraph, form: str) -> bytes:
    """The file's content. The graph must have its gradients."""
    views = cut.candidates(graph, cut.focused(graph, None, 0))
    diagram = best_fit(views, Options(reads_grad=False), None, Moment(lambda owner, role: True, (), [" "]))
    sources = [diagram.source(moment) for moment in _moments(diagram.labels)]
    buffer = io.BytesIO()
    if form == "pdf":
        from pypdf import PdfWriter

        writer = PdfWriter()
        for page in engine.render(sources, "pdf"):
            writer.append(io.BytesIO(page))
        writer.write(buffer)
    else:
        from PIL import Image

        first, *others = (Image.open(io.BytesIO(png)).convert("RGB") for png in engine.render(sources, "png"))
        first.save(buffer, "GIF", save_all=True, append_images=others, duration=_MILLISECONDS, loop=0)
    return buffer.getvalue()


def _moments(labels: Labels) -> Iterator[Moment]:
    view, graph = labels.view, labels.graph
    known: set[tuple[Box | Link, str]] = set()

    def moment(*caption: str, lit: tuple[Box | Link, ...] = ()) -> Moment:
        now = frozenset(known)
        return Moment(lambda owner, role: (owner, role) in now, lit, list(caption))

    def name(box: Box) -> str:
        return text.label(next(filter(None, labels.titles(box)), "an input"), 40)

    yield moment("The inputs are given.")
    for box in view.computed:
        known.add((box, "forward"))
        values = text.span([graph.value[node] for node in view.outputs(box)])
        yield moment(f"Forward: {name(box)}", f"gives {values}", lit=(box,))
    waiting = list(view.links)
    last = view.computed[-1] if view.computed else view.boxes[0]
    known.add((last, "backward"))
    yield moment("The backward pass begins, with a gradient of 1 at the root.", lit=(last,))
    for link in sorted(view.links, key=lambda link: -view.computed.index(link.target)):
        waiting.remove(link)
        known.add((link, "backward"))
        if all(other.source is not link.source for other in waiting):
            known.add((link.source, "backward"))
        derivative, sums = labels.derivative(link), "the chain rule runs on each of its edges"
        if derivative is not None:
            numbers = graph.gradients[view.outputs(link.target)[0]], derivative, labels.share(link)
            sums = "upstream {} × local {} = {}".format(*map(text.number, numbers))
        yield moment(f"Backward: from {name(link.target)} to {name(link.source)}", sums, lit=(link, link.source))
