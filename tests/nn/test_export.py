from importlib.util import find_spec

import numpy as np
import onnx
import pytest
from convolution import network
from transformer import Transformer

import autograd as ag
import nn
from autograd.op import OPS

RANDOM = np.random.default_rng(0)


@pytest.fixture
def served(tmp_path):
    if find_spec("onnxruntime"):
        from onnxruntime import InferenceSession as Runtime
    else:  # it comes late to a new Python
        from onnx.reference import ReferenceEvaluator as Runtime

    def serve(model, examples, X):
        nn.export(model, tmp_path / "model.onnx", examples)
        onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
        with np.errstate(all="ignore"):
            return Runtime(str(tmp_path / "model.onnx")).run(None, {"input": np.asarray(X, float)})

    return serve


@pytest.mark.parametrize("name", [*OPS, "max", "min", "var", "logsumexp", "softmax"])
def test_every_op(served, name):
    def model(x):
        return OPS[name](*x[: len(OPS[name].partials)]) if name in OPS else getattr(ag, name)(x)

    X = np.vstack(
        [RANDOM.normal(size=(200, 3)) * 10.0 ** RANDOM.integers(-3, 2, (200, 3)), RANDOM.integers(-2, 3, (50, 3))]
    )
    np.testing.assert_allclose(*served(model, X[:1], X), nn.predict(model, X), rtol=1e-12, atol=1e-14)


def recurrent(x, cell=nn.LSTMCell(1, 3, seed=0)):  # noqa: B008
    state = None
    for number in x:
        state = cell(number, state)
    return state[0]


@pytest.mark.parametrize(
    ("model", "X", "products"),
    [
        (nn.Sequential(nn.MLP(4, [9, 9, 1], seed=0), nn.Dropout()), RANDOM.normal(size=(7, 4)), 3),
        (
            nn.Sequential(nn.Conv2d(1, 4, 3, padding=1), ag.relu, nn.MaxPool2d(2), nn.Layer(36, 3)),
            RANDOM.normal(size=(7, 6, 6)),
            2,
        ),
        (network(), RANDOM.random((7, 1, 28, 28)), 3),
        (Transformer(), RANDOM.integers(0, 10, (7, 11)), 6),
        (recurrent, RANDOM.normal(size=(7, 5)), 4),
    ],
)
def test_models(served, tmp_path, model, X, products):
    np.testing.assert_allclose(*served(model, X[:2], X), nn.predict(model, X), rtol=1e-10, atol=1e-13)
    assert [node.op_type for node in onnx.load(tmp_path / "model.onnx").graph.node].count("MatMul") == products


def test_branches_lookups_and_several_outputs(served):
    def model(x):
        return {"a": ag.take([5, 6, 7, 8], x[0]) if x[1] > 0 else x[1], "b": [1.5, x[1]]}

    a, b = served(model, [[0, 1], [1, -1]], [[3, 2], [0, -2], [9, 1]])
    np.testing.assert_equal([a, b[:, 0]], [[8, -2, np.nan], [1.5, 1.5, np.nan]])


@pytest.mark.parametrize(
    "model",
    [
        lambda x: x[0] if x[0] > 0 else 0,
        lambda x, op=ag.define_op("own", abs, lambda x, out: 1): op(x[0]),  # noqa: B008
        lambda x: x[0] + ag.uniform(RANDOM),
        lambda x: float(x[0]),
    ],
)
def test_what_cannot_be_exported_is_refused_by_its_line(tmp_path, model):
    with pytest.raises(ag.TraceError, match=rf"line {model.__code__.co_firstlineno}"):
        nn.export(model, tmp_path / "model.onnx", [1.0, 2.0])
    assert not list(tmp_path.iterdir())


def test_constants_that_round_to_0_or_1_in_float32_are_kept(served):
    def model(x):
        return ag.log(x[0] + 1e-100) + ag.log(-(x[0] - 1e-100)) + 1e9 * (x[1] * (1 + 1e-9) - x[1] / (1 + 2e-9))

    np.testing.assert_allclose(*served(model, [[0.0, 1.0]], [[0.0, 2.0]]), [2 * np.log(1e-100) + 6], rtol=1e-7)
