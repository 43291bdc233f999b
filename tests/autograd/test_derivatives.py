import math
import os

import mpmath
import pytest
from helpers import PATHS, same

import autograd as ag
import nn
from autograd import Value
from autograd.graph import serial


def numbers(rows):
    return [[x.data for x in row] for row in rows]


def test_any_order():
    x = Value(0.5)
    y = x.sin()
    for _ in range(5):
        y = ag.grad(y, x)
    assert y.data == pytest.approx(math.cos(0.5))
    assert x.grad == 0


def test_jacobian_and_hessian():
    x, y = Value(2), Value(3)
    assert numbers(ag.jacobian([x * y, x + 1, 7.0], [x, y])) == [[3, 2], [1, 0], [0, 0]]
    assert numbers(ag.hessian(x**3 * y, iter([x, y]))) == [[36, 12], [12, 0]]


def test_grad_by_a_computed_value_by_itself_and_by_a_number():
    x = Value(2)
    h = x * 3
    assert [g.data for g in ag.grad(h * h, [h, x, h])] == [12, 36, 12]
    assert ag.grad(x, x).data == 1
    with pytest.raises(TypeError, match="Value"):
        ag.grad(h, 2.0)


def test_steps_are_one_for_each_edge_and_leave_grad_alone():
    x = Value(3)
    square = x * x
    y = 5 * square
    assert [tuple(step) for step in ag.steps(y)] == [
        (y, square, 1, 5, 5, 5),
        (square, x, 5, 3, 15, 15),
        (square, x, 5, 3, 15, 30),
    ]
    assert x.grad == y.grad == 0


def test_gradcheck_reports():
    bad = ag.define_op("bad", lambda a, b: a * b, lambda a, b, out: b, lambda a, b, out: 1.001 * a)
    report = ag.gradcheck(bad, [2, 3])
    assert not report
    assert [line.split()[-1] for line in str(report).splitlines()[1:3]] == ["ok", "WRONG"]
    assert "the rule of the op 'bad' is wrong: with respect to input 1" in str(report)
    assert all(ag.gradcheck(f, [at]) for f, at in [(ag.log, 1e-9), (ag.log, 1e12), (ag.sin, 1e5), (ag.exp, 300)])
    assert not ag.gradcheck(ag.sqrt, [-1])
    assert not ag.gradcheck(lambda x: 1e-12 * x.detach() * x, [1])


def test_find_nonfinite():
    x = Value(0)
    assert ag.find_nonfinite(x.exp()) is None
    found = ag.find_nonfinite((x - 1).log() * 2)
    assert (found.op, found.kind, found.inputs, found.source.text) == ("log", "value", (-1,), "(x - 1).log()")
    assert str(found) == f'the value of log(-1) is nan\n  File "{__file__}", line {found.source.line}: (x - 1).log()'
    assert str(ag.find_nonfinite(x.sqrt() + 1)).startswith("the derivative of sqrt(0) is inf")
    assert (found.domain, ag.find_nonfinite((x + 1000).exp()).domain) == ("a positive number", None)
    p = Value(-2)
    assert ag.find_nonfinite(ag.where(x > 0, (x - 1).log(), 0) + p.log()).source.text == "p.log()"


CUSTOM = [
    (lambda x: ag.log(x) / math.log(2), [lambda x, out: 1 / x], [0], [-math.inf, math.inf]),
    (lambda x, *, k=2: k / x, [lambda x, out, *, k=2: -k / x / x], [0], [math.inf, -math.inf]),
    (lambda x: sum(x * 2**-n for n in range(1, 5)), [lambda x, out: 0.9375], [1], [0.9375, 0.9375]),
    (lambda x: x / math.factorial(30) * math.prod(range(1, 31)), [lambda x, out: 1], [2], [2, 1]),
    (lambda x: round(x, 1), [lambda x, out: 0], [0.35], [0.3, 0]),
    (math.floor, [lambda x, out: 1], [1e30], [1e30, 1]),
    (lambda x: 2 ** int(x) + round(x), [lambda x, out: 0], [-1.2], [-0.5, 0]),
    (lambda x: (4.0, 5.0)[int(x)], [lambda x, out: 0], [1.5], [5, 0]),
    (lambda x: x**3, [lambda x, out: 3 * x**2], [2], [8, 12]),
    (math.log, [lambda x, out: 1 / x], [0], [-math.inf, math.inf]),
    (math.sinh, [lambda x, out: x.cosh()], [-1000], [-math.inf, math.inf]),
    (lambda x: x**0.5, [lambda x, out: 0.5 * x**-0.5], [-4], [math.nan, math.nan]),
    (lambda x: 1 if x > 0 else 0, [lambda x, out: 1], [2], [1, 1]),
    (lambda a, b, c, d: a * b + c * d, [lambda *xs, i=i: xs[i ^ 1] for i in range(4)], [1, 2, 3, 4], [14, 2, 1, 4, 3]),
]


@pytest.mark.parametrize(("value", "partials", "point", "expected"), CUSTOM)
def test_custom_ops_on_every_path(value, partials, point, expected):
    op = ag.define_op("exp", value, *partials)  # a built-in name, and the same each time: nothing may be cached by it
    for path in PATHS:
        assert all(map(same, path(op, point), expected)), path


def test_a_custom_op_whose_partial_is_itself():
    grow = ag.define_op("grow", lambda x: math.exp(2 * x), lambda x, out: 2 * grow(x))
    assert ag.compile(lambda x: ag.grad(grow(x), x)).value_and_grad(0) == (2, (4,))


def test_a_custom_op_follows_the_numbers_that_it_names():
    scale = 2.0
    times_scale = ag.define_op("scale", lambda x: scale * x, lambda x, out: scale)
    f = ag.compile(times_scale)
    assert f.value_and_grad(1) == (2, (2,))
    scale = 5.0
    assert f.value_and_grad(1) == (5, (5,))


def test_a_custom_op_may_be_any_python():
    def checked(x):
        if x < 0:
            raise RuntimeError("negative")
        return x + len(os.environ) * 0

    op = ag.define_op("checked", checked, lambda x, out: math.cos(x))
    assert ag.compile(op).value_and_grad(2) == (2, (math.cos(2),))
    assert ag.compile(lambda x: op(x) if x > 0 else 0).map([1, -1]).tolist() == [1, 0]
    with pytest.raises(RuntimeError, match="negative"):
        ag.compile(op).map([1, -1])
    with pytest.raises(TypeError, match="differentiated again"):
        ag.compile(op).hessian(2)
    with pytest.raises(TypeError, match="differentiated again"):
        ag.grad(op(x := Value(1)), x)
    with pytest.raises(TypeError, match="takes 1 inputs"):
        op(1, 2)


def test_gradcheck_on_a_model_names_the_wrong_op():
    model = nn.MLP(2, [3, 1], ag.define_op("bad", math.tanh, lambda x, out: 42 * x), seed=0)
    before = [p.data for p in model.parameters()]
    report = ag.gradcheck(lambda *_: nn.mse(model([1, 2]), 1), model.parameters())
    assert not report and "'bad'" in str(report)
    assert [(p.data, p.grad) for p in model.parameters()] == [(number, 0) for number in before]
    healthy = nn.MLP(2, [3, 1], "tanh", seed=0)
    assert ag.gradcheck(lambda *_: nn.mse(healthy([1, 2]), 1), healthy.parameters())


def test_forward_mode_on_baydins_example():
    x1, x2 = Value(2), Value(5)
    y = x1.log() + x1 * x2 - x2.sin()
    assert ag.jvp(y, x1, 1).data == ag.forward_steps(y, x1)[-1].total == 5.5
    assert [step.contribution for step in ag.forward_steps(y, x1)] == [0.5, 5, 0.5, 5, 5.5]
    slopes = ag.jvp([y, x1 * x1, 3.0], [x1, x2], [2, Value(1)])
    assert [slope.data for slope in slopes] == pytest.approx([11 + 2 - math.cos(5), 8, 0])
    assert ag.grad(slopes[1], x1).data == 4
    with pytest.raises(ValueError, match="2 xs, but got 1"):
        ag.jvp(y, [x1, x2], [1])


def test_a_jacobian_takes_the_cheaper_direction():
    x = y = Value(0.5)
    ys = [y := y.sin() for _ in range(300)]
    start = serial(Value(0))
    table = ag.jacobian(ys, [x])
    assert serial(Value(0)) - start < 5 * len(ys)
    assert table[-1][0].data == pytest.approx(ag.grad(y, x).data)


@pytest.mark.parametrize("x", [0.3, 1, 7.5, 1e6, -0.4, -12.7])
def test_lgamma_to_any_order(x):
    def derivatives(x):
        return [y := x.lgamma()] + [y := ag.grad(y, x) for _ in range(4)]

    expected = [math.lgamma(x), *(float(mpmath.psi(order, x)) for order in range(4))]
    assert [y.data for y in derivatives(Value(x))] == pytest.approx(expected, rel=1e-12)
    assert ag.compile(derivatives)(x) == pytest.approx(expected, rel=1e-12)
