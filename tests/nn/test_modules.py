import copy
import heapq
import math
import pickle
import random

import numpy as np
import pytest
from helpers import PATHS

import autograd as ag
import nn
from autograd import Value
from autograd.compiler.backends.llvm import jit
from nn.parameters import walk


class Cluttered(nn.Module):
    __slots__ = ("scalar",)

    def __init__(self):
        self.scalar, self.nested, self.table = Value(1), [(Value(2), 3.0)], {"k": Value(4)}
        self.array, self.inner = np.array([[Value(5)]]), nn.Neuron(1)
        self.again, self.computed, self.myself, self.text = self.scalar, self.scalar * 2, self, "abc"


def test_parameters_are_found_everywhere_and_once():
    model = Cluttered()
    names, values = zip(*model.named_parameters(), strict=True)
    assert names == ("scalar", "nested.0.0", "table.k", "array.0.0", "inner.w.0", "inner.b")
    assert list(values) == model.parameters()
    other = Cluttered()
    other.load_state_dict(model.state_dict())
    assert [p.data for p in other.parameters()] == [p.data for p in values]
    assert "inner: Neuron(1, relu)" in repr(model)


def test_a_layer_used_twice_is_stepped_once():
    layer = nn.Layer(1, 1, None, bias=False)
    layer.load_state_dict({"weight": [[3]]})
    model = nn.Sequential(layer, layer)
    assert len(model.parameters()) == 1
    nn.fit(model, [1], [8], optimizer=nn.SGD(model.parameters() * 2, lr=0.1), epochs=1)
    assert layer.neurons[0].w[0].data == pytest.approx(3 - 0.1 * 12)


def test_shapes_of_outputs():
    assert isinstance(nn.MLP(2, [3, 1, 1])([1, 2]), Value)
    assert len(nn.MLP(2, [3])(np.ones(2))) == 3
    assert len(nn.Layer(2, 1)(x for x in (1, 2))) == 1
    assert len(nn.Sequential(nn.Embedding(5, 2), nn.Layer(6, 4))([0, 1, 4])) == 4


def test_a_wide_network_has_gradients():
    model = nn.MLP(784, [256, 1], seed=0)
    model(np.ones(784)).backward()
    assert any(w.grad for neuron in model.layers[0].neurons for w in neuron.w)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: nn.Neuron(2)([1]), "takes 2 inputs .* got 1"),
        (lambda: nn.Neuron(2)([1, 2, 3]), "takes 2 inputs .* got 3"),
        (lambda: nn.LayerNorm(2)([1]), "takes 2 inputs"),
        (lambda: nn.MLP(2, []), "at least one layer"),
        (lambda: nn.MLP(2, [0, 1]), "n_out"),
        (lambda: nn.Layer(2, 2, "rleu"), "unknown activation"),
        (lambda: nn.Dropout(2), "from 0 to 1"),
        (lambda: nn.Embedding(3, 2)(-1), "from 0 to 2"),
        (lambda: nn.mse([1, 2], [1]), "2 numbers"),
        (lambda: nn.cross_entropy([1, 2], 2), "from 0 to 1"),
        (lambda: nn.cross_entropy([1, 2], [0, 1]), "one-hot"),
        (lambda: nn.cross_entropy(Value(1), 0), "use bce_with_logits"),
        (lambda: nn.bce_with_logits(Value(1), -1), "from 0 to 1"),
        (lambda: nn.fit(nn.Neuron(1), [1, 2], [1, -1], loss=nn.bce_with_logits), "row 1: .* one is -1"),
        (lambda: nn.MLP(2, [2], output=ag.softmax), "whole layer"),
        (lambda: nn.Adam([]), "at least one parameter"),
        (lambda: nn.SGD([Value(1)], lr=-1), "lr"),
        (lambda: nn.Adam([Value(1) * 2]), "leaf"),
    ],
)
def test_bad_arguments(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()


def test_a_neuron_always_sees_its_current_weights():
    layer = nn.Layer(1, 1, None)
    (neuron,) = layer.neurons
    for edit, expected in [
        (lambda: setattr(neuron.w[0], "data", 2), 2),
        (lambda: neuron.w.__setitem__(0, Value(3)), 3),
        (lambda: setattr(neuron, "b", Value(1)), 4),
        (lambda: neuron.w.__setitem__(0, 5.0), 6),
        (lambda: neuron.w.__setitem__(0, Value(5)) or setattr(neuron, "b", None), 5),
    ]:
        edit()
        assert layer([1])[0].data == neuron([1]).data == nn.predict(layer, [1])[0] == expected


def test_initialisation_suits_the_activation_and_repeats():
    assert nn.Layer(200, 50, seed=0).state_dict()["weight"].std() == pytest.approx(math.sqrt(2 / 200), rel=0.05)
    assert nn.Layer(200, 50, "tanh", seed=0).state_dict()["weight"].std() == pytest.approx(math.sqrt(2 / 250), rel=0.05)
    outputs = []
    for seed in 1, 1, 2:
        random.seed(seed)
        outputs.append(nn.MLP(2, [3, 1], "tanh")([1, 2]).data)
    assert outputs[0] == outputs[1] != outputs[2]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_of_a_used_model_is_independent(clone):
    model = nn.Sequential(nn.MLP(2, [3, 1], "leaky_relu", seed=0), nn.Dropout(0))
    before = nn.predict(model, [[1, 2]])
    model([1, 2])
    twin = clone(model)
    twin([1, 2]).backward()
    assert any(p.grad for p in twin.parameters()) and not any(p.grad for p in model.parameters())
    nn.fit(twin, [[1, 2]], [5])
    assert nn.predict(model, [[1, 2]]) == before != nn.predict(twin, [[1, 2]])


def test_dropout():
    dropout = nn.Dropout(0.25, seed=0)
    masks = ag.compile(dropout).map(np.ones((2000, 4)))
    assert set(masks.flat) == {0, 1 / 0.75} and (masks == 0).mean() == pytest.approx(0.25, abs=0.02)
    twin = nn.Dropout(0.25, seed=0)
    assert masks[:9].tolist() == [twin([1] * 4) for _ in range(9)]
    assert (nn.predict(dropout, np.ones((5, 4))) == 1).all() and dropout.training
    assert dropout.eval()([1, 2]) == [1, 2]
    assert nn.Dropout(1)([1]) == [0]


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(
    ("loss", "point", "expected"),
    [
        (lambda z: nn.bce_with_logits(z, 0), [0], [math.log(2), 0.5]),
        (lambda z: nn.bce_with_logits(z, 1), [40], [math.exp(-40), -math.exp(-40)]),
        (lambda z: nn.bce_with_logits(z, 1), [-1e300], [1e300, -1]),
        (lambda a, b: nn.cross_entropy([a, b], 1), [1e17, 1e17], [math.log(2), 0.5, -0.5]),
        (lambda a, b: nn.mse([a, b], np.array([[1], [2]])), [1, 2], [0, 0, 0]),
        (lambda p: nn.hinge(p, 0), [0.5], [1.5, 1]),
    ],
)
def test_losses_at_their_edges(path, loss, point, expected):
    assert path(loss, point) == pytest.approx(expected, rel=1e-12, abs=0)


def test_adam_with_a_tiny_gradient():
    p = Value(1)
    p.grad = 1e-8
    nn.Adam([p], lr=0.1).step()
    assert p.data == pytest.approx(0.95)


def test_a_step_that_would_not_be_finite_changes_nothing():
    a, b = Value(1), Value(1)
    for gradient, lr in (math.nan, 0.1), (1e300, 1e300):
        optimizer = nn.SGD([a, b], lr, momentum=0.9)
        a.grad, b.grad = 1, gradient
        with pytest.raises(nn.DivergenceError, match="parameter 1"):
            optimizer.step()
        assert (a.data, b.data, optimizer.steps, optimizer.state.any()) == (1, 1, 0, False)


@pytest.mark.parametrize("has_llvm", [True, False])
def test_a_later_step_that_fails_is_taken_back_whole(has_llvm, monkeypatch):
    monkeypatch.setattr(jit, "is_available", lambda: has_llvm)
    weights = [Value(i) for i in range(21)]
    optimizer = nn.Adam([{"params": weights[:9]}, {"params": weights[9:], "amsgrad": True}])
    for place, w in enumerate(weights):
        w.grad = place + 1
    optimizer.state[2, :9] = 5  # which the first group's rule never writes
    optimizer.step()
    before = [w.data for w in weights], optimizer.state.tolist()
    weights[-1].grad = math.inf
    with pytest.raises(nn.DivergenceError, match="parameter 20"):
        optimizer.step()
    assert ([w.data for w in weights], optimizer.state.tolist()) == before


@pytest.mark.parametrize("error", [KeyError, KeyboardInterrupt])
def test_a_step_whose_rule_raises_changes_nothing(error):
    def checked(x):
        if x == 9:
            raise error
        return x

    op = ag.define_op("checked", checked, lambda x, out: 1)

    class Summing(nn.Optimizer):
        remembers = ("total",)

        def update(self, w, grad, state, t):
            state.total = state.total + grad
            return w - op(grad)

    weights = [Value(1) for _ in range(4)]
    optimizer = Summing(weights, lr=1)
    for w, gradient in zip(weights, [1, 2, 9, 3], strict=True):
        w.grad = gradient
    with pytest.raises(error):
        optimizer.step()
    assert ([w.data for w in weights], optimizer.steps, optimizer.state.any()) == ([1] * 4, 0, False)


def test_a_step_uses_a_state_that_was_loaded_after_the_last():
    w = Value(0)
    w.grad, optimizer = 1, nn.SGD([w], 1, momentum=0.5)
    optimizer.step()
    saved = optimizer.state_dict()
    optimizer.step()
    optimizer.load_state_dict(saved)
    optimizer.step()
    assert w.data == -1 - 1.5 - 1.5


def test_a_loop_in_micrograds_style():
    random.seed(0)
    model, X, y = nn.MLP(2, [8, 8, 1]), np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([-1, 1, 1, -1])
    for _ in range(150):
        scores = list(map(model, [list(map(Value, row)) for row in X]))
        margins = [(1 + -label * score).relu() for label, score in zip(y, scores, strict=True)]
        loss = sum(margins) * (1.0 / len(margins)) + 1e-4 * sum(p * p for p in model.parameters())
        model.zero_grad()
        loss.backward()
        for p in model.parameters():
            p.data -= 0.1 * p.grad
    assert [score.data > 0 for score in scores] == list(y > 0)


def test_each_list_of_parameters_is_the_callers_own():
    model = nn.MLP(2, [3, 1])
    first, second = model.parameters(), model.parameters()
    first.clear()
    assert len(second) == 13
    del second
    model.parameters().pop()
    assert len(model.parameters()) == 13


def test_an_edit_inside_an_array_of_weights_is_noticed():
    model = nn.Module()
    model.cube, model.ragged = np.vectorize(Value)(np.zeros((2, 2, 2))), np.array([None, None])
    model.ragged[0] = np.array([Value(1.0), Value(2.0)])
    assert len(model.parameters()) == 10
    model.cube[1, 0, 1] = first = Value(3.0)
    assert model.parameters()[5] is first
    model.ragged[0][1] = last = Value(4.0)
    assert model.parameters()[-1] is last


def test_a_model_that_lists_its_own_weights_is_cleared_and_clipped_by_that_list():
    class Own(nn.Module):
        def parameters(self):
            yield from self.listed

    model, weights = Own(), [Value(1.0), Value(2.0), Value(3.0)]
    (optimizer := nn.SGD(weights, 0.0)).step()
    for model.listed in weights, weights[:2], [weights[0], weights[2], weights[2]]:
        for w in optimizer.parameters:
            w.grad = 1.0
        assert nn.clip_grad_norm(model.parameters(), 10) == len(set(model.listed)) ** 0.5
        model.zero_grad()
        assert [w.grad for w in weights] == [w not in model.listed for w in weights]
    with pytest.raises(TypeError, match="float"):
        nn.clip_grad_norm([*weights[:2], 3.0], 10)


def test_edits_that_call_no_method_of_a_list_are_noticed():
    neuron, x = nn.Neuron(8, None, seed=0), list(range(8))
    (f := ag.compile(neuron))(x)
    heapq.heapify(neuron.w)
    assert f(x) == pytest.approx(neuron(x).data)
    heapq.heappop(neuron.parameters())
    assert len(neuron.parameters()) == 9


def test_a_submodule_that_lists_its_own_weights_is_asked_again():
    elsewhere = [Value(1.0)]

    class Own(nn.Module):
        def parameters(self):
            return elsewhere[:]

    model = nn.Sequential(Own())
    assert model.parameters() == elsewhere and walk(model) is walk(model)
    elsewhere.append(Value(2.0))
    assert model.parameters() == elsewhere
    elsewhere[0] = 1.0
    assert len(model.parameters()) == 1
    model.parameters()[0] = np.ones(2)
    assert model.parameters() == elsewhere[1:]


def test_a_class_in_place_of_an_instance():
    for mistake in (
        lambda: nn.fit(nn.MLP, [1], [1]),
        lambda: nn.predict(nn.MLP, [1]),
        lambda: nn.Layer(2, 2, nn.Dropout),
    ):
        with pytest.raises(TypeError, match="is the class"):
            mistake()


def test_more_of_pytorchs_arguments():
    assert list(nn.LayerNorm(2, bias=False).state_dict()) == ["weight"]
    bare = nn.LayerNorm(2, elementwise_affine=False)
    assert not bare.state_dict() and [x.data for x in bare([Value(1), 3])] == pytest.approx([-1, 1], abs=1e-5)
    optimizer = nn.SGD(params=[w := Value(1)])
    w.grad = 1
    optimizer.zero_grad(set_to_none=True)
    assert w.grad == 0


def test_a_pooling_window_that_lies_wholly_in_the_padding():
    assert nn.MaxPool2d(2, padding=1, dilation=2)([[5.0]]) == [[[-np.inf]]]
