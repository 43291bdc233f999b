import os
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

import nn
from autograd import Value

VERSION_1 = Path(__file__).with_name("format_1.safetensors")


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
        assert file.metadata() == {"glassgrad_format": "1"}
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
        (lambda path: save_file(nn.MLP(2, [2, 1]).state_dict(), path, {"glassgrad_format": "2"}), "version 2"),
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
