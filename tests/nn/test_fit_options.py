import math

import numpy as np
import pytest

import autograd as ag
import nn
from autograd import Value
from nn.training.engine import Engine

X = np.random.default_rng(0).normal(size=(24, 3))
CLASSES = X.argmax(axis=1)


@pytest.fixture
def only_machine_code(monkeypatch):
    monkeypatch.delattr(Engine, "_step")


def small():
    return nn.MLP(3, [5, 3], "tanh", seed=0)


def weights(model):
    return [p.data for p in model.parameters()]


def fit(model, optimizer=None, rows=slice(None), **options):
    options = {"epochs": 5, "batch_size": None, "loss": nn.cross_entropy} | options
    return nn.fit(model, X[rows], CLASSES[rows], optimizer=optimizer or nn.SGD(model.parameters(), 0.5), **options)


def test_a_weight_is_as_good_as_repeating_the_row(only_machine_code):
    counts, ours, theirs = np.arange(24) % 3, small(), small()
    assert fit(ours, sample_weight=counts).loss == pytest.approx(fit(theirs, rows=np.arange(24).repeat(counts)).loss)


def test_clip_norm(only_machine_code):
    ours, theirs = small(), small()
    fit(ours, clip_norm=0.1)
    optimizer, loss = nn.SGD(theirs.parameters(), 0.5), ag.compile(lambda x, y: nn.cross_entropy(theirs(x), y))
    for _ in range(5):
        theirs.zero_grad()
        loss.backward(X, CLASSES)
        assert nn.clip_grad_norm(theirs.parameters(), 0.1) > 0.1
        optimizer.step()
    assert weights(ours) == pytest.approx(weights(theirs), rel=1e-10)


def test_metrics_and_keep_best(only_machine_code, capsys):
    model, wrong = small(), (CLASSES + 1) % 3
    first = (nn.predict(model, X).argmax(axis=1) == CLASSES).mean()
    history = fit(model, epochs=30, metrics=[nn.accuracy], validation=(X, wrong), keep_best=True, progress=True)
    assert history.accuracy[0] == pytest.approx(first) and history.metrics["accuracy"][-1] > 0.9
    assert history.best_epoch == 1 + np.argmin(history.val_loss) < 30
    assert (nn.predict(model, X).argmax(axis=1) == wrong).mean() == pytest.approx(
        history.val_accuracy[history.best_epoch - 1]
    )
    assert "val_accuracy=" in capsys.readouterr().err


def test_accuracy():
    scores = [
        nn.accuracy([1, 1, 0], 0), nn.accuracy([1, 1, 0], 1), nn.accuracy(Value(0.2), 1), nn.accuracy(Value(-1), -1),
        nn.accuracy(Value(-1).sigmoid(), 0), nn.accuracy([[0, 1], [0, 1], [0, 1]], [1, 0, -100]),
    ]  # fmt: skip
    assert [score.data for score in scores] == [1, 0, 1, 1, 1, 0.5]


def test_ignore_index():
    def loss(targets):
        return nn.cross_entropy([[0, 0], [1, 2], [0, 0]], targets, ignore_index=-1)

    rows, expected = [[0, -1, 1], [-1, -1, -1]], [math.log(2), 0]
    assert [loss(row).data for row in rows] == ag.compile(loss).map(rows).tolist() == pytest.approx(expected)


def test_parameter_groups(only_machine_code, tmp_path):
    a, b = Value(1), Value(1)
    optimizer = nn.SGD([{"params": [a]}, {"params": [b], "lr": 0.25}], lr=0.125)

    def step():
        nn.fit(lambda x: a + b, [0], [0], loss=lambda p, t: p, optimizer=optimizer, epochs=1)
        return a.data, b.data

    assert step() == (0.875, 0.75)
    for group in optimizer.param_groups:
        group["lr"] *= 2
    nn.save(optimizer, tmp_path / "o")
    nn.load(optimizer := nn.SGD([{"params": [a]}, {"params": [b]}]), tmp_path / "o")
    assert step() == (0.625, 0.25)
    with pytest.raises(ValueError, match="param_groups"):
        optimizer.lr = 1


class Lion(nn.Optimizer):
    remembers = ("momentum",)

    def __init__(self, parameters, lr, sign=ag.sign):
        super().__init__(parameters, lr=lr)
        self.sign = sign

    def update(self, w, grad, state, t):
        direction = self.sign(0.9 * state.momentum + 0.1 * grad)
        state.momentum = 0.99 * state.momentum + 0.01 * grad
        return w - self.lr * direction / t


def test_a_users_rule_compiles_or_else_runs_in_python(monkeypatch):
    ours, theirs = small(), small()
    with pytest.warns(nn.EagerWarning, match="update rule") as caught:
        fit(theirs, Lion(theirs.parameters(), 0.1, lambda x: 1 if x > 0 else -1))
    monkeypatch.delattr(Engine, "_step")
    fit(ours, Lion(ours.parameters(), 0.1))
    assert weights(ours) == pytest.approx(weights(theirs)) and len(caught) == 1


def test_momentum_that_is_switched_on_starts_from_the_gradient():
    w = Value(0)
    optimizer, w.grad = nn.SGD([w], lr=1, dampening=0.5), 1
    for optimizer.momentum, expected in (0, -1), (0.9, -2), (0.9, -3.4):
        optimizer.step()
        assert w.data == pytest.approx(expected)
