import math
import random
import traceback
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import autograd as ag
import nn
from autograd import Value
from autograd.compiler.trace import tracer as trace


def test_the_four_calls():
    w = Value(3)
    f = ag.compile(lambda xs, y: w * xs[0] * xs[1] + y)
    assert f([1, 2], 4) == 10 and type(f([1, 2], 4)) is float
    value, (by_xs, by_y) = f.value_and_grad([1, 2], 4)
    assert (value, by_xs.tolist(), by_y, w.grad) == (10, [6, 3], 1, 0)
    X, y = [[1, 2], [3, 4]], [0, 1]
    assert f.map(X, y).tolist() == [6, 37]
    assert [f.backward(X, y), f.backward(X, y), w.grad] == [21.5, 21.5, 14]
    assert "mul(" in str(f.tape) and "return" in str(f.tape)


def test_shapes():
    f = ag.compile(lambda x: [ag.sum(x), x[0], 7])
    assert [f(x).tolist() for x in ([1], [1, 2], [5], [5, 5])] == [[1, 1, 7], [3, 1, 7], [5, 5, 7], [10, 5, 7]]
    assert f.map(np.ones((0, 2))).shape == (0, 3)
    assert ag.compile(lambda m: np.sum(m @ m)).value_and_grad(np.eye(2))[1][0].tolist() == [[2, 2], [2, 2]]


def test_bad_calls():
    f = ag.compile(lambda x, y: [x, y])
    for call, message in [
        (lambda: f.map([1, 2], [1]), "equally many"),
        (lambda: f.backward([1], [1]), "one output"),
        (lambda: f.backward([], []), "at least one row"),
        (lambda: f.map(np.ma.masked_equal([1, 2], 2), [1, 2]), "masked"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(TypeError, match="str"):
        f("1", 2)
    with pytest.raises(ValueError, match=r"row 2: .* index 5"):
        ag.compile(lambda i: ag.take([i, 2], i)).map([0, 1, 5])


def test_a_fault_in_the_function_is_reported_without_the_tracers_own():
    with pytest.raises(IndexError) as caught:
        ag.compile(lambda x: x[5])([1.0, 2.0])
    assert "tracing met" not in "".join(traceback.format_exception(caught.value))


def test_trivial_functions():
    w, same = Value(5), Value(1)
    assert ag.compile(lambda x: x).value_and_grad(3) == (3, (1,))
    assert ag.compile(lambda x: 2.5).value_and_grad(3) == (2.5, (0,))
    assert ag.compile(lambda: w * w)() == 25
    assert (ag.compile(lambda x: w).backward([1, 2]), w.grad) == (5, 1)
    difference = ag.compile(lambda x, y: x - y)
    assert (difference(same, same), difference(5, 2)) == (0, 3)


def test_special_constants_stay_apart():
    f = ag.compile(lambda x: [x / 0.0, x / -0.0, x / math.inf, x * math.nan])
    np.testing.assert_equal(f(1), [math.inf, -math.inf, 0, math.nan])


def test_a_value_made_inside_may_be_looked_at():
    assert ag.compile(lambda x: x * (Value(2) + 1).data if Value(1) > 0 else x)(2) == 6


def test_called_on_values_it_keeps_their_graph():
    x, pair = Value(3), ag.compile(lambda x: [x, x * x])
    (pair(x) + pair(x))[1].backward()
    assert x.grad == 12
    assert ag.compile(lambda x: (pair(x) + pair(x))[1]).value_and_grad(3) == (18, (12,))


def test_a_weight_replaced_by_its_own_number():
    old = Value(2)
    weights = [old, Value(1)]
    f = ag.compile(lambda x: x * weights[0])
    assert f(1) == 2
    weights[0] = 2.0
    assert (f.backward([1]), old.grad) == (2, 0)
    old.data = 7
    assert f(1) == 2


def test_a_closed_over_computed_value_acts_as_it_does_eagerly():
    w = Value(3)
    h = w * w
    f = ag.compile(lambda x: x * h + w)
    w.data = 10
    assert (f.backward([2]), w.grad) == (28, 13)


def test_grad_and_compiled_functions_inside():
    scale = 1.0
    cube = ag.compile(lambda x: scale * x**3)
    slope = ag.compile(lambda x: ag.grad(cube(x), x) + cube(2))
    assert slope.value_and_grad(2) == (20, (12,))
    scale = 2.0
    assert slope(2) == 40


def test_uniform_draws_what_eager_code_would():
    def noisy(generator):
        return lambda x: x * ag.uniform(generator) + ag.uniform(generator)

    f, reference = ag.compile(noisy(np.random.default_rng(0))), noisy(np.random.default_rng(0))
    assert [*f.map([1, 2]), f(3)] == [reference(x) for x in (1, 2, 3)]


@pytest.mark.parametrize("rows", [1, 5, 32, 100, 300])
@pytest.mark.parametrize(("n_out", "n_in"), [(1, 9), (3, 2), (8, 17), (13, 70), (180, 170)])
def test_matrix_products_of_every_shape(rows, n_out, n_in):
    generator = np.random.default_rng(0)
    W, X = generator.normal(size=(n_out, n_in)), generator.normal(size=(rows, n_in))
    weights, gain = [[Value(w) for w in row] for row in W], Value(0.1)

    def fn(x):
        scaled = [gain * number for number in x]
        return ag.sum(ag.dot(row, scaled) ** 2 for row in weights)

    f = ag.compile(fn)
    out = 0.1 * X @ W.T
    assert f.backward(X) == pytest.approx((out**2).sum() / rows)
    assert gain.grad == pytest.approx(20 * (out**2).sum() / rows)
    np.testing.assert_allclose([[w.grad for w in row] for row in weights], 0.2 * out.T @ X / rows, atol=1e-12)
    assert f"{n_out}×{n_in} @" in str(f.tape)


def test_constants_among_a_neurons_inputs():
    w = [Value(2), Value(3), Value(4)]
    f = ag.compile(lambda x: ag.dot(w, [1.0, x, 5.0]))
    assert (f.backward([7]), [weight.grad for weight in w]) == (43, [1, 7, 5])


def test_a_layer_written_with_loops_becomes_a_product():
    weights = [[Value(i + j) for j in range(4)] for i in range(5)]
    f = ag.compile(lambda x: [sum((w * v for w, v in zip(row, x, strict=False)), row[3]).relu() for row in weights])
    assert f([1, 1, 1]).tolist() == [6, 10, 14, 18, 22]
    assert "5×3 @" in str(f.tape)


def test_a_product_does_not_leak_the_nan_of_an_unchosen_branch():
    weights = [[Value(1), Value(2)] for _ in range(4)]

    def fn(x):
        logs = [number.log() for number in x]
        return ag.where(x[0] > 0, ag.sum(ag.dot(row, logs).sin() for row in weights), 0)

    assert ag.compile(fn).backward([[-1, 1], [math.e, 1]]) == pytest.approx(2 * math.sin(1))
    assert [w.grad for w in weights[0]] == pytest.approx([math.cos(1) / 2, 0])


def test_a_long_simulation():
    def swing(stiffness):
        angle, speed = 1.0, 0.0
        for _ in range(500):
            speed -= 0.01 * stiffness * ag.sin(angle)
            angle += 0.01 * speed
        return angle

    k, f = Value(9.8), ag.compile(swing)
    value, (slope,) = f.value_and_grad(9.8)
    assert (value, slope) == (swing(k).data, pytest.approx(ag.grad(swing(k), k).data))
    assert f.map([9.8, 9.8]).tolist() == [value, value]


def test_threads_share_a_function_while_others_run_eagerly():
    w = Value(2)
    f = ag.compile(lambda x: ag.sum(w * number for number in x))

    def job(n):
        assert (w * random.random()).data < 2
        return f.map(np.full((3000, 1 + n % 3), n)).tolist() == [2 * n * (1 + n % 3)] * 3000

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(job, range(40)))


def test_a_million_rows_in_bounded_memory():
    f, X = (
        ag.compile(lambda x: sum((x[0] * i).sin() for i in range(10)) * 0 + x[1]),
        np.ones((1_000_000, 2), np.float32),
    )
    f.map(X[:2])
    tracemalloc.start()
    out = f.map(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (out == 1).all() and peak < out.nbytes + 20e6


def test_too_long_a_trace_is_given_up(monkeypatch):
    monkeypatch.setattr(trace, "MAX_NODES", 1000)
    with pytest.warns(ag.EagerWarning, match="limit of 1,000 nodes"):
        assert ag.compile(lambda x: sum(x for _ in range(2000)))(1) == 2000


def test_a_call_like_the_last_still_sees_every_change():
    settings, w, dropout = {"power": 2}, Value(1.0), nn.Dropout(0.5, seed=0).eval()

    def f(x, shift=0.0):
        return w * dropout(x[0] ** settings["power"] if x[0] > 0 else -x[0]) + shift

    compiled = ag.compile(f)

    def check(x, value, slope, **options):
        for _ in range(3):
            assert compiled(x, **options) == value and compiled.grad(x, **options).tolist() == [slope]

    check(np.array([3.0]), 9, 6)
    check(np.array([-3.0]), 3, -1)
    check([3.0], 10, 6, shift=1.0)
    w.data = 2.0
    check([3.0], 20, 12, shift=2.0)
    settings["power"] = 3
    check([3.0], 56, 54, shift=2.0)
    assert isinstance(compiled([Value(3.0)]), Value)
    dropout.train()
    assert {compiled([1.0]) for _ in range(40)} == {0, 4}
