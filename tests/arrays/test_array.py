import copy
import pickle

import numpy as np
import pandas as pd
import pytest

import autograd as ag
import nn
from autograd import Value


def matrix():
    return ag.array([[1, 2], [3, 4]], "W")


def test_plain_numbers_become_leaves_and_values_are_kept():
    x = Value(5) * 2
    a = ag.array([[x, 1], [np.float32(2), True]], "a")
    assert isinstance(a, ag.Array) and isinstance(a, np.ndarray) and a[0, 0] is x and x.label is None
    assert (a[1, 0].op, a[1, 0].label, a.data.tolist()) == (None, "a[1, 0]", [[10, 1], [2, 1]])
    assert ag.array(pd.DataFrame({"p": [1.0], "q": [2]})).data.tolist() == [[1, 2]]
    for result in x * np.ones(2), np.ones(2) - x, np.maximum(x, np.ones(2)), ag.maximum(np.ones(2), x):
        assert type(result) is ag.Array


@pytest.mark.parametrize(
    ("bad", "message"),
    [([[1], [1, 2]], "one length"), ([1, "2"], r"'2' at \[1\]"), ([1j], "1j"), (np.ma.masked_equal([1], 1), "masked")],
)
def test_bad_entries(bad, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ag.array(bad)


def test_a_step_of_gradient_descent():
    W = matrix()
    (W * W).sum().backward()
    assert W.grad.dtype == W.data.dtype == float and type(W.grad + 1) is np.ndarray
    W.data -= 0.1 * W.grad
    W.grad = 0
    assert W.data.ravel() == pytest.approx([0.8, 1.6, 2.4, 3.2]) and not W.grad.any()


@pytest.mark.parametrize(
    "edit",
    [
        "d[0, 0] = 9", "d[0][1] = 9", "d[:, 1] *= 3", "d[d > 2] = 0", "d[[0, 1], [1, 0]] += 1", "d += 1", "d.fill(7)",
        "np.add(d, 1, out=d)", "np.add.at(d, ([0, 0], [1, 1]), 1)", "row = d[1]; row -= 1", "d.T[0, 1] = 9",
        "d.flat[0] = 9", "np.copyto(d, 0)", "d[::-1].sort(axis=0)", "d.ravel()[0] = 9", "np.asarray(d)[0] = 9",
        "np.fill_diagonal(d, 0)", "d.clip(0, 2, out=d)", "for row in d: row[0] = 0", "d.put(0, 9)",
    ],
)  # fmt: skip
def test_an_edit_takes_effect_or_raises(edit):
    W, expected = matrix(), np.array([[1.0, 2], [3, 4]])
    exec(edit, {"d": expected, "np": np})
    try:
        exec(edit, {"d": W.data, "np": np})
    except ValueError as error:
        assert "read-only" in str(error)
        expected = np.array([[1.0, 2], [3, 4]])
    assert W.data.tolist() == expected.tolist()


def test_a_copy_of_the_numbers_is_ones_own():
    W = matrix()
    for numbers in W.data.copy(), copy.deepcopy(W.data), np.array(W.data), W.data[[0, 1]], W.data.astype(float):
        numbers[0, 0] = 9
        numbers += 1
    assert W.data[0, 0] == 1


def test_a_bad_assignment_changes_nothing():
    W = matrix()
    for bad, message in ([1, 2, 3], "shape"), (W, r"take \.data"), ("a", "real numbers"):
        with pytest.raises((TypeError, ValueError), match=message):
            W.data = bad
    with pytest.raises(TypeError, match="plain number"):
        np.pad(W, 1).data = 7
    assert W.data.tolist() == [[1, 2], [3, 4]]


def test_backward_from_an_array():
    W = matrix()
    y = W @ [1, 10]
    y.backward([1, -1])
    assert (y.grad.tolist(), W.grad.tolist()) == ([1, -1], [[1, 10], [-1, -10]])
    for upstream in None, [1, 2, 3]:
        with pytest.raises(ValueError, match="shape"):
            y.backward(upstream)


def test_it_prints_as_its_numbers_and_can_be_pickled():
    W = matrix()
    assert (repr(W), str(W[0] / 2)) == ("Array([[1., 2.],\n       [3., 4.]])", "[0.5 1. ]")
    W.grad = 2
    again = pickle.loads(pickle.dumps(W))
    assert type(again) is ag.Array and (again.data + again.grad).tolist() == [[3, 4], [5, 6]]


def test_products_are_dot_nodes_and_nothing_branches():
    W = matrix()
    for product in W @ W, np.einsum("ij,kj->ik", W, W), W.dot(W), np.ones((2, 2)) @ W, np.tensordot(W, W, 1):
        assert {x.op for x in product.flat} == {"dot"}
    assert [f(W)[0, 0].op for f in (lambda W: np.maximum(W, 2), lambda W: np.where(W > 1, W, 0))] == [
        "maximum",
        "where",
    ]


class TwoLayers(nn.Module):
    def __init__(self, seed):
        generator = np.random.default_rng(seed)
        self.C = ag.array(generator.normal(size=(5, 2)))
        self.W = ag.array(generator.normal(size=(6, 5)))
        self.padded = np.pad(ag.array(generator.normal(size=(4, 4))), (0, 1))
        self.gains = [Value(generator.random()), 1.0]

    def forward(self, x):
        return self.padded @ np.tanh(self.C[x].reshape(-1) @ self.W) * self.gains[0]


def test_in_a_module(tmp_path):
    X = np.random.default_rng(0).integers(0, 5, (300, 3))
    model, other = TwoLayers(0), TwoLayers(1)
    assert model.state_dict()["W"].shape == (6, 5) and dict(model.named_parameters())["W.2.3"] is model.W[2, 3]
    history = nn.fit(model, X, X[:, 0], loss=nn.cross_entropy, optimizer=nn.Adam([model.C, model.W], 0.05), epochs=9)
    assert history.loss[-1] < 0.8 * history.loss[0]
    nn.save(model, tmp_path / "m")
    nn.load(other, tmp_path / "m")
    assert nn.predict(other, X[:3]) == pytest.approx(np.array([model(x).data for x in X[:3]]))
    model.W[0, 0] = new = Value(1)
    assert any(new is p for p in model.parameters())


def test_closeness():
    assert np.isclose(Value(1.0), 1.0) is np.True_ and np.isclose(1.0, Value(1.0)) is np.True_
    assert np.allclose(Value(1.0), 1.0) is True and not np.allclose(matrix(), 1)
    assert np.isclose(ag.array([1, np.inf, np.nan]), [2, np.inf, np.nan]).tolist() == [False, True, False]
    assert np.array_equal(matrix(), matrix())


def test_what_is_not_supported_says_so_by_name():
    for name in "np.linalg.eigh", "np.fft.fft", "np.unique", "np.cbrt", "np.linalg.svd":
        with pytest.raises(TypeError, match=f"{name} is not supported"):
            eval(name)(matrix())
    with pytest.raises(TypeError):
        np.bitwise_xor(Value(1), np.int64(1))


def test_a_table_gives_its_numbers_and_not_its_labels():
    table = pd.DataFrame([[5.0, 7.0]])
    assert ag.dot([Value(1.0), Value(10.0)], table).data == 75 and ag.sum(table) == 12
    assert ag.softmax(table)[0] == pytest.approx(ag.softmax([5, 7]))
    with pytest.raises(ValueError, match="use @"):
        ag.dot(matrix(), matrix())


def test_draws_of_a_size():
    def noisy(generator):
        return lambda x: x * ag.normal(generator, (2, 3)) + ag.uniform(generator, 3)

    plain, f = noisy(np.random.default_rng(0)), ag.compile(noisy(np.random.default_rng(0)))
    assert f.map([1.0, 2.0, 3.0]) == pytest.approx(np.array([plain(x) for x in (1, 2, 3)]))


@pytest.mark.parametrize(
    "f",
    [
        lambda T, k: T[k[0]],
        lambda T, k: T[k],
        lambda T, k: T[:, k[1] - 3],
        lambda T, k: T[k[0], k[1]],
        lambda T, k: T[k[:, None], ..., k],
        lambda T, k: T[None, np.arange(3), 1:, k],
        lambda T, k: T[[True, False, True], k[2]],
        lambda T, k: np.take(T, k, axis=-1),
        lambda T, k: np.take_along_axis(T[0], k[:, None], 1),
    ],
)
def test_a_traced_index_takes_no_path(f):
    numbers, K = np.random.default_rng(0).normal(size=(3, 3, 3)), np.random.default_rng(1).integers(0, 3, (50, 3))
    T = ag.array(numbers)
    compiled = ag.compile(lambda k: f(T, k))
    assert compiled.map(K).tolist() == [f(numbers, k).tolist() for k in K]
    assert [len(each.paths) for each in compiled._runner.cache.specializations.values()] == [1]
    ag.compile(lambda k: (f(T, k) ** 2).sum()).backward(K)
    np.testing.assert_allclose(T.grad, ag.grad(ag.mean((f(T, k) ** 2).sum() for k in K), T).data)
    with pytest.raises(IndexError):
        compiled.map([*K, np.full(3, 9)])


def test_derivatives_keep_their_shapes():
    W, b = matrix(), [[Value(0.5)], [Value(2.0)]]
    y = np.tanh(W @ b / 9)[:, 0]
    loss = (y**2).sum()
    loss.backward()
    by_W, by_b = ag.grad(loss, [W, b])
    assert (
        type(by_W) is ag.Array and by_W.data == pytest.approx(W.grad) and by_b[1][0].data == pytest.approx(b[1][0].grad)
    )
    table = ag.jacobian(y, W).data
    assert table.shape == (2, 2, 2) and ag.hessian(loss, W).shape == (2, 2, 2, 2)
    assert ag.vjp(y, W, [1, 3]).data == pytest.approx(np.tensordot([1, 3], table, 1))
    assert ag.jvp(y, {"W": W}, {"W": np.eye(2)}).data == pytest.approx(np.tensordot(table, np.eye(2)))
    assert ag.hessian(loss, b)[0][0][1][0].data == pytest.approx(ag.grad(by_b[0][0], b[1][0]).data)
    with pytest.raises(ValueError, match=r"shape \(2, 2\), but got \(4,\)"):
        ag.jvp(y, W, np.ones(4))


def test_gradcheck_keeps_the_shapes():
    report = ag.gradcheck(lambda W: (W @ W).sum(), matrix())
    assert report and report.backprop.tolist() == [[7, 11], [9, 13]] and "[1, 0]" in str(report)
    report = ag.gradcheck(lambda W, b: (W @ b).sum(), [np.eye(2), [1, 2]])
    assert report and report.numeric[1] == pytest.approx([1, 1]) and "[1][0]" in str(report)


@pytest.mark.parametrize(
    "make",
    [
        lambda v: ag.array(np.zeros((60_000, 784))),
        lambda v: v[0] * np.zeros((60_000, 784)),
        lambda v: v[:, None] + np.zeros(100_000),
        lambda v: np.zeros((1000, 1000)) @ np.broadcast_to(v, (1000, 1000)),
        lambda v: np.einsum("ij,jk", np.zeros((1000, 1000)), np.broadcast_to(v, (1000, 1000))),
        lambda v: np.linalg.inv(np.diag(v)),
    ],
)
def test_what_would_fill_the_memory_is_refused(make):
    with pytest.raises(ValueError, match="the limit is"):
        make(ag.array(np.ones(1000)))


def test_editing_numbers_that_are_out_of_date_undoes_nothing():
    W = matrix()
    held = W.grad
    (W * W).sum().backward()
    with pytest.raises(ValueError, match="have changed since"):
        held *= 0.5
    assert W.grad.tolist() == [[2, 4], [6, 8]]


@pytest.mark.parametrize("copied", [ag.Array.copy, copy.copy, np.copy])
def test_a_copy_keeps_its_numbers_and_its_gradient(copied):
    W = matrix()
    best = copied(W)
    W.data -= 1
    best @= np.eye(2)
    best.sum().backward()
    assert best.data.tolist() == [[1, 2], [3, 4]] and (W.grad == 1).all()


def test_nothing_of_a_model_is_silently_left_out_of_its_checkpoint(tmp_path):
    model, other = TwoLayers(0), TwoLayers(1)
    model.velocity, other.velocity = np.zeros_like(model.W) + 0.5, np.zeros_like(other.W)
    model.last_loss = model([0, 1, 2]).sum()
    nn.save(model, tmp_path / "m")
    nn.load(other, tmp_path / "m")
    assert (other.velocity == 0.5).all()
    model.W -= 0.1 * model.W.grad
    with pytest.raises(ValueError, match=r"(?s)W\.\d\.\d was computed.*w\.data -= step"):
        nn.save(model, tmp_path / "m")
