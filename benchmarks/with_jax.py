"""JAX's entries: a whole epoch in `lax.scan`, or one jitted step at a time."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import words
import work
from simulations import MIXTURE, SAMPLE, SIMULATIONS, surprise
from transformer import DIGITS, HEADS, WIDTH
from work import Entry

jax.config.update("jax_enable_x64", True)


def linear(p: Any, name: str, x: Any) -> Any:
    return x @ p[f"{name}.weight"] + p[f"{name}.bias"]


def mlp(p: Any, x: Any, activation: Any) -> Any:
    for i in range(len(p) // 2 - 1):
        x = activation(linear(p, f"layers.{i}", x))
    return linear(p, f"layers.{len(p) // 2 - 1}", x)


def rnn(p: Any, x: Any) -> Any:
    memory = jnp.zeros((len(x), len(p["readout.w"])))
    for t in range(x.shape[1]):
        memory = jnp.tanh(linear(p, "cell.mix", jnp.concatenate([x[:, t : t + 1], memory], 1)))
    return memory @ p["readout.w"] + p["readout.b"]


def transformer(p: Any, tokens: Any) -> Any:
    def norm(name: str, x: Any) -> Any:
        centred = x - x.mean(-1, keepdims=True)
        return (
            centred * jax.lax.rsqrt((centred**2).mean(-1, keepdims=True) + 1e-5) * p[f"{name}.weight"]
            + p[f"{name}.bias"]
        )

    def heads(name: str, x: Any) -> Any:
        return linear(p, f"attention.{name}", x).reshape(*x.shape[:2], HEADS, -1)

    x = p["token.weight"][tokens] + p["position.weight"]
    h = norm("norm1", x)
    scores = jnp.einsum("bqhd,bkhd->bhqk", heads("query", h[:, DIGITS - 1 :]), heads("key", h)) / (WIDTH / HEADS) ** 0.5
    weights = jax.nn.softmax(jnp.where(jnp.tri(DIGITS, 2 * DIGITS - 1, DIGITS - 1), scores, -jnp.inf))
    blend = jnp.einsum("bhqk,bkhd->bqhd", weights, heads("value", h)).reshape(len(x), DIGITS, WIDTH)
    x = x[:, DIGITS - 1 :] + linear(p, "attention.out", blend)
    x = x + linear(p, "mlp.layers.1", jax.nn.relu(linear(p, "mlp.layers.0", norm("norm2", x))))
    return linear(p, "head", x)


def cnn(p: Any, x: Any) -> Any:
    x = x.transpose(0, 2, 3, 1)
    for name in "first", "second":
        x = jax.lax.conv_general_dilated(x, p[name], (1, 1), "VALID", dimension_numbers=("NHWC", "WHIO", "NHWC"))
        half = x.shape[1] // 2
        x = x[:, : 2 * half, : 2 * half].reshape(len(x), half, 2, half, 2, -1) + p[f"{name}_bias"]
        x = jax.nn.relu(x.max((2, 4)))
    return x.transpose(0, 3, 1, 2).reshape(len(x), -1) @ p["head"]


def lstm(p: Any, x: Any) -> Any:
    gates, biases = p["gates"].swapaxes(1, 2).reshape(len(p["gates"]), -1), p["biases"].T.ravel()

    def step(state: Any, x: Any) -> Any:
        i, f, g, o = jnp.split(jnp.concatenate([x, state[0]], 1) @ gates + biases, 4, 1)
        c = jax.nn.sigmoid(f) * state[1] + jax.nn.sigmoid(i) * jnp.tanh(g)
        return (jax.nn.sigmoid(o) * jnp.tanh(c), c), None

    zeros = jnp.zeros((len(x), len(p["head"])))
    return jax.lax.scan(step, (zeros, zeros), x.swapaxes(0, 1))[0][0] @ p["head"]


def gpt(p: Any, tokens: Any) -> Any:
    def norm(x: Any) -> Any:
        return x * jax.lax.rsqrt((x**2).mean(-1, keepdims=True) + 1e-5)

    x = p["weights.token"][tokens] + p["weights.place"]
    for block in (f"weights.blocks.{i}" for i in range(words.BLOCKS)):
        h = norm(x)
        q, k, v = (
            (h @ p[f"{block}.{name}"]).reshape(*x.shape[:2], words.HEADS, -1) for name in ("query", "key", "value")
        )
        scores = jnp.einsum("bqhd,bkhd->bhqk", q, k) / q.shape[-1] ** 0.5
        weights = jax.nn.softmax(jnp.where(jnp.tri(x.shape[1]), scores, -jnp.inf))
        x = x + jnp.einsum("bhqk,bkhd->bqhd", weights, v).reshape(x.shape) @ p[f"{block}.out"]
        x = x + jax.nn.relu(norm(x) @ p[f"{block}.up"]) @ p[f"{block}.down"]
    return norm(x) @ p["weights.head"]


MODELS = {model.__name__: model for model in (rnn, transformer, cnn, lstm, gpt)}


def _training(name: str) -> tuple[Any, Any, Any]:
    """The first state, the step, and the batches."""
    task = work.training(name)
    # Transposed, as JAX's own libraries store a dense layer.
    p = {
        key: jnp.array(array if any(table in key for table in ("token", "position", "place")) else array.T)
        for key, array in task.model.state_dict().items()
    }
    forward = MODELS.get(task.kind) or partial(mlp, activation=getattr(jax.nn, task.kind))

    def loss(p: Any, X: Any, y: Any) -> Any:
        if task.classifies:
            return -jnp.take_along_axis(jax.nn.log_softmax(forward(p, X)), y[..., None], -1).mean()
        return ((forward(p, X).ravel() - y) ** 2).mean()

    def step(state: Any, batch: Any) -> Any:
        p, m, v, t = state
        value, g = jax.value_and_grad(loss)(p, *batch)
        m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, g)
        v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, g)
        size = jnp.sqrt(1 - 0.999**t)
        rate = 1e-3 * size / (1 - 0.9**t)
        return (jax.tree.map(lambda p, m, v: p - rate * m / (jnp.sqrt(v) + 1e-8 * size), p, m, v), m, v, t + 1), value

    batches = [jnp.array(a.reshape(work.BATCHES, task.batch, *a.shape[1:])) for a in (task.X, task.y)]
    return (p, jax.tree.map(jnp.zeros_like, p), jax.tree.map(jnp.zeros_like, p), jnp.float64(1)), step, batches


def fit(name: str) -> Entry:
    state, step, batches = _training(name)
    scan = jax.jit(lambda state, batches: jax.lax.scan(step, state, batches))

    def epoch() -> float:
        nonlocal state
        state, losses = scan(state, batches)
        return float(losses.__array__().mean())

    return Entry([epoch(), epoch()], epoch, work.BATCHES)


def own_loop(name: str) -> Entry:
    state, step, batches = _training(name)
    jitted, pairs = jax.jit(step), list(zip(*batches, strict=True))

    def epoch() -> float:
        nonlocal state
        losses = []
        for pair in pairs:
            state, loss = jitted(state, pair)
            losses.append(loss)
        return sum(map(float, losses)) / work.BATCHES

    return Entry([epoch(), epoch()], epoch, work.BATCHES)


def first_step(name: str) -> Entry:
    state, step, batches = _training(name)
    batch = [each[0] for each in batches]
    return work.once(lambda: [float(jax.jit(step)(state, batch)[1])])


def _simulate(name: str, point: Any) -> Any:
    simulation = SIMULATIONS[name]

    def step(state: Any, _: None) -> Any:
        state = simulation.step(state, point, jnp)
        return state, state[0] if simulation.readings > 1 else None

    last, every = jax.lax.scan(step, simulation.start, length=simulation.steps)
    gap = simulation.steps // simulation.readings
    return last[0] if every is None else every[gap - 1 :: gap]


def _derivative(f: Any, point: list[float]) -> Entry:
    jitted, given = jax.jit(f), jnp.array(point)
    result = [x for part in jax.tree.leaves(jitted(given)) for x in part.ravel().tolist()]
    return Entry(result, lambda: jax.block_until_ready(jitted(given)))


def gradient(name: str) -> Entry:
    return _derivative(jax.value_and_grad(partial(_simulate, name)), SIMULATIONS[name].point)


def jacobian(name: str) -> Entry:
    return _derivative(jax.jacfwd(partial(_simulate, name)), SIMULATIONS[name].point)


def likelihood(name: str) -> Entry:
    return _derivative(jax.value_and_grad(lambda point: surprise(jnp.array(SAMPLE), point, jnp).sum()), MIXTURE)
