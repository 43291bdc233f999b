"""Random programs of ordinary Python give, through every interface, what they give on plain numbers."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import autograd as ag
import nn
from autograd import Value


def halved(a, b, c, k, row, state):
    for _ in range(4):
        if abs(a) < 0.5:
            break
        a = a / 2 + b * 0.1
    return a


def swung(a, b, c, k, row, state):
    for _ in range(20):
        a, b = a + 0.1 * b, b - 0.1 * c * ag.tanh(a)
    return a


def counted(a, b, c, k, row, state):
    state["calls"] += 1
    return a * (1 + state["calls"] % 3)


LINES = [
    lambda a, b, c, k, row, state: a * b + c,
    lambda a, b, c, k, row, state: a - b / (2 + c * c),
    lambda a, b, c, k, row, state: a if b > c + 0.013 else c * 2,
    lambda a, b, c, k, row, state: (a > 0.013 and b) or c,
    lambda a, b, c, k, row, state: a * (k == 1) + b * ((a > 0.013) == (k > 0)),
    lambda a, b, c, k, row, state: [a, b, c][k] * {0: 0.5, 2: 2.0}.get(k, 1.0),
    lambda a, b, c, k, row, state: ag.take([a, b, c, 1.0], k + 1),
    lambda a, b, c, k, row, state: sum(a * x for x in row[: k + 1]),
    lambda a, b, c, k, row, state: np.maximum(row * 2, 0.1) @ np.array([a, b, c], object),
    lambda a, b, c, k, row, state: np.where(row > 0, row, 0.5).max() * a,
    lambda a, b, c, k, row, state: ag.softmax([a, b, c, row[0]])[1] + ag.max([a, b + 0.013, row[1]]),
    lambda a, b, c, k, row, state: a * state["scale"],
    halved,
    swung,
    counted,
]
line = st.tuples(st.sampled_from(LINES), *[st.integers(0, 9)] * 3)
programs = st.lists(line, min_size=1, max_size=6)


def build(lines):
    weights, state = [Value(0.3), Value(-0.7), Value(1.1)], {"calls": 0, "scale": 1.5}

    def program(row, k):
        values = [*row, *weights]
        for function, *picks in lines:
            values.append(ag.atan(function(*(values[-1 - pick % len(values)] for pick in picks), k, row, state)))
        return values[-1] * weights[0] + values[len(values) // 2]

    return program, weights, state


def data(seed, rows):
    generator = np.random.default_rng(seed)
    return generator.normal(size=(rows, 3)), generator.integers(0, 3, rows)


@pytest.fixture(autouse=True)
def state_may_warn():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*changes the entry 'calls'", ag.EagerWarning)
        yield


def near(expected):
    return pytest.approx(expected, rel=1e-8, abs=1e-11)


@given(programs, st.sampled_from([1, 5, 40]))
def test_on_rows(lines, rows):
    (plain, theirs, their_state), (traced, ours, our_state) = build(lines), build(lines)
    f = ag.compile(traced)
    for seed, scale in enumerate([1.5, 1.5, -2.0]):
        their_state["scale"] = our_state["scale"] = scale
        X, ks = data(seed, rows)
        assert f.map(X, ks) == near([plain(*row).data for row in zip(X, ks, strict=True)])
        mean = ag.mean(plain(*row) for row in zip(X, ks, strict=True))
        mean.backward()
        assert [f.backward(X, ks), *(w.grad for w in ours)] == near([mean.data, *(w.grad for w in theirs)])


@given(programs, st.integers(0, 5))
def test_one_call_and_its_derivatives(lines, seed):
    plain, f = build(lines)[0], ag.compile(build(lines)[0])
    ((row,), (k,)), xs = data(seed, 1), np.array([Value(0) for _ in range(3)])
    for x, number in zip(xs, row, strict=True):
        x.data = number
    assert f(row, k) == near(plain(row, k).data)
    assert f.grad(row, k) == near([g.data for g in ag.grad(plain(xs, k), xs)])
    assert f.hessian(row, k) == near(np.array([[h.data for h in each] for each in ag.hessian(plain(xs, k), xs)]))


@settings(max_examples=20)
@given(programs)
def test_fit_and_predict(lines):
    (plain, theirs, _), (traced, ours, _) = build(lines), build(lines)
    X, ks = data(0, 12)
    nn.fit(lambda row: row, X, ks, loss=traced, optimizer=nn.SGD(ours, 0.1), epochs=3, batch_size=6, shuffle=False)
    for rows in [range(6), range(6, 12)] * 3:
        slopes = ag.grad(ag.mean(plain(X[i], ks[i]) for i in rows), theirs)
        for w, slope in zip(theirs, slopes, strict=True):
            w.data -= 0.1 * slope.data
    assert [w.data for w in ours] == near([w.data for w in theirs])
    assert nn.predict(lambda row: traced(row, 1), X) == near([plain(row, 1).data for row in X])


def test_an_empty_array_of_objects_can_be_filled():
    def f(x):
        out = np.empty(2, object)
        out[0], out[1] = x * 2, x + 1
        return out.sum()

    assert ag.compile(f).map([1.0, 2.0]).tolist() == [4.0, 7.0]
