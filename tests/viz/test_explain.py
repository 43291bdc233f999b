import math

import pytest
from helpers import python

import autograd as ag
import nn
import viz
from autograd import Value
from viz.__main__ import main


def backward_rows(explanation):
    return [line.split() for line in str(explanation).split("\n\n")[1].splitlines()[3:]]


def test_the_table_has_the_steps():
    x, w = Value(2), Value(-0.5)
    y = (x * w).tanh() * x
    rows = backward_rows(viz.explain(y))
    assert [row[:2] for row in rows] == [["y", "v2"], ["y", "x"], ["v2", "v1"], ["v1", "x"], ["v1", "w"]]
    assert [row[-4:] for row in rows] == [[f"{number:.4g}" for number in step[2:]] for step in ag.steps(y)]
    assert x.grad == y.grad == 0


@pytest.mark.parametrize(
    ("op", "rule"),
    [
        (lambda x: x**3, "3 · x^2"),
        (lambda x: 2 / x, "−y / x"),
        (ag.sigmoid, "y · sigmoid(−x)"),
        (ag.relu, "[x > 0]"),
        (ag.atan, "1 / (1 + x · x)"),
        (ag.define_op("wave", math.sin, lambda x, out: 2 * ag.cos(x - 1)), "2 · cos(x − 1)"),
        (ag.define_op("floats_only", math.sin, lambda x, out: math.cos(x)), "0.540302"),
    ],
)
def test_rules_come_from_the_op_table(op, rule):
    x = Value(1)
    y = op(x)
    assert " ".join(backward_rows(viz.explain(y))[0][2:-4]) == rule


def test_sizes(engine, tmp_path):
    assert viz.explain(nn.Neuron(3)([1, 2, 3])).save(tmp_path / "a.html").stat().st_size < 150_000
    model = nn.MLP(2, [16, 16, 1])
    assert len(viz.explain(ag.mean(model([i, 1]) ** 2 for i in range(4))).html) < 3_000_000
    with pytest.raises(ValueError, match=r"limit is 50,000.*fewer samples"):
        viz.explain(ag.mean(model([i, 1]) for i in range(100)))


def test_the_command(tmp_path):
    result = python("-m", "viz", "-x^2 + tanh(w*x)", "x=3", "w=0", "-o", str(tmp_path / "a.html"))
    assert (result.returncode, result.stderr) == (0, "")
    assert [line.split() for line in result.stdout.splitlines()[-4:-2]] == [["x", "-6"], ["w", "3"]]
    assert (tmp_path / "a.html").read_text("utf-8").startswith("<!doctype html>")
    result = python("-m", "viz", "sigmod(x)", "x=1")
    assert (result.returncode, result.stderr) == (1, "error: unknown function sigmod: did you mean sigmoid?\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["x + y", "x=1"], "y has no value"),
        (["2x", "x=1"], "cannot read"),
        (["x+" * 200 + "x", "x=1"], "limit is 300"),
        (["x.real", "x=1"], "not allowed"),
        (["[x][0]", "x=1"], "not allowed"),
        (["print(1)"], "unknown function"),
        (["exp(x, x)", "x=1"], "takes 1 argument"),
        (["x", "x=one"], "must be a number"),
        (["x", "+", "1"], "in quotes"),
        (["x", "x=1", "-o"], "needs the name"),
    ],
)
def test_mistakes_get_one_line(arguments, message):
    with pytest.raises(ValueError, match=message) as caught:
        main(arguments)
    assert "\n" not in str(caught.value)
