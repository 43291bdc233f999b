import math

import pytest
from helpers import PATHS, same

import autograd as ag
from autograd import Value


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
    assert [line.split()[-1] for line in str(report).splitlines()[1:]] == ["ok", "WRONG"]
    assert all(ag.gradcheck(f, [at]) for f, at in [(ag.log, 1e-9), (ag.log, 1e12), (ag.sin, 1e5), (ag.exp, 300)])
    assert not ag.gradcheck(ag.sqrt, [-1])
    assert not ag.gradcheck(lambda x: 1e-12 * x.detach() * x, [1])


def test_find_nonfinite():
    x = Value(0)
    assert ag.find_nonfinite(x.exp()) is None
    found = ag.find_nonfinite((x - 1).log() * 2)
    assert (found.op, found.kind, found.inputs, str(found)) == ("log", "value", (-1,), "the value of log(-1) is nan")
    assert str(ag.find_nonfinite(x.sqrt() + 1)) == "the derivative of sqrt(0) is inf"


CUSTOM = [
    (math.floor, [lambda x, out: 1], [1e30], [1e30, 1]),
    (lambda x: 2 ** int(x) + round(x), [lambda x, out: 0], [-1.2], [-0.5, 0]),
    (lambda x: (4.0, 5.0)[int(x)], [lambda x, out: 0], [1.5], [5, 0]),
    (lambda x: x**3, [lambda x, out: 3 * x**2], [2], [8, 12]),
    (math.log, [lambda x, out: 1 / x], [0], [-math.inf, math.inf]),
    (lambda x: math.sinh(x), [lambda x, out: x.cosh()], [-1000], [-math.inf, math.inf]),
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


def test_a_custom_op_that_cannot_compile_or_that_raises():
    def checked(x):
        if x < 0:
            raise RuntimeError("negative")
        return x

    with pytest.raises(ag.TraceError, match="Numba cannot compile the value function of the op 'slow'"):
        ag.compile(ag.define_op("slow", lambda x: float(len(open.__name__ * int(x))), lambda x, out: 0))(1)
    with pytest.raises(ValueError, match="row 1"):
        ag.compile(ag.define_op("checked", checked, lambda x, out: 1)).map([1, -1])
    with pytest.raises(TypeError, match="takes 1 inputs"):
        ag.define_op("one", abs, lambda x, out: 1)(1, 2)
