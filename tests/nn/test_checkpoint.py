import builtins
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open
from safetensors.numpy import load, load_file, save_file

import nn
from autograd import Value

VERSION_1 = Path(__file__).parent / "released/format_1.safetensors"


def weights(model):
    return [p.data for p in model.parameters()]


def test_format_version_1_opens():
    model = nn.MLP(2, [2, 1])
    nn.load(model, VERSION_1)
    assert weights(model) == [n / 8 for n in range(9)]


def test_the_layout_is_pytorchs(tmp_path):
    model, path = nn.MLP(3, [2, 1]), tmp_path / "m.safetensors"
    nn.save(model, path)
    with safe_open(path, "numpy") as file:
        assert file.metadata() == {"glassgrad_format": "2"}
        assert file.get_tensor("layers.0.weight").tolist() == [[w.data for w in n.w] for n in model.layers[0].neurons]
    save_file({name: array.astype(np.float32) for name, array in model.state_dict().items()}, path)
    other = nn.MLP(3, [2, 1])
    nn.load(other, path)
    assert weights(other) == pytest.approx(weights(model), rel=1e-6)


def test_every_parameter_is_saved(tmp_path):
    class Leaky(nn.Module):
        def __init__(self, slope):
            self.slope = Value(slope)

        def forward(self, x):
            return x.leaky_relu(self.slope)

    class Secretive(nn.Module):
        def __init__(self, number):
            hidden = Value(number)
            self.reveal = lambda: hidden

        def parameters(self):
            return [self.reveal()]

    def make(n):
        return nn.Sequential(nn.Layer(1, 2, Leaky(n), bias=False), nn.Embedding(2, 2), Secretive(n))

    model, other = make(1), make(2)
    nn.save(model, tmp_path / "m")
    nn.load(other, tmp_path / "m")
    assert weights(other) == weights(model) and len(weights(model)) == 8


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(VERSION_1.read_bytes()[:-5]), "not a whole safetensors file"),
        (lambda path: path.write_text("hello"), "not a whole safetensors file"),
        (lambda path: nn.save(nn.MLP(2, [2, 2]), path), r"layers.1.weight has shape \(2, 2\)"),
        (lambda path: nn.save(nn.MLP(2, [2]), path), "lacks layers.1.weight"),
        (lambda path: nn.save(nn.MLP(2, [2, 1, 1]), path), "unknown layers.2"),
        (lambda path: save_file(nn.MLP(2, [2, 1]).state_dict(), path, {"glassgrad_format": "3"}), "version 3"),
    ],
)
def test_a_bad_file_changes_nothing(tmp_path, spoil, message):
    model = nn.MLP(2, [2, 1])
    before = weights(model)
    spoil(tmp_path / "m")
    with pytest.raises(ValueError, match=message):
        nn.load(model, tmp_path / "m")
    assert weights(model) == before


def test_a_tied_layer_takes_one_name_or_two_that_agree():
    layer = nn.Layer(1, 1, bias=False)
    model = nn.Sequential(layer, layer)
    model.load_state_dict({"1.weight": [[3]]})
    with pytest.raises(ValueError, match="tied"):
        model.load_state_dict({"0.weight": [[1]], "1.weight": [[2]]})
    assert weights(model) == [3]


def test_another_kind_of_optimizers_state_is_refused():
    with pytest.raises(ValueError, match="does not fit"):
        nn.Adam([Value(1)]).load_state_dict(nn.SGD([Value(1)]).state_dict())


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError("no space left")

    (tmp_path / "m").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        nn.save(nn.MLP(2, [1]), tmp_path / "m")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="there are no named pipes here")
def test_a_named_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    model = nn.Layer(2, 1)
    with ThreadPoolExecutor() as pool:
        received = pool.submit(pipe.read_bytes)
        nn.save(model, pipe)
        assert load(received.result())["weight"].tolist() == model.state_dict()["weight"].tolist()
    assert pipe.is_fifo()


@pytest.mark.parametrize("frozen", [MappingProxyType, *filter(None, [getattr(builtins, "frozendict", None)])])
def test_layers_in_a_frozen_mapping_are_trained_and_saved(frozen, tmp_path):
    class Model(nn.Module):
        def __init__(self, scale):
            self.parts = frozen({"out": nn.Neuron(1, None, seed=0), "scale": np.float64(scale)})

        def forward(self, x):
            return self.parts["out"](x) * self.parts["scale"]

    model, other = Model(2), Model(3)
    nn.fit(model, [0, 1], [1, 3], optimizer=nn.SGD(model.parameters(), 0.1), epochs=200)
    nn.save(model, tmp_path / "m")
    nn.load(other, tmp_path / "m")
    assert nn.predict(other, [0, 1]) == pytest.approx([1, 3])


class Scaled(nn.Module):
    def __init__(self, mean=None):
        self.mean, self.order, self._scratch = mean, np.array([0, 0]), np.ones(5)
        self.neuron = nn.Neuron(2, None)

    def forward(self, x):
        return self.neuron((x - self.mean)[self.order])


@pytest.mark.parametrize("mean", [None, 0.0, np.zeros(2), np.zeros(2, int), pd.Series([0.0, 0.0])])
def test_format_version_2_opens_with_its_arrays_and_columns(mean):
    model = Scaled(mean)
    nn.load(model, VERSION_1.with_name("format_2.safetensors"))
    model.mean = np.asarray(model.mean)
    assert nn.predict(model, pd.DataFrame({"b": [5.0], "a": [3.0]})).tolist() == [32.5]
    with pytest.raises(ValueError, match=r"\['a', 'c'\], but the model was fitted on \['a', 'b'\]"):
        nn.predict(model, pd.DataFrame({"a": [5.0], "c": [3.0]}))
    assert list(model.state_dict()) == ["neuron.w", "neuron.b", "mean", "order"]


def test_format_1_leaves_what_it_never_held():
    @dataclass
    class Extra:
        gain: Value

    model = nn.MLP(2, [2, 1])
    model.mean, model.extra = np.ones(2), Extra(Value(7))
    nn.load(model, VERSION_1)
    assert weights(model) == [*(n / 8 for n in range(9)), 7] and model.mean.tolist() == [1, 1]


def test_what_version_0_1_pickled_and_saved_goes_on_training():
    for reload in False, True:
        saved = pickle.loads(VERSION_1.with_name("release_0_1.pickle").read_bytes())
        model, optimizer, X = saved["model"], saved["optimizer"], [[1, 2], [3, -1]]
        if reload:
            nn.load(optimizer := nn.SGD(model.parameters()), VERSION_1.with_name("format_1_optimizer.safetensors"))
        assert nn.predict(model, X) == pytest.approx(saved["predictions"])
        assert model.parameters()[0].label == "first" and "3 epochs" in repr(saved["history"])
        losses = nn.fit(model, X, [0, 1], optimizer=optimizer, epochs=3, seed=0).loss
        assert losses == pytest.approx([0.2598801819985999, 0.2808916320109342, 0.2662630832143858], rel=1e-10)


@pytest.mark.parametrize("number", range(3))
@pytest.mark.parametrize("from_checkpoints", [False, True])
def test_what_version_0_2_pickled_and_saved_goes_on_training(number, from_checkpoints):
    saved = pickle.loads(VERSION_1.with_name("release_0_2.pickle").read_bytes())[number]
    model, optimizer, history = pickle.loads(saved["objects"])
    if from_checkpoints:
        optimizer.steps = optimizer.state[:] = 0
        for parameter in model.parameters():
            parameter.data = 0
        nn.load(model, VERSION_1.with_name(f"release_0_2_model_{number}.safetensors"))
        nn.load(optimizer, VERSION_1.with_name(f"release_0_2_optimizer_{number}.safetensors"))
    X, y = np.array(saved["X"]), saved["y"]
    assert history.val_mae == saved["val_mae"]
    np.testing.assert_allclose(nn.predict(model, X), saved["before"], rtol=1e-12)
    losses = nn.fit(model, X, y, optimizer=optimizer, epochs=2, batch_size=5, seed=0).loss
    assert losses == pytest.approx(saved["losses"], rel=1e-10)


def test_a_transposed_array_is_saved_as_it_reads(tmp_path):
    class Transposing(nn.Layer):
        def state_dict(self):
            return {"w": super().state_dict()["weight"].T}

    nn.save(layer := Transposing(3, 2), tmp_path / "m")
    assert load_file(tmp_path / "m")["w"].tolist() == layer.state_dict()["w"].tolist()


def test_errors_name_the_users_file(tmp_path):
    header = b'{"w":{"dtype":"F8_E4M3","shape":[1],"data_offsets":[0,1]}}'
    (tmp_path / "m").write_bytes(len(header).to_bytes(8, "little") + header + b"\0")
    with pytest.raises(ValueError, match="F8_E4M3"):
        nn.load(nn.Neuron(1), tmp_path / "m")
    (tmp_path / "folder").mkdir()
    with pytest.raises(OSError, match=r"folder'$"):
        nn.save(nn.Neuron(1), tmp_path / "folder")
