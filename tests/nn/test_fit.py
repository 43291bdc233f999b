import _thread
import copy
import math
import threading

import numpy as np
import pandas as pd
import pytest

import autograd as ag
import nn
from autograd import Value

X = np.random.default_rng(0).normal(size=(22, 3))
Y = X[:, 0] - 2 * X[:, 1]


def small():
    return nn.MLP(3, [5, 1], "tanh", seed=0)


def weights(model):
    return [p.data for p in model.parameters()]


def eager_loop(model, optimizer, X, y, loss=nn.mse, epochs=3):
    history = []
    for _ in range(epochs):
        history.append(0)
        for start in range(0, len(X), 8):
            rows = range(start, min(start + 8, len(X)))
            optimizer.zero_grad()
            mean = ag.mean(loss(model([Value(x) for x in X[i]]), y[i]) for i in rows)
            mean.backward()
            optimizer.step()
            history[-1] += mean.data * len(rows) / len(X)
    return history


class Homemade:
    """Not even a Module."""

    def __init__(self):
        self.w = [[Value(0.1 * (i - j)) for j in range(3)] for i in range(4)]
        self.unused = Value(1)

    def __call__(self, x):
        return sum(sum(w * v for w, v in zip(row, x, strict=True)).tanh() * row[0] for row in self.w)

    def parameters(self):
        return [self.unused, *(w for row in self.w for w in row)]


class Tangled(nn.Module):
    """Tied and computed weights, a lookup, a residual, a convolution, dropout and a penalty."""

    def __init__(self):
        self.layer, self.table, self.norm = nn.Layer(3, 3, "gelu", seed=0), nn.Embedding(2, 3, seed=1), nn.LayerNorm(3)
        self.filter, self.dropout = nn.Neuron(2, "sigmoid", seed=2), nn.Dropout(0.3, seed=3)

    def forward(self, x):
        h = self.layer([a + b for a, b in zip(x, self.table(x[0] > 0), strict=True)])
        back = [ag.dot([n.w[j].tanh() for n in self.layer.neurons], h) + x[j] for j in range(3)]
        h = self.dropout(self.norm(self.layer(back[::-1])))
        return self.filter(h[:2]) + self.filter(h[1:]) + 0.01 * sum(p * p for p in self.parameters())


@pytest.mark.parametrize("make", [small, Homemade, Tangled])
def test_fit_gives_what_the_eager_loop_would(make):
    ours, theirs = make(), make()
    history = nn.fit(ours, X, Y, optimizer=nn.AdamW(ours.parameters(), 0.05), epochs=3, batch_size=8, shuffle=False)
    assert history.loss == pytest.approx(eager_loop(theirs, nn.AdamW(theirs.parameters(), 0.05), X, Y), rel=1e-9)
    assert weights(ours) == pytest.approx(weights(theirs), rel=1e-7)
    assert not any(p.grad for p in ours.parameters())


class Branching(nn.Module):
    def __init__(self, choose):
        self.inner, self.choose = small(), choose

    def forward(self, x):
        return self.inner(x) * self.choose(x[0])


@pytest.mark.parametrize("choose", [lambda x: 1 + (math.copysign(1, x) > 0), lambda x: 1 + (f"{x}"[0] != "-")])
def test_a_model_that_cannot_be_traced_runs_eagerly_with_one_warning(choose):
    eager, compiled = Branching(choose), Branching(lambda x: 1 + (x > 0))
    options = {"epochs": 2, "batch_size": 8, "seed": 0, "validation": (X, Y)}
    with pytest.warns(nn.EagerWarning, match=r'test_fit.py", line \d+: .*lambda x') as caught:
        history = nn.fit(eager, X, Y, **options)
    assert len(caught) == 1 and caught[0].filename == __file__
    assert history.val_loss == pytest.approx(nn.fit(compiled, X, Y, **options).val_loss)
    with pytest.warns(nn.EagerWarning):
        assert nn.predict(eager, X) == pytest.approx(nn.predict(compiled, X))
    assert not any(p.grad for p in eager.parameters())


def test_data_acts_as_numbers_do():
    w, table = Value(1), {1: 100.0}
    assert nn.predict(lambda x: w * (x[0] == x[1]), [[1, 1], [1, 2]]).tolist() == [1, 0]
    for model in lambda x: w * table.get(x[0], 0), lambda x: w * table[x[0]], lambda x: w * 100 * (x[0] in {1, 2}):
        assert nn.predict(model, [1]).tolist() == [100]


def test_tracing_leaves_no_mark_on_a_model_with_state():
    class Counter(nn.Module):
        def __init__(self):
            self.total = 0

        def forward(self, x):
            self.latest = x
            self.total = self.total + x[0]
            return self.total

    model = Counter()
    with pytest.warns(nn.EagerWarning, match="changes the attribute"):
        assert nn.predict(model, [1, 1, 1]).tolist() == [1, 2, 3]
    assert model.parameters() == [] and model.state_dict() == {}


def test_only_the_optimizers_parameters_move():
    model = small()
    before, chosen = weights(model), model.parameters()[::3]
    nn.fit(model, X, Y, optimizer=nn.Adam(chosen), epochs=1)
    assert [p for p, old in zip(model.parameters(), before, strict=True) if p.data != old] == chosen
    with pytest.raises(ValueError, match="another model"):
        nn.fit(model, X, Y, optimizer=nn.Adam(small().parameters()))


def test_resuming_equals_not_stopping(tmp_path):
    def fresh():
        model = nn.Sequential(nn.Layer(3, 6, seed=0), nn.Dropout(0.2), nn.Layer(6, 1, None, seed=1))
        return model, nn.Adam(model.parameters())

    def train(model, optimizer, epochs):
        return nn.fit(model, X, Y, optimizer=optimizer, epochs=epochs, batch_size=8, seed=7).loss

    whole, first, second = fresh(), fresh(), fresh()
    whole[1].lr = first[1].lr = 0.02
    expected, losses = train(*whole, 7), train(*first, 3)
    for saved, loaded in zip(first, second, strict=True):
        nn.save(saved, tmp_path / "state")
        nn.load(loaded, tmp_path / "state")
    assert losses + train(*second, 4) == expected
    assert weights(second[0]) == weights(whole[0])


def test_the_seed_fixes_the_order():
    runs = [
        nn.fit(small(), X, Y, epochs=3, batch_size=4, seed=seed, on_epoch=hook).loss
        for seed, hook in [(0, None), (0, repr), (1, None)]
    ]
    assert runs[0] == runs[1] != runs[2]


def test_on_epoch_sees_and_changes_everything():
    class Scaled(nn.Module):
        def __init__(self):
            self.w, self.scale = Value(0), 1.0

        def forward(self, x):
            return self.w * self.scale

    model, seen = Scaled(), []
    optimizer = nn.SGD(model.parameters(), lr=0.25)

    def on_epoch(history):
        seen.append((model.w.data, history.val_loss[-1]))
        model.w.data, model.scale, optimizer.lr = 0.25, 2.0, 0.0625
        return len(history.loss) == 2

    history = nn.fit(model, [0], [1], optimizer=optimizer, validation=([0], [0]), on_epoch=on_epoch)
    assert (history.loss, seen) == ([1, 0.25], [(0.5, 0.25), (0.375, 0.5625)])


def test_data_in_any_ordinary_form():
    bits = np.array([[0, 1], [1, 1], [1, 0]])
    frame = pd.DataFrame({"a": bits[:, 0] > 0, "b": bits[:, 1]}, index=[5, 3, 9])
    forms = [
        (bits * 1.0, [1, 0, 1]),
        (bits.tolist(), [[1], [0], [1]]),
        (bits > 0, np.array([True, False, True])),
        (np.asfortranarray(bits, np.float32), (1, 0, 1)),
        (frame, pd.Series([1, 0, 1], index=[2, 1, 0])),
    ]
    losses = [nn.fit(nn.MLP(2, [1], seed=0), *form, epochs=2).loss for form in forms]
    assert losses == [losses[0]] * len(forms)
    assert nn.predict(nn.MLP(1, [1]), [1, 2, 3]).shape == (3,)
    assert nn.predict(nn.Layer(2, 1), bits).shape == (3,)
    assert nn.predict(nn.MLP(2, [4]), frame).shape == (3, 4)


@pytest.mark.parametrize(
    ("inputs", "targets", "options", "message"),
    [
        ([[1, 2, 3]], [0], {}, "takes 2 inputs .* got 3"),
        ([[1, 2]], [0, 1], {}, "X has 1 rows, but y has 2"),
        ([], [], {}, "no rows"),
        ([[1, 2], [3]], [0, 1], {}, "row 1: .* takes 2 inputs"),
        ([[1, 2], [3, math.nan]], [0, 1], {}, "X has NaN at row 1, column 1"),
        ([[1, 2], ["3", 4]], [0, 1], {}, "'3' at row 1, column 0"),
        ([[1, 10**400]], [0], {}, "inf at row 0, column 1"),
        ([[1, None]], [0], {}, "None at row 0, column 1"),
        (np.ma.masked_equal([[1, 2]], 2), [0], {}, "row 0, column 1"),
        ([[1, 2]], [math.inf], {}, "y has inf at row 0"),
        ([[1, 2]] * 3, [0, 1, 3], {}, "row 2: .* index 3"),
        ([[1, 2]] * 3, [0, 1, 0.5], {}, r"row 2: .* index 0\.5"),
        ([[1, 2]], [-1], {}, "row 0: .* index -1"),
        ([[1, 2]], [0], {"validation": ([[1, 2]] * 2, [0, 9])}, "row 1: .* index 9"),
        ([[1, 2]], [0], {"validation": ([[1]], [0])}, "takes 2 inputs"),
        ([[1, 2]], [0], {"epochs": -1}, "epochs"),
    ],
)
@pytest.mark.parametrize("stock", [True, False])
def test_bad_data_changes_nothing(inputs, targets, options, message, stock):
    class Own(nn.Adam):
        def step(self):
            super().step()

    model = nn.MLP(2, [3])
    before, optimizer = weights(model), (nn.Adam if stock else Own)(model.parameters())
    with pytest.raises(ValueError, match=message):
        nn.fit(
            model, inputs, targets, loss=nn.cross_entropy, optimizer=optimizer, batch_size=1, shuffle=False, **options
        )
    assert (weights(model), optimizer.steps) == (before, 0)


def test_divergence_keeps_the_last_finite_weights():
    model = nn.MLP(3, [1], seed=0)
    twin, optimizer = copy.deepcopy(model), nn.SGD(model.parameters(), lr=100)
    with pytest.raises(nn.DivergenceError, match=r"epoch \d+: on row \d+, the value of pow") as caught:
        nn.fit(model, X, Y, optimizer=optimizer, epochs=1000, batch_size=None)
    assert f"epoch {optimizer.steps + 1}:" in str(caught.value)
    nn.fit(twin, X, Y, optimizer=nn.SGD(twin.parameters(), lr=100), epochs=optimizer.steps, batch_size=None)
    assert weights(model) == weights(twin) and np.isfinite(weights(model)).all()


def test_an_infinite_gradient_is_a_divergence_too():
    w = Value(0)
    with pytest.raises(nn.DivergenceError, match=r"epoch 1: .* derivative of sqrt"):
        nn.fit(lambda x: w.sqrt(), [1], [1], optimizer=nn.Adam([w]))
    assert w.data == 0


def test_an_unchosen_nan_does_not_stop_training():
    ours, theirs = small(), small()

    def guarded(model):
        return lambda x: ag.where(x[0] > 0, model([x[0].log(), x[1], x[2]]), 0)

    nn.fit(guarded(ours), X, Y, optimizer=nn.Adam(ours.parameters()), epochs=3, batch_size=8, shuffle=False)
    eager_loop(guarded(theirs), nn.Adam(theirs.parameters()), X, Y)
    assert weights(ours) == pytest.approx(weights(theirs))


def test_ctrl_c_keeps_the_weights_so_far():
    model = small()
    optimizer = nn.Adam(model.parameters())
    nn.fit(model, X, Y, optimizer=optimizer, epochs=1)
    threading.Timer(0.5, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        nn.fit(model, X, Y, optimizer=optimizer, epochs=10**9)
    twin = small()
    nn.fit(twin, X, Y, epochs=optimizer.steps)
    assert optimizer.steps > 1 and weights(model) == weights(twin)


def test_the_progress_bar(capsys):
    nn.fit(small(), X, Y, epochs=3)
    assert "3/3" not in capsys.readouterr().err
    nn.fit(small(), X, Y, epochs=3, progress=True)
    assert "3/3" in capsys.readouterr().err
