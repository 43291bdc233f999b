"""Each program has Python's results and Python's effects, through every interface."""

import pickle
import warnings

import numpy as np
import pytest
from compiler.programs import COMPUTING, OTHERS, READING, Program

import autograd as ag
import nn
from autograd import Value

EVERY = READING | COMPUTING | OTHERS


def state(module):
    """What a program may have changed. Values are given by their numbers, and a proxy would show by its type."""
    names = {"X": module.X, "gain": module.gain} | {k: vars(module).get(k) for k in ("n", "seen", "memo")}
    found = (names | vars(module.box)).items()
    return {k: x.data if type(x).__name__ == "Value" else (type(x), repr(x)) for k, x in found if k not in ("m", "act")}


def in_python(module, f):
    return [module.f(x).data for x in module.X]


def backward_in_python(module, f):
    module.gain.grad = 0
    (loss := ag.mean(module.f(x) for x in module.X)).backward()
    return [loss.data, module.gain.grad]


def backward(module, f):
    module.gain.grad = 0
    return [f.backward(module.X), module.gain.grad]


WAYS = [
    (in_python, lambda module, f: f.map(module.X)),
    (in_python, lambda module, f: nn.predict(module.f, module.X)),
    (in_python, lambda module, f: [f(x) for x in module.X]),
    (backward_in_python, backward),
]


def history(program, way):
    module = program.load()
    f, results = ag.compile(module.f), []
    for step in range(5):
        results.append(way(module, f))
        if step == 1:
            module.change()
    return np.array(results), state(module)


def check(program, ways, may_warn):
    for python, ours in ways:
        expected, expected_state = history(program, python)
        with warnings.catch_warnings(action="ignore" if may_warn else "error", category=ag.EagerWarning):
            found, found_state = history(program, ours)
        np.testing.assert_allclose(found, expected, 1e-10, 1e-13)
        assert found_state == expected_state
        assert not program.change or not np.allclose(expected[0], expected[-1])


@pytest.mark.parametrize("name", EVERY)
def test_results_and_effects_are_pythons(name, monkeypatch):
    monkeypatch.setenv("GAIN", "")
    check(EVERY[name], WAYS, may_warn=name in OTHERS)


LARGE = """
big = nn.Sequential(nn.Layer(1, 800, seed=0), nn.Dropout(0.3, seed=0), nn.Neuron(800, None, seed=0))
def through(y): return big([y])
"""
IN_A_LARGE_MODEL = [
    "scaling plain numbers", "stored activation", "detached running mean", "stored row", "changed argument",
    "rotated keys", "method by name", "subclass of Value", "dict with __getattr__", "float32", "is True",
]  # fmt: skip


@pytest.mark.parametrize("name", IN_A_LARGE_MODEL)
def test_the_same_in_a_large_model_with_dropout(name):
    setup, body, change = EVERY[name]
    *first, last = body.split("\n")
    program = Program(setup + LARGE + "X = X[:3]", "\n".join([*first, f"through({last})"]), change)
    check(program, WAYS[:1], may_warn=name in OTHERS)


class Attending(nn.Module):
    def __init__(self):
        self.net, self.calls = nn.MLP(2, [3, 1], seed=0), 0

    def forward(self, x):
        self.calls += 1
        self.last_input = x
        self.attention = [p.data for p in map(Value.detach, ag.softmax(self.net.layers[0](x)))]
        return self.net(x)


@pytest.mark.filterwarnings("ignore::autograd.EagerWarning")
def test_fit_and_predict_run_a_forward_with_effects_once_for_each_row():
    X, model = np.random.default_rng(0).normal(size=(10, 2)), Attending()
    nn.fit(model, X, X[:, 0], epochs=3, batch_size=4, validation=(X[:2], X[:2, 0]))
    assert model.calls == 3 * (10 + 2) and type(model.last_input) is np.ndarray
    assert pickle.loads(pickle.dumps(model)).calls == model.calls
    for row in X:
        nn.predict(model, [row])
        assert model.attention == [p.data for p in ag.softmax(model.net.layers[0](row))]


@pytest.mark.filterwarnings("ignore::autograd.EagerWarning")
def test_a_rare_effect_happens_in_fit_as_in_a_loop():
    def train(by_fit):
        w, X, rare = Value(0.5), np.arange(40.0)[:, None] / 10, []

        def model(x):
            if x[0] == 3.3:
                rare.append(w.data)
            return w * x[0] + len(rare)

        optimizer = nn.SGD([w], 0.01)
        if by_fit:
            nn.fit(model, X, X[:, 0], optimizer=optimizer, epochs=3, batch_size=8, shuffle=False)
        for start in [] if by_fit else [*range(0, 40, 8)] * 3:
            optimizer.zero_grad()
            ag.mean(nn.mse(model(x), x[0]) for x in X[start : start + 8]).backward()
            optimizer.step()
        return [w.data, *rare]

    assert train(by_fit=True) == pytest.approx(train(by_fit=False))


@pytest.mark.filterwarnings("ignore::autograd.EagerWarning")
def test_a_derivative_has_the_effects_once_and_leaves_no_proxy():
    seen = []

    def f(x):
        seen.append(x)
        return x * x * len(seen)

    assert [ag.compile(f).grad(3.0), *map(ag.compile(f).grad, [3.0] * 3)] == [6, 12, 18, 24]
    assert [type(x) for x in seen] == [float] * 4
