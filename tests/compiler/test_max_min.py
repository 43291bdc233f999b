"""Maxima and minima in compiled code. Python's own take no branch."""

import builtins
import math
import threading

import numpy as np
import pytest

import autograd as ag
from autograd import Value

X = np.random.default_rng(0).normal(size=(300, 24))
ORIGINALS = max, min


def eager(f, rows, weights):
    for w in weights:
        w.grad = 0.0
    results = [ag.sum([f(row), Value(0.0)]) for row in rows]
    ag.mean(results).backward()
    return [x.data for x in results], [w.grad for w in weights]


def assert_as_eager(f, rows, weights):
    results, slopes = eager(f, rows, weights)
    for w in weights:
        w.grad = 0.0
    compiled = ag.compile(f)
    np.testing.assert_allclose(compiled.map(rows), results, 1e-12)
    compiled.backward(rows)
    np.testing.assert_allclose([w.grad for w in weights], slopes, 1e-10)


@pytest.mark.parametrize("rows", [X, X.round(), X.tolist()], ids=["array", "ties", "lists"])
def test_a_max_pool_takes_one_path(rows):
    w = [Value(1.0), Value(1.0), Value(-1.0)]

    def f(x):
        pooled = [max(w[j] * x[i + j] for j in range(3)) for i in range(0, 24, 3)]
        pooled = list(p for p in pooled if p is not None)  # noqa: C400
        return sum(max(0, p) + min(p, 6.0, w[0]) * min(x[i : i + 2]) for i, p in enumerate(pooled))

    assert_as_eager(f, rows, w)
    assert (builtins.max, builtins.min) == ORIGINALS


def test_nans_and_signed_zeros_are_ordered_as_python_orders_them():
    rows = [[math.nan, 1.0, 2.0], [1.0, math.nan, 2.0], [2.0, 1.0, math.nan], [0.0, -0.0, 0.0], [-0.0, 0.0, 0.0]]
    found = ag.compile(lambda x: [max(x), min(*x)]).map(rows)
    assert repr(found.tolist()) == repr([[max(x), min(x)] for x in rows])


def test_a_whole_number_stays_one():
    def f(n, m):
        return (
            [10, 20, 30, 40][min(max(n, 0), 3)] + isinstance(max(0, m), int) + len(max("ab", "c")) + max([], default=2)
        )

    rows = [-2, 1, 7, 2], [-1.5, 2.5, 1.0, -1.0]
    assert ag.compile(f).map(*rows).tolist() == list(map(f, *rows))


@pytest.mark.parametrize(
    "use",
    [
        lambda xs: xs.index(max(xs)) * xs[0],
        lambda xs: sum(x for x in xs if x != max(xs)),
        lambda xs: sum(x for x in xs if x is not min(xs)),
        lambda xs: {x: x * i for i, x in enumerate(xs)}[max(max(xs[:2]), xs[2])],
        lambda xs: ag.grad(xs[0] * xs[1] * xs[2], max(xs)),
        lambda xs: max(xs).inputs[0] * 2,
        lambda xs: max(xs, key=abs),
    ],
)
def test_code_that_needs_the_very_value_gets_it(use):
    w = [Value(0.5), Value(-1.0), Value(2.0)]
    assert_as_eager(lambda x: use([a * b for a, b in zip(w, x, strict=True)]), X[:, :3], w)


def guarded(x):
    try:
        return 1 / max(x, 0)
    except ZeroDivisionError:
        return -1.0


def matched(x):
    match max(W * x, 0):
        case int():
            return -1.0
    return x


W = Value(1.0)


@pytest.mark.parametrize(
    "f",
    [
        guarded,
        matched,
        lambda x: guarded(W * x),
        lambda x: h.sigmoid() if isinstance(h := max(W * x, 0.0), Value) else -1.0,
        lambda x: (max(x, 0.0) < 1) + (max(x - 1, 0.0) < 1),
        lambda x: [5, 6, 7][min(math.inf, abs(int(x)))],
        lambda x: max(W * x > 0, W * x < -1) | (W * x > 5),
    ],
)
def test_the_winner_keeps_its_type_wherever_that_shows(f):
    rows = np.array([2.0, -2.0, 0.5, -0.5])
    assert ag.compile(f).map(rows).tolist() == [ag.sum([f(x), Value(0)]).data for x in rows]


def test_another_thread_meanwhile_gets_the_very_value():
    a, b, found = Value(1.0), Value(2.0), []
    began, ended = threading.Lock(), threading.Lock()
    began.acquire(), ended.acquire()

    def meanwhile():
        with began:
            found.append(max(a, b) is b)
        ended.release()

    def waiting(x):
        if not found and builtins.max is not ORIGINALS[0]:  # in the trace, not the plain run
            began.release()
            ended.acquire()
        return x

    (thread := threading.Thread(target=meanwhile)).start()
    wait = ag.define_op("wait", waiting, lambda x, out: 1.0)
    assert ag.compile(lambda x: max(wait(x), 0.0))(3.0) == 3.0
    thread.join()
    assert found == [True]


def test_the_originals_return_after_an_error():
    with pytest.raises(ValueError, match="empty"):
        ag.compile(lambda x: max(x[:0]))([1.0])
    assert (builtins.max, builtins.min) == ORIGINALS


def viterbi(p):
    a, b = 0.0, 0.1
    for _ in range(20):
        a, b = ag.max([a + p[0], b + p[1]]), ag.min([a + 0.3 * p[1], b + 0.2 * p[0], 1.5])
    return a + b


def peak(p):
    top = 0.0
    for _ in range(20):
        top = ag.max([top, p[0], p[1]])
    return top


@pytest.mark.parametrize("f", [viterbi, peak])
def test_the_max_of_a_list_in_a_long_loop_shares_its_gradient_once(f):
    w = [Value(1.0), Value(0.05)]
    assert_as_eager(lambda x: f(w) * x, [1.0, 1.0], w)
    slopes = [x.grad for x in w]
    assert ag.compile(f).grad([1.0, 0.05]) == pytest.approx(slopes)
    assert ag.compile(lambda p: [f(p)] * 3).jacobian([1.0, 0.05])[2] == pytest.approx(slopes)
