"""Mistakes that would leave a model untrained, unsaved or in the wrong mode."""

from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import autograd as ag
import nn
from autograd import Value

X = np.random.default_rng(0).normal(size=(20, 2))
Y = X[:, 0] - X[:, 1]


def with_dropout():
    return nn.Sequential(nn.Layer(2, 8, seed=0), nn.Dropout(0.5), nn.Layer(8, 2, None, seed=1))


def test_the_mode_and_the_seed_reach_a_module_inside_a_function():
    def run():
        net = with_dropout()

        def model(x):
            return ag.softmax(net(x))[0]

        history = nn.fit(model, X, Y, optimizer=nn.Adam(net.parameters()), epochs=2, seed=0, validation=(X, Y))
        predictions = nn.predict(model, X)
        assert net.training and history.val_loss[-1] == pytest.approx(((predictions - Y) ** 2).mean())
        net.eval()
        assert predictions == pytest.approx([model(x).data for x in X])
        return history.loss

    assert run() == run()


def test_a_module_that_overrides_train():
    class Tempered(nn.Module):
        def __init__(self):
            self.net, self.scale = with_dropout(), 1.0

        def train(self, mode=True):
            self.scale = 1.0 if mode else 3.0
            return super().train(mode)

        def forward(self, x):
            return self.net(x)[0] * self.scale

    model = nn.Sequential(Tempered())
    predictions = nn.predict(model, X)
    assert (model[0].scale, model[0].net[1].training) == (1, True)
    assert predictions == pytest.approx([model.eval()(x).data for x in X]) and model[0].scale == 3


@pytest.mark.filterwarnings("ignore::autograd.EagerWarning")
def test_threads_predict_on_a_model_that_runs_in_python():
    model = nn.Sequential(with_dropout(), lambda out: out[0].data)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: nn.predict(model, X).tolist(), range(16)))
    assert model[0][1].training and results == [[model.eval()(x) for x in X]] * 16


@pytest.mark.parametrize(
    ("make", "name"),
    [(lambda raw: [Value(v) * 0.01 for v in (1, 2)], r"w\.0"), (lambda raw: [raw.exp(), raw], r"w\.0")],
)
def test_a_weight_that_was_computed(make, name):
    class Model(nn.Module):
        def __init__(self):
            self.raw = Value(0)
            self.w = make(self.raw)

        def forward(self, x):
            return ag.dot(self.w, x)

    with pytest.raises(
        ValueError, match=rf"(?s){name} would never be trained.*line \d+: (Value\(v\) \* 0.01|raw.exp\(\)).*leaf"
    ):
        nn.fit(Model(), X, Y)


def test_parameters_in_a_dataclass_a_deque_and_a_class():
    @dataclass
    class Gains:
        a: Value

    class Model(nn.Module):
        shared = Value(3)

        def __init__(self):
            self.gains, self.taps = Gains(Value(1)), deque([Value(2)])

    assert {name: array.tolist() for name, array in Model().state_dict().items()} == {
        "gains.a": 1,
        "taps": [2],
        "shared": 3,
    }
    assert [p.data for p in Model().parameters()] == [1, 2, 3]


def test_parameters_follow_changes():
    model = nn.MLP(1, [1])
    model.parameters().clear()
    model.layers[0].neurons[0].w[0] = new = Value(5)
    model.extra = [extra := Value(6)]
    assert model.parameters() == [new, model.layers[0].neurons[0].b, extra]


def test_a_module_that_only_a_closure_holds(tmp_path):
    hidden = nn.Layer(2, 2)
    model = nn.Sequential(lambda x: hidden(x), nn.Layer(2, 1))
    for attempt in lambda: nn.fit(model, X, Y), lambda: nn.save(model, tmp_path / "m"):
        with pytest.raises(ValueError, match="the function at 0 holds a Layer"):
            attempt()


def test_columns_are_matched_by_name():
    frame, model = pd.DataFrame(X, columns=["a", "b"]), nn.Neuron(2, None, seed=0)
    history = nn.fit(model, frame, Y, epochs=1, validation=(frame[["b", "a"]], Y))
    assert nn.predict(model, frame[["b", "a"]]).tolist() == nn.predict(model, X).tolist()
    assert history.val_loss == pytest.approx([((nn.predict(model, X) - Y) ** 2).mean()])
    assert model(pd.DataFrame([[5.0, 7.0]])).data == model([5, 7]).data


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda m: nn.fit(m, X, np.sign(Y), loss=lambda p, t: nn.bce_with_logits(p, t)), ValueError, "from 0 to 1"),
        (lambda m: nn.fit(m, X, 1 + (Y > 0), loss=nn.hinge), ValueError, "one is 2"),
        (lambda m: nn.mse(np.ones((2, 3)), np.ones((3, 2))), ValueError, r"\(2, 3\), but the target has \(3, 2\)"),
        (lambda m: nn.fit(m, X, Y > 0, loss=lambda p, t: ((p > 0) - t) ** 2), ValueError, r"line \d+: p > 0"),
        (lambda m: nn.fit(m, X, Y, loss=lambda p, t: (p.detach() - t) ** 2), ValueError, r"line \d+: p.detach\(\)"),
        (lambda m: setattr(nn.Adam(m.parameters()), "learning_rate", 0), AttributeError, "Did you mean lr"),
        (lambda m: setattr(m, "requires_grad", False), AttributeError, "out of the optimizer"),
        (lambda m: nn.Adam(set(m.parameters())), TypeError, "a set has no order"),
        (lambda m: nn.Sequential(m, nn.Dropout), TypeError, r"Dropout\(\)"),
        (lambda m: nn.LayerNorm(1), ValueError, "its own mean"),
        (
            lambda m: nn.fit(m, X, Y, loss=lambda p, t: (p - 9).log()),
            nn.DivergenceError,
            r"(?s)\(p - 9\).log\(\).*domain",
        ),
        (lambda m: nn.fit(m, X, Y, keep_best=True), ValueError, "needs validation"),
        (lambda m: nn.fit(m, X, Y, sample_weight=-Y), ValueError, "none negative"),
    ],
)
def test_mistakes(attempt, error, message):
    model = nn.Neuron(2, None, seed=0)
    with pytest.raises(error, match=message):
        attempt(model)
    assert model([1, 2]).data == nn.Neuron(2, None, seed=0)([1, 2]).data


class Stepping(nn.SGD):
    def step(self):
        super().step()


@pytest.mark.parametrize("kind", [nn.SGD, Stepping])
def test_on_epoch_may_edit_the_data(kind):
    w, inputs = Value(1), np.ones(1)
    history = nn.fit(
        lambda x: w * x[0], inputs, [0], optimizer=kind([w], lr=0), epochs=2, on_epoch=lambda _: inputs.fill(3)
    )
    assert history.loss == [1, 9]


def by_hand(w, optimizer, loss, steps=12):
    for _ in range(steps):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
    return w.data


@pytest.mark.filterwarnings("ignore:.*an optimizer's steps:autograd.EagerWarning")
def test_what_changes_at_each_step_is_seen():
    class Annealing(nn.SGD):
        def step(self):
            super().step()
            settings["scale"] *= 0.5

    class Scheduled(nn.SGD):
        lr = property(lambda self: 0.1 / (1 + self.steps))

    for kind, warms_up in (nn.SGD, True), (Annealing, False), (Scheduled, False):
        results = []
        for train in "fit", "by hand":
            w, settings = Value(1), {"scale": 1.0}
            optimizer = kind([w], lr=0.1)

            def loss(p, t, optimizer=optimizer, settings=settings):
                return p * p * settings["scale"]

            if warms_up:
                loss = lambda p, t, optimizer=optimizer: p * p * min(1, optimizer.steps / 10)  # noqa: E731
            if train == "fit":
                nn.fit(lambda x, w=w: w, [0], [0], loss=loss, optimizer=optimizer, epochs=12)
            results.append(w.data if train == "fit" else by_hand(w, optimizer, lambda w=w, loss=loss: loss(w, 0)))
        assert results[0] == pytest.approx(results[1]) and results[0] < 1
