import json
from functools import reduce
from pathlib import Path

import numpy as np
import pytest

import autograd as ag
import nn

REFERENCE = json.loads(Path(__file__).with_name("reference.json").read_text())
X = REFERENCE["X"]


def through_fit(model, optimizer, loss, y):
    nn.fit(model, X, y, loss=loss, optimizer=optimizer, epochs=10, batch_size=4, shuffle=False)


def by_hand(model, optimizer, loss, y):
    for rows in [range(4), range(4, 7)] * 10:
        optimizer.zero_grad()
        ag.mean(loss(model(X[i]), y[i]) for i in rows).backward()
        optimizer.step()


@pytest.mark.parametrize("train", [through_fit, by_hand])
@pytest.mark.parametrize("run", REFERENCE["runs"], ids=lambda run: f"{run['loss']}-{run['optimizer']}")
def test_twenty_steps(run, train):
    model = nn.Sequential(nn.Layer(2, 3, None), nn.LayerNorm(3), ag.tanh, nn.Layer(3, 2, None))
    model.load_state_dict(REFERENCE["start"])

    class Clipping(getattr(nn, run["optimizer"])):
        def step(self):
            nn.clip_grad_norm(self.parameters, run["clip"])
            super().step()

    optimizer = (Clipping if run["clip"] else getattr(nn, run["optimizer"]))(model.parameters(), **run["options"])
    train(model, optimizer, getattr(nn, run["loss"]), REFERENCE["targets"][run["loss"]])
    end = np.concatenate([array.ravel() for array in model.state_dict().values()])
    np.testing.assert_allclose(end, run["end"], rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    "case", json.loads(Path(__file__).with_name("layer_reference.json").read_text()), ids=lambda case: case["name"]
)
def test_layers(case):
    layer = getattr(nn, case["name"])(*case["args"], **case["options"])
    layer.load_state_dict(case["state"])

    def run(x):
        return np.array(reduce(lambda state, step: layer(step, state), x, None) if "Cell" in case["name"] else layer(x))

    def loss(x):
        out = run(x).ravel()
        return ag.dot(out, np.cos(np.arange(len(out))))

    x = np.frompyfunc(ag.Value, 1, 1)(case["x"])
    loss(x).backward()
    eager = [value.grad for value in (*x.flat, *layer.parameters())]
    layer.zero_grad()
    ag.compile(loss).backward([case["x"]])
    compiled = [*ag.compile(loss).grad(case["x"]).flat, *(p.grad for p in layer.parameters())]
    np.testing.assert_allclose([eager, compiled], [case["gradients"]] * 2, rtol=0, atol=1e-10)
    np.testing.assert_allclose(ag.compile(run)(case["x"]), case["out"], rtol=0, atol=1e-10)
    assert list(layer.state_dict()) == list(case["state"])
