"""NumPy code gives NumPy's numbers on Arrays, with the right gradients, eagerly and compiled."""

import numpy as np
import pytest
import scipy.special
from hypothesis import given, settings
from hypothesis import strategies as st

import autograd as ag


def differences(f, x):
    steps = 1e-6 * np.eye(x.size).reshape(x.size, *x.shape)
    return np.reshape([(f(x + step) - f(x - step)) / 2e-6 for step in steps], x.shape)


def check(f, x):
    expected = np.asarray(f(x), float)
    weights = np.cos(np.arange(expected.size)).reshape(expected.shape)

    def loss(x):
        return np.sum(f(x) * weights)

    gradient, a = differences(loss, x), ag.array(x)
    np.testing.assert_allclose(ag.array(f(a)).data, expected, 1e-9, 1e-11)
    np.testing.assert_allclose(ag.compile(f)(x), expected, 1e-9, 1e-11)
    np.testing.assert_allclose(ag.grad(loss(a), a).data, gradient, 1e-4, 1e-6)
    np.testing.assert_allclose(ag.compile(loss).grad(x), gradient, 1e-4, 1e-6)
    ag.compile(lambda k: loss(a) * k).backward([1.0])
    np.testing.assert_allclose(a.grad, gradient, 1e-4, 1e-6)


def plain(*shape):
    return np.sin(1 + np.arange(np.prod(shape))).reshape(shape)


def masked(x):
    y = x.copy()
    y[y > 0.1] = 0.25
    return y


STEPS = [
    lambda x, axis: np.tanh(x) * plain(*x.shape[axis:]) + 0.5,
    lambda x, axis: x - x.mean(axis, keepdims=True) / (2 + x.var(axis, keepdims=True)),
    lambda x, axis: x @ plain(x.shape[-1], 2),
    lambda x, axis: plain(2, x.shape[-2]) @ x if x.ndim > 1 else np.outer(x, x),
    lambda x, axis: np.einsum("...i,...j->...ij", x, x)[..., :2, :].sum(-2),
    lambda x, axis: np.atleast_1d(x.sum(axis)),
    lambda x, axis: (x + plain(*x.shape) / 7).max(axis, keepdims=True),
    lambda x, axis: np.take(x, [0, -1, 0], axis),
    lambda x, axis: np.where(x > 0.123, x, np.exp(x)),
    lambda x, axis: np.clip(x, -0.456, 0.789) + np.maximum(x, 0.123),
    lambda x, axis: ag.softmax(x, axis) + ag.log_softmax(x) + ag.logsumexp(x, axis, keepdims=True),
    lambda x, axis: np.concatenate([x, plain(*x.shape)], axis).T,
    lambda x, axis: x.cumsum(axis)[..., ::-1],
    lambda x, axis: masked(x),
]


@settings(max_examples=60)
@given(
    st.lists(st.integers(1, 3), min_size=1, max_size=3),
    st.lists(st.tuples(st.sampled_from(STEPS), st.integers(0, 5)), min_size=1, max_size=4),
    st.integers(0, 99),
)
def test_random_programs_of_random_shapes(shape, steps, seed):
    def program(x):
        for step, axis in steps:
            x = step(x, axis % x.ndim)
        return x

    check(program, np.random.default_rng(seed).normal(size=shape))


@pytest.mark.parametrize(
    "code",
    [
        "np.tanh(np.maximum(x[0], 0))", "np.exp(np.diag(x[0]))", "np.tanh(np.pad(x[0], 1))", "np.hypot(1.0, x)",
        "np.logaddexp(0, x)", "np.einsum('ii', x)", "np.einsum('ij,jk,kl->li', x, plain(3, 2), x[:2])",
        "np.einsum('ii,j->ji', x, x[0])", "np.einsum('ij,k', x, x[0])", "np.einsum('ij,ij->i', x[:1], x)",
        "plain(2, 1, 2, 3) @ np.stack([x, x.T])", "x[0] @ plain(2, 3, 4)", "x[0] @ x[1]", "np.dot(plain(2, 2, 3), x)",
        "np.inner(x, x)", "np.vdot(x, x)", "np.vecdot(x, x)", "np.matvec(x, x[0])", "np.vecmat(x[0], x)",
        "np.kron(x[:2, :2], x)", "x.std(ddof=1)", "x.prod(0)", "x.min((0, 1))", "np.sum(x, where=x > 0)",
        "x[x > 0].sum()", "x[(x > 0).any(1)]", "(x > 0).mean(0)", "np.subtract.outer(x[0], x[1])", "np.trace(x @ x)",
        "(x > 0).std(0)",
        "np.logaddexp.reduce(x, 1)", "np.maximum.accumulate(x)", "np.round(x, 1) + x", "np.nan_to_num(x)",
        "np.zeros_like(x) + np.ones_like(x) * x", "np.sort(x, 0)", "np.median(x)", "np.convolve(x[0], x[1])",
        "np.cross(x[0], x[1])", "np.block([[x, x]])", "np.tril(x) @ np.triu(x)", "np.diff(x)",
        "np.average(x, 0, [1, 2, 3])",
        "ag.relu(x) + ag.sigmoid(x)", "ag.sum(x) + ag.max(x)", "scipy.special.expit(x)", "x.astype(float) ** 2",
        "np.isclose(x, x.T) * x", "x[np.argmax(x[0])]", "np.linalg.solve(x, x[0])",
        "np.linalg.solve(plain(2, 3, 3) + np.eye(3), x)",
        "np.linalg.inv(np.stack([x, x.T]))", "np.linalg.det(x)", "np.linalg.det(np.stack([x, x[::-1]]))",
        "np.stack(np.linalg.slogdet(x))", "np.linalg.cholesky(x @ x.T + np.eye(3))",
        "np.linalg.cholesky(x + 9 * np.eye(3), upper=True)", "np.linalg.norm(x)",
        "np.linalg.norm(x, axis=1, keepdims=True)",
        "np.linalg.norm(x, 1)", "np.linalg.norm(x, -np.inf)", "np.linalg.norm(x[0], 3)", "np.linalg.norm(x, np.inf, 0)",
    ],
)  # fmt: skip
def test_functions(code):
    check(eval(f"lambda x: {code}"), np.random.default_rng(2).normal(size=(3, 3)))


def test_softmax_is_scipys():
    x = plain(2, 3) * 500
    assert ag.softmax(ag.array(x), 0).data == pytest.approx(scipy.special.softmax(x, 0))
    assert ag.log_softmax(x) == pytest.approx(scipy.special.log_softmax(x, -1))
    assert ag.logsumexp(x.tolist(), 1) == pytest.approx(scipy.special.logsumexp(x, 1))
