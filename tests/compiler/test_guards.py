"""What a function depends on besides its arguments: guarded exactly, or else not compiled."""

import itertools
import math
import os
import random
import sys
import time
from argparse import Namespace
from collections import deque
from types import ModuleType, SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.stats

import autograd as ag
import nn
from autograd import Value
from nn.parameters import Walk

K = 1.0
WEIGHT, GENERATOR, TICKS = Value(1), np.random.default_rng(0), itertools.count()
OUTSIDE, DRAW = WEIGHT * 2, random.Random(0).random


@pytest.mark.parametrize(
    "fn",
    [
        lambda x: x * x.data,
        lambda x: x * (WEIGHT * 1).data,
        lambda x: x + WEIGHT.grad,
        lambda x: x + math.log(x),
        lambda x: np.array([x], dtype=float)[0],
        lambda x: x * (random.random() < 2),
        lambda x: x * (GENERATOR.random() < 2),
        lambda x: x * (np.random.rand() < 2),
        lambda x: x * (np.random.default_rng().random() < 2),
        lambda x: x * (random.Random().random() < 2),
        lambda x: x * (DRAW() < 2),
        lambda x: x * (scipy.stats.uniform.rvs() < 2),
        lambda x: x * (time.time() > 0),
        lambda x: x * float(f"{x:.1f}"),
        lambda x: x * (next(TICKS) >= 0),
        lambda x: setattr(WEIGHT, "data", 1) or x,
        lambda x: ag.grad(OUTSIDE * x, WEIGHT) / 2,
        lambda x: x + 0 * nn.Neuron(1)([x]),
        lambda x: x * ag.compile(abs).map([1])[0],
    ],
)
def test_runs_in_python_with_one_warning_that_names_the_line(fn):
    f = ag.compile(fn)
    with pytest.warns(
        ag.EagerWarning, match=rf'test_guards.py", line {fn.__code__.co_firstlineno}: lambda x'
    ) as caught:
        assert [f(1.0), f(1.0), *f.map([1.0])] == [1, 1, 1]
    assert [warning.filename for warning in caught] == [__file__]


def test_a_derivative_that_would_be_lost_is_an_error():
    with pytest.raises(ag.TraceError, match=r"math.exp\(x\)"):
        ag.compile(lambda x: x * math.exp(x)).grad(1.0)
    with pytest.warns(ag.EagerWarning):
        assert ag.compile(lambda x, n: x * x * math.sqrt(n)).grad(1.0, 4) == 4


def test_a_refusal_cannot_be_swallowed():
    def swallowing(x):
        try:
            return math.sqrt(x)
        except BaseException:
            return 0.0

    with pytest.warns(ag.EagerWarning, match="sqrt"):
        assert ag.compile(swallowing).map([4, 9]).tolist() == [2, 3]


def test_what_is_never_run_does_no_harm():
    def fn(x, noisy=False):
        if noisy:
            x += random.random()
        return x

    assert ag.compile(fn)(1.0) == 1


def delay():
    line = deque([0.0] * 3)

    def fn(x):
        line.append(x)
        return x - line.popleft()

    return fn


class WarmUp:
    calls = 0

    def __call__(self, x):
        self.calls += 1
        return x * min(1, self.calls // 4)


def total(container):
    def fn(x):
        container[0] = container[0] + x
        return container[0]

    return fn


def drawing(generator):
    return lambda x: x * generator.random()


@pytest.mark.parametrize(
    "make",
    [
        delay,
        WarmUp,
        lambda: total([0.0]),
        lambda: total(np.zeros(1)),
        lambda: total({0: Value(0)}),
        lambda: drawing(random.Random(0)),
        lambda: drawing(np.random.default_rng(0)),
    ],
)
def test_state_that_a_later_call_reads(make):
    plain = make()
    expected = [getattr(y, "data", y) if isinstance(y := plain(x), Value) else y for x in range(1, 7)]
    with pytest.warns(ag.EagerWarning):
        assert ag.compile(make()).map(range(1, 7)).tolist() == expected


class Slotted:
    __slots__ = ("k",)
    shared = 1.0


class Derived(Slotted):
    @property
    def twice(self):
        return self.k


class Scaled(np.ndarray):
    k = 1.0


def changes(monkeypatch):
    number, items, table, array, weights = 1.0, [1.0] * 9, {"a": 2.0}, np.ones(1), [Value(1)] * 9
    config, slotted, derived = Namespace(inner=SimpleNamespace(k=1.0)), Slotted(), Derived()
    slotted.k = derived.k = 1.0
    frame, series, poly = pd.DataFrame({"a": [1.0], "b": [2.0]}), pd.Series([1.0, 2.0], ["a", "b"]), np.poly1d([1.0])
    masked, special, get = np.ma.array([1.0, 1.0], mask=[0, 1]), np.ones(1).view(Scaled), {"k": 1.0}.get
    module, installed, name = ModuleType("some_settings"), {"k": 1.0}, "k"
    module.k = 1.0
    monkeypatch.setitem(sys.modules, "some_settings", module)
    exec(compile("def f(x): return x * k", scipy.__file__, "exec"), installed)

    def rebind():
        nonlocal number
        number = 2.0

    def imports(x):
        from some_settings import k

        return x * k

    def by_default(x, k=1.0):
        return x * k

    return [
        (lambda x: x * K, lambda: monkeypatch.setitem(globals(), "K", 2.0)),
        (lambda x: x * number, rebind),
        (lambda x: x * items[0], lambda: items.__setitem__(0, 2.0)),
        (lambda x: x * table.get("b", 1.0), lambda: table.update(b=table.pop("a"))),
        (lambda x: x * array[0], lambda: array.fill(2)),
        (lambda x: x * array.sum(), lambda: array.fill(2)),
        (lambda x: x * weights[0], lambda: weights.__setitem__(0, Value(2))),
        (lambda x: x * config.inner.k, lambda: setattr(config.inner, "k", 2.0)),
        (lambda x: x * getattr(config, "absent", 1.0), lambda: setattr(config, "absent", 2.0)),
        (lambda x: x * getattr(slotted, name), lambda: setattr(slotted, "k", 2.0)),
        (lambda x: x * derived.twice, lambda: setattr(derived, "k", 2.0)),
        (lambda x: x * derived.shared, lambda: monkeypatch.setattr(Derived, "shared", 2.0)),
        (lambda x: x * get("k"), lambda: get.__self__.update(k=2.0)),
        (lambda x: x * frame["a"][0], lambda: setattr(frame, "columns", ["b", "a"])),
        (lambda x: x * series["a"], lambda: setattr(series, "index", ["b", "a"])),
        (lambda x: x * poly(0.0), lambda: poly.__setitem__(0, 2.0)),
        (lambda x: x * masked.sum(), lambda: setattr(masked, "mask", False)),
        (lambda x: x * special.k, lambda: setattr(special, "k", 2.0)),
        (lambda x: x * float(os.environ.get("GLASSGRAD_K", 1)), lambda: monkeypatch.setenv("GLASSGRAD_K", "2")),
        (lambda x: x * getattr(config.inner, f"k{''}{name[1:]}"), lambda: setattr(config.inner, "k", 2.0)),
        (imports, lambda: setattr(module, "k", 2.0)),
        (installed["f"], lambda: installed.update(k=2.0)),
        (by_default, lambda: setattr(by_default, "__defaults__", (2.0,))),
    ]


@pytest.mark.parametrize("case", range(23))
def test_a_change_after_a_call_is_seen(monkeypatch, case):
    fn, edit = changes(monkeypatch)[case]
    f = ag.compile(fn)
    assert f(1) == f(1) == 1 and f.tape
    edit()
    assert f(1) == 2


def test_a_torch_parameter_is_not_frozen():
    torch = pytest.importorskip("torch", reason="torch comes with the torch group")
    k = torch.nn.Parameter(torch.ones(1))
    f = ag.compile(lambda x: x * k.item())
    with pytest.warns(ag.EagerWarning):
        assert f(1) == 1
    k.data += 1
    assert f(1) == 2


def test_a_generator_made_from_a_fixed_seed_compiles():
    def f(x):
        return x * np.random.default_rng(0).normal()

    assert ag.compile(f).map([1.0, 2.0]).tolist() == [f(1.0), f(2.0)]


def test_draws_come_in_the_order_of_eager_code():
    def noisy(generator):
        return lambda x: x * ag.normal(generator) + (1 if ag.uniform(generator) < 0.3 else ag.tanh(x))

    f, reference = ag.compile(noisy(np.random.default_rng(0))), noisy(np.random.default_rng(0))
    assert [f(3.0), *f.map(np.arange(5000.0))] == pytest.approx([reference(x) for x in (3.0, *np.arange(5000.0))])


def test_a_changed_class_or_label_is_seen():
    class Once:
        def scale(self):
            return 1

    class Twice:
        def scale(self):
            return 2

    thing, ws, X = Once(), [Value(1, "a")], np.ones(100_000)
    f = ag.compile(lambda x: x * thing.scale() * (1 if ws[0].label == "a" else 3))
    assert f.map(X)[0] == 1
    thing.__class__ = Twice
    assert f.map(X)[0] == 2
    ws[0].label = "b"
    assert f.map(X)[0] == 6


@pytest.mark.filterwarnings("ignore::autograd.EagerWarning")
@pytest.mark.parametrize("function", [np.max, np.min, np.argmax, lambda pair: np.sort(pair)[0]])
def test_numpy_keeps_its_rules_for_nan_in_a_list(function):
    a, b = np.ones(20_000), np.full(20_000, 2.0)
    a[-1] = b[-2] = np.nan
    found = ag.compile(lambda a, b: function([a, b])).map(a, b)
    np.testing.assert_array_equal(found[-3:], [function([x, y]) for x, y in zip(a[-3:], b[-3:], strict=True)])


def test_the_quick_check_misses_no_edit_of_a_model():
    model = nn.MLP(6, [6, 1], seed=0)
    f, x, neuron = ag.compile(model), [0.1, 0.5, 0.2, 0.7, 0.3, 0.9], model.layers[1].neurons[0]
    edits = [
        lambda: setattr(neuron, "w", list(neuron.w)),
        lambda: neuron.w.reverse(),
        lambda: neuron.w.__setitem__(0, neuron.w[0].data),
        lambda: vars(neuron).update(b=Value(3.0)),
        lambda: setattr(neuron, "b", 3.0),
        lambda: setattr(neuron, "activation", ag.tanh),
        lambda: model.layers[0].neurons.reverse(),
        lambda: setattr(neuron, "forward", lambda x: x[2] + 1),
    ]
    for edit in edits:
        f(x), model.parameters()
        edit()
        assert f.map([x] * 5000)[0] == pytest.approx(model(x).data)
        assert set(model.parameters()) == set(Walk(model).parameters)
