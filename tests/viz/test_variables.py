"""Programs with vectors: a box for each variable, and the backward pass in matrix form."""

import itertools
import re

import numpy as np
import pytest
from lectures import LECTURES, run
from pictures import boxes
from pypdf import PdfReader

from viz import style
from viz.drawing.layout import laid_out

NAMES = {
    "two layers": "x W1 b1 W2 z h s L",
    "batch norm in lists": "x gamma beta t mu var xhat y L",
    "convolution": "k x y L",
    "softmax on a batch": "X W b scores e probs L",
    "logistic regression": "X y lam w margin L",
    "residual block": "x first.weight first.bias second.weight second.bias h r y L",
    "attention": "X Wq Wk Wv Q K V A L",
    "digits": "image W s L",
    "product in loops": "W x t h L",
}


def names_in(drawing):
    return sorted(box[0] for box in boxes(drawing))


def box_of(drawing, name):
    return next(box for box in boxes(drawing) if box[0] == name)


def equations(code, options=""):
    return [line.strip() for line in run(code, f"str(viz.explain(L{options}))").splitlines()]


@pytest.mark.parametrize("name", LECTURES)
def test_each_variable_has_a_box_and_the_picture_fits_a_slide(name):
    drawing = run(LECTURES[name], "viz.draw(L)")
    assert names_in(drawing) == sorted(NAMES[name].split())
    (layout,) = laid_out([drawing.source])
    assert layout.size[0] <= style.SLIDE[0] and layout.size[1] <= style.SLIDE[1]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(layout.boxes.values(), 2))
    for ends, edge in layout.edges.items():
        assert not any(box.holds(edge.along()).any() for key, box in layout.boxes.items() if key not in ends.split("-"))


def test_entries_and_gradients_are_in_index_order():
    drawing, data, grad = run(LECTURES["two layers"], "viz.draw(L), W1.data, W1.grad")
    box = [words.replace("−", "-") for words in box_of(drawing, "W1")]
    assert box[:3] == ["W1", "4 × 3", "value"] and box[15] == "∂L/∂W1"
    assert list(map(float, box[3:15] + box[16:])) == pytest.approx([*data.flat, *grad.flat], rel=5e-3)


def test_rounding_noise_shows_as_0():
    code = "x = array([1, 2, 4, 7.1])\nd = x - x.mean()\nL = (d / d.std()).sum() + 0 * x[0]"
    assert box_of(run(code, "viz.draw(L)"), "x")[-4:] == ["0"] * 4


@pytest.mark.parametrize("change", ["x = x + 1", "x = x[::-1]", "x[:] = np.roll(x, 1)"])
def test_plain_data_that_has_changed_since_is_not_shown(change):
    assert "x" not in names_in(run(f"{LECTURES['two layers']}\n{change}", "viz.draw(L)"))


@pytest.mark.parametrize(
    "code",
    [
        "W = array(numbers(2, 2))\nh = W @ [1, 2]\nh = np.tanh(h)\nL = h.sum()",
        "h = W = array(numbers(2, 2))\nfor _ in range(3):\n    h = np.tanh(W @ h)\nL = h.sum()",
        "W = array(numbers(2, 2))\nh = W * 2\nL = h.sum()\nW = W + 1",
        "p = array(np.arange(12) / 66)\nlogs = np.log(p)\nL = -logs[3]",
        "import itertools\nv = values(3)\nh = list(itertools.accumulate(v, initial=1.0))\nL = dot(h, h)",
    ],
)
def test_a_program_whose_variables_cannot_be_shown_is_drawn_by_its_ops(code):
    assert "∂L/∂" not in run(code, "viz.draw(L).source")


def test_a_worksheet_has_what_is_given_and_the_layout_of_its_key():
    key, sheet, easier = run(LECTURES["two layers"], "[viz.draw(L, blank=way) for way in (False, True, 'grad')]")
    assert box_of(sheet, "x") == box_of(key, "x") and box_of(sheet, "W1") == box_of(key, "W1")[:16]
    assert box_of(sheet, "h")[2:] == ["value", "∂L/∂h"] and box_of(easier, "h") == box_of(key, "h")[:8]
    first, *others = laid_out([key.source, sheet.source, easier.source])
    assert all(other.boxes == first.boxes for other in others)


def test_text_in_code_stays_text():
    code = "v = array([1, 2])\nh = v * len('</font><b>&\\\\N')\nL = h.sum()"
    assert "</font><b>&\\\\N" in "".join(box_of(run(code, "viz.draw(L)"), "h"))
    assert not any("len(" in line for line in equations(code, ", code=False"))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("two layers", ["∂L/∂s = softmax(s) − onehot(0)", "∂L/∂h = W2ᵀ · ∂L/∂s", "∂L/∂z = ∂L/∂h ⊙ (1 − h²)"]),
        ("two layers", ["∂L/∂W1 = ∂L/∂z · xᵀ", "∂L/∂b1 = ∂L/∂z"]),
        ("softmax on a batch", ["∂L/∂W = (∂L/∂scores)ᵀ · X", "∂L/∂b = sum(∂L/∂scores, axis=0)"]),
        ("batch norm in lists", ["∂L/∂x += ∂L/∂xhat / √var", "∂L/∂x, the total of 3 uses"]),
        ("residual block", ["∂L/∂second.weight = ∂L/∂r · hᵀ", "∂L/∂x += first.weightᵀ · (∂L/∂h ⊙ (1 − h²))"]),
        ("product in loops", ["∂L/∂W = (∂L/∂h ⊙ h ⊙ (1 − h)) · xᵀ"]),
        ("convolution", ["the Jacobian ∂y/∂k", "∂L/∂k = (∂y/∂k)ᵀ · ∂L/∂y"]),
    ],
)
def test_the_textbooks_equations(name, expected):
    assert set(expected) <= set(equations(LECTURES[name]))


def test_an_equation_that_holds_only_by_chance_is_not_given():
    lines = equations("a, b = array([1, 1]), array([1, 1])\nz = a * b\nL = z.sum()")
    assert "∂L/∂a = ∂L/∂z ⊙ b" in lines and "∂L/∂b = ∂L/∂z ⊙ a" in lines


def test_cross_entropy_on_a_batch():
    lines = equations("s, y = array(numbers(4, 3)), [0, 2, 1, 0]\nL = nn.cross_entropy(s, y)")
    assert "∂L/∂s = 1/4 · (softmax(s) − onehot(y))" in lines


def test_a_relu_keeps_its_factor_where_every_unit_is_on():
    assert "∂L/∂z = ∂L/∂h ⊙ [h > 0]" in equations("z = array([1, 2])\nh = ag.relu(z)\nL = h.sum()")


@pytest.mark.parametrize("more", ["", "\nz = None"])
def test_slides_can_leave_out_the_code(more, tmp_path):
    code = f"W = array(numbers(6, 6))\nz = W @ W[0] * len('hush')\nL = z.sum(){more}"
    pages = PdfReader(run(code, f"viz.explain(L, code=False).save({str(tmp_path / 'steps.pdf')!r})")).pages
    assert not any("hush" in page.extract_text() for page in pages)


def test_a_jacobian_has_a_row_for_each_result():
    lines, x = equations(LECTURES["convolution"]), run(LECTURES["convolution"], "array(x).data")
    rows = lines[lines.index("the Jacobian ∂y/∂k") + 1 :][:3]
    assert np.loadtxt(rows) == pytest.approx(np.array([x[:3], x[1:4], x[2:]]))


def test_in_latex(tmp_path):
    run(LECTURES["two layers"], f"viz.explain(L).save({str(tmp_path / 'steps.tex')!r})")
    written = (tmp_path / "steps.tex").read_text("utf-8")
    assert written.isascii() and re.search(r"partial\$W1 = .*cdot\$ x\$\^\\top", written)


def test_slides_have_each_equation_beside_its_code(tmp_path):
    pages = PdfReader(run(LECTURES["two layers"], f"viz.explain(L).save({str(tmp_path / 'steps.pdf')!r})")).pages
    assert len(pages) == 1 + 4 + 7
    assert all((page.mediabox.width, page.mediabox.height) == pytest.approx((960, 540), abs=2) for page in pages)
    last = "".join(pages[-1].extract_text().split())
    assert "Backthroughz=W1@x+b1" in last and "L/∂b1=∂L/∂z" in last


def test_backpropagating_by_hand_gives_nothing_away():
    code = "v = array([1, 2])\nh = v * v\nL = h.sum()"
    drawing = run(code, "setattr(v, 'grad', 0) or viz.draw(L)")
    assert box_of(drawing, "v")[-1] == "∂L/∂v" and box_of(drawing, "h")[-2:] == ["1", "1"]
