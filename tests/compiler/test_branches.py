"""Branches, loops on numbers, and rows of different lengths."""

import numpy as np
import pytest
from scipy.optimize import least_squares, minimize

import autograd as ag
import nn
from autograd import Value
from autograd.compiler import budget, cache
from autograd.compiler.budget import MAX_PATHS

X = np.random.default_rng(0).normal(size=(200, 4))


class Branching(nn.Module):
    def __init__(self, choose):
        self.first, self.rest, self.choose = nn.Layer(4, 4, None, seed=0), nn.MLP(4, [8, 1], "tanh", seed=1), choose

    def forward(self, x):
        return self.rest([self.choose(h) for h in self.first(x)])


def halving(h):
    while abs(h) > 2:
        h = h / 2
    return h


def halving_twin(h):
    for _ in range(6):
        h = ag.where(abs(h) > 2, h / 2, h)
    return h


@pytest.mark.parametrize(
    ("choose", "twin"),
    [(lambda h: h if h > 0 else 0.1 * h, lambda h: ag.where(h > 0, h, 0.1 * h)), (halving, halving_twin)],
)
def test_a_model_with_branches_trains_as_its_twin_does(choose, twin):
    models = Branching(choose), Branching(twin)
    losses = [nn.fit(m, X, X[:, 0], optimizer=nn.Adam(m.parameters(), 0.01), epochs=6, seed=0).loss for m in models]
    assert losses[0] == pytest.approx(losses[1], rel=1e-10)


def test_paths_share_what_follows_a_branch():
    f = ag.compile(Branching(lambda h: h if h > 0 else 0.1 * h))
    f.map(X)
    assert str(f.tape).count("8×4 @") == 1


def test_a_branch_on_a_weight_follows_the_weight():
    w = Value(1)
    f = ag.compile(lambda x: x * w if w > 0 else x * w * w)
    for w.data, value, slope in (1, 3, 3), (-2, 12, -12):
        for rows in 1, 100_000:
            w.grad = 0
            assert (f.backward(np.full(rows, 3.0)), w.grad) == pytest.approx((value, slope))


def test_the_budget_of_paths():
    table = list(np.arange(1000.0))
    assert MAX_PATHS >= 100 and ag.compile(lambda k: table[k]).map(range(MAX_PATHS)).tolist() == table[:MAX_PATHS]
    with pytest.warns(ag.EagerWarning, match=r"(?s)table\[k\].*autograd.take"):
        assert ag.compile(lambda k: table[k]).map(range(1000)).tolist() == table
    wide = np.random.default_rng(0).normal(size=(500, 12))
    with pytest.warns(ag.EagerWarning, match=r"(?s)if x > 0.*autograd.where") as caught:
        assert ag.compile(lambda r: sum(x if x > 0 else 0 for x in r)).map(wide) == pytest.approx(wide.clip(0).sum(1))
    assert len(caught) == 1


class Reader(nn.Module):
    def __init__(self):
        self.cell, self.dropout, self.out = (
            nn.GRUCell(1, 4, seed=0),
            nn.Dropout(0.2, seed=0),
            nn.Neuron(4, None, seed=1),
        )

    def forward(self, xs):
        h = None
        for x in xs:
            h = self.dropout(self.cell(x, h))
        return self.out(h)


def test_rows_of_different_lengths():
    rows = [X[i : i + 1 + i % 5, 0].tolist() for i in range(20)]
    y, ours, theirs = [sum(row) for row in rows], Reader(), Reader()
    assert nn.predict(ours, rows) == pytest.approx([theirs.eval()(row).data for row in rows])
    nn.fit(ours, rows, y, epochs=3, batch_size=10, shuffle=False)
    optimizer = nn.Adam(theirs.train().parameters())
    for start in [0, 10] * 3:
        optimizer.zero_grad()
        ag.mean(nn.mse(theirs(rows[i]), y[i]) for i in range(start, start + 10)).backward()
        optimizer.step()
    assert [p.data for p in ours.parameters()] == pytest.approx([p.data for p in theirs.parameters()], rel=1e-9)

    w = Value(2)
    assert (ag.compile(lambda r: w * len(r) * r[-1]).backward([[1], [1, 2], np.ones(3)]), w.grad) == pytest.approx(
        (16 / 3, 8 / 3)
    )
    assert [row.tolist() for row in ag.compile(lambda r: [w * x for x in r]).map([[1], [1, 2]])] == [[2], [2, 4]]


def test_a_shape_that_is_used_once_is_not_compiled_and_few_are_kept(monkeypatch):
    monkeypatch.setattr(cache, "MAX_KEPT", 3)
    f = ag.compile(ag.sum)
    assert [f([1.0] * n) for n in range(1, 30)] == list(range(1, 30))
    assert len(f._runner.cache.specializations) == 1
    assert [f.map(np.ones((10_000, n)))[0] for n in range(1, 7)] == list(range(1, 7))
    assert len(f._runner.cache.specializations) == 3


def rosenbrock(p, a=100):
    return sum(a * (p[i + 1] - p[i] ** 2) ** 2 + (1 - p[i]) ** 2 for i in range(len(p) - 1))


def test_scipy_takes_the_derivatives():
    f = ag.compile(rosenbrock)
    found = minimize(f, np.zeros(5), args=(50,), jac=f.grad, hess=f.hessian, method="trust-exact")
    assert found.x == pytest.approx(np.ones(5), abs=1e-4)
    times = np.linspace(0, 1, 30)
    residuals = ag.compile(lambda p: p[0] * np.exp(-p[1] * times) - 2 * np.exp(-3 * times))
    assert least_squares(residuals, [1, 1], jac=residuals.jacobian).x == pytest.approx([2, 3])


def test_the_shapes_of_derivatives():
    f = ag.compile(lambda m, k: (m @ m)[0] * k)
    assert f.jacobian(np.eye(2), 3).tolist() == [[[6, 0], [0, 0]], [[0, 6], [0, 0]]]
    cube = ag.compile(lambda x: x**3)
    assert (cube.grad(2), cube.jacobian(2), cube.hessian(2)) == (12, 12, 12)
    with pytest.raises(ValueError, match="one output"):
        f.grad(np.eye(2), 3)


def test_many_large_paths_are_given_up_early(monkeypatch):
    monkeypatch.setattr(budget, "MAX_NODES", 500)
    model = Branching(lambda h: h if h > 0 else 0.1 * h)
    with pytest.warns(ag.EagerWarning, match="paths of more than 500 nodes in all"):
        found = ag.compile(model).map(X)
    assert found == pytest.approx([model(row).data for row in X])
