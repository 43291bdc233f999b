"""Steps that two threads share: the same bits as on one, and the same numbers as a loop written by hand."""

import numpy as np
import pytest

import autograd as ag
import nn
from autograd.compiler.backends.llvm import jit, pacing
from autograd.compiler.training import epoch

CASES = {
    "halves of the rows": ([21, 50, 37, 1], 48, None),
    "several blocks": ([21, 50, 37, 1], 150, None),
    "clipped": ([21, 50, 37, 1], 48, 0.1),
    "halves of a wide layer": ([610, 43, 1], 48, None),
    "a wide layer, clipped": ([610, 43, 1], 48, 0.1),
    "a wide layer of whole vectors": ([640, 64, 1], 32, None),
}


def start(sizes, batch):
    random = np.random.default_rng(0)
    model, rows = nn.MLP(sizes[0], sizes[1:], "tanh", seed=0), 3 * batch + 1  # a thread gets none of the last batch
    parameters = model.parameters()
    optimizer = nn.Adam([{"params": parameters[:-40]}, {"params": parameters[-40:-3], "lr": 0.01}])
    return model, optimizer, random.normal(size=(rows, sizes[0])), random.normal(size=rows)


@pytest.mark.parametrize("case", CASES)
def test_threads_change_no_bit(case, monkeypatch):
    sizes, batch, clip_norm = CASES[case]
    monkeypatch.setattr(epoch, "_STINT_WORK", 1)
    found = []
    for cores in 1, 2:
        monkeypatch.setattr(pacing, "_cores", lambda cores=cores: cores)
        model, optimizer, X, y = start(sizes, batch)
        nn.fit(model, X, y, optimizer=optimizer, epochs=10, batch_size=batch, shuffle=False, clip_norm=clip_norm)
        found.append([p.data for p in model.parameters()])
    assert found[0] == found[1]

    model, optimizer, X, y = start(sizes, batch)
    loss = ag.compile(lambda x, y: nn.mse(model(x), y))
    for first in [*range(0, len(X), batch)] * 10:
        model.zero_grad()
        loss.backward(X[first : first + batch], y[first : first + batch])
        nn.clip_grad_norm(optimizer.parameters, clip_norm or np.inf)
        optimizer.step()
    np.testing.assert_allclose(found[0], [p.data for p in model.parameters()], atol=1e-9)


@pytest.mark.parametrize(("sizes", "batch"), [([21, 50, 37, 1], 48), ([45, 19, 1], 12)])
def test_each_kind_of_processor_trains_alike(sizes, batch, monkeypatch):
    found, host = [], jit.host()
    for width, registers in (2, 16), (2, 32), (4, 16), (8, 32):  # SSE, ARM, AVX2 and AVX-512
        target = host._replace(width=width, registers=registers)
        monkeypatch.setattr(jit, "host", lambda target=target: target)
        model, optimizer, X, y = start(sizes, batch)
        nn.fit(model, X, y, optimizer=optimizer, epochs=3, batch_size=batch, shuffle=False)
        found.append([p.data for p in model.parameters()])
    np.testing.assert_allclose(found[1:], found[:1] * 3, atol=1e-10)


def test_a_wide_layer_on_inputs_that_the_model_has_changed():
    model, _, X, y = start([610, 43, 1], 48)
    twin = start([610, 43, 1], 48)[0]
    nn.fit(
        nn.Sequential(lambda x: [ag.tanh(2 * each) for each in x], model), X, y, epochs=2, batch_size=48, shuffle=False
    )
    nn.fit(twin, np.tanh(2 * X), y, epochs=2, batch_size=48, shuffle=False)
    np.testing.assert_allclose(*([p.data for p in each.parameters()] for each in (model, twin)), atol=1e-9)


def test_a_large_image_in_small_batches():
    """Its first product is large, but has too few inputs to halve."""
    X = np.random.default_rng(0).normal(size=(4, 1, 66, 66))
    conv = nn.Conv2d(1, 8, 3, seed=0)
    model = nn.Sequential(conv, lambda image: ag.mean(list(np.ravel(image))))
    expected = np.mean([model(x).data ** 2 for x in X[:2]])
    assert nn.fit(model, X[:2], np.zeros(2), epochs=1).loss == pytest.approx([expected])


class TwoWide(nn.Module):
    """Two layers read the row, and so does the output."""

    def __init__(self):
        self.left, self.right = nn.MLP(600, [40, 1], seed=1), nn.MLP(570, [44, 1], seed=2)

    def forward(self, x):
        return self.left(x[:600]) * self.right(x[:39:-1]) + x[605] * x[3]


@pytest.mark.parametrize("penalty", [0, 0.01])
def test_shared_layers_hand_back_their_weights_and_state(penalty, monkeypatch):
    monkeypatch.setattr(epoch, "_STINT_WORK", 1)
    *_, X, y = start([610, 1], 48)
    found = []
    for in_machine_code in True, False:
        model = TwoWide()
        optimizer, row = nn.Adam(model.parameters()), model.left.layers[0].neurons[0].w
        if not in_machine_code:
            optimizer.step = lambda optimizer=optimizer: nn.Adam.step(optimizer)

        def loss(out, y, row=row):
            return (out - y) ** 2 + (penalty * ag.dot(row, row) if penalty else 0)

        for _ in range(2):
            nn.fit(model, X, y, loss=loss, optimizer=optimizer, epochs=2, batch_size=48, shuffle=False)
        found.append([[p.data for p in model.parameters()], *optimizer.state])
    np.testing.assert_allclose(*found, atol=1e-9)


@pytest.mark.parametrize(("helped_seconds", "least", "most"), [(0.6, 0.9, 1), (3.0, 0, 0.05)])
def test_a_helper_is_kept_only_while_it_saves_time(helped_seconds, least, most, monkeypatch):
    clock, wanted, helped = [0.0], [], []

    def take(start, stop):
        helped.append(wanted[-1])
        clock[0] += helped_seconds if wanted[-1] else 1.0
        return stop

    monkeypatch.setattr(pacing, "_cores", lambda: 2)
    monkeypatch.setattr(pacing, "perf_counter", lambda: clock[0])
    assert pacing.Pacer(1).run(500, take, lambda: None, wanted.append) == 500
    assert least < np.mean(helped) < most and not wanted[-1]
