"""PyTorch's entries: eager, on whole batches, with fused Adam."""

from typing import Any

import torch
import torch.nn.functional as F
import work
from transformer import DIGITS, HEADS, WIDTH
from work import Entry


def linear(p: Any, name: str, x: Any) -> Any:
    return F.linear(x, p[f"{name}.weight"], p[f"{name}.bias"])


def mlp(p: Any, x: Any, activation: Any) -> Any:
    for i in range(len(p) // 2 - 1):
        x = activation(linear(p, f"layers.{i}", x))
    return linear(p, f"layers.{len(p) // 2 - 1}", x)


def rnn(p: Any, x: Any) -> Any:
    memory = x.new_zeros(len(x), len(p["readout.w"]))
    for column in x.split(1, dim=1):
        memory = linear(p, "cell.mix", torch.cat([column, memory], 1)).tanh()
    return memory @ p["readout.w"] + p["readout.b"]


def transformer(p: Any, tokens: Any) -> Any:
    def norm(name: str, x: Any) -> Any:
        return F.layer_norm(x, (WIDTH,), p[f"{name}.weight"], p[f"{name}.bias"])

    def heads(name: str, x: Any) -> Any:
        return linear(p, f"attention.{name}", x).unflatten(2, (HEADS, -1)).transpose(1, 2)

    x = F.embedding(tokens, p["token.weight"]) + p["position.weight"]
    h = norm("norm1", x)
    blend = F.scaled_dot_product_attention(
        heads("query", h[:, DIGITS - 1 :]), heads("key", h), heads("value", h), _CAUSAL
    )
    x = x[:, DIGITS - 1 :] + linear(p, "attention.out", blend.transpose(1, 2).flatten(2))
    x = x + linear(p, "mlp.layers.1", linear(p, "mlp.layers.0", norm("norm2", x)).relu())
    return linear(p, "head", x).flatten(0, 1)


_CAUSAL = torch.ones(DIGITS, 2 * DIGITS - 1, dtype=torch.bool).tril(DIGITS - 1)


def fit(name: str) -> Entry:
    task = work.training(name)
    p = {key: torch.tensor(array, requires_grad=True) for key, array in task.model.state_dict().items()}
    forward = {"rnn": rnn, "transformer": transformer}.get(task.kind) or (
        lambda p, x: mlp(p, x, getattr(torch, task.kind))
    )
    optimizer = torch.optim.Adam(p.values(), fused=True)
    batches = list(zip(torch.tensor(task.X).split(task.batch), torch.tensor(task.y).split(task.batch), strict=True))

    def epoch() -> float:
        total = 0.0
        for X, y in batches:
            optimizer.zero_grad()
            out = forward(p, X)
            loss = F.cross_entropy(out, y.flatten()) if task.classifies else F.mse_loss(out.flatten(), y)
            loss.backward()
            optimizer.step()
            total += loss.item()
        return total / work.BATCHES

    return Entry([epoch(), epoch()], epoch, work.BATCHES)


own_loop = fit
