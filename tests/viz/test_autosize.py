"""Whole pictures on a slide: how large their text is, how much they fill, and what lies over what."""

import itertools
import re

import pytest
from make_pictures import DOCS, blocks, run
from pictures import titles

import autograd as ag
import nn
import viz
from autograd import Value
from viz.drawing import cut
from viz.drawing.layout import laid_out
from viz.graph.graph import NumberedGraph


def size(drawing):
    return tuple(map(int, re.search(r'width="(\d+)pt" height="(\d+)pt', drawing._repr_svg_()).groups()))


def check(drawing):
    (width, height), (layout,) = size(drawing), laid_out([drawing.source])
    scale = min(1920 / width, 1080 / height)
    assert scale * min(map(float, re.findall(r'font-size="([\d.]+)"[^>]*>\s*[^<\s]', drawing._repr_svg_()))) >= 16
    assert width * height * scale**2 > 0.4 * 1920 * 1080
    labels = [edge.label for edge in layout.edges.values() if edge.label]
    assert not any(label.holds(edge.along()).any() for label in labels for edge in layout.edges.values())
    boxes = [box for name, box in layout.boxes.items() if re.fullmatch(r"n\d+", name)]
    assert not any(a.overlaps(b) for a, b in itertools.combinations([*boxes, *labels], 2))


def test_the_gallery(monkeypatch):
    drawings = []
    monkeypatch.setattr(viz.Drawing, "save", lambda drawing, path: drawings.append(drawing))
    run(*blocks(DOCS / "gallery.md"))
    assert len(drawings) == 9
    for drawing in drawings:
        check(drawing)
    assert "nop2" not in drawings[4].source  # the six steps are in one row


def long_formula():
    y = ((((Value(0.5) * 3 + 1).tanh() * 2 - 1).exp().sqrt() + 4).log().sin() * 5 + 2).cos().sigmoid() ** 2
    y.backward()
    return y


def test_a_long_chain_wraps_into_rows():
    drawing = viz.draw(long_formula())
    check(drawing)
    assert len(titles(drawing)) == 16
    (layout,) = laid_out([drawing.source])
    places = [(-round(box.centre[1]), box.left) for box in layout.boxes.values()]
    assert places == sorted(places) and len({row for row, _ in places}) > 1
    width, height = size(viz.draw(long_formula(), direction="LR"))
    assert width > 5 * height


def test_wrapped_slides_share_one_layout(tmp_path):
    pages = pytest.importorskip("pypdf").PdfReader(viz.explain(long_formula()).save(tmp_path / "steps.pdf")).pages
    ((width, height),) = {(page.mediabox.width, page.mediabox.height) for page in pages}
    assert len(pages) == 32 and width < 3 * height


def attention():
    xs = [[Value(0.1 * i + j) for j in range(3)] for i in range(5)]
    return ag.sum(ag.dot(ag.softmax([ag.dot(query, key) for key in xs]), [x[0] for x in xs]) for query in xs)


def batch():
    model = nn.MLP(2, [3, 2], seed=0)
    return ag.mean(nn.cross_entropy(model([i, 1]), i % 2) for i in range(32))


@pytest.mark.parametrize("make", [attention, batch])
def test_no_box_cuts_through_a_call(make):
    graph = NumberedGraph([make()], None, "")
    calls = [set(call.nodes()) for call in graph.tree.calls]
    for view in cut.candidates(graph, cut.focused(graph, None, 0)):
        opened = {part for box in view.computed for frame in box.frames for x in frame.parts for part in x.chain()}
        for nodes, (call, inside) in itertools.product(
            (set(box.nodes) for box in view.computed), zip(graph.tree.calls, calls, strict=True)
        ):
            assert call in opened or inside <= nodes or inside.isdisjoint(nodes)
