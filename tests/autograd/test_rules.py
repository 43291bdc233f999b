import itertools
import json
import math
from pathlib import Path

import mpmath
import numpy as np
import pytest
from helpers import KINKED, PATHS, SMOOTH, compiled, eager, programs, same
from hypothesis import assume, given
from hypothesis import strategies as st

import autograd as ag
from autograd import Value
from autograd.op import OPS

INF, NAN = math.inf, math.nan
# From PyTorch in float64, checked against mpmath at 50 digits; from mpmath where PyTorch loses accuracy.
EDGES = json.loads(Path(__file__).with_name("op_edges.json").read_text())
every_path = pytest.mark.parametrize("path", PATHS)


@every_path
@pytest.mark.parametrize("name", sorted({row["op"] for row in EDGES}))
def test_edge_cases(name, path):
    for row in EDGES:
        if row["op"] == name:
            got = path(ag.leaky_relu if name == "leaky_relu" else OPS[name], map(float, row["args"]))
            assert all(map(same, got, map(float, [row["value"], *row["grads"]]))), (row, got)


def check_op(op, data):
    """First and second derivatives against differences, and every path against backward."""
    # The offsets keep the inputs away from zero and from each other, where the kinks are.
    point = [data.draw(st.integers(-8, 8)) / 4 + 0.113 + 0.031 * i for i in range(len(op.partials))]
    expected = eager(op, point)
    assume(all(abs(x) < 50 for x in expected))
    assert ag.gradcheck(op, point)
    for path in PATHS:
        assert path(op, point) == pytest.approx(expected, rel=1e-12, abs=0)
    for i in range(len(point)):

        def slope(*xs, i=i):
            return ag.grad(op(*xs), xs[i])

        assert ag.gradcheck(slope, point)
        assert compiled(slope, point) == pytest.approx(eager(slope, point), rel=1e-11, abs=1e-14)


# These two exist to give a slope that is not the derivative of their value.
@pytest.mark.parametrize("name", sorted(OPS.keys() - {"detach", "attach"}))
@given(data=st.data())
def test_every_op_on_every_path(name, data):
    check_op(OPS[name], data)


@pytest.mark.parametrize(
    "partial",
    [lambda x, out: 1 - out, lambda x, out: 1 - out * (out.detach() if isinstance(out, Value) else out)],
    ids=["first order", "second order"],
)
def test_a_wrong_partial_is_caught(partial):
    wrong = ag.define_op("wrong_tanh", math.tanh, partial)
    with pytest.raises(AssertionError):
        given(st.data())(lambda data: check_op(wrong, data))()


@pytest.mark.parametrize("name", sorted(OPS))
def test_no_op_raises_at_an_edge(name):
    edges = [0.0, -0.0, 1.0, -1.0, -2.0, 1e308, -1e308, 5e-324, INF, -INF, NAN]
    for point in itertools.product(edges, repeat=len(OPS[name].partials)):
        assert all(type(x) is float for x in eager(OPS[name], point))


def test_slopes_at_the_ends_of_a_domain():
    assert [eager(f, [1])[1] for f in (ag.asin, ag.acos, ag.acosh)] == [INF, -INF, INF]


points = st.lists(st.floats(-1.5, 1.5).map(lambda x: round(x, 2) + 0.001), min_size=3, max_size=3)


@given(programs(SMOOTH), points)
def test_random_programs_match_differences(program, point):
    assert ag.gradcheck(program, point)
    assert ag.gradcheck(lambda *xs: ag.grad(program(*xs), xs[0]), point, rtol=1e-4)


@given(programs(SMOOTH + KINKED), points)
def test_random_programs_agree_on_every_path(program, point):
    expected = eager(program, point)
    for path in PATHS:
        assert path(program, point) == pytest.approx(expected, rel=1e-9, abs=1e-12)


@given(programs(SMOOTH + KINKED), points, st.sampled_from([1, 3, 8, 37]))
def test_random_programs_on_rows_and_weights(program, point, rows):
    weights, X = [Value(x) for x in point], np.random.default_rng(0).normal(size=(rows, 2))
    loss = ag.mean(program(Value(a), *weights, Value(b)) for a, b in X)
    expected = [loss.data, *(g.data for g in ag.grad(loss, weights))]
    mean = ag.compile(lambda x: program(x[0], *weights, x[1])).backward(X)
    assert [mean, *(w.grad for w in weights)] == pytest.approx(expected, rel=1e-9, abs=1e-12)


@every_path
@pytest.mark.parametrize(
    ("f", "point", "expected"),
    [
        (lambda x: ag.where(x > 0, x.sqrt(), 0), [-1], [0, 0]),
        (lambda x: x.relu() ** 0.5, [-1], [0, 0]),
        (lambda x: ag.grad(ag.where(x > 0, x.sqrt(), x * x), x), [-1], [-2, 2]),
        (lambda x: ag.grad(ag.grad(x.relu() ** 0.5, x), x), [-1], [0, 0]),
        (lambda x, y: ag.take([x.log(), y], 1), [-1, 2], [2, 0, 1]),
        (lambda x: x.sqrt() ** 2, [0], [0, 0]),
        (lambda x: x.relu(), [0], [0, 0]),
        (lambda x: x.relu(), [NAN], [NAN, NAN]),
        (lambda x: ag.maximum(x, 1), [NAN], [NAN, NAN]),
        (lambda x: ag.minimum(1, x), [NAN], [NAN, NAN]),
        (lambda x: ag.leaky_relu(x, 0.2), [0], [0, 0.2]),
        (lambda x: ag.clip(x, -1, 1), [3], [1, 0]),
        (lambda x: x**0, [0], [1, 0]),
        (lambda x: 2**x, [3], [8, 8 * math.log(2)]),
        (lambda x: x.exp(), [1000], [INF, INF]),
        (lambda x: x.sin(), [INF], [NAN, NAN]),
        (lambda x: x.log(), [-2], [NAN, -0.5]),
        (lambda x: x.silu() + x.gelu() + x.softplus(), [-INF], [0, 0]),
        (lambda x: x.detach() * x, [3], [9, 3]),
        (lambda a, b: ag.atan2(a, b), [0, 0], [0, 0, 0]),
        (lambda a, b: ag.hypot(a, b), [0, 0], [0, 0, 0]),
        (lambda a, b: a % b + 10 * (a // b), [-7, 2], [-39, 1, 4]),
        (lambda a, b, c: ag.max([a, b, c, 1]), [3, 3, 2], [3, 0.5, 0.5, 0]),
        (lambda a, b: ag.min([a, b, 5]), [NAN, 1], [NAN, NAN, NAN]),
        (lambda a, b: ag.var([a, b]) + ag.std([a, b], ddof=1), [1, 3], [1 + 2**0.5, -1 - 0.5**0.5, 1 + 0.5**0.5]),
        (lambda a, b: ((a > 0) & (b > 0)) + 2 * ((a > 0) | (b > 0)) + 4 * ~np.greater(b, 0), [1, -1], [6, 0, 0]),
        (lambda a, b: ag.take([[a, 2], [b, a * b]], a > 0)[1], [3, 4], [12, 4, 3]),
        (lambda a, b: ag.logaddexp(a, b), [1000, 1000], [1000 + math.log(2), 0.5, 0.5]),
        (lambda a, b: ag.atan2(a, b), [1e200, 1e200], [math.pi / 4, 5e-201, -5e-201]),
        (lambda a, b: ag.logsumexp([a, b]), [1000, 1000], [1000 + math.log(2), 0.5, 0.5]),
        (lambda a, b: ag.softmax([a, b])[0], [2, -INF], [1, 0, 0]),
        (lambda a, b: ag.log_softmax([a, b])[0], [-1000, 1000], [-2000, 1, -1]),
        (lambda a, b: (a < b) + 2 * (a >= b) + 4 * (a == 1) + 8 * (a != 1) + 16 * ag.equal(a, b), [1, 2], [5, 0, 0]),
    ],
)
def test_conventions(path, f, point, expected):
    got = path(f, point)
    assert all(map(same, got, expected)), got


@pytest.mark.parametrize("path", [eager, compiled])
@pytest.mark.parametrize(
    ("name", "exact"),
    [
        ("exp", mpmath.exp),
        ("tanh", mpmath.tanh),
        ("sigmoid", lambda x: 1 / (1 + mpmath.exp(-x))),
        ("softplus", lambda x: mpmath.log1p(mpmath.exp(x))),
    ],
)
def test_accuracy_into_the_tails(path, name, exact):
    with mpmath.workdps(200):
        for x in np.geomspace(1e-12, 170, 25) * np.array([[1], [-1]]):
            for at in x:
                value, slope = path(OPS[name], [at])
                assert same(value, float(exact(mpmath.mpf(at))), 1e-15)
                assert same(slope, float(mpmath.diff(exact, mpmath.mpf(at))), 2e-15)


@pytest.mark.parametrize("name", ["exp", "tanh", "sech", "sigmoid"])
def test_vector_functions_match_the_c_library(name):
    random = np.random.default_rng(0)
    xs = [*random.uniform(-750, 750, 3000), *random.normal(size=3000), 0, INF, -INF, NAN, 709.78, 709.79, -745, 1e-320]
    np.testing.assert_allclose(ag.compile(OPS[name]).map(xs), [OPS[name](x) for x in xs], rtol=1e-15, atol=1e-323)


def test_functions_take_floats_and_arrays():
    assert type(ag.tanh(0.5)) is float
    assert [ag.log(0), ag.dot([1, 2], [3, 4]), ag.sum([]), ag.where(0, 1, 2), ag.mean([1, 2])] == [-INF, 11, 0, 2, 1.5]
    assert [y.data for y in ag.relu(np.array([Value(-1), Value(2)]))] == [0, 2]
    with pytest.raises(TypeError, match="str"):
        ag.exp("1")


def test_bad_sequences():
    with pytest.raises(ValueError, match="2 and 1"):
        ag.dot([1, 2], [Value(1)])
    with pytest.raises(ValueError, match="empty"):
        ag.softmax([])
    for index in -1, 2, 0.5, NAN:
        with pytest.raises(ValueError, match="from 0 to 1"):
            ag.take([Value(1), 2], index)
