"""PyTorch's entries: eager, on whole batches, with fused Adam."""

from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
import words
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


def cnn(p: Any, x: Any) -> Any:
    for name in "first", "second":
        x = F.max_pool2d(F.conv2d(x, p[name], p[f"{name}_bias"]), 2).relu()
    return F.linear(x.flatten(1), p["head"])


def lstm(p: Any, x: Any) -> Any:
    """The built-in one, as `torch.nn.LSTM` calls it."""
    gates, biases, zeros = p["gates"].flatten(0, 1), p["biases"].flatten(), x.new_zeros(1, len(x), len(p["head"]))
    weights = [gates[:, : x.shape[2]], gates[:, x.shape[2] :], biases, torch.zeros_like(biases)]
    return torch.lstm(x, (zeros, zeros), weights, True, 1, 0.0, True, False, True)[1][0] @ p["head"]


def gpt(p: Any, tokens: Any) -> Any:
    def norm(x: Any) -> Any:
        return F.rms_norm(x, x.shape[-1:], eps=1e-5)

    x = F.embedding(tokens, p["weights.token"]) + p["weights.place"]
    for block in (f"weights.blocks.{i}" for i in range(words.BLOCKS)):
        h = norm(x)
        parts = (F.linear(h, p[f"{block}.{name}"]) for name in ("query", "key", "value"))
        q, k, v = (part.unflatten(2, (words.HEADS, -1)).transpose(1, 2) for part in parts)
        blend = F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2)
        x = x + F.linear(blend, p[f"{block}.out"])
        x = x + F.linear(F.linear(norm(x), p[f"{block}.up"]).relu(), p[f"{block}.down"])
    return F.linear(norm(x), p["weights.head"]).flatten(0, 1)


MODELS = {model.__name__: model for model in (rnn, transformer, cnn, lstm, gpt)}


def fit(name: str, dtype: Any = torch.float64) -> Entry:
    task = work.training(name)
    p = {key: torch.tensor(array, dtype=dtype, requires_grad=True) for key, array in task.model.state_dict().items()}
    forward = MODELS.get(task.kind) or partial(mlp, activation=getattr(torch, task.kind))
    optimizer = torch.optim.Adam(p.values(), fused=True)
    data = (torch.tensor(a, dtype=dtype if a.dtype.kind == "f" else None).split(task.batch) for a in (task.X, task.y))
    batches = list(zip(*data, strict=True))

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


float32 = partial(fit, dtype=torch.float32)


def clipping_loop(name: str) -> Entry:
    """Line for line the same loop as ours, on a module."""
    task, stages = work.training(name), list[Any]()
    arrays = iter(task.model.state_dict().values())
    for weight, bias in zip(arrays, arrays, strict=True):
        stages += [torch.nn.Linear(*weight.T.shape, dtype=torch.float64), torch.nn.ReLU()]
        stages[-2].load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
    model = torch.nn.Sequential(*stages[:-1])
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    batches = list(zip(torch.tensor(task.X).split(task.batch), torch.tensor(task.y).split(task.batch), strict=True))

    def epoch() -> float:
        total = 0.0
        for X, y in batches:
            model.zero_grad()
            (loss := F.mse_loss(model(X).flatten(), y)).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), work.CLIP_NORM)
            optimizer.step()
            total += loss.item()
        return total / work.BATCHES

    return Entry([epoch(), epoch()], epoch, work.BATCHES)
