"""Each warning names the user's line, and what it advises makes the function compile."""

import re

import numpy as np
import pytest
from compiler.programs import Program

import autograd as ag
import nn
from autograd import Value
from autograd.compiler import slowness
from autograd.compiler.backends.llvm import jit
from autograd.compiler.specialization import Specialization

WIDE = "X = np.random.default_rng(0).normal(size=(300, 12))"
KEYS = "X = np.arange(200)[:, None]\nv = [Value(i) for i in range(200)]"

# The set-up, a body, some words of the advice, and the body after taking it.
CASES = [
    ("", "math.exp(x[0])", "autograd.exp in place of math.exp", "autograd.exp(x[0])"),
    ("", "0 if math.isnan(x[0]) else x[0]", "np.isnan in place", "0 if np.isnan(x[0]) else x[0]"),
    ("", "float(x[0])", "Leave out float()", "x[0]"),
    ("", "np.asarray(x, float)[0]", "Leave out the dtype", "np.asarray(x)[0]"),
    (
        "z = None",
        "z = np.zeros(2); z[0] = x[0]\nz[0]",
        "dtype=object",
        "z = np.zeros(2, dtype=object); z[0] = x[0]\nz[0]",
    ),
    ("", "x.astype(np.float32)[0]", "Leave out astype", "x[0]"),
    ("", "x[0] * (x.dtype.kind == 'f')", "before the call", "x[0]"),
    ("", "(gain * x[0]).data", "x.detach()", "(gain * x[0]).detach()"),
    ("", "(gain * x[0]).backward() or gain.grad", "autograd.grad", "autograd.grad(gain * x[0], gain)"),
    ("", "x[0] * len(f'{x[0]:+.1e}')", "text outside", "x[0] * 8"),
    ("", "print(end='') or x[0]", "outside the function", "x[0]"),
    ("g = np.random.default_rng(0)", "x[0] + g.normal()", "autograd.normal(generator)", "x[0] + autograd.normal(g)"),
    (
        "g = np.random.default_rng(0)",
        "autograd.normal(np.random.default_rng(0))",
        "once, outside",
        "autograd.normal(g)",
    ),
    ("", "box.h = h = gain * x[0]\nh", "Return what you want to keep", "h = gain * x[0]\nh"),
    ("", "x -= 1\nx[0]", "`x = x - 1`", "x = x - 1\nx[0]"),
    ("ones, v = itertools.repeat(1), [1]", "x[0] * next(ones)", "into a list", "x[0] * v[0]"),
    ("g = functools.cache(abs)", "g(x[0])", "Take the cache off", "abs(x[0])"),
    ("", "0 if pd.isna(x[0]) else x[0]", "np.isnan in place of pd.isna", "0 if np.isnan(x[0]) else x[0]"),
    ("X = X.tolist()", "1 if (x[0] > 0) is True else 2", "`if flag`", "1 if x[0] > 0 else 2"),
    ("", "x[0] if isinstance(x[0], Value) else x[0] / 255", "same for a Value", "x[0] / 255"),
    (WIDE, "sum(v if v > 0 else 0 for v in x)", "autograd.where", "sum(autograd.where(v > 0, v, 0) for v in x)"),
    (KEYS, "v[x[0]]", "autograd.take", "autograd.take(v, x[0])"),
    (
        "v = np.arange(2.0)",
        "v[(x[0] > 0) * 1 + np.zeros(1, int)][0]",
        "autograd.array in place",
        "autograd.array(v)[(x[0] > 0) * 1 + np.zeros(1, int)][0]",
    ),
    ("", "nn.Neuron(3)(x) * 0", "once, in __init__", "x[0]"),
    (
        "from scipy.stats import norm\npdf = autograd.define_op('pdf', norm.pdf, lambda v, out: -v * out)",
        "norm.pdf(x[0])",
        "autograd.define_op",
        "pdf(x[0])",
    ),
]


@pytest.mark.parametrize(("setup", "body", "advice", "better"), CASES, ids=[case[1] for case in CASES])
def test_the_advice_works(setup, body, advice, better):
    module = Program(setup, body).load()
    with pytest.warns(ag.EagerWarning) as caught:
        ag.compile(module.f).map(module.X)
    (message,) = [str(warning.message) for warning in caught]
    assert advice in message and re.search(rf'File "<program.*line \d+: .*{re.escape(body.splitlines()[0])}', message)
    module = Program(setup, better).load()
    (f := ag.compile(module.f)).map(module.X)
    assert "return" in str(f.tape)


def test_a_function_that_runs_in_python_is_not_examined_on_every_call(monkeypatch):
    module = Program("from scipy.stats import norm", "norm.pdf(x[0])").load()
    with pytest.warns(ag.EagerWarning):
        expected = nn.predict(module.f, module.X)
    monkeypatch.delattr(Specialization, "learn")
    assert nn.predict(module.f, module.X[:3]).tolist() == expected[:3].tolist()


def test_it_compiles_once_the_cause_has_gone():
    module = Program("LOUD = True", "if LOUD: print(end='')\nx[0]").load()
    f = ag.compile(module.f)
    with pytest.warns(ag.EagerWarning):
        f.map(module.X)
    module.LOUD = False
    for _ in range(2):
        f.map(np.ones((2000, 3)))
    assert f.tape


def test_too_many_keys_are_foreseen_after_two_paths(monkeypatch):
    table, runs = [Value(i) for i in range(27)], []
    trace = Specialization._trace
    monkeypatch.setattr(Specialization, "_trace", lambda *args: runs.append(1) or trace(*args))

    def model(tokens):
        return sum(table[token] for token in tokens)

    X = np.random.default_rng(0).integers(0, 27, (500, 8))
    with pytest.raises(ag.EagerWarning, match=r"(?s)table\[token\].*autograd.take"):
        nn.fit(model, X, X[:, 0], optimizer=nn.SGD(table))
    assert len(runs) == 2


class Annealed(nn.Module):
    def __init__(self, branches):
        self.net, self.temperature, self.branches = nn.MLP(2, [6, 3], seed=0), 1.0, branches

    def forward(self, x):
        logits = [z / self.temperature for z in self.net(x)]
        return logits[::-1] if self.branches and x[0] > 0 else logits


def anneal(model, optimizer):
    X, y = np.random.default_rng(0).normal(size=(400, 2)), np.arange(400) % 3

    def on_epoch(history):
        model.temperature *= 0.9

    return nn.fit(model, X, y, loss=nn.cross_entropy, optimizer=optimizer, epochs=8, seed=0, on_epoch=on_epoch).loss


@pytest.fixture
def compilations(monkeypatch):
    texts, compile_text = [], jit.machine_code
    monkeypatch.setattr(jit, "machine_code", lambda text, target: texts.append(text) or compile_text(text, target))
    return texts


@pytest.mark.parametrize("branches", [False, True])
def test_an_annealed_number_costs_no_compilation(branches, compilations, monkeypatch):
    model, twin = Annealed(branches), Annealed(branches)
    model.optimizer = nn.SGD(model.parameters(), 0.1)  # a model may hold its optimizer
    losses = anneal(model, model.optimizer)
    assert len(compilations) == 1
    monkeypatch.setattr(jit, "is_available", lambda: False)
    with pytest.warns(ag.EagerWarning):
        assert losses == pytest.approx(anneal(twin, nn.SGD(twin.parameters(), 0.1)), rel=1e-10)


def test_a_number_worked_out_from_a_changing_one_costs_one_compilation_in_all(compilations):
    step, X = 1, np.ones(20_000)
    f = ag.compile(lambda x: x * (1 / step) + 1)
    for step in range(1, 9):
        assert f.map(X)[0] == 1 / step + 1
    assert len(compilations) == 2


@pytest.mark.parametrize(
    ("setup", "body", "change", "named"),
    [
        ("v = [0.0]", "x[0] + sum(v)", "v.append(x[0])", "`v` keeps changing"),
        (
            "W = [Value(0.1) for _ in range(12)]",
            "np.maximum(np.array(W), 0).sum()",
            "W[x[1] % 12].data *= -1",
            "np.maximum",
        ),
        ("box.big = np.ones(10**7)", "x[0] * box.big[0]", "", "`big` of a Box, which is large"),
    ],
)
def test_slowness_is_reported_once(setup, body, change, named, monkeypatch):
    monkeypatch.setattr(slowness, "PATIENCE", 0)
    module = Program(setup, body, change).load()
    f = ag.compile(module.f)
    with pytest.warns(ag.EagerWarning, match=f"(?s)most of the time.*{named}") as caught:
        for step in range(30):
            module.x = [1.0, step]
            f(module.x)
            module.change()
    assert len(caught) == 1


def test_a_changed_global_or_closure_costs_no_compilation(compilations):
    module, shift = Program("T = 2.5", "x[0] / T").load(), 0.25
    f, X = ag.compile(lambda x: module.f(x) + shift), np.ones((5000, 1))
    for module.T, shift in (2.5, 0.25), (1.5, 0.75), (0.5, 1.25):
        assert f.map(X) == pytest.approx(1.3 / module.T + shift)
    assert len(compilations) == 1
