"""Checks an installed glassgrad: it trains, draws a PNG and saves both pages."""

import shutil
from importlib.resources import files

import nn
import viz

assert shutil.which("dot") is None
assert all((files(package) / "py.typed").is_file() for package in ("autograd", "nn", "viz"))
model = nn.MLP(1, [8, 1], seed=0)
history = nn.fit(model, [0, 1, 2, 3], [0, 1, 4, 9], epochs=3000)
assert history.loss[-1] < history.loss[0] / 10
loss = nn.mse(model([2]), 4)
assert viz.draw(loss).save("loss.png").read_bytes().startswith(b"\x89PNG")
assert "importmap" in viz.explain(loss).save("loss.html").read_text("utf-8")
assert "takeBatch" in viz.playground(model, [0, 1], [0, 1]).html
print("the installed package trains, draws and explains")
