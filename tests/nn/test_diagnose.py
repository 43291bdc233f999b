import linecache

import convolution
import moons
import mpg
import numpy as np
import pandas as pd
import pytest
import recurrent
import spiral
import transformer
import two_two_one
import words
from debugging import CLASSES, FAULTS, Network, X, Y

import autograd as ag
import nn
from autograd import Value


@pytest.mark.parametrize("fault", FAULTS)
def test_each_planted_fault_comes_first(fault):
    found = FAULTS[fault]()
    assert found[0].kind == fault and str(found).isascii()
    assert found[0].file is None or "diagnose(model" not in linecache.getline(found[0].file, found[0].line)


@pytest.mark.parametrize(
    ("between", "kind", "says"),
    [
        (lambda h: h.detach().tanh(), "no gradient", "detach"),
        (lambda h: h > 0, "no gradient", "slope is 0"),
        (lambda h: 1.0 if h > 0 else 0.0, "no gradient", "branch"),
        (lambda h: h.sqrt(), "not finite", "domain"),
        (lambda h: (h * 1000).exp(), "not finite", "overflow"),
    ],
)
def test_the_line_and_the_cause_are_named(between, kind, says):
    first = nn.diagnose(Network(between), X, Y)[0]
    assert (first.kind, first.file, first.line) == (kind, __file__, between.__code__.co_firstlineno)
    assert says in first.problem + first.evidence


def test_the_optimizer_of_another_model():
    optimizer = nn.Adam(nn.MLP(2, [8, 1]).parameters())
    assert "this very model" in nn.diagnose(nn.MLP(2, [8, 1]), X, Y, optimizer=optimizer)[0].advice


def test_a_softmax_inside_a_wrapped_loss():
    found = nn.diagnose(nn.MLP(2, [8, 2], seed=0), X, CLASSES, loss=lambda p, t: nn.cross_entropy(ag.softmax(p), t))
    assert found[0].kind == "squashed logits"


def test_a_network_written_by_hand():
    first, second = [[Value(0.3), Value(0.3)] for _ in range(4)], [Value(0.1) for _ in range(4)]
    optimizer = nn.SGD([*np.ravel(first), *second], lr=0.1)
    for activation, kind in (ag.tanh, "identical units"), (lambda h: h, "no nonlinearity"):

        def model(x, activation=activation):
            hidden = [activation(a * x[0] + b * x[1]) for a, b in first]
            return sum(w * h for w, h in zip(second, hidden, strict=True))

        assert nn.diagnose(model, X, Y, optimizer=optimizer)[0].kind == kind


def test_a_model_that_needs_values_for_inputs():
    model = nn.MLP(1, [8, 1], "tanh", seed=0)

    def slope(x):
        return ag.grad(model([x[0].tanh()]), x[0])

    assert not nn.diagnose(slope, X[:, 0], np.cos(X[:, 0]), optimizer=nn.Adam(model.parameters()))


def test_one_bad_row_among_many_is_found():
    rows, w = np.ones((5000, 1)), Value(1)
    rows[4321] = -1
    assert (
        "row 4321" in nn.diagnose(lambda x: (w * x[0]).log(), rows, np.zeros(5000), optimizer=nn.SGD([w]))[0].evidence
    )


def test_it_changes_nothing_even_in_a_model_that_runs_in_python():
    class Counting(nn.Module):
        def __init__(self):
            self.calls, self.inner = (
                0,
                nn.Sequential(nn.Layer(2, 4, seed=0), nn.Dropout(0.2, seed=0), nn.Neuron(4, None, seed=0)),
            )

        def forward(self, x):
            self.calls += 1
            return self.inner(x) * min(self.calls, 1)

    model, untouched = Counting(), Counting()
    optimizer = nn.Adam(model.parameters(), lr=100)
    model.parameters()[0].grad = 7
    nn.diagnose(model, pd.DataFrame(X, columns=["a", "b"]), Y, optimizer=optimizer)
    assert (model.calls, optimizer.steps, optimizer.lr, model.parameters()[0].grad) == (0, 0, 100, 7)
    assert [model(x).data for x in X[:9]] == [untouched(x).data for x in X[:9]]


def gpt():
    weights = words.new_weights()
    tokens = np.random.default_rng(0).integers(0, 20, (40, 5))
    return (
        (lambda row: words.gpt(weights, row)),
        tokens,
        tokens,
        nn.cross_entropy,
        nn.AdamW(words.parameters(weights), lr=3e-3),
    )


def with_optimizer(model, X, y, loss=nn.mse, kind=nn.Adam, lr=3e-3):
    return model, X, y, loss, kind(model.parameters(), lr=lr)


HEALTHY = {
    "mpg": lambda: with_optimizer(nn.MLP(9, [64, 64, 1], seed=0), *mpg.load()[:2], lr=1e-3),
    "moons": lambda: with_optimizer(nn.MLP(2, [16, 16, 1], seed=0), moons.X, moons.Y, nn.hinge, lr=0.01),
    "spiral": lambda: with_optimizer(
        nn.MLP(2, [8, 8, 1], "tanh", seed=0), *spiral.spirals(), nn.bce_with_logits, lr=0.02
    ),
    "two_two_one": lambda: with_optimizer(
        nn.MLP(2, [2, 1], "sigmoid", "sigmoid", 0), two_two_one.PEOPLE, two_two_one.LABELS, kind=nn.SGD, lr=0.1
    ),
    "recurrent": lambda: with_optimizer(recurrent.Recurrent(), *recurrent.examples(256, 0)),
    "transformer": lambda: with_optimizer(
        transformer.Transformer(),
        *transformer.examples(np.random.default_rng(0).integers(0, 10, (64, 6))),
        nn.cross_entropy,
    ),
    "convolution": lambda: with_optimizer(
        convolution.network(), np.random.default_rng(0).random((16, 1, 28, 28)), np.arange(16) % 10, nn.cross_entropy
    ),
    "autoencoder": lambda: with_optimizer(
        nn.Sequential(nn.MLP(2, [8, 1], seed=0), lambda z: [z], nn.MLP(1, [8, 2], seed=1)), X, X
    ),
    "gpt": gpt,
}


@pytest.mark.parametrize("name", HEALTHY)
def test_nothing_is_found_in_a_healthy_model(name):
    model, X, y, loss, optimizer = HEALTHY[name]()
    assert not nn.diagnose(model, X, y, loss=loss, optimizer=optimizer)
    nn.fit(model, X, y, loss=loss, optimizer=optimizer, seed=0)
    assert not nn.diagnose(model, X, y, loss=loss, optimizer=optimizer)


def test_the_scale_of_whole_numbers_does_not_overflow():
    X = np.random.default_rng(0).integers([1, 1, 200], [3, 3, 256], (64, 3)).astype(np.uint8)
    found = [str(nn.diagnose(nn.MLP(3, [4, 1], seed=0), table, X[:, 0])) for table in (X, X.astype(float))]
    assert found[0] == found[1] and "very different scales" in found[0]
