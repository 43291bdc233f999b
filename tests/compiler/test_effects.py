"""What a function stores, and what custom ops and other threads do meanwhile, are as in Python."""

import collections
import contextvars
import functools
import random
import threading
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import autograd as ag
import nn
from autograd import Value

X = np.random.default_rng(0).normal(size=(150, 2))
Pair = collections.namedtuple("Pair", "a b")


def test_a_stored_intermediate_keeps_its_gradient():
    log, w = [], Value(2.0)

    def f(x):
        log.append(y := (x**2).sum())
        log.append(h := x[0].tanh() * w)
        return y + h

    f = ag.compile(f)
    assert f.grad(np.array([0.0, 1.0])).tolist() == [2, 2]
    with pytest.warns(ag.EagerWarning):
        f.backward(X)
    assert w.grad == pytest.approx(np.tanh(X[:, 0]).mean())


def test_no_proxy_is_left_in_any_holder():
    seen, table, pairs = set(), {}, []
    module, variable = types.ModuleType("settings"), contextvars.ContextVar("last")

    def f(x):
        seen.add(x[0])
        table[tuple(x)] = 1
        pairs.append(Pair(*x))
        module.last = x[0]
        variable.set(x[1])
        return x[0] * x[1]

    assert ag.compile(f).grad(np.array([2.0, 3.0])).tolist() == [3, 2]
    stored = [*seen, *next(iter(table)), pairs[0].a, pairs[0].b, module.last, variable.get()]
    assert stored == [2, 2, 3, 2, 3, 2, 3] and {type(x) for x in stored} == {np.float64}


def test_a_custom_op_sees_the_weights_of_each_step():
    w = Value(2.0)
    op = ag.define_op("scaled", lambda v: v * w.data, lambda v, out: 1.0)
    for _ in range(5):
        w.grad = 0
        ag.mean((op(w * x[0]) - x[0]) ** 2 for x in X).backward()
        w.data -= 0.1 * w.grad
    expected, w.data = w.data, 2.0
    with pytest.warns(ag.EagerWarning, match="as an input"):
        nn.fit(lambda x: op(w * x[0]), X, X[:, 0], optimizer=nn.SGD([w], lr=0.1), epochs=5, batch_size=None)
    assert w.data == pytest.approx(expected)


def test_a_partial_that_reads_data_is_not_frozen():
    k = Value(2.0)
    reverse = ag.define_op("reverse", lambda v: v, lambda v, out: -k.data)
    f = ag.compile(lambda x: reverse(x))
    with pytest.warns(ag.EagerWarning, match="-k.data"):
        assert f.grad(1.0) == -2
    k.data = 3.0
    assert f.grad(1.0) == -3


@pytest.mark.parametrize("seed", range(4))
def test_a_custom_op_that_draws(seed):
    generator = random.Random(seed)
    drop = ag.define_op("drop", lambda v: v * (generator.random() > 0.5), lambda v, out: 1.0)
    with pytest.warns(ag.EagerWarning, match="the op 'drop' calls random"):
        found = ag.compile(lambda x: drop(x[0]) - drop(x[0])).map(X)
    generator.seed(seed)
    assert found.tolist() == [drop(x[0]) - drop(x[0]) for x in X]


def test_a_custom_op_that_counts():
    calls = []
    counted = ag.define_op("counted", lambda v: calls.append(v) or v, lambda v, out: 1.0)
    with pytest.warns(ag.EagerWarning, match="`calls`"):
        ag.compile(lambda x: counted(x[0])).map(X)
    assert calls == X[:, 0].tolist()


def test_each_thread_has_its_own_thread_local_number():
    local, rows = threading.local(), np.ones((2000, 1))
    f = ag.compile(lambda x: x[0] * local.t)

    def work(t):
        local.t = t
        return {f.map(rows)[-1] for _ in range(100)}

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(work, [2.0, 3.0])) == [{2}, {3}]


def test_a_patched_layer_is_seen(monkeypatch):
    net = nn.MLP(2, [3, 1], seed=0)
    before, forward = nn.predict(net, X), nn.Layer.forward
    monkeypatch.setattr(nn.Layer, "forward", lambda self, x: [2 * h for h in forward(self, x)])
    assert nn.predict(net, X) == pytest.approx([net(x).data for x in X]) != before


def test_a_cached_function_of_a_constant_compiles():
    encoding = functools.cache(lambda size: np.arange(size) + 1.0)
    assert ag.compile(lambda x: x @ encoding(len(x))).map(X) == pytest.approx(X @ [1, 2])


def test_a_cache_that_is_refilled_between_calls_compiles():
    class Model:
        @functools.cached_property
        def scale(self):
            return 2.0

    model = Model()
    f = ag.compile(lambda x: x[0] * model.scale)
    for _ in range(4):
        assert f.map(np.tile(X, (20, 1)))[:150] == pytest.approx(2 * X[:, 0])
        del model.scale
