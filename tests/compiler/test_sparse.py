"""The backward pass of dense layers, however many of their neurons are off."""

import numpy as np
import pytest

import autograd as ag
import nn
from autograd.compiler.backends.llvm import jit, sparse


@pytest.fixture(autouse=True)
def few_registers(monkeypatch):
    target = jit.host()._replace(width=4, registers=16)
    monkeypatch.setattr(jit, "host", lambda: target)


def gradients(X, bias):
    """Of two layers: each one's weights, and their gradient."""
    model = nn.MLP(X.shape[1], [45, X.shape[1], 1], "relu", seed=0)
    first, second, _ = model.layers
    for neuron in second.neurons:
        neuron.b.data = bias
    ag.compile(lambda x: sum(h * h for h in second(first(x)))).backward(X)
    tables = [[[[w.data, w.grad] for w in neuron.w] for neuron in layer.neurons] for layer in (first, second)]
    return [np.transpose(table, (2, 0, 1)) for table in tables]


@pytest.mark.parametrize("bias", [-100, -0.5, 100])
@pytest.mark.parametrize("shape", [(16, 32), (23, 77), (64, 135), (150, 64)])
def test_the_gradients_are_those_of_the_matrices(shape, bias):
    X = np.random.default_rng(0).normal(size=shape)
    (V, by_V), (W, by_W) = gradients(X, bias)
    hidden = np.maximum(X @ V.T, 0)
    by_output = 2 * np.maximum(hidden @ W.T + bias, 0) / len(X)
    np.testing.assert_allclose(by_W, by_output.T @ hidden, atol=1e-10)
    np.testing.assert_allclose(by_V, (by_output @ W * (hidden > 0)).T @ X, atol=1e-10)


@pytest.mark.parametrize(("width", "batch"), [(32, 32), (37, 16), (42, 40), (64, 32), (72, 64), (129, 20)])
def test_a_gradient_that_is_added_to_is_added_to_once(width, batch):
    X = np.random.default_rng(0).normal(size=(batch, width))
    offsets, layer = [ag.Value(0.0) for _ in range(width)], nn.Layer(width, width, "relu", seed=0)
    for neuron in layer.neurons:
        neuron.b.data = -0.5

    def residual(x):
        h = [a + b for a, b in zip(x, offsets, strict=True)]
        return sum((a + b) ** 2 for a, b in zip(h, layer(h), strict=True))

    ag.compile(residual).backward(X)
    W = np.array([[w.data for w in neuron.w] for neuron in layer.neurons])
    active = np.maximum(X @ W.T - 0.5, 0)
    by_output = 2 * (X + active)
    expected = (by_output + (by_output * (active > 0)) @ W).mean(axis=0)
    np.testing.assert_allclose([x.grad for x in offsets], expected, atol=1e-10)


def test_skipping_zeros_changes_no_bit(monkeypatch):
    X, found = np.random.default_rng(0).normal(size=(40, 70)), []
    for most_dense in 0, 2:
        monkeypatch.setattr(sparse, "_MOST_DENSE", dict.fromkeys(sparse._MOST_DENSE, most_dense))
        found.append([table.tolist() for table in gradients(X, 0)])
    assert found[0] == found[1]


def test_a_forward_product_skips_nothing():
    W = np.array([[ag.Value(1.0) for _ in range(32)] for _ in range(32)])
    W[5, 7].data = np.inf
    X = np.eye(32)[[0] * 32]
    assert np.isnan(ag.compile(lambda x: x @ W).map(X)[:, 7]).all()
