"""Writes the fixtures of the installed release into the current folder, as in `make_fixtures.py 0_2`."""

import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import autograd
import nn


def main(version):
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(size=(12, 2)), columns=["a", "b"])
    dense = nn.Sequential(
        nn.Layer(2, 4, autograd.leaky_relu, seed=0),
        nn.LayerNorm(4),
        nn.Dropout(0.2, seed=1),
        autograd.gelu,
        nn.GRUCell(4, 3, seed=2),
        nn.MLP(3, [3, 1], "tanh", seed=3),
        autograd.compile(autograd.softplus),
    )
    images = nn.Sequential(
        nn.Conv2d(1, 2, 2, padding=1, seed=0), nn.MaxPool2d(2), nn.AvgPool2d(2), nn.Layer(2, 2), autograd.softmax
    )
    tokens = nn.Sequential(nn.Embedding(5, 2, seed=0), nn.LSTMCell(6, 2, seed=1), nn.Neuron(4, np.sin, seed=2))
    groups = [{"params": dense[0].parameters(), "lr": 0.05}, {"params": dense[4].parameters()}]
    runs = [
        (dense, nn.AdamW(groups, 0.01, amsgrad=True), table, table.a * table.b),
        (images, nn.SGD(images.parameters(), 0.1, 0.9), generator.random((12, 1, 4, 4)), generator.random((12, 2))),
        (tokens, nn.RMSprop(tokens.parameters()), generator.integers(0, 5, (12, 3)), generator.random(12)),
    ]
    saved = []
    for number, (model, optimizer, X, y) in enumerate(runs):
        options = {"epochs": 2, "batch_size": 5, "seed": 0, "metrics": [nn.mae]}
        history = nn.fit(model, X, y, optimizer=optimizer, validation=(X, y), **options)
        nn.save(model, f"release_{version}_model_{number}.safetensors")
        nn.save(optimizer, f"release_{version}_optimizer_{number}.safetensors")
        run = {"objects": pickle.dumps((model, optimizer, history)), "val_mae": history.val_mae}
        run |= {"X": np.asarray(X).tolist(), "y": np.asarray(y).tolist(), "before": nn.predict(model, X).tolist()}
        saved.append(run | {"losses": nn.fit(model, X, y, optimizer=optimizer, **options).loss})
    Path(f"release_{version}.pickle").write_bytes(pickle.dumps(saved))


if __name__ == "__main__":
    main(sys.argv[1])
