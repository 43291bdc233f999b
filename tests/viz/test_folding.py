import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pictures import boxes, edges, titles

import autograd as ag
import nn
import viz
from autograd import Value
from viz.graph.graph import NumberedGraph

OPS = [lambda a, b: a * b, lambda a, b: (a + b).tanh(), lambda a, b: a - b.sin(), ag.logaddexp]


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from(OPS), st.integers(0, 9)), min_size=2, max_size=8))
def test_the_derivative_through_a_box_agrees_with_backward(steps):
    def block(x, w):
        pool = [x, w, x * w]
        for op, other in steps:
            pool.append(op(pool[-1], pool[other % len(pool)]))
        return pool[-1]

    x, w = Value(0.7), Value(-0.4)
    y = block(x, w) * 3
    y.backward()
    drawing = viz.draw(y, depth=0, digits=12)
    slopes = [float(label[0].removeprefix("∂ = ")) for label in edges(drawing)]
    assert sorted(slopes) == pytest.approx(sorted([x.grad / 3, w.grad / 3, 3]), rel=1e-9, abs=1e-12)


def test_steps_are_numbered_as_they_ran_and_show_their_shares():
    wx, wh, h = Value(0.8), Value(0.6), Value(0.1)
    values = []
    for x in [1.0, -0.5, 0.3, 0.9, -1.2, 0.4]:
        h = (wx * x + wh * h + 0.1).tanh()
        values.append(f"value {h.data:.4g}")
    h.backward()
    steps = [box for box in boxes(viz.draw(h)) if any(line.startswith("step") for line in box)]
    assert len(steps) == 6 and all(value in box for value, box in zip(values, steps, strict=True))
    assert any(values[0] in box for box in boxes(viz.draw(h, sample=0)))


def test_each_step_of_a_module_shows_its_own_share():
    cell, h = nn.GRUCell(2, 2, seed=0), None
    for x in [1, 0], [0, 1], [1, 1]:
        h = cell(x, h)
    loss = nn.mse(h, [0, 1])
    loss.backward()
    shares = re.findall(r"adds rms (\S+) of ([\d.]+)", viz.draw(loss).source)
    total = (sum(w.grad**2 for w in cell.parameters()) / 36) ** 0.5
    assert len(set(shares)) == 3 and {each for _, each in shares} == {f"{total:.3g}"}


def test_cross_entropy_shows_p_minus_y():
    logits = [Value(2), Value(1), Value(0.1)]
    loss = nn.cross_entropy(logits, 0)
    loss.backward()
    assert "p − y" in viz.draw(loss).source and not any("take" in title for title in titles(viz.draw(loss)))


def test_focus_takes_a_function():
    def squash(x):
        return (x * 2).tanh()

    y = squash(Value(1)).exp().sin() + 1
    assert "sin" not in titles(viz.draw(y, focus=squash)) and "× 2" in titles(viz.draw(y, focus=squash))


def test_options():
    x = Value(1.23456)
    y = x * x
    y.backward()
    assert "value 1.2" in boxes(viz.draw(y, digits=2))[0]
    assert "Figure 1" in viz.draw(y, caption="Figure 1").source
    assert "2.469" in viz.draw(y).source and "2.469" not in viz.draw(y, blank=True).source
    assert all(f"rankdir={way}" in viz.draw(y, direction=way).source for way in ("LR", "RL", "TB", "BT"))


def test_a_stale_gradient_is_noted_in_a_folded_graph():
    model = nn.MLP(2, [4, 1], seed=0)
    loss = ag.mean(nn.mse(model([i, 1]), 1) for i in range(64))
    loss.backward()
    assert "zero" not in viz.draw(loss).source
    loss.backward()
    assert "zero" in viz.draw(loss).source


def test_finding_names_calls_no_method_of_the_users():
    class Config:
        def parameters(self, name):
            raise AssertionError

    _config, x = Config(), Value(1)
    assert "x" in titles(viz.draw(x * 2))


def test_each_sum_in_a_comprehension_is_its_own_item():
    rows, x = [[Value(i + j) for j in range(4)] for i in range(3)], Value(2)
    outputs = [sum(w * x for w in row) for row in rows]
    (statement,) = NumberedGraph(outputs, None, "").tree.root.chain()[-1:]
    assert [len(item.nodes()) for item in statement.children] == [8, 8, 8]


def test_repeats_show_only_what_they_share():
    w = Value(0.5)
    loss = sum((w * x - 1) ** 2 for x in range(2, 40))
    assert {"× (38 times)", "− 1 (38 times)", "^ 2 (38 times)"} <= set(titles(viz.draw(loss)))


def test_a_function_that_one_statement_calls_twice_is_named_and_not_a_sample():
    def cdf(x):
        return (1 + (x / 2**0.5).erf()) / 2

    d1, d2 = Value(0.6), Value(0.4)
    drawing = viz.draw(100 * cdf(d1) - 90 * cdf(d2), depth=0)
    assert titles(drawing).count("cdf") == 2 and "call 1" in drawing.source and "sample" not in drawing.source
