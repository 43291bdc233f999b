import math
import re
import unicodedata
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pictures import boxes, edges, titles
from recurrent import Recurrent
from transformer import Transformer

import autograd as ag
import nn
import viz
from autograd import Value
from viz import style


def batch_loss(sizes, rows, activation="relu"):
    model = nn.MLP(sizes[0], sizes[1:], activation, seed=0)
    X = np.random.default_rng(0).normal(size=(rows, sizes[0]))
    total = sum((model([Value(v) for v in x]) - 1) ** 2 for x in X)
    total.backward()
    return model, total


def chain(length):
    y = Value(1)
    for _ in range(length // 2):
        y = (y * 0.999).sin()
    y.backward()
    return y


def test_boxes_and_edges():
    price = Value(3)
    cost = price * price * 2.5e-9
    assert "grad" not in viz.draw(cost).source
    cost.backward()
    assert boxes(viz.draw(cost)) == [
        ["price", "value 3", "grad 1.5e-08"],
        ["×", "value 9", "grad 2.5e-09"],
        ["cost", "× 2.5e-09", "value 2.25e-08", "grad 1"],
    ]
    assert sorted(edges(viz.draw(cost))) == [["∂ = 2.5e-09"], *[["∂ = 3", "adds 7.5e-09"]] * 2]


def test_edges_show_sign_and_size():
    y = Value(1) * 0.1 - Value(1) * 4 + Value(1) * 0
    y.backward()
    lines = {label: line for line in viz.draw(y).source.splitlines() for label in re.findall(r" ∂ = (\S+) ", line)}
    widths = [float(re.search(r"penwidth=([\d.]+)", lines[label])[1]) for label in ("0.1", "4")]
    assert style.BLUE in lines["4"] and "dashed" in lines["-1"] and "dotted" in lines["0"] and widths[0] < widths[1]


def test_it_shows_the_forward_pass_and_changes_nothing():
    x = Value(3)
    y = x * x
    y.backward()
    y.backward()
    x.data = 300
    assert boxes(viz.draw(y))[0] == ["x", "value 3", "grad 12", "6 from this graph"]
    assert (x.data, x.grad) == (300, 12)


def test_names_in_order_of_precedence():
    model = nn.MLP(1, [1])
    w, labelled, table = [Value(1), Value(2)], Value(3, "my label"), {"k": Value(4)}
    alias = model.layers[0].neurons[0].b
    total = ag.sum([labelled, table["k"], alias])
    for item in w:
        total += item
    assert {"w[0]", "w[1]", "my label", "table['k']", "layers[0].neurons[0].b", "total"} <= set(titles(viz.draw(total)))
    assert {"A", "B[1]"} <= set(titles(viz.draw(total, names={labelled: "A", "B": w})))


def test_kinds_of_box_look_different():
    neuron = nn.Neuron(1, "tanh", seed=0)
    looks = re.findall(r"</table>> (.*fillcolor.*)\]", viz.draw(neuron([Value(1)])).source.partition("node [")[2])
    assert len(looks) == 6 and len(set(looks)) == 4  # the weight and the bias are alike


def test_marks():
    x = Value(-30)
    y = x.relu() + x.tanh() + x.log() * 2
    assert {box[0]: box[-1] for box in boxes(viz.draw(y)) if len(box) == 3}.items() >= {
        ("relu", "off"),
        ("tanh", "saturated"),
        ("log", "first NaN"),
    }
    assert viz.draw(y).source.count("first NaN") == 1
    root = Value(0).sqrt()
    root.backward()
    assert "first inf gradient" in viz.draw(root).source


AWKWARD = [r"\nabla", "<p>", "a|b", "${B}", "θ é", "&lt;", "\\", r"\N\G\\", "a  b", "]]>", "&#65;", '"', "{", "&x;"]
printable = st.characters(exclude_categories=["Cc", "Cs", "Cn", "Zl", "Zp"], exclude_characters="\xa0")


@settings(max_examples=10)
@example(AWKWARD[:7])
@example(AWKWARD[7:])
@given(
    st.lists(
        st.text(printable | st.sampled_from("\\&<>;\"'{}|[]N"), min_size=1).filter(str.strip), min_size=1, max_size=7
    )
)
def test_labels_come_out_as_typed(labels):
    assert titles(viz.draw([Value(1, label) for label in labels])) == labels


def test_labels_that_cannot_be_shown_as_typed():
    long, control, number = titles(viz.draw([Value(1, label) for label in ("x" * 20_000, "a\0\n\ud800", 5)]))
    assert (len(long), long[-1], control, number) == (51, "…", r"a\x00\n\ud800", "5")
    assert not any(unicodedata.category(c) == "Cc" for c in control)
    assert boxes(viz.draw(Value(1, " ")))[0][-1] == "value 1"


def test_a_custom_op_and_its_name():
    op = ag.define_op("<b>\\N", math.exp, lambda x, out: out)
    assert "<b>\\N" in titles(viz.draw(op(Value(1)) + 1))


@pytest.mark.parametrize(
    ("make", "says"),
    [
        (lambda: batch_loss([3, 4, 4, 1], 4, "tanh")[1], "sample 3"),
        (lambda: batch_loss([2, 16, 16, 1], 100)[1], "× 100 samples"),
        (lambda: nn.MLP(784, [128, 10]), "775 not drawn"),
        (lambda: nn.MLP(4, [20] * 40), "layers not drawn"),
        (lambda: chain(50_000), "step 24999"),
        (lambda: Recurrent()([0.5] * 100), "step 99"),
        (lambda: nn.cross_entropy(Transformer()([1] * 11), [1] * 6), "attention"),
        (lambda: nn.MLP(2, [2] * 100)([1, 1]), "ops folded"),
        (lambda: ag.dot([Value(1) for _ in range(500)], range(500)), "500 inputs"),
        (Transformer, "Embedding"),
    ],
)
def test_large_things_stay_readable(make, says):
    drawing = viz.draw(make())
    svg = drawing._repr_svg_()
    assert svg.count('class="node"') <= 60
    assert int(re.search(r'width="(\d+)pt', svg)[1]) <= 2400
    assert says in drawing.source


def test_depth_and_focus():
    model, loss = batch_loss([3, 4, 4, 1], 4)
    for depth, title, count in (0, "model", 4), (1, "layers[1]", 4), (2, "neurons[3]", 2), (3, "dot", 36):
        assert titles(viz.draw(loss, depth=depth)).count(title) == count
    neuron = model.layers[1].neurons[2]
    focused = viz.draw(loss, focus=neuron, sample=1)
    assert focused.source == viz.draw(loss, focus="layers[1].neurons[2]", sample=1).source
    assert titles(focused).count("dot") == 1 and "sample 1" in focused.source
    end = chain(1000)
    assert len(boxes(viz.draw(end, focus=end.inputs[0]))) < 20


def test_users_modules_fold():
    class Block(nn.Module):
        def __call__(self, x):
            for _ in range(50):
                x = (x + 1).tanh()
            return x

    first, second = Block(), Block()
    assert titles(viz.draw(second(first(Value(1))), depth=0))[1:] == ["first", "second"]
    assert all(f">{name}<" in viz.draw(second(first(Value(1)))).source for name in ("first", "second", "step 49"))


def test_requests_that_cannot_be_met(tmp_path):
    _, loss = batch_loss([2, 16, 16, 1], 20)
    for attempt, message in [
        (lambda: viz.draw(loss, depth=3), "focus="),
        (lambda: viz.draw(loss, focus="nothing"), "focus must be"),
        (lambda: viz.draw(loss, direction="up"), "'LR'"),
        (lambda: viz.draw(loss).save(tmp_path / "a.jpg"), r"\.svg"),
    ]:
        with pytest.raises(ValueError, match=message):
            attempt()
    with pytest.raises(TypeError, match="takes a Value"):
        viz.draw(3.0)


def test_the_same_graph_gives_the_same_dot():
    assert len({viz.draw(batch_loss([2, 8, 8, 1], 30)[1]).source for _ in range(3)}) == 1


def test_only_a_true_chain_is_drawn_as_one():
    class Net(nn.Module):
        def __init__(self, skip):
            self.first, self.second, self.skip = nn.Layer(2, 2), nn.Layer(2, 1), skip

        def forward(self, x):
            return self.second([h + x[0] if self.skip else h for h in self.first(x)])

    assert "Weights" in viz.draw(Net(skip=False)).source
    model = Net(skip=True)
    assert "Weights" not in viz.draw(model).source
    x = [Value(1), Value(2)]
    slope = ag.grad(nn.mse(model(x), 9), x[0])
    assert ["x[0]", "value 1", f"grad {slope.data + 0:.4g}"] in boxes(viz.draw(model, [1, 2], target=9))


def test_a_model_with_an_input():
    model = nn.MLP(1, [1, 1])
    model.load_state_dict(
        {"layers.0.weight": [[2]], "layers.0.bias": [0], "layers.1.weight": [[-3]], "layers.1.bias": [0]}
    )
    assert [box for box in boxes(viz.draw(model, [5])) if len(box) == 2 and "grad" not in box[1]] == [
        ["5", "-6"],
        ["10", "-3"],
        ["-30", "1"],
    ]
    assert ["-30", "-60"] in boxes(viz.draw(model, [5], target=0))
    assert not any(p.grad for p in model.parameters())


@pytest.mark.parametrize(
    ("suffix", "start"), [("svg", b"<?xml"), ("PNG", b"\x89PNG"), ("pdf", b"%PDF"), ("dot", b"digraph")]
)
def test_formats(tmp_path, capfd, suffix, start):
    for drawing in viz.draw(Value(1) + 2, direction="TB"), viz.draw(nn.MLP(2, [2]), direction="TB"):
        assert drawing.save(tmp_path / f"a.{suffix}").read_bytes().startswith(start)
    assert capfd.readouterr() == ("", "")


def test_a_gradient_from_another_pass_is_pointed_out():
    x = Value(2)
    a = x * 3
    p, q = a * 2, a * 5
    p.backward()
    q.backward()
    assert [box[-2:] for box in boxes(viz.draw(p))[:2]] == [
        ["grad 21", "6 from this graph"],
        ["grad 5", "2 from this graph"],
    ]
    assert boxes(viz.draw([p, q]))[0][-1] == "grad 21"


def test_a_leaf_that_changed_between_uses_is_marked():
    w = Value(2)
    square = w * w
    w.data = 5
    assert boxes(viz.draw(square + w))[0][-1] == "changed between uses"


def test_tangled_graphs_fold_or_are_refused():
    chained = [Value(0.5)]
    for _ in range(100):
        chained.append(chained[-1].sin())
    assert len(boxes(viz.draw(ag.sum(chained), depth=0))) < 20
    with pytest.raises(ValueError, match="too much to lay out"):
        viz.draw(ag.sum(chained), depth=1)
    assert edges(viz.draw(ag.sum(chained[:1] * 5000))) == [["∂ = 5e+03", "5,000 uses"]]
    wide = ag.sum(Value(i) for i in range(35))
    for _ in range(18):
        wide = wide.sin()
    assert int(re.search(r'width="(\d+)pt', viz.draw(wide)._repr_svg_())[1]) <= 2400


def test_circles_show_the_outputs_of_any_activation():
    class Scaled(nn.Module):
        def forward(self, z):
            return z.tanh() * 3

    slope = Value(-1)
    for activation in (lambda z: z * slope.exp()), Scaled():
        layer = nn.Layer(2, 2, activation, seed=0)
        assert {f"{out:.3g}" for out in layer([1, 2])} <= set(titles_of_circles(viz.draw(layer, [1, 2])))
    assert "Weights" not in viz.draw(nn.Sequential(layer, layer), [1, 2]).source
    assert "saturated" in viz.draw(nn.Layer(1, 1, "tanh", seed=0), [100]).source


def titles_of_circles(drawing):
    return [box[0] for box in boxes(drawing) if len(box) > 1]


def test_the_order_of_operands_shows():
    a, b = Value(1), Value(2)
    for quotient, denominator in (a / b, "n1"), (b / a, "n0"):
        (edge,) = [line for line in viz.draw(quotient, blank=True).source.splitlines() if "denominator" in line]
        assert edge.split()[0] == denominator


def test_an_svg_describes_itself(tmp_path):
    price = Value(2, "<price>")
    cost = price * 3
    svg = ElementTree.parse(viz.draw(cost).save(tmp_path / "a.svg")).getroot()
    assert svg.get("role") == "img" and svg.findtext("{*}title")
    assert svg.findtext("{*}desc") == "<price>, value 2. cost, × 3, value 6; from <price>."


def test_backpropagating_by_hand_gives_nothing_away():
    a, b = Value(2), Value(6)
    product = a * b
    product.grad = 1
    assert boxes(viz.draw(product))[0] == ["a", "value 2", "grad 0"]
