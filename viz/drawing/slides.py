"""Backpropagation as a sequence of pictures on one layout: a PDF with a page for each step, or a GIF."""

import io
from collections.abc import Iterator

from viz import text
from viz.drawing import cut, engine
from viz.drawing.autosize import best_fit
from viz.drawing.diagram import Moment
from viz.drawing.labels import Labels, Options
from viz.drawing.layout import laid_out
from viz.drawing.variables import Frame, picture
from viz.drawing.view import Box, Link
from viz.graph.graph import NumberedGraph
from viz.variables import steps
from viz.variables.program import Program, Variable

_INCHES = 40 / 3, 7.5
_MILLISECONDS = 1400  # for each frame of a GIF


def slides(graph: NumberedGraph, program: Program | None, with_code: bool, form: str) -> bytes:
    """The file's content. The graph must have its gradients."""
    if program and (fitted := picture(program, Options(), None, Frame((), (), (), [" "]))):
        sources = [fitted.source(frame) for frame in _frames(program)]
    else:
        views = cut.candidates(graph, cut.focused(graph, None, 0))
        options = Options(reads_grad=False, with_code=with_code)
        diagram = best_fit(views, options, None, Moment(lambda owner, role: True, (), [" "]))
        sources = [diagram.source(moment) for moment in _moments(diagram.labels)]
    sources = _on_slides(sources)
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


def _on_slides(sources: list[str]) -> list[str]:
    """Pictures of one layout, padded to 16:9 and scaled to one size."""
    width, height = (size / 72 + 0.4 for size in laid_out(sources[:1])[0].size)
    across, down = max(width, height * 16 / 9) - width + 0.4, max(height, width * 9 / 16) - height + 0.4
    page = f'pad="{across / 2:.4f},{down / 2:.4f}" size="{_INCHES[0]:.4f},{_INCHES[1]}!" margin=0'
    return [f"{source.rstrip().removesuffix('}')} graph [{page}] }}" for source in sources]


def _frames(program: Program) -> Iterator[Frame]:
    values, gradients = list[Variable](), list[Variable]()
    yield Frame((), (), (), ["The inputs are given."])
    for line in steps.forward(program):
        if line.about.body:
            values.append(line.about)
            yield Frame([*values], (), (line.about,), ["Forward", line.equation])
    for line in steps.backward(program):
        if line.is_final:
            gradients.append(line.about)
        caption = [f"Back through {steps.statement(line.through)}"] if line.through else ["Backward"]
        caption.append(line.equation)
        if not line.is_final:  # its numbers have no place in a box
            caption.append(";  ".join(" ".join(row) for row in line.cells))
        yield Frame(values, [*gradients], (line.about, line.through) if line.through else (line.about,), caption)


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
