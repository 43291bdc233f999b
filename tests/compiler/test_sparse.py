"""A dense layer's gradient, however many of its neurons are off."""

import numpy as np
import pytest

import autograd as ag
import nn
from autograd.compiler.backends.llvm import jit, sparse


@pytest.fixture(autouse=True)
def few_registers(monkeypatch):
    target = jit.host()._replace(width=4, registers=16)
    monkeypatch.setattr(jit, "host", lambda: target)


def gradient(X, bias):
    layer = nn.Layer(X.shape[1], 11, "relu", seed=0)
    for neuron in layer.neurons:
        neuron.b.data = bias
    ag.compile(lambda x: sum(h * h for h in layer(x))).backward(X)
    return np.array([[[w.data, w.grad] for w in neuron.w] for neuron in layer.neurons]).transpose(2, 0, 1)


@pytest.mark.parametrize("bias", [-100, 0, 100])
@pytest.mark.parametrize("shape", [(16, 32), (23, 77), (64, 105), (150, 64)])
def test_the_gradient_is_that_of_the_matrix(shape, bias):
    X = np.random.default_rng(0).normal(size=shape)
    W, found = gradient(X, bias)
    np.testing.assert_allclose(found, 2 * np.maximum(W @ X.T + bias, 0) @ X / len(X), atol=1e-12)


def test_skipping_zeros_changes_no_bit(monkeypatch):
    X, found = np.random.default_rng(0).normal(size=(40, 70)), []
    for most_dense in 0, 2:
        monkeypatch.setattr(sparse, "_MOST_DENSE", most_dense)
        found.append(gradient(X, 0).tolist())
    assert found[0] == found[1]
